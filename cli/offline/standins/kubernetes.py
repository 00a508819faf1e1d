"""The stand-in for pulumi-kubernetes 4.34. It renders no chart and knows no kind's schema."""

import json
import uuid
import zlib
from typing import Any

from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import provider_pb2

from eks_platform_core.wire import AUTO_NAMED, RELEASE, UNKNOWN, UNMODELLED, Urn, revealed

from . import manifests
from .component import Component, constructing, reference
from .failures import Failure
from .gaps import Gap
from .provider import ResourceSpec, StandIn
from .scenario import Scenario
from .sdk import Shape
from .values import Properties, decode, encode, overlaid, values_at, without_nulls

_FROM_YAML = ("kubernetes:yaml/v2:ConfigFile", "kubernetes:yaml/v2:ConfigGroup")
_RENDERERS = {
    "kubernetes:helm:template": "helm.v3.Chart",
    "kubernetes:kustomize:directory": "kustomize.Directory",
}


class Kubernetes(StandIn):
    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario)
        existing = (state for state in scenario.cloud.recorded if not state.get("pendingReplacement"))
        self._objects = {(state["type"], state.get("id")) for state in existing}
        self._providers: dict[str, Properties] = {}

    def added_inputs(self, subject: ResourceSpec, olds: Properties) -> Properties:
        generated = f"{subject.name}-{subject.seed[:8]}"
        if subject.type == RELEASE:
            return {} if "name" in subject.inputs else {"name": olds.get("name", generated)}
        if values_at(subject.inputs, "metadata.name"):
            return {}
        # The real name is random, so it is also new where `replace_on_changes` replaces the object.
        if annotations := values_at(subject.inputs, "metadata.annotations"):
            inputs = json.dumps([subject.seed, annotations], sort_keys=True)
            generated = f"{subject.name}-{zlib.crc32(inputs.encode()):08x}"
        name = values_at(olds, "metadata.name") if _is_auto_named(olds) else generated
        return {"metadata": {"name": name, "annotations": {AUTO_NAMED: "true"}}}

    def computed(self, subject: ResourceSpec, olds: Properties) -> Properties:
        inputs, seed = subject.inputs, subject.seed
        if subject.type == RELEASE:
            status = {key: inputs.get(key, "") for key in ("name", "namespace", "chart", "version")}
            return {"status": {**status, "status": "deployed"}}
        outputs: Properties = {"metadata": {"uid": str(uuid.UUID(seed[:32]))}}
        if subject.existing_id:
            namespace, _, name = subject.existing_id.rpartition("/")
            outputs["metadata"] |= {"name": name, "namespace": namespace}
        is_service = subject.type == "kubernetes:core/v1:Service"
        service_type = values_at(inputs, "spec.type")
        if is_service and service_type != "ExternalName":
            outputs["spec"] = {"clusterIP": f"172.20.{int(seed[:2], 16)}.{int(seed[2:4], 16)}"}
        if (is_service and service_type == "LoadBalancer") or subject.type.endswith(":Ingress"):
            host = f"k8s-{seed[:16]}.elb.{self.scenario.region}.{self.scenario.dns_suffix}"
            outputs["status"] = {"loadBalancer": {"ingress": [{"hostname": host}]}}
        return outputs

    def fields(self, subject: ResourceSpec) -> dict[str, Shape]:
        """An object gets no placeholders: the API server omits unset fields, and status is not modelled."""
        return {}

    def id(self, subject: ResourceSpec) -> str:
        metadata = subject.inputs if subject.type == RELEASE else subject.inputs.get("metadata")
        return "" if UNKNOWN in (name := _qualified_name(metadata)) else name

    def deletes_first(self, subject: ResourceSpec, old: ResourceSpec) -> bool:
        if subject.type.startswith("pulumi:providers:") or _is_auto_named(subject.inputs):
            return False
        return subject.type == RELEASE or self.id(subject) == self.id(old)

    def answer(self, token: str, args: Properties) -> Properties | None:
        if token == "kubernetes:yaml:decode":
            docs = manifests.documents(args.get("text", ""), "the text of a ConfigFile or ConfigGroup")
            return {
                "result": [doc for doc in docs if values_at(doc, "apiVersion") and values_at(doc, "kind")]
            }
        if token in _RENDERERS:
            self.scenario.gaps.add((Gap.RENDERING, _RENDERERS[token]))
            return {"result": []}
        return None

    def CheckConfig(self, request: Any) -> provider_pb2.CheckResponse:
        if "eks:index:Cluster$" not in request.urn:  # pulumi-eks puts nothing on its own.
            self._providers[request.urn] = revealed(decode(request.news))
        return super().CheckConfig(request)

    def Diff(self, request: Any) -> provider_pb2.DiffResponse:
        """The provider compares the new inputs with the live object, which holds no null."""
        if _is_object(request.urn):
            request.old_inputs.CopyFrom(encode(without_nulls(decode(request.old_inputs))))
            if not self._sends_a_null(request):
                request.news.CopyFrom(encode(without_nulls(decode(request.news))))
        return super().Diff(request)

    def Create(self, request: Any) -> provider_pb2.CreateResponse:
        """A create adopts nothing, and its preview does not say so."""
        created, kind = super().Create(request), Urn.parse(request.urn).type
        if not (request.preview or kind.endswith("Patch")):
            if (kind, created.id) in self._objects and self._creates_on_one_cluster:
                raise Failure(f"{kind.rpartition(':')[2]} {created.id} already exists")
            self._objects.add((kind, created.id))
        return created

    def Update(self, request: Any) -> provider_pb2.UpdateResponse:
        # A preview does not fail, because the kind's schema may allow the null.
        if not request.preview and self._sends_a_null(request):
            raise Failure('Invalid value: "null"')
        return super().Update(request)

    def Delete(self, request: Any) -> Empty:
        self._objects.discard((Urn.parse(request.urn).type, request.id))
        return super().Delete(request)

    def Construct(self, request: Any) -> provider_pb2.ConstructResponse:
        inputs = {key: value for key, value in decode(request.inputs).items() if value is not None}
        if request.type not in _FROM_YAML or UNKNOWN in revealed(inputs).values():
            return super().Construct(request)
        owner = f"{request.type} {request.name}"
        objects = list(manifests.objects_in(inputs, self.scenario.folder, owner))
        kept = {}
        if remote := list(filter(manifests.is_remote, manifests.files_in(inputs))):
            self.scenario.gaps.add((Gap.COMPONENT, f"the {'URLs' if len(remote) > 1 else 'URL'} in {owner}"))
            kept = {key: inputs[key] for key in inputs.keys() & {"file", "files"}} | {UNMODELLED: True}
        prefix, children = revealed(inputs.get("resourcePrefix", request.name)), []
        with constructing(request, self.scenario.sdks, kept) as component:
            for item in manifests.with_namespace(objects, _provider_namespace(component), self.scenario.sdks):
                if revealed(inputs.get("skipAwait")):
                    item = overlaid(item, {"metadata": {"annotations": {"pulumi.com/skipAwait": "true"}}})
                name = _qualified_name(item["metadata"])
                child = component.child(manifests.token(item), f"{prefix}:{name}" if prefix else name, item)
                children.append(reference(child))
            return component.finish({"resources": children})

    @property
    def _creates_on_one_cluster(self) -> bool:
        """One server stands in for every provider, and a request does not say whose it is."""
        configs = list(self._providers.values())
        return len(configs) == 1 and configs[0].get("upsertExistingObjects") != "true"

    def _sends_a_null(self, request: Any) -> bool:
        """The provider drops the nulls of built-in kinds. To Helm and in a patch, a null removes a key."""
        body = {key: value for key, value in decode(request.news).items() if key != "metadata"}
        has_null = _is_object(request.urn) and body != without_nulls(body)
        return has_null and not self.scenario.sdks.outputs(Urn.parse(request.urn).type)


def _is_object(urn: str) -> bool:
    kind = Urn.parse(urn).type
    return kind.startswith("kubernetes:") and kind != RELEASE and not kind.endswith("Patch")


def _provider_namespace(component: Component) -> str:
    provider = component.request.providers.get("kubernetes", "").rpartition("::")[0]
    config = component.outputs_of(provider) if provider else {}
    default = None if provider else component.request.config.get("kubernetes:namespace")
    return revealed(config.get("namespace")) or default or "default"


def _qualified_name(metadata: Any) -> str:
    return "/".join(filter(None, [values_at(metadata, "namespace"), values_at(metadata, "name")]))


def _is_auto_named(inputs: Properties) -> bool:
    annotations = values_at(inputs, "metadata.annotations")
    return isinstance(annotations, dict) and AUTO_NAMED in annotations
