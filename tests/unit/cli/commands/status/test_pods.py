"""A pod that waits for a volume."""

import re

import pytest

from cli.commands.status.eks import ADDONS
from cli.commands.status.pods import trouble
from components.cluster.status_checks import CHECKS
from tests.live.status.node import condition

from .test_workloads import pod


@pytest.mark.parametrize(("has_sandbox", "advised"), [(False, 1), (True, 0)])
def test_the_cluster_advises_on_secrets_until_the_volumes_are_mounted(has_sandbox, advised):
    stuck = pod(ready=False, phase="Pending")
    stuck["spec"]["volumes"] = [{"emptyDir": {}}, {"csi": {"driver": "secrets-store.csi.k8s.io"}}]
    stuck["status"]["conditions"].append(condition("PodReadyToStartContainers", str(has_sandbox)))
    found = trouble(stuck, "teams")
    assert ADDONS in found.needs
    assert sum(bool(re.search(advice.symptom, found.text)) for advice in CHECKS) == advised
