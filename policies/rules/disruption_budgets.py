"""Disruption budgets"""

import math
import re

from ..field import Field
from ..models.addon_budgets import addon_budgets
from ..models.explanations import explained
from ..models.objects import Objects, name_of
from ..models.replicas import JOBS, POD, REPLICATED, Count, Replicas
from ..models.suppliers import Suppliers, rendering_doubt
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule

BUDGET = "policy/PodDisruptionBudget"
_EFFECT = "so a node with such a pod never drains, and its upgrade fails"
_BLOCKS = (
    f"lets no pod be evicted, {_EFFECT}. "
    "Set maxUnavailable to 1 in place of any other bound, or run more pods than must stay."
)
_MORE_PODS, _PASSING = (
    "more pods may run than this stack states",
    "the budget blocks a drain only until those pods end",
)
_BOUNDS = ("maxUnavailable", "minAvailable")
_ANY_NUMBER = 10**6


@stack_rule()
def budget_allows_drain(stack: Stack) -> Findings:
    """A PodDisruptionBudget sets either `minAvailable` or `maxUnavailable`, and allows at least one eviction
    while all its pods are healthy. No pod is selected by two budgets. Budgets in an EKS add-on's
    configuration are checked too."""
    objects = stack.model(Objects)
    covered: set[Resource] = set()
    for budget in objects.of(BUDGET):
        namespace, spec, doubt = objects.namespace_of(budget), budget["spec"], _doubt(objects, budget)
        if all(spec[key].is_set for key in _BOUNDS):
            fault = "has both minAvailable and maxUnavailable, which the API server refuses."
            yield explained(spec, f"{fault} Keep one of them.", doubt)
            continue
        if not namespace or spec.report_unknowns() or spec["selector"].absent:
            continue
        workloads = objects.selected_by(namespace, spec["selector"])
        if not covered.isdisjoint(workloads):
            fault = "selects a pod that another budget selects too. The API server evicts no such pod,"
            yield explained(spec["selector"], f"{fault} {_EFFECT}. Keep one of the budgets.", doubt)
        covered.update(filter(_lasts, workloads))
        yield from _of_workloads(stack, budget, workloads, doubt)
    for addon in stack.model(Suppliers).addons:
        for spec, count in addon_budgets(addon):
            yield from _if_it_blocks(spec, count, "")


def _doubt(objects: Objects, budget: Resource) -> str:
    if any(each.is_patch for each in objects.named(BUDGET, objects.namespace_of(budget), name_of(budget))):
        return "a patch changes the budget"
    return rendering_doubt(budget)


def _lasts(workload: Resource) -> bool:
    if workload.kind == POD:
        return workload["spec.restartPolicy"].known().text("Always") == "Always"
    return workload.kind in REPLICATED


def _of_workloads(stack: Stack, budget: Resource, workloads: list[Resource], doubt: str) -> Findings:
    spec, kinds = budget["spec"], {each.kind for each in workloads}
    lasting = list(filter(_lasts, workloads))
    counted = lasting or [each for each in workloads if each.kind in (POD, *JOBS)]
    counts = [stack.model(Replicas).of(each) for each in counted]
    most = [count.most for count in counts if count.most is not None]
    is_exact = len(most) == len(workloads) and not _may_select_unseen_pods(stack, budget)
    total = Count(sum(count.fewest for count in counts), sum(most) if is_exact else None)
    needs_scale = not spec["maxUnavailable"].absent or spec["minAvailable"].text().endswith("%")
    # Kubernetes leaves a bare pod out of the scale, and gives up on the whole budget over a Job's pod.
    if needs_scale and (kinds == {POD} or kinds.intersection(JOBS)):
        if kinds != {POD} or not lasting:
            doubt = _PASSING
        elif not is_exact:
            doubt = _MORE_PODS
        fault = (
            "needs a replica count, which a bare Pod or a Job lacks. The budget then lets no pod be evicted,"
        )
        fix = "Select other pods, or give minAvailable as a whole number."
        yield explained(_bound(spec), f"{fault} {_EFFECT}. {fix}", doubt)
    elif workloads:
        yield from _if_it_blocks(spec, total, doubt if lasting else _PASSING)
    elif _evictions(spec, _ANY_NUMBER) <= 0:
        yield explained(_bound(spec), _BLOCKS, "no pod of this stack has those labels")


def _if_it_blocks(spec: Field, count: Count, doubt: str) -> Findings:
    if not count.fewest or _evictions(spec, count.fewest) > 0:
        return
    if _evictions(spec, _ANY_NUMBER) > 0 and not doubt:
        if count.most is None:
            doubt = _MORE_PODS
        elif _evictions(spec, count.most) > 0:
            doubt = "the budget blocks a drain only while the autoscaler runs few pods"
    yield explained(_bound(spec), _BLOCKS, doubt)


def _bound(spec: Field) -> Field:
    return next((spec[key] for key in _BOUNDS if not spec[key].absent), spec)


def _may_select_unseen_pods(stack: Stack, budget: Resource) -> bool:
    beside_a_chart = any(map(budget.shares_namespace, stack.model(Suppliers).unrendered))
    return beside_a_chart or bool(stack.left_out) or not budget["spec.selector.matchLabels"]


def _evictions(spec: Field, pods: int) -> int:
    """Returns how many of so many healthy pods may go. A budget with no bound lets none go."""
    if not spec["maxUnavailable"].absent:
        return _scaled(spec["maxUnavailable"], pods)
    return 0 if spec["minAvailable"].absent else pods - _scaled(spec["minAvailable"], pods)


def _scaled(bound: Field, pods: int) -> int:
    """Kubernetes rounds a percentage up, for both bounds."""
    percent = re.fullmatch(r"([0-9]{1,3})%", bound.text())
    return math.ceil(int(percent[1]) * pods / 100) if percent else bound.number()
