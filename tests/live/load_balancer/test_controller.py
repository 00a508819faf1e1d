"""Runs the real AWS Load Balancer Controller in isolation, since its webhook listens on every address."""

from pathlib import Path

import pytest

from components.versions import LOAD_BALANCER_CONTROLLER_CHART
from tests.live.charts import chart_folder
from tests.live.isolation import passes_in_isolation
from tests.live.tools import GO, GO_MODULES, tool

from .controller import NAME
from .world import VPC

# Every pod's address is then loopback's, where one process answers for the controller's pods.
SET_UP = f"ip route add local {VPC} dev lo"


def test_it_is_the_version_that_the_program_installs():
    module = (GO_MODULES / GO[NAME][0] / "go.mod").read_text()
    assert f"{GO[NAME][1]} v{LOAD_BALANCER_CONTROLLER_CHART.version}" in module


@pytest.mark.parametrize("file", ["services.py", "ingresses.py"])
def test_the_controller_from_first_up_to_destroy(file, tmp_path):
    for program in ("kubectl", "helm", "ministack", NAME):
        tool(program)
    for chart in (NAME, "cert-manager"):
        chart_folder(chart)
    assert passes_in_isolation(Path(__file__).with_name(file), tmp_path, SET_UP)
