"""How the AWS Load Balancer Controller, or EKS Auto Mode, reads an Ingress."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..field import Field
from ..resource import Resource, Stack

INGRESS, CLASS = "networking.k8s.io/Ingress", "networking.k8s.io/IngressClass"
PARAMETERS = ("elbv2.k8s.aws/IngressClassParams", "eks.amazonaws.com/IngressClassParams")


def backend_names(ingress: Resource) -> Iterator[Field]:
    return (field["name"] for key, field in ingress["spec"].walk() if key == "service")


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
        classes = self.stack.with_charts(CLASS)
        if self._class_name.unknown:  # A generated name is unknown in a first preview, but its source is not.
            return self.stack.sources(self.ingress, "spec", CLASS)
        if self._class_name:
            return [cls for cls in classes if cls.is_named(self._class_name.text())]
        default = "ingressclass.kubernetes.io/is-default-class"
        return [cls for cls in classes if cls["metadata.annotations"].key(default).flag()]

    @cached_property
    def _parameters(self) -> list[Resource]:
        return [
            parameters
            for ingress_class in self._classes
            for parameters in self.stack.with_charts(*PARAMETERS)
            if parameters.is_named(ingress_class["spec.parameters.name"].known_text())
            or parameters in self.stack.sources(ingress_class, "spec", *PARAMETERS)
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
    def redirects_group(self) -> bool:
        return bool(self._setting("ssl-redirect", "sslRedirectPort"))

    @property
    def redirects_by_action(self) -> bool:
        """Whether it redirects in the older way, by a backend that names an action in an annotation."""
        actions = (self.annotation(f"actions.{name.known_text()}") for name in backend_names(self.ingress))
        fields = (pair for action in actions for pair in action.json().walk())
        return any(key.lower() == "protocol" and field.text() == "HTTPS" for key, field in fields)
