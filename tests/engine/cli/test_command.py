"""`eks-platform preview`, run as a user runs it."""

import json

import pytest
import yaml

from policies.engine.discovery import built_in_rules
from tests.support.command import command, commit, preview
from tests.support.engine import CHECKOUT
from tests.support.stacks import DEPLOYER

# Small, so that these tests are about the command. It needs no pack of its own.
PROGRAM = """
import os, pathlib, pulumi, pulumi_random as random

config = pulumi.Config("eks-platform")
pathlib.Path("litter").write_text("")
for name, length in config.require_object("lengths").items():
    random.RandomPassword(name, length=length, opts=pulumi.ResourceOptions(protect=name == "kept"))
if secret := config.get_secret("consulGossipKey"):
    random.RandomPassword("keyed", length=8, keepers={"key": secret})
if config.get("echo"):
    seen = {key: config.get(key) for key in config.require_object("echo")}
    seen["profile"] = os.environ.get("AWS_PROFILE", "none")
    random.RandomPassword("echo", length=8, keepers=seen)
"""


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def small(tmp_path):
    folder = tmp_path / "in a folder"
    folder.mkdir()
    (folder / "Pulumi.yaml").write_text("{name: other, runtime: python, backend: {url: 'file:///nowhere'}}")
    (folder / "__main__.py").write_text(PROGRAM)
    return folder


def configure(folder, **config):
    text = json.dumps({"config": {f"eks-platform:{key}": value for key, value in config.items()}})
    (folder / "Pulumi.dev.yaml").write_text(text)


def test_a_new_project_is_acceptable_until_it_breaks_a_rule(tmp_path):
    assert command(tmp_path, "init", "acme").returncode == 0
    folder = tmp_path / "acme"
    done = command(folder, "preview")
    assert done.returncode == 0, done.stdout + done.stderr
    lines = done.stdout.splitlines()
    assert "Offline" in lines[1]
    assert [line.split()[0] for line in lines[2:] if line[:1].isalpha()] == [
        *("Cluster", "Nodes", "Admins", "Reachable", "Systems", "Next", "Acceptable:")
    ]
    assert "% of the memory" in lines[7]
    assert "secret" not in lines[-3]
    assert "Planning stack dev" in done.stderr

    (folder / "__main__.py").write_text(
        "import pulumi_aws as aws\naws.s3.Bucket('b')\naws.kms.Key('k', enable_key_rotation=False)\n"
    )
    code, answer = preview(folder)
    assert (code, answer["errors"]) == (1, [])
    found = {(v["policy"], v["level"], v["urn"].rpartition("::")[2]) for v in answer["violations"]}
    assert "b" not in {resource for _, _, resource in found}
    assert ("mandatory", "k") in {violation[1:] for violation in found}
    assert {tuple(r) for r in answer["resources"]} == {
        ("urn", "type", "name", "op", "inputs", "dependencies")
    }


@pytest.mark.slow
def test_a_new_project_with_every_section_gets_findings_from_built_in_rules_only(tmp_path):
    assert command(tmp_path, "init", ".").returncode == 0
    everything = yaml.safe_load((CHECKOUT / "tests/support/Pulumi.everything.yaml").read_text())
    del everything["config"]["eks-platform:tags"]  # A new project has none, so its buckets are untagged.
    (tmp_path / "Pulumi.dev.yaml").write_text(yaml.safe_dump(everything, sort_keys=False))
    code, answer = preview(tmp_path)
    assert (code, answer["errors"]) == (0, [])
    assert "aws:s3/bucket:Bucket" in {resource["type"] for resource in answer["resources"]}
    reporting = {violation["policy"] for violation in answer["violations"]}
    assert reporting - {rule.name for rule in built_in_rules()} == set()


@pytest.mark.slow
def test_a_mistake_in_the_settings_is_exit_1_and_one_in_the_code_exit_2(tmp_path):
    command(tmp_path, "init", ".")
    stack_file = tmp_path / "Pulumi.dev.yaml"
    stack_file.write_text(stack_file.read_text().replace("access:", "no resource plugin: 1\n    accèss:"))
    code, answer = preview(tmp_path)
    assert code == 1
    (error,) = answer["errors"]
    assert "accèss: is not a known key. Did you mean access?" in error
    assert "Traceback" not in error
    in_ascii = command(tmp_path, "preview", LC_ALL="C", PYTHONUTF8="0")
    assert in_ascii.returncode == 1
    assert r"acc\xe8ss: is not a known key" in in_ascii.stdout

    stack_file.write_text("config: {'too:many:colons:here': 1}")
    code, answer = preview(tmp_path)
    assert code == 1
    assert "too:many:colons:here" in answer["errors"][0]

    stack_file.write_text("config: {}")
    (tmp_path / "__main__.py").write_text("import not_installed")
    code, answer = preview(tmp_path)
    assert code == 2
    assert answer["errors"] == [
        "The program stopped at __main__.py, line 1: ModuleNotFoundError: No module named 'not_installed'\n"
        "Install it in the project's virtual environment."
    ]


