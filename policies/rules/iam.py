"""IAM and KMS"""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from ..field import Field
from ..models.iam_actions import takes_no_resource
from ..models.statements import (
    CALLER_KEY,
    IDENTITY_POLICIES,
    KEY_POLICIES,
    POLICY_KEYS,
    ROLE,
    admits_anyone,
    allow_statements,
    policies_in,
    restrictions,
)
from ..resource import Resource
from ..rule import Findings, rule

KEY = "aws:kms/key:Key"
POLICIES = (ROLE, *IDENTITY_POLICIES)
ATTACHMENTS = (
    "aws:iam/rolePolicyAttachment:RolePolicyAttachment",
    "aws:iam/userPolicyAttachment:UserPolicyAttachment",
    "aws:iam/groupPolicyAttachment:GroupPolicyAttachment",
    "aws:iam/policyAttachment:PolicyAttachment",
    "aws:iam/rolePolicyAttachmentsExclusive:RolePolicyAttachmentsExclusive",
    "aws:iam/userPolicyAttachmentsExclusive:UserPolicyAttachmentsExclusive",
    "aws:iam/groupPolicyAttachmentsExclusive:GroupPolicyAttachmentsExclusive",
    "aws:ssoadmin/managedPolicyAttachment:ManagedPolicyAttachment",
    "aws:ssoadmin/managedPolicyAttachmentsExclusive:ManagedPolicyAttachmentsExclusive",
)
# These can take a resource, but only read configuration or carry telemetry.
LOW_RISK = re.compile(
    r"[\w-]+:(describe|list).*|(iam|route53|servicequotas|shield|tag|waf[\w-]*):get.*"
    r"|ec2:get(coippoolusage|securitygroupsforvpc)|cloudwatch:(get|put)metric\w*|xray:put\w*"
)
# The AWS Load Balancer Controller learns these resources at run time. Its own policy leaves them open.
LOAD_BALANCING = re.compile(
    r"ec2:((authorize|revoke)securitygroupingress|createsecuritygroup)"
    r"|elasticloadbalancing:((create|delete|modify)(listener|rule)|(add|remove)listenercertificates"
    r"|setrulepriorities|setwebacl)|waf[\w-]*:(dis)?associatewebacl|shield:(create|delete)protection"
)
ESCALATING = (
    "iam:AddUserToGroup",
    "iam:AttachGroupPolicy",
    "iam:AttachRolePolicy",
    "iam:AttachUserPolicy",
    "iam:CreateAccessKey",
    "iam:CreateLoginProfile",
    "iam:CreatePolicyVersion",
    "iam:PassRole",
    "iam:PutGroupPolicy",
    "iam:PutRolePolicy",
    "iam:PutUserPolicy",
    "iam:SetDefaultPolicyVersion",
    "iam:UpdateAssumeRolePolicy",
    "iam:UpdateLoginProfile",
    "sts:AssumeRole",
    "eks:AssociateAccessPolicy",
    "eks:CreateAccessEntry",
    "kms:PutKeyPolicy",
    "s3:PutBucketPolicy",
)
_READ = re.compile(r"[\w-]+:(batch)?(describe|get|list|lookup|search|view)")
_EVERY_RESOURCE = re.compile(r"\*+|arn:[^:]*:[^:]*:[^:]*:[^:]*:\*+(/\*+)?")
_EVERY_IDENTITY = re.compile(r"arn:[^:]*:(iam|\*):[^:]*:[^:]*:(role|user|group|policy)/\*+")
_BROAD_POLICY = re.compile(r":aws:policy/(.*/)?(AdministratorAccess|PowerUserAccess|\w*FullAccess\w*)$")
_STATEMENT_KEYS = {"Sid", "Effect", "Condition"} | {
    f"{negation}{key}" for key in ("Principal", "Action", "Resource") for negation in ("", "Not")
}
_PLACEHOLDER = re.compile(r"offline-[0-9a-f]{12}")
_ANY_OWNER = re.compile(r"(repo:|system:serviceaccount:)?[^:/]*[*?]")
_WHOLE_ACCOUNT = re.compile(r"[0-9]{12}|arn:[^:]*:iam::[0-9]{12}:root")
_WITHIN_ACCOUNT_KEY = re.compile(
    r"aws:(principalarn|principaltag/.*|userid|username|multifactorauth\w+|sourceidentity)|sts:externalid"
)


@rule(*POLICIES)
def iam_no_wildcard_actions(resource: Resource) -> Findings:
    """No IAM policy allows every action, or every action of a service."""
    for statement in _grants(resource):
        if statement["NotAction"]:
            yield statement["NotAction"].problem("allows all that it does not list. Use Action.")
        for action in statement["Action"]:
            if not action.text().rpartition(":")[2].strip("*"):
                yield action.problem("is a wildcard. List the actions in use.")


@rule(*POLICIES)
def iam_no_wildcard_resources(resource: Resource) -> Findings:
    """An IAM action that changes something or reads data is limited to named resources, or by a condition.
    Some actions do not support resource-level permissions: of those, a read passes and any other gets a
    warning."""
    for statement in _grants(resource):
        if _covers(statement, _EVERY_RESOURCE) and not restrictions(statement):
            for action in statement["Action"]:
                name = action.text().lower()
                if LOW_RISK.fullmatch(name) or LOAD_BALANCING.fullmatch(name):
                    continue
                if not takes_no_resource(name):
                    yield action.problem("is allowed on every resource. List ARNs, or add a Condition.")
                elif not _READ.match(name):
                    yield action.warning(
                        "takes no resource and is not named as a read, so it may change the whole account. "
                        "Remove it unless it is needed, or add a Condition."
                    )


