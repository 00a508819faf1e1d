"""The Pulumi program: settings, then the checks that need AWS or the stack's state, then resources."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .platform.platform import Platform


async def build() -> Platform:
    """Registers what the stack file describes. An update is refused before its first resource."""
    # The imports below define thousands of classes, and none of that is garbage.
    gc.set_threshold(1_000_000)
    try:
        from .base.messages import send
        from .base.problems import raise_or_warn
        from .platform.loading.policy_pack import missing_pack
        from .platform.loading.stack import load_stack
        from .platform.report import explanations

        send(explanations())
        stack = load_stack()
        raise_or_warn(missing_pack(stack.settings), "This run")

        # These come late, so that a mistake in the settings is reported without loading the providers' SDKs.
        from .platform.platform import Platform
        from .platform.preflight.preflight import preflight

        return Platform(stack, await preflight(stack))
    finally:
        # The collector would scan those classes again at exit.
        gc.freeze()


async def main() -> dict[str, Any]:
    """Runs a stack that adds no resources of its own. Pass it to `pulumi.run`."""
    return (await build()).outputs
