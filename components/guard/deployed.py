"""What the stack's state records about each resource.

Stack outputs would be the wrong record: a failed or targeted `up` leaves them stale or ahead.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

import pulumi
from google.protobuf import json_format, struct_pb2
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor, get_root_resource

from ..common.workload import Account

RELEASE = "kubernetes:helm.sh/v3:Release"
_REGIONAL_ARN = re.compile(r"arn:[^:]+:[^:]+:(?P<region>[^:]+):(?P<id>\d{12}):")
_SIGNATURE, _SECRET = "4dabf18193072939515e22adb298388d", "1b47061264138c4ac30d75fd1eb44270"


def at(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for step in path.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


@dataclass(frozen=True)
class Deployed:
    outputs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """By URN. Holds secrets in clear."""

    def _ours(self) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
        """The chain of types, the name and the outputs of each resource in one of our components."""
        for urn, outputs in self.outputs.items():
            _, _, types, name = urn.split("::", 3)
            if types.startswith("eks-platform:"):
                yield types, name, outputs

    def all(self, system: str, kind: str) -> dict[str, Mapping[str, Any]]:
        """Outputs by resource name, of one of our systems' resources whose type ends in `kind`."""
        return {
            name: outputs
            for types, name, outputs in self._ours()
            if types.startswith(f"eks-platform:{system}:") and types.endswith((f":{kind}", f"${kind}"))
        }

    def one(self, system: str, kind: str, name: str | None = None) -> Mapping[str, Any] | None:
        found = self.all(system, kind)
        return found.get(name) if name else next(iter(found.values()), None)

    @property
    def cluster(self) -> Mapping[str, Any] | None:
        return self.one("cluster", "aws:eks/cluster:Cluster")

    @property
    def database(self) -> Mapping[str, Any] | None:
        return self.one("temporal", "aws:rds/instance:Instance")

    @property
    def principals(self) -> list[str]:
        """The ARNs that have an access entry."""
        return [at(entry, "principalArn") for entry in self.all("cluster", "AccessEntry").values()]

    @property
    def creator(self) -> str | None:
        """The deployer of a cluster that has creator admin. AWS does not say, so our component does."""
        return cast(str | None, at(self.one("cluster", "cluster:Cluster"), "creator"))

    @property
    def has_kubernetes_objects(self) -> bool:
        return any("$kubernetes:" in types for types, _, _ in self._ours())

    @property
    def account(self) -> Account | None:
        # IAM ARNs have no region, and a resource whose creation failed may have an empty ARN.
        arns = (_REGIONAL_ARN.match(str(outputs.get("arn"))) for _, _, outputs in self._ours())
        return next((Account(arn["id"], arn["region"]) for arn in arns if arn), None)


async def read_deployed() -> Deployed:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    # The CLI panics on the second call while a stack has no state. `up` writes some when the root is
    # registered. A run that writes none has to take a stack with no outputs for a new one.
    await cast(pulumi.Resource, get_root_resource()).urn.future()
    writes_state = not (pulumi.runtime.is_dry_run() or os.environ.get("PULUMI_SKIP_CHECKPOINTS"))
    if not writes_state and not _engine_says("readStackOutputs", name=stack):
        return Deployed()
    resources = _engine_says("readStackResourceOutputs", stackName=stack)
    return Deployed({urn: resource["outputs"] for urn, resource in resources.items()})


def _engine_says(function: str, **arguments: str) -> dict[str, Any]:
    # Not `pulumi.runtime.invoke`: it would look up each resource reference, and none is registered yet.
    struct = struct_pb2.Struct()
    struct.update(arguments)
    request = resource_pb2.ResourceInvokeRequest(tok=f"pulumi:pulumi:{function}", args=struct)
    monitor: Any = get_monitor()
    answer = json_format.MessageToDict(getattr(monitor.Invoke(request), "return"))
    return _unwrapped(answer.get("outputs")) or {}


def _unwrapped(value: Any) -> Any:
    if isinstance(value, dict):
        if value.get(_SIGNATURE) == _SECRET:
            return _unwrapped(value.get("value"))
        return {key: _unwrapped(item) for key, item in value.items()}
    return [_unwrapped(item) for item in value] if isinstance(value, list) else value
