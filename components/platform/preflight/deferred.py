"""The checks that wait for the user's code, which may ask for more than the stack file does."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pulumi
import pulumi_aws as aws

from eks_platform_core.keys import at

from ...base.problems import Problem, refusal, settle
from ...cluster.settings.access import AccessEntry
from ...fence.scope import Levels
from ..context import StackContext
from ..existing.info import Found
from ..guard.enforcer import Enforcer
from ..guard.guard import Verdict, judge, judge_grants
from ..guard.live import Unfinished
from ..guard.new_objects import NewObjects
from ..loading.stack import credential_problems
from .caller import admin_problems


class DeferredChecks:
    """Each method raises a Refusal, or only warns."""

    def __init__(
        self,
        run: StackContext,
        other_credentials: Iterable[str],
        found: Found | None,
        unfinished: Mapping[str, Unfinished],
    ) -> None:
        self._run, self._other_credentials = run, other_credentials
        self._found, self._unfinished = found, unfinished
        self._enforcer = Enforcer()
        self._verdict = judge(run)
        self._verdict_with_objects = judge(dataclasses.replace(run, own_objects=True))
        self._new_objects = NewObjects(run.deployed, run.server) if pulumi.runtime.is_dry_run() else None

    def run_guard(self, state_problems: list[Problem]) -> None:
        """Enforces what the stack file alone decides. The user's code may still use an acknowledgement."""
        self._enforcer.enforce(
            self._verdict._replace(unused=self._verdict_with_objects.unused),
            judge_grants(self._run, None)._replace(unused=[]),
            Verdict(state_problems, [], []),
        )

    def check_kubernetes_access(self) -> None:
        settings, verdict = self._run.settings, self._verdict_with_objects
        if settings.uses_kubernetes:
            return
        problems = [
            *settings.unstated_route(),
            *credential_problems(self._other_credentials),
            *admin_problems(settings, self._run.caller_arn, previewing=pulumi.runtime.is_dry_run()),
        ]
        if not problems:
            problems += [problem for problem in verdict.problems if problem not in self._verdict.problems]
            problems += self._found.inside.route_problems() if self._found else ()
        self._enforcer.enforce(
            Verdict(problems, [], verdict.acknowledged), source="The program's own Kubernetes objects"
        )

    def check_cert_manager(self) -> None:
        if self._found and not self._run.settings.uses_cert_manager:
            settle(self._found.cert_manager_problems())

    def check_load_balancer_controller(self) -> None:
        if not self._run.settings.uses_load_balancers:
            in_the_cluster = self._found.controller_problems() if self._found else ()
            settle([*controller_values_problems(self._run), *in_the_cluster])

    def check_grants(self, grants: Mapping[str, AccessEntry], levels: Levels) -> None:
        self._enforcer.enforce(judge_grants(self._run, grants, levels))

    def check_new_objects(self) -> None:
        settle(self._new_objects.problems() if self._new_objects else (), "This change")

    def check_replaced(self, *resources: aws.eks.NodeGroup | aws.eks.Addon) -> None:
        """One whose creation failed must be replaced, and only its new ARN tells that it was."""
        if self._unfinished and not pulumi.runtime.is_dry_run():
            for resource in resources:
                pulumi.Output.all(resource.urn, resource.arn).apply(self._require_new_arn)

    def _require_new_arn(self, known: list[Any]) -> None:
        urn, arn = known
        if urn in self._unfinished and arn in (None, "", self._unfinished[urn].arn):
            raise refusal([self._unfinished[urn].problem], "This change")


def controller_values_problems(run: StackContext) -> Iterator[Problem]:
    vpc_id = run.settings.network.vpc_id or at(run.deployed.cluster, "vpcConfig.vpcId")
    region = run.account.region
    for problem in run.settings.load_balancer_controller.misplaced(run.cluster_name, region, vpc_id):
        yield problem.under("loadBalancerController")
