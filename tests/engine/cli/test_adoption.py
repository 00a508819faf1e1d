"""The pack on a program that has never heard of it: `--advisory`, `baseline` and SARIF."""

import sysconfig
import venv
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from tests.support.command import command, preview
from tests.support.sarif import placed, validated

PROGRAM = """\
import pulumi, pulumi_aws as aws
aws.s3.Bucket("site", acl="public-read")
aws.kms.Key("site", description=pulumi.Output.secret("hunter2"))
aws.ec2.Vpc("old  network: #1")
aws.dynamodb.Table("orders")
"""
LOOKED_UP = """\
import pulumi_aws as aws
aws.iam.RolePolicyAttachment("a", role="r", policy_arn=aws.iam.get_policy(name="AdministratorAccess").arn)
"""
FROM_A_PARAMETER = """\
import pulumi_aws as aws
aws.iam.Policy("b", policy=aws.ssm.get_parameter(name="/policy").value)
"""
ANYONE = '{"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "sqs:SendMessage"}]}'


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("{name: shop, runtime: python}")
    (tmp_path / "Pulumi.dev.yaml").write_text("config: {aws:region: eu-west-1}")
    (tmp_path / "__main__.py").write_text(PROGRAM)
    return tmp_path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_one_command_makes_it_acceptable_and_a_second_changes_nothing(theirs):
    done = command(theirs, "baseline", "--days", "30")
    assert done.returncode == 0, done.stderr
    entries = yaml.safe_load((theirs / "policies/exemptions/dev.yaml").read_bytes())["exemptions"]
    assert [(entry["rule"], entry["resource"]) for entry in entries] == [
        ("kms-rotation", "aws:kms/key:Key::site"),
        ("s3-no-public-acl", "aws:s3/bucket:Bucket::site"),
        ("vpc-default-group-managed", "old network: #1"),
        ("vpc-flow-logs", "old network: #1"),
    ]
    assert {entry["expires"] for entry in entries} == {datetime.now(UTC).date() + timedelta(30)}
    code, answer = preview(theirs)
    assert (code, {v["policy"] for v in answer["violations"]}) == (0, {"exemption-in-use", "not-judged"})

    before = files(theirs)
    done = command(theirs, "baseline")
    assert (done.returncode, files(theirs)) == (0, before)
    assert done.stdout.startswith("No violation needs a new exemption")


@pytest.mark.slow
def test_sarif_names_the_line_that_makes_each_resource(theirs):
    done = command(theirs, "preview", "--format", "sarif")
    assert done.returncode == 1
    assert placed(validated(done.stdout)) == {
        ("s3-no-public-acl", "error", "__main__.py", 2),
        ("kms-rotation", "error", "__main__.py", 3),
        ("vpc-default-group-managed", "error", "__main__.py", 4),
        ("vpc-flow-logs", "error", "__main__.py", 4),
        ("not-judged", "warning", "__main__.py", 1),
    }
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.slow
def test_sarif_tags_a_built_in_rule_with_its_cis_control(theirs):
    (theirs / "__main__.py").write_text("import pulumi_aws as aws\naws.iam.AccessKey('key', user='ann')")
    [rule] = validated(command(theirs, "preview", "--format", "sarif").stdout)["tool"]["driver"]["rules"]
    assert rule["id"] == "iam-no-access-keys"
    assert rule["properties"]["tags"] == ["security", "cis-eks-1.8.0/5.2.1"]


@pytest.mark.slow
def test_a_later_baseline_adds_only_what_is_new_and_an_error_changes_nothing(theirs):
    assert command(theirs, "baseline").returncode == 0
    file = theirs / "policies/exemptions/dev.yaml"
    first = file.read_bytes()
    (theirs / "__main__.py").write_text(f"{PROGRAM}aws.kms.Key('new')\nraise ValueError")
    done = command(theirs, "baseline")
    assert (done.returncode, file.read_bytes()) == (2, first)
    assert done.stderr.endswith("Nothing was written.\n")

    (theirs / "__main__.py").write_text(f"{PROGRAM}aws.kms.Key('new')")
    file.write_bytes(misspelt := first.replace(b"rule: kms", b"rules: kms"))
    done = command(theirs, "baseline")
    assert (done.returncode, file.read_bytes()) == (1, misspelt)
    assert "Did you mean rule?" in done.stderr

    file.write_bytes(first)
    assert command(theirs, "baseline", "--reason", "Ticket 7: later").returncode == 0
    assert file.read_bytes().startswith(first)
    [added] = yaml.safe_load(file.read_bytes().removeprefix(first))
    assert (added["resource"], added["reason"]) == ("new", "Ticket 7: later")


@pytest.mark.slow
def test_the_program_keeps_its_own_policies_folder_and_its_own_environment(theirs):
    (theirs / "policies").mkdir()
    (theirs / "policies/queue.json").write_text(ANYONE)
    (theirs / "__main__.py").write_text(
        "import pulumi_aws as aws\naws.sqs.Queue('q', policy=open('policies/queue.json').read())"
    )
    # This environment's packages, but not eks-platform, which a .pth file adds.
    venv.create(theirs / ".venv", symlinks=True)
    [packages] = theirs.glob(".venv/lib/*/site-packages")
    (packages / "lent.pth").write_text(sysconfig.get_path("purelib"))

    code, answer = preview(theirs)
    assert (code, [v["policy"] for v in answer["violations"]]) == (1, ["resource-policy-not-public"])
    assert any("install eks-platform in the project's" in note for note in answer["notes"])
    done = command(theirs, "baseline")
    assert done.returncode == 2
    assert "Name a new folder with --policy-pack" in done.stderr
    assert command(theirs, "baseline", "--policy-pack", "checks").returncode == 0
    assert preview(theirs, "--policy-pack", "checks")[0] == 0

    (theirs / "__main__.py").write_text(FROM_A_PARAMETER)
    said = {v["policy"]: v for v in preview(theirs, "--policy-pack", "checks")[1]["violations"]}
    assert "checks/exemptions/dev.yaml" in said["exemption-stale"]["message"]
    assert said["iam-policy-readable"]["level"] == "advisory"


@pytest.mark.slow
def test_a_policy_of_aws_is_judged_when_it_is_looked_up_by_name(theirs):
    (theirs / "__main__.py").write_text(LOOKED_UP)
    code, answer = preview(theirs)
    assert (code, answer["violations"][0]["policy"]) == (1, "iam-no-broad-managed-policies")


@pytest.mark.slow
def test_an_advisory_run_reports_the_same_and_refuses_nothing(theirs):
    code, answer = preview(theirs, "--advisory")
    assert (code, {violation["level"] for violation in answer["violations"]}) == (0, {"advisory"})
    # The example rule of a new project is not among them.
    assert sorted(violation["policy"] for violation in answer["violations"]) == [
        *("kms-rotation", "not-judged", "s3-no-public-acl", "vpc-default-group-managed", "vpc-flow-logs")
    ]


@pytest.mark.slow
def test_plain_pulumi_deploys_under_the_advisory_file(project):
    stack = project(PROGRAM, stack="other")
    run = stack.up(pack=True, flags=["--policy-pack-config=policies/advisory.json"]).succeeded()
    assert {"kms-rotation", "vpc-flow-logs"} <= {violation.policy for violation in run.violations}
    assert run.mandatory == []
