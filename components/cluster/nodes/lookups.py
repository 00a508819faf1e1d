"""Asks EC2 whether it would launch the nodes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.catalogue.tables import instances, nearest_name
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings.nodes import NodeGroups

_LIST_OFFERINGS = "aws ec2 describe-instance-type-offerings"
# The codes of the On-Demand and the Spot quota, by the letters that start a type's name.
_QUOTAS = {
    "a|c|d|h|i|im|is|m|r|t|z": ("L-1216C47A", "L-34B43A08"),
    "g|gr|vt": ("L-DB2E81BA", "L-3819A6DF"),
    "p": ("L-417A185B", "L-7212CCBC"),
}


def offering_problems(groups: NodeGroups, zones: Collection[str]) -> Iterator[Problem]:
    types = sorted({name for group in groups.values() for name in group.instance_types})
    if not types or not zones:
        return
    result = try_lookup(
        aws.ec2.get_instance_type_offerings,
        location_type="availability-zone",
        filters=[{"name": "instance-type", "values": types}],
    )
    if isinstance(result, LookupFailure):
        yield result.warning("nodeGroups", "where it offers these types", "ec2:DescribeInstanceTypeOfferings")
        return
    offered = defaultdict(set)
    for name, zone in zip(result.instance_types or (), result.locations or (), strict=True):
        offered[name].add(zone)
    for group_name, group in groups.items():
        key = ("nodeGroups", group_name, "instanceTypes")
        absent = [name for name in group.instance_types if not offered[name]]
        for name in absent:
            meant = name not in instances() and nearest_name(name, instances())
            fix = f"Did you mean {meant}?" if meant else f"Choose from `{_LIST_OFFERINGS}`."
            message = f"is not offered in this region. {fix}"
            yield Problem((*key, group.instance_types.index(name)), name, message)
        served = {zone for name in group.instance_types for zone in offered[name]}
        unserved = [zone for zone in group.zones or zones if zone not in served]
        if unserved and not absent:
            message = f"AWS offers none of these in {', '.join(unserved)}. Add a type that it offers there."
            yield Problem(key, group.instance_types, message)


def quota_problems(
    groups: NodeGroups, zones: int, replaced: Collection[str], scaling: bool = False
) -> Iterator[Problem]:
    """The `replaced` groups roll or start anew, and so have more nodes for a time."""
    needed: dict[str, int] = defaultdict(int)
    peak: dict[str, int] = defaultdict(int)
    for name, group in groups.items():
        codes = {_quota_code(type_, group.spot) for type_ in group.instance_types}
        vcpus = [instances()[type_].vcpus for type_ in group.instance_types if type_ in instances()]
        count = group.sizes.max if scaling else group.sizes.desired
        if len(codes) == 1 and (code := codes.pop()) and vcpus and count:
            needed[code] += group.sizes.desired * min(vcpus)
            peak[code] += (count + (max(2 * zones, count) if name in replaced else 0)) * max(vcpus)
    for code in sorted(needed):
        quota = try_lookup(aws.servicequotas.get_service_quota, service_code="ec2", quota_code=code)
        if isinstance(quota, LookupFailure):
            permissions = "servicequotas:GetServiceQuota and servicequotas:GetAWSDefaultServiceQuota"
            yield quota.warning("nodeGroups", f"what the vCPU quota {code} is", permissions)
            continue
        fix = (
            "Use fewer or smaller nodes, or run: aws service-quotas request-service-quota-increase "
            f"--service-code ec2 --quota-code {code} --desired-value {peak[code]}"
        )
        allowed = f"and the account's quota is {quota.value:.0f}"
        if needed[code] > quota.value:
            yield Problem("nodeGroups", NOT_SHOWN, f"need {needed[code]} vCPUs, {allowed}. {fix}")
        elif peak[code] > quota.value:
            when = "at their maxSize" if scaling else "in this run"
            message = f"may need {peak[code]} vCPUs {when}, {allowed}. {fix}"
            yield ConfigWarning("nodeGroups", NOT_SHOWN, message)


def _quota_code(instance_type: str, spot: bool) -> str | None:
    for prefixes, (on_demand_code, spot_code) in _QUOTAS.items():
        if re.match(rf"({prefixes})\d", instance_type):
            return spot_code if spot else on_demand_code
    return None
