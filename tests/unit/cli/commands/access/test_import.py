import itertools
import os

import pytest
import yaml
from botocore.credentials import InstanceMetadataProvider
from typer.testing import CliRunner

from cli.commands.access.importing import convert
from cli.main import app
from tests.support.stacks import minimal, plan_of, stack_of
from tests.unit.policies.harness import Sent, judge

from .world import ACCOUNT, FARGATE, NODE, OTHER, aws_auth, config_map, iam, line, role, user

SSO = "AWSReservedSSO_Support_00ff00ff00ff00ff"
WINDOWS = NODE | {"groups": [*NODE["groups"], "eks:kube-proxy-windows"]}


def listed(*lines, iam=None, **data):
    imported = convert(aws_auth(*lines, **data), iam)
    return yaml.safe_load(imported.as_yaml())["access"], imported


@pytest.mark.parametrize(
    ("given", "entry"),
    [
        ({"groups": ["b", "a", "a"], "username": "u"}, {"kubernetesGroups": ["a", "b"], "username": "u"}),
        ({"groups": ["system:masters", "pager"]}, {"grant": "admin", "kubernetesGroups": ["pager"]}),
        ({"username": "team:{{SessionName}}"}, {"username": "team:{{SessionName}}"}),
        ({"groups": ["system:authenticated", "a"]}, {"kubernetesGroups": ["a"]}),
        (
            {"username": "{{AccountID}}", "groups": ["of-{{AccountID}}"]},
            {"username": ACCOUNT, "kubernetesGroups": [f"of-{ACCOUNT}"]},
        ),
        (NODE, {"type": "EC2_LINUX"}),
        (WINDOWS, {"type": "EC2_WINDOWS"}),
        (NODE | {"username": FARGATE["username"]}, {"type": "HYBRID_LINUX"}),
    ],
)
def test_a_line_becomes_the_entry_that_grants_the_same(given, entry):
    access, imported = listed({"rolearn": role("r"), **given})
    assert (access, imported.open) == ([{"principalArn": role("r"), **entry}], [])


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (line(role("r"), "a", "system:monitoring"), "system:monitoring has a reserved prefix"),
        (line(role("r"), "{{SessionName}}"), "is a template"),
        (line(role("r"), "two words"), "63 letters"),
        (line(role("r"), "a", username="aws:me"), "aws:me has a reserved prefix"),
        (line(role("r"), "a", username="{{SessionName}}"), "no colon"),
        (line(role("r"), "a", username="a:{{AccessKeyID}}"), "template other than"),
        (line(user("u"), "a", username="a:{{SessionName}}"), "template other than"),
        (line(role("r"), "a", username="me "), "invisible"),
        (
            line(role("r"), *NODE["groups"], "system:masters", username=NODE["username"]),
            "group system:masters",
        ),
        (line(role("r"), *NODE["groups"], username="worker"), "system:nodes has a reserved prefix"),
        (line(role("r")), "only authenticates"),
        (line(role("AWSServiceRoleForBatch"), "a"), "service-linked"),
        (line(role(SSO), "system:masters"), "{principalArn: ARN, grant: admin}"),
        (line(f"arn:aws:iam::{ACCOUNT}:root", "a"), "root"),
        (line(f"arn:aws:sts::{ACCOUNT}:federated-user/f", "a"), "federated"),
        (line("${ROLE_ARN}", "a"), "template"),
    ],
)
def test_a_line_with_no_equal_entry_is_left_to_a_person(given, said):
    access, imported = listed(given)
    (finding,) = imported.open
    assert access == []
    assert said in finding.message


def test_an_administrator_keeps_every_right_and_a_lost_name_is_reported():
    access, imported = listed(line(role("r"), "system:masters", "system:nodes", username="{{SessionName}}"))
    assert access == [{"principalArn": role("r"), "grant": "admin"}]
    assert [finding.kind for finding in imported.open] == ["renamed"]


@pytest.mark.parametrize(
    "arn",
    [
        role("team/r"),
        role("*"),
        f"arn:aws:sts::{ACCOUNT}:assumed-role/r/me",
        f"arn:aws:iam::{ACCOUNT}:group/g",
    ],
)
def test_a_line_that_matches_nobody_is_not_revived(arn):
    access, imported = listed(line(arn, "system:masters"), iam=iam(role("team/r")))
    assert (access, imported.open) == ([], [])
    assert "matches nobody" in imported.remarks()


def test_of_two_lines_the_last_wins_and_map_roles_comes_before_map_users():
    access, _ = listed(
        line(role("R"), "first"),
        line(role("r"), "last"),
        line(role("path/r"), "dead"),
        {"userarn": role("r"), "groups": ["of-users"]},
        line(user("u"), "first"),
        line(user("u"), "last"),
    )
    assert access == [{"principalArn": arn, "kubernetesGroups": ["last"]} for arn in (role("r"), user("u"))]


def test_two_spellings_of_a_user_are_not_decided_by_chance():
    access, imported = listed(line(user("Ann"), "a"), line(user("ann"), "b"))
    assert (access, len(imported.open)) == ([], 2)


