"""The report on the committed stacks, and the README's copies of it."""

import json
import re
import shutil

import pytest

from cli.report.json_format import as_json
from cli.report.markdown_format import as_markdown
from cli.report.report import Report
from cli.report.sarif_format import as_sarif
from cli.report.text_format import as_text
from tests.support.command import command, commit, preview
from tests.support.engine import CHECKOUT, acknowledgements
from tests.support.stacks import minimal


@pytest.fixture
def folder(tmp_path):
    for name in ("Pulumi.yaml", "Pulumi.dev.yaml", "__main__.py", "tests/support/Pulumi.everything.yaml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    for name in ("components", "eks_platform_core", "policies"):
        shutil.copytree(CHECKOUT / name, tmp_path / name)
    return tmp_path


def edit(folder, *pairs):
    text = (folder / "Pulumi.dev.yaml").read_text()
    for old, new in pairs:
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / "Pulumi.dev.yaml").write_text(text)


def shown_in_the_readme(opening, output):
    """The block that starts so ends `output`. Its lines may be wrapped, and "..." stands for some."""
    blocks = re.findall(r"```text\n(.*?)```", (CHECKOUT / "README.md").read_text(), re.DOTALL)
    [block] = [each for each in blocks if each.startswith(opening)]
    parts = (re.escape(" ".join(part.split())) for part in block.split("\n...\n"))
    assert re.search(f"{' .* '.join(parts)}$", " ".join(output.split())), output


def test_a_first_plan_says_what_you_get_in_70_lines(folder):
    done = command(folder, "preview", "--stack", "everything")
    lines = [line.strip() for line in done.stdout.splitlines()]
    assert (done.returncode, len(lines) <= 70) == (0, True), done.stdout
    assert {
        "everything: Kubernetes 1.36, in eu-west-1, in account 111122223333",
        "default: 4 x m6i.large (min 3, max 6)",
        "arn:aws:iam::111122223333:role/deployer",
        "the public endpoint: from 203.0.113.0/24",
        "the private endpoint: from 10.9.0.0/16, sg-0123456789abcdef0, the tailnet",
        "shop.example.com in namespace shop, through an internet-facing load balancer: from 0.0.0.0/0",
        "consul/consul-ui-internet-facing:443, through an internet-facing load balancer: from 203.0.113.0/24",
        "temporal/temporal-frontend-nlb:7233, through an internal load balancer: from 10.2.0.0/16",
        "consul/consul-ui-tailnet:443: from the tailnet",
        "the pods of namespace orders: from 10.2.192.0/20, namespace monitoring",
        "Temporal's UI: https://id.example.com",
        "Temporal's frontend: https://id.example.com/keys, the frontend's private CA for client certificates",
        "Temporal's worker frontend: the cluster's ServiceAccount token issuer",
        "the tailnet: https://login.example.com",
    } <= set(lines)
    assert re.search(r"request \d\d% of the CPU, \d\d% of the memory .* of 4 nodes", done.stdout)
    assert "`eks-platform up --stack everything`" in lines[-3]
    assert "--secret --stack everything`: eks-platform:tailscaleOauthClientId, " in lines[-3]


def test_the_readmes_refusal_is_real(folder):
    edit(folder, ("[203.0.113.0/24]", "[]"))
    done = command(folder, "preview")
    assert done.returncode == 1
    shown_in_the_readme("Errors", done.stdout)


def test_a_change_leads_with_its_settings_as_in_the_readme(folder):
    edit(folder, ('"1.36"', '"1.35"'))
    commit(folder)
    nodes = "nodeGroups: {default: {desiredSize: 12}}"
    edit(
        folder,
        ('"1.35"', f'"1.36"\n    {nodes}\n    privateAccess: {{cidrs: [10.16.0.0/12]}}'),
        ("db.t4g.medium", "db.r6g.xlarge"),
        ("id.example.com/keys", "sso.example.net/keys"),
    )
    done = command(folder, "preview", "--base", "HEAD")
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[3] == "Settings"
    assert not re.search(r"RandomId|\bJob\b", done.stdout)
    shown_in_the_readme("Settings", done.stdout)


@pytest.mark.slow
def test_a_violation_names_its_key_and_the_offered_exemption_accepts_it(tmp_path):
    assert command(tmp_path, "init", ".").returncode == 0
    stack = tmp_path / "Pulumi.dev.yaml"
    stack.write_text(f"{stack.read_text()}  eks-platform:network: {{natGateways: 1}}\n")
    code, answer = preview(tmp_path)
    [violation] = answer["violations"]
    assert (code, violation["policy"]) == (1, "vpc-nat-per-zone"), json.dumps(answer["errors"])
    line = len(stack.read_text().splitlines())
    assert violation["cause"] == {"key": "eks-platform:network.natGateways", "file": stack.name, "line": line}
    entry = violation["exemption"].replace("SAY WHY", "It is cheaper.")
    (tmp_path / "policies/exemptions/dev.yaml").write_text(f"exemptions:\n{entry}\n")
    assert preview(tmp_path)[0] == 0


@pytest.mark.slow
def test_an_acknowledged_change_comes_first_in_every_format_even_if_the_run_is_refused(project):
    stack = project(config=minimal())
    stack.up().succeeded()
    stack.config |= {"tags": {"Team": "a"}, "cluster": minimal(logRetentionDays=30)["cluster"]}
    lines = {each["key"]: each for each in acknowledgements(stack.preview())}
    text = (
        "cluster.logRetentionDays: from 90 to 30: permanently deletes audit logs older than the new "
        "retention period."
    )

    stack.config["acknowledge"] = [lines["cluster.logRetentionDays"]]
    assert Report("dev", outcome=stack.preview().refused("tags")).acknowledged == [text]

    stack.config["acknowledge"] = list(lines.values())
    report = Report("dev", "main", stack.preview().succeeded(), base_config={})
    assert as_text(report).plain.splitlines()[3:5] == ["Acknowledged changes", f"  {text}"]
    assert as_markdown(report).split("###")[1].startswith(f" :warning: Acknowledged changes\n\n- `{text}`")
    assert [each["key"] for each in json.loads(as_json(report))["acknowledged"]] == list(lines)
    assert text in as_sarif(report)
    assert f"Acknowledged: {text}" in report.outcome.output
