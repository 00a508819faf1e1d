"""Reads the stack's state, by `pulumi stack export` and two undocumented calls to the engine.

Stack outputs would be the wrong record: a failed or targeted `up` leaves them stale or ahead.
"""

import asyncio
import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, cast

import grpc
import pulumi
from google.protobuf import json_format, struct_pb2
from pulumi.runtime.proto import resource_pb2
from pulumi.runtime.settings import get_monitor, get_root_resource

from eks_platform_core.keys import at
from eks_platform_core.wire import revealed

from ...base.problems import NOT_SHOWN, THIS_CHANGE, Problem, Refusal
from .pulumi_command import PulumiCommand

_RESOURCES = "readStackResourceOutputs"


@dataclass(frozen=True)
class State:
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    """The keys are URNs. Secrets are in clear."""
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)
    """Secrets are encrypted. What the last run imported is left out: its inputs are AWS's."""
    failed: tuple[str, ...] = ()
    """The URNs of the AWS resources whose last step failed, and that this run does not refresh or replace."""


async def read_state(always_refresh: bool = False, meanwhile: Callable[[], object] = lambda: None) -> State:
    stack = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    command = PulumiCommand.find()
    await cast(pulumi.Resource, get_root_resource()).urn.future()
    export = asyncio.get_running_loop().run_in_executor(None, _export_resources, command.program, stack)
    meanwhile()
    resources = await export
    # The CLI panics on the second call while a stack has no state. Either call registers the engine's own
    # provider, which a later run would otherwise have to create.
    if not (resources or _invoke_engine("readStackOutputs", name=stack)):
        return State()
    response = _invoke_engine(_RESOURCES, stackName=stack)
    outputs = {urn: at(resource, "outputs") for urn, resource in response.items()}
    if not outputs:
        raise _unreadable(_RESOURCES, "named no resource, though the stack has some")
    if not all(urn.count("::") >= 3 and isinstance(value, dict) for urn, value in outputs.items()):
        raise _unreadable(_RESOURCES, "answered in a form that we do not know")
    current = [resource for resource in resources if not resource.get("delete")]
    inputs = {item["urn"]: item.get("inputs") or {} for item in current if not item.get("importID")}
    failed = [item["urn"] for item in current if item["type"].startswith("aws:") and item.get("initErrors")]
    failed = [urn for urn in failed if not (command.refreshes(urn, always_refresh) or command.replaces(urn))]
    return State(outputs, inputs, tuple(failed))


def _export_resources(program: str, stack: str) -> list[dict[str, Any]]:
    """The export takes no lock. It has the inputs and the errors, which the engine leaves out."""
    command = [program, "stack", "export", "--stack", stack, "--non-interactive"]
    quiet = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=quiet, timeout=300)
        if done.returncode:
            raise _unreadable("export", f"failed ({' '.join(done.stderr.decode(errors='replace').split())})")
        return list(at(json.loads(done.stdout), "deployment.resources") or ())
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise _unreadable("export", f"failed ({error})") from None


def _invoke_engine(function: str, **arguments: str) -> dict[str, Any]:
    # Not `pulumi.runtime.invoke`: it would look up each resource reference, and none is registered yet.
    struct = struct_pb2.Struct()
    struct.update(arguments)
    request = resource_pb2.ResourceInvokeRequest(tok=f"pulumi:pulumi:{function}", args=struct)
    monitor: Any = get_monitor()
    try:
        response = monitor.Invoke(request)
    except grpc.RpcError as error:
        raise _unreadable(function, f"failed ({' '.join(str(error.details()).split())})") from None
    if response.failures:
        raise _unreadable(function, f"failed ({'; '.join(failure.reason for failure in response.failures)})")
    answer = json_format.MessageToDict(getattr(response, "return"))
    outputs = revealed(answer.get("outputs")) if answer else {}
    if not isinstance(outputs, dict):
        raise _unreadable(function, "answered in a form that we do not know")
    return outputs


def _unreadable(function: str, what_happened: str) -> Refusal:
    message = (
        f"The change guard cannot read the stack's state: Pulumi's {function} {what_happened}. Check that "
        "`pulumi stack export` works with these credentials. If it does, use the Pulumi CLI of the same "
        f"version as the Python SDK, {version('pulumi')}, and report this."
    )
    return Refusal([Problem("state", NOT_SHOWN, message)], THIS_CHANGE)
