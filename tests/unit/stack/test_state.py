"""The engine's undocumented calls, when they fail. Every engine test has them working."""

import asyncio
from types import SimpleNamespace

import grpc
import pytest
from pulumi.runtime.proto import provider_pb2

from components.common.problems import Refusal
from components.guard import state

URN = "urn:pulumi:dev::p::eks-platform:cluster:Cluster::cluster"


class Broken(grpc.RpcError):
    def details(self):
        return "unrecognized function name:\n'readStackResourceOutputs'"


def answer(value):
    response = provider_pb2.InvokeResponse()
    getattr(response, "return").update(value)
    return response


@pytest.fixture
def read(monkeypatch):
    def run(resources):
        def invoke(request):
            if request.tok.endswith("readStackOutputs"):
                return answer({"outputs": {"clusterName": "a"}})
            if isinstance(resources, Exception):
                raise resources
            return resources

        root = SimpleNamespace(urn=SimpleNamespace(future=lambda: asyncio.sleep(0)))
        monkeypatch.setattr(state, "get_root_resource", lambda: root)
        monkeypatch.setattr(state, "get_monitor", lambda: SimpleNamespace(Invoke=invoke))
        monkeypatch.setattr("pulumi.runtime.is_dry_run", lambda: True)
        return asyncio.run(state.read_state())

    return run


def test_control_a_good_answer_is_read(read):
    assert read(answer({"outputs": {URN: {"outputs": {"a": "b"}}}})) == {URN: {"a": "b"}}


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
