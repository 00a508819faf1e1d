"""What the program tells the report, which knows no system itself."""

import ast
import re
import subprocess
import sys
from fnmatch import fnmatchcase

from cli.project.stack_file import stack_schema
from components.platform.report import SECTION_OF_SYSTEM, explanations
from components.platform.settings.sections import SECTIONS
from components.temporal.report import describe
from components.temporal.settings import TemporalSettings
from eks_platform_core.keys import NAMESPACE
from eks_platform_core.messages import Access, Origin, Summary, decode
from eks_platform_core.wire import RELEASE, Urn
from policies.engine.discovery import built_in_rules
from tests.support.engine import CHECKOUT
from tests.support.existing import Cleared, access_only
from tests.support.stacks import plan


def keys_in(node, path=""):
    """Every key of the stack file, with NAME for a name that the user chooses."""
    if "$ref" in node:
        node = stack_schema()["$defs"][node["$ref"].rpartition("/")[2]]
    children = node.get("properties") or {"NAME": node.get("additionalProperties")}
    for name, child in children.items():
        if isinstance(child, dict):
            yield (key := f"{path}.{name.removeprefix(NAMESPACE)}".lstrip("."))
            yield from keys_in(child, key)
    for option in node.get("anyOf", ()):
        yield from keys_in(option, path)


KEYS = set(keys_in(stack_schema()["properties"]["config"]))


def test_every_key_and_rule_that_is_explained_exists():
    origins = [message for message in explanations() if isinstance(message, Origin)]
    named = {key.replace("{}", "*") for origin in origins if origin.finding != RELEASE for key in origin.keys}
    assert {pattern for pattern in named if not any(fnmatchcase(key, pattern) for key in KEYS)} == set()

    known = ["", RELEASE, *(rule.name for rule in built_in_rules())]
    assert [
        origin for origin in origins if not any(fnmatchcase(name, origin.finding) for name in known)
    ] == []


def test_every_component_has_its_section():
    systems = {Urn.parse(r.urn.replace("pulumi:pulumi:Stack$", "")).system for r in plan("everything")}
    assert systems - {None} == SECTION_OF_SYSTEM.keys()
    assert set(SECTION_OF_SYSTEM.values()) <= set(SECTIONS)


def sections_named_in(source):
    texts = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
    # The report reads anyone's cluster, and lists that and the network first.
    names = "|".join({*SECTIONS, *SECTION_OF_SYSTEM} - {"cluster", "network"})
    pattern = rf"({names})$|({names}|cluster|network)\.(?!com/)\w"
    return [
        text for text in texts if isinstance(text, str) and re.match(pattern, text.removeprefix(NAMESPACE))
    ]


def test_no_file_of_the_report_names_a_section():
    found = {path.name: sections_named_in(path.read_text()) for path in CHECKOUT.glob("cli/report/*.py")}
    # Those of Tailscale's operator, which anyone's Service can name, and of SARIF.
    theirs = {"routes.py": ["tailscale", "tailscale"], "sarif_format.py": ["tags"]}
    assert {name: texts for name, texts in found.items() if texts} == theirs
    assert sections_named_in('a == "consul" or b["cluster.version"]') == ["consul", "cluster.version"]


def test_each_system_describes_its_access():
    sent, queue = plan("everything").messages, "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"
    assert {
        Access("route", "10.9.0.0/16", "the private endpoint", "cluster-endpoint-from-10.9.0.0/16"),
        Access("route", "the tailnet", "the private endpoint"),
        Access("route", "the nodes", "Temporal's database", "temporal-database"),
        Access("route", "namespace monitoring", "the pods of namespace orders"),
        Access("grant", "ServiceAccount orders/worker", "write access to the Temporal namespace orders"),
        Access("grant", "KEDA's operator", f"permission to read the length of the queue {queue}"),
        Access("opening", "anyone with write access to namespace orders", "allow.triggers: kafka"),
        Access("trust", "the frontend's private CA for client certificates", "Temporal's frontend"),
        Access("trust", "https://id.example.com", "Temporal's UI"),
    } <= {message for message in sent if isinstance(message, Access)}


def test_an_existing_cluster_is_named():
    line = "legacy (an existing cluster), in eu-west-1, in account 111122223333"
    assert Summary("Cluster", line) in Cleared(access_only()).accepted().plan.messages


def test_another_ca_in_the_same_file_is_another_identity_provider(tmp_path):
    providers = []
    for content in "ab":
        (tmp_path / "ca.pem").write_text(f"-----BEGIN CERTIFICATE-----\n{content}\n")
        section = {"frontend": {"clientCertificates": {"caFile": str(tmp_path / "ca.pem")}}}
        providers.append(set(describe(TemporalSettings.parse(section))))
    assert len(providers[0] ^ providers[1]) == 2


WITH_NO_SDK = """
import json, sys, yaml

sys.modules.update(dict.fromkeys(["pulumi_aws", "pulumi_eks", "pulumi_kubernetes", "pulumi_random"]))
from components.base.checks.context import NetworkInfo
from components.platform.capacity.check import capacity_problems
from components.platform.report import explanations
from components.platform.settings.stack_file import PlatformSettings
from components.platform.systems import SYSTEMS
from eks_platform_core.messages import encode

config = yaml.safe_load(open("Pulumi.dev.yaml"))["config"]
config["eks-platform:cluster"]["nodeGroups"] = {"default": {"instanceTypes": ["t3.small"]}}
ours = {key.partition(":")[2]: value for key, value in config.items() if key != "aws:region"}
settings = PlatformSettings.parse(ours)
messages = [problem.as_message("") for problem in capacity_problems(settings, NetworkInfo())]
messages += [*explanations(), *SYSTEMS["temporal"].describe(settings.temporal)]
print(*map(encode, messages), sep="\\n")
"""


def test_a_process_with_no_provider_sdk_can_say_all_that():
    lines = subprocess.check_output([sys.executable, "-c", WITH_NO_SDK], cwd=CHECKOUT, text=True).splitlines()
    assert {type(decode(line)).__name__ for line in lines} == {
        "Problem",
        "OnChange",
        "OnImageChange",
        "Origin",
        "Access",
    }
    assert "t3.small" in lines[0]
