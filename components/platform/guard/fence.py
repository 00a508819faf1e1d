"""Changes to the fence of a deployed stack that the guard refuses."""

from collections.abc import Iterable, Iterator

from eks_platform_core.fence import NEEDS_POD_SECURITY, OPENED, READING_POLICIES, covers, read_long_list
from eks_platform_core.keys import at
from eks_platform_core.namespaces import ENFORCE

from ...base.checks.change import Change, Destructive
from ...base.checks.deployed import Deployed, DeployedResource
from ...base.kubernetes.namespaces import is_kubernetes_namespace, level_conflicts
from ...base.problems import ConfigWarning, Problem
from ...fence.scope import PodSecurityLevels, namespaces_to_label
from ..context import StackContext
from ..settings.cross_section_fence import declared_scope

LEVELS_KEY = "cluster.podSecurity"
_FENCE = "cluster-fence"


def writable_namespaces(deployed: Deployed) -> set[str]:
    """The result includes prefixes."""
    policies = deployed.of("cluster").all("AccessPolicyAssociation").values()
    writing = (policy for policy in policies if not policy["policyArn"].endswith(READING_POLICIES))
    return {name for policy in writing for name in at(policy, "accessScope.namespaces") or ()}


def _variable_items(fences: Iterable[DeployedResource], name: str) -> set[str]:
    return {item for fence in fences for item in read_long_list(name, at(fence.outputs, "spec.variables"))}


def pod_security(context: StackContext, levels: PodSecurityLevels | None) -> Iterator[Change | Problem]:
    """`levels` is None until the user's code has run."""
    if context.deployed.cluster is None or context.renames_cluster or context.settings.aws_only:
        return
    patches = context.deployed.of("cluster").all("NamespacePatch").values()
    labelled = {at(patch, "metadata.name") for patch in patches}
    fences = (resource for resource in context.deployed.resources if resource.name.startswith(_FENCE))
    enforced = labelled | _variable_items(fences, NEEDS_POD_SECURITY)
    declared = declared_scope(context.settings).need_a_level
    needed = {*declared, *(levels.needed if levels else ())}

    configured = context.settings.cluster.pod_security
    new_labels = namespaces_to_label(needed, configured, ()) - labelled
    existing = context.server.namespaces if context.server and new_labels else {}
    for name in sorted(new_labels.intersection(existing)):
        yield from level_conflicts(name, configured.get(name, "baseline"), existing[name])
    for scopes in declared - enforced, needed - declared - enforced:
        if scopes:
            yield from _stopped_pods(context, sorted(scopes))
    dropped = labelled.difference(levels.labelled) if levels else ()
    if under_a_prefix := sorted(name for name in dropped if any(covers(scope, name) for scope in needed)):
        message = (
            "removes the level, and under a granted prefix a namespace with none takes no new pod. Keep it "
            "in cluster.podSecurity, or label it afterwards."
        )
        yield Destructive(LEVELS_KEY, ", ".join(under_a_prefix), "no level", message)


def _stopped_pods(context: StackContext, scopes: list[str]) -> Iterator[Change | Problem]:
    granted, note = writable_namespaces(context.deployed), ""
    # These are listed whether or not the cluster can be asked, so that each preview asks for the same line.
    in_use = {scope for scope in scopes if scope in granted or is_kubernetes_namespace(scope)}
    if context.server and context.server.admits_caller:
        exempt = {"kube-system", *context.settings.reserved_namespaces}
        unlabelled = [
            name
            for name, labels in context.server.namespaces.items()
            if name not in exempt and labels.get(ENFORCE) not in ("baseline", "restricted")
        ]
        matches = {(scope, name) for scope in scopes for name in unlabelled if covers(scope, name)}
        in_use = in_use | {scope for scope, _ in matches} if matches else set()
        note = f" These exist, and have none: {', '.join(sorted({name for _, name in matches}))}."
    elif prefixes := [scope for scope in scopes if scope.endswith("*") and scope not in in_use]:
        message = "stops new pods in any such namespace that has no Pod Security level. Give each a level."
        yield ConfigWarning("cluster.access", prefixes, message)
    if in_use:
        message = (
            "a grant runs pods there, so Pod Security must hold, and running pods may not be created again. "
            "A namespace gets baseline, or its level here. To see what that stops, run: kubectl label "
            f"--dry-run=server --overwrite namespace NAME {ENFORCE}=baseline. Under a prefix, a namespace "
            f"takes no new pod until it has a level: list it here, or label it.{note}"
        )
        yield Destructive(LEVELS_KEY, "no level", ", ".join(sorted(in_use)), message)


def orphaned_load_balancers(context: StackContext) -> Iterator[Change]:
    """Only the controller deletes a load balancer, and the teams' Services are not in the state."""
    fences = (resource for resource in context.deployed.resources if resource.name == _FENCE)
    rows = _variable_items(fences, OPENED)
    scopes = sorted({row.split()[0] for row in rows if " loadBalancers " in row})
    controller = context.deployed.of("load-balancer", any_name=True).one("Namespace")
    if scopes and controller is not None and not context.settings.uses_load_balancers:
        message = (
            "may uninstall the load balancer controller, and the teams' load balancers then stay in AWS with "
            "their old targets. First delete their Services."
        )
        yield Destructive("namespaces", f"allow.loadBalancers in {', '.join(scopes)}", "none", message)
