"""The projects that the benchmark previews."""

import compileall
import dataclasses
import json
import shutil

import yaml

from tests.support.engine import CHECKOUT

EMPTY = "import pulumi\n"
# Bare resources with the same types, inputs, parents and dependencies, and no provider SDK.
REPLAY = """
import json
import pulumi

made = {}
for each in json.load(open("resources.json")):
    kind, name = each["type"], each["name"]
    after = [made[urn] for urn in each["dependencies"] if urn in made]
    opts = pulumi.ResourceOptions(parent=made.get(each["parent"]), depends_on=after)
    if kind.startswith("pulumi:providers:"):
        made[each["urn"]] = pulumi.ProviderResource(kind.rpartition(":")[2], name, each["inputs"], opts)
    elif each["custom"]:
        made[each["urn"]] = pulumi.CustomResource(kind, name, each["inputs"], opts)
    elif kind != "pulumi:pulumi:Stack":
        made[each["urn"]] = pulumi.ComponentResource(kind, name, None, opts)
"""
ONE_RULE = """
from pulumi_policy import PolicyPack, ResourceValidationPolicy

PolicyPack("one-rule", [ResourceValidationPolicy("empty", "Finds nothing.", lambda args, report: None)])
"""


def with_entries(count):
    policies = [{"name": "AmazonEKSViewPolicy"}]
    return [
        {"principalArn": f"arn:aws:iam::111122223333:role/team-{n}", "policies": policies}
        for n in range(count)
    ]


def platform_project(folder, config):
    """The checkout's program and pack, with `config` as its dev stack."""
    for part in "components", "eks_platform_core", "policies":
        shutil.copytree(CHECKOUT / part, folder / part)
        # As `make setup` does. A preview runs in a copy, so it would compile a stale module every time.
        compileall.compile_dir(folder / part, quiet=1)
    shutil.copy(CHECKOUT / "__main__.py", folder)
    return _described(folder, config)


def small_project(folder, program, resources=()):
    (folder / "policies").mkdir(parents=True)
    (folder / "policies" / "PulumiPolicy.yaml").write_text("runtime: python\n")
    (folder / "policies" / "__main__.py").write_text(ONE_RULE)
    (folder / "__main__.py").write_text(program)
    (folder / "resources.json").write_text(json.dumps([dataclasses.asdict(each) for each in resources]))
    return _described(folder, {"aws:region": "eu-west-1"})


def manifests(folder, resources):
    """The Kubernetes objects among `resources`, each in a file."""
    folder.mkdir()
    for number, each in enumerate(resource for resource in resources if "kind" in resource.inputs):
        manifest = each.inputs | {"metadata": {"name": each.name, **each.inputs["metadata"]}}
        (folder / f"{number}.json").write_text(json.dumps(manifest))
    return folder


def _described(folder, config):
    shutil.copy(CHECKOUT / "Pulumi.yaml", folder)
    qualified = {key if ":" in key else f"eks-platform:{key}": value for key, value in config.items()}
    (folder / "Pulumi.dev.yaml").write_text(yaml.safe_dump({"config": json.loads(json.dumps(qualified))}))
    return folder
