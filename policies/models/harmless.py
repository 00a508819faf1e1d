"""The kinds of resource that hold nothing to judge: none grants access or opens a way in by itself."""

from fnmatch import fnmatchcase

HARMLESS = {
    "They exist only in Pulumi.": ("pulumi:*", "eks-platform:*", "random:*"),
    "They say how a bucket keeps its data, and its policy and ACL are judged.": (
        "aws:s3/*:BucketLifecycleConfiguration*",
        "aws:s3/*:BucketMetric",
        "aws:s3/*:BucketOwnershipControls",
        "aws:s3/*:BucketServerSideEncryptionConfiguration*",
        "aws:s3/*:BucketVersioning*",
    ),
    "They record or report. An event reaches its target only by a policy or a role.": (
        "aws:cloudwatch/*:EventRule",
        "aws:cloudwatch/*:EventTarget",
        "aws:cloudwatch/*:LogGroup",
        "aws:cloudwatch/*:MetricAlarm",
        "aws:s3/*:BucketNotification",
        "monitoring.coreos.com/PodMonitor",
        "monitoring.coreos.com/PrometheusRule",
    ),
    "RDS copies within the account, and with a key if the source has one. S3 copies only by a role.": (
        "aws:rds/*:InstanceAutomatedBackupsReplication",
        "aws:s3/*:BucketReplicationConfig",
    ),
    "They name or group other resources.": (
        "aws:kms/*:Alias",
        "aws:rds/*:SubnetGroup",
        "aws:route53/*:Record",
    ),
    "Only a route leads to it, and the nodes' routes are judged.": ("aws:ec2/*:InternetGateway",),
    "It only defines a kind, whose objects are counted by themselves.": (
        "apiextensions.k8s.io/CustomResourceDefinition",
    ),
    "They hand out a role, whose trust and policies are judged.": (
        "aws:iam/*:InstanceProfile",
        "aws:iam/*:OpenIdConnectProvider",
    ),
    "It only names secrets, which a pod reads with a role that is judged.": (
        "secrets-store.csi.x-k8s.io/SecretProviderClass",
    ),
    "A certificate admits its holder only where a server is told to trust it.": (
        "aws:acm/*:Certificate",
        "aws:acm/*:CertificateValidation",
        "cert-manager.io/Certificate",
        "cert-manager.io/ClusterIssuer",
        "cert-manager.io/Issuer",
    ),
    "They only limit, refuse or count.": (
        "admissionregistration.k8s.io/ValidatingAdmissionPolicy",
        "admissionregistration.k8s.io/ValidatingAdmissionPolicyBinding",
        "autoscaling/HorizontalPodAutoscaler",
        "core/LimitRange",
        "core/ResourceQuota",
        "policy/PodDisruptionBudget",
        "scheduling.k8s.io/PriorityClass",
    ),
    "The tailnet's own policy, which no stack holds, decides who reaches them.": (
        "tailscale.com/Connector",
        "tailscale.com/ProxyGroup",
    ),
}
"""Maps a reason to patterns of kinds."""


def is_harmless(kind: str) -> bool:
    return any(fnmatchcase(kind, pattern) for patterns in HARMLESS.values() for pattern in patterns)
