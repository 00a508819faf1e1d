"""The AWS Load Balancer Controller, which builds the load balancers of Services and Ingresses."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pulumi

from eks_platform_core.keys import at
from eks_platform_core.status_checks import as_output

from ..base.aws.account import Account
from ..base.aws.iam import pod_identity
from ..base.helm.release import helm_release
from ..base.kubernetes.objects import namespace
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..versions import LOAD_BALANCER_CONTROLLER_CHART
from .permissions import controller_policy
from .settings import NAMESPACE
from .status_checks import CHECKS
from .values import SERVICE_ACCOUNT, chart_values


class LoadBalancerController(KubernetesComponent):
    """Make each Service that it serves depend on it, so that `destroy` can still delete the load balancer.

    `target.ready` must hold the cluster and its Pod Identity agent. With the control plane as `cluster`, the
    role is associated while the nodes start: a pod that is admitted within seconds of that has no
    credentials. With `install=False` it creates nothing, and stands for the cluster's own controller.
    It can attach the web ACLs in `web_acl_arns`, and no others.
    """

    def __init__(
        self,
        name: str,
        *,
        account: Account,
        cluster_name: str,
        vpc_id: pulumi.Input[str],
        values: Mapping[str, Any],
        install: bool = True,
        web_acl_arns: Collection[str] = (),
        target: KubernetesTarget | None = None,
        cluster: Sequence[pulumi.Resource] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("eks-platform:load-balancer:Controller", name, target, opts)
        if not install:
            self.register_outputs(as_output(CHECKS))
            return
        final_values = chart_values(cluster_name, account.region, vpc_id, values, waf=bool(web_acl_arns))
        # A ServiceAccount that the user's values rename must keep its credentials.
        renamed = at(final_values, "serviceAccount.name")
        self.role, association = pod_identity(
            name,
            self,
            cluster_name=cluster_name,
            namespace=NAMESPACE,
            service_account=renamed if isinstance(renamed, str) and renamed else SERVICE_ACCOUNT,
            policy=controller_policy(account.partition, web_acl_arns),
            after=self.target.ready if cluster is None else cluster,
        )
        controller_namespace = namespace(name, NAMESPACE, "restricted", self.child())
        self.release = helm_release(
            name,
            LOAD_BALANCER_CONTROLLER_CHART,
            namespace=NAMESPACE,
            values=final_values,
            opts=self.child(controller_namespace, association),
        )
        self.register_outputs({"roleArn": self.role.arn, **as_output(CHECKS)})
