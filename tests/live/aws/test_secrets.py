"""An account's secrets in a local AWS: the look-ups through the real AWS CLI, and what its role may read."""

import json
import os

import pytest

from components.base.checks.deployed import Deployed
from components.platform.context import StackContext
from components.teams.secret_lookups import secret_problems
from tests.live.ministack import ACCOUNT, REGION, ministack
from tests.live.provider.calls import Recorder
from tests.live.provider.iam import allows, denied, preview_role_statements
from tests.live.tools import tool
from tests.support.stacks import DEPLOYER, minimal, plan_of, stack_of

READ = "secretsmanager:GetSecretValue"


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with ministack(tmp_path_factory.mktemp("secrets")) as port, Recorder(port, ACCOUNT).serving() as recorder:
        yield recorder


def create(aws, name, **value):
    return aws.client("secretsmanager").create_secret(Name=name, **value)["ARN"]


def config(**secrets_by_team):
    teams = {name: {"serviceAccounts": {"web": {"secrets": each}}} for name, each in secrets_by_team.items()}
    return minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"namespaces": teams}


def test_the_look_ups_find_each_fault_and_read_no_value(aws, monkeypatch):
    secrets = {
        name: create(aws, f"prod-{name}", SecretString="hunter2") for name in ("good", "gone", "stripe")
    }
    aws.client("secretsmanager").delete_secret(SecretId=secrets["gone"])
    secrets["absent"] = secrets["good"].replace("good", "none")
    secrets["stripe"] = secrets["stripe"][:-7]
    for name, value in (aws.environment | {"PATH": f"{tool('aws').parent}{os.pathsep}{os.defpath}"}).items():
        monkeypatch.setenv(name, value)

    context = StackContext.of(stack_of(config(shop=secrets)), Deployed(), "dev", DEPLOYER)
    problems = secret_problems(context.settings.namespaces, context)
    assert {each.path[-1]: each.message.split(".")[0].split(",")[0] for each in problems} == {
        "gone": "is scheduled for deletion",
        "stripe": "lacks its last six characters",
        "absent": "does not exist",
    }
    assert ({call.operation for call in aws.calls}, aws.faults) == ({"DescribeSecret"}, [])
    preview_role = preview_role_statements(ACCOUNT, REGION)
    assert denied(preview_role, aws.calls, ACCOUNT) == set()
    assert not allows(preview_role, READ, secrets["good"])


def test_a_role_reads_its_own_secret_and_no_other(aws):
    own, others = create(aws, "shop/key"), create(aws, "bank/key")
    alike = create(aws, own.rpartition(":")[2])
    plan = plan_of(config(shop={"key": own}, bank={"key": others}))
    statements = json.loads(plan.one("RolePolicy", "shop_web").inputs["policy"])["Statement"]
    assert [allows(statements, READ, arn) for arn in (own, others, alike)] == [True, False, False]
    assert allows(statements, "secretsmanager:DescribeSecret", own)
    assert not allows(statements, "secretsmanager:PutSecretValue", own)

    key = aws.client("kms").create_key()["KeyMetadata"]["Arn"]
    service = {"kms:ViaService": f"secretsmanager.{REGION}.amazonaws.com"}
    context = "kms:EncryptionContext:SecretARN"
    requests = service | {context: own}, service | {context: others}, {context: own}
    assert [allows(statements, "kms:Decrypt", key, each) for each in requests] == [True, False, False]
