"""What IAM is asked for each of the controller's calls."""

import re
from typing import NamedTuple

from tests.live.ministack import ACCOUNT, REGION
from tests.live.provider.iam import action

from .requests import nested, tags_of

ELB = "elasticloadbalancing"
_EC2_ARN, _ELB_ARN = (f"arn:aws:{service}:{REGION}:{ACCOUNT}" for service in ("ec2", ELB))
_ANY_WEB_ACL = f"arn:aws:wafv2:{REGION}:{ACCOUNT}:regional/webacl/*/*"


class Permission(NamedTuple):
    action: str
    resource: str
    context: frozenset = frozenset()


def permissions(call, aws):
    """Ask before the call is made, since it may change the tags that it is judged by."""
    name, sent = action(call), nested(call.parameters)
    if call.operation.startswith("Describe"):
        return [Permission(name, "*")]
    return {ELB: _of_elb, "ec2": _of_ec2, "wafv2": _of_waf}[call.service](name, sent, aws)


def _of_elb(name, sent, aws):
    tags = tags_of(sent)
    match name.partition(":")[2]:
        case "CreateLoadBalancer":
            kind = {"application": "app", "network": "net"}[sent["Type"]]
            created, existing = f"{_ELB_ARN}:loadbalancer/{kind}/{sent['Name']}/*", []
        case "CreateTargetGroup":
            created, existing = f"{_ELB_ARN}:targetgroup/{sent['Name']}/*", []
        case "CreateListener":
            existing = [sent["LoadBalancerArn"]]
            created = existing[0].replace(":loadbalancer/", ":listener/") + "/*"
        case "CreateRule":
            existing = [sent["ListenerArn"]]
            created = existing[0].replace(":listener/", ":listener-rule/") + "/*"
        case _:
            created, existing = None, sent.get("ResourceArns") or _arns(sent)
            tags |= dict.fromkeys(sent.get("TagKeys", ()), "")
    needed = [_permission(name, arn, tags, aws.tags(arn)) for arn in existing]
    needed = needed or [_permission(name, created, tags)]
    return needed + ([_tagging(f"{ELB}:AddTags", created, tags, name)] if created and tags else [])


def _arns(sent):
    named = [
        each for key, each in sent.items() if re.fullmatch("(LoadBalancer|Listener|Rule|TargetGroup)Arn", key)
    ]
    return named or [each["RuleArn"] for each in sent["RulePriorities"]]


def _of_ec2(name, sent, aws):
    if name == "ec2:CreateSecurityGroup":
        created, tags = f"{_EC2_ARN}:security-group/*", tags_of(sent)
        return [
            _permission(name, created, tags),
            _permission(name, f"{_EC2_ARN}:vpc/{sent['VpcId']}", {}, aws.tags(sent["VpcId"])),
            _tagging("ec2:CreateTags", created, tags, name),
        ]
    groups = sent.get("ResourceId") or [sent["GroupId"]]
    return [
        _permission(name, f"{_EC2_ARN}:security-group/{each}", tags_of(sent), aws.tags(each))
        for each in groups
    ]


def _of_waf(name, sent, aws):
    balancer = _permission(f"{ELB}:SetWebACL", sent["ResourceArn"], {}, aws.tags(sent["ResourceArn"]))
    # GetWebACLForResource also checks that the caller may read the web ACL that it finds.
    found = [Permission("wafv2:GetWebACL", arn) for arn in [aws.web_acl(sent["ResourceArn"])] if arn]
    return {
        "wafv2:AssociateWebACL": [Permission(name, sent.get("WebACLArn")), balancer],
        "wafv2:DisassociateWebACL": [Permission(name, "*"), balancer],
        "wafv2:GetWebACLForResource": [Permission(name, _ANY_WEB_ACL), *found],
    }[name]


def _tagging(name, arn, tags, creation):
    """Tags that come with a new resource need a permission of their own."""
    service, operation = creation.split(":")
    return Permission(
        name, arn, _permission(name, arn, tags).context | {(f"{service}:CreateAction", operation)}
    )


def _permission(name, arn, request_tags, resource_tags=None):
    context = {f"aws:RequestTag/{key}": value for key, value in request_tags.items()}
    context |= {f"aws:ResourceTag/{key}": value for key, value in (resource_tags or {}).items()}
    return Permission(name, arn, frozenset(context.items()))
