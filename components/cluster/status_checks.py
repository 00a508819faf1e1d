"""What `eks-platform status` advises for any pod of the cluster."""

from eks_platform_core.status_checks import Advice

CHECKS = (
    Advice(
        r"cannot be scheduled.*(Insufficient|Too many pods)",
        "The nodes are full. Raise a node group's desiredSize, or its maxSize if you use Cluster Autoscaler.",
    ),
    Advice(
        r"cannot be scheduled.*(untolerated taint|node affinity/selector)",
        "No ready node matches the pod. Compare its placement with the nodes' labels and taints.",
    ),
    Advice(
        r"its volume from secrets-store\.csi\.k8s\.io",
        "The pod's events show the cause. The volume must be readOnly and use the SecretProviderClass that "
        "is named after the pod's ServiceAccount. Each of that ServiceAccount's secrets must exist and "
        "have a value.",
    ),
)
