"""The pods of the operator and of its devices."""

from collections.abc import Iterator

from ..capacity.charts import ChartPods
from ..capacity.demand import Demand, sized
from ..common.problems import Problem
from .settings import TailscaleSettings
from .specs import PROXY_SIZE
from .values import chart_values

OPERATOR = ChartPods("Tailscale's operator", ["operatorConfig"], "operatorConfig.resources")


def pods(settings: TailscaleSettings) -> Iterator[Demand | Problem]:
    yield from OPERATOR.demands(chart_values(settings))
    for key, devices in (
        ("connectors", settings.connectors),
        ("proxyGroups", settings.proxy_groups),
        ("recorders", settings.recorders),
    ):
        for name, device in devices.items():
            yield sized(f"the Tailscale device {name}", (key, name), device.replicas, PROXY_SIZE)
