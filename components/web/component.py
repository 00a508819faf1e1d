"""Registers a team's load balancer."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as k8s

from ..base.kubernetes.admission import enforce
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..load_balancer.hostnames import address_of, alias_records, issued_certificate
from .names import CONFIG_MAP, PARAMETERS, PARAMETERS_API, class_name
from .objects import class_spec, in_use_policy, own_ingress, parameters_spec
from .settings import WebSettings


class Web(KubernetesComponent):
    """The load balancer of the namespace `name`, which `target` must wait for."""

    ingress_class: str
    load_balancer_hostname: pulumi.Output[str]

    def __init__(
        self,
        name: str,
        settings: WebSettings,
        *,
        subnet_ids: Sequence[pulumi.Input[str]],
        controller: pulumi.Resource,
        target: KubernetesTarget,
    ) -> None:
        super().__init__("eks-platform:web:Web", name, target, None)
        self.ingress_class = class_name(name)
        hosts, zone_id = sorted(set(settings.hosts)), settings.hosted_zone_id or ""
        validations = {host: f"{name}_validation_{host.removeprefix('*.')}" for host in hosts}
        certificate_arn = settings.certificate_arn or issued_certificate(
            name, self, hostnames=validations, zone_id=zone_id
        )
        parameters = k8s.apiextensions.CustomResource(
            name,
            api_version=PARAMETERS_API,
            kind=PARAMETERS,
            metadata={"name": self.ingress_class},
            spec=parameters_spec(name, settings, certificate_arn, subnet_ids),
            # Only the controller can delete the load balancer, so it must outlive all that follows.
            opts=self.child(controller),
        )
        ingresses = {"namespace": name, "selector": {}, "parameterNotFoundAction": "Allow"}
        in_use = enforce(self, f"eks-platform-web-{name}", in_use_policy(name), name, params=ingresses)
        ingress_class = k8s.networking.v1.IngressClass(
            name,
            metadata={"name": self.ingress_class},
            spec=class_spec(name),
            opts=self.child(parameters, in_use),
        )
        # A new Ingress gets an address only once the controller has applied the parameters. So `up` fails
        # if a team's Ingress keeps it from that, and learns the address of a new load balancer.
        ingress = k8s.networking.v1.Ingress(
            self.ingress_class,
            **own_ingress(name, settings),
            opts=self.child(ingress_class, parameters, replace_on_changes=["metadata"]),
        )
        self.load_balancer_hostname = address = address_of(ingress.status)
        names = {host: f"{name}_{host}" for host in hosts}
        records = (
            alias_records(names, self, zone_id=zone_id, load_balancer=address, type_="application")
            if zone_id
            else []
        )
        self.outputs = {"ingressClass": self.ingress_class, "loadBalancerHostname": address}
        # `destroy` deletes this first, so the policy stops it while the hosts still work.
        k8s.core.v1.ConfigMap(
            name,
            metadata={"name": CONFIG_MAP, "namespace": name},
            data={"ingressClass": self.ingress_class, "hosts": " ".join(hosts)},
            opts=self.child(ingress, in_use, *records),
        )
        self.register_outputs(self.outputs)
