"""Changes to the fence of a deployed stack that the guard refuses."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from eks_platform_core.fence import NEED_A_LEVEL, OPENED, READING_POLICIES, covers, listed
from eks_platform_core.keys import at
from eks_platform_core.namespaces import ENFORCE

from ...base.checks.change import Change, Destructive
from ...base.checks.deployed import Deployed, DeployedResource
from ...base.kubernetes.namespaces import is_kubernetes_own, level_conflicts
from ...base.problems import ConfigWarning, Problem
from ...fence.scope import PodSecurityLevels, to_label
from ..context import StackContext
from ..settings.cross_section_fence import stated_scope

LEVELS_KEY = "cluster.podSecurity"
_FENCE = "cluster-fence"


def written_in(deployed: Deployed) -> set[str]:
    """The namespaces and prefixes in which the deployed access policies write."""
    associations = deployed.of("cluster").all("AccessPolicyAssociation").values()
    writing = (each for each in associations if not each["policyArn"].endswith(READING_POLICIES))
    return {name for each in writing for name in at(each, "accessScope.namespaces") or ()}


def _recorded(fences: Iterable[DeployedResource], name: str) -> set[str]:
    return {item for each in fences for item in listed(name, at(each.outputs, "spec.variables"))}


def pod_security(context: StackContext, levels: PodSecurityLevels | None) -> Iterator[Change | Problem]:
    """`levels` is None until the user's code has run."""
    if context.deployed.cluster is None or context.renames_cluster or context.settings.aws_only:
        return
    labelled = {
        at(each, "metadata.name") for each in context.deployed.of("cluster").all("NamespacePatch").values()
    }
    fences = (each for each in context.deployed.resources if each.name.startswith(_FENCE))
    held = labelled | _recorded(fences, NEED_A_LEVEL)
    stated = stated_scope(context.settings).need_a_level
    needed = {*stated, *(levels.needed if levels else ())}

    new_labels = to_label(needed, context.settings.cluster.pod_security, ()) - labelled
    existing = context.server.namespaces if context.server and new_labels else {}
    for name in sorted(new_labels.intersection(existing)):
        yield from level_conflicts(
            name, context.settings.cluster.pod_security.get(name, "baseline"), existing[name]
        )
    for places in stated - held, needed - stated - held:
        if places:
            yield from _stopped_pods(context, sorted(places))
    dropped = labelled.difference(levels.labelled) if levels else ()
    if under_a_prefix := sorted(name for name in dropped if any(covers(place, name) for place in needed)):
        message = (
            "removes the level, and under a granted prefix a namespace with none takes no new pod. Keep it "
            "in cluster.podSecurity, or label it afterwards."
        )
        yield Destructive(LEVELS_KEY, ", ".join(under_a_prefix), "no level", message)


def _stopped_pods(context: StackContext, places: list[str]) -> Iterator[Change | Problem]:
    granted, seen = written_in(context.deployed), ""
    # These are listed whether or not the cluster can be asked, so that each preview asks for the same line.
    in_use = {each for each in places if each in granted or is_kubernetes_own(each)}
    if context.server and context.server.lets_in:
        unlabelled = _without_a_level(context.server.namespaces, context.settings.reserved_namespaces)
        found = {(each, name) for each in places for name in unlabelled if covers(each, name)}
        in_use = in_use | {each for each, _ in found} if found else set()
        seen = f" These exist, and have none: {', '.join(sorted({name for _, name in found}))}."
    elif prefixes := [each for each in places if each.endswith("*") and each not in in_use]:
        message = "stops new pods in any such namespace that has no Pod Security level. Give each a level."
        yield ConfigWarning("cluster.access", prefixes, message)
    if in_use:
        message = (
            "a grant runs pods there, so Pod Security must hold, and running pods may not be created again. "
            "A namespace gets baseline, or its level here. To see what that stops, run: kubectl label "
            f"--dry-run=server --overwrite namespace NAME {ENFORCE}=baseline. Under a prefix, a namespace "
            f"takes no new pod until it has a level: list it here, or label it.{seen}"
        )
        yield Destructive(LEVELS_KEY, "no level", ", ".join(sorted(in_use)), message)


def _without_a_level(namespaces: Mapping[str, Mapping[str, str]], reserved: Collection[str]) -> set[str]:
    unlabelled = {
        name for name, labels in namespaces.items() if labels.get(ENFORCE) not in ("baseline", "restricted")
    }
    return unlabelled - {"kube-system", *reserved}


def stranded_load_balancers(context: StackContext) -> Iterator[Change]:
    """Only the controller deletes a load balancer, and the stack does not hold the teams'."""
    of_the_stack_file = (each for each in context.deployed.resources if each.name == _FENCE)
    rows = _recorded(of_the_stack_file, OPENED)
    places = sorted({row.split()[0] for row in rows if " loadBalancers " in row})
    ours = context.deployed.of("load-balancer", any_name=True).one("Namespace")
    if places and ours is not None and not context.settings.uses_load_balancers:
        message = (
            "may uninstall the load balancer controller, and the teams' load balancers then stay in AWS with "
            "their old targets. First delete their Services."
        )
        yield Destructive("namespaces", f"allow.loadBalancers in {', '.join(places)}", "none", message)
