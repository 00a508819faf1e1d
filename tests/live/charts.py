"""The pinned charts: from the folder that CHARTS_DIR names, or else from their official repositories."""

import os
import subprocess
from pathlib import Path

import yaml

from components import versions

from .tools import CACHE, tool

CHARTS = {chart.name: chart for chart in vars(versions).values() if isinstance(chart, versions.Chart)}
OUR_CONTROLLER_CHART = Path(__file__).parent / "load_balancer" / "chart"
"""It stands in for the load balancer controller's, where that has only its values."""


def chart_folder(name):
    if "CHARTS_DIR" in os.environ:
        folder = Path(os.environ["CHARTS_DIR"]).resolve() / name
        assert folder.is_dir(), f"CHARTS_DIR has no folder {name}"
        return folder
    chart = CHARTS[name]
    home = CACHE / f"chart-{name}-{chart.version}"
    if not (home / name).is_dir():
        pull = ["pull", name, "--repo", chart.repository, "--version", chart.version]
        subprocess.run([tool("helm"), *pull, "--untar", "--untardir", home], check=True)
    return home / name


def is_whole(name):
    """CHARTS_DIR may hold only values and CRDs."""
    return (chart_folder(name) / "templates").is_dir()


def linked(folder):
    """Makes `folder` a CHARTS_DIR, wherever the charts are."""
    folder.mkdir(exist_ok=True)
    for name in CHARTS:
        (folder / name).symlink_to(chart_folder(name))
    return folder


def documents(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def render(name, namespace, values, *flags):
    command = [tool("helm"), "template", name, chart_folder(name), "--namespace", namespace, "--values", "-"]
    command += [
        "--include-crds",
        "--kube-version",
        "1.34.0",
        "--api-versions",
        "policy/v1/PodDisruptionBudget",
    ]
    done = subprocess.run([*command, *flags], input=yaml.safe_dump(values), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return documents(done.stdout)


def crds(name):
    if is_whole(name):
        objects = render(
            name, name, {"crds": {"enabled": True}} if name == "cert-manager" else {"clusterName": "c"}
        )
    else:
        folder = OUR_CONTROLLER_CHART if name == "aws-load-balancer-controller" else chart_folder(name)
        files = sorted(folder.glob("crds/*.yaml"))
        objects = [document for file in files for document in documents(file.read_text())]
    return [manifest for manifest in objects if manifest["kind"] == "CustomResourceDefinition"]
