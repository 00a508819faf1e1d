"""AWS look-ups that return a failure as a value, which a refusal can quote."""

import json
import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from eks_platform_core.keys import Key

from ..problems import NOT_SHOWN, ConfigWarning

T = TypeVar("T")

_SDK_PREFIX = re.compile(r"invoke of \S+ failed: |invocation of \S+ returned an error: ")
_NOT_FOUND = re.compile(
    r"couldn't find resource|ResourceNotFoundException|ParameterNotFound|NoSuchEntity|no matching .* found"
)


@dataclass(frozen=True)
class LookupFailure:
    reason: str

    @property
    def not_found(self) -> bool:
        """Whether AWS said that the thing does not exist, rather than denying access."""
        return bool(_NOT_FOUND.search(self.reason))

    def warning(self, key: str | Key, about: str, permission: str) -> ConfigWarning:
        message = f"AWS did not say {about}. Allow the caller {permission}. ({self.reason})"
        return ConfigWarning(key, NOT_SHOWN, message)


def try_lookup(function: Callable[..., T], **arguments: object) -> T | LookupFailure:
    try:
        return function(**arguments)
    except Exception as error:
        # The SDK raises a bare Exception for whatever the provider reports. Any subclass is a bug of ours.
        if type(error) is not Exception:
            raise
        return LookupFailure(" ".join(_SDK_PREFIX.sub("", str(error)).split()))


def try_aws_cli(*arguments: str, region: str) -> Any | LookupFailure:
    """Covers look-ups that the provider lacks. A deployment needs the AWS CLI anyway, for its tokens."""
    command = ["aws", *arguments, "--region", region, "--output", "json"]
    try:
        result = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        if result.returncode:
            return LookupFailure(" ".join(result.stderr.decode(errors="replace").split()))
        return json.loads(result.stdout)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return LookupFailure(f"the AWS CLI did not answer: {type(error).__name__}")
