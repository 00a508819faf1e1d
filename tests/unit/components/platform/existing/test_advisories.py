"""The advisories about an existing cluster stand in for the pack's rules, so they must agree with them."""

import re

import pytest

from policies.rules import eks
from tests.support.existing import ADDON, CLUSTER, NODES, Cleared, access_only, mode
from tests.unit.policies.harness import RULES


def cluster(**fields):
    return {CLUSTER: fields}


def public(*cidrs):
    return cluster(vpcConfig={"endpointPublicAccess": True, "publicAccessCidrs": list(cidrs)})


def cni(values):
    return {ADDON: {"configurationValues": values}}


CASES = [
    ("eks-private-endpoint", cluster(vpcConfig={"endpointPrivateAccess": False})),
    ("eks-public-endpoint", public("0.0.0.0/0")),
    ("eks-public-endpoint", public("11.0.0.0/8", "12.0.0.0/8", "2001:db8::/32")),
    (None, public("203.0.113.0/24", "2001:db8::/32")),
    ("eks-control-plane-logs", cluster(enabledClusterLogTypes=["api"])),
    ("eks-deletion-protection", cluster(deletionProtection=False)),
    ("eks-version-supported", cluster(version="1.33")),
    (None, cluster(version="1.50")),
    ("eks-tags", cluster(tags=None)),
    ("access-no-aws-auth", mode("API_AND_CONFIG_MAP")),
    ("eks-network-policy", cni("")),
    ("eks-network-policy", cni('{"enableNetworkPolicy": "false"}')),
    ("eks-network-policy", cni('# enableNetworkPolicy: "true"')),
    (None, cni('enableNetworkPolicy: "true"')),
    (None, cni('{\n\t"enableNetworkPolicy": "true"\n}')),
    ("node-launch-template", {NODES: {"launchTemplates": []}}),
    ("node-no-ssh", {NODES: {"remoteAccesses": [{"ec2SshKey": "ops"}]}}),
]
NO_ADVISORY = {
    "access-entries-enabled",  # A refusal here.
    "eks-version-pinned",  # A cluster that runs has a version.
    "access-no-creator-admin",  # The provider says true where AWS says nothing. The audit finds the entry.
}


def rules_in(said):
    return re.findall(r"falls short of ([\w-]+)", said.accepted().warned)


@pytest.mark.parametrize(("rule", "invokes"), CASES)
def test_each_shortfall_is_named_by_its_rule(rule, invokes):
    invokes = invokes | {CLUSTER: {"version": "1.50"} | invokes.get(CLUSTER, {})}
    assert rules_in(Cleared(access_only(), invokes)) == [rule] * bool(rule)


def test_a_missing_key_is_a_shortfall_and_no_answer_is_not():
    assert "eks-secrets-kms" in rules_in(
        Cleared(access_only(), commands={"describe-cluster": {"cluster": {}}})
    )
    denied = Cleared(access_only(), commands={"describe-cluster": None})
    assert "eks-secrets-kms" not in rules_in(denied)
    assert "AWS did not say whether its Secrets have a KMS key" in denied.warned


def test_every_rule_about_a_cluster_an_add_on_or_a_node_group_has_its_advisory():
    kinds = {eks.CLUSTER, eks.ADDON, "aws:eks/nodeGroup:NodeGroup"}
    rules = {name for name, rule in RULES.items() if kinds.intersection(rule.kinds)}
    assert rules - NO_ADVISORY == {"eks-secrets-kms", *(rule for rule, _ in CASES if rule)}
