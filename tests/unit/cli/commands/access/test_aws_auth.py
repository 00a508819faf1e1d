import json

import pytest
import yaml

from cli.commands.access.aws_auth import parse
from cli.errors import SetupError

from .world import aws_auth, config_map, line, role, user

LINES = [line(role("a"), "dev", username="zoë"), line(user("b"), "ops")]
WHOLE = config_map(*LINES, mapAccounts="- 012345670123\n- 111122223333\n")
TEXT = yaml.safe_dump(WHOLE, allow_unicode=True)
OTHER = {"kind": "ConfigMap", "metadata": {"name": "coredns"}, "data": {"Corefile": ".:53 {}"}}
AS_LISTS = f"mapRoles: {LINES[:1]}\nmapUsers: {LINES[1:]}\nmapAccounts: [012345670123, 111122223333]"

SAVED = {
    "utf-8 with a mark": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "json with tabs": json.dumps(WHOLE, indent="\t").encode(),
    "json from powershell": json.dumps(WHOLE, indent=4).encode("utf-16"),
    "json inside": json.dumps(WHOLE["data"] | {"mapRoles": json.dumps(LINES[:1], indent="\t")}).encode(),
    "a List": yaml.safe_dump({"kind": "List", "items": [OTHER, WHOLE]}).encode(),
    "several documents": yaml.safe_dump_all([OTHER, None, WHOLE]).encode(),
    "from data on": yaml.safe_dump({"data": WHOLE["data"]}).encode(),
    "only the data": yaml.safe_dump(WHOLE["data"]).encode(),
    "lists in place of text": AS_LISTS.encode(),
    "other capitals": TEXT.replace("rolearn", "roleARN").replace("groups", "Groups").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_the_same(form):
    found = parse(SAVED[form], "file")
    assert [(each.place, each.arn, each.username, each.groups) for each in found.lines] == [
        ("mapRoles[0]", role("a"), "zoë", {"dev"}),
        ("mapUsers[0]", user("b"), "", {"ops"}),
    ]
    assert (found.accounts, found.findings, found.is_whole) == (["012345670123", "111122223333"], [], True)


@pytest.mark.parametrize(("item", "place"), [(LINES[0], "mapRoles[0]"), (LINES[1], "mapUsers[0]")])
def test_one_list_alone_is_read_and_known_to_be_a_part(item, place):
    found = parse(yaml.safe_dump([item]).encode(), "file")
    assert ([each.place for each in found.lines], found.is_whole) == ([place], False)


@pytest.mark.parametrize("blank", ["", " \n", "''", '""', "``", "[]", "# nobody\n", None])
def test_a_blank_list_is_empty(blank):
    assert aws_auth(mapRoles=blank, mapAccounts=blank) == aws_auth()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "file is empty"),
        ("[]", "must hold only roles or only users"),
        (json.dumps(LINES), "must hold only roles or only users"),
        ("error: You must be logged in to the server", "holds neither"),
        (json.dumps(OTHER), "holds neither"),
        (TEXT.replace("kube-system", "default"), "holds neither"),
        (f"{TEXT}---\n{TEXT}", "holds aws-auth 2 times"),
        ("data:\n\tmapRoles: x", "not valid YAML at its line 2"),
        ("mapRoles: |\n  - rolearn: a\n    username: {{SessionName}}", "mapRoles in file is not valid YAML"),
        ("mapRoles: |\n  rolearn: a", "mapRoles in file is not a list"),
        ("mapRoles: |\n  - rolearn: a\n  ---\n  - rolearn: b", "has a --- line"),
        (f"{TEXT}mapUsers: []", "outside `data`"),
        ('mapRoles: "\\U99999999"', "is not a valid character"),
        ("mapRoles: !Sub x", "not valid YAML at its line 1"),
        ("mapRoles: !!int [1]", "not valid YAML at its line 1"),
        pytest.param("[" * 5000, "nests too deeply", id="deep"),
        ("mapRoles: zoë".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, cause):
    with pytest.raises(SetupError, match=cause):
        parse(content if isinstance(content, bytes) else content.encode(), "file")


@pytest.mark.parametrize(
    ("item", "said", "groups"),
    [
        ("{userarn: x, groups: [a]}", "has no rolearn", None),
        ("just text", "has no rolearn", None),
        ("{sso: {permissionSetName: Admin}}", "permission set", None),
        ("{rolearn: x, groups: 'system:masters'}", "not a list", set()),
        (
            "{rolearn: x, groups: [a, 12, true, {b: c}, '34', 2024-01-01]}",
            "Quote it",
            {"a", "34", "2024-01-01"},
        ),
        ("{rolearn: x, group: [a]}", "ignores: group", set()),
    ],
)
def test_a_faulty_item_gives_no_more_than_the_authenticator_would_and_spoils_no_other(item, said, groups):
    found = aws_auth(mapRoles=f"- {item}\n- rolearn: next")
    (finding,) = found.findings
    assert said in finding.message
    assert [each.groups for each in found.lines[:-1]] == ([] if groups is None else [groups])
    assert found.lines[-1].place == "mapRoles[1]"


def test_a_misspelt_key_is_not_read():
    found = aws_auth(maproles=yaml.safe_dump(LINES))
    assert (found.lines, [(each.kind, each.subject) for each in found.findings]) == (
        [],
        [("unclear", "maproles")],
    )
