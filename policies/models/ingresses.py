"""How the AWS Load Balancer Controller, or EKS Auto Mode, reads an Ingress."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..field import Field
from ..resource import Resource, Stack
from .objects import Objects

INGRESS, CLASS = "networking.k8s.io/Ingress", "networking.k8s.io/IngressClass"
PARAMETERS = ("elbv2.k8s.aws/IngressClassParams", "eks.amazonaws.com/IngressClassParams")


def backends(ingress: Resource) -> Iterator[Field]:
    return (field for key, field in ingress["spec"].walk() if key == "service")


def backend_names(ingress: Resource) -> Iterator[Field]:
    return (backend["name"] for backend in backends(ingress))


@dataclass
class Alb:
    ingress: Resource
    stack: Stack

    def annotation(self, name: str) -> Field:
        return self.ingress["metadata.annotations"].key(f"alb.ingress.kubernetes.io/{name}")

    @cached_property
    def _class_name(self) -> Field:
        annotated = self.ingress["metadata.annotations"].key("kubernetes.io/ingress.class")
        return annotated or self.ingress["spec.ingressClassName"]

    @cached_property
    def _classes(self) -> list[Resource]:
        if self._class_name.unknown:  # A generated name is unknown in a first preview, but its source is not.
            return self.stack.sources(self.ingress, "spec", CLASS)
        if self._class_name:
            return self._named(CLASS, self._class_name)
        return self.stack.model(_default_classes)

    @cached_property
    def _parameters(self) -> list[Resource]:
        return [
            parameters
            for cls in self._classes
            for kind in PARAMETERS
            for parameters in self._named(kind, cls["spec.parameters.name"])
            or self.stack.sources(cls, "spec", kind)
        ]

    def _named(self, kind: str, name: Field) -> list[Resource]:
        return [
            each for each in self.stack.model(Objects).named(kind, "", name.known_text()) if not each.is_patch
        ]

    def _setting(self, annotation: str, *keys: str) -> Field:
        """The class's parameters win over the annotation."""
        overrides = (parameters["spec"][key] for parameters in self._parameters for key in keys)
        return next(filter(None, overrides), self.annotation(annotation))

    @property
    def has_other_controller(self) -> bool:
        return any(not cls["spec.controller"].text().endswith("/alb") for cls in self._classes)

    @property
    def has_known_class(self) -> bool:
        return bool(self._classes) or "alb" in self._class_name.text("alb")

    @property
    def internet_facing(self) -> bool:
        return self._setting("scheme", "scheme").text() == "internet-facing"

    @property
    def targets_pods(self) -> bool:
        """Whether it calls the pods' own addresses, and not a port of each node."""
        return self._setting("target-type", "targetType").known_text() == "ip"

    @cached_property
    def group(self) -> str:
        """The Ingresses of a group share one load balancer."""
        return self._setting("group.name", "group.name").known_text()

    @property
    def listens_on_http(self) -> bool:
        if ports := self.annotation("listen-ports"):
            return any(not listener["HTTP"].absent for listener in ports.json())
        certificate = self._setting("certificate-arn", "certificateArn", "certificateARNs")
        return not (certificate or self.annotation("create-acm-cert").flag())

    @property
    def web_acl(self) -> Field:
        return self._setting("wafv2-acl-name", "wafv2AclName") or self._setting(
            "wafv2-acl-arn", "wafv2AclArn"
        )

    @property
    def redirects_group(self) -> bool:
        return bool(self._setting("ssl-redirect", "sslRedirectPort"))

    @property
    def redirects_by_action(self) -> bool:
        """Whether it redirects in the older way, by a backend that names an action in an annotation."""
        actions = (self.annotation(f"actions.{name.known_text()}") for name in backend_names(self.ingress))
        fields = (pair for action in actions for pair in action.json().walk())
        return any(key.lower() == "protocol" and field.text() == "HTTPS" for key, field in fields)


def _default_classes(stack: Stack) -> list[Resource]:
    default = "ingressclass.kubernetes.io/is-default-class"
    return [cls for cls in stack.model(Objects).of(CLASS) if cls["metadata.annotations"].key(default).flag()]
