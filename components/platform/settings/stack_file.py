"""The stack file as a whole, and the rules that span its sections."""

from collections.abc import Iterator
from functools import partial
from typing import Self

from pydantic.alias_generators import to_camel

from ...base.aws.account import Account
from ...base.helm.values import flawed_versions, is_on, label_problems, unit_problems, unknown_keys
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.fields import overlap
from ...base.settings.installable import Installable
from ...base.settings.model import Settings, rule, run_rule
from ...base.system.section import SectionContext
from ...consul.ui_settings import MAX_TAGS
from ...network.settings import NEW_VPC_KEYS
from ...tailscale.sites import site_problems
from . import (
    cross_section_backups,
    cross_section_cluster,
    cross_section_fence,
    cross_section_secrets,
    cross_section_teams,
    cross_section_web,
)
from .cross_section_existing import missing_settings
from .sections import Sections


class PlatformSettings(Sections):
    """Everything under `eks-platform:` in a stack file."""

    def _resolved(self) -> Self:
        settings = self.model_copy(update=cross_section_teams.resolve_teams(self))
        settings = settings.model_copy(
            update=dict(run_rule(partial(cross_section_secrets.resolve_addon, settings)))
        )
        placements = run_rule(partial(cross_section_cluster.resolve_placements, settings))
        return settings.model_copy(update=dict(placements))

    def conflicts(self, account: Account, vpc_cidrs: tuple[str, ...]) -> list[Problem]:
        """Returns the problems that depend on the account, the region or the VPC's ranges."""

        def ranges() -> Iterator[Problem]:
            for cidr in () if self.cluster.existing else vpc_cidrs:
                if overlap(cidr, self.cluster.service_cidr):
                    message = f"overlaps the VPC's {cidr}. Use a range outside it, such as 10.100.0.0/16."
                    yield Problem("cluster.serviceCidr", self.cluster.service_cidr, message)

        def system(name: str) -> Iterator[Problem]:
            if self.cluster.existing and not vpc_cidrs:  # Its range of Services is not known yet either.
                return iter(())
            context = SectionContext(account, vpc_cidrs, self.cluster.service_cidr, self.deletion_protection)
            return (problem.under(to_camel(name)) for problem in self.systems[name].conflicts(context))

        def teams() -> Iterator[Problem]:
            for name, team in self.namespaces.items():
                yield from (
                    problem.under("namespaces", name) for problem in team.conflicts(account, vpc_cidrs)
                )

        def alarms() -> Iterator[Problem]:
            if self.alarms:
                yield from (problem.under("alarms") for problem in self.alarms.conflicts(account))

        def backups() -> Iterator[Problem]:
            if self.backups:
                problems = self.backups.conflicts(account, has_database=bool(self.rds_instance))
                yield from (problem.under("backups") for problem in problems)

        def boundary() -> Iterator[Problem]:
            if (arn := self.permissions_boundary_arn) and (reason := account.cannot_attach(arn)):
                yield Problem("permissionsBoundaryArn", arn, reason)

        return [
            *run_rule(alarms),
            *run_rule(backups),
            *run_rule(ranges),
            *run_rule(boundary),
            *run_rule(teams),
            *(problem.under("cluster") for problem in run_rule(lambda: self.cluster.conflicts(account))),
            *(problem for name in self.systems for problem in run_rule(partial(system, name))),
        ]

    def unstated_route(self) -> Iterator[Problem]:
        if not self.cluster.has_route:
            message = (
                "Pulumi must reach the cluster for workloads and RBAC, and no route is stated. List the "
                "addresses it comes from here or in cluster.privateAccess, or set awsOnly: true for now."
            )
            yield Problem("cluster.publicAccessCidrs", [], message)

    @rule
    def _route_is_stated(self) -> Iterator[Problem]:
        if self.uses_kubernetes:
            grant_problems = (problem.under("cluster") for problem in self.cluster.unreachable_fence())
            yield from self.unstated_route() if self._has_objects else grant_problems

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
    def _existing_is_complete(self) -> Iterator[Problem]:
        if existing := self.cluster.existing:
            for name, needs in self.needs.items():
                for problem in missing_settings(existing, name, needs):
                    yield problem.under("cluster", "existing")

    @rule
    def _the_sections_agree(self) -> Iterator[Problem]:
        for module in (
            cross_section_teams,
            cross_section_cluster,
            cross_section_fence,
            cross_section_backups,
            cross_section_secrets,
            cross_section_web,
        ):
            for check in module.CHECKS:
                yield from run_rule(partial(check, self))

    @rule
    def _company_rules_reach_consul(self) -> Iterator[Problem]:
        if self.consul and self.consul.ui and len({*self.tags, *self.consul.ui.tags}) > MAX_TAGS:
            message = f"are too many for a load balancer, with the stack's tags. Keep {MAX_TAGS} in all."
            yield Problem("consul.ui.tags", NOT_SHOWN, message)
        if self.consul and self.mirror and self.mirror.images:
            for path in ("prometheus.enabled", "global.generateManifests"):
                if is_on(self.consul.values, path):
                    message = (
                        "runs an image that the chart has no value for, so not from the mirror. Remove it."
                    )
                    yield ConfigWarning(f"consul.values.{path}", True, message)

    @rule
    def _chart_values_are_valid(self) -> Iterator[Problem]:
        for name in type(self).model_fields:
            section = self.get_if_valid(name)
            if isinstance(section, Settings) and "values" in type(section).model_fields:
                values, chart = section.get_if_valid("values"), getattr(type(section), "chart_name", "")
                problems = *unit_problems(values), *label_problems(values), *unknown_keys(values, chart)
                if not isinstance(section, Installable) or section.get_if_valid("install"):
                    problems += tuple(flawed_versions(values, chart))
                yield from (problem.under(to_camel(name)) for problem in problems)

    @rule
    def _tailnet_route_outlasts_a_node(self) -> Iterator[Problem]:
        if self.tailscale and self.cluster.only_on_the_tailnet:
            connectors = self.tailscale.connectors
            routing = [name for name in connectors if connectors[name].routes]
            if sum(connectors[name].replicas for name in routing) == 1:
                message = (
                    "is the only route to the cluster, so replacing its node cuts off the `up` that does so. "
                    "Set it to 2, in a run that has another route."
                )
                yield ConfigWarning(("tailscale", "connectors", *routing, "replicas"), 1, message)

    @rule
    def _exposure_has_an_operator(self) -> Iterator[Problem]:
        for name, needs in self.needs.items():
            if needs.tailnet_hostnames and self.tailscale is None:
                message = "puts a Service on the tailnet, which needs the operator. Add a tailscale section."
                yield Problem(name, NOT_SHOWN, message)

    @rule
    def _tailnet_sites_get_their_names(self) -> Iterator[Problem]:
        if self.tailscale:
            yield from site_problems(self.tailscale, self.needs)

    @rule
    def _public_subnets_exist(self) -> Iterator[Problem]:
        for name, needs in self.needs.items():
            existing_vpc = self.network.vpc_id or self.cluster.existing
            if needs.public_subnets and existing_vpc and not self.network.public_subnet_ids:
                message = f"{name} has an internet-facing load balancer. List the VPC's public subnets."
                message += "" if self.network.vpc_id else f" {cross_section_web.SET_THE_VPC}"
                yield Problem("network.publicSubnetIds", [], message)

    @rule
    def _namespaces_are_not_reserved(self) -> Iterator[Problem]:
        for group, role in self.cluster.groups.items():
            if taken := sorted(self.reserved_namespaces.intersection(role.namespaces or ())):
                message = "belongs to the platform. To let a team look, give it AmazonEKSViewPolicy there."
                yield Problem(("cluster", "groups", group, "namespaces"), taken, message)
        for name, needs in self.needs.items():
            if taken := sorted(self.reserved_namespaces.intersection(needs.namespaces)):
                message = "is where your cert-manager or KEDA, or an add-on, runs. Name another namespace."
                yield Problem(name, taken, message)
