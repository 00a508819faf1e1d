"""The offline preview's table of what forces a replacement, against the provider's own plans."""

import pytest

from cli.offline.standins.replacements import AWS

from .edits import changed, edit_of, value_at
from .translation import paths

DATABASE = "aws:rds/instance:Instance"
# Types in the table that only a user's additions to the program would register.
NOT_REGISTERED = {
    "aws:ec2/vpcEndpoint:VpcEndpoint": {"vpcId": "vpc-0", "serviceName": "com.amazonaws.eu-west-1.s3"},
    "aws:iam/policy:Policy": {"policy": '{"Version": "2012-10-17", "Statement": []}'},
    "aws:kms/alias:Alias": {"name": "alias/one", "targetKeyId": "key"},
    "aws:vpc/securityGroupEgressRule:SecurityGroupEgressRule": {
        "securityGroupId": "sg-0",
        "ipProtocol": "-1",
        "cidrIpv4": "10.0.0.0/16",
    },
}
# These are set to the only value that they could have.
FIXED = {"egress", "ingress", "encryptionConfig.resources"}
UNEDITED = "nothing"


@pytest.fixture(scope="module")
def planned(tofu, registered):
    """The provider's action for an edit of each input that we set or list: `{(type, path): action}`."""
    edits = {}
    for token, listed in AWS.items():
        ours = [inputs for kind, inputs in registered.values() if kind == token] or [NOT_REGISTERED[token]]
        edits[token, UNEDITED] = ours[0], ours[0]
        for path in {
            *listed,
            *(path for inputs in ours for path in paths(tofu.block(token), inputs)),
        } - FIXED:
            base = next((inputs for inputs in ours if value_at(inputs, path) is not None), ours[0])
            edits[token, path] = edit_of(token, base, path)
    restored = edits[DATABASE, "snapshotIdentifier"][0]
    edits[DATABASE, UNEDITED] = restored, changed(restored, "snapshotIdentifier", None)
    before, after = ({key: (key[0], pair[side]) for key, pair in edits.items()} for side in (0, 1))
    return tofu.edit(before, after)


def disagreements(table, planned):
    return {
        f"{token} {path}": action
        for (token, path), action in planned.items()
        if path != UNEDITED and action != ("replace" if path in table[token] else "update")
    }


def test_the_table_has_every_type_of_the_platform(registered):
    assert {kind for stack, kind, _ in registered if stack != "bootstrap"} <= AWS.keys()


def test_with_no_edit_or_with_the_snapshot_forgotten_nothing_is_replaced(planned):
    assert [token for token in AWS if planned[token, UNEDITED] == "replace"] == []


def test_listed_inputs_replace_and_all_others_that_we_set_update(planned):
    assert disagreements(AWS, planned) == {}


def test_control_a_missing_and_a_surplus_entry_are_found(planned):
    wrong = AWS | {DATABASE: {*AWS[DATABASE], "instanceClass"} - {"kmsKeyId"}}
    assert disagreements(wrong, planned) == {
        f"{DATABASE} instanceClass": "update",
        f"{DATABASE} kmsKeyId": "replace",
    }
