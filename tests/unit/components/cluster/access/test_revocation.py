"""What a stack file seems to take away from someone, and does not."""

import pytest

from components import AccessPolicy
from tests.support.deployed import redeployed
from tests.support.existing import role
from tests.support.stacks import minimal
from tests.support.verdict import edited

BILLING = minimal(publicAccessCidrs=["203.0.113.0/24"]) | {"namespaces": {"billing": {}, "orders": {}}}
DROP = {"namespaces.billing": None}
LINE = {"key": "namespaces.billing", "old": "declared", "new": "removed"}


def grant(policy, *namespaces, **more):
    policies = [{"name": f"AmazonEKS{policy}Policy", **({"namespaces": namespaces} if namespaces else {})}]
    return {"cluster.access": [{"principalArn": role("team"), "policies": policies, **more}]}


@pytest.mark.parametrize(
    ("granted", "holder"),
    [
        (grant("Edit", "billing"), role("team")),
        (grant("Admin", "orders", "bill*"), role("team")),
        (grant("SecretReader", "billing"), role("team")),
        (
            {
                "cluster.groups.a": {
                    "namespaces": ["billing"],
                    "rules": [{"resources": ["secrets"], "verbs": ["get"]}],
                }
            },
            "the group a",
        ),
        (
            {
                "cluster.groups.a": {
                    "namespaces": ["billing"],
                    "rules": [{"resources": ["pods"], "verbs": ["delete"]}],
                }
            },
            "the group a",
        ),
    ],
)
def test_a_team_that_is_dropped_while_its_grant_stays_needs_an_acknowledgement(granted, holder):
    before = edited(granted, BILLING)
    redeployed(before, DROP).refused("namespaces.billing: from declared to removed", f"access of {holder}.")
    kept = DROP | {"acknowledge": [LINE], "cluster.podSecurity.billing": "restricted"}
    assert "is unused" not in redeployed(before, kept).accepted().warned
    redeployed(before, DROP | {"cluster.access": None, "cluster.groups": None}).accepted()


def test_a_grant_that_code_makes_counts_too():
    def then(platform):
        policy = AccessPolicy(name="AmazonEKSEditPolicy", namespaces=["billing"])
        platform.cluster.grant(role("team"), policies=[policy])

    redeployed(BILLING, DROP, then=then).refused(f"access of {role('team')}")


def test_a_view_is_named_once_and_a_grant_elsewhere_not_at_all():
    assert (
        redeployed(edited(grant("View", "billing"), BILLING), DROP).accepted().warned.count("still look") == 1
    )
    for granted in grant("Edit", "orders"), grant("View"):
        assert "billing" not in redeployed(edited(granted, BILLING), DROP).accepted().warned


def test_a_username_can_be_changed_but_not_just_removed():
    before = edited(grant("View", username="ops"), minimal())
    redeployed(before, grant("View")).refused(f"username ops of {role('team')}", "EKS keeps that username")
    for edits in grant("View", username="audit"), {"cluster.access": None}, {}:
        redeployed(before, edits).accepted()
