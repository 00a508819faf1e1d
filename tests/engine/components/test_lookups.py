"""What the program asks AWS before it registers anything, and when it no longer asks."""

import json
import re
from fnmatch import fnmatch

import pytest

from components import versions
from components.base.aws.account import Account
from components.bootstrap.permissions import configuration_reads
from tests.support.stacks import DEPLOYER, minimal
from tests.support.verdict import edited

ROLES, SNAPSHOT = "aws:iam/getRoles:getRoles", "aws:rds/getSnapshot:getSnapshot"
BARE_ACCOUNT = {ROLES: {"arns": [DEPLOYER]}, SNAPSHOT: {"encrypted": False}}
RESTORING = {"temporal.database.restoreFrom": "last-night", "temporal.version": versions.TEMPORAL}
NEWCOMER = "arn:aws:iam::111122223333:role/newcomer"
EXISTING_VPC = {"vpcId": "vpc-01", "privateSubnetIds": ["subnet-0a", "subnet-0b"]}


def created(stack):
    return [r["urn"] for r in stack.state() if r.get("custom") and "providers" not in r["type"]]


@pytest.mark.slow
def test_a_missing_role_or_an_unfit_snapshot_stops_only_a_run_that_needs_it(project):
    stack = project()
    stack.config = edited(RESTORING, stack.config)
    stack.up(invokes=BARE_ACCOUNT).refused(
        "cluster.access[0].principalArn", "IAM has no such role", "restoreFrom", "is not encrypted"
    )
    assert created(stack) == []

    stack.up().succeeded()
    stack.config["cluster"]["access"].append({"principalArn": NEWCOMER, "grant": "readOnly"})
    stack.preview(invokes=BARE_ACCOUNT).refused("(1 problem)", NEWCOMER)


@pytest.mark.slow
def test_a_denied_look_up_in_iam_is_a_warning_and_the_run_goes_on(project):
    done = project(config=minimal()).up(fail=ROLES).succeeded()
    assert done.one("AccessEntry").op == "create"
    assert sum("iam:ListRoles" in warning for warning in done.warnings) == 1


@pytest.mark.parametrize(
    ("look_up", "network", "key", "problems"),
    [
        ("getCallerIdentity", {}, "accountId", 1),
        ("getAvailabilityZones", {}, "network.zones", 1),
        ("getAddonVersion", {}, "cluster.version", 1),
        ("getSnapshot", {}, "temporal.database.restoreFrom", 1),
        ("getVpc", EXISTING_VPC, "network.vpcId", 1),
        ("getSubnet", EXISTING_VPC, "network.privateSubnetIds[1]", 2),
    ],
)
@pytest.mark.slow
def test_any_other_failed_look_up_is_a_refusal_that_creates_nothing(project, look_up, network, key, problems):
    stack = project()
    stack.config["network"] = network
    stack.config = edited(RESTORING, stack.config)
    run = stack.up(fail=look_up).refused(f"({problems} problem", key, "(failed, as the scenario asked)")
    assert created(stack) == [], run.explanation


def token(name):
    module, function = name.split(".")
    return f"aws:{module}/{function}:{function}"


OFFERINGS, QUOTA = token("ec2.getInstanceTypeOfferings"), token("servicequotas.getServiceQuota")
PINS = {"addons": [{"addonVersions": [{"addonVersion": "v1.20.4-eksbuild.2"}]}]}
POOR_ACCOUNT = {
    "invokes": {
        OFFERINGS: {"instanceTypes": ["m6i.large"], "locations": ["eu-west-1a"]},
        QUOTA: {"value": 5},
        token("rds.getOrderableDbInstance"): {"availabilityZones": ["eu-west-1f"]},
        token("cloudwatch.getLogGroups"): {"logGroupNames": ["/aws/eks/ours/cluster"]},
        token("ec2.getRouteTable"): {"routes": [{"cidrBlock": "0.0.0.0/0", "gatewayId": "igw-01"}]},
    },
    "commands": {
        "acm describe-certificate": {"Certificate": {"Status": "EXPIRED"}},
        "eks describe-addon-versions": PINS,
    },
}


@pytest.fixture
def asking(project):
    stack = project()
    stack.config["network"] = EXISTING_VPC
    stack.config["cluster"] |= {"name": "ours", "addonVersions": {"vpc-cni": "v1.20.4-eksbuild.9"}}
    return stack


@pytest.mark.slow
def test_what_aws_would_refuse_later_is_refused_first_and_only_when_it_is_new(asking):
    asking.up(**POOR_ACCOUNT).refused(
        "offers none of these in eu-west-1b",
        "need 6 vCPUs, and the account's quota is 5",
        "is offered only in eu-west-1f",
        "aws logs delete-log-group --log-group-name /aws/eks/ours/cluster",
        "privateSubnetIds[1]",
        "is EXPIRED",
        "Use one like v1.20.4-eksbuild.2",
    )
    assert created(asking) == []
    asking.up().succeeded()
    asking.preview(**POOR_ACCOUNT).succeeded()

    asking.config["temporal"]["database"]["postgresVersion"] = "18"
    asking.config["cluster"]["version"] = "1.37"
    answers = {token("rds.getEngineVersion"): {"validMajorTargets": []}, QUOTA: {"value": 8}}
    upgrade = asking.preview(invokes=answers).refused("(1 problem)", "cannot upgrade 17.1")
    assert any("may need 14 vCPUs" in warning for warning in upgrade.warnings)


@pytest.mark.slow
def test_a_name_that_is_taken_and_a_snapshot_of_another_user_are_refused(asking):
    asking.config = edited(RESTORING, asking.config)
    commands = {
        "rds describe-db-snapshots": {"DBSnapshots": [{"MasterUsername": "postgres"}]},
        "acm describe-certificate": "An error occurred (ResourceNotFoundException)",
    }
    invokes = {
        token("eks.getClusters"): {"names": ["ours"]},
        OFFERINGS: {"instanceTypes": [], "locations": []},
    }
    asking.preview(invokes=invokes, commands=commands).refused(
        "is taken by a cluster", "master user postgres", "does not exist", "is not offered in this region"
    )


@pytest.mark.slow
def test_a_caller_who_may_not_ask_gets_a_warning_for_each_question(asking):
    denied = "An error occurred (AccessDeniedException)"
    lookups = ("Offerings", "Quota", "EngineVersion", "getClusters", "LogGroups", "RouteTables")
    commands = dict.fromkeys(("acm describe-certificate", "eks describe-addon-versions"), denied)
    said = "\n".join(asking.preview(fail=lookups, commands=commands).succeeded().warnings)
    assert set(re.findall(r"Allow the caller (\S+:\w+)", said)) == {
        "acm:DescribeCertificate",
        "ec2:DescribeInstanceTypeOfferings",
        "ec2:DescribeRouteTables",
        "eks:DescribeAddonVersions",
        "eks:ListClusters",
        "logs:DescribeLogGroups",
        "rds:DescribeDBEngineVersions",
        "servicequotas:GetServiceQuota",
    }
    allowed = json.loads(configuration_reads(Account("111122223333", "eu-west-1")))["Statement"][0]["Action"]
    assert all(
        any(fnmatch(action, each) for each in allowed) for action in re.findall(r"\b\w+:[A-Z]\w+", said)
    )
