"""What the pretended account holds: the stack's state, and the truth where a failed run left that wrong."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .values import Properties, overlaid


@dataclass
class Cloud:
    recorded: Iterable[dict[str, Any]] = ()
    """The resources of the state."""
    truth: dict[str, Properties] = field(default_factory=dict)
    """By URN, the properties in which a resource is not as it is recorded."""

    def of(self, kind: str, **wanted: object) -> Iterator[Properties]:
        """The outputs of the resources of that kind which have the wanted values."""
        for resource in self.recorded:
            if resource["type"] == kind and not resource.get("delete"):
                outputs = overlaid(resource.get("outputs", {}), self.told(resource["urn"]))
                if all(outputs.get(key) == value for key, value in wanted.items()):
                    yield outputs

    def told(self, urn: str) -> Properties:
        """AWS never tells a password."""
        return {key: value for key, value in self.truth.get(urn, {}).items() if key != "password"}

    def believed(self, urn: str, inputs: Properties, outputs: Properties, news: Properties) -> Properties:
        """What the provider takes the old inputs to be. It goes by the outputs, which a failure also sets."""
        return inputs | {
            key: _part(outputs.get(key), news.get(key)) for key in self.truth.get(urn, {}) if key in news
        }

    def updated(self, urn: str, olds: Properties, news: Properties, *, failed: bool) -> None:
        """The provider sends only what differs from the state."""
        truth = self.truth.setdefault(urn, {})
        for key in (key for key in news if news[key] != olds.get(key)):
            if failed:
                truth.setdefault(key, olds.get(key))
            else:
                truth.pop(key, None)


def _part(output: Any, like: Any) -> Any:
    """An output less what the cloud added to the input."""
    if isinstance(output, dict) and isinstance(like, dict):
        return {key: _part(output[key], like[key]) for key in like if key in output}
    return output
