"""Arguments of `aws.iam.getPolicyDocument`, which a live test puts to the real provider too."""

import json


def document(*statements, **top):
    return json.dumps({"Statement": list(statements), **top})


def who(type, *identifiers):
    return {"type": type, "identifiers": list(identifiers)}


def when(test, variable, *values):
    return {"test": test, "variable": variable, "values": list(values)}


ACCEPTED = {
    "nothing": {},
    "lists": {
        "policyId": "ours",
        "statements": [
            {"sid": "One", "actions": ["s3:Get*"], "resources": ["*"]},
            {"effect": "Deny", "notActions": ["a:A", "c:C", "b:B", "a:A"], "notResources": ["y", "Z", "x"]},
            {"actions": [], "resources": ["home/&{aws:username}", "home/%", "home/$a", "<é>&\u2028"]},
        ],
    },
    "principals": {
        "statements": [
            {"principals": [who("*", "*")]},
            {"principals": [who("AWS", "*")]},
            {
                "principals": [who("Service", "a", "b"), who("AWS", "&{x}")],
                "notPrincipals": [who("AWS", "c")],
            },
        ]
    },
    "conditions": {
        "statements": [
            {
                "conditions": [
                    when("StringLike", "s3:prefix", "z", "", "&{aws:username}", "z"),
                    when("Bool", "b", "true"),
                    when("Bool", "a", "false"),
                    when("Null", "none"),
                ]
            }
        ]
    },
    "old version": {"version": "2008-10-17", "statements": [{"actions": ["a:A"]}]},
    "merged": {
        "version": "2008-10-17",
        "sourcePolicyDocuments": [
            document(
                {"Sid": "A", "Action": "a:A"}, {"Action": ["only:One"]}, Version="2012-10-17", Id="first"
            ),
            document({"Sid": "B", "Effect": "Allow", "Action": ["a:A", "b:B"], "Resource": []}),
        ],
        "statements": [{"sid": "C", "actions": ["c:C"]}, {"sid": "A", "effect": "Deny"}],
        "overridePolicyDocuments": [document({"Sid": "C", "Action": "new:C"}, {"Sid": "D"}, Id="last")],
    },
    "normalised": {
        "sourcePolicyDocuments": [
            document(
                {"Principal": "*", "Unheard": 1, "effect": "Deny"},
                {"Principal": {"Service": ["a", "c", "b"], "AWS": ["one"]}, "Resource": "&{kept}"},
                {"Condition": {"Bool": {"b": True, "a": ["x"]}, "NumericEquals": {"n": 1}}},
            )
        ]
    },
}
# The provider orders blocks of one type or key by a hash, and we by their text.
ACCEPTED_IN_ANY_ORDER = {
    "repeated": {
        "statements": [
            {
                "principals": [who("AWS", "a"), who("AWS", "b", "c"), who("AWS", "a")],
                "conditions": [when("StringLike", "k", "a"), when("StringLike", "k", "b", "c")],
            }
        ]
    }
}
REFUSED = {
    "same Sid": {"statements": [{"sid": "A"}, {"sid": "A"}]},
    "have the same Sid": {"sourcePolicyDocuments": [document({"Sid": "A"})] * 2},
    "neither Allow nor Deny": {"statements": [{"effect": "allow"}]},
    "its version": {"version": "2024-01-01"},
    "variables": {"version": "2008-10-17", "statements": [{"resources": ["&{a}"]}]},
    "overridePolicyDocuments[0]": {"overridePolicyDocuments": ["{"]},
    "has no type": {"statements": [{"principals": [{"identifiers": ["a"]}]}]},
}
