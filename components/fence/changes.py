"""Changes to the fence of a deployed stack that the guard refuses."""

from collections.abc import Collection, Iterator, Mapping

from eks_platform_core.fence import NEED_A_LEVEL, OPENED, READING_POLICIES, covers, listed

from ..common.namespaces import ENFORCE, is_kubernetes_own, level_conflicts
from ..common.paths import at
from ..common.problems import Doubt, Problem
from ..guard.change import Change, Destructive, Run
from ..guard.deployed import Deployed
from .joins import stated_scope

LEVELS_KEY = "cluster.podSecurity"


def written_in(deployed: Deployed) -> set[str]:
    """The namespaces and prefixes in which the deployed access policies write."""
    associations = deployed.of("cluster").all("AccessPolicyAssociation").values()
    writing = (each for each in associations if not each["policyArn"].endswith(READING_POLICIES))
    return {name for each in writing for name in at(each, "accessScope.namespaces") or ()}


def _recorded(deployed: Deployed, name: str) -> set[str]:
    fences = (each for each in deployed.resources if each.name.startswith("cluster-fence"))
    return {item for each in fences for item in listed(name, at(each.outputs, "spec.variables"))}


def new_levels(run: Run, need_a_level: Collection[str]) -> Iterator[Change | Problem]:
    """`need_a_level` has those of the user's code too, once that has run."""
    if run.deployed.cluster is None or run.renames_cluster or run.settings.aws_only:
        return
    labelled = (
        at(each, "metadata.name") for each in run.deployed.of("cluster").all("NamespacePatch").values()
    )
    held = {*labelled, *_recorded(run.deployed, NEED_A_LEVEL)}
    stated = stated_scope(run.settings).need_a_level
    for places in stated - held, set(need_a_level) - stated - held:
        if places:
            yield from _stopped_pods(run, sorted(places))


def _stopped_pods(run: Run, places: list[str]) -> Iterator[Change | Problem]:
    granted = written_in(run.deployed)
    # These are listed whether or not the cluster can be asked, so that each preview asks for the same line.
    in_use = {each for each in places if each in granted or is_kubernetes_own(each)}
    if run.server and run.server.lets_in:
        levels = run.settings.cluster.pod_security
        for name in filter(run.server.namespaces.__contains__, places):
            yield from level_conflicts(name, levels.get(name, "baseline"), run.server.namespaces[name])
        unlabelled = _without_a_level(run.server.namespaces, run.settings.reserved_namespaces)
        found = {each for each in places if any(covers(each, name) for name in unlabelled)}
        in_use = in_use | found if found else set()
    elif prefixes := [each for each in places if each.endswith("*") and each not in in_use]:
        message = "stops new pods in any such namespace that has no Pod Security level. Give each a level."
        yield Doubt("cluster.access", prefixes, message)
    if in_use:
        message = (
            "a grant runs pods there, so Pod Security must hold, and running pods may not be created again. "
            "A namespace gets baseline, or its level here. To see what that stops, run: kubectl label "
            f"--dry-run=server --overwrite namespace NAME {ENFORCE}=baseline. Under a prefix, a namespace "
            "takes no new pod until it has a level: list it here, or label it."
        )
        yield Destructive(LEVELS_KEY, "no level", ", ".join(sorted(in_use)), message)


def _without_a_level(namespaces: Mapping[str, Mapping[str, str]], reserved: Collection[str]) -> set[str]:
    unlabelled = {
        name for name, labels in namespaces.items() if labels.get(ENFORCE) not in ("baseline", "restricted")
    }
    return unlabelled - {"kube-system", *reserved}


def stranded_load_balancers(run: Run) -> Iterator[Change]:
    """Only the controller deletes a load balancer, and the stack does not hold the teams'."""
    places = sorted({row.split()[0] for row in _recorded(run.deployed, OPENED) if " loadBalancers " in row})
    ours = run.deployed.of("load-balancer", any_name=True).one("Namespace")
    if places and ours is not None and not run.settings.uses_load_balancers:
        message = (
            "may uninstall the load balancer controller, and the teams' load balancers then stay in AWS with "
            "their old targets. First delete their Services."
        )
        yield Destructive("namespaces", f"allow.loadBalancers in {', '.join(places)}", "none", message)
