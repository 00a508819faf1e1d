"""What a stack's state says is deployed."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from eks_platform_core.keys import as_mapping, at
from eks_platform_core.namespaces import addon_namespaces
from eks_platform_core.status_checks import checks_in
from eks_platform_core.wire import RELEASE, Urn

from ...errors import SetupError
from ...offline.outcome import masked
from .api_server import Object, full_name
from .findings import CLUSTER, TEAMS, Fault, Layer, Part

T = TypeVar("T")
# The record of an existing cluster has the same outputs as far as we read them.
_OWN_CLUSTER, _EXISTING_CLUSTER = "aws:eks/cluster:Cluster", "eks-platform:cluster:ControlPlane"


@dataclass(frozen=True)
class Resource:
    urn: str
    type: str
    id: str
    system: str | None
    """None for a resource of the user's own code."""
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    created: str | None
    failed: bool
    """Whether its last step failed."""
    parent: str


class State:
    def __init__(self, stack: str, deployment: dict[str, Any]) -> None:
        self.stack = stack
        self.resources = [
            Resource(
                item["urn"],
                item["type"],
                item.get("id", ""),
                Urn.parse(item["urn"]).system,
                masked(item.get("inputs") or {}),
                masked(item.get("outputs") or {}),
                item.get("created"),
                bool(item.get("initErrors")),
                item.get("parent", ""),
            )
            for item in deployment.get("resources") or []
            if not (item.get("delete") or item.get("external"))
        ]
        self._checks = [
            (item.system, check)
            for item in self.resources
            if item.system
            for check in checks_in(item.outputs)
        ]
        self.pending = [step["resource"]["urn"] for step in deployment.get("pending_operations") or []]
        clusters = [item for _, item in self.ours(_OWN_CLUSTER, _EXISTING_CLUSTER) if item.outputs.get("arn")]
        if len(clusters) != 1:
            fix = "`status` checks only one." if clusters else "Deploy it, or check --stack."
            raise SetupError(
                f"Stack {stack} has {'more than one' if clusters else 'no'} eks-platform cluster. {fix}"
            )
        self.cluster, self.owns_cluster = clusters[0], clusters[0].type == _OWN_CLUSTER
        _, _, _, self.region, self.account, path = self.cluster.outputs["arn"].split(":")
        self.cluster_name: str = path.removeprefix("cluster/")

    def of(self, *types: str) -> list[Resource]:
        return [resource for resource in self.resources if resource.type in types]

    def ours(self, *types: str) -> list[tuple[str, Resource]]:
        """Returns the platform's resources of these types, each after its system."""
        return [(resource.system, resource) for resource in self.of(*types) if resource.system]

    def declared(self, kind: type[T]) -> Iterator[tuple[str, T]]:
        """Yields the components' checks of one kind, each after its system."""
        return ((system, check) for system, check in self._checks if isinstance(check, kind))

    def objects(self, api_version: str, kind: str) -> dict[str, Resource]:
        """Maps the NAMESPACE/NAME of each Kubernetes object, or else its name, to it or to its release."""
        group, _, version = api_version.rpartition("/")
        objects = {item.id: item for item in self.of(f"kubernetes:{group or 'core'}/{version}:{kind}")}
        key = f"{kind}.{group}/{api_version}" if group else f"{kind}/{version}"
        for release in self.of(RELEASE):
            for name in as_mapping(release.outputs.get("resourceNames")).get(key, ()):
                objects[name if "/" in name else f"{release.id.partition('/')[0]}/{name}"] = release
        return objects

    def missing(
        self, api_version: str, kind: str, namespace: str, listed: Iterable[Object], layer: Layer
    ) -> Iterator[Fault]:
        """Yields a fault for each object of that namespace that is not among those `listed`."""
        present = set(map(full_name, listed))
        for name, resource in self.objects(api_version, kind).items():
            if name.startswith(f"{namespace}/") and name not in present:
                yield self.gone(resource, layer, f"{kind} {name}", (resource.system or TEAMS, layer))

    @cached_property
    def uses_kubernetes(self) -> bool:
        return any(resource.type.startswith("kubernetes:") for resource in self.resources)

    @cached_property
    def namespaces(self) -> dict[str, str]:
        """Maps each namespace that the stack uses to its system. All others are somebody else's."""
        used = [
            resource.id.partition("/")[0]
            for resource in self.resources
            if resource.type.startswith("kubernetes:")
            and ("/" in resource.id or resource.type.endswith((":Namespace", ":NamespacePatch")))
        ]
        addons = addon_namespaces(item.outputs["addonName"] for _, item in self.ours("aws:eks/addon:Addon"))
        made = {item.id: system for system, item in self.ours("kubernetes:core/v1:Namespace")}
        return dict.fromkeys(used, TEAMS) | dict.fromkeys(["kube-system", *addons], CLUSTER) | made

    def pulumi(self, *arguments: str) -> str:
        return shlex.join(["pulumi", *arguments, "--stack", self.stack])

    def up(self, *flags: str) -> str:
        return shlex.join(["eks-platform", "up", "--stack", self.stack, *(["--", *flags] if flags else [])])

    def aws(self, *arguments: str) -> str:
        return shlex.join(["aws", *arguments, "--region", self.region])

    def gone(self, resource: Resource, layer: Layer, subject: str, *breaks: Part) -> Fault:
        system, text = resource.system or TEAMS, "was deleted outside Pulumi."
        if resource.type == RELEASE and layer is not Layer.RELEASES:  # A refresh does not look into one.
            namespace, _, name = resource.id.partition("/")
            again = ["helm", "-n", namespace, "rollback", name, str(at(resource.outputs, "status.revision"))]
            advice, needs = "Reapply its Helm release to recreate it.", [(system, Layer.RELEASES)]
            return Fault(system, layer, subject, text, advice, shlex.join(again), breaks=breaks, needs=needs)
        advice = "Refresh the Pulumi state to remove it, and `up` then recreates it."
        command = f"{self.pulumi('refresh', '--target', resource.urn)} && {self.up()}"
        return Fault(system, layer, subject, text, advice, command, breaks=breaks)
