"""What the AWS Load Balancer Controller, or EKS Auto Mode, makes of an Ingress."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..field import Field
from ..resource import Resource, Stack

INGRESS, CLASS = "networking.k8s.io/Ingress", "networking.k8s.io/IngressClass"
PARAMETERS = ("elbv2.k8s.aws/IngressClassParams", "eks.amazonaws.com/IngressClassParams")
_PREFIX = "alb.ingress.kubernetes.io/"


@dataclass
class Alb:
    ingress: Resource
    stack: Stack

    def annotation(self, name: str) -> Field:
        return self.ingress["metadata.annotations"].key(_PREFIX + name)

    @cached_property
    def _class_name(self) -> Field:
        annotated = self.ingress["metadata.annotations"].key("kubernetes.io/ingress.class")
        return annotated or self.ingress["spec.ingressClassName"]

    @cached_property
    def _classes(self) -> list[Resource]:
        listed = self.stack.with_charts(CLASS)
        if self._class_name.unknown:  # A generated name is unknown in a first preview, but its source is not.
            return self.stack.sources(self.ingress, "spec", CLASS)
        if self._class_name:
            return [each for each in listed if each.is_named(self._class_name.text())]
        default = "ingressclass.kubernetes.io/is-default-class"
        return [each for each in listed if each["metadata.annotations"].key(default).flag()]

    @cached_property
    def _parameters(self) -> list[Resource]:
        return [
            found
            for each in self._classes
            for found in self.stack.with_charts(*PARAMETERS)
            if found.is_named(each["spec.parameters.name"].known_text())
            or found in self.stack.sources(each, "spec", *PARAMETERS)
        ]

    def _setting(self, annotation: str, *keys: str) -> Field:
        """The class's parameters win over the annotation."""
        stated = (each["spec"][key] for each in self._parameters for key in keys)
        return next(filter(None, stated), self.annotation(annotation))

    @property
    def of_another_controller(self) -> bool:
        return any(not each["spec.controller"].text().endswith("/alb") for each in self._classes)

    @property
    def of_a_known_class(self) -> bool:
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
    def redirects(self) -> bool:
        """This holds for the whole group."""
        return bool(self._setting("ssl-redirect", "sslRedirectPort"))

    @property
    def redirects_by_action(self) -> bool:
        """The older way: a rule whose backend is an action in an annotation."""
        backends = (
            field["name"].known_text() for key, field in self.ingress["spec"].walk() if key == "service"
        )
        actions = (self.annotation(f"actions.{name}").json() for name in backends)
        return any(
            key.lower() == "protocol" and value.text() == "HTTPS"
            for action in actions
            for key, value in action.walk()
        )
