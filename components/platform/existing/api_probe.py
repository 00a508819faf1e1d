"""Finds what already runs in an existing cluster and would stop an update half-way."""

from collections.abc import Iterator
from dataclasses import dataclass

from eks_platform_core.keys import at, nearest
from eks_platform_core.namespaces import ENFORCE

from ...base.checks.deployed import Deployed
from ...base.kubernetes.api_server import ApiServer
from ...base.kubernetes.namespaces import level_conflicts
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from .description import KEY, NAME, ClusterDescription

_EBS = ("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs")


@dataclass(frozen=True)
class Controller:
    """A controller of which a cluster can run only one."""

    key: str
    our_namespace: str
    pod_label: str
    api_group: str


@dataclass
class KubeApiProbe:
    cluster: ClusterDescription
    deployed: Deployed
    server: ApiServer

    def route_problems(self) -> Iterator[Problem]:
        vpc = self.cluster.vpc
        if reason := self.server.unreachable:
            ranges = ", ".join(vpc.public_access_cidrs or ())
            public = f", or from {ranges}" if vpc.endpoint_public_access and ranges else ""
            message = (
                f"does not answer here ({reason}). Run from its VPC, in a security group that may "
                f"call {vpc.cluster_security_group_id} on port 443{public}."
            )
            # The provider would pass the preview and fail `up`. A later run may only be fixing an entry.
            severity = ConfigWarning if self.deployed.has_kubernetes_objects else Problem
            yield severity(NAME, self.cluster.name, message)
        elif not self.server.admits_caller and not self.deployed.has_kubernetes_objects:
            message = (
                "the caller cannot look inside yet, so this run does not judge what it runs already. If it "
                "has cert-manager, the load balancer controller or KEDA, set their install to false. To have "
                "that checked, first deploy with no workload."
            )
            yield ConfigWarning(KEY, NOT_SHOWN, message)

    def controller_problems(
        self, controller: Controller, install: bool, namespace: str | None
    ) -> Iterator[Problem]:
        """`namespace` is where the user's own controller must run, if that matters."""
        if not self.server.admits_caller or controller.our_namespace in self.deployed.namespaces:
            return
        key, label, group = controller.key, controller.pod_label, controller.api_group
        pods = self.server.list("v1", "Pod", label_selector=label) or ()
        runs_in = sorted({at(pod, "metadata.namespace") for pod in pods})
        if install:
            if runs_in:
                message = (
                    f"the cluster runs one already, in {', '.join(runs_in)}. Set it to false, to use that."
                )
                yield Problem((key, "install"), True, message)
        elif not self.server.has_api_group(group):
            message = f"the cluster has no API {group}. Install yours first, or set it to true."
            yield Problem((key, "install"), False, message)
        elif not runs_in:
            message = f"no pod has the label {label}. Check that yours runs, from its own chart."
            yield ConfigWarning((key, "install"), False, message)
        elif namespace and namespace not in runs_in:
            yield Problem((key, "namespace"), namespace, f"is not where it runs. Set it to {runs_in[0]}.")

    def pod_security_problems(self, namespace: str, level: str) -> Iterator[Problem]:
        patch = self.deployed.of("cluster").one("NamespacePatch", namespace)
        if namespace not in self.server.namespaces or patch is not None:
            return
        labels = self.server.namespaces[namespace]
        yield from level_conflicts(namespace, level, labels)
        if ENFORCE not in labels:
            trial = f"kubectl label --dry-run=server namespace {namespace} {ENFORCE}={level}"
            message = f"will be enforced on a namespace that exists. To see what it stops: {trial}"
            yield ConfigWarning(("cluster", "podSecurity", namespace), level, message)

    def storage_problems(self, name: str) -> Iterator[Problem]:
        listed = self.server.list("storage.k8s.io/v1", "StorageClass") if self.server.admits_caller else None
        if listed is None:
            return
        key, classes = (*KEY, "storageClass"), {at(item, "metadata.name"): item for item in listed}
        if name not in classes:
            closest = nearest(name, classes, cutoff=0)
            fix = f"Create it, or use one that it has, such as {closest}." if closest else "Create it."
            yield Problem(key, name, f"is no StorageClass of the cluster. {fix}")
        elif classes[name]["provisioner"] in _EBS and at(classes[name], "parameters.encrypted") != "true":
            fix = 'Unless the account encrypts every volume, use a class with encrypted: "true".'
            yield ConfigWarning(key, name, f"falls short of storage-class-encrypted. {fix}")
