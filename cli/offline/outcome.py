"""What one run of the engine did, read from its events."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from eks_platform_core.messages import BULLET, EXEMPT, Message, decode
from eks_platform_core.wire import STACK, UNKNOWN, UNMODELLED, Urn, is_secret, revealed

from ..project.stack_file import TOO_LARGE
from .standins.gaps import INVALID, NOT_MODELLED

if TYPE_CHECKING:  # `check` reports through an Outcome too, and should not wait for gRPC to load.
    from pulumi.automation.events import EngineEvent, StepEventMetadata

    from .standins.values import Properties

MessageT = TypeVar("MessageT")
PROVIDER = "pulumi:providers:"
SECRET = "[secret]"
NO_STACK = 'unknown stack "'

_COLOUR = re.compile(r"<\{%.*?%\}>|\x1b\[[\d;]*m")
# These add nothing to the errors before them.
_CLOSING_ERROR = re.compile(
    r"(preview|update) failed|an unhandled error occurred: [Pp]rogram exited with non-zero exit .*"
)
# This skips a refusal's list of problems, which quotes the stack file.
_BROKEN = re.compile(
    rf"^(?!{BULLET}).*(Traceback \(most recent|failed with an unhandled exception|no resource plugin"
    rf"|{NOT_MODELLED}|{INVALID}|{NO_STACK}|Exception calling application"
    r"|[Nn]o space left on device|[Dd]isk quota exceeded)",
    re.MULTILINE,
)
_REPLACEMENT_OPS = ("create-replacement", "delete-replaced", "discard-replaced")


@dataclass(frozen=True)
class Resource:
    urn: str
    type: str
    name: str
    op: str
    inputs: dict[str, Any]
    """Secrets read "[secret]", and unknown values "[unknown]". A deletion has no inputs."""
    dependencies: list[str] = field(default_factory=list)
    old_inputs: dict[str, Any] = field(default_factory=dict)
    outputs: dict[str, Any] = field(default_factory=dict)
    parent: str = ""
    custom: bool = True
    protect: bool = False
    changed: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)
    """These inputs force the replacement."""
    unmodelled: bool = False
    """Whether this is a component whose children are not in the plan."""

    @property
    def system(self) -> str:
        return Urn.parse(self.urn).system or "other"


@dataclass(frozen=True)
class Violation:
    policy: str
    level: str
    urn: str
    message: str
    pack: str = ""

    @property
    def is_exemption(self) -> bool:
        return self.level == "advisory" and self.reported.startswith(EXEMPT)

    @property
    def reported(self) -> str:
        """The message without its first line, which is the rule's description."""
        return self.message.partition("\n")[2] or self.message


@dataclass
class Outcome:
    exit_code: int
    output: str = ""
    steps: list[Resource] = field(default_factory=list)
    """The steps are in the order in which they began. A replacement is three steps."""
    violations: list[Violation] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    broken: bool = False
    """Whether the run failed for a reason other than a refusal."""
    positions: dict[str, str] = field(default_factory=dict)
    """Maps a URN to the code that made the resource, such as project:///__main__.py#12."""

    def sent(self, kind: type[MessageT]) -> list[MessageT]:
        return [message for message in self.messages if isinstance(message, kind)]

    @property
    def resources(self) -> list[Resource]:
        """Merges the steps of a replacement, so that each resource has one."""
        parts = {step.urn: step for step in self.steps if step.op in _REPLACEMENT_OPS}
        whole = {step.urn: step for step in self.steps if step.op not in _REPLACEMENT_OPS}
        return [*whole.values(), *(step for urn, step in parts.items() if urn not in whole)]

    @property
    def changes(self) -> list[Resource]:
        return [resource for resource in self.resources if resource.op not in ("same", "read", "refresh")]


