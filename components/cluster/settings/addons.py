"""The `cluster.addons` section."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import Field

from eks_platform_core.keys import nearest
from eks_platform_core.messages import PlanEffect

from ...base.aws.account import Account
from ...base.aws.limits import policy_arn_problems
from ...base.helm.values import label_problems, unit_problems
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.fields import DottedName, PolicyArn, Text, matching
from ...base.settings.impact import (
    Restart,
    Security,
)
from ...base.settings.model import Settings, rule

CNI, AGENT, EBS = "vpc-cni", "eks-pod-identity-agent", "aws-ebs-csi-driver"
EBS_ACCOUNT = "ebs-csi-controller-sa"
SECRETS_STORE = "aws-secrets-store-csi-driver-provider"
CERT_MANAGER = "cert-manager"
NEEDS_CERT_MANAGER = "adot"
# Only for spelling hints, where AWS cannot be asked.
_WELL_KNOWN = (
    *(CNI, AGENT, EBS, "kube-proxy", "coredns", "metrics-server", "amazon-cloudwatch-observability"),
    *("aws-efs-csi-driver", "aws-fsx-csi-driver", "aws-mountpoint-s3-csi-driver", "snapshot-controller"),
    *("eks-node-monitoring-agent", "aws-guardduty-agent", "cert-manager", "external-dns", SECRETS_STORE),
)

AnyAddonName = Annotated[
    Text, matching(r"[a-z0-9][a-z0-9_-]{0,99}", "is not an add-on's name. Write it like metrics-server.")
]
AnyAddonVersion = Annotated[
    Text, matching(r"v\d[\w.+-]*", "is not an add-on version. Write it like v1.20.4-eksbuild.2.")
]


_UPDATES = Restart("updates the add-on {name}, which restarts its pods", effect=PlanEffect.ADDON_UPDATED)


class AddonAccount(Settings):
    """A ServiceAccount of the add-on, which gets a Pod Identity role."""

    policy_arns: Annotated[
        tuple[PolicyArn, ...],
        Field(min_length=1),
        Security("changes the ServiceAccount's permissions in AWS"),
    ]
    """The IAM policies to attach to the ServiceAccount's Pod Identity role."""

    @rule
    def _policies_fit(self) -> Iterator[Problem]:
        return policy_arn_problems(self.policy_arns)


class AddonSettings(Settings):
    """An EKS add-on. `aws eks describe-addon-configuration` shows its keys and its accounts."""

    version: Annotated[AnyAddonVersion | None, _UPDATES] = None
    """The add-on's version. If omitted, AWS's default for the Kubernetes version, which is kept until
    `cluster.version` changes."""
    configuration: Annotated[dict[str, Any], _UPDATES] = Field(default_factory=dict)
    """The add-on's configuration values, merged over the platform's. They are not encrypted, so do not put
    secrets here."""
    service_accounts: Annotated[
        dict[DottedName, AddonAccount],
        Restart("restarts the add-on's pods with different AWS credentials", effect=PlanEffect.ADDON_UPDATED),
    ] = Field(default_factory=dict)
    """The add-on's ServiceAccounts that get a Pod Identity role, by name."""

    def conflicts(self, account: Account) -> Iterator[Problem]:
        for name, settings in self.service_accounts.items():
            yield from account.policy_problems(settings.policy_arns, "serviceAccounts", name)

    @rule
    def _configuration_suits_kubernetes(self) -> Iterator[Problem]:
        for check in unit_problems, label_problems:
            yield from check(self.configuration, ("configuration",))


def addon_problems(addons: Mapping[str, AddonSettings], pins: Mapping[Any, str]) -> Iterator[Problem]:
    for name, addon in addons.items():
        if name not in _WELL_KNOWN and (meant := nearest(name, _WELL_KNOWN, cutoff=0.9)):
            yield ConfigWarning((name,), NOT_SHOWN, f"is not an add-on that we know. Did you mean {meant}?")
        if addon.version and pins.get(name, addon.version) != addon.version:
            message = f"contradicts cluster.addonVersions, which says {pins[name]}. Remove one of them."
            yield Problem((name, "version"), addon.version, message)
        if name == "coredns" and addon.configuration.get("replicaCount") in (0, "0"):
            message = "leaves the cluster with no DNS. Use 2 or more."
            yield Problem((name, "configuration", "replicaCount"), 0, message)
