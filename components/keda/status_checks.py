"""What `eks-platform status` checks of KEDA."""

from eks_platform_core.status_checks import Advice, Condition

CHECKS = (
    Condition("keda.sh/v1alpha1", "ScaledObject", "scaledobjects", "Ready"),
    Condition("keda.sh/v1alpha1", "ScaledJob", "scaledjobs", "Ready"),
    Advice(
        r"^ScaledObject .*scaleTargetRef",
        "KEDA cannot find the target workload. This is expected until the team deploys it.",
    ),
)
