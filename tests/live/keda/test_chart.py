"""KEDA's chart, rendered with our values, on a real API server."""

import pytest

from tests.live import charts
from tests.live.apiserver import apiserver
from tests.live.keda.cluster import manifests, namespace
from tests.unit.components.keda.stack import installed, section


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    if not charts.is_whole("keda"):
        pytest.skip("CHARTS_DIR holds no templates for keda")
    with apiserver(tmp_path_factory.mktemp("chart"), controllers=False) as server:
        server.apply([namespace("keda", "restricted"), *map(namespace, ["orders", "billing", "unserved"])])
        yield server


@pytest.mark.parametrize(
    ("data", "readable"), [({}, {"keda"}), (section(), {"keda", "orders", "billing"})], ids=["empty", "full"]
)
def test_the_operator_reads_secrets_only_where_it_serves(server, data, readable):
    def can(verb, home):
        operator = "--as=system:serviceaccount:keda:keda-operator"
        return (
            server.kubectl("auth", "can-i", verb, "secrets", "-n", home, operator, check=False).returncode
            == 0
        )

    server.kubectl("delete", "rolebindings", "--all", "--all-namespaces")
    rendered = charts.render("keda", "keda", installed(data)[0].one("Release").inputs["values"])
    # With no pod behind it, the APIService would make kubectl warn.
    assert server.apply(m for m in rendered if m["kind"] != "APIService").stderr == ""
    homes = ["keda", "orders", "billing", "unserved", "kube-system"]
    assert {home for home in homes if can("get", home) or can("list", home)} == readable


def test_the_webhooks_fail_closed_and_only_the_operator_is_let_in_to_a_scaler(server):
    plan, _ = installed(section())
    rendered = charts.render("keda", "keda", plan.one("Release").inputs["values"])
    (webhooks,) = (m["webhooks"] for m in rendered if m["kind"] == "ValidatingWebhookConfiguration")
    assert {webhook["failurePolicy"] for webhook in webhooks} == {"Fail"}

    (peer,) = plan.one("NetworkPolicy", "queue").inputs["spec"]["ingress"][0]["from"]
    admitted = [
        m["metadata"]["name"]
        for m in rendered
        if m["kind"] == "Deployment"
        and peer["podSelector"]["matchLabels"].items() <= m["spec"]["template"]["metadata"]["labels"].items()
    ]
    (restart,) = manifests(plan, "Role")
    assert admitted == restart["rules"][0]["resourceNames"] == ["keda-operator"]
