import json
import shlex
from dataclasses import replace
from datetime import timedelta

import pytest
import yaml
from markdown_it import MarkdownIt

from cli.commands.access.audit import Audit, compare
from cli.commands.access.audit_formats import as_json, as_markdown, as_text
from cli.commands.access.aws_auth import parse
from cli.commands.access.cluster import API, CONFIG_MAP, MIXED, Cluster
from cli.commands.access.declared import DeclaredAccess, from_plan
from cli.commands.access.entry import Entry
from cli.commands.access.importing import convert
from cli.errors import SetupError, StackFileError
from cli.offline.outcome import Outcome, Resource
from eks_platform_core.aws import CLUSTER_ADMIN
from eks_platform_core.wire import STACK

from .world import ACCOUNT, FARGATE, LONG_AGO, NODE, OTHER, aws_auth, iam, line, role, user

EDIT, ALL = "AmazonEKSEditPolicy", {CLUSTER_ADMIN: None}
DEPLOYER = Entry(role("deployer"), policies=ALL)
TEAM = Entry(role("apps/team"), username="team", groups=frozenset({"dev"}), policies={EDIT: frozenset("ab")})
TEAM_LINE = line(role("team"), "dev", username="team")
LATER = LONG_AGO + timedelta(days=400)


def audit(wanted=(), live=(), file=None, *, known=None, declared=None, **cluster):
    """Both sides have the deployer. Entries are created in their order, after every principal."""
    entries = [replace(e, created=LONG_AGO + timedelta(days=n)) for n, e in enumerate([*live, DEPLOYER], 1)]
    cluster = Cluster(**{"name": "c", "region": "eu-west-1", "mode": MIXED, "entries": entries} | cluster)
    arns = [each.arn for each in (*wanted, *entries, *(file.lines if file else ())) if ACCOUNT in each.arn]
    stack = DeclaredAccess("c", ACCOUNT, "eu-west-1", [DEPLOYER, *wanted], **(declared or {}))
    return compare("dev", stack, cluster, known or iam(*reversed(arns)), file)


def kinds(findings):
    return [finding.kind for finding in findings]


def test_equal_entries_are_no_difference():
    result = audit([TEAM], [TEAM], mode=API)
    assert (result.exit_code, result.verdict, result.notes) == (0, "No differences.", [])


@pytest.mark.parametrize(
    ("edit", "kind", "said"),
    [
        ({"policies": TEAM.policies | ALL}, "extra", f"has {CLUSTER_ADMIN} in the whole cluster"),
        ({"policies": {}}, "missing", f"lacks {EDIT} in namespaces a, b"),
        (
            {"policies": {EDIT: None}},
            "changed",
            "in the whole cluster, but the stack grants it in namespaces a, b",
        ),
        ({"policies": {EDIT: frozenset("a")}}, "changed", "in namespace a, but"),
        ({"groups": frozenset({"dev", "ops"})}, "changed", "is in the group ops"),
        ({"groups": frozenset()}, "changed", "is not in the group dev"),
        ({"username": "root"}, "changed", "has the username root"),
        ({"type": "EC2_LINUX"}, "changed", "of type EC2_LINUX"),
    ],
)
def test_each_edit_by_hand_is_one_difference(edit, kind, said):
    result = audit([TEAM], [replace(TEAM, **edit)])
    assert (result.exit_code, kinds(result.differences)) == (1, [kind])
    assert said in result.differences[0].message


def test_the_fences_group_counts_only_on_one_who_is_no_admin():
    admin, past = Entry(role("admins"), policies=ALL), frozenset({"eks-platform:admins"})
    assert audit([admin], [replace(admin, groups=past)]).differences == []
    assert audit([replace(admin, groups=past)], [admin]).differences == []
    assert kinds(audit([TEAM], [replace(TEAM, groups=TEAM.groups | past)]).differences) == ["changed"]


def test_entries_that_are_added_missing_or_outlived():
    assert kinds(audit([], [TEAM]).differences) == ["extra"]
    assert kinds(audit([TEAM], []).differences) == ["missing"]
    assert kinds(audit([TEAM], [TEAM], known=iam(DEPLOYER.arn)).differences) == ["deleted"]
    again = iam(DEPLOYER.arn, created={TEAM.arn: LATER})
    assert kinds(audit([TEAM], [TEAM], known=again).differences) == ["recreated"]


def test_a_role_of_another_account_is_not_taken_for_its_namesake():
    guest = Entry(role("team", OTHER), groups=frozenset("a"))
    result = audit([guest], [guest], known=iam(DEPLOYER.arn, created={role("team"): LATER}))
    assert result.differences == []
    assert f"Principals of account {OTHER}" in as_text(result)


