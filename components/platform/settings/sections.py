"""The sections of a stack file, and what follows from them."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, get_args

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from eks_platform_core.fence import covers
from eks_platform_core.keys import Key
from eks_platform_core.messages import PlanEffect
from eks_platform_core.namespaces import AWS_ADDON_NAMESPACES, PLATFORM_NAMESPACES, addon_namespaces
from eks_platform_core.wire import RELEASE

from ...alarms.settings import AlarmSettings
from ...backups.settings import KEY, OLD_COPIES, BackupsSettings
from ...base.settings.fields import PolicyArn, Text, matching
from ...base.settings.impact import (
    HARMLESS,
    Disruption,
    Fixed,
    InState,
    Loss,
    Restart,
    Security,
)
from ...base.settings.model import Settings, run_rule
from ...base.system.section import Needs, SystemSettings
from ...cert_manager.settings import CertManagerSettings
from ...cluster.access.fence_scope import write_scopes_of
from ...cluster.settings.cluster import ClusterSettings
from ...consul.settings import ConsulSettings
from ...fence.settings import Allow
from ...keda.settings import KedaSettings
from ...load_balancer.settings import ControllerSettings
from ...network.settings import NetworkSettings
from ...tailscale.settings import TailscaleSettings
from ...teams.settings import TeamName, TeamSettings
from ...temporal.database_settings import DatabaseSettings
from ...temporal.settings import TemporalSettings
from ...web.settings import WebSettings
from .company import MirrorSettings, Tags


def _reject_numeric_id(value: object) -> object:
    if re.fullmatch(r"\d{1,11}|\d\.\d+e\+?\d+|\d+\.0", str(value).strip()):
        raise ValueError(
            "does not have 12 digits. YAML reads an unquoted id as a number, which drops a leading zero "
            "or takes it for octal. Put the whole id in quotes."
        )
    return value


AccountId = Annotated[
    Text,
    BeforeValidator(_reject_numeric_id),
    matching(r"\d{12}", 'is not an AWS account id. Write 12 digits in quotes, like "111122223333".'),
]


class Acknowledgement(Settings):
    """Confirms one destructive change. The change guard's refusal prints the exact entry to add."""

    key: Annotated[Text, HARMLESS]
    """The key of the setting that changes, as the change guard's refusal prints it."""
    old: Annotated[Text, HARMLESS]
    """The setting's deployed value."""
    new: Annotated[Text, HARMLESS]
    """The setting's new value."""


