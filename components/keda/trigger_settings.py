"""One trigger of a ScaledObject or a ScaledJob."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from eks_platform_core.keys import nearest

from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DottedName, RoleArn, Text
from ..base.settings.model import Settings, rule
from . import built_in
from .credentials import holds_credential, is_credential, text_values
from .metadata_checks import metadata_problems
from .scaler_settings import ScalerName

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
    if not isinstance(reference, Mapping):
        return reference
    if {"kind": "TriggerAuthentication", **reference} != {
        "kind": "TriggerAuthentication",
        "name": reference.get("name"),
    }:
        raise ValueError("takes only a TriggerAuthentication of the same namespace. Write just its name.")
    return reference["name"]


def _decimal_thresholds(metadata: object) -> object:
    """Any other decimal may be a version, whose last zero YAML drops."""
    if not isinstance(metadata, dict):
        return metadata
    return {
        key: str(value) if isinstance(value, float) and str(key).lower().endswith("threshold") else value
        for key, value in metadata.items()
    }


def _known_type(name: str) -> str:
    if option := built_in.TOKEN_LEAKS.get(name):
        raise ValueError(
            f"can read the files of KEDA's operator: with {option} in its connection string, the server gets "
            "the token that reads every team's Secrets. Run the query in one of keda.scalers."
        )
    if name not in built_in.TYPES:
        meant = nearest(name, built_in.TYPES, cutoff=0.3) or "cron"
        meant = built_in.SQS if "sqs" in name.lower() else meant
        raise ValueError(f"is not one of KEDA's triggers that we allow. Did you mean {meant}?")
    return name


TriggerType = Annotated[Text, AfterValidator(_known_type), WithJsonSchema({"enum": [*built_in.TYPES]})]


class Trigger(Settings):
    """A question to an external scaler, under an identity of its own, or one of KEDA's own triggers."""

    scaler: ScalerName | None = None
    """For an external trigger: a name from `scalers`."""
    type: TriggerType = "external"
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

    def as_applied(self) -> tuple[dict[str, str], str | None]:
        """A built-in trigger's metadata and the name of its TriggerAuthentication, with what we add."""
        if not self.wired:
            return self.metadata, self.authentication_ref
        added, authentication = built_in.wiring(self.type, self.metadata)
        return self.metadata | added, authentication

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
        if (self.authentication_ref or "").startswith(
            built_in.SCALER_PREFIX
        ) or self.authentication_ref == built_in.AWS_AUTHENTICATION:
            message = "is ours, and the trigger that it is for gets it by itself. Remove it."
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
            elif key == built_in.READS_A_FILE:
                message = f"would read a file of KEDA's operator. Remove it, and {instead}."
            elif key.endswith("FromEnv"):
                message = f"would read the workload's environment. Write the value, or {instead}."
            elif (is_credential if self.is_external else holds_credential)(key, value):
                message = f"looks like a credential. Remove it, and {instead}."
            else:
                continue
            yield Problem(("metadata", key), NOT_SHOWN, message)

    @rule
    def _keda_can_use_it(self) -> Iterator[Problem]:
        found = list(metadata_problems(self.type, self.metadata))
        if self.wired:
            found += built_in.wired_problems(self.type, self.metadata)
        elif self.type in _WITHOUT_OURS and (key := _WITHOUT_OURS[self.type]) not in self.metadata:
            found.append(
                Problem((key,), NOT_SHOWN, "is required beside authenticationRef. Add it, or remove that.")
            )
        if self.metadata.get("authModes") and not self.authentication_ref:
            found.append(
                Problem(("authModes",), NOT_SHOWN, "has no credentials to use. Add authenticationRef.")
            )
        for problem in found:
            hidden = holds_credential(str(problem.path[0]), self.metadata.get(str(problem.path[0]), ""))
            yield (replace(problem, value=NOT_SHOWN) if hidden else problem).under("metadata")
