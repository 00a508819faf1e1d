"""What all stand-ins do: echo inputs, add placeholder outputs, and tell an update from a replacement."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import plugin_pb2, provider_pb2

from eks_platform_core.wire import UNKNOWN, UNMODELLED, Urn, revealed

from . import replacements
from .component import constructing, reference
from .failures import SIMULATED, Failure
from .gaps import Gap
from .placeholders import Placeholders, as_outputs
from .scenario import Scenario
from .sdk import Shape
from .values import NotModelled, Properties, decode, encode, overlaid, unknown_like, values_at, without_nulls

_PLACEHOLDER = {UNMODELLED: True}
# The engine keeps these among a provider's config.
_NOT_CONFIG = ("version", "pluginDownloadURL", "__internal")


@dataclass(frozen=True)
class ResourceSpec:
    urn: str
    inputs: Properties
    """Secrets in the inputs are revealed."""
    existing_id: str = ""
    """Only a resource that this stack did not create has one."""

    @property
    def type(self) -> str:
        return Urn.parse(self.urn).type

    @property
    def name(self) -> str:
        return Urn.parse(self.urn).name

    @property
    def identity(self) -> Properties:
        """The inputs that cannot be edited in place."""
        return {path: values_at(self.inputs, path) for path in replacements.replacing_paths(self.type)}

    @property
    def seed(self) -> str:
        """Hex digits that last as long as the resource does, and change when it is replaced."""
        identity = {path: value for path, value in self.identity.items() if value not in (None, [], {})}
        return _digest(self.existing_id or self.urn, identity)


class StandIn:
    """Each capitalised method serves the call of that name in Pulumi's provider protocol."""

    accepts_resources = False

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    def added_inputs(self, subject: ResourceSpec, olds: Properties) -> Properties:
        """Returns the inputs that the provider adds, such as a generated name."""
        return {}

    def computed(self, subject: ResourceSpec, olds: Properties) -> Properties:
        """Returns the outputs whose form matters. The others get placeholders."""
        return {}

    def fields(self, subject: ResourceSpec) -> dict[str, Shape]:
        return self.scenario.sdks.outputs(subject.type)

    def id(self, subject: ResourceSpec) -> str:
        return subject.seed[:17]

    def deletes_first(self, subject: ResourceSpec, old: ResourceSpec) -> bool:
        """Whether the old resource holds a name that the new one needs."""
        return False

    def answer(self, token: str, args: Properties) -> Properties | None:
        """Returns the answer to a look-up, or None if it is not modelled."""
        return None

    def failed_to_create(self, request: Any, subject: ResourceSpec, echoed: Properties) -> Failure:
        return Failure(SIMULATED)

    def failed_to_update(self, request: Any, subject: ResourceSpec, echoed: Properties) -> Failure:
        return Failure(SIMULATED)

    def Attach(self, request: Any) -> Empty:
        return Empty()

    def GetPluginInfo(self, request: Any) -> plugin_pb2.PluginInfo:
        return plugin_pb2.PluginInfo(version="999.0.0")  # The engine warns of one older than the SDK.

    def Configure(self, request: Any) -> provider_pb2.ConfigureResponse:
        return provider_pb2.ConfigureResponse(
            acceptSecrets=True, supportsPreview=True, acceptResources=self.accepts_resources
        )

    def CheckConfig(self, request: Any) -> provider_pb2.CheckResponse:
        return provider_pb2.CheckResponse(inputs=request.news)

    def DiffConfig(self, request: Any) -> provider_pb2.DiffResponse:
        # The engine reports no step of a default provider.
        old, new = (
            {key: value for key, value in decode(config).items() if key not in _NOT_CONFIG}
            for config in (request.old_inputs, request.news)
        )
        if revealed(old) != revealed(new):
            self.scenario.reconfigured[request.urn] = old, new
        return self.Diff(request)

    def Invoke(self, request: Any) -> provider_pb2.InvokeResponse:
        token, args = request.tok, without_nulls(revealed(decode(request.args)))
        if self.scenario.failing(token):
            raise Failure(SIMULATED)
        fields = self.scenario.sdks.outputs(token)
        placeholders = Placeholders(self.scenario, token, _digest(token, args))
        if (known := self.answer(token, args)) is not None:
            answer = overlaid(placeholders.for_omitted_fields(fields), without_nulls(known))
        else:
            if token not in self.scenario.invokes:
                self.scenario.gaps.add((Gap.LOOK_UP, token))
            answer = placeholders.for_all_fields(fields)
            answer |= {key: args[key] for key in args if type(args[key]) is type(answer.get(key))}
        result: dict[str, Any] = {"return": encode(overlaid(answer, self.scenario.invokes.get(token, {})))}
        return provider_pb2.InvokeResponse(**result)

    def Construct(self, request: Any) -> provider_pb2.ConstructResponse:
        """Registers a component without its children. It keeps its inputs, so that an edit of them shows."""
        self.scenario.gaps.add((Gap.COMPONENT, f"{request.type} {request.name}"))
        with constructing(request, self.scenario.sdks, decode(request.inputs) | _PLACEHOLDER) as component:

            @cache
            def child(type: str) -> Properties:
                return reference(component.child(type, f"{request.name}-placeholder", _PLACEHOLDER))

            def refer(resource: Shape) -> Properties | None:
                # The SDK reads `balancer.load_balancer.dns_name` from a resource that the engine knows.
                type = self.scenario.sdks.token(resource) or ""
                return child(type) if type.startswith("aws:") else None

            placeholders = Placeholders(self.scenario, request.type, _digest(component.urn), refer)
            outputs = placeholders.for_all_fields(self.scenario.sdks.outputs(request.type))
            return component.finish(overlaid(outputs, self.scenario.outputs.get(request.type, {})))

    def Call(self, request: Any) -> provider_pb2.CallResponse:
        raise NotModelled(f"the method {request.tok}")

    def Check(self, request: Any) -> provider_pb2.CheckResponse:
        self.scenario.on_resource(request.urn)
        news, olds = decode(request.news), revealed(decode(request.olds))
        added = (
            {} if news == _PLACEHOLDER else self.added_inputs(ResourceSpec(request.urn, revealed(news)), olds)
        )
        return provider_pb2.CheckResponse(inputs=encode(overlaid(added, news)) if added else request.news)

    def Diff(self, request: Any) -> provider_pb2.DiffResponse:
        old = ResourceSpec(request.urn, self._old_inputs(request))
        new = ResourceSpec(request.urn, revealed(decode(request.news)))
        changed = sorted(key for key in old.inputs | new.inputs if old.inputs.get(key) != new.inputs.get(key))
        if not changed or old.inputs == _PLACEHOLDER:  # An import finds what the program declares.
            return provider_pb2.DiffResponse(changes=provider_pb2.DiffResponse.DIFF_NONE)
        before, after = old.identity, new.identity
        forced = [path for path in after if before[path] != after[path] and (before[path] or after[path])]
        return provider_pb2.DiffResponse(
            changes=provider_pb2.DiffResponse.DIFF_SOME,
            diffs=changed,
            replaces=sorted({path.partition(".")[0] for path in forced}),
            deleteBeforeReplace=bool(forced) and self.deletes_first(new, old),
        )

    def Create(self, request: Any) -> provider_pb2.CreateResponse:
        subject, echoed = self._parse(request, request.properties)
        if not request.preview:
            self.scenario.cloud.live_state.pop(request.urn, None)
            if self.scenario.failing(request.urn):
                raise self.failed_to_create(request, subject, echoed)
        computed = self._outputs(subject, {}, may_be_unknown=request.preview)
        if request.preview and self.scenario.unknown:
            return provider_pb2.CreateResponse(properties=encode(overlaid(unknown_like(computed), echoed)))
        return provider_pb2.CreateResponse(id=self.id(subject), properties=encode(overlaid(computed, echoed)))

    def Update(self, request: Any) -> provider_pb2.UpdateResponse:
        (subject, echoed), olds = self._parse(request, request.news), decode(request.olds)
        if not request.preview:
            before = self._old_inputs(request)
            failed = self.scenario.failing(request.urn)
            failure = self.failed_to_update(request, subject, echoed) if failed else None
            if failure is None or failure.trailer:
                self.scenario.cloud.record_update(request.urn, before, subject.inputs, failed=failed)
            if failure:
                raise failure
            if before == subject.inputs:  # This is how the engine clears an error.
                return provider_pb2.UpdateResponse(properties=request.olds)
        computed = self._outputs(subject, revealed(olds))
        if request.preview and self.scenario.unknown:
            leaves = [key for key in computed if not isinstance(computed[key], dict)]
            computed |= {key: UNKNOWN for key in leaves if computed[key] != olds.get(key)}
        return provider_pb2.UpdateResponse(properties=encode(overlaid(computed, echoed)))

    def Read(self, request: Any) -> provider_pb2.ReadResponse:
        outputs, inputs = decode(request.properties), decode(request.inputs)
        if not inputs:  # `Resource.get` or an import, of something that this stack did not create.
            subject = ResourceSpec(request.urn, revealed(outputs), request.id)
            self.scenario.gaps.add((Gap.EXISTING, f"{subject.type} {subject.name}"))
            inputs = {} if outputs else _PLACEHOLDER
            outputs = overlaid(self._outputs(subject, {}), outputs)
        drift = self.scenario.cloud.live_values(request.urn) | self.scenario.drift(request.urn)
        inputs = overlaid(inputs, {key: value for key, value in drift.items() if key in inputs})
        return provider_pb2.ReadResponse(
            id=request.id, properties=encode(overlaid(outputs, drift)), inputs=encode(inputs)
        )

    def Delete(self, request: Any) -> Empty:
        return Empty()

    def _old_inputs(self, request: Any) -> Properties:
        inputs = revealed(decode(request.old_inputs))
        if not self.scenario.cloud.live_state.get(request.urn):
            return dict(inputs)
        outputs, news = revealed(decode(request.olds)), revealed(decode(request.news))
        return self.scenario.cloud.old_inputs(request.urn, inputs, outputs, news)

    def _parse(self, request: Any, properties: Any) -> tuple[ResourceSpec, Properties]:
        """Returns the resource, and the outputs that repeat its inputs."""
        inputs = decode(properties)
        subject = ResourceSpec(request.urn, revealed(inputs))
        return subject, as_outputs(inputs, self.fields(subject))

    def _outputs(self, subject: ResourceSpec, olds: Properties, may_be_unknown: bool = False) -> Properties:
        placeholders = Placeholders(self.scenario, subject.type, subject.seed)
        if subject.existing_id or subject.inputs == _PLACEHOLDER:
            typed = placeholders.for_all_fields(self.scenario.sdks.outputs(subject.type))
        else:
            typed = placeholders.beside(subject.inputs, self.fields(subject), may_be_unknown)
        outputs = overlaid(typed, self.computed(subject, olds))
        return dict(overlaid(outputs, self.scenario.outputs.get(subject.type, {})))


class Fallback(StandIn):
    def added_inputs(self, subject: ResourceSpec, olds: Properties) -> Properties:
        self.scenario.gaps.add((Gap.PROVIDER, subject.type.partition(":")[0]))
        return {}


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
