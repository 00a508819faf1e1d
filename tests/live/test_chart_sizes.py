"""What the capacity check takes a chart's pods to be, against the chart's own values."""

import pytest
import yaml

from components.base.helm.values import unknown_keys
from components.base.settings.quantities import amount
from components.cert_manager import values as cert_manager
from components.consul import system as consul
from components.keda import system as keda
from components.load_balancer import values as controller
from components.tailscale import system as tailscale
from eks_platform_core.keys import at, merged
from tests.live import charts

PARTS = [
    *(("consul", part) for part in (consul.SERVERS, consul.ACL_JOB, *consul.OPTIONAL)),
    *(("keda", part) for part in keda.CHART_PODS),
    ("tailscale-operator", tailscale.OPERATOR),
]


def defaults(chart):
    return yaml.safe_load((charts.chart_folder(chart) / "values.yaml").read_bytes())


@pytest.mark.parametrize(("chart", "part"), PARTS, ids=[part.name for _, part in PARTS])
def test_the_defaults_that_we_state_are_the_charts(chart, part):
    values = defaults(chart)
    for bound, ours in ("requests", part.requests), ("limits", part.limits):
        theirs = at(values, f"{part.resources}.{bound}") or {}
        assert [amount(each) for each in ours or ()] == [amount(str(theirs[key])) for key in sorted(theirs)]
    assert not isinstance(part.replicas, str) or at(values, part.replicas) == part.default_replicas
    assert all("nodeSelector" in (at(values, prefix) if prefix else values) for prefix in part.place)


@pytest.mark.parametrize(
    ("chart", "pods"),
    [("cert-manager", cert_manager.pods), ("aws-load-balancer-controller", controller.pods)],
)
def test_a_helper_has_as_many_pods_as_its_chart(chart, pods):
    def replicas(values):
        return [each.replicas for each in pods(values)]

    assert replicas(defaults(chart)) == replicas({}) != replicas(merged(defaults(chart), {"replicaCount": 7}))


@pytest.mark.parametrize("chart", charts.CHARTS)
def test_no_default_of_a_chart_is_taken_for_a_misspelling(chart):
    assert list(unknown_keys(defaults(chart), chart)) == [], "Run `make catalogue`."
    assert list(unknown_keys({"imgae": {}}, chart))
