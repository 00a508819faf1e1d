from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from eks_platform_core.keys import at, mappings_in

from ..kubernetes.requests import PodRequests
from ..problems import NOT_SHOWN, Problem
from ..settings.quantities import amount
from .values import TEMPLATE, UNSET, Values, override_at, parsed

_REQUIRED_NODES = "nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


@dataclass(frozen=True)
class ChartPods:
    """The paths of one workload's settings in a chart's values, and the chart's defaults for them."""

    name: str
    place: Sequence[str]
    """The prefixes of `nodeSelector`, `tolerations` and `affinity`. The first with a value wins."""
    resources: str
    replicas: str | int | None = 1
    """A path in the values, or a count as in `PodRequests`."""
    default_replicas: int = 1
    requests: tuple[str, str] | None = None
    limits: tuple[str, str] | None = None
    """Both are pairs of CPU and memory."""

    def pod_requests(self, values: Values, **fields: Any) -> Iterator[PodRequests | Problem]:
        """`values` are ours with the user's merged in."""
        sizes = []
        for index, kind in enumerate(("cpu", "memory")):
            request, limit = (
                self._quantity(values, f"{bound}.{kind}", default[index] if default else None)
                for bound, default in (("requests", self.requests), ("limits", self.limits))
            )
            if request and limit and amount(request) > amount(limit):
                message = (
                    f"is above the limit of {limit}, which the API server refuses. "
                    f"Set {self.resources}.limits.{kind} to {request} or more, or lower the request."
                )
                yield Problem(f"values.{self.resources}.requests.{kind}", request, message)
            sizes.append(amount(request or limit or "0"))

        path, selector = self._scheduling_value(values, "nodeSelector")
        affinity_path, affinity = self._scheduling_value(values, "affinity")
        tolerations_path, tolerations = self._scheduling_value(values, "tolerations")
        for toleration in mappings_in(tolerations):
            if fix := _toleration_fix(toleration):
                yield Problem(f"values.{tolerations_path}", NOT_SHOWN, f"the API server refuses one. {fix}")
        labels = selector.items() if isinstance(selector, Mapping) else ()
        selected = [{"key": key, "operator": "In", "values": [value]} for key, value in labels]
        terms = [
            mappings_in(term.get("matchExpressions")) for term in mappings_in(at(affinity, _REQUIRED_NODES))
        ]
        placed_by = affinity_path if terms else path
        yield PodRequests(
            fields.pop("name", self.name),
            fields.pop("key", ("values", *self.resources.split("."))),
            self._replicas(values),
            sizes[0],
            sizes[1],
            terms=[[*selected, *term] for term in terms or [[]]],
            tolerations=[{"operator": "Exists"}] if tolerations is TEMPLATE else mappings_in(tolerations),
            placed_by=("values", *placed_by.split(".")) if placed_by else (),
            **fields,
        )

    def _replicas(self, values: Values) -> int | None:
        if not isinstance(self.replicas, str):
            return self.replicas
        value = str(at(values, self.replicas))
        return int(value) if value.isdecimal() else self.default_replicas

    def _quantity(self, values: Values, path: str, default: str | None) -> str | None:
        """Returns None for a missing or invalid quantity. The settings refuse an invalid one."""
        resources = override_at(values, self.resources)
        if isinstance(resources, str):  # A string replaces the defaults.
            resources, default = parsed(resources), None
        value = UNSET if resources is UNSET else at(resources, path, absent=UNSET)
        if value is UNSET:
            return default
        try:
            amount(str(value))
        except ValueError:
            return None
        return str(value)

    def _scheduling_value(self, values: Values, key: str) -> tuple[str, Any]:
        paths = (f"{prefix}.{key}".lstrip(".") for prefix in self.place)
        return next(((path, parsed(at(values, path))) for path in paths if at(values, path)), ("", None))


def _toleration_fix(toleration: Mapping[str, Any]) -> str | None:
    if toleration.get("effect") not in (None, "", "NoSchedule", "PreferNoSchedule", "NoExecute"):
        return "Write its effect as NoSchedule, PreferNoSchedule or NoExecute."
    if toleration.get("operator") == "Exists":
        return "Remove the value beside Exists." if toleration.get("value") else None
    return None if toleration.get("key") else "Give it a key, or operator: Exists."
