"""One trigger of a ScaledObject or a ScaledJob."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from eks_platform_core.keys import nearest
from eks_platform_core.redact import is_credential

from ..base.catalogue.tables import keda_triggers
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DottedName, RoleArn, Text
from ..base.settings.impact import (
    HARMLESS,
    Harmless,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.quantities import amount
from . import built_in
from .authentication import missing_credentials
from .built_in import SQS, TEMPORAL
from .credentials import holds_credential, text_values
from .parameters import metadata_problems
from .scaler_settings import RESTARTS_SCALER, ScalerName

_RESERVED_METADATA = {
    "scaleraddress": "is set from `scaler`, so that only declared scalers are called. Remove it.",
    "enabletls": "is always true. Remove it.",
    "unsafessl": "is refused, because the scaler's certificate is always verified. Remove it.",
}
_USE_REFERENCE = "put it in a TriggerAuthentication that authenticationRef names"
_TYPES = [name for name in keda_triggers() if name not in built_in.TOKEN_LEAKS]


def _reference_name(reference: object) -> object:
    """Accepts a name, or a mapping as in KEDA's own objects."""
    if not isinstance(reference, Mapping):
        return reference
    name_only = {"name": reference.get("name")}
    if reference not in (name_only, name_only | {"kind": "TriggerAuthentication"}):
        raise ValueError("takes only a TriggerAuthentication of the same namespace. Write just its name.")
    return reference["name"]


def _decimal_amounts(metadata: object) -> object:
    """Turns only amounts into text. Another decimal may be a version, whose last zero YAML drops."""
    if not isinstance(metadata, dict):
        return metadata
    numbers = {
        name for each in chain(*keda_triggers().values()) if each.format == "number" for name in each.names
    }
    return {
        key: str(value)
        if isinstance(value, float) and (key in numbers or str(key).lower().endswith("threshold"))
        else value
        for key, value in metadata.items()
    }


def _is_positive_quantity(text: str) -> bool:
    try:
        return text.isascii() and amount(text) > 0
    except ValueError:
        return False


def _known_type(name: str) -> str:
    if option := built_in.TOKEN_LEAKS.get(name):
        raise ValueError(
            f"can read the files of KEDA's operator: with {option} in its connection string, the server gets "
            "the token that reads every team's Secrets. Run the query in one of keda.scalers."
        )
    if name not in _TYPES:
        guess = SQS if "sqs" in name.lower() else (nearest(name, _TYPES, cutoff=0.3) or "cron")
        raise ValueError(f"is not one of KEDA's triggers that we allow. Did you mean {guess}?")
    return name


TriggerType = Annotated[Text, AfterValidator(_known_type), WithJsonSchema({"enum": [*_TYPES]})]


_ANOTHER_METRIC = Harmless("may change the number of replicas or Jobs at the next poll")


class Trigger(Settings):
    """A trigger that calls an external scaler with its own client identity, or a built-in KEDA trigger."""

    scaler: Annotated[ScalerName | None, _ANOTHER_METRIC, RESTARTS_SCALER] = None
    """For an external trigger, the scaler to call, by its name in `keda.scalers`."""
    type: Annotated[TriggerType, _ANOTHER_METRIC, RESTARTS_SCALER] = "external"
    """The trigger's type. KEDA polls an `external` scaler. `external-push` also keeps a stream open, so the
    scaler can activate the workload immediately. All other types are built into KEDA, such as `temporal`,
    `aws-sqs-queue`, `cron`, `cpu` or `prometheus`."""
    metadata: Annotated[
        dict[Text, Text], BeforeValidator(text_values), BeforeValidator(_decimal_amounts), _ANOTHER_METRIC
    ] = Field(default_factory=dict)
    """The trigger's metadata, which KEDA passes to the scaler on each call. Credentials and `*FromEnv` keys
    are refused."""
    role_arn: Annotated[
        RoleArn | None,
        Security("changes the IAM role that the scaler assumes for this trigger"),
        RESTARTS_SCALER,
    ] = None
    """For an external trigger, the IAM role that its scaler may assume. If omitted, none."""
    authentication_ref: Annotated[
        DottedName | None,
        BeforeValidator(_reference_name),
        Security("changes the credentials that the trigger sends"),
    ] = None
    """For a built-in trigger, a TriggerAuthentication that the team creates in the same namespace. If
    omitted, the platform provides one for `temporal` and `aws-sqs-queue` triggers, and other types have
    none."""
    metric_type: Annotated[Literal["AverageValue", "Value", "Utilization"] | None, _ANOTHER_METRIC] = None
    """The metric's target type. If omitted, `Utilization` for `cpu` and `memory` triggers, and KEDA's default
    `AverageValue` for the rest. It is not allowed on a ScaledJob's triggers."""
    use_cached_metrics: Annotated[bool, HARMLESS] = False
    """Whether a ScaledObject's HorizontalPodAutoscaler gets the value from KEDA's last poll, which reduces
    calls to the scaler. It is not allowed on `cron`, `cpu` and `memory` triggers."""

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
        elif is_resource and (value := self.metadata.get("value")):
            if self.metric_type != "AverageValue" and not value.isdecimal():
                message = "is not a percentage. Write it like 70, or set metricType: AverageValue."
                yield Problem("metadata.value", value, message)
            elif not _is_positive_quantity(value):
                message = "cannot be used by KEDA. Write an amount above 0, like 70, 500m or 512Mi."
                yield Problem("metadata.value", value, message)

    @rule
    def _metrics_can_be_cached(self) -> Iterator[Problem]:
        if self.use_cached_metrics and self.type in ("cron", *built_in.RESOURCE_TYPES):
            yield Problem("useCachedMetrics", True, f"is refused by KEDA for {self.type}. Remove it.")

    @rule
    def _metadata_is_safe(self) -> Iterator[Problem]:
        fix = "use roleArn or the scaler's envFromSecrets" if self.is_external else _USE_REFERENCE
        for key, value in self.metadata.items():
            if (key, value) in built_in.SAFE_DEFAULTS:
                continue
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
        if self.is_external:
            return
        authenticated = self.authentication_ref is not None
        wired_keys = built_in.WIRED_KEYS[self.type] if self.wired else ()
        problems = [
            *metadata_problems(self.type, self.metadata, authenticated=authenticated, wired_keys=wired_keys)
        ]
        if self.wired:
            problems += built_in.wired_problems(self.type, self.metadata)
        elif not authenticated:
            yield from missing_credentials(self.type, self.metadata)
        for problem in problems:
            hidden = holds_credential(str(problem.path[0]), self.metadata.get(str(problem.path[0]), ""))
            yield (replace(problem, value=NOT_SHOWN) if hidden else problem).under("metadata")
