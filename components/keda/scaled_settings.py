"""Settings of ScaledObjects and ScaledJobs."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from ..base.problems import ConfigWarning, Problem
from ..base.settings.fields import DnsLabel, DottedName, matching
from ..base.settings.model import Settings, rule
from .built_in import RESOURCE_TYPES, TEMPORAL
from .scaler_settings import Client, Container, Namespace, identity_problems
from .trigger_settings import Trigger

# KEDA names the autoscaler keda-hpa-<name>, which must fit 63 characters.
ScaledName = Annotated[
    DnsLabel, matching(r".{1,54}", "is longer than the 54 characters that KEDA allows. Shorten it.")
]
_INT32 = 2**31


class ScaledSettings(Settings):
    namespace: Namespace
    """One of `namespaces`."""
    name: ScaledName
    """The object's name. For a ScaledObject it is also the name of the workload, which may come later."""
    triggers: dict[DnsLabel, Trigger] = Field(min_length=1)
    """The triggers, by name. An external one has the identity `<namespace>/<name>.<trigger>`."""
    min_replica_count: int = Field(0, ge=0, lt=_INT32)
    """The fewest replicas or running Jobs. If omitted from a ScaledObject with a `temporal` trigger, or with
    only `cpu` and `memory` ones, it is 1."""
    max_replica_count: int = Field(100, ge=1, lt=_INT32)
    """The most replicas or running Jobs."""
    polling_interval: int | None = Field(None, ge=1, lt=_INT32)
    """Seconds between polls. If omitted, KEDA's 30."""

    @property
    def min_replicas(self) -> int:
        return self.min_replica_count

    def client(self, trigger: str) -> Client:
        # Skips validation: the parts were validated, and the rules below must run on a file with mistakes.
        return Client.model_construct(
            namespace=self.namespace, name=f"{self.name}.{trigger}", role_arn=self.triggers[trigger].role_arn
        )

    @rule
    def _bounds_are_ordered(self) -> Iterator[Problem]:
        if self.min_replica_count > self.max_replica_count:
            message = f"is above maxReplicaCount ({self.max_replica_count}). Lower it, or raise that."
            yield Problem("minReplicaCount", self.min_replica_count, message)

    @rule
    def _identities_fit_a_certificate(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            if trigger.is_external:
                yield from identity_problems(("triggers", name), self.client(name).identity)


class ScaledObjectSettings(ScaledSettings):
    """Scales a workload that its team deploys."""

    kind: Literal["Deployment", "StatefulSet"] = "Deployment"
    """The kind of the workload."""
    cooldown_period: int | None = Field(None, ge=0, lt=_INT32)
    """Seconds of inactivity before scaling to zero. If omitted, KEDA's 300."""

    @property
    def types(self) -> set[str]:
        return {trigger.type for trigger in self.triggers.values()}

    @property
    def min_replicas(self) -> int:
        never_idle = TEMPORAL in self.types or self.types.issubset(RESOURCE_TYPES)
        return self.min_replica_count if "min_replica_count" in self.model_fields_set else int(never_idle)

    @rule
    def _zero_can_be_meant(self) -> Iterator[Problem]:
        if self.min_replicas:
            return
        if self.types.issubset(RESOURCE_TYPES):
            message = "is refused by KEDA, as no pod is left to measure. Use 1, or add another trigger."
            yield Problem("minReplicaCount", 0, message)
        for trigger in self.triggers.values():
            counts = trigger.metadata.get("includeRunningWorkflowCount", "")
            if trigger.type == TEMPORAL and counts.lower() not in ("true", "t", "1"):
                message = (
                    "stops a worker that keeps up with its queue, in the middle of a task. Remove it, or add "
                    'includeRunningWorkflowCount: "true" to the trigger\'s metadata.'
                )
                yield ConfigWarning("minReplicaCount", 0, message)

    @rule
    def _cooldown_has_an_effect(self) -> Iterator[Problem]:
        if self.min_replicas:
            yield from self.without_effect(["cooldown_period"], "unless minReplicaCount is 0")


class Job(Container):
    """The pod that a ScaledJob runs."""

    service_account: DottedName | None = None
    """A ServiceAccount that the team manages. If omitted, the namespace's default one, with no token."""
    backoff_limit: int = Field(6, ge=0, lt=_INT32)
    """Retries before a Job counts as failed."""


class ScaledJobSettings(ScaledSettings):
    """Starts Jobs while there is work."""

    job: Job
    """What each Job runs."""

    @rule
    def _triggers_are_polled(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            key = ("triggers", name, "type")
            if trigger.type == "external-push":
                message = "does not work here: KEDA drops what is pushed to a ScaledJob. Use external."
                yield Problem(key, trigger.type, message)
            elif trigger.type in RESOURCE_TYPES:
                yield Problem(key, trigger.type, "cannot start Jobs. Use another type.")
