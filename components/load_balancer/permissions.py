"""What the controller may do in AWS: upstream's permissions less WAF, Shield and Cognito."""

from typing import Any

from ..base.aws.documents import policy_document

_ELB = "elasticloadbalancing"
# The controller puts this tag on what it creates. A Null condition of "false" means "the tag is there".
_REQUEST_TAG = "aws:RequestTag/elbv2.k8s.aws/cluster"
_RESOURCE_TAG = "aws:ResourceTag/elbv2.k8s.aws/cluster"
_TAGGED_AT_BIRTH = {_REQUEST_TAG: "false"}
_OWNED = {_RESOURCE_TAG: "false"}
_OWNED_AND_STAYS_SO = {**_OWNED, _REQUEST_TAG: "true"}

_EC2_DESCRIPTIONS = """
    AccountAttributes Addresses AvailabilityZones CoipPools Instances InternetGateways IpamPools
    NetworkInterfaces RouteTables SecurityGroups Subnets Tags VpcPeeringConnections Vpcs"""
_ELB_DESCRIPTIONS = """
    CapacityReservation ListenerAttributes ListenerCertificates Listeners LoadBalancerAttributes
    LoadBalancers Rules SSLPolicies Tags TargetGroupAttributes TargetGroups TargetHealth TrustStores"""
_LISTENER_CHANGES = """
    AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule ModifyListener ModifyRule
    RemoveListenerCertificates SetRulePriorities"""
_BALANCER_CHANGES = """
    DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools ModifyListenerAttributes
    ModifyLoadBalancerAttributes ModifyTargetGroup ModifyTargetGroupAttributes SetIpAddressType
    SetSecurityGroups SetSubnets"""
_INGRESS_RULES = "AuthorizeSecurityGroupIngress RevokeSecurityGroupIngress"


def controller_policy(partition: str) -> str:
    def elb_arns(*paths: str) -> list[str]:
        return [f"arn:{partition}:{_ELB}:*:*:{path}" for path in paths]

    groups = [f"arn:{partition}:ec2:*:*:security-group/*"]
    target_groups = elb_arns("targetgroup/*/*")
    balancers = [*target_groups, *elb_arns("loadbalancer/app/*/*", "loadbalancer/net/*/*")]
    listeners = elb_arns(
        *(f"listener{part}/{kind}/*/*/*" for part in ("", "-rule") for kind in ("app", "net"))
    )
    creations = "CreateLoadBalancer CreateTargetGroup"
    return policy_document(
        _allow("acm", "DescribeCertificate ListCertificates"),
        _allow("iam", "GetServerCertificate ListServerCertificates"),
        _allow(
            "iam", "CreateServiceLinkedRole", StringEquals={"iam:AWSServiceName": f"{_ELB}.amazonaws.com"}
        ),
        _allow("ec2", _EC2_DESCRIPTIONS, verb="Describe"),
        _allow("ec2", "GetCoipPoolUsage GetSecurityGroupsForVpc"),
        # Not limited to its own groups: it opens the nodes' group to each load balancer.
        _allow("ec2", f"CreateSecurityGroup {_INGRESS_RULES}"),
        _allow("ec2", "DeleteSecurityGroup", Null=_OWNED),
        _allow(
            "ec2",
            "CreateTags",
            groups,
            Null=_TAGGED_AT_BIRTH,
            StringEquals={"ec2:CreateAction": "CreateSecurityGroup"},
        ),
        _allow("ec2", "CreateTags DeleteTags", groups, Null=_OWNED_AND_STAYS_SO),
        _allow(_ELB, _ELB_DESCRIPTIONS, verb="Describe"),
        _allow(_ELB, creations, Null=_TAGGED_AT_BIRTH),
        _allow(_ELB, _BALANCER_CHANGES, Null=_OWNED),
        _allow(_ELB, _LISTENER_CHANGES),
        _allow(_ELB, "DeregisterTargets RegisterTargets", target_groups),
        _allow(
            _ELB,
            "AddTags",
            balancers,
            Null=_TAGGED_AT_BIRTH,
            StringEquals={f"{_ELB}:CreateAction": creations.split()},
        ),
        _allow(_ELB, "AddTags RemoveTags", balancers, Null=_OWNED_AND_STAYS_SO),
        _allow(_ELB, "AddTags RemoveTags", listeners),
    )


def _allow(
    service: str, actions: str, resources: list[str] | None = None, *, verb: str = "", **conditions: Any
) -> dict[str, Any]:
    statement = {
        "Action": [f"{service}:{verb}{name}" for name in actions.split()],
        "Resource": resources or "*",
    }
    return {**statement, "Condition": conditions} if conditions else statement
