"""Lets the API server on loopback pass for the stack's EKS cluster."""

import base64

from cli.offline.standins.aws import Aws
from tests.support.existing import CLUSTER


def authority(*bundle):
    return {"certificateAuthority": {"data": base64.b64encode(b"".join(bundle)).decode()}}


def report_endpoint(monkeypatch, cluster, endpoint):
    """The stand-in for AWS then gives `endpoint` and the server's CA as the cluster's."""
    ours = {"endpoint": endpoint, **authority((cluster.folder / "ca.crt").read_bytes())}
    computed = Aws.computed

    def on_loopback(self, subject, olds):
        return computed(self, subject, olds) | (ours if subject.type == "aws:eks/cluster:Cluster" else {})

    monkeypatch.setattr(Aws, "computed", on_loopback)


def reached(cluster, token=None, endpoint=None):
    """The answers by which the program and the provider find the server."""
    authority = base64.b64encode((cluster.folder / "ca.crt").read_bytes()).decode()
    found = {"endpoint": endpoint or cluster.url, "certificateAuthorities": [{"data": authority}]}
    credential = {"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential"}
    return {CLUSTER: found}, credential | {"status": {"token": token or cluster.token}}


def way_in(cluster, token=None):
    invokes, credential = reached(cluster, token)
    return {"invokes": invokes, "commands": dict.fromkeys(("eks get-token", "--region"), credential)}


def preview_role_token(cluster):
    cluster.apply([{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "preview"}}])
    bind = ["--clusterrole=admin-view", "--serviceaccount=default:preview"]
    cluster.kubectl("create", "clusterrolebinding", "preview-token", *bind)
    return cluster.kubectl("create", "token", "preview").stdout.strip()
