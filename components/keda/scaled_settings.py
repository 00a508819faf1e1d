"""What is scaled, and by which triggers."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from ..common.fields import DnsLabel, DottedName, RoleArn, Text, matching
from ..common.problems import NOT_SHOWN, Problem
from ..common.settings import Settings, rule
from .credentials import is_credential, text_values
from .scaler_settings import Client, Container, Namespace, ScalerName, identity_problems

# KEDA names the autoscaler keda-hpa-<name>, which must fit 63 characters.
ScaledName = Annotated[
    DnsLabel, matching(r".{1,54}", "is longer than the 54 characters that KEDA allows. Shorten it.")
]
_INT32 = 2**31

_RESERVED_METADATA = {
    "scaleraddress": "is set from `scaler`, so that only declared scalers are called. Remove it.",
    "enabletls": "is always true. Remove it.",
    "unsafessl": "is refused, because the scaler's certificate is always verified. Remove it.",
}


class Trigger(Settings):
    """One question to a scaler, asked under an identity of its own."""

    scaler: ScalerName
    """A name from `scalers`."""
    type: Literal["external", "external-push"] = "external"
    """`external` is polled. `external-push` also keeps a stream open, and so wakes the workload at once."""
    metadata: Annotated[dict[Text, Text], BeforeValidator(text_values)] = Field(default_factory=dict)
    """What the scaler is told on each call, nothing by default. Credentials and `*FromEnv` are refused."""
    role_arn: RoleArn | None = None
    """The AWS role that the scaler may assume for this trigger. If omitted, none."""

    @rule
    def _metadata_is_safe(self) -> Iterator[Problem]:
        for key, value in self.metadata.items():
            if key.lower() in _RESERVED_METADATA:
                message = _RESERVED_METADATA[key.lower()]
            elif key.endswith("FromEnv"):
                message = "would send the workload's environment to the scaler. Write the value, or roleArn."
            elif is_credential(key, value):
                message = (
                    "looks like a credential. Remove it, and use roleArn or the scaler's envFromSecrets."
                )
            else:
                continue
            yield Problem(("metadata", key), NOT_SHOWN, message)


class Scaled(Settings):
    namespace: Namespace
    """One of `namespaces`."""
    name: ScaledName
    """The object's name. For a ScaledObject it is also the name of the workload, which may come later."""
    triggers: dict[DnsLabel, Trigger] = Field(min_length=1)
    """The triggers, by name. Each has the identity `<namespace>/<name>.<trigger>`."""
    min_replica_count: int = Field(0, ge=0, lt=_INT32)
    """The fewest replicas or running Jobs."""
    max_replica_count: int = Field(100, ge=1, lt=_INT32)
    """The most replicas or running Jobs."""
    polling_interval: int | None = Field(None, ge=1, lt=_INT32)
    """Seconds between polls. If omitted, KEDA's 30."""

    def client(self, trigger: str) -> Client:
        # Not validated again: its parts were, and the rules below must run on a file with mistakes.
        return Client.model_construct(
            namespace=self.namespace, name=f"{self.name}.{trigger}", role_arn=self.triggers[trigger].role_arn
        )

    @rule
    def _bounds_are_ordered(self) -> Iterator[Problem]:
        if self.min_replica_count > self.max_replica_count:
            yield Problem(
                "minReplicaCount",
                self.min_replica_count,
                f"is above maxReplicaCount ({self.max_replica_count}). Lower it, or raise that.",
            )

    @rule
    def _identities_fit_a_certificate(self) -> Iterator[Problem]:
        for trigger in self.triggers:
            yield from identity_problems(("triggers", trigger), self.client(trigger).identity)


class ScaledObjectSettings(Scaled):
    """Scales a workload that its team deploys."""

    kind: Literal["Deployment", "StatefulSet"] = "Deployment"
    """The kind of the workload."""
    cooldown_period: int | None = Field(None, ge=0, lt=_INT32)
    """Seconds of inactivity before scaling to zero. If omitted, KEDA's 300."""

    @rule
    def _cooldown_has_an_effect(self) -> Iterator[Problem]:
        if self.min_replica_count:
            yield from self.without_effect(["cooldown_period"], "unless minReplicaCount is 0")


class Job(Container):
    """The pod that a ScaledJob runs."""

    service_account: DottedName | None = None
    """A ServiceAccount that the team manages. If omitted, the namespace's default one, with no token."""
    backoff_limit: int = Field(6, ge=0, lt=_INT32)
    """Retries before a Job counts as failed."""


class ScaledJobSettings(Scaled):
    """Starts Jobs while there is work."""

    job: Job
    """What each Job runs."""

    @rule
    def _triggers_are_polled(self) -> Iterator[Problem]:
        for name, trigger in self.triggers.items():
            if trigger.type == "external-push":
                yield Problem(
                    ("triggers", name, "type"),
                    trigger.type,
                    "does not work here: KEDA drops what is pushed to a ScaledJob. Use external.",
                )
