"""URNs and property values as they cross Pulumi's wire."""

from typing import Any, NamedTuple, Self

from .keys import NAMESPACE

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
SIGNATURE = "4dabf18193072939515e22adb298388d"
SECRET = "1b47061264138c4ac30d75fd1eb44270"
UNMODELLED = "__unmodelled"
"""The offline preview adds this input to a component that it did not expand. A placeholder has no other."""
STACK = "pulumi:pulumi:Stack"
RELEASE = "kubernetes:helm.sh/v3:Release"
AUTO_NAMED = "pulumi.com/autonamed"
"""The annotation on a Kubernetes object whose name Pulumi chose."""


class Urn(NamedTuple):
    stack: str
    project: str
    types: list[str]
    """The types of the resource's parents, outermost first, and then its own."""
    name: str

    @classmethod
    def parse(cls, urn: str) -> Self:
        stack, project, types, name = urn.removeprefix("urn:pulumi:").split("::", 3)
        return cls(stack, project, types.split("$"), name)

    @property
    def type(self) -> str:
        return self.types[-1]

    @property
    def system(self) -> str | None:
        """Returns SYSTEM if the outermost type is `eks-platform:SYSTEM:Name`."""
        return self.types[0].split(":")[1] if self.types[0].startswith(NAMESPACE) else None


def is_secret(value: Any) -> bool:
    return isinstance(value, dict) and value.get(SIGNATURE) == SECRET


def revealed(value: Any) -> Any:
    """Returns a copy of `value` with every secret unwrapped."""
    if is_secret(value):
        return revealed(value.get("value"))
    if isinstance(value, dict):
        return {key: revealed(item) for key, item in value.items()}
    return [revealed(item) for item in value] if isinstance(value, list) else value
