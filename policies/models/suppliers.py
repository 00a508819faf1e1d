"""Who else could supply what a stack's own objects lack. Only if nobody could is its absence certain."""

from collections.abc import Iterator

from eks_platform_core.wire import UNMODELLED, Urn

from ..resource import RELEASE, Resource, Stack
from .bindings import BINDINGS, CLUSTER_ROLE, ROLE
from .objects import Objects
from .order import Order
from .rights import allows

CLUSTER, ADDON = "aws:eks/cluster:Cluster", "aws:eks/addon:Addon"
STORAGE_CLASS = "storage.k8s.io/StorageClass"
AGENT = "eks-pod-identity-agent"
_EBS, _SECRETS_STORE = "aws-ebs-csi-driver", "aws-secrets-store-csi-driver-provider"
# Outside kube-system these bring nothing that another object names, but for the EBS driver's class.
_BASIC_ADDONS = ("coredns", "kube-proxy", "metrics-server", "vpc-cni", AGENT, _EBS, _SECRETS_STORE)
# The pack sees all that a resource of these packages does to a cluster.
_TRANSPARENT_PACKAGES = ("aws", "eks-platform", "pulumi", "random", "tls")
_WRITING_ROLES = ("admin", "cluster-admin", "edit")


def rendering_doubt(resource: Resource) -> str:
    """Returns why Helm may make something other than what the pack rendered, or an empty string."""
    release = resource.release or resource
    is_inexact = release.kind == RELEASE and any(
        release[key].known() for key in ("postrender", "valueYamlFiles")
    )
    return "the pack does not see all that shapes the release" if is_inexact else ""


def is_unrendered(release: Resource) -> bool:
    return release.kind == RELEASE and (release.rendering.objects is None or bool(rendering_doubt(release)))


class Suppliers:
    """Get it with `stack.model(Suppliers)`. A doubt is a reason to follow "because", or is empty."""

    def __init__(self, stack: Stack) -> None:
        self._stack, self._objects = stack, stack.model(Objects)
        resources = list(stack.registered)
        self.clusters = [each for each in resources if each.kind == CLUSTER]
        self.has_auto_mode = any(each["computeConfig.enabled"].flag() for each in self.clusters)
        self.addons = [each for each in resources if each.kind == ADDON]
        self.unrendered = list(filter(is_unrendered, resources))
        # A preview knows the ARN of a cluster that exists. The offline preview makes one up.
        self._new_clusters = [each for each in self.clusters if not each.outputs["arn"].known_text()]
        self._opaque = [*stack.left_out, *filter(_is_opaque, resources)]
        self._operators: dict[str, dict[str, Resource]] = {}

    def outside_doubt(self, user: Resource) -> str:
        """Asks who could supply what no chart or add-on can, such as a resource of IAM."""
        if not any(self._stack.model(Order).waits_for(user, cluster) for cluster in self._new_clusters):
            return "a cluster that is already deployed may have it from outside this stack"
        if self._opaque:
            return f"the pack cannot see what {self._opaque[0].name} makes"
        return ""

    def doubt(self, user: Resource, kind: str, namespace: str = "") -> str:
        """Asks who could supply an object of this kind that `user` needs."""
        if self.unrendered:
            names = ", ".join(release.name for release in self.unrendered[:3])
            return f"a release that was not rendered in full, such as {names}, may bring it"
        if outside := self.outside_doubt(user):
            return outside
        if namespace == "kube-system" or self.has_auto_mode:
            return "EKS may bring it"
        if addon := next((addon for addon in self.addons if _may_bring(addon, kind)), None):
            return f"the add-on {addon.name} may bring it"
        if kind not in self._operators:
            self._operators[kind] = dict(self._bindings_that_create(kind))
        if binding := self._operators[kind].get("") or self._operators[kind].get(namespace):
            return f"{binding.name} lets an operator create it"
        return ""

    def is_platforms_to_check(self, resource: Resource) -> bool:
        """On a cluster that it does not create, the platform states or looks up what its own systems need.

        It looks up the Prometheus operator's CRDs on any cluster, as it never installs them.
        """
        is_looked_up = resource.group == "monitoring.coreos.com" and self.outside_doubt(resource)
        return bool(is_looked_up or not self.clusters) and Urn.parse(resource.urn).system not in (None, "iam")

    def _bindings_that_create(self, kind: str) -> Iterator[tuple[str, Resource]]:
        """Yields each binding that lets a pod create the kind, with its namespace, if it has one."""
        group, _, name = kind.lower().partition("/")
        plural = (
            f"{name}es" if name.endswith("s") else f"{name[:-1]}ies" if name.endswith("y") else f"{name}s"
        )
        resource = plural if group == "core" else f"{plural}.{group}"
        for binding in self._objects.of(*BINDINGS):
            if not any(each["kind"].known_text() == "ServiceAccount" for each in binding["subjects"].known()):
                continue
            namespace, role_name = self._objects.namespace_of(binding), binding["roleRef.name"]
            role_kind = ROLE if binding["roleRef.kind"].known_text() == "Role" else CLUSTER_ROLE
            roles = self._objects.named(role_kind, namespace, role_name.known_text())
            roles = roles or self._stack.sources(binding, "roleRef", role_kind)
            grants = (grant for role in roles for grant in role["rules"].known())
            if (
                role_name.known_text() in _WRITING_ROLES
                or any(role["aggregationRule"] for role in roles)
                or any(allows(grant, {"create"}, resource) for grant in grants)
            ):
                yield namespace, binding


def _is_opaque(resource: Resource) -> bool:
    """Whether it may make objects that are not in the plan, as a command or an unexpanded chart can."""
    if resource.group or resource.kind == RELEASE:
        return False
    if resource.only_a_parent:
        return bool(resource[UNMODELLED])
    runs_controllers = resource.kind == "aws:eks/capability:Capability"
    return runs_controllers or resource.type.partition(":")[0] not in _TRANSPARENT_PACKAGES


def _may_bring(addon: Resource, kind: str) -> bool:
    name, configuration = addon["addonName"].known_text(), addon["configurationValues"]
    if name == _EBS and kind == STORAGE_CLASS:
        return configuration.unknown or "storageclass" in configuration.known_text().lower()
    return name not in _BASIC_ADDONS
