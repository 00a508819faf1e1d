"""What an AWS program shares, and with whom."""

from tests.unit.policies.harness import REMOVE, UNKNOWN, Document, fails, passes, warns

from .cases_aws import ACCOUNT, aws, grant, trust

BUCKET = "arn:aws:s3:::orders"
ADMINISTRATOR = "arn:aws:iam::aws:policy/AdministratorAccess"
BLOCKS = ("blockPublicAcls", "blockPublicPolicy", "ignorePublicAcls", "restrictPublicBuckets")
READ = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"{BUCKET}/*"}
DENY = {"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": [BUCKET, f"{BUCKET}/*"]}
ELSEWHERE = {"StringNotEquals": {"aws:SourceVpce": "vpce-1"}}
GROUPS = "http://acs.amazonaws.com/groups"
PUBLIC = "resource-policy-not-public"


def stating(*statements):
    return {"policy": Document(Statement=list(statements))}


def anyone_if(operator, key, value):
    return stating(READ | {"Condition": {operator: {key: value}}})


def opened(protocol, first, last):
    ports = {"protocol": protocol, "fromPort": first, "toPort": last}
    return {"ingress": [{**ports, "cidrBlocks": ["0.0.0.0/0"]}]}


PROGRAM = [
    aws("s3/Bucket", "bucket"),
    aws("s3/BucketPolicy", "shared", **stating(READ | {"Principal": {"AWS": f"{ACCOUNT}:role/team"}})),
    aws("s3/BucketPublicAccessBlock", "block", **dict.fromkeys(BLOCKS, True)),
    aws("s3/BucketAcl", "acl", acl="private"),
    aws("rds/Snapshot", "snapshot", sharedAccounts=["444455556666"]),
    aws("sns/TopicSubscription", "subscription", protocol="email"),
]

