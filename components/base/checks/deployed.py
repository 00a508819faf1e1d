"""What the stack's state records about the platform's own resources."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

from eks_platform_core.keys import at
from eks_platform_core.wire import Urn

from ..resources.component import PROTECTION, STANDALONE

Outputs = Mapping[str, Any]


class DeployedResource(NamedTuple):
    types: list[str]
    """As in `Urn`, the parents' types come first."""
    name: str
    outputs: Outputs
    urn: str


@dataclass(frozen=True)
class DeployedComponent:
    """The resources of the network, the cluster or one system."""

    name: str
    resources: list[DeployedResource] = field(repr=False)

    def all(self, kind: str) -> dict[str, Outputs]:
        """Returns the outputs of the resources whose type ends in `kind`, by resource name."""
        matches = (resource for resource in self.resources if f":{resource.types[-1]}".endswith(f":{kind}"))
        return {resource.name: resource.outputs for resource in matches}

    def one(self, kind: str, child: str | None = None) -> Outputs | None:
        """`child` is the resource's name without the component's."""
        by_name = self.all(kind)
        return by_name.get(f"{self.name}-{child}") if child else next(iter(by_name.values()), None)


@dataclass(frozen=True)
class Deployed:
    outputs: Mapping[str, Outputs] = field(default_factory=dict, repr=False)
    """The keys are URNs. The values hold secrets in clear."""
    sections: Collection[str] = ()
    """The stack file's sections. Each takes over a component of its name that the user's code made."""
    inputs: Mapping[str, Outputs] = field(default_factory=dict, repr=False)
    """The keys are URNs. Only inputs show whether the program or AWS chose a value."""

    def of(self, name: str, *, any_name: bool = False) -> DeployedComponent:
        """Returns the resources of the platform's component NAME, of type `eks-platform:NAME:*`.

        `any_name` is for a system that also makes components which the stack file names.
        """
        # The checks ask for the cluster many times for each node group.
        if (name, any_name) not in self._components:
            self._components[name, any_name] = DeployedComponent(name, self._resources_of(name, any_name))
        return self._components[name, any_name]

    @cached_property
    def _components(self) -> dict[tuple[str, bool], DeployedComponent]:
        return {}

    def _resources_of(self, name: str, any_name: bool) -> list[DeployedResource]:
        prefix = f"eks-platform:{name}:"
        resources = [resource for resource in self.resources if resource.types[0].startswith(prefix)]
        components: dict[str, dict[str, DeployedResource]] = defaultdict(dict)
        for resource in resources:
            if len(resource.types) == 1:
                components[resource.types[0]][resource.name] = resource

        def is_managed(component: DeployedResource) -> bool:
            if component.name == name and name in self.sections:
                return True
            return (any_name or component.name == name) and not component.outputs.get(STANDALONE)

        def belongs(resource: DeployedResource) -> bool:
            candidates = components[resource.types[0]]
            owner = _owner(resource, candidates)
            return is_managed(owner) if owner else any_name and any(map(is_managed, candidates.values()))

        return list(filter(belongs, resources))

    @cached_property
    def resources(self) -> list[DeployedResource]:
        return [DeployedResource(*Urn.parse(urn)[2:], outputs, urn) for urn, outputs in self.outputs.items()]

    @cached_property
    def cluster(self) -> Outputs | None:
        return self.of("cluster").one("aws:eks/cluster:Cluster")

    @property
    def namespaces(self) -> set[str]:
        """Returns the namespaces that the stack made, in any component."""
        made = (item for item in self.resources if item.types[-1] == "kubernetes:core/v1:Namespace")
        return {at(namespace.outputs, "metadata.name") for namespace in made}

    @property
    def principals(self) -> list[str]:
        return [at(entry, "principalArn") for entry in self.of("cluster").all("AccessEntry").values()]

    @property
    def creator(self) -> str | None:
        """Returns the deployer that has creator admin. AWS does not report it, so our component does."""
        return cast(str | None, at(self.of("cluster").one("eks-platform:cluster:Cluster"), "creator"))

    @property
    def has_kubernetes_objects(self) -> bool:
        """The user's objects count if they may use our provider, since deleting them needs the same route."""
        return self.has_kubernetes_provider and any(
            resource.types[-1].startswith("kubernetes:") for resource in self.resources
        )

    @property
    def has_kubernetes_provider(self) -> bool:
        return self.of("cluster").one("pulumi:providers:kubernetes") is not None

    def protects(self, resource: Outputs | None) -> bool:
        """Whether a cluster, a database or a `data_namespace` is under deletion protection."""
        if resource is None or resource.get("kind") != "Namespace":
            return bool(at(resource, "deletionProtection"))
        annotation = (at(resource, "metadata.annotations") or {}).get(PROTECTION)
        # Release 706bd41 wrote no annotation, and set both from the same key.
        return self.protects(self.cluster) if annotation is None else bool(annotation == "true")


def _owner(resource: DeployedResource, components: Mapping[str, DeployedResource]) -> DeployedResource | None:
    """A URN does not name the parent, but a child's name starts with the parent's. The longest match wins."""
    starts = [resource.name[: end.start()] for end in re.finditer(r"[-/]|\Z", resource.name)]
    return next((components[start] for start in reversed(starts) if start in components), None)
