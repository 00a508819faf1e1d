"""Runs a file of tests in network and mount namespaces of their own. Needs Linux with `unshare` and `ip`.

Nothing can leave the machine from there, so fetch every tool first.
"""

import os
import subprocess
import sys

_INSIDE = "EKS_PLATFORM_ISOLATED"


def passes_in_isolation(file, folder, set_up):
    """`set_up` is a shell script that runs in there first, once loopback is up."""
    script = f'export PATH="$PATH:/usr/sbin:/sbin"\nip link set dev lo up\n{set_up}\nexec "$@"'
    isolated = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", script, "sh"]
    pytest = [sys.executable, "-m", "pytest", "-xv", "--durations=0", f"--basetemp={folder / file.stem}"]
    return subprocess.run([*isolated, *pytest, file], env=os.environ | {_INSIDE: "1"}).returncode == 0


def require_isolation():
    assert _INSIDE in os.environ, "Run the test_*.py beside this file, which isolates it."