CASES = [
    fails("not-judged", "aws:lambda/function:Function", aws("lambda/Function", "function")),
    *(
        fails(PUBLIC, "admits anyone", aws(token, "open", **{key: stating(READ)["policy"]}))
        for token, key in {
            **dict.fromkeys(("s3/Bucket", "s3/BucketV2", "sqs/Queue", "sqs/QueuePolicy"), "policy"),
            **dict.fromkeys(("ecr/RepositoryPolicy", "sns/TopicPolicy", "secretsmanager/Secret"), "policy"),
            "ecr/RepositoryCreationTemplate": "repositoryPolicy",
        }.items()
    ),
    fails(PUBLIC, "admits anyone", shared=stating(READ | {"Principal": {"AWS": [ACCOUNT, "*"]}})),
    fails(PUBLIC, "admits anyone", shared={"policy": {"Statement": READ}}),
    fails(PUBLIC, "NotPrincipal", shared=grant("s3:GetObject", NotPrincipal={"AWS": f"{ACCOUNT}:root"})),
    *(
        fails(PUBLIC, "admits anyone", shared=anyone_if(*condition))
        for condition in (
            ("Bool", "aws:SecureTransport", "true"),
            ("StringLike", "aws:Referer", "https://example.com/*"),
            ("StringEquals", "s3:x-amz-acl", "bucket-owner-full-control"),
            ("StringLike", "aws:SourceVpc", "vpc-*"),
            ("IpAddress", "aws:SourceIp", ["0.0.0.0/1", "128.0.0.0/1"]),
            ("ArnLike", "aws:PrincipalArn", "arn:aws:iam::*:role/reader"),
            ("ArnLike", "aws:SourceArn", "arn:aws:s3:::*"),
            ("ArnLike", "aws:SourceArn", "arn:aws:sns:*"),
            ("StringNotEquals", "aws:PrincipalOrgID", "o-1"),
            ("StringEqualsIfExists", "aws:PrincipalOrgID", "o-1"),
            ("ForAllValues:StringLike", "aws:PrincipalOrgPaths", "o-1/*"),
            ("Null", "aws:PrincipalOrgID", "false"),
        )
    ),
    *(
        passes(PUBLIC, shared=anyone_if(*condition))
        for condition in (
            ("StringEquals", "aws:PrincipalOrgID", "o-1"),
            ("ForAnyValue:StringLike", "aws:PrincipalOrgPaths", "o-1/*"),
            ("StringEquals", "AWS:SourceOwner", "111122223333"),
            ("StringEquals", "aws:sourceVpce", ["vpce-1", "vpce-2"]),
            ("IpAddress", "aws:SourceIp", "203.0.113.0/24"),
            ("ArnLike", "aws:SourceArn", "arn:aws:s3:*:*:orders"),
            ("ArnLike", "aws:SourceArn", "arn:aws:sns:*:111122223333:*"),
            ("StringEquals", "s3:DataAccessPointAccount", "111122223333"),
        )
    ),
    warns(PUBLIC, "does not know its key", shared=anyone_if("StringEquals", "aws:PrincipalTag/team", "a")),
    warns(PUBLIC, "not known in preview", shared={"policy": UNKNOWN}),
    *(
        warns(PUBLIC, "not known in preview", shared={"policy": {"Statement": [READ | {"Condition": late}]}})
        for late in (UNKNOWN, {"ArnEquals": UNKNOWN}, {"ArnEquals": {"aws:SourceArn": UNKNOWN}})
    ),
    passes(PUBLIC, shared=stating(READ | {"Principal": {"Service": "cloudfront.amazonaws.com"}})),
    passes(PUBLIC, shared=stating(DENY | {"Condition": {"Bool": {"aws:SecureTransport": "false"}}})),
    passes(PUBLIC, shared=stating(READ, DENY | {"Condition": ELSEWHERE})),
    *(
        fails(PUBLIC, "admits anyone", shared=stating(READ, DENY | {"Condition": ELSEWHERE} | less))
        for less in (
            {"Action": "s3:PutObject"},
            {"Resource": f"{BUCKET}/private/*"},
            {"Condition": ELSEWHERE | {"Bool": {"aws:SecureTransport": "false"}}},
        )
    ),
    fails("s3-no-public-acl", "acl is public", acl={"acl": "public-read"}),
    fails("s3-no-public-acl", "acl is public", bucket={"acl": "authenticated-read"}),
    fails("s3-no-public-acl", "acl is public", aws("s3/BucketObjectv2", "page", acl="public-read")),
    fails("s3-no-public-acl", "grants[0].uri", bucket={"grants": [{"uri": f"{GROUPS}/global/AllUsers"}]}),
    fails(
        "s3-no-public-acl",
        "grantee.uri",
        acl={"accessControlPolicy.grants": [{"grantee": {"uri": f"{GROUPS}/global/AuthenticatedUsers"}}]},
    ),
    passes("s3-no-public-acl", bucket={"grants": [{"uri": f"{GROUPS}/s3/LogDelivery"}, {"id": "0a"}]}),
    fails("s3-public-access-blocked", "blockPublicPolicy is off", block={"blockPublicPolicy": REMOVE}),
    fails("snapshot-not-public", "sharedAccounts[1]", snapshot={"sharedAccounts": ["444455556666", "all"]}),
    fails("snapshot-not-public", "group", aws("ec2/AmiLaunchPermission", "image", group="all")),
    passes("snapshot-not-public", aws("ec2/AmiLaunchPermission", "image", accountId="444455556666")),
    warns("node-no-public-address", "instance gets", aws("ec2/Eip", "address", instance="i-1")),
    passes("node-no-public-address", aws("ec2/Eip", "address", domain="vpc")),
    fails("topic-delivery-tls", "in clear", subscription={"protocol": "http"}),
    *(
        fails("iam-no-broad-managed-policies", key, aws(token, "broad", **{key: value}))
        for token, key, value in (
            ("iam/UserPolicyAttachmentsExclusive", "policyArns", [ADMINISTRATOR]),
            ("iam/GroupPolicyAttachmentsExclusive", "policyArns", [ADMINISTRATOR]),
            ("ssoadmin/ManagedPolicyAttachment", "managedPolicyArn", ADMINISTRATOR),
            ("ssoadmin/ManagedPolicyAttachmentsExclusive", "managedPolicyArns", [ADMINISTRATOR]),
        )
    ),
    passes(
        "iam-no-broad-managed-policies",
        aws(
            "ssoadmin/ManagedPolicyAttachment", "a", managedPolicyArn="arn:aws:iam::aws:policy/SecurityAudit"
        ),
    ),
    fails(
        "iam-no-wildcard-actions",
        "inlinePolicy.Statement[0]",
        aws("ssoadmin/PermissionSetInlinePolicy", "inline", inlinePolicy=grant("*")["policy"]),
    ),
    fails("iam-role-trusts-account", "whole account", role=trust({"AWS": f"{ACCOUNT}:root"})),
    fails("iam-role-trusts-account", "AWS[1]", role=trust({"AWS": [f"{ACCOUNT}:role/a", "444455556666"]})),
    passes(
        "iam-role-trusts-account", role=trust({"AWS": "444455556666"}, StringEquals={"sts:ExternalId": "a"})
    ),
    fails("iam-role-trust", "any AWS account", role=trust("*", IpAddress={"aws:SourceIp": "203.0.113.0/24"})),
    passes("iam-role-trust", role=trust({"AWS": f"{ACCOUNT}:root"})),
    fails(
        "iam-role-trust", "any AWS account", role=trust("*", ArnLike={"aws:PrincipalArn": "arn:aws:iam::*"})
    ),
    *(
        fails("iam-policy-readable", "not a JSON object", policy={"policy": text})
        for text in (str({"Statement": [READ]}), '{"Statement": [],}', "Statement: []", '"{}"', "[]")
    ),
    fails("iam-policy-readable", "assumeRolePolicy is not", role={"assumeRolePolicy": "trust.json"}),
    fails("iam-policy-readable", "inlinePolicies[0]", role={"inlinePolicies": [{"policy": "{"}]}),
    fails("iam-policy-readable", "no key Statement", shared={"policy": Document(statement=[READ])}),
    fails("iam-policy-readable", "a key that AWS refuses", shared=stating(READ | {"Actions": "*"})),
    warns("iam-policy-readable", "offline.yaml", policy={"policy": "offline-0123456789ab"}),
    fails("iam-policy-readable", "Statement[0] is not", shared=stating([READ])),
    *(
        passes("iam-policy-readable", shared={"policy": value})
        for value in ("", "{}", UNKNOWN, '\n {"Version": "2012-10-17"}', {"Statement": [UNKNOWN, READ]})
    ),
    passes("iam-policy-readable", role={"inlinePolicies": [{}]}),
    *(
        warns("security-group-ingress", "public site", group=opened(*ports))
        for ports in (("tcp", 80, 80), ("6", 443, 443), ("udp", 443, 443))
    ),
    warns("security-group-ingress", "not known in preview", group=opened("tcp", UNKNOWN, UNKNOWN)),
    *(
        fails("security-group-ingress", "List your own", group=opened(*ports))
        for ports in (
            ("tcp", 22, 22),
            ("tcp", 80, 443),
            ("-1", 443, 443),
            ("udp", 80, 80),
            ("tcp", 0, UNKNOWN),
        )
    ),
]
