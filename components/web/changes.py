"""Changes to a deployed load balancer that the guard refuses."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from eks_platform_core.keys import at

from ..base.checks.change import Change, Destructive, Impossible
from ..base.checks.context import CheckContext
from ..base.checks.deployed import DeployedComponent
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..load_balancer.listeners import NO_WEB_ACL
from .names import APPLIED, PARAMETERS, PREFIX, class_name
from .settings import NEW_SCHEME, WebSettings


def deployed_webs(context: CheckContext) -> DeployedComponent:
    """The parameters of each load balancer have the name of its namespace."""
    return context.deployed.of("web", any_name=True)


def applied_settings(namespace: str, context: CheckContext) -> dict[str, Any]:
    """Returns the `web` that the controller is known to have applied, which is empty after a failed run."""
    ingress = deployed_webs(context).all("Ingress").get(class_name(namespace))
    has_address = at(ingress, "status.loadBalancer.ingress")
    return dict(json.loads(at(ingress, "metadata.annotations")[APPLIED])) if has_address else {}


def web_changes(webs: Mapping[str, WebSettings], context: CheckContext) -> Iterator[Change | Problem]:
    for namespace, parameters in sorted(deployed_webs(context).all(PARAMETERS).items()):
        key, web = f"namespaces.{namespace}.web", webs.get(namespace)
        scheme, web_acl = at(parameters, "spec.scheme"), at(parameters, "spec.wafv2AclArn")
        if web is None:
            yield from _remaining_ingresses(key, namespace, context)
        elif scheme != web.scheme:
            yield Destructive(f"{key}.scheme", scheme, web.scheme, f"{NEW_SCHEME}.")
        elif (
            web_acl
            and not web.web_acl_arn
            and applied_settings(namespace, context).get("webAclArn") != NO_WEB_ACL
        ):
            message = (
                "the load balancer would keep its web ACL. To detach that, first deploy webAclArn: "
                f"{NO_WEB_ACL}, and remove the key in a later run."
            )
            yield Impossible(f"{key}.webAclArn", web_acl, "removed", message)


def _remaining_ingresses(key: str, namespace: str, context: CheckContext) -> Iterator[Change | Problem]:
    server, name = context.server, class_name(namespace)
    ingresses = server.list("networking.k8s.io/v1", "Ingress", namespace=namespace) if server else None
    if ingresses is None:
        message = (
            f"cannot be removed while an Ingress has the class {name}, and the cluster was not asked. "
            "Delete the team's Ingresses first."
        )
        yield ConfigWarning(key, NOT_SHOWN, message)
        return
    of_class = (at(item, "metadata.name") for item in ingresses if at(item, "spec.ingressClassName") == name)
    if remaining := sorted(each for each in of_class if not each.startswith(PREFIX)):
        message = (
            f"an Ingress that outlives the class {name} leaves the load balancer in AWS. First run: "
            f"kubectl -n {namespace} delete ingress {' '.join(remaining)}"
        )
        yield Impossible(key, "declared", "removed", message)
