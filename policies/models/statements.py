"""Where AWS resources hold a policy, and whom its statements admit."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..field import Field
from ..resource import Resource
from .addresses import too_wide

ROLE = "aws:iam/role:Role"
IDENTITY_POLICIES = {
    "aws:iam/policy:Policy": "policy",
    "aws:iam/rolePolicy:RolePolicy": "policy",
    "aws:iam/userPolicy:UserPolicy": "policy",
    "aws:iam/groupPolicy:GroupPolicy": "policy",
    "aws:ssoadmin/permissionSetInlinePolicy:PermissionSetInlinePolicy": "inlinePolicy",
}
KEY_POLICIES = {
    "aws:kms/key:Key": "policy",
    "aws:kms/keyPolicy:KeyPolicy": "policy",
    "aws:kms/externalKey:ExternalKey": "policy",
    "aws:kms/replicaKey:ReplicaKey": "policy",
    "aws:kms/replicaExternalKey:ReplicaExternalKey": "policy",
}
# Omits VPC endpoints, file systems and APIs, where `Principal: *` is normal.
RESOURCE_POLICIES = {
    "aws:s3/bucket:Bucket": "policy",
    "aws:s3/bucketV2:BucketV2": "policy",
    "aws:s3/bucketPolicy:BucketPolicy": "policy",
    "aws:ecr/repositoryPolicy:RepositoryPolicy": "policy",
    "aws:ecr/registryPolicy:RegistryPolicy": "policy",
    "aws:ecr/repositoryCreationTemplate:RepositoryCreationTemplate": "repositoryPolicy",
    "aws:sqs/queue:Queue": "policy",
    "aws:sqs/queuePolicy:QueuePolicy": "policy",
    "aws:sns/topic:Topic": "policy",
    "aws:sns/topicPolicy:TopicPolicy": "policy",
    "aws:secretsmanager/secret:Secret": "policy",
    "aws:secretsmanager/secretPolicy:SecretPolicy": "policy",
}
POLICY_KEYS = IDENTITY_POLICIES | KEY_POLICIES | RESOURCE_POLICIES

# Conditions that hold for nearly every request, and so limit nothing.
_UNRESTRICTIVE_KEYS = ("aws:securetransport", "aws:requestedregion", "aws:currenttime", "kms:viaservice")
CALLER_KEY = re.compile(
    r"aws:(principal(arn|account|orgid|orgpaths|servicename(slist)?)|userid"
    r"|source(arn|account|orgid|orgpaths|owner))|kms:calleraccount"
)
CALLER_OR_NETWORK_KEY = re.compile(
    rf"{CALLER_KEY.pattern}|aws:(source(vpc|vpcarn|vpce|ip)|vpce(account|orgid|orgpaths))"
    r"|s3:dataaccesspoint(account|arn)"
)
_ANY_ID = re.compile(r"((o|vpce?)-)?[*?]+(/\*)?")

Condition = tuple[str, str, list[str]]
"""The operator, the key in lower case, and the values."""


def policies_in(resource: Resource) -> list[Field]:
    """For a role, returns the inline policies but not the trust policy."""
    if resource.kind == ROLE:
        return [inline["policy"] for inline in resource["inlinePolicies"]]
    return [resource[POLICY_KEYS[resource.kind]]]


def allow_statements(policy: Field) -> Iterator[Field]:
    return (statement for statement in policy.json()["Statement"] if statement["Effect"].text() != "Deny")


def conditions(statement: Field) -> list[Condition]:
    return [
        (operator, key.lower(), values.texts())
        for operator, keys in statement["Condition"].items()
        for key, values in keys.items()
    ]


def restrictions(statement: Field) -> list[Condition]:
    return [
        (operator, key, values)
        for operator, key, values in conditions(statement)
        if not re.search("Not|IfExists$", operator) and key not in _UNRESTRICTIVE_KEYS and "*" not in values
    ]


def names_anyone(statement: Field) -> bool:
    return "*" in (*statement["Principal"].texts(), *statement["Principal.AWS"].texts())


def admits_anyone(statement: Field, policy: Field, by: re.Pattern[str]) -> bool:
    """Whether it names everyone, and neither it nor a Deny narrows that by a key that matches `by`."""
    if not names_anyone(statement):
        return False
    clauses = conditions(statement)
    # A policy that is given as a mapping can be unknown in parts. Reading them has recorded that.
    if statement["Condition"].unknown or any(keys.unknown for _, keys in statement["Condition"].items()):
        return False
    required = {key for operator, key, values in clauses if operator == "Null" and values == ["false"]}
    for operator, key, values in restrictions(statement):
        # ForAllValues also holds for a request that lacks the key.
        restricts = operator != "Null" and (not operator.startswith("ForAllValues") or key in required)
        if restricts and by.fullmatch(key) and _are_narrow(key, values):
            return False
    return not any(_denies_outsiders(other, statement, by) for other in policy.json()["Statement"])


def _are_narrow(key: str, values: list[str]) -> bool:
    return not (too_wide(values) if key == "aws:sourceip" else any(map(_matches_any_account, values)))


def _matches_any_account(value: str) -> bool:
    if not value.startswith("arn:"):
        return bool(_ANY_ID.fullmatch(value))
    _, _, service, _, account, name = [*value.split(":", 5), *"*****"][:6]
    if re.fullmatch(r"[^*?]+", account):
        return False
    # A bucket's name has one owner in all of AWS, as has any name in an ARN with no account.
    owned = not account or (service == "s3" and not name.startswith("accesspoint/"))
    return not owned or bool(re.search("[*?]", name.partition("/")[0]))


def _denies_outsiders(denial: Field, grant: Field, by: re.Pattern[str]) -> bool:
    if denial["Effect"].text() != "Deny" or not names_anyone(denial):
        return False
    exceptions = [
        (operator, key, values)
        for operator, key, values in conditions(denial)
        if key not in ("aws:principalisawsservice", "aws:viaawsservice") or values != ["false"]
    ]
    return (
        bool(exceptions)
        and all("Not" in operator and by.fullmatch(key) for operator, key, _ in exceptions)
        and all(_are_narrow(key, values) for _, key, values in exceptions)
        and all(_includes(denial[key], grant[key]) for key in ("Action", "Resource"))
        and not (denial["NotAction"] or denial["NotResource"])
    )


def _includes(patterns: Field, names: Field) -> bool:
    globs = [pattern.lower() for pattern in patterns.texts()]
    if patterns.absent and names.absent:  # A repository's policy has no Resource.
        return True
    return all(any(fnmatchcase(name.lower(), glob) for glob in globs) for name in names.texts() or ["*"])
