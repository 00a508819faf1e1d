"""Reading the state, when that fails or the state has errors. Every engine test has it working."""

import asyncio
from types import SimpleNamespace

import grpc
import pytest
from pulumi.runtime.proto import provider_pb2

from components.base.problems import Refusal
from components.platform.guard import state
from components.platform.guard.pulumi_command import PulumiCommand

URN = "urn:pulumi:dev::p::eks-platform:cluster:Cluster::cluster"
FAILED = "urn:pulumi:dev::p::aws:kms/key:Key::key"


class Broken(grpc.RpcError):
    def details(self):
        return "unrecognized function name:\n'readStackResourceOutputs'"


def answer(value):
    response = provider_pb2.InvokeResponse()
    getattr(response, "return").update(value)
    return response


@pytest.fixture
def read(monkeypatch):
    def run(resources, recorded=({"urn": URN, "type": "a"},), flags=()):
        def invoke(request):
            if isinstance(resources, Exception):
                raise resources
            return resources

        root = SimpleNamespace(urn=SimpleNamespace(future=lambda: asyncio.sleep(0)))
        monkeypatch.setattr(state, "get_root_resource", lambda: root)
        monkeypatch.setattr(state, "get_monitor", lambda: SimpleNamespace(Invoke=invoke))
        monkeypatch.setattr(state, "_export_resources", lambda program, stack: recorded)
        monkeypatch.setattr(PulumiCommand, "find", lambda: PulumiCommand("pulumi", ("up", *flags)))
        return asyncio.run(state.read_state())

    return run


def test_control_a_good_answer_is_read(read):
    assert read(answer({"outputs": {URN: {"outputs": {"a": "b"}}}})).outputs == {URN: {"a": "b"}}


@pytest.mark.parametrize(
    ("resources", "what_happened"),
    [
        (Broken(), "failed (unrecognized function name: 'readStackResourceOutputs')"),
        (provider_pb2.InvokeResponse(failures=[{"reason": "no such stack"}]), "failed (no such stack)"),
        (answer({"resources": ["hunter2"]}), "a form that we do not know"),
        (answer({"outputs": {URN: {"state": {"password": "hunter2"}}}}), "a form that we do not know"),
        (answer({"outputs": {"cluster": {"outputs": {}}}}), "a form that we do not know"),
        (answer({"outputs": {}}), "named no resource"),
    ],
)
def test_a_state_that_cannot_be_read_is_never_taken_for_an_empty_one(read, resources, what_happened):
    with pytest.raises(Refusal, match="pulumi stack export") as refused:
        read(resources)
    assert what_happened in str(refused.value)
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("program", ["false", "echo", "no-such-program"])
def test_an_export_that_fails_is_never_taken_for_an_empty_one(program):
    with pytest.raises(Refusal, match="Pulumi's export failed"):
        state._export_resources(program, "dev")


@pytest.mark.parametrize(
    ("flags", "is_failed"),
    [
        ((), True),
        (("--refresh=false", "--target", FAILED, "-m", "refresh"), True),
        (("--replace", URN, "--replace=*::key"), True),
        (("--refresh", "--refresh=false"), True),
        (("--refresh", "--target", URN), True),
        (("--refresh", "--target=**::key"), False),
        (("--refresh",), False),
        (("-yr",), False),
        (("--replace", FAILED), False),
        (("--target-replace=**::key",), False),
    ],
)
def test_a_failed_step_of_aws_counts_unless_the_run_refreshes_or_replaces_it(read, flags, is_failed):
    errors = {"initErrors": ["timed out"]}
    recorded = [
        {"urn": FAILED, "type": "aws:kms/key:Key"} | errors,
        {"urn": URN, "type": "kubernetes:a"} | errors,
    ]
    found = read(answer({"outputs": {URN: {"outputs": {}}}}), recorded, flags)
    assert found.failed == (FAILED,) * is_failed
