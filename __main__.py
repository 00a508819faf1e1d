"""Builds what the stack file describes. docs/guides/extend.md shows how to add your own resources."""

from typing import Any

import pulumi

from components.program import build


async def main() -> dict[str, Any]:
    platform = await build()
    return platform.outputs


pulumi.run(main)
