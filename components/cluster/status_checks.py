"""What `eks-platform status` advises for any pod of the cluster."""

from eks_platform_core.status_checks import Advice

CHECKS = (
    Advice(
        r"fits on no node.*(Insufficient|Too many pods)",
        "The nodes are full. Add nodes, by a node group's desiredSize or with the autoscaler its maxSize.",
    ),
    Advice(
        r"fits on no node.*(untolerated taint|node affinity/selector)",
        "No node that is ready takes it. Compare its placement with the nodes' labels and taints.",
    ),
    Advice(
        r"its volume from secrets-store\.csi\.k8s\.io",
        "Its events say why. The volume must be readOnly and name the class that has its ServiceAccount's "
        "name, and each of that account's secrets must exist and have a value.",
    ),
)