@rule(*POLICIES)
def iam_no_escalation(resource: Resource) -> Findings:
    """No IAM policy lets its holder grant itself more permissions, or assume every role."""
    for statement in _grants(resource):
        everything = _covers(statement, _EVERY_RESOURCE) or _covers(statement, _EVERY_IDENTITY)
        if everything and not restrictions(statement):
            for action in statement["Action"]:
                pattern = action.text().lower()
                if name := next((n for n in ESCALATING if fnmatchcase(n.lower(), pattern)), None):
                    yield action.problem(f"allows {name} on anything. List ARNs, or add a Condition.")


@rule(ROLE, *ATTACHMENTS)
def iam_no_broad_managed_policies(resource: Resource) -> Findings:
    """AdministratorAccess, PowerUserAccess and the FullAccess policies are not attached."""
    keys = ("policyArn", "policyArns", "managedPolicyArn", "managedPolicyArns")
    for arn in (arn for key in keys for arn in resource[key]):
        if _BROAD_POLICY.search(arn.text()):
            yield arn.problem("grants a whole service or more. Attach a policy with the actions in use.")


@rule(ROLE)
def iam_role_trust(role: Resource) -> Findings:
    """A role's trust policy names its principals. If it trusts an OIDC provider, it also names the subjects
    that may assume the role."""
    for statement in allow_statements(role["assumeRolePolicy"]):
        yield from _open_to_anyone(statement, role["assumeRolePolicy"])
        federated = statement["Principal.Federated"].texts()
        if any(":saml-provider/" not in provider for provider in federated):
            conditions = restrictions(statement)
            subjects = [value for _, key, values in conditions if key.endswith(":sub") for value in values]
            if not subjects or any(map(_ANY_OWNER.match, subjects)):
                yield statement["Condition"].problem(
                    "lets other people's identities at the provider assume the role. "
                    "Require a :sub that names the repository's owner or the namespace."
                )


@rule(ROLE, advisory="That account's own IAM policies still decide who may assume the role.")
def iam_role_trusts_account(role: Resource) -> Findings:
    """A role that trusts a whole AWS account also has a condition on the principal's ARN or tags, on MFA or
    on an external ID."""
    for statement in allow_statements(role["assumeRolePolicy"].known()):
        if not any(_WITHIN_ACCOUNT_KEY.fullmatch(key) for _, key, _ in restrictions(statement)):
            for principal in statement["Principal.AWS"]:
                if _WHOLE_ACCOUNT.fullmatch(principal.text()):
                    yield principal.problem("is a whole account. Name its roles, or add a Condition.")


@rule(ROLE, *POLICY_KEYS)
def iam_policy_readable(resource: Resource) -> Findings:
    """A policy document is a JSON object with its statements under `Statement`, so that the other rules can
    read it."""
    for policy in filter(None, map(Field.known, (resource["assumeRolePolicy"], *policies_in(resource)))):
        document = policy.json()
        keys = {key for key, _ in document.items()}
        if not document.is_mapping and _PLACEHOLDER.fullmatch(policy.text()):
            yield policy.warning("is a placeholder of the offline preview. Give its value in offline.yaml.")
        elif not document.is_mapping:
            yield policy.problem("is not a JSON object. Build it with json.dumps or get_policy_document.")
        elif "Statement" not in keys and keys - {"Version", "Id"}:
            yield policy.problem("has no key Statement. Spell it so, with the capital.")
        else:
            for statement in map(Field.known, document["Statement"].known()):
                if not (statement.absent or statement.is_mapping):
                    yield statement.problem("is not a statement. Give an object with Effect and Action.")
                elif not _STATEMENT_KEYS.issuperset(key for key, _ in statement.items()):
                    known = ", ".join(sorted(_STATEMENT_KEYS))
                    yield statement.problem(f"has a key that AWS refuses. Use only these, spelt so: {known}.")


@rule("aws:iam/accessKey:AccessKey")
def iam_no_access_keys(key: Resource) -> Findings:
    """The stack creates no IAM access key. Workloads get credentials from a role, since a key never
    expires."""
    yield key.inputs.problem("This is a long-lived access key. Use Pod Identity or an OIDC role.")


@rule(KEY)
def kms_rotation(key: Resource) -> Findings:
    """A KMS key has automatic rotation on, if its type supports that."""
    symmetric = key["customerMasterKeySpec"].text("SYMMETRIC_DEFAULT") == "SYMMETRIC_DEFAULT"
    if symmetric and not key["customKeyStoreId"] and not key["enableKeyRotation"].flag():
        yield key["enableKeyRotation"].problem("is off. Set it to true.")


@rule(*KEY_POLICIES)
def kms_key_policy(key: Resource) -> Findings:
    """A KMS key policy is not open to every AWS account, and does not bypass the check that keeps its owner
    from being locked out."""
    for statement in allow_statements(key["policy"]):
        yield from _open_to_anyone(statement, key["policy"])
    if (bypass := key["bypassPolicyLockoutSafetyCheck"]).flag():
        yield bypass.problem("can leave the key unmanageable. Remove it.")


def _grants(resource: Resource) -> Iterator[Field]:
    return (statement for policy in policies_in(resource) for statement in allow_statements(policy))


def _covers(statement: Field, wildcard: re.Pattern[str]) -> bool:
    return bool(statement["NotResource"]) or any(map(wildcard.fullmatch, statement["Resource"].texts()))


def _open_to_anyone(statement: Field, policy: Field) -> Findings:
    if statement["NotPrincipal"]:
        yield statement["NotPrincipal"].problem("admits all that it does not list. Use Principal.")
    elif admits_anyone(statement, policy, CALLER_KEY):
        yield statement["Principal"].problem("admits any AWS account. Name the principals.")
