"""Correct the state where a failed or killed run left it wrong.

The AWS provider records a failed update as if it had worked, so the next `up` would do nothing. A refresh of
everything would need the Kubernetes API, just when the route to it may be what is being repaired.
"""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import SetupError


def recover(stack: str, pulumi: Path, tell: Callable[[str], None]) -> int:
    """Returns Pulumi's exit code."""
    environment = os.environ | {"PATH": os.pathsep.join([str(pulumi), *os.get_exec_path()])}
    program = pulumi / "pulumi"
    export = subprocess.run(
        [program, "stack", "export", "--stack", stack], env=environment, stdout=subprocess.PIPE
    )
    if export.returncode:
        raise SetupError(f"Pulumi could not read the state of {stack}. Log in, and check `pulumi stack ls`.")
    urns = doubtful(json.loads(export.stdout).get("deployment") or {})
    if not urns:
        return 0
    tell(f"The last run did not finish {', '.join(urn.split('::', 3)[3] for urn in urns)}. Asking AWS.")
    flags = ["--yes", "--skip-preview", *(f"--target={urn}" for urn in urns)]
    return subprocess.run([program, "refresh", "--stack", stack, *flags], env=environment).returncode


def doubtful(deployment: dict[str, Any]) -> list[str]:
    """The URNs of the AWS resources whose last step failed or never ended."""
    pending = {each["resource"]["urn"] for each in deployment.get("pending_operations") or []}
    return sorted(
        {
            each["urn"]
            for each in deployment.get("resources") or []
            if each["type"].startswith("aws:") and (each.get("initErrors") or each["urn"] in pending)
        }
    )
