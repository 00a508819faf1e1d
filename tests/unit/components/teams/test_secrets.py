"""An account's secrets: what is refused, what is registered, and what AWS and the cluster are asked."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from components.base.aws.lookup import LookupFailure
from components.base.checks.change import Destructive
from components.base.checks.deployed import Deployed
from components.base.problems import ConfigWarning, Problem
from components.cluster.addons.secrets_store import removal
from components.cluster.settings.addons import SECRETS_STORE
from components.platform.capacity.check import only_requests, pod_requests
from components.platform.context import StackContext
from components.teams import secret_lookups
from tests.support.existing import ADDON, CLUSTER, Cleared, access_only
from tests.support.stacks import DEPLOYER, minimal, plan, stack_of
from tests.support.verdict import check, edited, verdict

KEY = "namespaces.shop.serviceAccounts.web.secrets"
LISTED = f"cluster.addons.{SECRETS_STORE}"
URN = "urn:pulumi:dev::eks-platform::eks-platform:"
BARE = minimal(publicAccessCidrs=["203.0.113.0/24"])
READABLE = {"VersionIdsToStages": {"1": ["AWSCURRENT"]}}


def arn(name="stripe-AbCdEf", region="eu-west-1", owner="111122223333", partition="aws"):
    return f"arn:{partition}:secretsmanager:{region}:{owner}:secret:{name}"


CONFIG = edited({KEY: {"stripe": arn()}}, BARE)


@pytest.mark.parametrize(
    ("secrets", "phrase"),
    [
        ({"a": "prod/stripe"}, 'secrets.a = "[not shown]": is not an ARN. After the file'),
        ({"a": None}, "is not an ARN"),
        ({"a": arn("key")}, f'secrets.a = "{arn("key")}": is not the whole ARN'),
        ({"a": arn("stripe-??????")}, "is not the whole ARN"),
        ({"a": arn("*-AbCdEf")}, "is not the whole ARN"),
        ({"a": arn("stripe-AbCdEf:password::")}, "is not the whole ARN"),
        ({"a": "arn:aws:ssm:eu-west-1:111122223333:parameter/a"}, "is not the whole ARN"),
        ({"a": arn(region="eu-wset-1")}, "eu-wset-1 is not an AWS region. Write it like eu-west-1"),
        ({"a": arn(region="cn-north-1", partition="aws-cn")}, "is outside the partition aws"),
        ({"a": arn(region="cn-north-1")}, "is outside the partition aws"),
        ({"a": arn(), "b": arn(region="us-east-1")}, "secrets: are in eu-west-1 and us-east-1"),
        *(({name: arn()}, "is not a file's name") for name in ("a/b", "..data", ".", "a b", "a" * 246)),
        ({f"f{n}": arn(f"{n}-AbCdEf") for n in range(80)}, "and IAM allows a role 10240"),
    ],
)
def test_what_cannot_be_mounted_is_refused(secrets, phrase):
    check({KEY: secrets}, "refused", phrase, config=BARE)


@pytest.mark.parametrize(
    "secrets",
    [
        {".env": arn("rds!db-0b6f3c1e-AbCdEf"), "password": arn("prod/a+b=c@d.e_f-A1b2C3")},
        {"a": arn(), "b": arn()},
        {"a": arn(region="us-east-1")},
    ],
)
def test_what_can_be_mounted_is_accepted(secrets):
    check({KEY: secrets}, "accepted", config=BARE)


@pytest.mark.parametrize(
    "secrets",
    [
        *("hunter", ["hunter"], {"a": "hunter"}, {"a": ["hunter"]}, {"a": "hunter\n2"}, {"a": 4868371}),
        *({"a:hunter": None}, {"a": "my", "hunter": None}, {"a": f"{arn()} hunter"}),
    ],
)
def test_a_pasted_value_is_not_quoted(secrets):
    outcome, said = verdict({KEY: secrets}, BARE)
    assert (outcome, KEY in said, "hunter" in said, "4868371" in said) == ("refused", True, False, False)


def test_the_class_has_the_accounts_name_and_waits_for_the_add_on():
    everything = plan("everything")
    made, addon = everything.one("SecretProviderClass"), everything.one("Addon", SECRETS_STORE)
    assert (made.inputs["metadata"]["namespace"], made.inputs["metadata"]["name"]) == ("orders", "worker")
    parameters = made.inputs["spec"]["parameters"]
    assert json.loads(parameters["objects"]) == [{"objectName": arn(), "objectAlias": "stripe"}]
    assert (parameters["usePodIdentity"], parameters["region"]) == ("true", "eu-west-1")
    assert addon.urn in everything.waits_for(made)
    driver = json.loads(addon.inputs["configurationValues"])["secrets-store-csi-driver"]
    assert driver == {"enableSecretRotation": True}
    assert not plan("dev").of("Addon", SECRETS_STORE)


def configuration(edits):
    return stack_of(edited(edits, CONFIG)).settings.cluster.addons[SECRETS_STORE].configuration


def test_the_users_configuration_is_merged_over_ours():
    theirs = {"secrets-store-csi-driver": {"rotationPollInterval": "1h"}}
    assert configuration({f"{LISTED}.configuration": theirs}) == {
        "secrets-store-csi-driver": {"enableSecretRotation": True, "rotationPollInterval": "1h"}
    }
    assert configuration({KEY: None, LISTED: {}}) == {}


@pytest.mark.parametrize("switch", ["enableSecretRotation", "install"])
def test_turning_off_what_the_secrets_need_warns(switch):
    path = f"{LISTED}.configuration.secrets-store-csi-driver.{switch}"
    check({path: False}, "warned", f"{path} = false", config=CONFIG)
    check({path: False, KEY: None}, "accepted", config=CONFIG)


def test_both_daemons_are_counted_on_every_node():
    groups = {"default": {}, "gpu": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}}
    settings = stack_of(edited({"cluster.nodeGroups": groups}, CONFIG)).settings
    daemons = [each for each in only_requests(pod_requests(settings)) if "secrets" in each.name]
    taints = settings.cluster.node_groups["gpu"].taints
    assert [(each.replicas, each.tolerates(taints)) for each in daemons] == [(None, True)] * 2


def test_no_team_gets_the_add_ons_namespace():
    check({"namespaces.aws-secrets-manager": {}}, "refused", "or an add-on, runs", config=CONFIG)


def context_of(config, state=None):
    return StackContext.of(stack_of(config), Deployed(state or {}), "dev", DEPLOYER)


def looked_up(monkeypatch, secret, answer, state=None):
    """Returns the problems, and the calls."""
    calls = []

    def cli(*arguments, region):
        calls.append((*arguments, region))
        return answer

    monkeypatch.setattr(secret_lookups, "try_aws_cli", cli)
    context = context_of(edited({KEY: {"a": secret, "b": secret}}, BARE), state)
    problems = secret_lookups.secret_problems(context.settings.namespaces, context)
    return [each for each in problems if each.path[-1] == "a"], calls


FOREIGN = arn(owner="444455556666")


@pytest.mark.parametrize(
    ("secret", "answer", "expected"),
    [
        (arn(), READABLE, []),
        (arn(), LookupFailure("(ResourceNotFoundException)"), [(Problem, "does not exist")]),
        (arn(), LookupFailure("denied"), [(ConfigWarning, "Allow the caller secretsmanager:DescribeSecret")]),
        (arn("prod-stripe"), {"ARN": arn("prod-stripe-AbCdEf")}, [(Problem, arn("prod-stripe-AbCdEf"))]),
        (arn(), READABLE | {"DeletedDate": "2027-01-01"}, [(Problem, "restore-secret")]),
        (arn(), {}, [(ConfigWarning, "has no value yet")]),
        (FOREIGN, READABLE, [(Problem, "only account 444455556666 can use")]),
        (FOREIGN, READABLE | {"KmsKeyId": "theirs"}, [(ConfigWarning, "admit the role")]),
        (FOREIGN, LookupFailure("denied"), [(ConfigWarning, "not say"), (ConfigWarning, "admit the role")]),
    ],
)
def test_what_aws_says_of_a_secret(monkeypatch, secret, answer, expected):
    problems, _ = looked_up(monkeypatch, secret, answer)
    assert [type(each) for each in problems] == [kind for kind, _ in expected]
    assert all(phrase in str(each) for each, (_, phrase) in zip(problems, expected, strict=True))


def test_a_secret_is_described_once_in_its_own_region_and_only_while_it_is_new(monkeypatch):
    far = arn(region="us-east-1")
    made = plan("everything").one("SecretProviderClass")
    state = {f"{URN}teams:Team::orders": {}, f"{URN}teams:Team${made.type}::{made.name}": made.outputs}
    asked = ("secretsmanager", "describe-secret", "--secret-id", far, "us-east-1")
    assert looked_up(monkeypatch, far, READABLE, state)[1] == [asked]
    assert looked_up(monkeypatch, arn(), READABLE, state)[1] == []


def test_the_add_on_is_not_uninstalled_from_under_a_pod():
    cluster = f"{URN}cluster:Cluster"
    state = {f"{cluster}::cluster": {}, f"{cluster}$aws:eks/addon:Addon::cluster-{SECRETS_STORE}": {}}
    mount = {"metadata": {"namespace": "shop"}, "status": {"podName": "web-0"}}

    def found(config, mounts):
        context = replace(context_of(config, state), server=SimpleNamespace(list=lambda *_: mounts))
        return list(removal(context.settings.cluster, context))

    [refused], [unknown] = found(BARE, [mount]), found(BARE, None)
    assert (type(refused), "(shop/web-0)" in refused.message, type(unknown)) == (
        Destructive,
        True,
        ConfigWarning,
    )
    assert found(BARE, []) == found(CONFIG, [mount]) == found(edited({LISTED: {}}, BARE), [mount]) == []


def on_an_existing_cluster(addon, invokes=None, **existing):
    stated = {"name": "legacy", "networkPolicyEnforced": True, **existing}
    answers = {ADDON: lambda args: addon if args["addonName"] == SECRETS_STORE else {}, **(invokes or {})}
    config = edited({KEY: {"stripe": arn()}}, access_only(existing=stated))
    return Cleared(config, answers, {"describe-secret": READABLE})


def test_an_existing_cluster_must_have_the_add_on_even_in_auto_mode():
    auto_mode = {CLUSTER: {"computeConfigs": [{"enabled": True}]}}
    on_an_existing_cluster("couldn't find resource", auto_mode).refused("aws eks create-addon", "Rotation")
    own = on_an_existing_cluster("couldn't find resource", selfManagedAddons=[SECRETS_STORE]).accepted()
    assert (len(own.plan.of("SecretProviderClass")), own.plan.of("Addon")) == (1, [])
    assert own.plan.one("PodIdentityAssociation").inputs["serviceAccount"] == "web"


def test_an_existing_add_on_that_does_not_rotate_gets_a_warning():
    assert "update-addon" in on_an_existing_cluster({"configurationValues": ""}).accepted().warned
    assert "update-addon" not in on_an_existing_cluster({}).accepted().warned