def read_outcome(
    exit_code: int,
    events: Iterable[EngineEvent],
    dependencies: Mapping[str, Sequence[str]],
    stdout: str,
    stderr: str,
) -> Outcome:
    outcome, log = Outcome(exit_code), []
    started: list[StepEventMetadata] = []
    outputs: dict[str, Any] = {}
    for event in events:
        if event.resource_pre_event:
            started.append(event.resource_pre_event.metadata)
        elif event.res_outputs_event and (new := event.res_outputs_event.metadata.new):
            outputs[new.urn] = new.outputs
        elif policy := event.policy_event:
            message = without_colour(policy.message)
            log.append(f"[{policy.enforcement_level}] {policy.policy_name}: {message}")
            urn = policy.resource_urn or ""
            outcome.violations.append(
                Violation(policy.policy_name, policy.enforcement_level, urn, message, policy.policy_pack_name)
            )
        elif (diagnostic := event.diagnostic_event) and not diagnostic.ephemeral:
            message = without_colour(diagnostic.message)
            if diagnostic.severity == "debug":
                outcome.messages += filter(None, map(decode, message.split("\n")))
                continue
            log.append(message)
            if diagnostic.severity == "error" and not _CLOSING_ERROR.fullmatch(message):
                name = name_in(diagnostic.urn) if diagnostic.urn and STACK not in diagnostic.urn else ""
                outcome.errors.append(f"{name}: {message}" if name else message)
            elif diagnostic.severity == "warning":
                outcome.warnings.append(message)
    steps = (_resource(step, outputs.get(step.urn), dependencies.get(step.urn, ())) for step in started)
    outcome.steps = [step for step in steps if not (step.unmodelled and step.custom)]  # Placeholders.
    outcome.output = "\n".join([*log, *map(str, outcome.messages), stdout, stderr])

    if "argument list too long" in outcome.output and exit_code:
        outcome.errors = [TOO_LARGE]
    elif exit_code and not outcome.errors and all(v.level != "mandatory" for v in outcome.violations):
        outcome.errors = [
            "\n".join([*log, without_colour(stderr)]).strip() or f"pulumi exited with {exit_code}."
        ]
        outcome.broken = "getting stack configuration" not in stderr  # That is a mistake in the stack file.
    outcome.errors = list(dict.fromkeys(outcome.errors))
    outcome.broken |= any(map(_BROKEN.search, outcome.errors))
    return outcome


def provider_update(urn: str, old: Properties, new: Properties) -> Resource:
    """Returns an update step for a provider whose config changes."""
    changed = sorted(key for key in old | new if revealed(old.get(key)) != revealed(new.get(key)))
    type, name = Urn.parse(urn).type, name_in(urn)
    return Resource(urn, type, name, "update", masked(new), old_inputs=masked(old), changed=changed)


def name_in(urn: str) -> str:
    return Urn.parse(urn).name if urn else ""


def _resource(step: StepEventMetadata, outputs: Any, dependencies: Sequence[str]) -> Resource:
    state = step.new or step.old
    return Resource(
        urn=step.urn,
        type=step.type,
        name=name_in(step.urn),
        op=step.op.value,
        inputs=masked(step.new.inputs or {}) if step.new else {},
        dependencies=sorted(dependencies),
        old_inputs=masked(step.old.inputs or {}) if step.old else {},
        outputs=masked(outputs or {}),
        parent=state.parent if state else "",
        custom=bool(state and state.custom),
        protect=bool(state and state.protect),
        changed=sorted(step.diffs or ()),
        replaced_by=sorted(step.keys or ()),
        unmodelled=bool(state and UNMODELLED in (state.inputs or {})),
    )


def masked(value: Any) -> Any:
    if is_secret(value):
        return SECRET
    if isinstance(value, dict):
        return {key: masked(item) for key, item in value.items() if key not in ("__defaults", UNMODELLED)}
    if isinstance(value, list):
        return [masked(item) for item in value]
    return "[unknown]" if value == UNKNOWN else value


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text).strip()
