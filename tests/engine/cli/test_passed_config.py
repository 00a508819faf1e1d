"""The command's reading of the two files is held to that of the real Pulumi CLI."""

import json

import pytest

from cli.errors import SetupError, StackFileError
from cli.offline.engine import OfflineStack
from cli.project.project import Project
from cli.project.stack_file import StackFile
from cli.tools import pulumi_folder

PROGRAM = """import json, os
passed = [json.loads(os.environ[name]) for name in ("PULUMI_CONFIG", "PULUMI_CONFIG_SECRET_KEYS")]
json.dump(passed, open("passed.json", "w"))
"""
SCALARS = [
    *("yes", "No", "on", "y", "true", "True", "tRue", "FALSE", "''", "=", "é<&>"),
    *("0", "-0", "010", "08", "0o17", "0x1F", "-0b11", "+12", "1_000", "_1", "1_", "12:30", "012345678901"),
    *(
        "1.30",
        "2.0",
        "1e3",
        "1e21",
        ".5",
        "5.",
        "-.5",
        "1_0.5",
        "._5",
        "1e999",
        "1234567.5",
        "1.2.3",
        "'1.30'",
    ),
    *("9223372036854775807", "99999999999999999999", "10.0.0.0/16", "250m", "7d", "٣"),
    *("2027-01-01", "2027-1-1", "2027-13-01", "2027-01-01T10:00:00Z", "2027-01-01t10:00:00.50+02:00"),
    *("2027-01-01 10:00:00", "2027-01-01T10:00:00", "2027-01-01 10:00:00 Z", "'2027-01-01'"),
    *("!!str 12", "!!float 12", "!own 12", "'12'", "'-5'", "'true'", "'010'", "'[1]'", "[]", "{}"),
]
NULLS = ["~", "null", "NULL"]
STRUCTURES = """
shared: &shared {b: 1, list: &list [x, {y: z}]}
config:
  a:merged: {<<: [*shared, {b: 2, c: 2}], c: 3, again: *list}
  a:keys: {z: 1, Z: 2, 1: a, 1.50: b, true: c, 010: d, 2027-01-01: e, yes: f}
  a:empty:
  a:block: |
    12
  a:config:old: 1
  bare: 1
  typed: [1, 2]
  a:secret: {secure: x}
  a:nested: {b: [{secure: yes}]}
  a:not-secret: {b: {secure: true}, c: {secure: x, more: y}}
  a:filled: {b: 1, c: }
  a:replaced: text
  eks-platform:tailscale: {}
"""
DEFAULTS = """
config:
  bare: {default: 2}
  typed: {type: array, items: {type: integer}}
  count: {type: integer, default: 3}
  a:empty: 1
  a:filled.b: 2
  a:filled.c: 2
  a:filled.d.e: 2
  a:replaced.b: 2
"""


def read_by_both(folder, stack_text, project_text):
    """Returns the project, and the result of Pulumi's preview with what the program was passed."""
    (source := folder / "source").mkdir()
    (source / "Pulumi.yaml").write_text(f"name: acme\nruntime: python\n{project_text}", encoding="utf-8")
    (source / "Pulumi.dev.yaml").write_text(stack_text, encoding="utf-8")
    (source / "__main__.py").write_text(PROGRAM)
    project, offline = Project.at(source), OfflineStack(folder / "scratch", "dev", pulumi_folder())
    offline.load(project)
    offline.configure(StackFile.parse(stack_text).of(project.file))
    return project, offline.command("preview"), offline.folder / "passed.json"


def decoded(config):
    """As pairs, since the order of the keys is that of the problems. repr tells 1 from 1.0 and from true."""
    return [
        (key, repr(json.loads(text, object_pairs_hook=list)) if text.startswith(("{", "[")) else text)
        for key, text in config.items()
    ]


def each_scalar(template, scalars):
    return "config:\n" + "".join(template.format(number, text) for number, text in enumerate(scalars))


@pytest.mark.parametrize(
    ("stack_text", "project_text"),
    [
        (each_scalar("  a:top{0}: {1}\n  a:inside{0}:\n  - {1}\n", SCALARS + NULLS), ""),
        ("", each_scalar("  a:inside{0}:\n    value:\n    - {1}\n", SCALARS + NULLS)),
        ("", each_scalar("  a:path{0}.b:\n    value: {1}\n", SCALARS)),
        (STRUCTURES, DEFAULTS),
    ],
    ids=["scalars", "scalars in the project file", "scalars at a path", "structures"],
)
def test_the_program_is_given_what_pulumi_would_pass(tmp_path, stack_text, project_text):
    project, done, passed = read_by_both(tmp_path, stack_text, project_text)
    assert done.returncode == 0, done.stdout + done.stderr
    values, secret_keys = json.loads(passed.read_text())
    _, ours = project.read_stack("dev")
    assert decoded(ours.values) == decoded(values)
    assert ours.secret_keys == sorted(secret_keys)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stated", "declared", "phrase"),
    [
        ("a:b: .inf", "", "Pulumi.dev.yaml:2: YAML reads this as a number"),
        ("a:b: [.nan]", "", "Pulumi.dev.yaml:2: YAML reads this as a number"),
        ("eks-platform:cluster:version: 1", "", "Pulumi.dev.yaml:2: eks-platform:cluster:version has more"),
        ("a:b: {{ template }}", "", "Pulumi.dev.yaml:2: a key is a list or a mapping"),
        ("a:b: {<<: 1}", "", "Pulumi.dev.yaml:2: `<<`"),
        ("a:b: {<<: {c: 1}, <<: {d: 1}}", "", "Pulumi.dev.yaml:2: `<<`"),
        ("a:b: {c: text}", "a:b.c.d: 1", "Pulumi.yaml:4: a:b.c.d leads through a:b.c"),
        ("", "own: {type: string}", "Pulumi.yaml:4: own is declared with no default"),
        ("own: x", "own: {type: integer}", "the type integer"),
        ("own: yes", "own: {type: boolean}", "the type boolean"),
        ("own: [x]", "own: {type: string}", "the type string"),
        ("own: [x]", "own: {type: array, items: {type: integer}}", "the type array"),
        ("own: x", "own: {type: string, secret: true}", "is declared as a secret"),
        ("", "eks-platform:keda: {install: true}", "Pulumi.yaml:4: eks-platform:keda is a mapping"),
        ("", "eks-platform:keda: {}", "under `value:`"),
        ("", "aws:region: {default: eu-west-1}", "under `value:`"),
        ("", "aws:region: {type: string, value: eu-west-1}", "under `value:`"),
        ("", "aws:region:", "has no value"),
        ("", "own: {default: 1, value: 2}", "Keep one"),
        ("", "eks-platform:cluster.version: 1.36", "Put it in quotes"),
        ("", "a:b: 2027-01-01", "Put it in quotes"),
        ("", "a:b: {value: {1: x}}", "a key must be text"),
    ],
)
def test_what_the_command_refuses_pulumi_refuses_too(tmp_path, stated, declared, phrase):
    project, done, passed = read_by_both(tmp_path, f"config:\n  {stated}", f"config:\n  {declared}")
    assert (done.returncode != 0, passed.exists()) == (True, False)
    with pytest.raises((StackFileError, SetupError)) as refusal:
        project.read_stack("dev")
    assert phrase in str(refusal.value)
