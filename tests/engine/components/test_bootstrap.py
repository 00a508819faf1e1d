"""The bootstrap project under the pack, and the workflows' commands within what its roles may do."""

import base64
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
import yaml

from components.bootstrap.permissions import state_access
from tests.support.engine import CHECKOUT

WORKFLOWS = CHECKOUT / ".github" / "workflows"
DRIFT = ["--refresh", "--expect-no-changes"]


@pytest.fixture(scope="module")
def deployed(project):
    stack = project(source=CHECKOUT / "bootstrap", stack="prod", pack_folder=CHECKOUT / "policies")
    return stack, stack.up(pack=True).succeeded()


def test_it_passes_the_pack_with_one_exemption(deployed):
    _, run = deployed
    [notice] = run.violations
    assert notice.policy == "exemption-in-use"
    assert notice.urn.endswith("::deployer-AdministratorAccess")


@pytest.mark.slow
def test_a_rewritten_number_and_a_misplaced_key_are_refused_here_too(project):
    text = (CHECKOUT / "bootstrap/Pulumi.dev.yaml").read_text()
    text += "    tags: {CostCenter: 0042}\n"
    text += "  permissionsBoundaryArn: a\n  eks-platform:branch: b\ndefaultBranch: c"
    refusal = project(source=CHECKOUT / "bootstrap", config=text).preview().refused("(4 problems)")
    assert refusal.explanation.count("would be ignored") == 3


def test_it_exports_every_variable_that_the_workflow_reads(deployed):
    outputs = deployed[0].outputs()
    workflow = (WORKFLOWS / "stack.yml").read_text()
    assert {name: each["AWS_ROLE_ARN"] for name, each in outputs["environments"].items()} == {
        "prod": outputs["deployerRoleArn"],
        "prod-drift": outputs["previewRoleArn"],
    }
    assert workflow.count("${{ vars.") == len(outputs["environments"]["prod"])
    assert all(f"vars.{name} " in workflow for name in outputs["environments"]["prod"])


@pytest.mark.slow
def test_the_drift_check_fails_on_drift_alone(deployed):
    stack, _ = deployed
    stack.preview(flags=DRIFT).succeeded()
    drifted = stack.preview(flags=DRIFT, drift={"Key::state": {"enableKeyRotation": False}})
    assert drifted.exit_code != 0
    assert drifted.one("Key").op == "update"


class StateStore(BaseHTTPRequestHandler):
    """As much of S3 and KMS as Pulumi's backend calls. It allows `server.allowed`, and notes the rest."""

    protocol_version = "HTTP/1.1"
    # Headers and body in one write: under load, the client has dropped the connection before it had the body.
    wbufsize = -1

    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, objects = urlsplit(self.path), self.server.objects
        key = unquote(url.path).removeprefix("/state").lstrip("/")
        if operation := self.headers.get("X-Amz-Target"):
            action = f"kms:{operation.split('.')[1]}"
        else:
            verb = {"PUT": "Put", "DELETE": "Delete"}.get(self.command, "Get")
            action = f"s3:{verb}Object" if key else "s3:ListBucket"
        if action not in self.server.allowed:
            self.server.denied.append(f"{action} {key}")
            return self.reply(403, b"<Error><Code>AccessDenied</Code></Error>")
        match action:
            case "kms:Encrypt" | "kms:Decrypt":
                given, asked = ["Plaintext", "CiphertextBlob"][:: 1 if action == "kms:Encrypt" else -1]
                mirrored = base64.b64encode(base64.b64decode(json.loads(body)[given])[::-1])
                return self.reply(200, json.dumps({asked: mirrored.decode()}).encode())
            case "s3:ListBucket":
                return self.reply(200, self.listing(dict(parse_qsl(url.query))))
            case "s3:PutObject":
                source = unquote(self.headers.get("X-Amz-Copy-Source", "")).partition("/")[2]
                if source and source not in objects:
                    return self.reply(404, b"<Error><Code>NoSuchKey</Code></Error>")
                objects[key] = objects[source] if source else body
                return self.reply(200, b"<CopyObjectResult/>" if source else b"")
            case "s3:DeleteObject":
                objects.pop(key, None)
                return self.reply(204, b"")
        if key not in objects:
            return self.reply(404, b"<Error><Code>NoSuchKey</Code></Error>")
        return self.reply(200, objects[key])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_any

    def listing(self, query):
        prefix = query.get("prefix", "")
        keys = [key for key in list(self.server.objects) if key.startswith(prefix)]
        entry = "<Contents><Key>{}</Key><LastModified>2026-01-01T00:00:00Z</LastModified></Contents>"
        direct = (key for key in keys if "delimiter" not in query or "/" not in key.removeprefix(prefix))
        found = "".join(map(entry.format, direct))
        return f"<ListBucketResult>{found}</ListBucketResult>".encode()

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def store():
    with ThreadingHTTPServer(("127.0.0.1", 0), StateStore) as server:
        server.objects, server.denied = {}, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.slow
def test_the_workflow_runs_from_a_stack_file_with_no_key_and_previews_write_nothing(project, store):
    stack = project(
        "import pulumi\n"
        'pulumi.export("token", pulumi.Config("eks-platform").require_secret("consulBootstrapToken"))'
    )
    shutil.copytree(WORKFLOWS, stack.folder / ".github" / "workflows", dirs_exist_ok=True)
    steps = yaml.safe_load((WORKFLOWS / "stack.yml").read_text())["jobs"]["pulumi"]["steps"]
    [open_stack] = [step["run"] for step in steps if "open-stack.sh" in step.get("run", "")]
    [drift_check] = [step["run"] for step in steps if step.get("if") == "inputs.operation == 'drift'"]
    secret = "-a 'b' $(c) \"d\""
    environment = {
        "PATH": f"{stack.offline.pulumi}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(stack.offline.home),
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{store.server_port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_BACKEND_URL": "s3://state?region=eu-west-1&awssdk=v2",
        "PULUMI_SECRETS_PROVIDER": "awskms://0a1b?region=eu-west-1&awssdk=v2",
        "STACK": "dev",
        "STACK_SECRET_consulBootstrapToken": secret,
        "STACK_SECRET_consulGossipKey": "",
    }

    def job(script, *, write):
        statements = json.loads(state_access("bucket", "key", write=write))["Statement"]
        store.allowed = {action for statement in statements for action in statement["Action"]}
        stack.write("Pulumi.dev.yaml", "config:\r\n  aws:region: eu-west-1")
        return subprocess.run(
            ["bash", "-ec", script], cwd=stack.folder, env=environment, text=True, capture_output=True
        )

    created = job('pulumi stack init dev --secrets-provider "$PULUMI_SECRETS_PROVIDER"', write=True)
    assert created.returncode == 0, created.stderr
    deployed = job(f"{open_stack}; pulumi up --yes --skip-preview", write=True)
    assert deployed.returncode == 0, deployed.stdout + deployed.stderr
    assert "consulGossipKey" not in (stack.folder / "Pulumi.dev.yaml").read_text()

    checked = job(f"{open_stack}; {drift_check}; pulumi stack output token --show-secrets", write=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert checked.stdout.splitlines()[-1] == secret
    assert store.denied == []
    assert not any(b"$(c)" in content for content in store.objects.values())

    assert job(f"{open_stack}; pulumi up --yes --skip-preview", write=False).returncode != 0
    assert store.denied[0].startswith("s3:PutObject .pulumi/locks/")
