"""Private certificate authorities and their leaves, issued by cert-manager."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pulumi
import pulumi_kubernetes as k8s

from ..base.kubernetes.objects import without_nulls
from ..base.resources.component import KubernetesComponent
from .settings import CERT_MANAGER_NAMESPACE

Usage = Literal["server auth", "client auth"]


@dataclass(frozen=True)
class Issuer:
    name: str
    kind: str = "Issuer"
    group: str = "cert-manager.io"
    resources: Sequence[pulumi.Resource] = ()
    """The list is empty if the user manages the issuer."""

    @property
    def reference(self) -> dict[str, str]:
        return {"name": self.name, "kind": self.kind, "group": self.group}


def certificate_authority(
    owner: KubernetesComponent,
    name: str,
    namespace: str | None,
    cert_manager_namespace: str = CERT_MANAGER_NAMESPACE,
) -> Issuer:
    """Creates a CA for `namespace`, or for all namespaces if that is None. Its Secret is called `name`."""
    ca_namespace = namespace or cert_manager_namespace
    self_signed = _object(owner, "Issuer", f"{name}-self-signed", ca_namespace, {"selfSigned": {}})
    root = {
        "isCA": True,
        "commonName": name,
        "secretName": name,
        # cert-manager does not reissue leaves when a CA renews, so the CA lives long and keeps its key.
        "duration": "87600h",
        "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Never"},
        "issuerRef": Issuer(f"{name}-self-signed").reference,
    }
    kind = "Issuer" if namespace else "ClusterIssuer"
    ca = _object(owner, "Certificate", name, ca_namespace, root, self_signed)
    issuer = _object(owner, kind, name, namespace, {"ca": {"secretName": name}}, ca)
    return Issuer(name, kind, resources=[issuer])


def certificate(
    owner: KubernetesComponent,
    name: str,
    namespace: str,
    *,
    issuer: Issuer,
    usages: Sequence[Usage],
    dns_names: Sequence[str] = (),
    common_name: str | None = None,
    after: Sequence[pulumi.Resource] = (),
) -> pulumi.CustomResource:
    """Creates a leaf that cert-manager renews with a third of its life left. Its Secret is called `name`."""
    spec = {
        "secretName": name,
        "commonName": common_name,
        "dnsNames": list(dns_names) or None,
        "duration": "2160h",
        "usages": ["digital signature", *usages],
        "privateKey": {"algorithm": "ECDSA", "size": 256, "rotationPolicy": "Always"},
        "issuerRef": issuer.reference,
    }
    return _object(owner, "Certificate", name, namespace, spec, *issuer.resources, *after)


def _object(
    owner: KubernetesComponent,
    kind: str,
    name: str,
    namespace: str | None,
    spec: Mapping[str, Any],
    *after: pulumi.Resource,
) -> pulumi.CustomResource:
    return k8s.apiextensions.CustomResource(
        f"{namespace}/{name}" if namespace else name,
        api_version="cert-manager.io/v1",
        kind=kind,
        metadata=without_nulls(
            {"name": name, "namespace": namespace, "annotations": {"pulumi.com/waitFor": "condition=Ready"}}
        ),
        spec=without_nulls(spec),
        opts=owner.child(*after),
    )
