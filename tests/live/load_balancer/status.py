"""What `eks-platform status` makes of a team's load balancer, with the rights of the preview role."""

import functools
from types import SimpleNamespace

from cli.commands.status import ingresses
from cli.commands.status.findings import Fault
from tests.live.ministack import ACCOUNT, REGION
from tests.live.provider.iam import allows, preview_role_statements
from tests.unit.cli.commands.status.world import resource, state

_PREFIXES = {"elbv2": "elasticloadbalancing"}
_preview_role = functools.cache(lambda: preview_role_statements(ACCOUNT, REGION))


def status_faults(stack, team, recorded=None):
    """The text of each. `recorded` is our Ingress as the state has it, by default as it is now."""
    ours, parameters = (stack.plan.one(kind, team) for kind in ("Ingress", "IngressClassParams"))
    name = ours.manifest["metadata"]["name"]
    deployed = state(
        resource("web", ours.type, f"{team}/{name}", **recorded or stack.cluster.get("ingress", name, team)),
        resource("web", parameters.type) | {"inputs": parameters.inputs},
    )
    api = SimpleNamespace(list=lambda path: stack.cluster.call("GET", path)[1]["items"])
    clients = {"elbv2": stack.aws.elb, "acm": stack.aws.acm, "wafv2": stack.aws.waf}

    def call(service, operation, **arguments):
        action = f"{_PREFIXES.get(service, service)}:{operation.replace('_', '')}"
        assert allows(_preview_role(), action, arguments.get("ResourceArn", "*")), action
        return getattr(clients[service], operation)(**arguments)

    aws = SimpleNamespace(call=call, every=lambda service, operation, key: call(service, operation)[key])
    [check] = ingresses.in_kubernetes(deployed, api, aws)
    return [each.text for each in check.run() if isinstance(each, Fault)]
