"""`check` and `preview` give a stack file the same verdict, in the same words and with the same lines."""

import json
import re
import shutil

import pytest
import yaml

from cli.commands.scaffold import write_project
from tests.support.command import command
from tests.support.engine import CHECKOUT

GOOD = """config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:cluster:
    version: "1.36"
    publicAccessCidrs: [203.0.113.0/24]
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
"""
DEV = (CHECKOUT / "Pulumi.dev.yaml").read_text()
TINY = "    nodeGroups:\n      tiny: {instanceTypes: [t3.small], minSize: 1, desiredSize: 1, maxSize: 1}\n"
OLD_VPC = "  eks-platform:network: {vpcId: vpc-01, privateSubnetIds: [subnet-01, subnet-02]}\n"
CONSUL = "  eks-platform:consul: {}\n"
MISTAKE = GOOD + "    nodeGrops: {}\n"
ANCHORED = """x-group: &group
  instanceTypes: [m7i.large]
  diskSize: many
"""


def case(name, exit_code, phrase, text, *, project="", folder=".", also=None, fast=False):
    """`project` is added to the project file, and `also` is the name of a further file."""
    marks = () if fast else pytest.mark.slow
    return pytest.param(exit_code, phrase, text, project, folder, also, id=name, marks=marks)


CASES = [
    case("good", 0, "", GOOD),
    case("the dev stack", 0, "", DEV),
    case("mistakes", 1, "Pulumi.dev.yaml:8: ", MISTAKE + "  eks-platform:network: {cidr: 1}\n", fast=True),
    case("empty", 1, "aws:region", ""),
    case("a warning", 0, "Pulumi.dev.yaml:8: ", GOOD + "  eks-platfrom:keda: {}\n"),
    case("a warning and a mistake", 1, "eks-platfrom:keda", MISTAKE + "  eks-platfrom:keda: {}\n"),
    case("pods that do not fit", 1, "Pulumi.dev.yaml:8: ", GOOD + TINY + CONSUL),
    case("pods that do not fit, in an existing VPC", 1, "nodeGroups", GOOD + TINY + CONSUL + OLD_VPC),
    case("BOM and CRLF", 1, "Pulumi.dev.yaml:8: ", "\ufeff" + MISTAKE.replace("\n", "\r\n")),
    case("JSON", 1, "nodeGrops", json.dumps(yaml.safe_load(MISTAKE), indent="\t")),
    case("numbers", 1, "1.3", GOOD.replace('"1.36"', "1.30") + "  eks-platform:tags: {a: 010, b: 1e3}\n"),
    case("a date", 1, "a date with no quotes", GOOD + "  eks-platform:tags: {a: 2027-01-01}\n"),
    case("text that PyYAML misreads", 0, "", GOOD + "  eks-platform:tags: {a: no, b: 12:30, c: !!str 010}\n"),
    case("an anchor", 1, "Pulumi.dev.yaml:3: ", ANCHORED + GOOD + "    nodeGroups: {a: {<<: *group}}\n"),
    case("a key twice", 1, "twice", GOOD + '    version: "1.35"\n'),
    case("not YAML", 1, "holds a tab", GOOD + "\tnodeGroups: {}\n"),
    case("outside config", 1, "is outside `config:`", GOOD + "eks-platform:keda: {}\n"),
    case(
        "an unused secret", 0, "no section uses it", GOOD + "  eks-platform:consulGossipKey: {secure: v1}\n"
    ),
    case("a secret in clear", 1, "is not encrypted", GOOD + "  eks-platform:consulGossipKey: hunter2\n"),
    case("a secret in a section", 1, "holds an encrypted value", GOOD + "    name: {secure: v1}\n"),
    case("ESC", 1, "Pulumi ESC", "environment: [shared]\n"),
    case("an ignored file", 1, "Pulumi ignores Pulumi.dev.yml", MISTAKE, also="Pulumi.dev.yml"),
    case("an inherited mistake", 1, "Pulumi.yaml:11: ", GOOD, project="  eks-platform:network.cidr: x\n"),
    case("a dropped default", 0, "drops name", GOOD, project="  eks-platform:cluster: {value: {name: a}}\n"),
    case("nested in the project file", 1, "outside `config:`", GOOD, project="eks-platform: {keda: {}}\n"),
    case("a project file that Pulumi refuses", 2, "Pulumi.yaml:11: ", GOOD, project="  a:b: {c: d}\n"),
    case(
        "bootstrap", 1, "bootstrap.repository", "config:\n  eks-platform:bootstrap: {}\n", folder="bootstrap"
    ),
]


def section(report, title):
    match = re.search(rf"^{title}\n((  .*\n)+)", report, re.MULTILINE)
    return match[1].splitlines() if match else []


@pytest.mark.parametrize(("exit_code", "phrase", "text", "project", "folder", "also"), CASES)
def test_check_says_what_preview_says(tmp_path, exit_code, phrase, text, project, folder, also):
    write_project(tmp_path, github=True)
    folder = tmp_path / folder
    (folder / "Pulumi.dev.yaml").write_bytes(text.encode())
    with (folder / "Pulumi.yaml").open("a") as file:
        file.write(project)
    if also:
        shutil.copy(folder / "Pulumi.dev.yaml", folder / also)

    # The policies are not check's to judge.
    previewed, checked = command(folder, "preview", "--advisory"), command(folder, "check")
    assert (checked.returncode, previewed.returncode) == (exit_code, exit_code), previewed.stdout
    assert phrase in checked.stdout
    said = [line for line in checked.stdout.splitlines() if line.startswith("  ")]
    notes = [line.replace("  ", "  Note: ", 1) for line in section(previewed.stdout, "Notes")]
    errors = section(previewed.stdout, "Errors")
    errors += [f"  {line}" for line in re.findall("^error: (.*)", previewed.stderr, re.MULTILINE)]
    assert said == [note for note in notes if "--advisory" not in note] + errors
