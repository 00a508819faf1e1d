"""The simulated account: the stack's state, corrected where a failed run left it wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .values import Properties, overlaid


@dataclass
class Cloud:
    recorded: Iterable[dict[str, Any]] = ()
    """The resources of the state."""
    live_state: dict[str, Properties] = field(default_factory=dict)
    """Maps a URN to the properties in which the live resource differs from the state."""

    def of(self, kind: str, **filters: object) -> Iterator[Properties]:
        for resource in self.recorded:
            if resource["type"] == kind and not resource.get("delete"):
                outputs = overlaid(resource.get("outputs", {}), self.live_values(resource["urn"]))
                if all(outputs.get(key) == value for key, value in filters.items()):
                    yield outputs

    def live_values(self, urn: str) -> Properties:
        """AWS never returns a password."""
        return {key: value for key, value in self.live_state.get(urn, {}).items() if key != "password"}

    def old_inputs(self, urn: str, inputs: Properties, outputs: Properties, news: Properties) -> Properties:
        """The provider derives the old inputs from the outputs, which a failure also sets."""
        keys = [key for key in self.live_state.get(urn, {}) if key in news]
        return inputs | {key: _restricted_to(outputs.get(key), news[key]) for key in keys}

    def record_update(self, urn: str, olds: Properties, news: Properties, *, failed: bool) -> None:
        """The provider sends only what differs from the state."""
        live_state = self.live_state.setdefault(urn, {})
        for key in (key for key in news if news[key] != olds.get(key)):
            if failed:
                live_state.setdefault(key, olds.get(key))
            else:
                live_state.pop(key, None)


def _restricted_to(output: Any, template: Any) -> Any:
    """Returns an output without the keys that the cloud added to the input."""
    if isinstance(output, dict) and isinstance(template, dict):
        return {key: _restricted_to(output[key], template[key]) for key in template if key in output}
    return output
