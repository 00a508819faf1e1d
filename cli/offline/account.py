"""Derives the account that a stack file expects. The program validates the file, so this does not."""

import contextlib
import ipaddress
import re
from collections.abc import Mapping
from typing import Any

from eks_platform_core.aws import CLUSTER_ADMIN, Principal, principal
from eks_platform_core.keys import NAMESPACE, as_list, as_mapping, at

from .standins.scenario import Scenario

_PRINCIPAL = re.compile(r"""arn:[\w-]+:iam::\d{12}:(?:role|user)/[^\s'"\\]+""")
_PIN = re.compile(r"\bv\d[\w.+-]*")
_BOUNDARY = re.compile(r"permissionsBoundaryArn'\W+(arn:[^\s']+)")

Config = Mapping[str, Any]


def scenario_for(config: Config, before: Config | None = None) -> Scenario:
    """`before` is the config that the stack was deployed with."""
    scenario = Scenario(principals=_PRINCIPAL.findall(text := str(config)), addon_pins=_PIN.findall(text))
    scenario.boundaries = _BOUNDARY.findall(text)
    for name, addon in as_mapping(_setting(config, "cluster.addons")).items():
        scenario.addon_accounts[name] = list(as_mapping(at(addon, "serviceAccounts")))
    account_id = _text(_setting(config, "accountId"))
    if re.fullmatch(r"\d{12}", account_id):
        scenario.account_id = account_id
    scenario.region = _text(config.get("aws:region")) or scenario.region

    # Only someone who has access already can change a deployed cluster.
    operators, old_operators = _operators(config), _operators(before or {})
    callers = [who for who in operators[:1] if who in old_operators] + old_operators + operators
    scenario.caller_arn = next(
        (who.caller_arn("offline") for who in callers if who.account == scenario.account_id), None
    )

    scenario.existing_cluster = _text(_setting(config, "cluster.existing.name")) or None
    with contextlib.suppress(ValueError):  # This address shows where an existing cluster's Services are.
        address = _text(_setting(config, "consul.dns.clusterIp"))
        scenario.service_cidr = str(ipaddress.IPv4Network(f"{address}/16", strict=False))

    scenario.vpc_id = _text(_setting(config, "network.vpcId")) or scenario.vpc_id
    scenario.vpc_cidr = _guess_vpc_cidr(config) or scenario.vpc_cidr
    for key in ("privateSubnetIds", "publicSubnetIds", "loadBalancerSubnetIds"):
        scenario.subnet_lists.append([_text(id) for id in as_list(_setting(config, f"network.{key}"))])
    return scenario


def _setting(config: Config, path: str) -> Any:
    return at(config, NAMESPACE + path)


def _guess_vpc_cidr(config: Config) -> str | None:
    """Assumes that the VPC is at the start of a Connector's widest route."""
    if _text(_setting(config, "cluster.privateAccess.tailnet")).lower() != "true":
        return None
    ranges, services = [], _text(_setting(config, "cluster.serviceCidr")) or "172.20.0.0/16"
    for connector in as_mapping(_setting(config, "tailscale.connectors")).values():
        for route in as_list(at(connector, "routes")):
            with contextlib.suppress(ValueError):
                network = ipaddress.IPv4Network(_text(route))
                start = next(network.subnets(new_prefix=max(network.prefixlen, 16)))
                ranges += [] if start.overlaps(ipaddress.IPv4Network(services)) else [start]
    # No VPC that EKS can use is smaller than a /24.
    widest = min(ranges, key=lambda cidr: (cidr.prefixlen, cidr), default=None)
    return str(widest) if widest and widest.prefixlen <= 24 else None


def _operators(config: Config) -> list[Principal]:
    """Returns the deployer, then the cluster's admins."""
    cluster = as_mapping(_setting(config, "cluster"))
    creator_is_admin = _text(cluster.get("bootstrapClusterCreatorAdminPermissions")).lower() == "true"
    if creator_is_admin and not cluster.get("deployerRoleArn"):
        return []  # The creator may not have a declared entry as well.
    entries = map(as_mapping, as_list(cluster.get("access")))
    admins = [entry.get("principalArn") for entry in entries if _is_admin(entry)]
    arns = map(_text, [cluster.get("deployerRoleArn"), *admins])
    return list(filter(None, map(principal, arns)))


def _is_admin(entry: Config) -> bool:
    return _text(entry.get("grant")) == "admin" or any(
        _text(policy.get("name") or policy.get("arn")).endswith(CLUSTER_ADMIN)
        and not policy.get("namespaces")
        for policy in map(as_mapping, as_list(entry.get("policies")))
    )


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
