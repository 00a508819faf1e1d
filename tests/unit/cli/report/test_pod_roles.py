"""A ServiceAccount's rights in AWS, as the report reads them from anyone's resources."""

import json

import pytest

from cli.offline.outcome import Resource
from cli.report.access import access_changes
from cli.report.pod_roles import pod_role_grants
from cli.report.routes import PlanSnapshot
from components.teams.secret_documents import read_policy

UNKNOWN, POLICY_ARN = "[unknown]", "arn:aws:iam::aws:policy/ReadOnlyAccess"
READING = {"Effect": "Allow", "Action": ["s3:List*", "s3:Get*"], "Resource": "bucket"}


def step(kind, name, *after, top="eks-platform:iam:PodRole", **inputs):
    type_ = f"aws:{kind}:{kind.partition('/')[2][0].upper()}{kind.partition('/')[2][1:]}"
    urn = f"urn:pulumi:dev::p::{top}${type_}::{name}"
    return Resource(urn, type_, name, "create", inputs, [each.urn for each in after])


def association(*after, role_arn=UNKNOWN):
    place = {"namespace": "shop", "serviceAccount": "web"}
    return step("eks/podIdentityAssociation", "web", *after, roleArn=role_arn, **place)


def inline(*statements, **options):
    return step(
        "iam/rolePolicy", "web", ROLE, role=UNKNOWN, policy=json.dumps({"Statement": statements}), **options
    )


ROLE, OTHER = (step("iam/role", name, namePrefix=name) for name in ("web", "other"))


def rights(*steps):
    grants = list(pod_role_grants(PlanSnapshot.after(steps)))
    assert {who for who, _ in grants} <= {"ServiceAccount shop/web"}
    return [what for _, what in grants]


def test_a_new_role_is_followed_by_its_dependencies_and_a_deployed_one_by_its_name():
    attached = [
        step("iam/rolePolicyAttachment", "new", ROLE, role=UNKNOWN, policyArn=POLICY_ARN),
        step("iam/rolePolicyAttachment", "others", OTHER, role=UNKNOWN, policyArn="others"),
        step("iam/rolePolicyAttachment", "old", role="web-123", policyArn="old"),
    ]
    assert rights(ROLE, OTHER, *attached, association(ROLE)) == [f"the IAM policy {POLICY_ARN}"]
    deployed = association(role_arn="arn:aws:iam::111122223333:role/path/web-123")
    assert rights(ROLE, OTHER, *attached, deployed) == ["the IAM policy old"]


def test_a_policy_of_the_stack_is_read_and_a_role_from_elsewhere_is_named():
    policy = step("iam/policy", "own", policy=json.dumps({"Statement": READING}))
    attached = step("iam/rolePolicyAttachment", "own", ROLE, policy, role=UNKNOWN, policyArn=UNKNOWN)
    assert rights(ROLE, policy, attached, association(ROLE)) == ["s3:Get*, s3:List* on bucket"]
    assert rights(association(role_arn="role/theirs")) == ["the IAM role role/theirs"]
    assert rights(ROLE, association(ROLE)) == []


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        (
            {"Effect": "Deny", "NotAction": "a:B", "NotResource": ["c"]},
            ["a denial of all but a:B on all but c"],
        ),
        (
            {"Action": "a:B", "Resource": "c", "Condition": {"StringNotEquals": {"k": ["x", "y"]}}},
            ["a:B on c, if k StringNotEquals x, y"],
        ),
    ],
)
def test_a_negation_stays_on_one_line(statement, expected):
    assert rights(ROLE, inline(statement), association(ROLE)) == expected


def test_a_document_that_is_unknown_or_a_controllers_is_only_named():
    unknown = step("iam/rolePolicy", "web", ROLE, role=UNKNOWN, policy=UNKNOWN)
    assert rights(ROLE, unknown, association(ROLE)) == [
        "the IAM policy web, whose text the plan does not show"
    ]
    ours = inline(*[READING] * 4, top="eks-platform:load-balancer:Controller")
    assert rights(ROLE, ours, association(ROLE)) == ["the platform's IAM policy web"]
    assert len(rights(ROLE, inline(*[READING] * 4), association(ROLE))) == 4


def test_one_more_secret_is_only_a_gain():
    first, second = (f"arn:aws:secretsmanager:eu-west-1:111122223333:secret:{name}-AbCdEf" for name in "ab")

    def side(*arns):
        statements = json.loads(read_policy(dict(enumerate(arns))))["Statement"]
        return PlanSnapshot.after([ROLE, inline(*statements), association(ROLE)])

    changes = access_changes(side(first), side(first, second))
    assert [(each.verb, second in each.what) for each in changes] == [("gains", True)] * 2
