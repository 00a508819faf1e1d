"""The account that a stack file expects. The program judges the file, so nothing is refused here."""

import contextlib
import ipaddress
import re
from collections.abc import Mapping
from typing import Any

from eks_platform_core.aws import Principal, principal
from eks_platform_core.keys import NAMESPACE, as_list, as_mapping

from .standins.scenario import Scenario

_PRINCIPAL = re.compile(r"""arn:[\w-]+:iam::\d{12}:(?:role|user)/[^\s'"\\]+""")
_PIN = re.compile(r"\bv\d[\w.+-]*")
_BOUNDARY = re.compile(r"permissionsBoundaryArn'\W+(arn:[^\s']+)")

Config = Mapping[str, Any]


def scenario_for(config: Config, before: Config | None = None) -> Scenario:
    """`before` is the config that the stack was deployed with."""
    scenario = Scenario(principals=_PRINCIPAL.findall(text := str(config)), addon_pins=_PIN.findall(text))
    scenario.boundaries = _BOUNDARY.findall(text)
    account_id = _text(config.get(f"{NAMESPACE}accountId"))
    if re.fullmatch(r"\d{12}", account_id):
        scenario.account_id = account_id
    scenario.region = _text(config.get("aws:region")) or scenario.region

    # Only someone who has access already can change a deployed cluster.
    wanted, able = _operators(config), _operators(before or {})
    callers = [who for who in wanted[:1] if who in able] + able + wanted
    scenario.caller_arn = next(
        (who.caller_arn("offline") for who in callers if who.account == scenario.account_id), None
    )

    existing = as_mapping(as_mapping(config.get(f"{NAMESPACE}cluster")).get("existing"))
    scenario.existing_cluster = _text(existing.get("name")) or None
    scenario.service_cidr = _service_range(config) or scenario.service_cidr

    network = as_mapping(config.get(f"{NAMESPACE}network"))
    scenario.vpc_id = _text(network.get("vpcId")) or scenario.vpc_id
    scenario.vpc_cidr = _routed_range(config) or scenario.vpc_cidr
    for key in ("privateSubnetIds", "publicSubnetIds"):
        scenario.subnet_lists.append([_text(id) for id in as_list(network.get(key))])
    return scenario


def _service_range(config: Config) -> str | None:
    """Where the stack file says that an existing cluster's Services are."""
    address = _text(as_mapping(as_mapping(config.get(f"{NAMESPACE}consul")).get("dns")).get("clusterIp"))
    with contextlib.suppress(ValueError):
        return str(ipaddress.IPv4Network(f"{address}/16", strict=False))
    return None


def _routed_range(config: Config) -> str | None:
    """Where the stack file says that its VPC is: at the start of a Connector's widest route."""
    cluster = as_mapping(config.get(f"{NAMESPACE}cluster"))
    if _text(as_mapping(cluster.get("privateAccess")).get("tailnet")).lower() != "true":
        return None
    ranges, services = [], _text(cluster.get("serviceCidr")) or "172.20.0.0/16"
    for connector in as_mapping(as_mapping(config.get(f"{NAMESPACE}tailscale")).get("connectors")).values():
        for route in as_list(as_mapping(connector).get("routes")):
            with contextlib.suppress(ValueError):
                network = ipaddress.IPv4Network(_text(route))
                start = next(network.subnets(new_prefix=max(network.prefixlen, 16)))
                ranges += [] if start.overlaps(ipaddress.IPv4Network(services)) else [start]
    # No VPC that EKS can use is smaller than a /24.
    widest = min(ranges, key=lambda each: (each.prefixlen, each), default=None)
    return str(widest) if widest and widest.prefixlen <= 24 else None


def _operators(config: Config) -> list[Principal]:
    """The deployer, then the cluster's admins."""
    cluster = as_mapping(config.get(f"{NAMESPACE}cluster"))
    creator_is_admin = _text(cluster.get("bootstrapClusterCreatorAdminPermissions")).lower() == "true"
    if creator_is_admin and not cluster.get("deployerRoleArn"):
        return []  # The creator may not have a declared entry as well.
    admins = [
        entry.get("principalArn")
        for entry in map(as_mapping, as_list(cluster.get("access")))
        if _admin(entry)
    ]
    arns = map(_text, [cluster.get("deployerRoleArn"), *admins])
    return list(filter(None, map(principal, arns)))


def _admin(entry: Config) -> bool:
    return _text(entry.get("grant")) == "admin" or any(
        _text(policy.get("name") or policy.get("arn")).endswith("AmazonEKSClusterAdminPolicy")
        and not policy.get("namespaces")
        for policy in map(as_mapping, as_list(entry.get("policies")))
    )


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
