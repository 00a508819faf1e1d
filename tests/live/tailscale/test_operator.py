"""Runs lifecycle.py in isolation.

The operator does not log in while loopback is the only interface, and it and the test control server
use fixed ports. In there it sees a second interface that leads nowhere, so nothing can leave the machine.
"""

from pathlib import Path

from cli.tools import pulumi_folder
from tests.live.charts import chart_folder
from tests.live.isolation import passes_in_isolation
from tests.live.tools import tool

# /run is where the operator looks for its ServiceAccount's token.
SET_UP = """
mount -t tmpfs none /run
ip link add name near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set dev near up
ip link set dev far up
"""


def test_the_operator_from_first_up_to_destroy(tmp_path):
    for program in ("kubectl", "k8s-operator", "testcontrol", "pulumi-resource-kubernetes"):
        tool(program)  # Nothing can be downloaded in there.
    pulumi_folder()
    chart_folder("tailscale-operator")
    assert passes_in_isolation(Path(__file__).with_name("lifecycle.py"), tmp_path, SET_UP)
