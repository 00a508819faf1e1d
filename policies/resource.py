"""Resources and stacks, as rules see them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar, cast

from .charts.helm import EXTRA_OBJECTS, Manifests, Rendering
from .charts.platform import BASELINE_VALUES
from .field import Field, Unknown, unknowns_read

RELEASE = "helm.sh/Release"
_PULUMI_GROUPS = ("helm.sh", "kustomize", "yaml")
_Model = TypeVar("_Model")
Properties = Callable[[], Mapping[str, Any]]
"""Decodes properties. Most resources match no rule, and are never decoded."""


@dataclass(eq=False)
class Resource:
    type: str
    name: str
    urn: str
    load_inputs: Properties = dict
    load_provider: Properties = dict
    load_outputs: Properties = dict
    dependencies: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The URNs that each property was computed from. Only stack rules get these, and outputs."""
    cluster_admins: Sequence[str] | None = None
    """The ARN patterns that the stack's exemption file allows as cluster admins, if it lists any."""
    render: Callable[[Resource], Rendering] = lambda release: Rendering()
    release: Resource | None = None
    """The release that contains this object."""
    label: str = ""
    """`Kind/name`, for an object that Helm rendered."""
    only_a_parent: bool = False
    """Whether it is a component whose children are checked in its place. Only stack rules get this."""
    parent: str = ""
    """The parent's URN. Only stack rules get this, and the two below."""
    provider_urn: str = ""
    depends_on: Sequence[str] = ()
    """The URNs of all its direct dependencies, whether stated or implied by a property."""

    def __getitem__(self, path: str) -> Field:
        return self.inputs[path]

    @cached_property
    def inputs(self) -> Field:
        return Field(self.load_inputs(), self)

    @cached_property
    def outputs(self) -> Field:
        return Field(self.load_outputs(), self)

    @cached_property
    def provider(self) -> Field:
        return Field(self.load_provider(), self, step="provider")

    @cached_property
    def kind(self) -> str:
        """The type token. For Kubernetes it is `group/Kind`, so that a rule holds in every API version."""
        package, *rest = self.type.split(":")
        if package != "kubernetes" or len(rest) != 2:
            return self.type
        return f"{rest[0].rpartition('/')[0] or 'core'}/{rest[1]}"

    @property
    def is_patch(self) -> bool:
        """Whether it sets some fields of a Kubernetes object, whose other fields the stack may not hold."""
        return self.type.startswith("kubernetes:") and self.kind.endswith("Patch")

    @property
    def whole_kind(self) -> str:
        """The kind, or for a patch that of its object."""
        return self.kind.removesuffix("Patch") if self.is_patch else self.kind

    @property
    def group(self) -> str:
        """The API group of a Kubernetes object, or an empty string for any other resource."""
        group = self.kind.partition("/")[0] if self.type.startswith("kubernetes:") else ""
        return "" if group in _PULUMI_GROUPS else group

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The names that a rule can match: the kind, `chart/NAME` for a Helm release, and the package."""
        kinds = (self.kind, self.type.partition(":")[0])
        return (*kinds, f"chart/{self.chart}") if self.chart else kinds

    @cached_property
    def chart(self) -> str:
        chart = self["chart"].text() if self.kind == RELEASE else ""
        if not chart or "bitnami" in chart + self["repositoryOpts.repo"].text():
            return ""  # Bitnami's charts have the official charts' names, but other values.
        return re.sub(r"(-v?\d+\.\d.*\.tgz|[@:].*)$", "", chart.rstrip("/").rpartition("/")[2])

    @property
    def is_platform_chart(self) -> bool:
        return self.chart in BASELINE_VALUES

    @cached_property
    def rendering(self) -> Rendering:
        return self.render(self) if self.kind == RELEASE else Rendering()

    @property
    def namespace(self) -> str:
        """The namespace, or an empty string if it is unknown."""
        return self._namespace.text() if self._namespace else "default"

    @property
    def _namespace(self) -> Field:
        key = "namespace" if self.kind == RELEASE else "metadata.namespace"
        return self[key] or self.provider["namespace"]

    def shares_namespace(self, other: Resource) -> bool:
        """An unknown namespace counts as shared, so that the two are still judged together."""
        return self._namespace.unknown or other._namespace.unknown or self.namespace == other.namespace

    def is_named(self, name: str) -> bool:
        """Whether this Kubernetes object has the name, which the provider may have generated."""
        return name in self._names

    @cached_property
    def _names(self) -> set[str]:
        return {source["metadata.name"].known_text() for source in (self.inputs, self.outputs)} - {""}

    def extra_objects(self) -> Iterator[Field]:
        """Yields the manifests that a release's values add to its chart."""
        for key in EXTRA_OBJECTS:
            extras = self["values"].key(key)
            yield from (item for _, item in extras.items()) if extras.is_mapping else extras

    def embedded(self) -> Iterator[Resource]:
        """Yields a release's extra objects as resources, which have the release's URN."""
        extras = self.extra_objects() if self.kind == RELEASE else ()
        pending = [manifest for extra in extras for manifest in extra.documents()]
        for manifest in pending:
            if manifest["items"].is_list:
                pending += manifest["items"]
            else:
                part = self._part(manifest)
                part.inputs = manifest
                yield part

    def rendered(self, objects: Manifests | None = None) -> Iterator[Resource]:
        """Yields a release's other objects, as Helm renders them."""
        for raw in (self.rendering.objects or ()) if objects is None else objects:
            manifest = Field(raw, self)
            part = self._part(manifest)
            part.inputs = Field(raw, part)
            part.label = f"{manifest['kind'].known_text()}/{manifest['metadata.name'].known_text()}"
            yield part

    def _part(self, manifest: Field) -> Resource:
        token = f"kubernetes:{manifest['apiVersion'].text()}:{manifest['kind'].text()}"
        provider = {"namespace": Unknown.VALUE if self._namespace.unknown else self.namespace}
        return Resource(token, self.name, self.urn, load_provider=lambda: provider, release=self)


