"""What the network tells the report."""

from eks_platform_core.messages import OnChange, Origin

from ..base.messages import retention

EXPLANATIONS: tuple[OnChange | Origin, ...] = (
    retention("network.flowLogRetentionDays"),
    Origin("network", "vpc-nat-per-zone", ["network.natGateways"]),
)
