"""An external scaler that only KEDA can reach, and only under a declared identity."""

from collections.abc import Sequence
from typing import Any

import pulumi
import pulumi_kubernetes as k8s
from pydantic import TypeAdapter, ValidationError

from ..base.aws import iam
from ..base.kubernetes.admission import enforce
from ..base.problems import NOT_SHOWN, Problem, Refusal
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..cert_manager.certificates import Issuer, certificate, certificate_authority
from ..cert_manager.settings import CERT_MANAGER_NAMESPACE
from . import sidecar
from .admission import issuer_policy
from .isolation import isolate, labels
from .pods import scaler_pod
from .scaler_settings import KEDA_NAMESPACE, TLS_PORT, Client, ScalerName, ScalerSettings

_PARAMETERS = {"caCert": "ca.crt", "tlsClientCert": "tls.crt", "tlsClientKey": "tls.key"}


class ExternalScaler(KubernetesComponent):
    """A scaler, its CA, and a certificate and TriggerAuthentication for each of its clients.

    `name` is its name in Kubernetes and must be unique in the cluster. KEDA, cert-manager and the
    namespaces must exist first. With `cluster_name` it gets a Pod Identity role, once `cluster` exists.
    """

    def __init__(
        self,
        name: str,
        settings: ScalerSettings,
        *,
        cluster_name: pulumi.Input[str] | None = None,
        cluster: Sequence[pulumi.Resource] = (),
        keda_namespace: str = KEDA_NAMESPACE,
        cert_manager_namespace: str = CERT_MANAGER_NAMESPACE,
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        _check_arguments(name, settings, cluster_name)
        super().__init__("eks-platform:keda:ExternalScaler", name, target, opts)
        self.target = self.target.for_team(settings.namespace)
        self.name, self.settings = name, settings
        self.address = settings.address(name)
        self.role_arn: pulumi.Output[str] | None = None
        self._labels = labels(name, "scaler")
        self._metadata: Any = {"name": name, "namespace": settings.namespace, "labels": self._labels}

        authority = f"keda-scaler-{name}"
        # Everything waits for the policy, so the CA never signs without it.
        policy = enforce(self, authority, issuer_policy(authority, cert_manager_namespace))
        self.target = self.target.after(policy)
        issuer = certificate_authority(self, authority, None, cert_manager_namespace)
        self._credentials = {client.identity: self._credential(client, issuer) for client in settings.clients}
        aws_access = [] if cluster_name is None else [self._pod_identity(authority, cluster_name, cluster)]
        port = TLS_PORT if settings.tls == "sidecar" else settings.port
        isolation = isolate(
            self,
            name,
            settings.namespace,
            self._labels,
            operator_port=port,
            operator_namespace=keda_namespace,
        )
        self._serving = self._service(self._deployment(issuer, isolation, *aws_access))
        self.register_outputs({"address": self.address, "roleArn": self.role_arn})

    def authentication(self, client: Client) -> str:
        """Returns the name of a client's TriggerAuthentication, Certificate and Secret."""
        return f"{self.name}.{client.name}"

    def ready_for(self, client: Client) -> list[pulumi.Resource]:
        """Returns what a client's trigger depends on. The whole component would bring every other client."""
        return [self._serving, self._credentials[client.identity]]

    def _credential(self, client: Client, issuer: Issuer) -> pulumi.Resource:
        name = self.authentication(client)
        issued = certificate(
            self,
            name,
            client.namespace,
            issuer=issuer,
            usages=["client auth"],
            common_name=client.identity,
            after=self.target.namespaces.get(client.namespace, ()),
        )
        refs = [{"parameter": parameter, "name": name, "key": key} for parameter, key in _PARAMETERS.items()]
        return k8s.apiextensions.CustomResource(
            f"{client.namespace}/{name}",
            api_version="keda.sh/v1alpha1",
            kind="TriggerAuthentication",
            metadata={"name": name, "namespace": client.namespace},
            spec={"secretTargetRef": refs},
            opts=self.child(issued),
        )

    def _pod_identity(
        self, name: str, cluster_name: pulumi.Input[str], cluster: Sequence[pulumi.Resource]
    ) -> pulumi.Resource:
        role, association = iam.pod_identity(
            name,
            self,
            cluster_name=cluster_name,
            namespace=self.settings.namespace,
            service_account=self.name,
            policy_arns=self.settings.policy_arns,
            policy=self.settings.assume_policy,
            after=cluster,
        )
        self.role_arn = role.arn
        return association

    def _deployment(self, issuer: Issuer, *after: pulumi.Resource) -> pulumi.Resource:
        name, settings = self.name, self.settings
        account = k8s.core.v1.ServiceAccount(
            name, metadata=self._metadata, automount_service_account_token=False, opts=self.child()
        )
        tls_secret = f"{name}-tls"
        hosts = [settings.host(name)]
        issued = certificate(
            self, tls_secret, settings.namespace, issuer=issuer, usages=["server auth"], dns_names=hosts
        )
        metadata: dict[str, Any] = {"labels": self._labels}
        config_map = None
        if settings.tls == "sidecar":
            metadata["annotations"] = {"eks.amazonaws.com/skip-containers": sidecar.CONTAINER}
            # Pulumi names it, so a new config rolls the pods. With a fixed name it deletes the Deployment.
            config_map = k8s.core.v1.ConfigMap(
                f"{name}-nginx",
                metadata={"namespace": settings.namespace, "labels": self._labels},
                immutable=True,
                data={"nginx.conf": sidecar.nginx_config(settings)},
                opts=self.child(),
            ).metadata["name"]
        selector = {"matchLabels": self._labels}
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": selector,
        }
        pod = scaler_pod(settings, tls_secret, config_map)
        pod |= {"serviceAccountName": name, "topologySpreadConstraints": [spread]}
        spec: Any = {
            "replicas": settings.replicas,
            "selector": selector,
            "template": {"metadata": metadata, "spec": pod},
        }
        budget: Any = {"maxUnavailable": 1, "selector": selector}
        nodes = self.target.nodes
        k8s.policy.v1.PodDisruptionBudget(name, metadata=self._metadata, spec=budget, opts=self.child(*nodes))
        return k8s.apps.v1.Deployment(
            name, metadata=self._metadata, spec=spec, opts=self.child(*nodes, account, issued, *after)
        )

    def _service(self, deployment: pulumi.Resource) -> pulumi.Resource:
        ports = [{"name": "grpc-tls", "port": TLS_PORT, "targetPort": "grpc-tls"}]
        spec: Any = {"selector": self._labels, "ports": ports}
        return k8s.core.v1.Service(self.name, metadata=self._metadata, spec=spec, opts=self.child(deployment))


def _check_arguments(name: str, settings: ScalerSettings, cluster_name: object) -> None:
    problems = []
    try:
        TypeAdapter(ScalerName).validate_python(name)
    except ValidationError as error:
        problems.append(Problem("name", name, str(error.errors()[0]["ctx"]["error"])))
    if cluster_name is None and (settings.policy_arns or any(c.role_arn for c in settings.clients)):
        problems.append(Problem("cluster_name", NOT_SHOWN, "is needed for policyArns and roleArn. Pass it."))
    if problems:
        raise Refusal(problems)