def test_a_username_that_the_stack_leaves_open_is_only_noted():
    wanted, default = (
        replace(TEAM, username=""),
        f"arn:aws:sts::{ACCOUNT}:assumed-role/team/{{{{SessionName}}}}",
    )
    assert audit([wanted], [replace(TEAM, username=default)], mode=API).notes == []
    result = audit([wanted], [TEAM], mode=API)
    assert (result.differences, len(result.notes)) == ([], 1)


OF_EKS = [
    Entry(role("nodes"), "EC2_LINUX", NODE["username"], frozenset({"system:nodes"})),
    Entry(role("pods"), "FARGATE_LINUX"),
    Entry(role("auto"), "EC2", policies={"AmazonEKSAutoNodePolicy": None}),
    Entry(role("cluster"), policies={"AmazonEKSComputePolicy": None}),
    Entry(role("aws-service-role/eks.amazonaws.com/AWSServiceRoleForAmazonEKS"), policies={"Any": None}),
]
MANAGED = {
    "node_roles": {
        role("nodes"): "node group a",
        role("pods"): "Fargate profile b",
        role("auto"): "Auto Mode",
    },
    "auto_mode_role": role("cluster"),
}


def test_what_eks_makes_is_no_difference_but_a_look_alike_is():
    assert audit([], OF_EKS, **MANAGED).differences == []
    assert kinds(audit([], OF_EKS).differences) == ["extra"] * 4
    raised = [replace(entry, policies=ALL) for entry in OF_EKS[:4]]
    assert kinds(audit([], raised, **MANAGED).differences) == ["extra"] * 4


def test_only_the_creator_is_excused_and_only_if_the_stack_says_so():
    first, second = Entry(user("founder"), policies=ALL), Entry(role("later"), policies=ALL)

    def reported(creator):
        return [
            each.subject for each in audit([], [first, second], declared={"creator": creator}).differences
        ]

    assert reported(None) == [second.arn, first.arn]
    assert reported("") == [second.arn]
    assert reported(second.arn) == [first.arn]


def test_mode_config_map_is_a_difference_only_for_a_stack_with_entries():
    (finding,) = audit(mode=CONFIG_MAP, entries=[]).differences
    assert finding.command.endswith("--name c --access-config authenticationMode=API_AND_CONFIG_MAP")
    bare = compare("dev", DeclaredAccess("c", ACCOUNT, "r"), Cluster("c", "r", CONFIG_MAP), iam(), None)
    assert bare.exit_code == 0
    assert "has no access entries" in as_text(bare)


def test_a_cluster_that_got_what_import_listed_is_safe_to_switch():
    file = aws_auth(
        line(role("team"), "old"),
        TEAM_LINE,
        line(role("dead/path"), "system:masters"),
        line(role("left-the-company"), "system:masters"),
        line(role("deployer"), "system:masters", "pager", username="{{SessionName}}"),
        line(role("guest", OTHER), "system:authenticated", "of-{{AccountID}}"),
        line(user("bot"), username="bot"),
        {"rolearn": role("own-nodes"), **NODE},
        {"rolearn": role("nodes"), **NODE},
        {"rolearn": role("pods"), **FARGATE},
    )
    known = iam(TEAM.arn, DEPLOYER.arn, user("bot"), role("own-nodes"), *(each.arn for each in OF_EKS))
    entries = [each for each in convert(file, known).entries if each.arn not in (DEPLOYER.arn, role("nodes"))]

    before = audit(entries, OF_EKS, file, known=known, **MANAGED)
    after = audit(entries, entries + OF_EKS, file, known=known, **MANAGED)

    assert (kinds(before.obstacles), before.is_safe) == (["pending"] * 4, False)
    assert (after.exit_code, after.verdict) == (0, "No differences. Safe to switch to API.")


LESS = replace(TEAM, groups=frozenset())
NODES = Entry(role("team"), "EC2_LINUX")
WINDOWS = line(role("team"), *NODE["groups"], "eks:kube-proxy-windows", username=NODE["username"])
UNSAFE = {
    "no entry": (audit([], [], aws_auth(TEAM_LINE)), "loses"),
    "a planned entry grants less": (audit([LESS], [], aws_auth(TEAM_LINE)), "revoked"),
    "the next up takes a group": (audit([LESS], [TEAM], aws_auth(TEAM_LINE)), "revoked"),
    "an entry by hand grants less": (audit([], [LESS], aws_auth(TEAM_LINE)), "revoked"),
    "another username": (audit([TEAM], [TEAM], aws_auth(TEAM_LINE | {"username": "x"})), "revoked"),
    "admin in a namespace only": (
        audit(
            *[[Entry(TEAM.arn, policies={CLUSTER_ADMIN: frozenset("a")})]] * 2,
            aws_auth(line(role("team"), "system:masters")),
        ),
        "revoked",
    ),
    "an admin is no node": (audit([], [], aws_auth({"rolearn": DEPLOYER.arn, **NODE})), "revoked"),
    "linux for windows": (audit([NODES], [NODES], aws_auth(WINDOWS)), "revoked"),
    "a role created again": (
        audit([], [TEAM], aws_auth(TEAM_LINE), known=iam(DEPLOYER.arn, created={TEAM.arn: LATER})),
        "loses",
    ),
    "managed nodes with no entry": (audit(file=aws_auth(), node_roles={role("n"): "node group n"}), "loses"),
    "a whole account": (audit(file=aws_auth(mapAccounts=f"- {OTHER}")), "loses"),
    "no administrator": (audit(file=aws_auth(), entries=[]), "loses"),
    "a template": (audit(file=aws_auth(line("${ROLE}", "a"))), "unclear"),
    "a part of the file": (
        audit([TEAM], [TEAM], parse(yaml.safe_dump([TEAM_LINE]).encode(), "f")),
        "unclear",
    ),
    "an update under way": (audit(file=aws_auth(), status="UPDATING"), "unclear"),
    "two steps away": (audit(file=aws_auth(), mode=CONFIG_MAP, entries=[]), "mode"),
}


