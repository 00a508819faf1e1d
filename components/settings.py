"""The stack file as a whole, and the rules that span its sections."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Literal, Self, get_args

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from eks_platform_core.namespaces import AWS_ADDON_NAMESPACES, PLATFORM_NAMESPACES, addon_namespaces

from .alarms.settings import AlarmSettings
from .cluster import joins as cluster_joins
from .cluster.settings import ClusterSettings
from .common.cert_manager_settings import CertManagerSettings
from .common.fields import PolicyArn, Text, matching, overlap
from .common.installable import Installable
from .common.problems import NOT_SHOWN, Doubt, Problem
from .common.settings import Settings, findings, rule
from .common.values import flawed_versions, is_on, unit_problems, unknown_keys
from .common.workload import Account, Needs, Surroundings, Workload
from .company.settings import MirrorSettings, Tags
from .consul.settings import ConsulSettings
from .consul.ui_settings import MOST_TAGS
from .existing.statements import missing_statements
from .fence import joins as fence_joins
from .keda.settings import KedaSettings
from .load_balancer.settings import ControllerSettings
from .network.settings import NEW_VPC_KEYS, NetworkSettings
from .tailscale.settings import TailscaleSettings
from .teams import joins
from .teams.settings import TeamName, TeamSettings
from .temporal.settings import TemporalSettings


def _undamaged_account(value: object) -> object:
    if re.fullmatch(r"\d{1,11}|\d\.\d+e\+?\d+|\d+\.0", str(value).strip()):
        raise ValueError(
            "does not have 12 digits. YAML reads an unquoted id as a number, which drops a leading zero "
            "or takes it for octal. Put the whole id in quotes."
        )
    return value


AccountId = Annotated[
    Text,
    BeforeValidator(_undamaged_account),
    matching(r"\d{12}", 'is not an AWS account id. Write 12 digits in quotes, like "111122223333".'),
]


class Acknowledgement(Settings):
    """Consent to one destructive change. The refusal gives the exact line."""

    key: Text
    """What changes."""
    old: Text
    """Its deployed value."""
    new: Text
    """Its new value."""


class PlatformSettings(Settings):
    """Everything under `eks-platform:` in a stack file."""

    account_id: AccountId
    """The AWS account, in quotes. Credentials for any other are refused."""
    deletion_protection: bool = True
    """AWS refuses to delete the cluster and the database, Pulumi refuses `destroy`, and volumes stay."""
    aws_only: bool = False
    """Leaves out all that calls the Kubernetes API, for a private cluster's first run. Then remove it."""
    policy_pack: Literal["required", "optional"] = "required"
    """With `required`, an update that our policy pack does not watch is refused, and a preview warns."""
    tags: Tags = Field(default_factory=dict)
    """AWS tags for all that the platform creates. On a deployed stack, a change rolls the nodes."""
    permissions_boundary_arn: PolicyArn | None = None
    """The permissions boundary of every role that the platform creates."""
    mirror: MirrorSettings | None = None
    """If omitted, images and charts come from their makers' registries."""
    network: NetworkSettings = Field(default_factory=NetworkSettings)
    """If omitted, a new VPC."""
    cluster: ClusterSettings
    """The EKS cluster, its nodes and who may use it."""
    namespaces: dict[TeamName, TeamSettings] = Field(default_factory=dict)
    """Teams' namespaces, by name."""
    tailscale: TailscaleSettings | None = None
    """If omitted, not installed."""
    temporal: TemporalSettings | None = None
    """If omitted, not installed."""
    consul: ConsulSettings | None = None
    """If omitted, not installed."""
    keda: KedaSettings | None = None
    """If omitted, not installed."""
    alarms: AlarmSettings | None = None
    """If omitted, none."""
    cert_manager: CertManagerSettings = Field(default_factory=CertManagerSettings)
    """cert-manager."""
    load_balancer_controller: ControllerSettings = Field(default_factory=ControllerSettings)
    """The AWS Load Balancer Controller."""
    acknowledge: tuple[Acknowledgement, ...] = ()
    """Destructive changes that are meant. Remove each once it is applied."""

    @model_validator(mode="after")
    def _join_the_sections(self) -> Self:
        vars(self).update(joins.joined(self))
        vars(self).update(findings(partial(cluster_joins.placed, self)))
        return self

    @property
    def workloads(self) -> dict[str, Workload]:
        return {name: section for name in WORKLOADS if (section := self.salvaged(name)) is not None}

    @property
    def needs(self) -> dict[str, Needs]:
        needs = {name: section.needs() for name, section in self.workloads.items()}
        if teams := self.salvaged("namespaces"):
            roles = any(team.has_roles for team in teams.values())
            needs["namespaces"] = Needs(pod_identity=roles, network_policies=True, namespaces=tuple(teams))
        return needs | dict(findings(lambda: [("allow", fence_joins.needs(self))]))

    @property
    def uses_kubernetes(self) -> bool:
        return not self.aws_only and (self._has_objects or self.cluster.fences_a_grant)

    @property
    def _has_objects(self) -> bool:
        cluster = self.cluster
        installs_helper = self.uses_cert_manager and self.cert_manager.install
        return bool(
            self.workloads or self.namespaces or cluster.autoscaler or cluster.has_rbac or installs_helper
        )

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
        """The platform's, and those where the user's own cert-manager and KEDA hold keys for it."""
        theirs = {self.cert_manager.namespace, *([self.keda.namespace] if self.keda else [])}
        return PLATFORM_NAMESPACES | (theirs - {"kube-system", "default"})

    @property
    def reserved_namespaces(self) -> frozenset[str]:
        """Those of the platform and of its add-ons."""
        if self.cluster.salvaged("existing"):
            return self.platform_namespaces | AWS_ADDON_NAMESPACES
        return self.platform_namespaces | addon_namespaces(self.cluster.salvaged("addons") or ())

    def conflicts(self, account: Account, vpc_cidrs: tuple[str, ...]) -> list[Problem]:
        """Problems that depend on the account, the region or the VPC's ranges."""

        def ranges() -> Iterator[Problem]:
            for cidr in () if self.cluster.existing else vpc_cidrs:
                if overlap(cidr, self.cluster.service_cidr):
                    message = f"overlaps the VPC's {cidr}. Use a range outside it, such as 10.100.0.0/16."
                    yield Problem("cluster.serviceCidr", self.cluster.service_cidr, message)

        def of_workload(name: str) -> Iterator[Problem]:
            if self.cluster.existing and not vpc_cidrs:  # Its range of Services is not known yet either.
                return iter(())
            surroundings = Surroundings(
                account, vpc_cidrs, self.cluster.service_cidr, self.deletion_protection
            )
            return (problem.under(name) for problem in self.workloads[name].conflicts(surroundings))

        def of_teams() -> Iterator[Problem]:
            for name, team in self.namespaces.items():
                yield from (problem.under("namespaces", name) for problem in team.conflicts(account))

        def of_alarms() -> Iterator[Problem]:
            if self.alarms:
                yield from (problem.under("alarms") for problem in self.alarms.conflicts(account))

        def boundary() -> Iterator[Problem]:
            if (arn := self.permissions_boundary_arn) and (reason := account.cannot_attach(arn)):
                yield Problem("permissionsBoundaryArn", arn, reason)

        return [
            *findings(of_alarms),
            *findings(ranges),
            *findings(boundary),
            *findings(of_teams),
            *(problem.under("cluster") for problem in findings(lambda: self.cluster.conflicts(account))),
            *(problem for name in self.workloads for problem in findings(partial(of_workload, name))),
        ]

    def unstated_route(self) -> Iterator[Problem]:
        """For a run that registers Kubernetes objects."""
        if not self.cluster.has_route:
            yield Problem(
                "cluster.publicAccessCidrs",
                [],
                "Pulumi must reach the cluster for workloads and RBAC, and no route is stated. List the "
                "addresses it comes from here or in cluster.privateAccess, or set awsOnly: true for now.",
            )

    @rule
    def _route_is_stated(self) -> Iterator[Problem]:
        if self.uses_kubernetes:
            of_grants = (each.under("cluster") for each in self.cluster.unreachable_fence())
            yield from self.unstated_route() if self._has_objects else of_grants

    @rule
    def _tailnet_route_exists(self) -> Iterator[Problem]:
        if self.cluster.private_access.tailnet and not (
            self.tailscale and any(connector.routes for connector in self.tailscale.connectors.values())
        ):
            message = (
                "nothing routes the tailnet to the VPC. Add a Connector with routes to tailscale.connectors."
            )
            yield Problem("cluster.privateAccess.tailnet", True, message)

    @rule
    def _an_existing_cluster_has_its_vpc(self) -> Iterator[Problem]:
        if self.cluster.existing and not self.network.vpc_id:
            for name in sorted(self.network.model_fields_set.intersection(NEW_VPC_KEYS)):
                message = "is for a new VPC, and an existing cluster has its own. Remove it."
                yield Problem(("network", to_camel(name)), NOT_SHOWN, message)

    @rule
    def _what_aws_cannot_tell_is_stated(self) -> Iterator[Problem]:
        if existing := self.cluster.existing:
            for name, needs in self.needs.items():
                found = missing_statements(existing, name, needs)
                yield from (problem.under("cluster", "existing") for problem in found)

    @rule
    def _teams_agree_with_the_other_sections(self) -> Iterator[Problem]:
        for check in (
            joins.level_problems,
            joins.temporal_problems,
            joins.scaler_problems,
            joins.trigger_problems,
        ):
            yield from findings(partial(check, self))

    @rule
    def _the_cluster_suits_the_other_sections(self) -> Iterator[Problem]:
        for check in (*cluster_joins.CHECKS, *fence_joins.CHECKS):
            yield from findings(partial(check, self))

    @rule
    def _company_rules_reach_consul(self) -> Iterator[Problem]:
        if self.consul and self.consul.ui and len({*self.tags, *self.consul.ui.tags}) > MOST_TAGS:
            message = f"are too many for a load balancer, with the stack's tags. Keep {MOST_TAGS} in all."
            yield Problem("consul.ui.tags", NOT_SHOWN, message)
        if self.consul and self.mirror and self.mirror.images:
            for path in ("prometheus.enabled", "global.generateManifests"):
                if is_on(self.consul.values, path):
                    message = (
                        "runs an image that the chart has no value for, so not from the mirror. Remove it."
                    )
                    yield Doubt(f"consul.values.{path}", True, message)

    @rule
    def _values_can_be_meant(self) -> Iterator[Problem]:
        for name in type(self).model_fields:
            section = self.salvaged(name)
            if isinstance(section, Settings) and "values" in type(section).model_fields:
                values, chart = section.salvaged("values"), getattr(type(section), "chart_name", "")
                found = *unit_problems(values), *unknown_keys(values, chart)
                if not isinstance(section, Installable) or section.salvaged("install"):
                    found += tuple(flawed_versions(values, chart))
                yield from (each.under(to_camel(name)) for each in found)

    @rule
    def _tailnet_route_outlasts_a_node(self) -> Iterator[Problem]:
        if self.tailscale and self.cluster.only_on_the_tailnet:
            routing = {name: each for name, each in self.tailscale.connectors.items() if each.routes}
            if sum(each.replicas for each in routing.values()) == 1:
                message = (
                    "is the only route to the cluster, so replacing its node cuts off the `up` that does so. "
                    "Set it to 2, in a run that has another route."
                )
                yield Doubt(("tailscale", "connectors", *routing, "replicas"), 1, message)

    @rule
    def _exposure_has_an_operator(self) -> Iterator[Problem]:
        for name, needs in self.needs.items():
            if needs.tailnet_hostnames and self.tailscale is None:
                message = "puts a Service on the tailnet, which needs the operator. Add a tailscale section."
                yield Problem(name, NOT_SHOWN, message)

    @rule
    def _public_subnets_exist(self) -> Iterator[Problem]:
        for name, needs in self.needs.items():
            theirs = self.network.vpc_id or self.cluster.existing
            if needs.public_subnets and theirs and not self.network.public_subnet_ids:
                message = f"{name} has an internet-facing load balancer. List the VPC's public subnets."
                yield Problem("network.publicSubnetIds", [], message)

    @rule
    def _namespaces_are_the_teams(self) -> Iterator[Problem]:
        for group, role in self.cluster.groups.items():
            if taken := sorted(self.reserved_namespaces.intersection(role.namespaces or ())):
                message = "belongs to the platform. To let a team look, give it AmazonEKSViewPolicy there."
                yield Problem(("cluster", "groups", group, "namespaces"), taken, message)
        for name, needs in self.needs.items():
            if taken := sorted(self.reserved_namespaces.intersection(needs.namespaces)):
                message = "is where your cert-manager or KEDA, or an add-on, runs. Name another namespace."
                yield Problem(name, taken, message)


WORKLOADS: dict[str, type[Workload]] = {
    name: section
    for name, field in PlatformSettings.model_fields.items()
    for section in get_args(field.annotation)
    if isinstance(section, type) and issubclass(section, Workload)
}
SECTIONS = [field.alias or name for name, field in PlatformSettings.model_fields.items()]
SECRET_KEYS = sorted(key.name for section in WORKLOADS.values() for key in section.secret_keys)
