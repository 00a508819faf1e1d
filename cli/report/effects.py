"""The side effects of a plan. They are read from its resources, so they are reported whatever the cause."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eks_platform_core.directions import as_text, directions
from eks_platform_core.keys import as_list, at, mappings_in
from eks_platform_core.messages import OnImageChange, Origin, PlanEffect
from eks_platform_core.wire import RELEASE

from ..offline.outcome import Outcome, Resource

_NO_UNDO = "cannot be undone"


@dataclass(frozen=True)
class Effect:
    text: str
    kind: PlanEffect | None = None
    """It is None unless the resource belongs to a section, since only then can a setting be the cause."""
    name: str = ""
    """What the stack file calls the node group, the add-on, the team or the scaled workload."""
    section: str = ""
    """A release names its section, since every section with a chart has this kind of effect."""


def effects(resources: Sequence[Resource], outcome: Outcome) -> Iterator[Effect]:
    sections = {origin.system: origin.keys[0] for origin in outcome.sent(Origin) if not origin.finding}
    readers = {
        "aws:ec2/eip:Eip": _address_effects,
        "aws:eks/addon:Addon": _addon_effects,
        "aws:eks/cluster:Cluster": _cluster_effects,
        "aws:eks/nodeGroup:NodeGroup": _node_effects,
        "aws:rds/instance:Instance": _database_effects,
        "kubernetes:keda.sh/v1alpha1:ScaledJob": _scaled_job_effects,
        "kubernetes:keda.sh/v1alpha1:ScaledObject": _bound_effects,
        RELEASE: _release_effects,
    }
    for resource in resources:
        if resource.op not in ("same", "create") and resource.type in readers:
            name = resource.old_inputs.get("addonName") or _object_name(resource) or group_name(resource)
            section = sections.get(resource.system, "")
            for kind, text in readers[resource.type](resource):
                yield Effect(
                    text, kind if section else None, name, section if resource.type == RELEASE else ""
                )
        if resource.op in ("update", "replace") and _tags(resource.inputs) != _tags(resource.old_inputs):
            for rule in outcome.sent(OnImageChange):
                if rule.system == resource.system and resource.name.endswith(rule.name_suffix):
                    yield Effect(rule.text)
    yield from _isolations(resources)


def _isolations(resources: Sequence[Resource]) -> Iterator[Effect]:
    """Finds each namespace that is deployed, and gets its first NetworkPolicy for all of its pods."""
    deployed = {at(r.old_inputs, "metadata.name") for r in resources if "v1:Namespace" in r.type}
    policies = [resource for resource in resources if resource.type.endswith(":NetworkPolicy")]
    deployed -= {_isolated_namespace(policy.old_inputs) for policy in policies}
    for policy in policies:
        if (name := _isolated_namespace(policy.inputs)) and name in deployed:
            deployed.remove(name)
            text = f"blocks all traffic to the pods in namespace {name}, except what a NetworkPolicy allows"
            yield Effect(text, None if policy.system == "other" else PlanEffect.PODS_ISOLATED, name)


def _isolated_namespace(policy: Mapping[str, Any]) -> Any:
    closes = not at(policy, "spec.podSelector") and "Ingress" in (
        at(policy, "spec.policyTypes") or ["Ingress"]
    )
    return at(policy, "metadata.namespace") if closes else None


def _address_effects(address: Resource) -> Iterator[tuple[PlanEffect, str]]:
    if address.op in ("replace", "delete"):
        text = f"permanently releases the Elastic IP {address.name}, which may be on third-party allow-lists"
        yield PlanEffect.ADDRESS_RELEASED, text


def _addon_effects(addon: Resource) -> Iterator[tuple[PlanEffect, str]]:
    name = str(addon.old_inputs.get("addonName"))
    inputs = ("addonVersion", "configurationValues", "podIdentityAssociations", "serviceAccountRoleArn")
    if addon.op == "delete" and not addon.old_inputs.get("preserve"):
        harm = (
            "pods that use its volumes can no longer start"
            if "csi" in name
            else "anything that depends on it stops working"
        )
        yield PlanEffect.ADDON_REMOVED, f"uninstalls the add-on {name}, and {harm}"
    elif addon.inputs and any(addon.inputs.get(key) != addon.old_inputs.get(key) for key in inputs):
        yield PlanEffect.ADDON_UPDATED, f"updates the add-on {name}, which restarts its pods"


def _release_effects(release: Resource) -> Iterator[tuple[PlanEffect, str]]:
    if release.op == "update" and _differs(release, "values", "version"):
        yield (
            PlanEffect.RELEASE_UPGRADED,
            f"upgrades the Helm release {release.name}, which restarts any pods whose spec changes",
        )


def _bound_effects(scaled: Resource, noun: str = "replicas") -> Iterator[tuple[PlanEffect, str]]:
    for bound, word in ("min", "minimum"), ("max", "maximum"):
        old, new = (at(inputs, f"spec.{bound}ReplicaCount") for inputs in (scaled.old_inputs, scaled.inputs))
        if "lowered" in directions(old, new):
            text = f"lowers the {word} number of {noun} of {_object_name(scaled)} to {as_text(new)}"
            yield PlanEffect.BOUNDS_LOWERED, text


def _scaled_job_effects(scaled: Resource) -> Iterator[tuple[PlanEffect, str]]:
    yield from _bound_effects(scaled, "concurrent Jobs")
    is_gradual = at(scaled.inputs, "spec.rollout.strategy") == "gradual"
    if scaled.op != "update" or (_differs(scaled, "spec") and not is_gradual):
        yield PlanEffect.JOBS_DELETED, f"deletes the Jobs of {_object_name(scaled)}, including running Jobs"


def _object_name(resource: Resource) -> str:
    parts = (at(resource.old_inputs, f"metadata.{key}") for key in ("namespace", "name"))
    return "/".join(map(str, filter(None, parts)))


def _cluster_effects(cluster: Resource) -> Iterator[tuple[PlanEffect, str]]:
    if cluster.op in ("replace", "delete"):
        yield (
            PlanEffect.CLUSTER_REPLACED,
            f"{cluster.op}s the cluster, which destroys everything that runs on it",
        )
    elif _differs(cluster, "version"):
        text = (
            "upgrades the control plane, which eks-platform cannot undo. AWS can roll back an upgrade only "
            "within 7 days"
        )
        yield PlanEffect.CLUSTER_UPGRADED, text


def _node_effects(group: Resource) -> Iterator[tuple[PlanEffect, str]]:
    name = group_name(group)
    if group.op == "delete":
        yield PlanEffect.NODES_DELETED, f"drains and deletes the nodes of node group {name}"
        return
    if group.op == "replace":
        yield PlanEffect.NODES_REPLACED, f"replaces node group {name} and all its nodes"
    elif _differs(group, "version", "releaseVersion", "launchTemplate.version"):
        yield PlanEffect.NODES_ROLLED, f"starts a rolling update of every node in node group {name}"
    old, new = describe_nodes(group.old_inputs), describe_nodes(group.inputs)
    if old != new:
        yield PlanEffect.NODES_RESIZED, f"changes node group {name} from {old} to {new}"
    before, after = (at(inputs, "scalingConfig.desiredSize") for inputs in (group.old_inputs, group.inputs))
    if group.op == "update" and "lowered" in directions(before, after):
        yield (
            PlanEffect.NODES_RESIZED,
            f"terminates nodes of node group {name} immediately, ignoring PodDisruptionBudgets",
        )


def _database_effects(database: Resource) -> Iterator[tuple[PlanEffect, str]]:
    name = f"the database {database.name}" if database.name != database.system else "the database"
    if database.op in ("replace", "delete"):
        yield PlanEffect.DATABASE_REPLACED, f"{database.op}s {name}"
        return
    if _differs(database, "instanceClass"):
        yield PlanEffect.DATABASE_RESTARTED, f"restarts {name}"
    if _differs(database, "engineVersion"):
        yield PlanEffect.DATABASE_UPGRADED, f"stops {name} for an upgrade, which {_NO_UNDO}"
    if _differs(database, "allocatedStorage"):
        yield PlanEffect.DATABASE_GROWN, f"increases the storage of {name}, which {_NO_UNDO}"
    if database.old_inputs.get("multiAz") and not database.inputs.get("multiAz"):
        yield PlanEffect.STANDBY_REMOVED, f"removes the Multi-AZ standby of {name}"
    if "password" in database.changed:
        yield PlanEffect.PASSWORD_CHANGED, f"changes the password of {name}"


def group_name(group: Resource) -> str:
    return group.name if group.system == "other" else group.name.removeprefix(f"{group.system}-")


def describe_nodes(inputs: Mapping[str, Any]) -> str:
    least, size, most = (at(inputs, f"scalingConfig.{key}") for key in ("minSize", "desiredSize", "maxSize"))
    types = (
        " or ".join(map(str, as_list(inputs.get("instanceTypes")))) or "the launch template's instance type"
    )
    spot = " on Spot" if inputs.get("capacityType") == "SPOT" else ""
    return f"{size} x {types}{spot}" + (f" (min {least}, max {most})" if least != most else "")


def _differs(resource: Resource, *paths: str) -> bool:
    return any(at(resource.inputs, path) not in (None, at(resource.old_inputs, path)) for path in paths)


def _tags(workload: dict[str, Any]) -> list[str]:
    """A mirror changes the rest of an image's name."""
    containers = mappings_in(at(workload, "spec.template.spec.containers"))
    return [str(container.get("image")).rpartition(":")[2] for container in containers]
