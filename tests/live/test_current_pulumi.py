"""The engine tests run on the oldest CLI that we support. Here they run again, on a current one."""

import os
import shutil
import subprocess
import sys

from cli.tools import pulumi_folder
from tests.support.engine import CHECKOUT

from .tools import CURRENT_PULUMI, tool

# All the slow ones would double CI's longest part. These turn most on what the engine does.
SLOW_ONES = (
    "test_charts.py",
    "test_lifecycle.py",
    "test_policies.py",
    "test_nodes.py",
    "test_upgrade.py",
    "test_restore.py",
    "test_the_guard_is_right_after_a_failure",
    "test_the_route_the_caller",
    "test_authentication_mode_and_version",
    "test_changes_to_the_workloads",
    "test_an_acknowledged_change_comes_first",
    "test_make_up_finishes_a_failed_node_upgrade",
    "test_an_entry_is_adopted",
    "test_any_aws_resource_counts",
    "test_status_can_tell_from_the_history",
)


def test_the_engine_tests_pass_on_a_current_cli(tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    # The CLI looks for its language host beside its own file, so these are copies and not links.
    shutil.copy(tool("pulumi"), folder)
    for helper in pulumi_folder().glob("pulumi-*python*"):
        shutil.copy(helper, folder)
    environment = os.environ | {"EKS_PLATFORM_PULUMI_DIR": str(folder), "PULUMI_SKIP_UPDATE_CHECK": "true"}
    version = subprocess.check_output([folder / "pulumi", "version"], env=environment, text=True)
    assert version.strip() == f"v{CURRENT_PULUMI}"

    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-n",
        "2",
        f"--basetemp={tmp_path / 'runs'}",
        f"-k={' or '.join(('not slow', *SLOW_ONES))}",
        "tests/engine",
    ]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-20000:]
