import pulumi
import pytest

from components.cluster.lookups import principal_problems, version_problems
from components.cluster.settings.cluster import ClusterSettings
from tests.support.mocks import register
from tests.support.stacks import DEPLOYER

IAM = "arn:aws:iam::111122223333"
ROLES, USERS = "aws:iam/getRoles:getRoles", "aws:iam/getUsers:getUsers"
ACCOUNT = {
    ROLES: {"arns": [DEPLOYER, f"{IAM}:role/teams/Orders", f"{IAM}:role/auditors"]},
    USERS: {"arns": [f"{IAM}:user/break-glass"]},
}


def problems(*arns, existing=(), invokes=ACCOUNT, **cluster):
    access = [{"principalArn": arn, "grant": "admin"} for arn in arns]
    settings = ClusterSettings.parse(
        {"version": "1.36", "deployerRoleArn": DEPLOYER, "access": access, **cluster}
    )
    found = []
    register(lambda: found.extend(principal_problems(settings, "111122223333", existing)), invokes=invokes)
    return [str(problem) for problem in found]


def test_principals_that_exist_pass_and_so_do_those_of_other_accounts():
    arns = f"{IAM}:role/teams/Orders", f"{IAM}:user/break-glass", "arn:aws:iam::444455556666:role/guests"
    assert problems(*arns) == []


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("role/auditor", f"no such role. Create it first, or use {IAM}:role/auditors"),
        ("role/break-glass", "no such role. Create it first, or use one that exists"),
        ("user/breakglass", f"no such user. Create it first, or use {IAM}:user/break-glass"),
        ("role/Orders", f"path or case. Use {IAM}:role/teams/Orders"),
        ("role/teams/orders", f"path or case. Use {IAM}:role/teams/Orders"),
    ],
)
def test_a_principal_that_iam_does_not_know_is_refused_with_the_nearest(name, ending):
    (problem,) = problems(f"{IAM}:{name}")
    assert problem.startswith("access[0].principalArn")
    assert problem.endswith(ending)


def test_the_deployer_and_the_preview_role_must_exist_too():
    found = problems(deployerRoleArn=f"{IAM}:role/deploy", previewRoleArn=f"{IAM}:role/preview")
    assert [problem.split()[0] for problem in found] == ["deployerRoleArn", "previewRoleArn"]


def test_iam_is_not_asked_about_entries_that_exist():
    gone = f"{IAM}:role/gone"
    assert problems(gone, existing=[gone]) == []
    asked = []
    assert problems(gone, existing=[gone, DEPLOYER], invokes=dict.fromkeys(ACCOUNT, asked.append)) == []
    assert asked == []


def test_a_caller_who_may_not_list_roles_is_warned_and_users_are_still_checked(monkeypatch):
    warnings = []
    monkeypatch.setattr(pulumi.log, "warn", warnings.append)
    denied = ACCOUNT | {ROLES: lambda _: ({}, [("", "AccessDenied")])}
    (problem,) = problems(f"{IAM}:role/typo", f"{IAM}:user/typo", invokes=denied)
    assert "no such user" in problem
    (warning,) = warnings
    assert "iam:ListRoles" in warning
    assert "AccessDenied" in warning


@pytest.mark.parametrize(("running", "refused"), [(None, True), ("1.35", True), ("1.36", False)])
def test_a_version_with_no_add_ons_is_refused_unless_it_runs_already(running, refused):
    settings, found = ClusterSettings.parse({"version": "1.36", "deployerRoleArn": DEPLOYER}), []
    nothing = {"aws:eks/getAddonVersion:getAddonVersion": lambda _: ({}, [("", "empty result")])}
    register(lambda: found.extend(version_problems(settings, running)), invokes=nothing)
    assert ["describe-cluster-versions" in str(problem) for problem in found] == [True] * refused
