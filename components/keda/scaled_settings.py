"""Settings of ScaledObjects and ScaledJobs."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field
from pydantic.alias_generators import to_camel

from eks_platform_core.keys import at
from eks_platform_core.messages import PlanEffect

from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import DNS_LABEL, DnsLabel, DottedName, Text, matching
from ..base.settings.impact import (
    HARMLESS,
    INHERITED,
    Disruption,
    Harmless,
    Loss,
)
from ..base.settings.model import Settings, rule
from .built_in import RESOURCE_TYPES, TEMPORAL
from .crd import AsInCrd, schema_of, schema_problems
from .modifiers import decimal, modifier_problems
from .parameters import zero_targets
from .scaler_settings import RESTARTS_SCALER, Client, Container, Namespace, identity_problems
from .trigger_settings import Trigger

# KEDA names the autoscaler keda-hpa-<name>, which must fit 63 characters.
ScaledName = Annotated[
    DnsLabel, matching(r".{1,54}", "is longer than the 54 characters that KEDA allows. Shorten it.")
]
_INT32 = 2**31
AUTOSCALER_NAME = "advanced.horizontalPodAutoscalerConfig.name"


def _without_default(schema: dict[str, Any]) -> None:
    """The report would take an explicit 0 for no change, though the triggers may have made it 1."""
    del schema["default"]


_ENDS_JOBS = Loss(
    "deletes the running Jobs of {name}, if its rollout strategy is immediate", effect=PlanEffect.JOBS_DELETED
)
_FORGETS_JOBS = Loss(
    "deletes the finished Jobs that exceed the new limit, and their logs", "lowered", if_empty=["100"]
)
TriggerName = Annotated[
    Text, matching(r"[\w-]{1,63}", "is not a valid name. Use up to 63 letters, digits, - and _.")
]


class ScaledSettings(Settings):
    namespace: Annotated[
        Namespace,
        Disruption(
            "replaces the ScaledObject or ScaledJob, so the old workload is no longer scaled and the old "
            "Jobs are deleted"
        ),
    ]
    """The object's namespace. It must be in `keda.namespaces` or in the top-level `namespaces` section."""
    name: Annotated[
        ScaledName,
        Disruption(
            "replaces the ScaledObject or ScaledJob, so the old workload is no longer scaled and the old "
            "Jobs are deleted"
        ),
    ]
    """The object's name. A ScaledObject scales the workload of the same name, which may be deployed later."""
    triggers: Annotated[
        dict[TriggerName, Trigger],
        Harmless("may change the number of replicas or Jobs at the next poll"),
        RESTARTS_SCALER,
    ] = Field(min_length=1)
    """The triggers, by name. An external trigger authenticates to its scaler as
    `<namespace>/<name>.<trigger>`."""
    min_replica_count: Annotated[
        int,
        Disruption(
            "may scale {name} down to fewer replicas or Jobs", "lowered", effect=PlanEffect.BOUNDS_LOWERED
        ),
    ] = Field(0, ge=0, lt=_INT32, json_schema_extra=_without_default)
    """The minimum number of replicas or running Jobs. The default is 1 for a ScaledObject that has a
    `temporal` trigger or only `cpu` and `memory` triggers, and 0 otherwise."""
    max_replica_count: Annotated[
        int,
        Disruption("limits {name} to fewer replicas or Jobs", "lowered", effect=PlanEffect.BOUNDS_LOWERED),
    ] = Field(100, ge=1, lt=_INT32)
    """The maximum number of replicas or running Jobs."""
    polling_interval: Annotated[int | None, HARMLESS] = Field(None, ge=1, lt=_INT32)
    """Seconds between polls of the triggers. If omitted, KEDA's default of 30."""

    crd: ClassVar[str]
    passed_on: ClassVar[tuple[str, ...]]
    """The fields that go into the spec as they are, and that the CRD judges."""

    @property
    def rest_of_spec(self) -> dict[str, Any]:
        values = {to_camel(name): self.get_if_valid(name) for name in self.passed_on}
        return {key: value for key, value in values.items() if value not in (None, {})}

    @property
    def min_replicas(self) -> int:
        return self.min_replica_count

    def client(self, trigger: str) -> Client:
        # Skips validation: the parts were validated, and the rules below must run on a file with mistakes.
        return Client.model_construct(
            namespace=self.namespace, name=f"{self.name}.{trigger}", role_arn=self.triggers[trigger].role_arn
        )

    def _crd_problems(self, key: str) -> list[Problem]:
        value = self.rest_of_spec.get(key)
        return [] if value is None else list(schema_problems(value, schema_of(self.crd, key), (key,)))

    def _if_well_formed(self, path: str) -> Any:
        """Returns a value from `rest_of_spec`, or None if it is unset or the CRD refuses its part."""
        return None if self._crd_problems(path.partition(".")[0]) else at(self.rest_of_spec, path)

    @rule
    def _crd_takes_it(self) -> Iterator[Problem]:
        for key in self.rest_of_spec:
            yield from self._crd_problems(key)

    @rule
    def _targets_are_positive(self) -> Iterator[Problem]:
        # A formula has the only target.
        for name, trigger in (
            () if at(self.rest_of_spec, "advanced.scalingModifiers") else self.triggers.items()
        ):
            for problem in zero_targets(trigger.type, trigger.metadata):
                yield problem.under("triggers", name, "metadata")

    @rule
    def _bounds_are_ordered(self) -> Iterator[Problem]:
        if self.min_replica_count > self.max_replica_count:
            message = f"is above maxReplicaCount ({self.max_replica_count}). Lower it, or raise that."
            yield Problem("minReplicaCount", self.min_replica_count, message)

    @rule
    def _identities_fit_a_certificate(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            if trigger.is_external and not re.fullmatch(DNS_LABEL, name):
                message = "names an external trigger's certificate. Use only a-z, 0-9 and inner hyphens."
                yield Problem(("triggers", name), NOT_SHOWN, message)
            elif trigger.is_external:
                yield from identity_problems(("triggers", name), self.client(name).identity)


class ScaledObjectSettings(ScaledSettings):
    """Scales a workload that its team deploys."""

    kind: Annotated[
        Literal["Deployment", "StatefulSet"],
        Disruption("scales a different workload, and leaves the old workload as it is"),
    ] = "Deployment"
    """The kind of workload to scale."""
    cooldown_period: Annotated[int | None, HARMLESS] = Field(None, ge=0, lt=_INT32)
    """Seconds of inactivity before scaling to zero. If omitted, KEDA's default of 300."""
    initial_cooldown_period: Annotated[int | None, HARMLESS] = None
    """Seconds after the ScaledObject is created during which the workload is not scaled to zero. If omitted,
    there is no such delay."""
    idle_replica_count: Annotated[
        int | None, Disruption("scales the workload to zero while no trigger is active", "set")
    ] = None
    """Set to 0 to scale the workload to zero while no trigger is active, and to at least `minReplicaCount`
    otherwise. If omitted, the workload never has fewer than `minReplicaCount` replicas."""
    fallback: Annotated[dict[str, Any], AsInCrd("ScaledObject", "fallback"), HARMLESS] = Field(
        default_factory=dict
    )
    """KEDA's `fallback` field: the `replicas` to run after a trigger has failed `failureThreshold` times in a
    row, and a `behavior`. If omitted, a failing trigger leaves the replica count unchanged."""
    advanced: Annotated[
        dict[str, Any],
        AsInCrd("ScaledObject", "advanced"),
        Harmless(
            "changes the HorizontalPodAutoscaler's scaling behavior, and a new name replaces the "
            "HorizontalPodAutoscaler"
        ),
    ] = Field(default_factory=dict)
    """KEDA's `advanced` field: `horizontalPodAutoscalerConfig`, `scalingModifiers` and
    `restoreToOriginalReplicaCount`. With a `temporal` trigger, it is merged over a default scale-down
    stabilization window of 900 seconds."""

    crd = "ScaledObject"
    passed_on = ("initial_cooldown_period", "idle_replica_count", "fallback", "advanced")

    @property
    def autoscaler_name(self) -> str:
        return str(self._if_well_formed(AUTOSCALER_NAME) or f"keda-hpa-{self.name}")

    @property
    def types(self) -> set[str]:
        return {trigger.type for trigger in self.triggers.values()}

    @property
    def min_replicas(self) -> int:
        never_idle = TEMPORAL in self.types or self.types.issubset(RESOURCE_TYPES)
        return self.min_replica_count if "min_replica_count" in self.model_fields_set else int(never_idle)

    @rule
    def _zero_can_be_meant(self) -> Iterator[Problem]:
        if self.min_replicas and self.idle_replica_count != 0:
            return
        key = "idleReplicaCount" if self.min_replicas else "minReplicaCount"
        if self.types.issubset(RESOURCE_TYPES) and self.min_replicas:
            yield from self.without_effect(["idle_replica_count"], "as cpu and memory are never idle")
        elif self.types.issubset(RESOURCE_TYPES):
            message = "is refused by KEDA, as no pod is left to measure. Use 1, or add another trigger."
            yield Problem(key, 0, message)
        for trigger in self.triggers.values():
            counts = trigger.metadata.get("includeRunningWorkflowCount", "")
            if trigger.type == TEMPORAL and counts.lower() not in ("true", "t", "1"):
                message = (
                    "stops a worker that keeps up with its queue, in the middle of a task. Remove it, or add "
                    'includeRunningWorkflowCount: "true" to the trigger\'s metadata.'
                )
                yield ConfigWarning(key, 0, message)

    @rule
    def _idle_is_below_the_minimum(self) -> Iterator[Problem]:
        idle = self._if_well_formed("idleReplicaCount")
        if idle and idle >= self.min_replicas:
            message = f"is not below minReplicaCount ({self.min_replicas}). Use 0, or remove it."
            yield Problem("idleReplicaCount", idle, message)
        elif idle:
            message = "is likely to be undone by the autoscaler, which rests only at 0. Use 0, or remove it."
            yield ConfigWarning("idleReplicaCount", idle, message)
        elif idle == 0 and not self.min_replicas:
            yield from self.without_effect(["idle_replica_count"], "while minReplicaCount is 0")

    @rule
    def _cooldown_has_an_effect(self) -> Iterator[Problem]:
        if self.min_replicas and self.idle_replica_count is None:
            periods = ["cooldown_period", "initial_cooldown_period"]
            yield from self.without_effect(periods, "unless minReplicaCount or idleReplicaCount is 0")

    @rule
    def _fallback_can_work(self) -> Iterator[Problem]:
        if not (fallback := self._if_well_formed("fallback")):
            return
        has_formula = at(self.advanced, "scalingModifiers")
        if self.types.issubset(RESOURCE_TYPES) and not has_formula:
            message = (
                "is refused by KEDA with only cpu and memory triggers. Remove it, or add another trigger."
            )
            yield Problem("fallback", NOT_SHOWN, message)
        if fallback.get("behavior") == "scalingModifiers" and not has_formula:
            message = "needs a formula. Add advanced.scalingModifiers, or choose another behavior."
            yield Problem("fallback.behavior", fallback["behavior"], message)
        if fallback["replicas"] > self.max_replica_count:
            message = (
                f"has no effect above maxReplicaCount ({self.max_replica_count}). Lower it, or raise that."
            )
            yield ConfigWarning("fallback.replicas", fallback["replicas"], message)

    @rule
    def _formula_can_work(self) -> Iterator[Problem]:
        if modifiers := self._if_well_formed("advanced.scalingModifiers"):
            names = [name for name, trigger in self.triggers.items() if trigger.type not in RESOURCE_TYPES]
            yield from (
                each.under("advanced", "scalingModifiers") for each in modifier_problems(modifiers, names)
            )

    @rule
    def _autoscaler_name_is_valid(self) -> Iterator[Problem]:
        name = self._if_well_formed(AUTOSCALER_NAME)
        if name and not re.fullmatch(rf"(?=.{{1,63}}$){DNS_LABEL}(\.{DNS_LABEL})*", name):
            message = "is not a valid name. Use up to 63 lower-case letters, digits, inner hyphens and dots."
            yield Problem(AUTOSCALER_NAME, name, message)


class Job(Container):
    """The pod that a ScaledJob runs."""

    service_account: Annotated[DottedName | None, INHERITED] = None
    """The ServiceAccount of the Job's pods, which the team manages. If omitted, the namespace's default
    ServiceAccount, with no token mounted."""
    backoff_limit: Annotated[int, INHERITED] = Field(6, ge=0, lt=_INT32)
    """Retries before a Job counts as failed."""
    active_deadline_seconds: Annotated[int | None, INHERITED] = Field(None, ge=1, lt=_INT32)
    """Seconds after which a Job is stopped and counts as failed. If omitted, there is no time limit."""
    ttl_seconds_after_finished: Annotated[int | None, INHERITED] = Field(None, ge=0, lt=_INT32)
    """Seconds after which a finished Job is deleted. If omitted, only `successfulJobsHistoryLimit` and
    `failedJobsHistoryLimit` apply."""
    parallelism: Annotated[int | None, INHERITED] = Field(None, ge=1, lt=_INT32)
    """How many pods one Job runs at a time. If omitted, 1."""
    completions: Annotated[int | None, INHERITED] = Field(None, ge=1, lt=_INT32)
    """How many pods must succeed for a Job to complete. If omitted, 1."""

    @property
    def pods_at_a_time(self) -> int:
        return min(self.parallelism or 1, self.completions or _INT32)


class ScaledJobSettings(ScaledSettings):
    """Starts Jobs while there is work."""

    job: Annotated[Job, Harmless("applies to new Jobs"), _ENDS_JOBS]
    """The container that each Job runs, and the Job's limits. The container runs under the `restricted` Pod
    Security Standard, and only /tmp is writable."""
    successful_jobs_history_limit: Annotated[int | None, _FORGETS_JOBS] = None
    """How many successful Jobs are kept. If omitted, KEDA's default of 100."""
    failed_jobs_history_limit: Annotated[int | None, _FORGETS_JOBS] = None
    """How many failed Jobs are kept. If omitted, KEDA's default of 100."""
    rollout: Annotated[
        dict[str, Any],
        AsInCrd("ScaledJob", "rollout"),
        _ENDS_JOBS,
    ] = Field(default_factory=dict)
    """KEDA's `rollout` field: `strategy` and `propagationPolicy`. The default strategy is `gradual`, which
    lets running Jobs finish. With `immediate`, any change to this ScaledJob deletes its running Jobs."""
    scaling_strategy: Annotated[dict[str, Any], AsInCrd("ScaledJob", "scalingStrategy"), HARMLESS] = Field(
        default_factory=dict
    )
    """KEDA's `scalingStrategy` field, which decides how many Jobs to start for a metric value. If omitted,
    KEDA's `default` strategy."""

    crd = "ScaledJob"
    passed_on = ("successful_jobs_history_limit", "failed_jobs_history_limit", "rollout", "scaling_strategy")

    @rule
    def _triggers_are_polled(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            key = ("triggers", name, "type")
            if trigger.type == "external-push":
                message = "does not work here: KEDA drops what is pushed to a ScaledJob. Use external."
                yield Problem(key, trigger.type, message)
            elif trigger.type in RESOURCE_TYPES:
                yield Problem(key, trigger.type, "cannot start Jobs. Use another type.")

    @rule
    def _triggers_have_no_autoscaler(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            if trigger.metric_type:
                message = "is refused by KEDA in a ScaledJob. Remove it."
                yield Problem(("triggers", name, "metricType"), trigger.metric_type, message)
            if trigger.use_cached_metrics:
                message = "has no effect in a ScaledJob. Remove it."
                yield ConfigWarning(("triggers", name, "useCachedMetrics"), True, message)

    @rule
    def _custom_strategy_has_an_effect(self) -> Iterator[Problem]:
        strategy = self._if_well_formed("scalingStrategy") or {}
        share = "customScalingRunningJobPercentage"
        if strategy.get("strategy") != "custom":
            for key in filter(lambda key: key.startswith("custom"), strategy):
                message = "has no effect unless strategy is custom. Remove it."
                yield ConfigWarning(("scalingStrategy", key), NOT_SHOWN, message)
        elif decimal(strategy.get(share, "")) is None:
            message = "is not a number, so KEDA uses its default strategy. Write it like 0.5."
            yield ConfigWarning(("scalingStrategy", share), NOT_SHOWN, message)