def test_iam_restores_paths_and_case_and_only_in_its_own_account():
    sso = role(f"aws-reserved/sso.amazonaws.com/eu-west-1/{SSO}")
    arns = [role("ci"), role(SSO), role("gone"), role("ci", OTHER), user("bot"), user("tools/Ok")]
    known = iam(role("build/CI"), sso, user("moved/bot"), user("tools/ok"))
    access, imported = listed(*(line(arn, "a") for arn in arns), iam=known)
    assert [each["principalArn"] for each in access] == [
        role("build/CI"),
        sso,
        role("ci", OTHER),
        user("tools/ok"),
    ]
    assert imported.open == []
    assert f"Roles of account {OTHER}" in imported.remarks()
    assert f"Roles of account {ACCOUNT}" not in imported.remarks()


def test_what_preview_would_refuse_is_said():
    lines = [line(role("a"), "a"), {"rolearn": role("n"), **NODE}, {"rolearn": role("f"), **FARGATE}]
    access, imported = listed(*lines)
    assert [each["principalArn"] for each in access] == [role("a"), role("n")]
    for words in ("managed node group", "Fargate profile", "deployerRoleArn", "listed without a path: a, n."):
        assert words in imported.remarks()


NAMES = [
    *(
        "",
        "a",
        "y",
        "no",
        "null",
        "1e3",
        "0o7",
        "007",
        "1:20",
        "a: b",
        "a #b",
        "a:",
        "- a",
        "*a",
        "ü",
        "a::b",
    ),
    *("a\nb", "\x1b[2J", " a", "eks:a", "system:masters", "system:nodes", "x" * 64, "a:{{SessionName}}"),
    *("{{SessionName}}:a", "a:{{SessionNameRaw}}", NODE["username"]),
]


def test_whatever_the_names_the_list_passes_our_settings_with_the_names_unchanged():
    pairs = itertools.product(NAMES, NAMES)
    given = {role(f"r{number}"): pair for number, pair in enumerate(pairs)}
    access, imported = listed(*(line(arn, group, username=name) for arn, (name, group) in given.items()))

    entries = stack_of(minimal(access=access)).settings.cluster.access

    reported = {finding.subject.split()[1] for finding in imported.open}
    assert len(entries) > 100
    assert reported | {entry.principal_arn for entry in entries} == set(given)
    for entry in (each for each in entries if each.type == "STANDARD" and each.principal_arn not in reported):
        groups = [*entry.groups, *["system:masters"] * entry.is_admin]
        assert (entry.username or "", "".join(groups)) == given[entry.principal_arn]
    assert all(text.isprintable() for text in (imported.as_yaml() + imported.remarks()).split("\n"))
    assert all(f'"{name}"' in imported.as_yaml() for name in ("y", "1e3", "0o7", "007"))


def test_the_list_passes_the_pack_with_the_exemptions_and_needs_each(tmp_path):
    admins = [role("own"), role("guest", OTHER), user("Own"), user("guest", OTHER)]
    lines = [line(arn, "system:masters") for arn in admins]
    access, imported = listed(*lines, line(user("bot"), "ci"), {"rolearn": role("nodes"), **NODE})
    needed = "exemptions:" + imported.remarks().partition("exemptions:")[2].partition("\n\n")[0]
    provider = {"allowedAccountIds": f'["{ACCOUNT}"]'}
    planned = plan_of(minimal(access=access))
    sent = [Sent(r.type, r.name, r.inputs, provider) for r in planned if r.type.startswith("aws:eks/access")]

    refused = {(each.policy, each.resource) for each in judge(sent) if each.mandatory}
    assert refused == {(each["rule"], each["resource"]) for each in yaml.safe_load(needed)["exemptions"]}
    (tmp_path / "exemptions").mkdir()
    (tmp_path / "exemptions/test.yaml").write_text(needed)
    assert {each.policy for each in judge(sent, folder=tmp_path)} == {"exemption-in-use"}


@pytest.fixture
def signed_out(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    asked = []
    monkeypatch.setattr(InstanceMetadataProvider, "load", lambda provider: asked.append(provider))
    return asked


def run(*arguments, lines=()):
    text = yaml.safe_dump(config_map(*lines)).encode("utf-16")
    return CliRunner().invoke(app, ["access", "import", *arguments], input=text)


def test_with_no_credentials_it_prints_only_the_list_and_asks_no_instance(signed_out):
    done = run("-", lines=[line(role("r"), "a")])
    assert (done.exit_code, signed_out) == (0, [])
    assert yaml.safe_load(done.stdout) == {"access": [{"principalArn": role("r"), "kubernetesGroups": ["a"]}]}
    assert done.stderr.endswith("Listed 1 entry, with nothing left to resolve manually.\n")


def test_exit_codes(signed_out, monkeypatch, tmp_path):
    assert run("-", lines=[line(role(SSO), "a")]).exit_code == 1
    for arguments, said in ([str(tmp_path)], "Cannot read"), (["-", "--iam"], "no AWS credentials"):
        done = run(*arguments)
        assert (done.exit_code, done.stdout) == (2, "")
        assert said in done.stderr
    assert len(signed_out) == 1

    monkeypatch.setenv("AWS_PROFILE", "misspelt")
    done = run("-")
    assert (done.exit_code, done.stdout) == (0, "access: []\n")
    assert "misspelt" in done.stderr
    assert "misspelt" not in run("-", "--no-iam").stderr
