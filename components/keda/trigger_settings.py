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
from .built_in import SQS, TEMPORAL
from .credentials import holds_credential, is_credential, text_values
from .metadata_checks import metadata_problems
from .scaler_settings import ScalerName

_RESERVED_METADATA = {
    "scaleraddress": "is set from `scaler`, so that only declared scalers are called. Remove it.",
    "enabletls": "is always true. Remove it.",
    "unsafessl": "is refused, because the scaler's certificate is always verified. Remove it.",
}
_USE_REFERENCE = "put it in a TriggerAuthentication that authenticationRef names"
# The key that a trigger with its own authenticationRef must set, because the platform then does not.
_REQUIRED_KEY = {TEMPORAL: "endpoint", SQS: "awsRegion"}


def _reference_name(reference: object) -> object:
    """Accepts a name, or a mapping as in KEDA's own objects."""
    if not isinstance(reference, Mapping):
        return reference
    name_only = {"name": reference.get("name")}
    if reference not in (name_only, name_only | {"kind": "TriggerAuthentication"}):
        raise ValueError("takes only a TriggerAuthentication of the same namespace. Write just its name.")
    return reference["name"]


def _decimal_thresholds(metadata: object) -> object:
    """Turns only thresholds into text. Another decimal may be a version, whose last zero YAML drops."""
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
        guess = SQS if "sqs" in name.lower() else (nearest(name, built_in.TYPES, cutoff=0.3) or "cron")
        raise ValueError(f"is not one of KEDA's triggers that we allow. Did you mean {guess}?")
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
    authentication_ref: Annotated[DottedName | None, BeforeValidator(_reference_name)] = None
    """For a built-in trigger: a TriggerAuthentication in its namespace, which the team makes. If omitted,
    `temporal` and `aws-sqs-queue` get one of ours, and any other has none."""
    metric_type: Literal["AverageValue", "Value", "Utilization"] | None = None
    """If omitted, `Utilization` for `cpu` and `memory`, and else KEDA's `AverageValue`."""

    @property
    def is_external(self) -> bool:
        return self.type in built_in.EXTERNAL

    @property
    def wired(self) -> str | None:
        """The trigger's type, if the platform supplies its credentials."""
        return self.type if self.type in (TEMPORAL, SQS) and self.authentication_ref is None else None

    def as_applied(self) -> tuple[dict[str, str], str | None]:
        """Returns a built-in trigger's final metadata, and the name of its TriggerAuthentication."""
        if not self.wired:
            return self.metadata, self.authentication_ref
        added, authentication = built_in.wiring(self.type, self.metadata)
        return self.metadata | added, authentication

    @rule
    def _keys_suit_the_type(self) -> Iterator[Problem]:
        if self.is_external:
            if self.scaler is None:
                message = "is required. Name one of `scalers`, or set a built-in type."
                yield Problem("scaler", NOT_SHOWN, message)
            if self.authentication_ref:
                yield Problem("authenticationRef", self.authentication_ref, "is made for you. Remove it.")
            return
        for key, value in ("scaler", self.scaler), ("roleArn", self.role_arn):
            if value:
                message = f"is for an external trigger, and {self.type} is built in. Remove it."
                yield Problem(key, value, message)
        reference = self.authentication_ref or ""
        if reference.startswith(built_in.SCALER_PREFIX) or reference == built_in.AWS_AUTHENTICATION:
            message = "is ours, and the trigger that it is for gets it by itself. Remove it."
            yield Problem("authenticationRef", reference, message)

    @rule
    def _metric_suits_the_type(self) -> Iterator[Problem]:
        is_resource = self.type in built_in.RESOURCE_TYPES
        if self.metric_type == ("Value" if is_resource else "Utilization"):
            yield Problem("metricType", self.metric_type, f"does not work for {self.type}. Use AverageValue.")
        elif (
            is_resource
            and self.metric_type != "AverageValue"
            and not self.metadata.get("value", "0").isdecimal()
        ):
            message = "is not a percentage. Write it like 70, or set metricType: AverageValue."
            yield Problem("metadata.value", self.metadata["value"], message)

    @rule
    def _metadata_is_safe(self) -> Iterator[Problem]:
        fix = "use roleArn or the scaler's envFromSecrets" if self.is_external else _USE_REFERENCE
        for key, value in self.metadata.items():
            if key.lower() in (_RESERVED_METADATA if self.is_external else ["unsafessl"]):
                message = _RESERVED_METADATA[key.lower()]
            elif key.endswith("FromEnv") and self.is_external:
                message = "would send the workload's environment to the scaler. Write the value, or roleArn."
            elif key == built_in.CREDENTIALS_FILE:
                message = f"would read a file of KEDA's operator. Remove it, and {fix}."
            elif key.endswith("FromEnv"):
                message = f"would read the workload's environment. Write the value, or {fix}."
            elif (is_credential if self.is_external else holds_credential)(key, value):
                message = f"looks like a credential. Remove it, and {fix}."
            else:
                continue
            yield Problem(("metadata", key), NOT_SHOWN, message)

    @rule
    def _keda_can_use_it(self) -> Iterator[Problem]:
        problems = list(metadata_problems(self.type, self.metadata))
        if self.wired:
            problems += built_in.wired_problems(self.type, self.metadata)
        elif (key := _REQUIRED_KEY.get(self.type)) and key not in self.metadata:
            message = "is required beside authenticationRef. Add it, or remove that."
            problems.append(Problem(key, NOT_SHOWN, message))
        if self.metadata.get("authModes") and not self.authentication_ref:
            message = "has no credentials to use. Add authenticationRef."
            problems.append(Problem("authModes", NOT_SHOWN, message))
        for problem in problems:
            hidden = holds_credential(str(problem.path[0]), self.metadata.get(str(problem.path[0]), ""))
            yield (replace(problem, value=NOT_SHOWN) if hidden else problem).under("metadata")
