"""The checks that wait for the user's code, which may ask for more than the stack file does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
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
    def __init__(
        self,
        context: StackContext,
        other_credentials: Iterable[str],
        existing: ExistingClusterInfo | None,
        failed_creations: Mapping[str, FailedCreation],
    ) -> None:
        self._context, self._other_credentials = context, other_credentials
        self._existing, self._failed_creations = existing, failed_creations
        self._reporter = GuardReporter()
        self._result = check_changes(context)
        self._result_with_objects = (
            self._result
            if context.uses_kubernetes
            else check_changes(replace(context, has_user_objects=True))
        )
        self._previewing = pulumi.runtime.is_dry_run()
        self._new_objects = NewObjects(context.deployed, context.server) if self._previewing else None

    def run_guard(self, state_problems: list[Problem]) -> None:
        """Enforces what the stack file alone decides. The user's code may still use an acknowledgement."""
        self._reporter.enforce(
            self._result._replace(unused=self._result_with_objects.unused),
            check_grants(self._context, None)._replace(unused=[]),
            GuardResult(state_problems, [], []),
        )

    def check_kubernetes_access(self) -> None:
        settings, result = self._context.settings, self._result_with_objects
        if settings.uses_kubernetes:
            return
        problems = [
            *settings.unstated_route(),
            *credential_problems(self._other_credentials),
            *admin_problems(settings, self._context.caller_arn, previewing=self._previewing),
        ]
        if not problems:
            problems += [problem for problem in result.problems if problem not in self._result.problems]
            problems += self._existing.api.route_problems() if self._existing else ()
        self._reporter.enforce(
            GuardResult(problems, [], result.consequences), source="The program's own Kubernetes objects"
        )

    def check_cert_manager(self) -> None:
        if self._existing and not self._context.settings.uses_cert_manager:
            raise_or_warn(self._existing.cert_manager_problems())

    def check_load_balancer_controller(self) -> None:
        if not self._context.settings.uses_load_balancers:
            problems = self._existing.controller_problems() if self._existing else ()
            raise_or_warn([*controller_values_problems(self._context), *problems])

    def check_grants(self, grants: Mapping[str, AccessEntry], levels: PodSecurityLevels) -> None:
        self._reporter.enforce(check_grants(self._context, grants, levels))

    def check_new_objects(self) -> None:
        raise_or_warn(self._new_objects.problems() if self._new_objects else (), THIS_CHANGE)

    def check_replaced(self, *resources: aws.eks.NodeGroup | aws.eks.Addon) -> None:
        """A resource whose creation failed must be replaced, and only a new ARN shows that it was."""
        if self._failed_creations and not self._previewing:
            for resource in resources:
                pulumi.Output.all(resource.urn, resource.arn).apply(self._require_new_arn)

    def _require_new_arn(self, urn_and_arn: list[Any]) -> None:
        urn, arn = urn_and_arn
        if (failed := self._failed_creations.get(urn)) and arn in (None, "", failed.arn):
            raise refusal([failed.problem], THIS_CHANGE)


def controller_values_problems(context: StackContext) -> Iterator[Problem]:
    vpc_id = context.settings.network.vpc_id or at(context.deployed.cluster, "vpcConfig.vpcId")
    region = context.account.region
    for problem in context.settings.load_balancer_controller.misplaced(context.cluster_name, region, vpc_id):
        yield problem.under("loadBalancerController")
