"""The key of the stack file that makes one of the platform's resources break a rule."""

from collections.abc import Iterator, Mapping
from typing import Any

from eks_platform_core.keys import NAMESPACE, Key, at

from ..offline.outcome import Resource

# The sections of the stack file whose components have another name.
SECTIONS = {"cert-manager": "certManager", "load-balancer": "loadBalancerController", "teams": "namespaces"}

# Of several, the first that the file has in the resource's own section, or at its top.
_BY_RULE = {
    "access-entries-enabled": ("cluster.authenticationMode",),
    "access-no-aws-auth": ("cluster.authenticationMode",),
    "access-no-creator-admin": ("cluster.bootstrapClusterCreatorAdminPermissions",),
    "eks-deletion-protection": ("deletionProtection",),
    "eks-public-endpoint": ("cluster.publicAccessCidrs",),
    "eks-version-supported": ("cluster.version",),
    "load-balancer-not-open": ("consul.ui.sourceRanges", "temporal.frontend.loadBalancer.sourceRanges"),
    "load-balancer-tls": ("consul.ui.tlsPolicy",),
    "namespace-not-privileged": ("consul.podSecurity",),
    "rds-backups": ("temporal.database.backupRetentionDays",),
    "rds-deletion-protection": ("deletionProtection",),
    "rds-multi-az": ("temporal.database.multiAz",),
    "temporal-frontend-auth": ("temporal.frontend.allowUnauthenticated", "temporal.frontend"),
    "temporal-jwt": ("temporal.frontend.jwt",),
    "vpc-nat-per-zone": ("network.natGateways",),
}
# Inputs that hold a setting's value unchanged.
_COPIED = ("principalArn", "policyArn", "cidrIpv4", "referencedSecurityGroupId")


def cause(rule: str, resource: Resource, config: Mapping[str, Any]) -> Key | None:
    if resource.system == "other":
        return None
    section = SECTIONS.get(resource.system, resource.system)
    stated = (key for key in _candidates(rule, resource, section, config) if _has(config, key))
    return next(stated, None)


def _candidates(rule: str, resource: Resource, section: str, config: Mapping[str, Any]) -> Iterator[Key]:
    top = f"{NAMESPACE}{section}"
    for first, *rest in (each.split(".") for each in _BY_RULE.get(rule, ())):
        if first == section or not rest:
            yield f"{NAMESPACE}{first}", *rest
    if resource.type.endswith("helm.sh/v3:Release"):
        yield (top, "autoscaler", "values") if section == "cluster" else (top, "values")
    elif rule.startswith("rbac-") and section == "cluster":
        yield top, "groups", str(at(resource.inputs, "metadata.name")).split(":", 2)[-1]
    copied = [resource.inputs[name] for name in _COPIED if name in resource.inputs][:1]
    if rule == "pod-image-pinned":
        copied = [value for key, value in _leaves(resource.inputs, ()) if key[-1] == "image"]
    for key, value in _leaves(config.get(top), (top,)):
        if value in copied:
            yield key[:-1] if key[-1] == "principalArn" else key


def _leaves(value: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*key, step))
    else:
        yield key, value


def _has(value: Any, key: Key) -> bool:
    try:
        for step in key:
            value = value[step]
    except (LookupError, TypeError):
        return False
    return True
