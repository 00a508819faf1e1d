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
_OWN_CREDENTIALS = (
    *("accessKey", "allowedAccountIds", "assumeRole", "assumeRoles", "assumeRoleWithWebIdentity"),
    *("endpoints", "sharedConfigFiles", "sharedCredentialsFiles"),
)
_LOG_IN = "Log in to the stack's account, as with `export AWS_PROFILE=NAME` and `aws sso login`."


def recover(pulumi: PulumiCli, log: Callable[[str], None]) -> int:
    """Returns Pulumi's exit code."""
    deployment = pulumi.export()
    check_account(deployment)
    urns = doubtful(deployment)
    if not urns:
        return 0
    log(f"The last run did not finish {', '.join(Urn.parse(urn).name for urn in urns)}. Asking AWS.")
    return pulumi.run("refresh", "--yes", "--skip-preview", *(f"--target={urn}" for urn in urns))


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


def check_account(deployment: dict[str, Any]) -> None:
    """A refresh runs no program. In another account it finds nothing, and drops that from the state."""
    resources = deployment.get("resources") or []
    configs = {f"{each['urn']}::{each.get('id')}": each.get("inputs") or {} for each in resources}
    accounts: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for resource in resources:
        config = configs.get(resource.get("provider", ""), {})
        arn = re.match(r"arn:[^:]+:[^:]+:[^:]*:(\d{12}):", str((resource.get("outputs") or {}).get("arn")))
        is_managed = resource["type"].startswith("aws:") and not resource.get("external")
        if arn and is_managed and not any(map(config.get, _OWN_CREDENTIALS)):
            stated = (key for key in ("region", "profile") if isinstance(config.get(key), str))
            accounts[tuple(f"--{key}={config[key]}" for key in stated)].add(arn[1])
    for flags, expected in accounts.items():
        if (actual := _callers_account(*flags)) not in expected:
            raise SetupError(
                f"The credentials are for the account {actual}, and the stack is in "
                f"{' and '.join(sorted(expected))}. Nothing was changed. {_LOG_IN}"
            )


def _callers_account(*flags: str) -> str:
    command = ["aws", "sts", "get-caller-identity", *flags, "--output=json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SetupError(f"The AWS CLI is needed to check the account: {error}. Install it.") from None
    if done.returncode:
        raise SetupError(f"AWS did not say who the caller is ({' '.join(done.stderr.split())}). {_LOG_IN}")
    return str(json.loads(done.stdout)["Account"])
