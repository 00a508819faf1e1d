"""What a change does beyond editing resources, and which settings make it so.

Effects on nodes and databases are read from the plan, so they are reported even when code is the cause.
"""

import contextlib
import ipaddress
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eks_platform_core.keys import Key, as_list, at, mappings_in
from eks_platform_core.messages import OnChange, OnImageChange, PlanEffect

from ..offline.outcome import Outcome, Resource
from .causes import keys_behind
from .setting_changes import SettingChange

_NO_UNDO = "cannot be undone"


@dataclass(frozen=True)
class Effect:
    text: str
    causes: Sequence[Key]

    def is_caused_by(self, change: SettingChange) -> bool:
        return any(map(change.matches, self.causes))


def effects(resources: Sequence[Resource], outcome: Outcome) -> Iterator[Effect]:
    readers = {
        "aws:eks/cluster:Cluster": _cluster_effects,
        "aws:eks/nodeGroup:NodeGroup": _node_effects,
        "aws:rds/instance:Instance": _database_effects,
    }
    for resource in resources:
        if resource.op not in ("same", "create") and resource.type in readers:
            for effect, text in readers[resource.type](resource):
                yield Effect(text, list(keys_behind(effect, resource, outcome)))
        if resource.op in ("update", "replace") and _tags(resource.inputs) != _tags(resource.old_inputs):
            for rule in outcome.sent(OnImageChange):
                if rule.system == resource.system and resource.name.endswith(rule.name_suffix):
                    yield Effect(rule.text, [tuple(rule.key.split("."))])


def consequences(change: SettingChange, rules: Iterable[OnChange], planned: Iterable[Effect]) -> list[str]:
    texts = [_text_for(change, rule) for rule in rules if change.matches(rule.key.split("."))]
    texts += [effect.text for effect in planned if effect.is_caused_by(change)]
    return list(filter(None, dict.fromkeys(texts)))


def _text_for(change: SettingChange, rule: OnChange) -> str | None:
    before, after = as_list(change.before), as_list(change.after)
    if rule.when == "wider":
        admitted = [] if change.is_new else before or list(rule.if_empty)
        added = _count_addresses([*admitted, *(after or rule.if_empty)]) - _count_addresses(admitted)
        noun = "address" if added == 1 else "addresses"
        return rule.text.replace("{}", f"{added:,} more {noun}") if added else None
    old, new = str(change.before), str(change.after)
    holds = {
        "set": change.after is not None,
        "unset": change.after is None,
        "true": new.lower() == "true",
        "false": new.lower() == "false",
        "lower": old.isdecimal() and new.isdecimal() and int(new) < int(old),
        "item added": any(item not in before for item in after),
        "item removed": any(item not in after for item in before),
    }
    return rule.text.replace("{}", str(change.path[-1])) if holds.get(rule.when) else None


def _cluster_effects(cluster: Resource) -> Iterator[tuple[PlanEffect, str]]:
    if cluster.op in ("replace", "delete"):
        yield PlanEffect.CLUSTER_REPLACED, f"{cluster.op}s the cluster, with all that runs on it"
    elif _differs(cluster, "version"):
        text = f"upgrades the control plane, which {_NO_UNDO} here. AWS rolls one back only within 7 days"
        yield PlanEffect.CLUSTER_UPGRADED, text


def _node_effects(group: Resource) -> Iterator[tuple[PlanEffect, str]]:
    name = group_name(group)
    if group.op == "delete":
        yield PlanEffect.NODES_DELETED, f"drains and removes the nodes of {name}"
        return
    if group.op == "replace":
        yield PlanEffect.NODES_REPLACED, f"replaces every node of {name}"
    elif _differs(group, "version", "releaseVersion", "launchTemplate.version"):
        yield PlanEffect.NODES_ROLLED, f"rolls every node of {name}"
    old, new = describe_nodes(group.old_inputs), describe_nodes(group.inputs)
    if old != new:
        yield PlanEffect.NODES_RESIZED, f"{name} goes from {old} to {new}"


def _database_effects(database: Resource) -> Iterator[tuple[PlanEffect, str]]:
    name = f"the database {database.name}" if database.system == "other" else "the database"
    if database.op in ("replace", "delete"):
        yield PlanEffect.DATABASE_REPLACED, f"{database.op}s {name}"
        return
    if _differs(database, "instanceClass"):
        yield PlanEffect.DATABASE_RESTARTED, f"restarts {name}"
    if _differs(database, "engineVersion"):
        yield PlanEffect.DATABASE_UPGRADED, f"stops {name} for an upgrade, which {_NO_UNDO}"
    if _differs(database, "allocatedStorage"):
        yield PlanEffect.DATABASE_GROWN, f"grows the disk of {name}, which {_NO_UNDO}"
    if database.old_inputs.get("multiAz") and not database.inputs.get("multiAz"):
        yield PlanEffect.STANDBY_REMOVED, f"removes the standby of {name}"
    if "password" in database.changed:
        yield PlanEffect.PASSWORD_CHANGED, f"changes the password of {name}"


def group_name(group: Resource) -> str:
    return group.name if group.system == "other" else group.name.removeprefix(f"{group.system}-")


def describe_nodes(inputs: Mapping[str, Any]) -> str:
    least, size, most = (at(inputs, f"scalingConfig.{key}") for key in ("minSize", "desiredSize", "maxSize"))
    types = " or ".join(map(str, as_list(inputs.get("instanceTypes")))) or "its template's type"
    spot = " on spot" if inputs.get("capacityType") == "SPOT" else ""
    return f"{size} of {types}{spot}" + (f" (between {least} and {most})" if least != most else "")


def _count_addresses(ranges: Iterable[object]) -> int:
    networks = []
    for cidr in ranges:
        with contextlib.suppress(ValueError):
            networks.append(ipaddress.IPv4Network(str(cidr).strip(), strict=False))
    return sum(network.num_addresses for network in ipaddress.collapse_addresses(networks))


def _differs(resource: Resource, *paths: str) -> bool:
    return any(at(resource.inputs, path) not in (None, at(resource.old_inputs, path)) for path in paths)


def _tags(workload: dict[str, Any]) -> list[str]:
    """A mirror changes the rest of an image's name."""
    containers = mappings_in(at(workload, "spec.template.spec.containers"))
    return [str(container.get("image")).rpartition(":")[2] for container in containers]
