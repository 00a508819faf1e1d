"""Finds the objects that a run would create and that the cluster has already.

Pulumi's provider adopts nothing, and its preview does not tell. So `up` would stop half-way.
"""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pulumi

from eks_platform_core.keys import NAMESPACE
from eks_platform_core.wire import RELEASE

from ...base.checks.deployed import Deployed, DeployedResource
from ...base.kubernetes.api_server import ApiServer
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.resources.transforms import Lineage, visit_our_resources
from ..report import SECTION_OF_SYSTEM

_NAMESPACE = "kubernetes:core/v1:Namespace"


@dataclass(frozen=True)
class _Object:
    type: str
    namespace: str | None
    name: str

    @classmethod
    def of(cls, type_: str, fields: Mapping[str, Any]) -> Self | None:
        """Returns None for a patch, and for a name that Pulumi will choose."""
        metadata = fields if type_ == RELEASE else fields.get("metadata")
        if not type_.startswith("kubernetes:") or type_.endswith("Patch") or not isinstance(metadata, dict):
            return None
        name, namespace = metadata.get("name"), metadata.get("namespace") or None
        known = isinstance(name, str) and isinstance(namespace, str | None)
        return cls(type_, namespace, str(name)) if known else None

    @property
    def kind(self) -> str:
        return "Helm release" if self.type == RELEASE else self.type.rpartition(":")[2]

    @property
    def api_version(self) -> str:
        return self.type.split(":")[1].removeprefix("core/")

    @property
    def delete_command(self) -> str:
        resource = ".".join([self.kind.lower(), *self.api_version.split("/")[:-1]])
        verb = ["helm", "uninstall"] if self.type == RELEASE else ["kubectl", "delete", resource]
        return shlex.join([*verb, self.name, *(["--namespace", self.namespace] if self.namespace else ())])

    def __str__(self) -> str:
        return f"the {self.kind} {self.name}" + (f" in {self.namespace}" if self.namespace else "")


class NewObjects:
    """Watches our components as they register objects on the platform's cluster.

    It is for previews only: an update may create an object before the program checks it.
    """

    def __init__(self, deployed: Deployed, server: ApiServer | None) -> None:
        """`server` is None for a cluster that this run creates."""
        self._server = server
        self._in_state: dict[_Object | None, list[DeployedResource]] = defaultdict(list)
        for resource in deployed.resources:
            self._in_state[_Object.of(resource.types[-1], resource.outputs)].append(resource)
        self._provider: pulumi.Resource | None = None
        self._sections: dict[_Object, str] = {}
        self._new: list[_Object] = []
        self._duplicates: list[Problem] = []
        visit_our_resources(self._record)

    def problems(self) -> Iterator[Problem]:
        """Checks the objects that were registered since the last call."""
        new, self._new = self._new, []
        if new and self._server and (reason := self._server.unreachable):
            # It only warns, since this very run may open the route.
            message = (
                f"its API server does not answer here ({reason}), and this run creates Kubernetes objects. "
                "Unless it also opens the route, run it from where the endpoint can be reached."
            )
            yield ConfigWarning("cluster", NOT_SHOWN, message)
        yield from self._duplicates
        existing = [obj for obj in new if self._exists(obj)]
        namespaces = {obj.name for obj in existing if obj.type == _NAMESPACE}
        for obj in existing:
            if obj.namespace not in namespaces:
                yield Problem((self._sections[obj],), NOT_SHOWN, f"makes {obj}, {self._conflict(obj)}")

    def _record(self, lineage: Lineage) -> None:
        args, component = lineage[-1], next(step for step in lineage if step.type_.startswith(NAMESPACE))
        if args.type_ == "pulumi:providers:kubernetes" and lineage[0].name == "cluster":
            self._provider = self._provider or args.resource
        obj = _Object.of(args.type_, dict(args.props or {}))
        if obj is None or self._provider is None or args.opts.provider is not self._provider:
            return
        system = component.type_.split(":")[1]
        section = SECTION_OF_SYSTEM.get(system, system)
        if first := self._sections.get(obj):
            self._new = [other for other in self._new if other != obj]
            message = f"makes {obj}, and so does {first}. Rename one of them."
            self._duplicates.append(Problem((section,), NOT_SHOWN, message))
        elif not (args.opts.import_ or any(_may_be_same(lineage, old) for old in self._in_state[obj])):
            self._new.append(obj)
        self._sections[obj] = section

    def _exists(self, obj: _Object) -> bool:
        server = self._server
        if not (server and server.admits_caller):
            return bool(self._in_state[obj])
        if obj.namespace and obj.namespace not in server.namespaces:
            return False
        if obj.type == RELEASE:
            revisions = f"owner=helm,name={obj.name}"
            return bool(server.list("v1", "Secret", namespace=obj.namespace, label_selector=revisions))
        return bool(server.get(obj.api_version, obj.kind, namespace=obj.namespace, name=obj.name))

    def _conflict(self, obj: _Object) -> str:
        if resources := self._in_state[obj]:
            return (
                f"which this stack holds already as {resources[0].name}. Pulumi creates before it deletes, "
                "so remove that one in a run of its own first. If your code moved a component, give that an "
                "alias."
            )
        return (
            "and the cluster has one that this stack does not hold. If that one must stay, leave ours out. "
            f"If nothing needs it, run: {obj.delete_command}"
        )


def _may_be_same(lineage: Lineage, deployed: DeployedResource) -> bool:
    if (deployed.types, deployed.name) == ([step.type_ for step in lineage], lineage[-1].name):
        return True
    aliases = (alias for step in lineage for alias in step.opts.aliases or ())
    # The SDK gives most kinds an alias for each of their other API versions, which renames nothing.
    is_renamed = any(not str(getattr(alias, "type_", "")).startswith("kubernetes:") for alias in aliases)
    has_unseen_parent = lineage[0].opts.parent is not None  # It was made before `build`.
    return is_renamed or has_unseen_parent
