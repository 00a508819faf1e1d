"""The `cluster` section."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from eks_platform_core.aws import identity
from eks_platform_core.fence import READ_ONLY_GROUP
from eks_platform_core.keys import Key, nearest
from eks_platform_core.messages import PlanEffect

from ...base.aws.account import Account
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.fields import (
    Cidr,
    DnsLabel,
    LogRetentionDays,
    Text,
    matching,
    within,
)
from ...base.settings.impact import (
    ADMITS,
    HARMLESS,
    NO_LONGER_RESTRICTED,
    NOW_RESTRICTED,
    SHUTS_OUT,
    Disruption,
    Fixed,
    InState,
    Loss,
    Restart,
    Security,
    deletes_older,
)
from ...base.settings.model import Settings, rule, run_rule
from ...base.settings.placement import NodeGroupName
from .access import AccessEntry, AccessPolicy, Group, GroupRole, partition_problems, refusal_reason
from .addons import CERT_MANAGER, NEEDS_CERT_MANAGER, AddonSettings, AnyAddonName, addon_problems
from .autoscaler import AutoscalerSettings
from .endpoint import PrivateAccess, public_range_problems
from .existing import ClusterName, ExistingSettings
from .nodes import NodeGroupSettings

AuthenticationMode = Literal["CONFIG_MAP", "API_AND_CONFIG_MAP", "API"]
AddonName = Literal["vpc-cni", "kube-proxy", "eks-pod-identity-agent", "coredns", "aws-ebs-csi-driver"]

STORAGE_CLASS = "gp3-encrypted"
NEW_CLUSTER = "For a new cluster, make a new stack or change cluster.name too"
_SERVICE_RANGES = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
_ON_ANY_CLUSTER = {"existing", "deployer_role_arn", "preview_role_arn", "access", "groups", "pod_security"}


def _version_as_text(value: object) -> object:
    if not isinstance(value, float):
        return value
    if re.fullmatch(r"1\.\d", str(value)):
        fix = f'Put it in quotes: "{value}0".'
        raise ValueError(f"YAML read an unquoted {value}0 as the number {value}. {fix}")
    return str(value)


KubernetesVersion = Annotated[
    Text,
    BeforeValidator(_version_as_text),
    matching(
        r"1\.[3-9]\d", 'is not a version that EKS offers. Write a minor version in quotes, like "1.36".'
    ),
]
AddonVersion = Annotated[
    Text,
    matching(
        r"v\d+\.\d+\.\d+(-minimal)?-eksbuild\.\d+",
        "is not an add-on version. Write it like v1.20.4-eksbuild.2.",
    ),
]


_EKS = "aws:eks/cluster:Cluster"
_CREATOR_IS_ADMIN = InState("cluster", _EKS, "accessConfig.bootstrapClusterCreatorAdminPermissions")
_CHANGES_RIGHTS = Security("changes permissions in the cluster")


class ClusterSettings(Settings):
    """The EKS cluster."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": [k]} for k in ("version", "existing")]}
    )

    version: Annotated[
        KubernetesVersion,
        Loss(
            "upgrades the control plane, which eks-platform cannot undo",
            "raised",
            effect=PlanEffect.CLUSTER_UPGRADED,
        ),
        Disruption("starts a rolling update of every node", "raised", effect=PlanEffect.NODES_ROLLED),
        Restart("updates the add-ons whose version is not pinned", "raised", effect=PlanEffect.ADDON_UPDATED),
        Fixed("cannot be lowered, unless AWS has rolled the cluster back", "lowered"),
    ] = Field(default_factory=str)
    """The Kubernetes minor version, in quotes, like "1.36". Required unless `cluster.existing` is set."""
    existing: Annotated[
        ExistingSettings | None, Fixed("cannot change, because resources cannot be moved between clusters")
    ] = None
    """Use an existing cluster, which the stack looks up and never modifies. The only other `cluster` keys
    allowed with it are `deployerRoleArn`, `previewRoleArn`, `access`, `groups` and `podSecurity`."""
    name: Annotated[
        ClusterName | None,
        Loss(
            "replaces the cluster, which destroys everything that runs on it",
            effect=PlanEffect.CLUSTER_REPLACED,
        ),
    ] = None
    """The cluster's name. If omitted, the Pulumi project's name followed by the stack's name."""
    authentication_mode: Annotated[
        AuthenticationMode, Loss("changes the cluster's authentication mode, which cannot be undone")
    ] = "API"
    """Whether EKS authenticates IAM principals with the aws-auth ConfigMap, access entries or both. It can
    only change from `CONFIG_MAP` to `API_AND_CONFIG_MAP`, and from there to `API`."""
    bootstrap_cluster_creator_admin_permissions: Annotated[
        bool,
        Fixed(
            "applies only when the cluster is created. To make someone an admin, add an access entry with "
            "grant: admin",
            "turned on",
            in_state=_CREATOR_IS_ADMIN,
        ),
        Fixed(
            "applies only when the cluster is created. To revoke the creator's access, declare another "
            "admin and run aws eks delete-access-entry",
            "turned off",
            in_state=_CREATOR_IS_ADMIN,
        ),
    ] = False
    """Whether EKS makes the principal that creates the cluster an administrator, through an access entry that
    the stack file does not manage. It applies only when the cluster is created."""
    deployer_role_arn: Annotated[Text | None, _CHANGES_RIGHTS] = None
    """The IAM role that runs `pulumi up`. It gets an ordinary access entry as a cluster administrator."""
    preview_role_arn: Annotated[Text | None, _CHANGES_RIGHTS] = None
    """The IAM role that runs `pulumi preview`. It can read everything in the cluster, including Secrets, and
    change nothing."""
    access: Annotated[tuple[AccessEntry, ...], Field(max_length=2990), _CHANGES_RIGHTS] = ()
    """The cluster's access entries, one per IAM principal, in any order."""
    groups: Annotated[dict[Group, GroupRole], _CHANGES_RIGHTS] = Field(default_factory=dict)
    """RBAC roles and bindings for the Kubernetes groups that access entries list in `kubernetesGroups`, by
    group name."""
    pod_security: Annotated[
        dict[DnsLabel, Literal["baseline", "restricted"]],
        NOW_RESTRICTED,
        NO_LONGER_RESTRICTED,
    ] = Field(default_factory=dict)
    """The Pod Security Standard to enforce in each application namespace that the stack file names. The
    default is `baseline`. If a namespace already exists and enforces a level, give that level. A namespace
    listed here that matches an access policy's prefix, like `dev-*`, is created."""
    public_access_cidrs: Annotated[tuple[Cidr, ...], Field(max_length=40), ADMITS, SHUTS_OUT] = ()
    """The CIDRs that may reach the public API endpoint. If empty, the public endpoint is disabled."""
    private_access: PrivateAccess = Field(default_factory=PrivateAccess)
    """Who may reach the private API endpoint. That endpoint is always enabled, and by default only the nodes
    can reach it."""
    service_cidr: Annotated[
        Cidr,
        Fixed(
            f"cannot change after the cluster is created. {NEW_CLUSTER}",
            in_state=InState("cluster", _EKS, "kubernetesNetworkConfig.serviceIpv4Cidr"),
        ),
    ] = "172.20.0.0/16"
    """The CIDR for Kubernetes Services. It must be private, /12 to /24, and outside the VPC's CIDR."""
    log_retention_days: Annotated[
        LogRetentionDays, deletes_older("audit logs", InState("cluster", "LogGroup", "retentionInDays"))
    ] = 90
    """How long CloudWatch keeps the control plane's logs."""
    support_type: Annotated[Literal["STANDARD", "EXTENDED"], HARMLESS] = "EXTENDED"
    """The cluster's upgrade policy. When standard support ends, `STANDARD` lets AWS upgrade the cluster, and
    `EXTENDED` keeps the version at a higher price."""
    node_groups: Annotated[
        dict[NodeGroupName, NodeGroupSettings],
        Field(max_length=30),
        Disruption(
            "drains and deletes the nodes of node group {name}", "unset", effect=PlanEffect.NODES_DELETED
        ),
    ] = Field(
        default_factory=lambda: {"default": NodeGroupSettings()},
        json_schema_extra={"default": {"default": {}}},
    )
    """Managed node groups, by name. If omitted, one group of three nodes."""
    addon_versions: Annotated[
        dict[AddonName, AddonVersion],
        Restart("updates the add-on, which restarts its pods", effect=PlanEffect.ADDON_UPDATED),
    ] = Field(default_factory=dict)
    """Pinned add-on versions, by add-on name. An add-on that is not pinned gets AWS's default for
    `cluster.version`, and keeps it until `cluster.version` changes."""
    addons: Annotated[
        dict[AnyAddonName, AddonSettings],
        Disruption(
            "uninstalls the add-on {name}, unless the platform needs it",
            "unset",
            effect=PlanEffect.ADDON_REMOVED,
        ),
        Restart(
            "resets the add-on {name} to its defaults, if the platform needs it",
            "unset",
            effect=PlanEffect.ADDON_UPDATED,
        ),
    ] = Field(default_factory=dict)
    """Additional EKS add-ons, or settings for the add-ons that the platform installs, by name."""
    autoscaler: Annotated[
        AutoscalerSettings | None,
        Disruption("lets Cluster Autoscaler drain underused nodes, and restarts Consul's servers", "set"),
        Disruption("returns each node group to its desiredSize, and restarts Consul's servers", "unset"),
    ] = None
    """Installs Cluster Autoscaler, which scales each node group between its `minSize` and `maxSize`. If
    omitted, each group stays at its `desiredSize`."""

    def name_in(self, project: str, stack: str) -> str:
        if self.existing:
            return self.existing.name
        return self.name or re.sub(r"[^\w-]", "-", f"{project}-{stack}", flags=re.ASCII).lstrip("_-")[:100]

    @property
    def storage_class(self) -> str:
        return (self.existing.storage_class or "") if self.existing else STORAGE_CLASS

    @property
    def pins(self) -> dict[str, str]:
        """The add-on versions that `addonVersions` or `addons` pin."""
        versions = {name: addon.version for name, addon in self.addons.items() if addon.version}
        return {str(name): pin for name, pin in self.addon_versions.items()} | versions

    @property
    def entries(self) -> list[AccessEntry]:
        """Every entry to create. With creator admin, EKS creates the deployer's and would refuse a second."""
        entries = list(self.access)
        if self.deployer_role_arn and not self.bootstrap_cluster_creator_admin_permissions:
            entries.append(AccessEntry.model_construct(principal_arn=self.deployer_role_arn, grant="admin"))
        if self.preview_role_arn:
            reading = (AccessPolicy(name="AmazonEKSAdminViewPolicy"),)
            entries.append(AccessEntry.model_construct(principal_arn=self.preview_role_arn, policies=reading))
        return entries

    @property
    def admin_arns(self) -> list[str]:
        admins = [entry.principal_arn for entry in self.access if entry.is_admin]
        return [self.deployer_role_arn, *admins] if self.deployer_role_arn else admins

    @property
    def has_rbac(self) -> bool:
        return bool(self.groups) or any(READ_ONLY_GROUP in entry.groups for entry in self.access)

    @property
    def fences_a_grant(self) -> bool:
        return not self.existing and any(entry.writes_in for entry in self.access)

    def unreachable_fence(self) -> Iterator[Problem]:
        for index, entry in enumerate(() if self.has_route else self.access):
            if entry.writes_in:
                message = (
                    "writes there, so Pulumi must reach the cluster to fence it and set Pod Security, and no "
                    "route is stated. Set cluster.publicAccessCidrs or cluster.privateAccess, or for a first "
                    "run awsOnly: true, which leaves this grant for the next."
                )
                yield Problem(("access", index, "policies"), sorted(entry.writes_in), message)

    @property
    def addon_needs_cert_manager(self) -> bool:
        """Whether an add-on needs cert-manager, and no other add-on provides it."""
        return NEEDS_CERT_MANAGER in self.addons and CERT_MANAGER not in self.addons

    @property
    def has_outside_route(self) -> bool:
        """Whether the endpoint can be reached without anything that runs in the cluster."""
        access = self.private_access
        return bool(self.existing or self.public_access_cidrs or access.cidrs or access.security_group_ids)

    @property
    def has_route(self) -> bool:
        return self.has_outside_route or self.private_access.tailnet

    @property
    def only_on_the_tailnet(self) -> bool:
        return self.private_access.tailnet and not self.has_outside_route

    def key_of_pin(self, addon: str) -> Key:
        return ("addonVersions", addon) if addon in self.addon_versions else ("addons", addon, "version")

    def principals(self) -> Iterator[tuple[Key, str]]:
        for key, name in ("deployerRoleArn", "deployer_role_arn"), ("previewRoleArn", "preview_role_arn"):
            if arn := self.get_if_valid(name):
                yield (key,), arn
        for index, entry in enumerate(self.access):
            if arn := entry.get_if_valid("principal_arn"):
                yield ("access", index, "principalArn"), arn

    def conflicts(self, account: Account) -> Iterator[Problem]:
        for key, arn in self.principals():
            if len(key) == 1:
                yield from partition_problems(key, arn, account)
        for index, entry in enumerate(self.access):
            for problem in run_rule(partial(entry.conflicts, account)):
                yield problem.under("access", index)
        for name, addon in self.addons.items():
            yield from (problem.under("addons", name) for problem in addon.conflicts(account))

    @rule
    def _new_or_existing(self) -> Iterator[Problem]:
        if self.existing:
            for name in sorted(self.model_fields_set - _ON_ANY_CLUSTER):
                message = "is for a cluster that this stack creates, and an existing one is never changed."
                yield Problem(to_camel(name), NOT_SHOWN, f"{message} Remove it.")
        elif not self.version:
            message = 'is required. Add the Kubernetes minor version, in quotes, like "1.36".'
            yield Problem("version", NOT_SHOWN, f"{message} For a cluster that exists, set cluster.existing.")

    @rule
    def _roles_can_have_entries(self) -> Iterator[Problem]:
        roles = {"deployerRoleArn": self.deployer_role_arn, "previewRoleArn": self.preview_role_arn}
        for key, arn in roles.items():
            if arn and (reason := refusal_reason(arn)):
                yield Problem(key, arn, reason)

    @rule
    def _one_entry_each(self) -> Iterator[Problem]:
        first: dict[str, Key] = {}
        for key, arn in self.principals():
            earlier = first.setdefault(identity(arn), key)
            if earlier != key:
                where = earlier[0] if len(earlier) == 1 else f"access[{earlier[1]}]"
                message = f"is a duplicate of {where}, and EKS allows one entry per principal. Merge the two."
                yield Problem(key, arn, message)

    @rule
    def _config_map_mode(self) -> Iterator[Problem]:
        if self.existing or self.authentication_mode != "CONFIG_MAP":
            return
        ignored = "is ignored in CONFIG_MAP mode. Remove it, or set authenticationMode: API_AND_CONFIG_MAP."
        if self.access:
            yield Problem("access", [entry.principal_arn for entry in self.access], ignored)
        if self.preview_role_arn:
            yield Problem("previewRoleArn", self.preview_role_arn, ignored)
        if not self.bootstrap_cluster_creator_admin_permissions:
            message = (
                "leaves a CONFIG_MAP cluster with no admin. Set it to true, or use authenticationMode: API."
            )
            yield Problem("bootstrapClusterCreatorAdminPermissions", False, message)

    @rule
    def _someone_is_admin(self) -> Iterator[Problem]:
        if self.authentication_mode == "CONFIG_MAP" or self.bootstrap_cluster_creator_admin_permissions:
            return
        if not (self.admin_arns or self.get_if_valid("existing")):
            message = (
                "leaves the cluster with no admin. Set deployerRoleArn, or add an entry with grant: admin."
            )
            yield Problem("access", NOT_SHOWN, message)

    @rule
    def _public_ranges_are_narrow(self) -> Iterator[Problem]:
        return public_range_problems(self.public_access_cidrs)

    @rule
    def _service_range_is_allowed(self) -> Iterator[Problem]:
        prefix = int(self.service_cidr.split("/")[1])
        if not within(self.service_cidr, *_SERVICE_RANGES) or not 12 <= prefix <= 24:
            allowed = ", ".join(_SERVICE_RANGES)
            message = f"EKS needs a private range of /12 to /24, in {allowed}. Write it like 172.20.0.0/16."
            yield Problem("serviceCidr", self.service_cidr, message)

    @rule
    def _kube_proxy_suits_the_version(self) -> Iterator[Problem]:
        if self.version and (pin := self.pins.get("kube-proxy")):
            minor = int(self.version.split(".")[1])
            if not pin.startswith(tuple(f"v1.{minor - behind}." for behind in range(4))):
                message = (
                    f"Kubernetes allows a kube-proxy of {self.version}, or up to three minors older. "
                    f"Pin a v{self.version} one, or remove the pin."
                )
                yield Problem(self.key_of_pin("kube-proxy"), pin, message)

    @rule
    def _addons_are_plausible(self) -> Iterator[Problem]:
        return (problem.under("addons") for problem in addon_problems(self.addons, self.addon_versions))

    @rule
    def _releases_suit_the_version(self) -> Iterator[Problem]:
        for name, group in self.node_groups.items() if self.version else ():
            for problem in group.release_problems(self.version):
                yield problem.under("nodeGroups", name)

    @rule
    def _autoscaler_can_work(self) -> Iterator[Problem]:
        if not (self.autoscaler and self.version):
            return
        yield from (problem.under("autoscaler") for problem in self.autoscaler.version_problems(self.version))
        for name, group in self.node_groups.items():
            yield from (problem.under("nodeGroups", name) for problem in group.scaling_problems())
        if all(group.sizes.min == group.sizes.max for group in self.node_groups.values()):
            message = "has no effect. Give a group a maxSize above its minSize."
            yield ConfigWarning("autoscaler", NOT_SHOWN, message)

    @rule
    def _groups_are_not_misspelt(self) -> Iterator[Problem]:
        for index, entry in enumerate(self.access):
            for position, group in enumerate(entry.kubernetes_groups):
                meant = None if group in self.groups else nearest(group, self.groups, cutoff=0.75)
                if meant:
                    message = f"is not in cluster.groups, and we bind nothing to it. Did you mean {meant}?"
                    yield ConfigWarning(("access", index, "kubernetesGroups", position), group, message)

    @rule
    def _coredns_has_a_node(self) -> Iterator[Problem]:
        if "tolerations" in self.addons.get("coredns", AddonSettings()).configuration:
            return  # The capacity check reads those.
        usable = [group for group in self.node_groups.values() if group.takes_critical_addons]
        if not any(group.sizes.desired for group in usable):
            fix = "Raise a minSize or desiredSize above 0." if usable else "Add a node that has no taint."
            yield Problem("nodeGroups", NOT_SHOWN, f"CoreDNS would never start. {fix}")
