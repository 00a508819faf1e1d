"""The `pulumi config` commands that a refusal offers as its fix."""

import pulumi

from eks_platform_core.keys import NAMESPACE


def pulumi_config(arguments: str) -> str:
    """Names the stack, because the one that Pulumi has selected may be another."""
    return f"pulumi config {arguments} --stack {pulumi.get_stack()}"


def set_secret(name: str) -> str:
    return pulumi_config(f"set --secret {NAMESPACE}{name}")
