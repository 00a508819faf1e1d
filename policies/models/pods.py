"""Finds the pod in a Kubernetes object."""

from dataclasses import dataclass

from ..field import Field
from ..resource import Resource

_TEMPLATES = {
    "core/Pod": "",
    "core/PodTemplate": "template",
    "core/ReplicationController": "spec.template",
    "apps/DaemonSet": "spec.template",
    "apps/Deployment": "spec.template",
    "apps/ReplicaSet": "spec.template",
    "apps/StatefulSet": "spec.template",
    "batch/Job": "spec.template",
    "batch/CronJob": "spec.jobTemplate.spec.template",
    "keda.sh/ScaledJob": "spec.jobTargetRef.template",
}
WORKLOADS = tuple(_TEMPLATES)
UNPINNED = "can change under you. End it with a version tag or a digest."


@dataclass(frozen=True)
class Pod:
    metadata: Field
    spec: Field

    @property
    def containers(self) -> list[Field]:
        return [c for key in ("containers", "initContainers", "ephemeralContainers") for c in self.spec[key]]

    @property
    def container_contexts(self) -> list[Field]:
        return [container["securityContext"] for container in self.containers]

    @property
    def contexts(self) -> list[Field]:
        return [self.spec["securityContext"], *self.container_contexts]

    def in_effect(self, path: str) -> list[Field]:
        """Returns the fields that decide a security setting that containers inherit from the pod."""
        fields = [context[path] for context in self.contexts]
        on_pod, *on_containers = fields
        return on_containers if on_pod.absent else [field for field in fields if not field.absent]

    @property
    def windows(self) -> bool:
        return self.spec["os.name"].text() == "windows"

    @property
    def own_user_namespace(self) -> bool:
        return not self.spec["hostUsers"].flag(default=True)


def pod_of(resource: Resource) -> Pod:
    path = _TEMPLATES[resource.whole_kind]
    template = resource[path] if path else resource.inputs
    return Pod(template["metadata"], template["spec"])


def is_pinned(image: str) -> bool:
    """Whether an image has a digest, or a tag with a digit in it, unlike latest, stable or alpine."""
    tag = image.rpartition("/")[2].partition(":")[2]
    return "@sha256:" in image or (any(map(str.isdigit, tag)) and "latest" not in tag)