class Sections(Settings):
    account_id: Annotated[
        AccountId, Fixed("cannot change, because resources cannot be moved to another AWS account")
    ]
    """The AWS account ID, in quotes. Credentials for any other account are refused."""
    deletion_protection: Annotated[
        bool, Security("lets a later update delete the cluster and its data", "turned off")
    ] = True
    """Turns on AWS's deletion protection for the cluster and the database, makes Pulumi refuse `destroy`, and
    retains persistent volumes."""
    aws_only: Annotated[
        bool, Fixed("cannot be turned on once Kubernetes resources are deployed", "turned on")
    ] = False
    """Skips every resource that needs the Kubernetes API. Use it for the first deployment of a private
    cluster, and then remove it."""
    policy_pack: Annotated[
        Literal["required", "optional"], Security("changes whether an update may run without the policy pack")
    ] = "required"
    """With `required`, an update that runs without the eks-platform policy pack is refused, and a preview
    without it prints a warning."""
    tags: Annotated[
        Tags, Disruption("starts a rolling update of every node", effect=PlanEffect.NODES_ROLLED)
    ] = Field(default_factory=dict)
    """AWS tags for every resource that the platform creates."""
    permissions_boundary_arn: Annotated[
        PolicyArn | None,
        Security("applies the permissions boundary to every IAM role that the platform creates", "set"),
        Security("removes the permissions boundary from every IAM role that the platform creates", "unset"),
    ] = None
    """The permissions boundary of every IAM role that the platform creates."""
    mirror: Annotated[
        MirrorSettings | None,
        Restart("upgrades every Helm release, and restarts the pods whose image names change"),
    ] = None
    """Your own mirrors of the platform's images and Helm charts. If omitted, they come from their public
    upstream registries."""
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    """The VPC. If omitted, the stack creates a new VPC with the default settings."""
    cluster: ClusterSettings
    """The EKS cluster, its nodes and who may use it."""
    namespaces: Annotated[
        dict[TeamName, TeamSettings],
        Disruption(
            "blocks traffic from other namespaces to the pods in namespace {name}",
            "set",
            effect=PlanEffect.PODS_ISOLATED,
        ),
        Security(
            "leaves the pods in namespace {name} running, but removes its quota, NetworkPolicy, "
            "ServiceAccounts and load balancer",
            "unset",
        ),
    ] = Field(default_factory=dict)
    """The teams' namespaces, by name. A missing namespace is created, and the stack never deletes one."""
    # The systems are installed in this order, and each can use those before it.
    tailscale: Annotated[
        TailscaleSettings | None,
        Disruption(
            "removes every device from the tailnet, including the devices that teams created",
            "unset",
            in_state=InState("tailscale", RELEASE),
        ),
    ] = None
    """The Tailscale operator and the devices that it runs. If omitted, Tailscale is not installed."""
    temporal: Annotated[TemporalSettings | None, Loss("removes Temporal and its data", "unset")] = None
    """A Temporal service on PostgreSQL. If omitted, Temporal is not installed."""
    consul: Annotated[ConsulSettings | None, Loss("removes Consul and its data", "unset")] = None
    """Consul servers with TLS, default-deny ACLs, gossip encryption and persistent storage. If omitted,
    Consul is not installed."""
    keda: Annotated[
        KedaSettings | None,
        Loss(
            "deletes every team's ScaledObjects, ScaledJobs and TriggerAuthentications",
            "unset",
            in_state=InState("keda", RELEASE),
        ),
    ] = None
    """KEDA, its external scalers, and the workloads that they scale. If omitted, KEDA is not installed."""
    backups: Annotated[
        BackupsSettings | None,
        Loss(
            f"stops copying backups to the second region. {OLD_COPIES}",
            "unset",
            in_state=InState("backups", KEY),
        ),
    ] = None
    """Copies backups to a second region. If omitted, backups stay in the stack's region only."""
    alarms: Annotated[
        AlarmSettings | None,
        Loss(
            "deletes every alarm and heartbeat CronJob, and the SNS topic that the stack created with its "
            "subscriptions",
            "unset",
        ),
    ] = None
    """CloudWatch alarms on Temporal, Consul, the NAT gateways and the access entries, sent to an SNS topic.
    If omitted, there are no alarms."""
    cert_manager: CertManagerSettings = Field(default_factory=CertManagerSettings)
    """cert-manager, which is installed when another section needs it."""
    load_balancer_controller: ControllerSettings = Field(default_factory=ControllerSettings)
    """The AWS Load Balancer Controller, which is installed when another section needs it."""
    acknowledge: Annotated[tuple[Acknowledgement, ...], HARMLESS] = ()
    """Destructive changes that you confirm. The change guard's refusal prints the exact entry to add. Remove
    each entry after its change is applied."""

    @property
    def systems(self) -> dict[str, SystemSettings]:
        return {name: section for name in SYSTEM_SETTINGS if (section := self.get_if_valid(name)) is not None}

    @property
    def rds_instance(self) -> DatabaseSettings | None:
        """Temporal's database, if the stack makes it."""
        return self.temporal.database if self.temporal and not self.temporal.database.external else None

    @property
    def needs(self) -> dict[str, Needs]:
        needs = {to_camel(name): section.needs() for name, section in self.systems.items()}
        if teams := self.get_if_valid("namespaces"):
            roles = any(team.has_roles for team in teams.values())
            needs["namespaces"] = Needs(pod_identity=roles, network_policies=True, namespaces=tuple(teams))
        return needs | dict(run_rule(self._needs_of_allow)) | dict(run_rule(self._needs_of_webs))

    @property
    def webs(self) -> dict[str, WebSettings]:
        """The `web` of each team that has one."""
        return {name: team.web for name, team in self.namespaces.items() if team.web}

    @property
    def web_acl_arns(self) -> set[str]:
        return {web.web_acl_arn for web in self.webs.values() if web.web_acl_arn}

    @property
    def uses_kubernetes(self) -> bool:
        return not self.aws_only and (self._has_objects or self.cluster.fences_a_grant)

    @property
    def _has_objects(self) -> bool:
        cluster = self.cluster
        has_chart = self.uses_cert_manager and self.cert_manager.install
        return bool(self.systems or self.namespaces or cluster.autoscaler or cluster.has_rbac or has_chart)

    @property
    def uses_cert_manager(self) -> bool:
        return self.cluster.addon_needs_cert_manager or any(
            needs.cert_manager for needs in self.needs.values()
        )

    @property
    def uses_load_balancers(self) -> bool:
        return any(needs.load_balancer_controller for needs in self.needs.values())

    @property
    def platform_namespaces(self) -> frozenset[str]:
        """The platform's namespaces, and those where the user's cert-manager and KEDA keep its keys."""
        namespaces = {self.cert_manager.namespace, *([self.keda.namespace] if self.keda else [])}
        return PLATFORM_NAMESPACES | (namespaces - {"kube-system", "default"})

    @property
    def reserved_namespaces(self) -> frozenset[str]:
        if self.cluster.get_if_valid("existing"):
            return self.platform_namespaces | AWS_ADDON_NAMESPACES
        return self.platform_namespaces | addon_namespaces(self.cluster.get_if_valid("addons") or ())

    def allow_of_grants(self) -> Iterator[tuple[Key, Allow, bool]]:
        """Yields the `allow` of each access entry that has one, and whether it applies anywhere."""
        for index, entry in enumerate(self.cluster.access):
            if entry.allow != Allow():
                scopes = list(write_scopes_of(entry, self.cluster.groups))
                in_a_team = any(covers(scope, name) for scope in scopes for name in self.namespaces)
                applies = in_a_team if self.cluster.existing else bool(scopes)
                yield ("cluster", "access", index, "allow"), entry.allow, applies

    def allow_in_force(self) -> Iterator[tuple[Key, Allow]]:
        yield from ((("namespaces", name, "allow"), team.allow) for name, team in self.namespaces.items())
        yield from ((key, allow) for key, allow, applies in self.allow_of_grants() if applies)

    def _needs_of_webs(self) -> Iterator[tuple[str, Needs]]:
        for name, web in self.webs.items():
            yield f"namespaces.{name}.web", Needs(load_balancer_controller=True, public_subnets=web.is_public)

    def _needs_of_allow(self) -> Iterator[tuple[str, Needs]]:
        allowed = [allow for _, allow in self.allow_in_force()]
        tags = tuple(tag for allow in allowed if allow.tailnet for tag in allow.tailnet.tags)
        load_balancers = any(allow.load_balancers for allow in allowed)
        yield "allow", Needs(load_balancer_controller=load_balancers, tailnet_tags=tags)


SYSTEM_SETTINGS: dict[str, type[SystemSettings]] = {
    name: section
    for name, field in Sections.model_fields.items()
    for section in get_args(field.annotation)
    if isinstance(section, type) and issubclass(section, SystemSettings)
}
SECTIONS = [field.alias or name for name, field in Sections.model_fields.items()]
SECRET_KEYS = sorted(key.name for section in SYSTEM_SETTINGS.values() for key in section.secret_keys)
