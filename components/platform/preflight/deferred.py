"""The checks that wait for the user's code, which may ask for more than the stack file does."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pulumi
import pulumi_aws as aws

from eks_platform_core.keys import at

from ...base.problems import THIS_CHANGE, Problem, raise_or_warn, refusal
from ...cluster.settings.access import AccessEntry
from ...fence.scope import PodSecurityLevels
from ..context import StackContext
from ..existing.info import ExistingClusterInfo
from ..guard.guard import GuardResult, check_changes, check_grants
from ..guard.live import FailedCreation
from ..guard.new_objects import NewObjects
from ..guard.reporter import GuardReporter
from ..loading.stack import credential_problems
from .caller import admin_problems


class DeferredChecks:
    """Each method raises a Refusal, or only warns."""

    def __init__(
        self,
        context: StackContext,
        other_credentials: Iterable[str],
        found: ExistingClusterInfo | None,
        unfinished: Mapping[str, FailedCreation],
    ) -> None:
        self._context, self._other_credentials = context, other_credentials
        self._found, self._unfinished = found, unfinished
        self._enforcer = GuardReporter()
        self._verdict = check_changes(context)
        self._verdict_with_objects = check_changes(dataclasses.replace(context, own_objects=True))
        self._new_objects = (
            NewObjects(context.deployed, context.server) if pulumi.runtime.is_dry_run() else None
        )

    def run_guard(self, state_problems: list[Problem]) -> None:
        """Enforces what the stack file alone decides. The user's code may still use an acknowledgement."""
        self._enforcer.enforce(
            self._verdict._replace(unused=self._verdict_with_objects.unused),
            check_grants(self._context, None)._replace(unused=[]),
            GuardResult(state_problems, [], []),
        )

    def check_kubernetes_access(self) -> None:
        settings, verdict = self._context.settings, self._verdict_with_objects
        if settings.uses_kubernetes:
            return
        problems = [
            *settings.unstated_route(),
            *credential_problems(self._other_credentials),
            *admin_problems(settings, self._context.caller_arn, previewing=pulumi.runtime.is_dry_run()),
        ]
        if not problems:
            problems += [problem for problem in verdict.problems if problem not in self._verdict.problems]
            problems += self._found.inside.route_problems() if self._found else ()
        self._enforcer.enforce(
            GuardResult(problems, [], verdict.consequences), source="The program's own Kubernetes objects"
        )

    def check_cert_manager(self) -> None:
        if self._found and not self._context.settings.uses_cert_manager:
            raise_or_warn(self._found.cert_manager_problems())

    def check_load_balancer_controller(self) -> None:
        if not self._context.settings.uses_load_balancers:
            in_the_cluster = self._found.controller_problems() if self._found else ()
            raise_or_warn([*controller_values_problems(self._context), *in_the_cluster])

    def check_grants(self, grants: Mapping[str, AccessEntry], levels: PodSecurityLevels) -> None:
        self._enforcer.enforce(check_grants(self._context, grants, levels))

    def check_new_objects(self) -> None:
        raise_or_warn(self._new_objects.problems() if self._new_objects else (), THIS_CHANGE)

    def check_replaced(self, *resources: aws.eks.NodeGroup | aws.eks.Addon) -> None:
        """One whose creation failed must be replaced, and only its new ARN tells that it was."""
        if self._unfinished and not pulumi.runtime.is_dry_run():
            for resource in resources:
                pulumi.Output.all(resource.urn, resource.arn).apply(self._require_new_arn)

    def _require_new_arn(self, known: list[Any]) -> None:
        urn, arn = known
        if urn in self._unfinished and arn in (None, "", self._unfinished[urn].arn):
            raise refusal([self._unfinished[urn].problem], THIS_CHANGE)


def controller_values_problems(context: StackContext) -> Iterator[Problem]:
    vpc_id = context.settings.network.vpc_id or at(context.deployed.cluster, "vpcConfig.vpcId")
    region = context.account.region
    for problem in context.settings.load_balancer_controller.misplaced(context.cluster_name, region, vpc_id):
        yield problem.under("loadBalancerController")
