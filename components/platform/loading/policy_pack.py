"""Refuses an update that our policy pack does not watch."""

import os
from collections.abc import Iterator

import pulumi

from eks_platform_core import pack_lock
from eks_platform_core.messages import POLICY_PACK

from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..settings.stack_file import PlatformSettings


def missing_pack(settings: PlatformSettings) -> Iterator[Problem]:
    if "optional" in (settings.policy_pack, os.environ.get(POLICY_PACK, "").strip()):
        return
    try:
        if pack_lock.is_held():
            return
        fault = (
            "the eks-platform policy pack does not watch this run. Add --policy-pack policies, or use "
            "`eks-platform up`."
        )
    except OSError as error:
        fault = (
            f"the pack cannot show that it watches this run ({error}). Set PULUMI_HOME to a writable folder."
        )
    message = f"{fault} For a command that takes no pack, set {POLICY_PACK}=optional."
    if pulumi.runtime.is_dry_run():
        yield ConfigWarning("policyPack", NOT_SHOWN, f"{message} An update without it is refused.")
    else:
        yield Problem("policyPack", NOT_SHOWN, message)
