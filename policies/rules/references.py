"""References between objects"""

from collections import defaultdict

from eks_platform_core.wire import Urn

from ..models.built_in_kinds import is_built_in, is_custom
from ..models.definitions import CRD, Definition, Definitions
from ..models.explanations import explained
from ..models.load_balancers import CONTROLLER_CLASS, SERVICE, has_controller
from ..models.objects import Objects, is_namespaced
from ..models.order import Order
from ..models.references import ACCOUNT, PRIORITY_CLASS, Reference, is_resolved, references_of
from ..models.replicas import POD
from ..models.suppliers import STORAGE_CLASS, Suppliers
from ..resource import Resource, Stack
from ..rule import Findings, stack_rule

_RUN_LATER = ("batch/CronJob", "core/PodTemplate", "keda.sh/ScaledJob")
_AWAITED = ("apps/Deployment", "apps/StatefulSet", POD)


@stack_rule()
def kind_defined(stack: Stack) -> Findings:
    """Each custom resource has a CRD that serves its API version, and is created after that CRD."""
    definitions, suppliers = stack.model(Definitions), stack.model(Suppliers)
    undefined: dict[tuple[Resource | None, str], list[Resource]] = defaultdict(list)
    for manifest in stack.model(Objects).all:
        if is_built_in(manifest) or definitions.comes_with_eks(manifest):
            continue
        if found := definitions.of(manifest):
            yield from _order_findings(stack, manifest, found)
        elif manifest.release or not suppliers.is_platforms_to_check(manifest):
            undefined[manifest.release, manifest.type].append(manifest)
    for first, *others in undefined.values():
        more = f" The same holds for {len(others)} more of that kind." if others else ""
        message = "has no definition in this stack for this apiVersion, so the API server refuses it."
        fix = "Install its CRD first, correct the kind, or leave the object out."
        doubt = suppliers.doubt(first, CRD) if is_custom(first) else "the cluster may be newer than the SDK"
        yield explained(first["kind"], f"{message}{more} {fix}", doubt)


@stack_rule()
def reference_exists(stack: Stack) -> Findings:
    """Each ServiceAccount, PriorityClass, StorageClass, IngressClass, SecretProviderClass, cert-manager
    issuer and load balancer controller that an object refers to exists by the time that it is needed."""
    objects = stack.model(Objects)
    for manifest in objects.all:
        for reference in references_of(manifest):
            if reference.field.unknown:
                # A generated name is unknown in a first preview, but its source is not.
                if not stack.sources(manifest, "spec", reference.kind):
                    reference.field.note_if_unknown()
            elif not is_resolved(stack, reference, objects.namespace_of(manifest)):
                yield from _unresolved(stack, manifest, reference)
            elif reference.kind in (ACCOUNT, PRIORITY_CLASS):
                yield from _if_it_comes_too_late(stack, manifest, reference)
    yield from _without_a_controller(stack)


def _unresolved(stack: Stack, manifest: Resource, reference: Reference) -> Findings:
    suppliers, kind = stack.model(Suppliers), reference.kind
    namespace = stack.model(Objects).namespace_of(manifest) if is_namespaced(kind) else None
    if namespace == "" or (kind == STORAGE_CLASS and suppliers.is_platforms_to_check(manifest)):
        return
    doubt = reference.doubt or suppliers.doubt(manifest, kind, namespace or "")
    if not doubt and _starts_later(manifest):
        doubt = "its pods start later, and it may exist by then"
    if reference.field.absent:
        fault, fix = "is not set, and this stack has no default StorageClass", "Name a class."
    else:
        fault = f"names no {reference.noun} that this stack has{' in that namespace' if namespace else ''}"
        fix = "Create it, or correct the name."
    yield explained(reference.field, f"{fault}, so {reference.effect}. {fix}", doubt)


def _starts_later(workload: Resource) -> bool:
    return workload.whole_kind in _RUN_LATER or workload["spec.replicas"].known_text() == "0"


def _if_it_comes_too_late(stack: Stack, workload: Resource, reference: Reference) -> Findings:
    """A controller tries again until its pods are admitted, so only a run that waits for them is stuck."""
    objects, name = stack.model(Objects), reference.field.known_text()
    named = objects.named(reference.kind, objects.namespace_of(workload), name)
    if not named or not all(stack.model(Order).waits_for(each, workload) for each in named):
        return
    if reference.is_built_in or _starts_later(workload) or (_skips_await(workload) and workload.kind != POD):
        return
    namespace = objects.namespace_of(named[0])
    doubt = stack.model(Suppliers).doubt(workload, reference.kind, namespace)
    if not doubt and workload.kind not in _AWAITED:
        doubt = "the run may not wait for its pods"
    fault = f"names the {reference.noun} {named[0].name}, which waits for it, so {reference.effect}."
    yield explained(reference.field, f"{fault} Reverse that dependency.", doubt)


def _skips_await(workload: Resource) -> bool:
    if workload.release:
        return workload.release["skipAwait"].flag()
    annotations = workload["metadata.annotations"]
    return annotations.key("pulumi.com/skipAwait").flag() or bool(annotations.key("pulumi.com/waitFor"))


def _without_a_controller(stack: Stack) -> Findings:
    """The controller belongs with the cluster, so a stack that has none is not asked for it."""
    suppliers = stack.model(Suppliers)
    for service in stack.model(Objects).of(SERVICE) if suppliers.clusters else ():
        class_name = service["spec.loadBalancerClass"]
        if class_name.known_text() == CONTROLLER_CLASS and not stack.model(has_controller):
            fault = "needs the AWS Load Balancer Controller, which this stack lacks, so it gets no address."
            doubt = suppliers.doubt(service, "apps/Deployment")
            yield explained(class_name, f"{fault} Install the controller.", doubt)


def _order_findings(stack: Stack, manifest: Resource, definitions: list[Definition]) -> Findings:
    order = stack.model(Order)
    in_time = [each.source for each in definitions if not each.is_too_late_for(manifest)]
    if any(_share_an_installer(manifest, each) or order.waits_for(manifest, each) for each in in_time):
        return
    doubt = stack.model(Suppliers).doubt(manifest, CRD)
    if not in_time:
        message = (
            "is defined by a template of the same release, and Helm needs the definition before it installs "
            "any. Put the CRD in the chart's crds folder, or move the object to a later release."
        )
    elif all(order.waits_for(source, manifest) for source in in_time):
        message = f"is defined by {in_time[0].name}, which waits for it. Reverse that dependency."
    else:
        message = f"is defined by {in_time[0].name}, which it does not wait for. Add that to depends_on."
        doubt = "the definition may come in time by chance"
    yield explained(manifest["kind"], message, doubt)


def _share_an_installer(manifest: Resource, source: Resource) -> bool:
    """Helm orders the objects of one release, and the provider those of one Chart or group of YAML files."""
    siblings = manifest.parent == source.parent and manifest.parent
    return manifest.urn == source.urn or bool(siblings and Urn.parse(siblings).type.startswith("kubernetes:"))
