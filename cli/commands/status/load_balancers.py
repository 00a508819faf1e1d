"""The load balancers of the stack's namespaces: their addresses, their targets and their certificates."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from eks_platform_core.keys import at

from ..aws import Aws, NotFound
from .api_server import ApiServer, Object, full_name, path_of
from .findings import GRACE, TEAMS, Check, Fault, Finding, Layer, Seen, Unknown, age, sentence
from .pods import kubectl
from .state import State

CONTROLLER = "load-balancer", Layer.PODS
BINDINGS = "elbv2.k8s.aws/v1beta1", "targetgroupbindings"
_CERTIFICATES = "service.beta.kubernetes.io/aws-load-balancer-ssl-cert"
# ACM renews its own certificates earlier than this.
_EXPIRY_NOTICE = timedelta(days=14)


def in_kubernetes(state: State, api: ApiServer, aws: Aws) -> Iterator[Check]:
    for namespace, system in state.namespaces.items():
        run = partial(_namespace, state, api, aws, namespace)
        yield Check(system, f"the load balancers in {namespace}", run)


def _namespace(state: State, api: ApiServer, aws: Aws, namespace: str) -> Iterator[Finding]:
    services = api.list(path_of("v1", "services", namespace))
    # The controller binds each target group to a Service, also for an Ingress.
    bindings = api.list(path_of(*BINDINGS, namespace))
    yield from state.missing("v1", "Service", namespace, services, Layer.LOAD_BALANCERS)
    declared = state.objects("v1", "Service")
    for service in services:
        name, resource = service["metadata"]["name"], declared.get(full_name(service))
        system = (resource and resource.system) or TEAMS
        groups = [item for item in bindings if at(item, "spec.serviceRef.name") == name]
        if not (groups or at(service, "spec.loadBalancerClass") == "service.k8s.aws/nlb"):
            continue
        yield Seen(system, "load balancer")
        fault = partial(Fault, system, Layer.LOAD_BALANCERS, f"Service {full_name(service)}")
        if groups:
            for binding in groups:
                yield from _targets(state, aws, system, binding, fault)
        elif at(service, "status.loadBalancer.ingress"):
            yield Unknown(
                system, f"the targets of {full_name(service)}", "The Service has no TargetGroupBinding."
            )
        else:
            yield fault(
                "has no load balancer.",
                command=kubectl(service, "describe", "service"),
                needs=[CONTROLLER],
            )
        arns = (at(service, "metadata.annotations") or {}).get(_CERTIFICATES, "").replace(",", " ").split()
        for arn in (arn for arn in arns if ":acm:" in arn):
            yield from certificate(state, aws, system, arn)


def _targets(state: State, aws: Aws, system: str, binding: Object, fault: partial[Fault]) -> Iterator[Fault]:
    arn = binding["spec"]["targetGroupARN"]
    try:
        targets = aws.call("elbv2", "describe_target_health", TargetGroupArn=arn)["TargetHealthDescriptions"]
    except NotFound:
        yield fault("refers to a target group that no longer exists.", needs=[CONTROLLER])
        return
    health = [target["TargetHealth"] for target in targets]
    states = Counter(item["State"] for item in health)
    failing = [item for item in health if item["State"] in ("unhealthy", "unused", "unavailable")]
    if failing or not states["healthy"]:
        is_new = age(binding["metadata"]["creationTimestamp"]) < GRACE
        reason = sentence(failing[0].get("Description")) if failing else ""
        yield fault(
            f"has {states['healthy']} of {len(health)} targets healthy. {reason}".strip(),
            command=state.aws("elbv2", "describe-target-health", "--target-group-arn", arn),
            fails=not (states["healthy"] or states["initial"] or is_new),
            needs=[(system, Layer.PODS), CONTROLLER],
        )


def certificate(state: State, aws: Aws, system: str, arn: str) -> Iterator[Finding]:
    found = aws.call("acm", "describe_certificate", CertificateArn=arn)["Certificate"]
    yield Seen(system, "ACM certificate")
    if found["Status"] != "ISSUED":
        text = f"is {found['Status']}."
    elif -age(found["NotAfter"]) < _EXPIRY_NOTICE:
        text = f"expires on {found['NotAfter']:%Y-%m-%d}."
    else:
        return
    advice = "Import a new certificate, or restore the DNS record that ACM validates it with."
    command = state.aws("acm", "describe-certificate", "--certificate-arn", arn)
    yield Fault(system, Layer.CERTIFICATES, f"Certificate {arn}", text, advice, command)
