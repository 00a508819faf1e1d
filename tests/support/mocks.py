"""Run components under Pulumi's mocks and look at what they register."""

import asyncio
import base64
import contextvars
import threading
from dataclasses import dataclass, field
from unittest.mock import patch

import pulumi
from pulumi.runtime import mocks, rpc, stack
from pulumi.runtime.proto import source_pb2
from pulumi.runtime.rpc_manager import RPCManager
from pulumi.runtime.settings import SETTINGS

from cli.offline.standins.values import decode
from eks_platform_core import messages

SIGNATURE = rpc._special_sig_key
# Mocks do not run pulumi-eks, so the child that it would register is given.
_EKS_CHILD = "urn:pulumi:test::eks-platform::eks:index:Cluster$aws:eks/cluster:Cluster::cluster-eksCluster"
_EKS_OUTPUTS = {
    "name": "eks-platform-test",
    "endpoint": "https://cluster.example.com",
    "certificateAuthority": {"data": "Y2E="},
    "identities": [{"oidcs": [{"issuer": "https://oidc.example.com/id/0"}]}],
    "vpcConfig": {"clusterSecurityGroupId": "sg-0123456789abcdef0"},
}


@dataclass
class Registered:
    urn: str
    type: str
    name: str
    inputs: dict
    """As sent to the provider: camelCase, whole numbers as int, secrets unwrapped."""
    secret_inputs: set
    dependencies: set
    request: object = field(repr=False)
    """The RegisterResourceRequest, for options such as protect."""
    outputs: dict = field(repr=False, default_factory=dict)

    @property
    def is_object(self):
        return self.type.startswith("kubernetes:") and not self.type.startswith("kubernetes:helm.sh")

    @property
    def manifest(self):
        """The Kubernetes object, with the name that the provider would have generated."""
        metadata = {"name": self.outputs["metadata"]["name"], **self.inputs.get("metadata", {})}
        return {**self.inputs, "metadata": metadata}


class Plan(list):
    def of(self, kind, name=None):
        """Resources whose type ends in `kind` and whose name holds `name`."""
        return Plan(r for r in self if f":{r.type}".endswith(f":{kind}") and (name or "") in r.name)

    def one(self, kind, name=None):
        found = self.of(kind, name)
        exact = [r for r in found if r.name == name]
        assert len(exact or found) == 1, f"{kind} {name}: found {[r.name for r in found]}"
        return (exact or found)[0]

    def waits_for(self, resource):
        """URNs of all that is created before `resource`."""
        by_urn = {r.urn: r for r in self}
        seen, pending = set(), [resource]
        while pending:
            current = pending.pop()
            provider = current.request.provider.rsplit("::", 1)[0]
            for urn in {*current.dependencies, current.request.parent, provider} - seen:
                if urn in by_urn:
                    seen.add(urn)
                    pending.append(by_urn[urn])
        return seen


def plain(value):
    if isinstance(value, dict):
        if SIGNATURE in value and "value" in value:
            return plain(value["value"])
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Mocks(pulumi.runtime.Mocks):
    def __init__(self, outputs, invokes):
        self.extra, self.invokes, self.given = outputs, invokes, {}

    def new_resource(self, args):
        outputs = dict(args.inputs)
        if args.typ.startswith("aws:"):
            outputs = {"name": args.name, "arn": f"arn:aws:mock:::{args.name}", **outputs}
        if args.typ.startswith("random:"):
            key = base64.b64encode(args.name.encode().ljust(32, b".")[:32]).decode()
            uuid = "0b6f3c1e-7d0a-4b58-9c55-2f1f3a9d6e42"
            outputs |= {
                "result": uuid if "Uuid" in args.typ else f"{args.name}-random",
                "base64": key,
                "hex": "0a1b",
            }
        if args.typ.startswith("kubernetes:") and "kind" in outputs:
            outputs["metadata"] = {"name": f"{args.name}-0a1b2c3d", **outputs.get("metadata", {})}
        if args.typ == "eks:index:Cluster":
            outputs = {"eksCluster": {SIGNATURE: rpc._special_resource_sig, "urn": _EKS_CHILD, "id": "id"}}
        extra = self.extra.get(args.typ, {})
        outputs |= extra(args) if callable(extra) else extra
        self.given[args.typ, args.name] = plain(outputs)
        return outputs.get("id", f"{args.name}-id"), outputs

    def call(self, args):
        answer = self.invokes[args.token]
        return answer(args.args) if callable(answer) else answer


class _Recorder(mocks.MockMonitor):
    def __init__(self, outputs, invokes):
        super().__init__(_Mocks(outputs, invokes))
        self.plan, self.lock = Plan(), threading.Lock()
        self.resources[_EKS_CHILD] = self.ResourceRegistration(_EKS_CHILD, "cluster-id", _EKS_OUTPUTS)

    def RegisterResource(self, request):
        # The SDK's mock would look a referenced resource up on another thread's event loop.
        for value in request.object.fields.values():
            if "urn" in value.struct_value.fields and SIGNATURE in value.struct_value.fields:
                value.string_value = value.struct_value["urn"]
        with self.lock:
            response = super().RegisterResource(request)
            if request.type == "pulumi:pulumi:Stack":
                return response
            assert all(r.urn != response.urn for r in self.plan), f"registered twice: {response.urn}"
            inputs = decode(request.object)  # The SDK's own reader would drop the nulls.
            secret = {key for key, value in inputs.items() if rpc.is_rpc_secret(value)}
            outputs = self.mocks.given[request.type, request.name]
            dependencies = set(request.dependencies)
            self.plan.append(
                Registered(
                    response.urn,
                    request.type,
                    request.name,
                    plain(inputs),
                    secret,
                    dependencies,
                    request,
                    outputs,
                )
            )
            return response


def register(program, outputs=None, invokes=None):
    """Run `program()` and return the Plan of what it registered, with its `.messages` for the report.

    `outputs` adds provider outputs by resource type and `invokes` answers by token. Each value is a
    dict, or a function of the mock's arguments that returns one.
    """
    monitor, lines = _Recorder(outputs or {}, invokes or {}), []

    async def run():
        # The SDK keeps these between runs, with whatever a failed program left in them.
        SETTINGS.rpc_manager, SETTINGS.outputs = RPCManager(), set()
        pulumi.runtime.settings.set_root_resource(None)
        pulumi.runtime.set_mocks(monitor.mocks, "eks-platform", "test", preview=False, monitor=monitor)
        program()
        await stack.wait_for_rpcs()

    with (
        patch("pulumi.log.debug", lambda text, *_, **__: lines.extend(text.split("\n"))),
        # No test under mocks reads where a resource was made, and finding it takes a tenth of their time.
        patch("pulumi.runtime.resource._get_stack_trace", source_pb2.StackTrace),
    ):
        contextvars.copy_context().run(asyncio.run, run())
    monitor.plan.messages = list(filter(None, map(messages.decode, lines)))
    return monitor.plan