def test_the_program_sees_what_pulumi_reads_and_nothing_of_the_users_set_up(small):
    text = """\ufeff# A comment
secretsprovider: awskms://alias/ours
encryptedkey: AQID
environment: [production]
config:
  eks-platform:lengths: &lengths {a: 8}
  eks-platform:echo: [merged, version, account, quoted]
  eks-platform:merged: {<<: *lengths, b: 1.30, c: [yes, 'arn:aws:x']}
  eks-platform:version: 1.30
  eks-platform:account: 012345678901
  eks-platform:quoted: "012345678901"
  eks-platform:consulGossipKey:
    secure: AAABAOnly/their/key/opens/this
"""
    (small / "Pulumi.dev.yaml").write_text(text, newline="\r\n")
    before = files(small)
    users = {"AWS_PROFILE": "prod", "PULUMI_STACK": "prod", "PULUMI_CONFIG_PASSPHRASE_FILE": "/nowhere"}
    code, answer = preview(small, **users)
    assert (code, answer["errors"]) == (0, [])
    inputs = {resource["name"]: resource["inputs"] for resource in answer["resources"]}
    assert inputs["keyed"]["keepers"] == {"key": "[secret]"}
    assert inputs["echo"]["keepers"] == {
        "merged": '{"a":8,"b":1.3,"c":["yes","arn:aws:x"]}',
        "version": "1.3",
        "account": "12345678901",
        "quoted": "012345678901",
        "profile": "none",
    }
    assert files(small) == before


@pytest.mark.slow
def test_config_just_under_the_limit_runs_and_just_over_it_is_refused(small):
    # Each of these characters grows to seven on its way to the program.
    configure(small, lengths={}, texts=["<" * 18_600])
    assert preview(small)[0] == 0
    configure(small, lengths={}, texts=["<" * 18_730])
    code, answer = preview(small)
    assert code == 1
    assert "128 KiB" in answer["errors"][0]


def test_the_base_runs_its_own_code_and_stack_file(small):
    configure(small, lengths={"same": 8, "longer": 8, "gone": 8}, consulGossipKey={"secure": "first"})
    (small.parent / "length").write_text("8")
    beside = "random.RandomPassword('beside', length=int(pathlib.Path('../length').read_text()))\n"
    (small / "__main__.py").write_text(PROGRAM + beside)
    commit(small.parent)
    (small.parent / "length").write_text("9")
    configure(small, lengths={"same": 8, "longer": 9}, consulGossipKey={"secure": "second"})
    (small / "__main__.py").write_text(PROGRAM + beside + "random.RandomPassword('new', length=8)")
    before = files(small.parent)
    code, answer = preview(small, "--base", "HEAD")
    assert code == 0, answer["errors"]
    assert {r["name"]: r["op"] for r in answer["resources"] if r["type"].startswith("random:")} == {
        "same": "same",
        "longer": "replace",
        "keyed": "replace",
        "beside": "replace",
        "gone": "delete",
        "new": "create",
    }
    assert files(small.parent) == before


def test_deleting_a_protected_resource_is_refused(small):
    configure(small, lengths={"kept": 8})
    commit(small)
    configure(small, lengths={})
    done = command(small, "preview", "--base", "HEAD", "--format", "markdown")
    assert done.returncode == 1
    assert done.stdout.startswith("## Refused")
    assert "protect" in done.stdout


@pytest.mark.slow
def test_a_base_without_the_stack_is_a_first_deployment_and_a_broken_one_is_no_answer(small):
    commit(small)
    configure(small, lengths={"a": 8})
    done = command(small, "preview", "--base", "HEAD")
    assert done.returncode == 0
    assert "HEAD has no stack dev" in done.stdout

    configure(small)
    commit(small)
    configure(small, lengths={"a": 8})
    code, answer = preview(small, "--base", "HEAD")
    assert code == 2
    assert "The base, HEAD, failed to deploy offline" in answer["errors"][0]

    code, answer = preview(small, "--base=--help")
    assert code == 2
    assert "names no commit" in answer["errors"][0]


@pytest.mark.slow
def test_a_base_that_is_reached_only_through_its_connector_comes_up_and_keeps_its_route(tmp_path):
    """In an existing VPC, which the stand-ins put where the Connector's route says."""
    assert command(tmp_path, "init", ".").returncode == 0
    network = {"vpcId": "vpc-01", "privateSubnetIds": ["subnet-0a", "subnet-0b"]}
    cluster = {"version": "1.36", "deployerRoleArn": DEPLOYER, "privateAccess": {"tailnet": True}}

    def routed_by(name):
        tailscale = {"connectors": {name: {"routes": ["172.20.0.0/16", "172.31.0.0/16"]}}}
        config = {"accountId": "111122223333", "network": network, "cluster": cluster, "tailscale": tailscale}
        ours = {f"eks-platform:{key}": value for key, value in config.items()}
        (tmp_path / "Pulumi.dev.yaml").write_text(json.dumps({"config": {"aws:region": "eu-west-1", **ours}}))

    routed_by("old")
    commit(tmp_path)
    routed_by("new")
    exit_code, report = preview(tmp_path, "--base", "HEAD")
    assert exit_code == 1
    assert "no running Connector routes 172.31.0.0/16" in report["errors"][0]
