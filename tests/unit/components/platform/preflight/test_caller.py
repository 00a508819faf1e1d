import pytest

from components.platform.preflight.caller import caller_problems
from tests.support.stacks import config_of, minimal, stack_of

CREATOR = {"bootstrapClusterCreatorAdminPermissions": True}


def session(role, account="111122223333"):
    return f"arn:aws:sts::{account}:assumed-role/{role}/ada"


def said(config, caller, previewing=False, creating=True):
    problems = caller_problems(stack_of(config).settings, caller, previewing=previewing, creating=creating)
    return " ".join(map(str, problems))


@pytest.mark.parametrize("role", ["deployer", "platform-admins"])
def test_an_admin_may_deploy_workloads(role):
    assert said(config_of("dev"), session(role)) == ""


def test_a_session_matches_a_role_whose_path_it_has_lost():
    assert said(config_of("everything"), session("AWSReservedSSO_Admin_0123456789abcdef")) == ""


@pytest.mark.parametrize("role", ["orders-team", "auditors", "preview", "stranger"])
def test_anyone_else_may_not(role):
    assert "could not manage the workloads" in said(config_of("dev"), session(role))


def test_the_preview_role_may_preview():
    assert said(config_of("dev"), session("preview"), previewing=True) == ""


def test_anyone_in_the_account_may_deploy_a_bare_cluster():
    assert said(minimal(), session("stranger")) == ""
    assert "credentials are for account 999922223333" in said(minimal(), session("deployer", "999922223333"))


def test_with_creator_admin_the_deployer_must_be_the_creator():
    assert "only the creator gets access" in said(minimal(**CREATOR), session("stranger"))
    assert said(minimal(**CREATOR), session("stranger"), creating=False) == ""


def test_the_creator_may_not_be_declared_again():
    access = [{"principalArn": "arn:aws:iam::111122223333:role/ops", "grant": "admin"}]
    assert "would refuse twice" in said(
        minimal(**CREATOR, deployerRoleArn=None, access=access), session("ops")
    )
