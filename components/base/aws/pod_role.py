from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from ..problems import NOT_SHOWN, ConfigWarning, Problem, Refusal
from ..settings.fields import DnsLabel, DottedName, PolicyArn, checked
from .iam import pod_identity
from .limits import attached_policies, inline_policy


class PodRole(pulumi.ComponentResource):
    """A role that only this ServiceAccount can assume, through EKS Pod Identity.

    A pod gets its credentials when it is admitted, so make the workload depend on this component.
    `cluster_name` must wait for the cluster, as `Cluster.name` does. `policy` is a policy document.
    """

    def __init__(
        self,
        name: str,
        *,
        cluster_name: pulumi.Input[str],
        namespace: str,
        service_account: str,
        policy: pulumi.Input[str] | Mapping[str, Any] | None = None,
        policy_arns: Sequence[str | aws.iam.Policy] = (),
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        namespace = checked("namespace", namespace, DnsLabel)
        service_account = checked("service_account", service_account, DottedName)
        if not isinstance(policy_arns, list | tuple) or any(
            isinstance(arn, pulumi.Output) for arn in policy_arns
        ):
            message = "cannot name the attachments. Pass a list of ARNs as text, or of aws.iam.Policy."
            raise Refusal([Problem("policy_arns", NOT_SHOWN, message)])
        policy_arns = [
            item if isinstance(item, aws.iam.Policy) else checked("policy_arns", item, PolicyArn)
            for item in policy_arns
        ]
        for problem in attached_policies("policy_arns", len(set(policy_arns))):
            if not isinstance(problem, ConfigWarning):
                raise Refusal([problem])
            pulumi.log.warn(f"{name}: {problem}")
        document = pulumi.Output.json_dumps(policy) if isinstance(policy, Mapping) else policy
        super().__init__("eks-platform:iam:PodRole", name, None, opts)
        self.role, self.association = pod_identity(
            name,
            self,
            cluster_name=cluster_name,
            namespace=namespace,
            service_account=service_account,
            policy_arns=policy_arns,
            policy=None if document is None else pulumi.Output.from_input(document).apply(_check_size),
        )
        self.arn = self.role.arn
        self.register_outputs({"arn": self.arn})


def _check_size(document: str) -> str:
    if problems := list(inline_policy("policy", document, "Move statements to policy_arns.")):
        raise Refusal(problems)
    return document
