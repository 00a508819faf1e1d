"""Deploys worker.yaml. The stack file has its namespace, its ServiceAccount and its trigger."""

from pathlib import Path

import pulumi
import pulumi_kubernetes as k8s
import yaml
from eks_platform.components import build


def add_worker(platform, image):
    manifest = yaml.safe_load(Path(__file__).with_name("worker.yaml").read_text())
    manifest["spec"]["template"]["spec"]["containers"][0]["image"] = image
    k8s.apps.v1.Deployment(
        "worker",
        metadata=manifest["metadata"],
        spec=manifest["spec"],
        opts=platform.options(platform.temporal),
    )


async def main():
    platform = await build()
    add_worker(platform, pulumi.Config().require("image"))
    return platform.outputs


if __name__ == "__main__":
    pulumi.run(main)
