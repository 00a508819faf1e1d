"""Correct the state where a failed or killed run left it wrong.

The AWS provider records a failed update as if it had worked, so the next `up` would do nothing. A refresh of
everything would need the Kubernetes API, just when the route to it may be what is being repaired.
"""

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from eks_platform_core.wire import Urn

from ..errors import SetupError
from .pulumi_cli import PulumiCli

# A provider with one of these does not take its account from the caller, or checks it by itself.
_CREDENTIAL_KEYS = (
    *("accessKey", "allowedAccountIds", "assumeRole", "assumeRoles", "assumeRoleWithWebIdentity"),
    *("endpoints", "sharedConfigFiles", "sharedCredentialsFiles"),
)
_LOG_IN = "Log in to the stack's account, as with `export AWS_PROFILE=NAME` and `aws sso login`."


def recover(pulumi: PulumiCli, log: Callable[[str], None]) -> int:
    deployment = pulumi.export()
    check_account(deployment)
    if not (urns := unfinished_urns(deployment)):
        return 0
    names = ", ".join(Urn.parse(urn).name for urn in urns)
    log(f"The last update did not finish these resources, so their state is refreshed from AWS: {names}.")
    return pulumi.run("refresh", "--yes", "--skip-preview", *(f"--target={urn}" for urn in urns))


def unfinished_urns(deployment: dict[str, Any]) -> list[str]:
    """Returns the URNs of the AWS resources whose last step failed or never ended."""
    pending = {step["resource"]["urn"] for step in deployment.get("pending_operations") or []}
    resources = [state for state in deployment.get("resources") or [] if state["type"].startswith("aws:")]
    return sorted({state["urn"] for state in resources if state.get("initErrors") or state["urn"] in pending})


def check_account(deployment: dict[str, Any]) -> None:
    """A refresh runs no program. In the wrong account it finds nothing, and drops that from the state."""
    resources = deployment.get("resources") or []
    configs = {f"{state['urn']}::{state.get('id')}": state.get("inputs") or {} for state in resources}
    accounts: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for resource in resources:
        config = configs.get(resource.get("provider", ""), {})
        arn = re.match(r"arn:[^:]+:[^:]+:[^:]*:(\d{12}):", str((resource.get("outputs") or {}).get("arn")))
        is_managed = resource["type"].startswith("aws:") and not resource.get("external")
        if arn and is_managed and not any(map(config.get, _CREDENTIAL_KEYS)):
            keys = (key for key in ("region", "profile") if isinstance(config.get(key), str))
            accounts[tuple(f"--{key}={config[key]}" for key in keys)].add(arn[1])
    for flags, expected in accounts.items():
        if (actual := _callers_account(*flags)) not in expected:
            raise SetupError(
                f"The credentials are for the account {actual}, and the stack is in "
                f"{' and '.join(sorted(expected))}. Nothing was changed. {_LOG_IN}"
            )


def _callers_account(*flags: str) -> str:
    command = ["aws", "sts", "get-caller-identity", *flags, "--output=json"]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"The AWS CLI is needed to check the account: {error}. Install it.") from None
    if result.returncode:
        raise SetupError(f"AWS could not identify the caller ({' '.join(result.stderr.split())}). {_LOG_IN}")
    return str(json.loads(result.stdout)["Account"])
