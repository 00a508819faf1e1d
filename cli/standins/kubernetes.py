"""The stand-in for pulumi-kubernetes. It renders no chart and validates no object."""

import uuid
from typing import Any

from pulumi.runtime.proto import provider_pb2

from . import manifests
from .component import Component, constructing, reference
from .gaps import Gap
from .provider import StandIn, Subject
from .sdk import Shape
from .values import UNKNOWN, UNMODELLED, Properties, at, decode, merged, revealed, without_nulls

RELEASE = "kubernetes:helm.sh/v3:Release"
AUTO_NAMED = "pulumi.com/autonamed"
_FROM_YAML = ("kubernetes:yaml/v2:ConfigFile", "kubernetes:yaml/v2:ConfigGroup")
_RENDERERS = {
    "kubernetes:helm:template": "helm.v3.Chart",
    "kubernetes:kustomize:directory": "kustomize.Directory",
}


class Kubernetes(StandIn):
    def checked(self, subject: Subject, olds: Properties) -> Properties:
        generated = f"{subject.name}-{subject.seed[:8]}"
        if subject.type == RELEASE:
            return {} if "name" in subject.inputs else {"name": olds.get("name", generated)}
        if at(subject.inputs, "metadata.name"):
            return {}
        name = at(olds, "metadata.name") if _is_auto_named(olds) else generated
        return {"metadata": {"name": name, "annotations": {AUTO_NAMED: "true"}}}

    def computed(self, subject: Subject, olds: Properties) -> Properties:
        inputs = subject.inputs
        if subject.type == RELEASE:
            status = {key: inputs.get(key, "") for key in ("name", "namespace", "chart", "version")}
            return {"status": {**status, "status": "deployed"}}
        outputs: Properties = {"metadata": {"uid": str(uuid.UUID(subject.seed[:32]))}}
        if subject.existing_id:
            namespace, _, name = subject.existing_id.rpartition("/")
            outputs["metadata"] |= {"name": name, "namespace": namespace}
        is_service = subject.type == "kubernetes:core/v1:Service"
        if is_service and at(inputs, "spec.type") != "ExternalName":
            outputs["spec"] = {
                "clusterIP": f"172.20.{int(subject.seed[:2], 16)}.{int(subject.seed[2:4], 16)}"
            }
        if (is_service and at(inputs, "spec.type") == "LoadBalancer") or subject.type.endswith(":Ingress"):
            host = f"k8s-{subject.seed[:16]}.elb.{self.scenario.region}.{self.scenario.dns_suffix}"
            outputs["status"] = {"loadBalancer": {"ingress": [{"hostname": host}]}}
        return outputs

    def fields(self, subject: Subject) -> dict[str, Shape]:
        """None: the API server leaves out what is not set, and an object's status is not modelled."""
        return {}

    def id(self, subject: Subject) -> str:
        named = subject.inputs if subject.type == RELEASE else subject.inputs.get("metadata")
        return "" if UNKNOWN in (name := _qualified_name(named)) else name

    def deletes_first(self, subject: Subject) -> bool:
        return not subject.type.startswith("pulumi:providers:") and not _is_auto_named(subject.inputs)

    def answer(self, token: str, args: Properties) -> Properties | None:
        if token == "kubernetes:yaml:decode":
            found = manifests.documents(args.get("text", ""), "the text of a ConfigFile or ConfigGroup")
            return {"result": [each for each in found if at(each, "apiVersion") and at(each, "kind")]}
        if token in _RENDERERS:
            self.scenario.gaps.add((Gap.RENDERING, _RENDERERS[token]))
            return {"result": []}
        return None

    def Construct(self, request: Any) -> provider_pb2.ConstructResponse:
        inputs = without_nulls(decode(request.inputs))
        if request.type not in _FROM_YAML or UNKNOWN in revealed(inputs).values():
            return super().Construct(request)
        owner = f"{request.type} {request.name}"
        objects = list(manifests.objects_in(inputs, self.scenario.folder, owner))
        kept = {}
        if remote := list(filter(manifests.is_remote, manifests.files_in(inputs))):
            self.scenario.gaps.add((Gap.COMPONENT, f"the URL{'s' * (len(remote) > 1)} in {owner}"))
            kept = {key: inputs[key] for key in inputs.keys() & {"file", "files"}} | {UNMODELLED: True}
        prefix, children = revealed(inputs.get("resourcePrefix", request.name)), []
        with constructing(request, self.scenario.sdks, kept) as component:
            for each in manifests.placed(objects, _namespace(component), self.scenario.sdks):
                if revealed(inputs.get("skipAwait")):
                    each = merged(each, {"metadata": {"annotations": {"pulumi.com/skipAwait": "true"}}})
                name = _qualified_name(each["metadata"])
                child = component.child(manifests.token(each), f"{prefix}:{name}" if prefix else name, each)
                children.append(reference(child))
            return component.finish({"resources": children})


def _namespace(component: Component) -> str:
    """The provider's."""
    provider = component.request.providers.get("kubernetes", "").rpartition("::")[0]
    config = component.outputs_of(provider) if provider else {}
    default = None if provider else component.request.config.get("kubernetes:namespace")
    return revealed(config.get("namespace")) or default or "default"


def _qualified_name(named: Any) -> str:
    return "/".join(filter(None, [at(named, "namespace"), at(named, "name")]))


def _is_auto_named(inputs: Properties) -> bool:
    annotations = at(inputs, "metadata.annotations")
    return isinstance(annotations, dict) and AUTO_NAMED in annotations
