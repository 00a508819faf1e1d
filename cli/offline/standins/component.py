"""Components that live in a provider, which registers them and their children with the engine."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from pulumi.runtime.proto import provider_pb2, resource_pb2, resource_pb2_grpc

from eks_platform_core.wire import SIGNATURE

from .sdk import Sdks
from .values import REFERENCE, Properties, decode, encode

_OPTIONS = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]


class Component:
    def __init__(self, channel: grpc.Channel, request: Any, sdks: Sdks, inputs: Properties) -> None:
        self.request, self._sdks = request, sdks
        self._monitor: Any = resource_pb2_grpc.ResourceMonitorStub(channel)
        self._children: list[str] = []
        self.urn: str = self._register(
            type=request.type,
            name=request.name,
            parent=request.parent,
            object=encode(inputs),
            dependencies=request.dependencies,
            providers=request.providers,
            aliases=request.aliases,
            aliasSpecs=True,
        ).urn

    def child(
        self, type: str, name: str, inputs: Properties, after: Iterable[str] = (), **options: Any
    ) -> Any:
        package = type.partition(":")[0]
        # With no version, a newer engine picks another default provider once the state has one.
        options.setdefault("version", self._sdks.version(package))
        response = self._register(
            type=type,
            name=name,
            parent=self.urn,
            custom=True,
            object=encode(inputs),
            dependencies=sorted(after),
            provider=self.request.providers.get(package, ""),
            **options,
        )
        self._children.append(response.urn)
        return response

    def outputs_of(self, urn: str) -> Properties:
        args = encode({"urn": urn})
        request = resource_pb2.ResourceInvokeRequest(tok="pulumi:pulumi:getResource", args=args)
        return dict(decode(getattr(self._monitor.Invoke(request), "return"))["state"])

    def finish(self, outputs: Properties, after: list[str] | None = None) -> provider_pb2.ConstructResponse:
        """Each output depends on `after`, or else on all the children."""
        request = resource_pb2.RegisterResourceOutputsRequest(urn=self.urn, outputs=encode(outputs))
        self._monitor.RegisterResourceOutputs(request)
        urns = provider_pb2.ConstructResponse.PropertyDependencies(urns=after or self._children)
        return provider_pb2.ConstructResponse(
            urn=self.urn, state=encode(outputs), stateDependencies=dict.fromkeys(outputs, urns)
        )

    def _register(self, **fields: Any) -> Any:
        request = resource_pb2.RegisterResourceRequest(
            protect=self.request.protect,
            acceptSecrets=True,
            acceptResources=True,
            supportsPartialValues=True,
            **fields,
        )
        return self._monitor.RegisterResource(request)


@contextmanager
def constructing(request: Any, sdks: Sdks, inputs: Properties | None = None) -> Iterator[Component]:
    with grpc.insecure_channel(request.monitorEndpoint, _OPTIONS) as channel:
        yield Component(channel, request, sdks, inputs or {})


def reference(response: Any) -> Properties:
    return {SIGNATURE: REFERENCE, "urn": response.urn, "id": response.id, "packageVersion": ""}
