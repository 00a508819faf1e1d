"""What `eks-platform status` advises for a load balancer."""

from eks_platform_core.status_checks import Advice

from .settings import NAMESPACE

CHECKS = (
    Advice(
        r"has no load balancer|target group that no longer exists",
        "Look for an access denied error in the AWS Load Balancer Controller's log. If its pods started "
        "before their IAM role existed, restart them.",
        f"kubectl -n {NAMESPACE} rollout restart deployment",
    ),
)
