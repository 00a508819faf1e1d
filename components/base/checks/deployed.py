"""What the stack's state records about the platform's own resources."""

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
    """Those of its parents, outermost first, then its own."""
    name: str
    outputs: Outputs
    urn: str


@dataclass(frozen=True)
class DeployedComponent:
    """The resources of the network, the cluster or one system."""

    name: str
    resources: list[DeployedResource] = field(repr=False)

    def all(self, kind: str) -> dict[str, Outputs]:
        """Outputs by resource name, of those whose type ends in `kind`."""
        return {
            each.name: each.outputs for each in self.resources if f":{each.types[-1]}".endswith(f":{kind}")
        }

    def one(self, kind: str, child: str | None = None) -> Outputs | None:
        """`child` is what follows the component's name in the resource's."""
        found = self.all(kind)
        return found.get(f"{self.name}-{child}") if child else next(iter(found.values()), None)


@dataclass(frozen=True)
class Deployed:
    outputs: Mapping[str, Outputs] = field(default_factory=dict, repr=False)
    """By URN. Holds secrets in clear."""
    sections: Collection[str] = ()
    """Those in the stack file. Each takes over a component of its name that the user's code made."""
    inputs: Mapping[str, Outputs] = field(default_factory=dict, repr=False)
    """By URN. Only these tell what was stated from what AWS chose."""

    def of(self, name: str, *, any_name: bool = False) -> DeployedComponent:
        """What is in the components of type `eks-platform:NAME:*` that the platform made and called NAME.

        `any_name` is for a system that also makes components which the stack file names.
        """
        family = [each for each in self.resources if each.types[0].startswith(f"eks-platform:{name}:")]
        components = [each for each in family if len(each.types) == 1]

        def is_ours(component: DeployedResource) -> bool:
            if component.name == name and name in self.sections:
                return True
            return (any_name or component.name == name) and not component.outputs.get(STANDALONE)

        def belongs(resource: DeployedResource) -> bool:
            candidates = [each for each in components if each.types[0] == resource.types[0]]
            owner = _named_after(resource, candidates)
            return is_ours(owner) if owner else any_name and any(map(is_ours, candidates))

        return DeployedComponent(name, list(filter(belongs, family)))

    @cached_property
    def resources(self) -> list[DeployedResource]:
        return [DeployedResource(*Urn.parse(urn)[2:], outputs, urn) for urn, outputs in self.outputs.items()]

    @cached_property
    def cluster(self) -> Outputs | None:
        return self.of("cluster").one("aws:eks/cluster:Cluster")

    @property
    def namespaces(self) -> set[str]:
        """Those that the stack made, in any component."""
        made = (each for each in self.resources if each.types[-1] == "kubernetes:core/v1:Namespace")
        return {at(each.outputs, "metadata.name") for each in made}

    @property
    def principals(self) -> list[str]:
        """The ARNs that have an access entry."""
        return [at(entry, "principalArn") for entry in self.of("cluster").all("AccessEntry").values()]

    @property
    def creator(self) -> str | None:
        """The deployer of a cluster that has creator admin. AWS does not say, so our component does."""
        return cast(str | None, at(self.of("cluster").one("eks-platform:cluster:Cluster"), "creator"))

    @property
    def has_kubernetes_objects(self) -> bool:
        """The user's too, if they may be on our provider: they are deleted by the same route."""
        return self.has_kubernetes_provider and any(
            each.types[-1].startswith("kubernetes:") for each in self.resources
        )

    @property
    def has_kubernetes_provider(self) -> bool:
        return self.of("cluster").one("pulumi:providers:kubernetes") is not None

    def protects(self, resource: Outputs | None) -> bool:
        """Whether a cluster, a database or a `data_namespace` is under deletion protection."""
        if resource is None or resource.get("kind") != "Namespace":
            return bool(at(resource, "deletionProtection"))
        marked = (at(resource, "metadata.annotations") or {}).get(PROTECTION)
        # Release 706bd41 wrote no annotation, and set both from the same key.
        return self.protects(self.cluster) if marked is None else bool(marked == "true")


def _named_after(resource: DeployedResource, components: list[DeployedResource]) -> DeployedResource | None:
    """A URN does not name the parent, but a child's name starts with it. The longest such is its own."""
    fitting = [
        each for each in components if f"{resource.name}-".startswith((f"{each.name}-", f"{each.name}/"))
    ]
    return max(fitting, key=lambda each: len(each.name), default=None)