def with_patches(*kinds: str) -> tuple[str, ...]:
    """Returns the kinds, plus the patch kind of each Kubernetes object among them."""
    objects = (kind for kind in kinds if "/" in kind and ":" not in kind and not kind.startswith("chart/"))
    return (*kinds, *(f"{kind}Patch" for kind in objects))


class Stack:
    def __init__(self, resources: Iterable[Resource], left_out: Sequence[Resource] = ()) -> None:
        self.left_out = left_out
        """The resources whose inputs the pack never saw, because of --target or the offline preview."""
        self._models: dict[object, object] = {}
        # The engine's order varies between runs.
        ordered = sorted(resources, key=lambda resource: resource.urn)
        self._by_urn = {resource.urn: resource for resource in ordered}
        self._by_kind: dict[str, list[Resource]] = defaultdict(list)
        for outer in ordered:
            for resource in (outer, *outer.embedded()):
                for kind in resource.kinds:
                    self._by_kind[kind].append(resource)
        self.kinds_read: set[str] = set()
        """The kinds that the running rule has read."""
        self.kinds_looked_at: set[str] = set()
        """The kinds that any resource rule checks, or that a finished stack rule has read."""

    def model(self, build: Callable[[Stack], _Model]) -> _Model:
        """Builds an index of the stack once for all rules. The unknown values in it go unreported."""
        if build not in self._models:
            with unknowns_read():
                self._models[build] = build(self)
        return cast(_Model, self._models[build])

    @property
    def registered(self) -> Iterable[Resource]:
        """The program's own resources. Reading these, or `objects`, counts as judging no kind."""
        return self._by_urn.values()

    @property
    def objects(self) -> list[Resource]:
        """All Kubernetes objects: registered, written out in a release's values, or rendered."""
        return [each for each in (*self._by_kind.get("kubernetes", ()), *self._rendered) if each.group]

    def not_looked_at(self) -> list[Resource]:
        """Omits the objects of the platform's own charts, since tests check what those render."""
        resources = [inner for outer in self._by_urn.values() for inner in (outer, *outer.embedded())]
        resources += [part for part in self._rendered if part.release and not part.release.is_platform_chart]
        return [r for r in resources if not r.only_a_parent and self.kinds_looked_at.isdisjoint(r.kinds)]

    def of(self, *kinds: str) -> list[Resource]:
        self.kinds_read.update(RELEASE if kind.startswith("chart/") else kind for kind in kinds)
        return [resource for kind in kinds for resource in self._by_kind.get(kind, ())]

    def with_charts(self, *kinds: str) -> list[Resource]:
        """Returns the resources of these kinds, with the objects that Helm renders."""
        return [*self.of(*kinds), *(part for part in self._rendered if part.kind in kinds)]

    @cached_property
    def _rendered(self) -> list[Resource]:
        return [part for release in self._by_kind.get(RELEASE, ()) for part in release.rendered()]

    def sources(self, resource: Resource, key: str, *kinds: str) -> list[Resource]:
        """Returns the resources of these kinds whose outputs went into a top-level property."""
        linked = (self._by_urn.get(urn) for urn in resource.dependencies.get(key, ()))
        return [source for source in linked if source is not None and source.kind in kinds]

    def secret_owners(self, name: str) -> list[Resource]:
        """Returns the Secrets with this name, and the Certificates that cert-manager writes one for."""
        certificates = self.of("cert-manager.io/Certificate")
        return [
            *(secret for secret in self.of("core/Secret") if secret.is_named(name)),
            *(owner for owner in certificates if name and owner["spec.secretName"].known_text() == name),
        ]

    def named_by(self, reference: Field, kind: str) -> list[Resource]:
        """Returns the AWS resources whose id, name or ARN a field holds, even if it is not known yet."""
        if reference.absent:
            return []
        linked = self.sources(reference.resource, re.split(r"[.\[]", reference.path)[0], kind)
        items = [reference] if reference.unknown else list(reference)
        if len(linked) == len(items):
            return linked
        # Values that pass through one `Output.all` depend on all of its sources, so known ones decide.
        values = {item.known_text() for item in items} - {""}
        matched = [resource for resource in self.of(kind) if values & _identifiers(resource)]
        if len(matched) >= len(items):
            return matched
        if len(linked) < len(items):
            reference.texts()  # Records the unknown items, which no dependency explains.
        return list(dict.fromkeys([*linked, *matched]))


def _identifiers(resource: Resource) -> set[str]:
    fields = (resource["name"], *(resource.outputs[key] for key in ("id", "name", "arn")))
    return {field.known_text() for field in fields}
