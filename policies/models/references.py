"""What a Kubernetes object names, and cannot work without."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..field import Field
from ..resource import Resource, Stack, with_patches
from .ingresses import CLASS, INGRESS
from .objects import Objects
from .pods import WORKLOADS, pod_of
from .suppliers import STORAGE_CLASS

ACCOUNT, PRIORITY_CLASS = "core/ServiceAccount", "scheduling.k8s.io/PriorityClass"
_SECRETS_CLASS = "secrets-store.csi.x-k8s.io/SecretProviderClass"
_CERT_MANAGER = "cert-manager.io"
# Kubernetes makes the account and the priority classes, and EKS the storage class.
_BUILT_IN = {
    ACCOUNT: ("default",),
    PRIORITY_CLASS: ("system-cluster-critical", "system-node-critical"),
    STORAGE_CLASS: ("gp2",),
}
_EFFECTS = {
    ACCOUNT: "no pod is admitted",
    PRIORITY_CLASS: "no pod is admitted",
    STORAGE_CLASS: "the claim gets no volume",
    _SECRETS_CLASS: "no pod starts",
    CLASS: "no controller serves the Ingress",
}
_DEFAULT_CLASS = tuple(f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta."))


@dataclass(frozen=True)
class Reference:
    field: Field
    """It holds the name. If it is absent, the reference is to the default storage class."""
    kind: str
    doubt: str = ""
    """Why it may work with no such object."""

    @property
    def noun(self) -> str:
        """The kind of an issuer is a value, and no message quotes one."""
        return self.kind.partition("/")[2] if self.kind in _EFFECTS else "issuer of that kind"

    @property
    def is_built_in(self) -> bool:
        return self.field.known_text() in _BUILT_IN.get(self.kind, ())

    @property
    def effect(self) -> str:
        return _EFFECTS.get(self.kind, "no certificate is issued")


def references_of(manifest: Resource) -> Iterator[Reference]:
    kind, spec = manifest.whole_kind, manifest["spec"]
    if kind in WORKLOADS:
        yield from _of_workload(manifest)
    elif kind == "core/PersistentVolumeClaim":
        yield from _of_claim(manifest.inputs)
    elif kind in (f"{_CERT_MANAGER}/Certificate", f"{_CERT_MANAGER}/CertificateRequest"):
        issuer = spec["issuerRef"]
        yield from _of_issuer(issuer["name"], issuer["group"], issuer["kind"].known_text() or "Issuer")
    elif kind == INGRESS:
        yield from _if_set(spec["ingressClassName"], CLASS)
        annotations = manifest["metadata.annotations"]
        by_annotation = "a controller may serve that annotation with no IngressClass"
        yield from _if_set(annotations.key("kubernetes.io/ingress.class"), CLASS, by_annotation)
        name, cluster_name, group, issuer_kind = (
            annotations.key(f"{_CERT_MANAGER}/{key}")
            for key in ("issuer", "cluster-issuer", "issuer-group", "issuer-kind")
        )
        yield from _of_issuer(name, group, issuer_kind.known_text() or "Issuer")
        yield from _of_issuer(cluster_name, group, "ClusterIssuer")


def is_resolved(stack: Stack, reference: Reference, namespace: str) -> bool:
    name, kind = reference.field.known_text(), reference.kind
    if reference.is_built_in or stack.model(Objects).may_hold(kind, namespace, name):
        return True
    if kind == CLASS:
        return name in stack.model(_tailscale_classes)
    return kind == STORAGE_CLASS and name in stack.model(_other_storage)


def _tailscale_classes(stack: Stack) -> set[str]:
    """The operator's chart brings one, which its values tell also where it is not rendered."""
    classes = (release["values.ingressClass"] for release in stack.of("chart/tailscale-operator"))
    return {
        each["name"].known_text() or "tailscale" for each in classes if each["enabled"].switch(default=True)
    }


def _other_storage(stack: Stack) -> set[str]:
    """Returns the class names under which a claim is served with no such class. An empty one means none."""
    objects = stack.model(Objects)
    # A claim also binds to a volume that was made beforehand.
    names = {_class_of(volume.inputs).text() for volume in objects.of("core/PersistentVolume")}
    annotations = (each["metadata.annotations"] for each in objects.of(*with_patches(STORAGE_CLASS)))
    has_default = any(each.key(key).flag() for each in annotations for key in _DEFAULT_CLASS)
    return names | {""} if has_default else names


def _of_workload(workload: Resource) -> Iterator[Reference]:
    pod = pod_of(workload).spec
    yield from _if_set(
        pod["serviceAccountName" if pod["serviceAccountName"].is_set else "serviceAccount"], ACCOUNT
    )
    yield from _if_set(pod["priorityClassName"], PRIORITY_CLASS)
    for template in workload["spec.volumeClaimTemplates"].known():
        yield from _of_claim(template)
    for volume in pod["volumes"].known():
        yield from _of_claim(volume["ephemeral.volumeClaimTemplate"])
        if volume["csi.driver"].known_text() == "secrets-store.csi.k8s.io":
            yield from _if_set(volume["csi.volumeAttributes.secretProviderClass"], _SECRETS_CLASS)


def _class_of(claim_or_volume: Field) -> Field:
    """Kubernetes reads the old annotation first."""
    annotated = claim_or_volume["metadata.annotations"].known().key("volume.beta.kubernetes.io/storage-class")
    return annotated if annotated.is_set else claim_or_volume["spec.storageClassName"]


def _of_claim(claim: Field) -> Iterator[Reference]:
    spec = claim["spec"]
    if not spec.is_mapping or not spec["volumeName"].absent:
        return
    name = _class_of(claim)
    if name.absent and not spec.resource.is_patch:
        yield Reference(name, STORAGE_CLASS)
    yield from _if_set(name, STORAGE_CLASS)


def _of_issuer(name: Field, group: Field, kind: str) -> Iterator[Reference]:
    return _if_set(name, f"{group.known_text() or _CERT_MANAGER}/{kind}")


def _if_set(name: Field, kind: str, doubt: str = "") -> Iterator[Reference]:
    # A template in the extra objects of a chart that was not rendered could yield any name.
    if name.is_set and name and "{{" not in name.known_text():
        yield Reference(name, kind, doubt)
