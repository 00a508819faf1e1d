"""Asks EC2 whether it would launch the nodes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import pulumi_aws as aws

from ...base.aws.lookup import LookupFailure, try_lookup
from ...base.catalogue.tables import instances, nearest_name
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings.nodes import Groups

# By the letters that start a type's name: the codes of its On-Demand and its Spot quota.
_QUOTAS = {
    "a|c|d|h|i|im|is|m|r|t|z": ("L-1216C47A", "L-34B43A08"),
    "g|gr|vt": ("L-DB2E81BA", "L-3819A6DF"),
    "p": ("L-417A185B", "L-7212CCBC"),
}


def offering_problems(groups: Groups, zones: Collection[str]) -> Iterator[Problem]:
    types = sorted({name for group in groups.values() for name in group.instance_types})
    if not types or not zones:
        return
    found = try_lookup(
        aws.ec2.get_instance_type_offerings,
        location_type="availability-zone",
        filters=[{"name": "instance-type", "values": types}],
    )
    if isinstance(found, LookupFailure):
        yield found.warning("nodeGroups", "where it offers these types", "ec2:DescribeInstanceTypeOfferings")
        return
    offered = defaultdict(set)
    for name, zone in zip(found.instance_types or (), found.locations or (), strict=True):
        offered[name].add(zone)
    for group_name, group in groups.items():
        key = ("nodeGroups", group_name, "instanceTypes")
        absent = [name for name in group.instance_types if not offered[name]]
        for name in absent:
            meant = name not in instances() and nearest_name(name, instances())
            fix = (
                f"Did you mean {meant}?"
                if meant
                else "Choose from `aws ec2 describe-instance-type-offerings`."
            )
            yield Problem(
                (*key, group.instance_types.index(name)), name, f"is not offered in this region. {fix}"
            )
        somewhere = {zone for name in group.instance_types for zone in offered[name]}
        bare = [zone for zone in group.zones or zones if zone not in somewhere]
        if bare and not absent:
            message = f"AWS offers none of these in {', '.join(bare)}. Add a type that it offers there."
            yield Problem(key, group.instance_types, message)


def quota_problems(
    groups: Groups, zones: int, replaced: Collection[str], scaling: bool = False
) -> Iterator[Problem]:
    """The `replaced` groups roll or start anew, and so have more nodes for a time."""
    least: dict[str, int] = defaultdict(int)
    most: dict[str, int] = defaultdict(int)
    for name, group in groups.items():
        codes = {_quota_code(each, group.spot) for each in group.instance_types}
        sizes = [instances()[each].vcpus for each in group.instance_types if each in instances()]
        if len(codes) == 1 and (code := codes.pop()) and sizes and (count := group.sizes[1 + scaling]):
            least[code] += group.sizes[1] * min(sizes)
            most[code] += (count + (max(2 * zones, count) if name in replaced else 0)) * max(sizes)
    for code in sorted(least):
        quota = try_lookup(aws.servicequotas.get_service_quota, service_code="ec2", quota_code=code)
        if isinstance(quota, LookupFailure):
            permissions = "servicequotas:GetServiceQuota and servicequotas:GetAWSDefaultServiceQuota"
            yield quota.warning("nodeGroups", f"what the vCPU quota {code} is", permissions)
            continue
        fix = (
            "Use fewer or smaller nodes, or run: aws service-quotas request-service-quota-increase "
            f"--service-code ec2 --quota-code {code} --desired-value {most[code]}"
        )
        allowed = f"and the account's quota is {quota.value:.0f}"
        if least[code] > quota.value:
            yield Problem("nodeGroups", NOT_SHOWN, f"need {least[code]} vCPUs, {allowed}. {fix}")
        elif most[code] > quota.value:
            when = "at their maxSize" if scaling else "in this run"
            yield ConfigWarning(
                "nodeGroups", NOT_SHOWN, f"may need {most[code]} vCPUs {when}, {allowed}. {fix}"
            )


def _quota_code(instance_type: str, spot: bool) -> str | None:
    return next(
        (codes[spot] for start, codes in _QUOTAS.items() if re.match(rf"({start})\d", instance_type)), None
    )