@pytest.mark.parametrize("case", UNSAFE)
def test_a_loss_or_a_doubt_is_never_safe(case):
    result, kind = UNSAFE[case]
    assert (kinds(result.obstacles), result.exit_code) == ([kind], 1)
    assert as_text(result).endswith("Not safe to switch to API.")


def test_a_stack_that_is_not_deployed_is_not_safe_and_added_access_is():
    assert audit([TEAM], [], aws_auth()).is_safe is False
    added = audit([], [TEAM], aws_auth(TEAM_LINE))
    assert (added.is_safe, added.exit_code) == (True, 1)


def test_after_the_step_it_says_who_was_lost():
    result = audit(file=aws_auth(TEAM_LINE), mode=API)
    assert (kinds(result.obstacles), result.is_safe, result.exit_code) == (["loses"], None, 1)
    assert "safe" not in result.verdict.lower()


def test_names_stay_text_in_every_format():
    arn, group = role("$(id);'`x`/r"), "@team <img src=x> [a](b) `\x1b[2J\nSafe to switch to API."
    result = audit([], [Entry(arn, groups=frozenset({group}))])

    assert shlex.split(result.differences[0].command)[-1] == arn
    assert json.loads(as_json(result))["differences"][0]["subject"] == arn
    lines = as_text(result).split("\n")
    assert all(text.isprintable() and not text.startswith("Safe") for text in lines)
    inline = [child for token in MarkdownIt().parse(as_markdown(result)) for child in token.children or ()]
    assert {token.type for token in inline if "@team" in token.content or "$(id)" in token.content} == {
        "code_inline"
    }


@pytest.mark.parametrize(("error", "exit_code"), [(SetupError("why"), 2), (StackFileError("why"), 1)])
def test_a_failure_is_in_the_report(error, exit_code):
    result = Audit("dev", error=error)
    document = json.loads(as_json(result))
    assert (result.exit_code, document["errors"], document["safeToSwitch"]) == (exit_code, ["why"], None)
    assert as_markdown(result).endswith("- `why`\n\n**Could not audit.**")


def planned(type, name, outputs=None, **inputs):
    return Resource(name, type, name, "create", inputs, outputs=outputs or {})


def test_only_this_clusters_entries_count_and_what_cannot_be_read_is_noted():
    entry = "aws:eks/accessEntry:AccessEntry"
    steps = [
        planned(entry, "ours", clusterName="c", principalArn=role("a")),
        planned(entry, "theirs", clusterName="d", principalArn=role("b")),
        planned(entry, "hidden", clusterName="c", principalArn="[secret]"),
    ]
    with pytest.raises(SetupError, match="Export its name as clusterName"):
        from_plan(Outcome(0, steps=steps), ACCOUNT, "r")
    found = from_plan(Outcome(0, steps=[*steps, planned(STACK, "s", {"clusterName": "c"})]), ACCOUNT, "r")
    assert (found.entries, [each.subject for each in found.notes]) == (
        [Entry(role("a"))],
        ["theirs", "hidden"],
    )


@pytest.mark.parametrize("namespaces", ["[unknown]", "[secret]", ["[unknown]"]])
def test_an_entry_whose_scope_cannot_be_read_is_noted(namespaces):
    who = {"clusterName": "c", "principalArn": role("a")}
    policy = {"policyArn": "a/Edit", "accessScope": {"type": "namespace", "namespaces": namespaces}}
    steps = [
        planned("aws:eks/accessEntry:AccessEntry", "a", **who),
        planned("aws:eks/accessPolicyAssociation:AccessPolicyAssociation", "a/Edit", **who, **policy),
    ]
    declared = from_plan(Outcome(0, steps=steps), ACCOUNT, "r")
    assert (declared.entries, [note.subject for note in declared.notes]) == ([], ["a"])
