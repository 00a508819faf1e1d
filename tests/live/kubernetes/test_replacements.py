"""The offline preview's table of what forces a replacement, against the Kubernetes provider's own Diff.

Diff is called directly: it validates nothing, so each field can be edited alone, in any way.
"""

import copy
from base64 import b64encode

import grpc
import pytest
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from cli.offline.standins import replacements
from cli.offline.standins.values import encode, secret
from tests.live.processes import Processes, wait_until
from tests.live.tools import tool
from tests.support import stacks

from .manifests import manifests

RELEASE = "kubernetes:helm.sh/v3:Release"
PROVIDER = "pulumi:providers:kubernetes"
SERVICE = "kubernetes:core/v1:Service"


@pytest.fixture(scope="module")
def provider(cluster, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("provider")) as processes:
        processes.start("provider", [tool("pulumi-resource-kubernetes")])
        port = wait_until(lambda: int(processes.log("provider").splitlines()[0]), "the provider's port")
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            stub = provider_pb2_grpc.ResourceProviderStub(channel)
            variables = {"kubernetes:config:kubeconfig": cluster.kubeconfig.read_text()}
            stub.Configure(provider_pb2.ConfigureRequest(variables=variables))
            yield stub


def action(call, token, before, after):
    live = {key: value for key, value in before.items() if key != "stringData"}
    if "stringData" in before:
        live["data"] = {key: b64encode(text.encode()).decode() for key, text in before["stringData"].items()}
    olds = encode({**live, "__inputs": secret(before) if token == RELEASE else before})
    request = provider_pb2.DiffRequest(
        urn=f"urn:pulumi:test::test::{token}::one", olds=olds, news=encode(after)
    )
    answer = call(request)
    return "replace" if answer.replaces else "update" if answer.changes == answer.DIFF_SOME else "none"


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def with_value(manifest, path, value):
    holder = edited = copy.deepcopy(manifest)
    for key in path[:-1]:
        holder = holder.setdefault(key, {}) if isinstance(holder, dict) else holder[key]
    holder[path[-1]] = value
    return edited


def other(value):
    # Four more characters keep base64 valid.
    return (not value) if isinstance(value, bool) else value + ("more" if isinstance(value, str) else 1)


@pytest.fixture(scope="module")
def planned(provider):
    """The provider's action for an edit of each field that we set or list: `{(type, path): action}`."""
    edits = {}
    for token, paths in replacements.KUBERNETES.items():
        version, kind = token.removeprefix("kubernetes:").removeprefix("core/").split(":")
        bare = {"apiVersion": version, "kind": kind, "metadata": {"name": "one", "namespace": "default"}}
        for path in paths:
            keys = (*path.split("."), *["key"] * path.lower().endswith("data"))
            edits[token, path] = with_value(bare, keys, "some"), keys, "some"
    for resource in stacks.plan("everything"):
        for manifest in manifests([resource]):
            for keys, value in leaves({k: v for k, v in manifest.items() if k not in ("apiVersion", "kind")}):
                path = ".".join(key for key in keys if isinstance(key, str))
                edits[resource.type, path] = manifest, keys, value
    return {
        (token, path): action(provider.Diff, token, manifest, with_value(manifest, keys, other(value)))
        for (token, path), (manifest, keys, value) in edits.items()
    }


def disagreements(replacing_paths, planned):
    def expected(token, path):
        return (
            "replace"
            if any(f"{path}.".startswith(f"{each}.") for each in replacing_paths(token))
            else "update"
        )

    return {key: found for key, found in planned.items() if found != expected(*key)}


def test_listed_fields_replace_and_all_others_that_we_set_update(planned):
    assert disagreements(replacements.replacing_paths, planned) == {}


def test_control_a_missing_and_a_surplus_entry_are_found(planned):
    def wrong(token):
        return (
            ("metadata.name", "metadata.namespace", "spec.type")
            if token == SERVICE
            else replacements.replacing_paths(token)
        )

    assert disagreements(wrong, planned) == {
        (SERVICE, "spec.type"): "update",
        (SERVICE, "spec.clusterIP"): "replace",
    }


def test_a_release_is_replaced_by_its_listed_inputs_alone(provider):
    inputs = stacks.plan("everything").one("Release", "cert-manager").inputs
    found = {
        keys[0]: action(provider.Diff, RELEASE, inputs, with_value(inputs, keys, other(value)))
        for keys, value in leaves(inputs)
    }
    assert found == {
        key: "replace" if key in replacements.replacing_paths(RELEASE) else "update" for key in inputs
    }


def test_a_provider_is_replaced_by_its_listed_inputs_alone(provider):
    inputs = stacks.plan("everything").one(PROVIDER).inputs
    edits = {
        "clusterIdentifier": "other",
        "kubeconfig": inputs["kubeconfig"].replace(".example.", ".invalid."),
    }
    found = {
        key: action(provider.DiffConfig, PROVIDER, inputs, inputs | {key: new}) for key, new in edits.items()
    }
    assert found == {
        key: "replace" if key in replacements.replacing_paths(PROVIDER) else "update" for key in edits
    }
