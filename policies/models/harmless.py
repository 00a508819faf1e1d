"""The kinds of resource that hold nothing to judge: none grants access or opens a way in by itself."""

from fnmatch import fnmatchcase

HARMLESS = {
    "They exist only in Pulumi.": ("pulumi:*", "eks-platform:*", "random:*"),
    "They configure how a bucket stores data. Its policy and ACL, which grant access, are checked.": (
        "aws:s3/*:BucketLifecycleConfiguration*",
        "aws:s3/*:BucketMetric",
        "aws:s3/*:BucketOwnershipControls",
        "aws:s3/*:BucketServerSideEncryptionConfiguration*",
        "aws:s3/*:BucketVersioning*",
    ),
    "They only record or report. An event needs a policy or a role to reach its target.": (
        "aws:cloudwatch/*:EventRule",
        "aws:cloudwatch/*:EventTarget",
        "aws:cloudwatch/*:LogGroup",
        "aws:cloudwatch/*:MetricAlarm",
        "aws:s3/*:BucketNotification",
        "monitoring.coreos.com/PodMonitor",
        "monitoring.coreos.com/PrometheusRule",
    ),
    "RDS replicates within the account, and keeps an encrypted source encrypted. S3 needs an IAM role.": (
        "aws:rds/*:InstanceAutomatedBackupsReplication",
        "aws:s3/*:BucketReplicationConfig",
    ),
    "They name or group other resources.": (
        "aws:kms/*:Alias",
        "aws:rds/*:SubnetGroup",
        "aws:route53/*:Record",
    ),
    "It has no effect without a route, and the nodes' routes are checked.": ("aws:ec2/*:InternetGateway",),
    "It only defines a kind. Objects of that kind are listed if no rule checks them.": (
        "apiextensions.k8s.io/CustomResourceDefinition",
    ),
    "They only give access to an IAM role, whose trust policy and permissions are checked.": (
        "aws:iam/*:InstanceProfile",
        "aws:iam/*:OpenIdConnectProvider",
    ),
    "It only names secrets. A pod reads them with an IAM role, which is checked.": (
        "secrets-store.csi.x-k8s.io/SecretProviderClass",
    ),
    "A certificate admits its holder only where a server is told to trust it.": (
        "aws:acm/*:Certificate",
        "aws:acm/*:CertificateValidation",
        "cert-manager.io/Certificate",
        "cert-manager.io/ClusterIssuer",
        "cert-manager.io/Issuer",
    ),
    "They only validate, limit, scale or prioritize other objects.": (
        "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
        "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
        "autoscaling/HorizontalPodAutoscaler",
        "core/LimitRange",
        "core/ResourceQuota",
        "policy/PodDisruptionBudget",
        "scheduling.k8s.io/PriorityClass",
    ),
    "The tailnet's access policy, which is not part of any stack, decides who can reach them.": (
        "tailscale.com/Connector",
        "tailscale.com/ProxyGroup",
    ),
}
"""Maps a reason to patterns of kinds."""


def is_harmless(kind: str) -> bool:
    return any(fnmatchcase(kind, pattern) for patterns in HARMLESS.values() for pattern in patterns)
