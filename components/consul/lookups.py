"""Checks that need AWS or a secret's value, made before any resource is registered."""

import re
from collections.abc import Iterator, Mapping

from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.config_commands import set_secret
from ..load_balancer.lookups import zone_problems
from .names import BOOTSTRAP_TOKEN, GOSSIP_KEY
from .settings import ConsulSettings

# Consul keeps the ids that start with zeros for its built-in tokens and policies.
_UUID = r"(?i)(?!0{8}-0{4})[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def preflight(settings: ConsulSettings, secrets: Mapping[str, str]) -> Iterator[Problem]:
    for key, pattern, form, command in (
        (GOSSIP_KEY.config_key, r"[A-Za-z0-9+/]{43}=", "32 bytes in base64", "openssl rand -base64 32"),
        (BOOTSTRAP_TOKEN.config_key, _UUID, "a UUID", "uuidgen"),
    ):
        if key in secrets and not re.fullmatch(pattern, secrets[key].strip()):
            message = (
                f"the secret {key} is not {form}. Remove it to have one generated, or run: "
                f"{command} | {set_secret(key)}"
            )
            yield Problem("", NOT_SHOWN, message)
    if settings.ui and settings.ui.hostname and settings.ui.hosted_zone_id:
        problems = zone_problems(settings.ui.hosted_zone_id, {("hostname",): settings.ui.hostname})
        yield from (problem.under("ui") for problem in problems)
