"""What is scaled, and by which triggers."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from ..common.fields import DnsLabel, DottedName, RoleArn, Text, matching
from ..common.problems import NOT_SHOWN, Doubt, Problem, nearest
from ..common.settings import Settings, rule
from . import built_in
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
_BY_REFERENCE = "put it in a TriggerAuthentication that authenticationRef names"
# What a trigger must say itself, where we would otherwise.
_WITHOUT_OURS = {built_in.TEMPORAL: "endpoint", built_in.SQS: "awsRegion"}


def _name_alone(reference: object) -> object:
    """Also as KEDA's own objects write it."""
    return reference["name"] if isinstance(reference, Mapping) and list(reference) == ["name"] else reference


def _decimal_thresholds(metadata: object) -> object:
    """Any other decimal may be a version, whose last zero YAML drops."""
    if not isinstance(metadata, dict):
        return metadata
    return {
        key: str(value) if isinstance(value, float) and str(key).lower().endswith("threshold") else value
        for key, value in metadata.items()
    }


def _known_type(name: str) -> str:
    if name not in built_in.TYPES:
        meant = nearest(name, built_in.TYPES, cutoff=0.3) or "cron"
        meant = built_in.SQS if "sqs" in name.lower() else meant
        raise ValueError(f"is not one of KEDA's triggers that we allow. Did you mean {meant}?")
    return name


class Trigger(Settings):
    """A question to an external scaler, under an identity of its own, or one of KEDA's own triggers."""

    scaler: ScalerName | None = None
    """For an external trigger: a name from `scalers`."""
    type: Annotated[Text, AfterValidator(_known_type), WithJsonSchema({"enum": [*built_in.TYPES]})] = (
        "external"
    )
    """`external` is polled. `external-push` also keeps a stream open, and so wakes the workload at once. Any
    other is built into KEDA, such as `temporal`, `aws-sqs-queue`, `cron`, `cpu` or `prometheus`."""
    metadata: Annotated[
        dict[Text, Text], BeforeValidator(text_values), BeforeValidator(_decimal_thresholds)
    ] = Field(default_factory=dict)
    """What the scaler is told on each call, nothing by default. Credentials and `*FromEnv` are refused."""
    role_arn: RoleArn | None = None
    """For an external trigger: the AWS role that its scaler may assume. If omitted, none."""
    authentication_ref: Annotated[DottedName | None, BeforeValidator(_name_alone)] = None
    """For a built-in trigger: a TriggerAuthentication in its namespace, which the team makes. If omitted,
    `temporal` and `aws-sqs-queue` get one of ours, and any other has none."""
    metric_type: Literal["AverageValue", "Value", "Utilization"] | None = None
    """If omitted, `Utilization` for `cpu` and `memory`, and else KEDA's `AverageValue`."""

    @property
    def is_external(self) -> bool:
        return self.type in built_in.EXTERNAL

    @property
    def wired(self) -> str | None:
        """Its type, if the platform gives it its credentials."""
        ours = self.type in (built_in.TEMPORAL, built_in.SQS) and self.authentication_ref is None
        return self.type if ours else None

    @rule
    def _keys_suit_the_type(self) -> Iterator[Problem]:
        if self.is_external:
            if self.scaler is None:
                yield Problem(
                    "scaler", NOT_SHOWN, "is required. Name one of `scalers`, or set a built-in type."
                )
            if self.authentication_ref:
                yield Problem("authenticationRef", self.authentication_ref, "is made for you. Remove it.")
            return
        for key, value in ("scaler", self.scaler), ("roleArn", self.role_arn):
            if value:
                yield Problem(
                    key, value, f"is for an external trigger, and {self.type} is built in. Remove it."
                )
        if (self.authentication_ref or "").startswith(built_in.SCALER_PREFIX):
            message = "is ours, and only for a temporal trigger, which gets it by itself. Remove it."
            yield Problem("authenticationRef", self.authentication_ref, message)

    @rule
    def _metric_suits_the_type(self) -> Iterator[Problem]:
        of_pods = self.type in built_in.OF_PODS
        if self.metric_type == ("Value" if of_pods else "Utilization"):
            yield Problem("metricType", self.metric_type, f"does not work for {self.type}. Use AverageValue.")
        elif (
            of_pods and self.metric_type != "AverageValue" and not self.metadata.get("value", "0").isdecimal()
        ):
            message = "is not a percentage. Write it like 70, or set metricType: AverageValue."
            yield Problem("metadata.value", self.metadata["value"], message)

    @rule
    def _metadata_is_safe(self) -> Iterator[Problem]:
        instead = "use roleArn or the scaler's envFromSecrets" if self.is_external else _BY_REFERENCE
        for key, value in self.metadata.items():
            if key.lower() in (_RESERVED_METADATA if self.is_external else ["unsafessl"]):
                message = _RESERVED_METADATA[key.lower()]
            elif key.endswith("FromEnv") and self.is_external:
                message = "would send the workload's environment to the scaler. Write the value, or roleArn."
            elif key.endswith("FromEnv"):
                message = f"would read the workload's environment. Write the value, or {instead}."
            elif is_credential(key, value):
                message = f"looks like a credential. Remove it, and {instead}."
            else:
                continue
            yield Problem(("metadata", key), NOT_SHOWN, message)

    @rule
    def _keda_can_use_it(self) -> Iterator[Problem]:
        found = list(built_in.metadata_problems(self.type, self.metadata))
        if self.wired:
            found += built_in.wired_problems(self.type, self.metadata)
        elif self.type in _WITHOUT_OURS and (key := _WITHOUT_OURS[self.type]) not in self.metadata:
            found.append(
                Problem((key,), NOT_SHOWN, "is required beside authenticationRef. Add it, or remove that.")
            )
        for problem in found:
            hidden = is_credential(str(problem.path[0]), self.metadata.get(str(problem.path[0]), ""))
            yield (replace(problem, value=NOT_SHOWN) if hidden else problem).under("metadata")


class Scaled(Settings):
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
        for name, trigger in self.triggers.items():
            if trigger.is_external:
                yield from identity_problems(("triggers", name), self.client(name).identity)


class ScaledObjectSettings(Scaled):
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
        never_idle = built_in.TEMPORAL in self.types or self.types.issubset(built_in.OF_PODS)
        return self.min_replica_count if "min_replica_count" in self.model_fields_set else int(never_idle)

    @rule
    def _zero_can_be_meant(self) -> Iterator[Problem]:
        if self.min_replicas:
            return
        if self.types.issubset(built_in.OF_PODS):
            message = "is refused by KEDA, as no pod is left to measure. Use 1, or add another trigger."
            yield Problem("minReplicaCount", 0, message)
        for trigger in self.triggers.values():
            if trigger.type == built_in.TEMPORAL and "includeRunningWorkflowCount" not in trigger.metadata:
                message = (
                    "stops a worker that keeps up with its queue, in the middle of a task. Remove it, or add "
                    'includeRunningWorkflowCount: "true" to the trigger\'s metadata.'
                )
                yield Doubt("minReplicaCount", 0, message)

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
            elif trigger.type in built_in.OF_PODS:
                yield Problem(
                    ("triggers", name, "type"), trigger.type, "cannot start Jobs. Use another type."
                )
