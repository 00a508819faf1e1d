"""Rendering under the real engine, and the command that downloads charts, from a repository on loopback."""

import functools
import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from cli.tools import helm_program, pulumi_folder
from tests.support.charts import small_chart
from tests.support.stacks import minimal

PROGRAM = """
import pulumi
import pulumi_kubernetes as k8s

def release(name, values, **chart):
    k8s.helm.v3.Release(name, name=name, namespace="orders", values=values, **chart)
"""


@pytest.fixture
def repository(tmp_path):
    """Its address, and the paths that were asked for."""
    served, asked = tmp_path / "served", []
    subprocess.run([helm_program(), "package", small_chart(tmp_path / "small"), "-d", served], check=True)
    subprocess.run([helm_program(), "repo", "index", served], check=True)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


@pytest.mark.slow
def test_a_preview_renders_what_the_command_downloaded_and_downloads_nothing(tmp_path, repository):
    (url, asked), folder = repository, tmp_path / "project"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("name: app\nruntime: python\n")
    (folder / "Pulumi.dev.yaml").write_text("config: {}\n")
    source = f"version='1.0.0', repository_opts={{'repo': '{url}'}}"
    releases = [
        f"release('{name}', {{'almighty': True}}, chart='{name}', {source})" for name in ("small", "gone")
    ]
    (folder / "__main__.py").write_text("\n".join([PROGRAM, *releases]))
    environment = os.environ | {
        "EKS_PLATFORM_PULUMI_DIR": str(pulumi_folder()),
        "PATH": os.pathsep.join([str(Path(helm_program()).parent), os.environ["PATH"]]),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NO_PROXY": "127.0.0.1",
    }

    def run(*arguments):
        command = [Path(sys.executable).with_name("eks-platform"), *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)

    download = run("charts")
    assert download.returncode == 2
    assert "Downloaded the chart small 1.0.0." in download.stderr
    assert 'gone 1.0.0: chart "gone" version "1.0.0" not found' in download.stderr

    asked.clear()
    preview = run("preview", "--format=json")
    found = {each["policy"]: each for each in json.loads(preview.stdout)["violations"]}
    assert (preview.returncode, asked) == (1, [])
    assert found["pod-baseline-privileged"]["urn"].endswith("::small")
    assert "of gone were judged, since" in found["chart-at-hand"]["message"]
    assert sorted(found) == ["chart-at-hand", "pod-baseline-privileged"]


def test_up_stops_before_a_bad_release_and_shows_helm_no_secret(project):
    helm_program()
    releases = """
release("leaky", {"complaint": pulumi.Output.secret("hunter2")}, chart="./small")
release("bad", {"almighty": True, "picture": pulumi.Output.secret("app:latest")}, chart="./small")
"""
    stack = project(PROGRAM + releases)
    small_chart(stack.folder / "small")
    for run in (stack.preview(pack=True), stack.up(pack=True)):
        run.refused("Deployment/bad, as rendered")
        assert [violation.policy for violation in run.mandatory] == ["pod-baseline-privileged"]
        assert "hunter2" not in run.output
        assert "so not judged" in run.output
    assert "::bad" not in str([resource["urn"] for resource in stack.state()])


@pytest.mark.slow
def test_a_null_reaches_the_pack_however_the_section_is_written(project):
    """In YAML Pulumi passes it on as empty text, and in a section of JSON as null."""
    stack = project(config=minimal(publicAccessCidrs=["203.0.113.0/24"]))
    stack.config["tailscale"] = {"values": {"operatorConfig": {"securityContext": None}}}
    stack.config["keda"] = json.dumps({"values": {"podSecurityContext": None}})
    stack.preview(pack=True).refused("values.operatorConfig.securityContext", "values.podSecurityContext")
