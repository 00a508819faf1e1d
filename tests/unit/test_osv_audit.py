"""`make audit`, against a mock of OSV's /v1/query on loopback."""

import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading

import pytest

from cli import tools
from components import versions
from tests.audit.packages import ACCEPTED, CHECKOUT, PROGRAMS, locked, pinned

TEMPORAL = ("Go", "go.temporal.io/server", versions.TEMPORAL)


class Osv(http.server.BaseHTTPRequestHandler):
    """`server.pages` has a package's pages: each a list of records, an HTTP status, or a raw body."""

    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        package = (query["package"]["ecosystem"], query["package"]["name"], query["version"])
        if self.path != "/v1/query" or package[0] not in ("Bitnami", "GIT", "Go", "PyPI"):
            return self.send_error(400)
        self.server.asked.append(package)
        pages, number = self.server.pages.get(package, [[]]), int(query.get("page_token", 0))
        if isinstance(page := pages[number], int):
            return self.send_error(page)
        # As in protobuf's JSON, an empty field is left out.
        answer = {"vulns": page} if page else {}
        if number + 1 < len(pages):
            answer["next_page_token"] = str(number + 1)
        self.send_response(200)
        self.end_headers()
        return self.wfile.write(page if isinstance(page, bytes) else json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def osv():
    with http.server.HTTPServer(("127.0.0.1", 0), Osv) as server:
        server.asked, server.pages = [], {}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def run(*command):
    environment = os.environ | {"no_proxy": "*"}
    return subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, text=True)


def audit(port):
    # With no site-packages, since the workflow installs nothing.
    return run(sys.executable, "-S", "-m", "tests.audit", f"--url=http://127.0.0.1:{port}")


def test_the_audit_knows_every_pin():
    stated = (CHECKOUT / "components/versions.py").read_text()
    # Names that are built from another pin, as an image or a chart is, add no version.
    derived = re.findall(
        r'^(\w+) = (?:OurImage\(f"[^"]*:\{\w+\}"\)|Chart\([^)]*, [A-Z_]+\s*\))', stated, re.MULTILINE
    )
    pins = {name: value for name, value in vars(versions).items() if name.isupper() and name not in derived}
    pins |= {name: value for name, value in vars(tools).items() if name.startswith("PINNED_")}
    # AWS picks and patches PostgreSQL's releases.
    assert pins.keys() - {"POSTGRESQL"} == PROGRAMS.keys(), "Give the pin an `# osv:` comment."
    for name, packages in PROGRAMS.items():
        tags = pins[name].values() if isinstance(pins[name], dict) else [pins[name]]
        asked = {re.search(r"\d.*", package.version)[0] for package in packages}
        assert asked == {tag.removeprefix("v") for tag in tags}, name


@pytest.mark.parametrize("name", ["requirements.lock", "requirements-dev.lock"])
def test_the_audit_reads_every_line_of_a_lock_file(name):
    lines = [line.split()[0] for line in (CHECKOUT / name).read_text().splitlines() if line[0] != " "]
    assert len(lines) > 40
    assert set(lines) <= {f"{package.name}=={package.version}" for package in locked()}


def test_an_accepted_finding_goes_with_its_pin():
    assert {version for version, _ in ACCEPTED} <= {package.version for package in pinned()}


def test_make_asks_once_about_each_package_and_fails_only_on_a_finding(osv):
    command = ("make", "audit", f"PYTHON={sys.executable}", f"FLAGS=--url=http://127.0.0.1:{osv.server_port}")
    done = run(*command)
    assert done.returncode == 0, done.stderr
    assert osv.asked == [(package.ecosystem, package.name, package.version) for package in pinned()]
    assert TEMPORAL in osv.asked

    osv.pages[next(package for package in osv.asked if package[1] == "pyyaml")] = [[{"id": "PYSEC-1"}]]
    done = run(*command)
    assert (done.returncode != 0, "finding: pyyaml" in done.stdout) == (True, True)


def test_findings_on_every_page_are_reported(osv):
    first = {"id": "GO-1", "aliases": ["CVE-1"], "summary": "A caller can read another's history"}
    osv.pages[TEMPORAL] = [[first], [], [{"id": "GO-2"}]]
    done = audit(osv.server_port)
    assert done.returncode == 1
    assert done.stdout.splitlines()[:2] == [
        f"finding: go.temporal.io/server {versions.TEMPORAL}: GO-1, CVE-1. {first['summary']}",
        f"finding: go.temporal.io/server {versions.TEMPORAL}: GO-2.",
    ]


def test_a_finding_is_accepted_by_any_of_its_ids_and_for_one_version(osv):
    (version, flaw), reason = next(iter(ACCEPTED.items()))
    record = {"id": "GO-1", "aliases": [flaw]}
    for package in pinned():
        if package.version.removeprefix("v") == version:
            osv.pages[package.ecosystem, package.name, package.version] = [[record]]
    done = audit(osv.server_port)
    assert (done.returncode, reason in done.stdout) == (0, True)

    osv.pages["Bitnami", "nginx", versions.NGINX] = [[record]]
    assert audit(osv.server_port).returncode == 1


@pytest.mark.parametrize("pages", [[503], [[], 400], [b"<html>Sign in</html>"], [b""]])
def test_a_failed_answer_is_not_a_clean_one(osv, pages):
    osv.pages[TEMPORAL] = pages
    done = audit(osv.server_port)
    assert (done.returncode, "Findings" in done.stdout) == (2, False)
    assert "OSV did not answer about go.temporal.io/server" in done.stderr


def test_no_connection_is_not_a_clean_answer():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = audit(closed.getsockname()[1])
    assert (done.returncode, "OSV did not answer" in done.stderr) == (2, True)
