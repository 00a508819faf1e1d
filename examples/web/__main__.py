"""The stack file has all that the platform makes for the team, which applies shop.yaml itself."""

import pulumi
from eks_platform.components import build


async def main():
    platform = await build()
    return platform.outputs


if __name__ == "__main__":
    pulumi.run(main)
