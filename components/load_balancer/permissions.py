"""The controller's IAM policy: upstream's, without Shield, Cognito and WAF Classic."""

from collections.abc import Collection
from typing import Any

from ..base.aws.documents import policy_document
from .listeners import NO_WEB_ACL

_ELB = "elasticloadbalancing"
# The controller puts this tag on what it creates. A Null condition of "false" means "the tag is there".
_REQUEST_TAG = "aws:RequestTag/elbv2.k8s.aws/cluster"
_RESOURCE_TAG = "aws:ResourceTag/elbv2.k8s.aws/cluster"
_SETS_TAG = {_REQUEST_TAG: "false"}
_HAS_TAG = {_RESOURCE_TAG: "false"}
_KEEPS_TAG = {**_HAS_TAG, _REQUEST_TAG: "true"}

_EC2_DESCRIBE = """
    AccountAttributes Addresses AvailabilityZones CoipPools Instances InternetGateways IpamPools
    NetworkInterfaces RouteTables SecurityGroups Subnets Tags VpcPeeringConnections Vpcs"""
_ELB_DESCRIBE = """
    CapacityReservation ListenerAttributes ListenerCertificates Listeners LoadBalancerAttributes
    LoadBalancers Rules SSLPolicies Tags TargetGroupAttributes TargetGroups TargetHealth TrustStores"""
_LISTENER_CHANGES = """
    AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener ModifyRule
    RemoveListenerCertificates SetRulePriorities"""
_BALANCER_CHANGES = """
    DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes
    ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType
    SetSecurityGroups SetSubnets"""


def controller_policy(partition: str, web_acls: Collection[str] = ()) -> str:
    def elb_arns(*paths: str) -> list[str]:
        return [f"arn:{partition}:{_ELB}:*:*:{path}" for path in paths]

    groups = [f"arn:{partition}:ec2:*:*:security-group/*"]
    target_groups = elb_arns("targetgroup/*/*")
    balancers = [*target_groups, *elb_arns("loadbalancer/app/*/*", "loadbalancer/net/*/*")]
    listeners = elb_arns("listener/app/*/*/*", "listener/net/*/*/*")
    rules = elb_arns("listener-rule/app/*/*/*", "listener-rule/net/*/*/*")
    creations = "CreateLoadBalancer CreateTargetGroup"
    on_elb_create = {f"{_ELB}:CreateAction": creations.split()}
    on_group_create = {"ec2:CreateAction": "CreateSecurityGroup"}
    return policy_document(
        _allow("acm", "DescribeCertificate ListCertificates"),
        _allow("iam", "GetServerCertificate ListServerCertificates"),
        _allow(
            "iam", "CreateServiceLinkedRole", StringEquals={"iam:AWSServiceName": f"{_ELB}.amazonaws.com"}
        ),
        _allow("ec2", _EC2_DESCRIBE, verb="Describe"),
        _allow("ec2", "GetCoipPoolUsage GetSecurityGroupsForVpc"),
        # Not limited to its own groups: it opens the nodes' group to each load balancer.
        _allow("ec2", "CreateSecurityGroup AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress"),
        _allow("ec2", "DeleteSecurityGroup", Null=_HAS_TAG),
        _allow("ec2", "CreateTags", groups, Null=_SETS_TAG, StringEquals=on_group_create),
        _allow("ec2", "CreateTags DeleteTags", groups, Null=_KEEPS_TAG),
        _allow(_ELB, _ELB_DESCRIBE, verb="Describe"),
        _allow(_ELB, creations, Null=_SETS_TAG),
        _allow(_ELB, _BALANCER_CHANGES, Null=_HAS_TAG),
        _allow(_ELB, _LISTENER_CHANGES),
        _allow(_ELB, "DeregisterTargets RegisterTargets", target_groups),
        _allow(_ELB, "AddTags", balancers, Null=_SETS_TAG, StringEquals=on_elb_create),
        _allow(_ELB, "AddTags RemoveTags", balancers, Null=_KEEPS_TAG),
        _allow(_ELB, "AddTags RemoveTags", listeners + rules),
        *(_web_acl_statements(partition, web_acls) if web_acls else ()),
    )


def _web_acl_statements(partition: str, web_acls: Collection[str]) -> list[dict[str, Any]]:
    """WAF checks its own action, and then either SetWebAcl or the newer one for that call."""
    arns = sorted(arn for arn in web_acls if arn != NO_WEB_ACL)
    balancers = [f"arn:{partition}:{_ELB}:*:*:loadbalancer/app/*/*"]
    return [
        _allow("wafv2", "AssociateWebACL", [*arns, *balancers]),
        # To learn which one is attached, it must be allowed to read that one.
        _allow("wafv2", "GetWebACL", [f"arn:{partition}:wafv2:*:*:regional/webacl/*/*"]),
        _allow("wafv2", "DisassociateWebACL GetWebACLForResource"),
        _allow(_ELB, "CreateWebACLAssociation DeleteWebACLAssociation GetLoadBalancerWebACL", balancers),
        _allow(_ELB, "SetWebAcl"),
    ]


def _allow(
    service: str, actions: str, resources: list[str] | None = None, *, verb: str = "", **conditions: Any
) -> dict[str, Any]:
    names = [f"{service}:{verb}{name}" for name in actions.split()]
    statement = {"Action": names, "Resource": resources or "*"}
    return {**statement, "Condition": conditions} if conditions else statement
