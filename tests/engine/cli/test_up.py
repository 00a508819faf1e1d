"""`eks-platform up`, with the stand-ins in the place of AWS."""

import pytest

from tests.support.command import COMMAND, command
from tests.support.stacks import minimal

pytestmark = pytest.mark.slow

QUEUE = """
import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s

aws.sqs.Queue("queue")
unreachable = {"repo": "http://127.0.0.1:1/?t=hunter"}
k8s.helm.v3.Release("own", chart="own", version="1.0.0", namespace="own", repository_opts=unreachable)
if pulumi.Config("mine").get_bool("open"):
    aws.vpc.SecurityGroupIngressRule(
        "ssh", security_group_id="sg-1", cidr_ipv4="0.0.0.0/0", ip_protocol="tcp", from_port=22, to_port=22
    )
"""


def up(stack, *arguments):
    done = stack.shell(COMMAND, "up", "--stack", "dev", *arguments)
    return done.returncode, done.stdout + done.stderr


def deployed(stack):
    return {each["type"].rpartition(":")[2] for each in stack.state()}


def test_any_project_is_previewed_under_the_built_in_rules_and_then_deployed(project, tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: acme\nruntime: python\n")
    stack = project(QUEUE, source=tmp_path, env={"PULUMI_OPTION_SKIP_PREVIEW": "true"})
    stack.config["mine:open"] = True
    exit_code, output = up(stack, "--", "--yes")
    assert (exit_code, "mandatory" in output, deployed(stack)) == (1, True, set()), output

    stack.config["mine:open"] = False
    exit_code, output = up(stack, "--", "--yes")
    assert (exit_code, deployed(stack) >= {"Queue", "Release"}) == (0, True), output
    [warning] = [line for line in output.splitlines() if "own 1.0.0 could not be downloaded" in line]
    assert "hunter" not in warning


def test_it_stops_for_a_chart_of_ours_unless_told_not_to(project, tmp_path, monkeypatch):
    monkeypatch.delenv("CHARTS_DIR", raising=False)
    config = minimal(publicAccessCidrs=["203.0.113.0/24"], autoscaler={})
    stack = project(config=config | {"mirror": {"charts": "https://127.0.0.1:1"}})
    exit_code, output = up(stack, "--", "--yes")
    assert (exit_code, deployed(stack)) == (2, set()), output
    assert all(phrase in output for phrase in ("cluster-autoscaler", "pass --without-charts"))

    exit_code, output = up(stack, "--without-charts", "--", "--yes")
    assert (exit_code, "Release" in deployed(stack)) == (0, True), output
    assert "does not watch" not in output


@pytest.mark.parametrize("redirection", ["| true", ">/dev/full"])
def test_output_that_is_lost_stops_no_update_and_exits_2(project, redirection):
    stack = project("import pulumi_aws as aws\naws.sqs.Queue('queue')")
    line = f'set -o pipefail; "$0" up --stack dev -- --yes {redirection}'
    done = stack.shell("bash", "-c", line, COMMAND)
    assert (done.returncode, "Queue" in deployed(stack)) == (2, True), done.stderr
    assert done.stderr.endswith("Pulumi kept running, and succeeded.\n")
    assert stack.up().succeeded().changes == []  # No lock is left.


@pytest.mark.parametrize("flags", [["--skip-preview"], ["-yf"], ["--stack", "prod"], ["--cwd=.."]])
def test_a_flag_that_would_undo_its_checks_is_a_wrong_call(tmp_path, flags):
    done = command(tmp_path, "up", "--stack", "dev", "--", *flags)
    assert (done.returncode, f"{flags[0]} is not passed on" in done.stderr) == (2, True)
