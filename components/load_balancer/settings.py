"""The `loadBalancerController` section."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from eks_platform_core.keys import walk

from ..base.helm.values import (
    AWS_CREDENTIALS,
    NO_RIGHTS,
    RENAMES,
    allow_only,
    budget_conflicts,
    forbid,
    forbid_default_account,
    forbid_env_vars,
    forbid_selector_labels,
    forbid_yaml_injection,
    override_at,
    require_enabled,
    require_replicas,
    require_value,
)
from ..base.problems import Problem
from ..base.settings.fields import HelmValues
from ..base.settings.impact import (
    UPGRADES_RELEASE,
)
from ..base.settings.installable import Installable
from ..base.settings.model import rule
from ..versions import LOAD_BALANCER_CONTROLLER_CHART
from .service import CLASS

NAMESPACE = "aws-load-balancer-controller"
_NAME = LOAD_BALANCER_CONTROLLER_CHART.name
POD_LABEL = f"app.kubernetes.io/name={_NAME}"
_QUOTED = r"[aA]nnotations\b|^(webhookTLS|extraVolumes)\b"
_GATES = ("values", "controllerConfig", "featureGates")
_UNSERVED = "keeps the controller from building the platform's load balancers. Remove it."
_NEEDED_GATES = {
    "NLBSecurityGroup": "builds load balancers with no security group, which ignore sourceRanges. Remove it.",
    "EnableServiceController": _UNSERVED,
    "EnableIPTargetType": _UNSERVED,
}
# Go's spellings of booleans.
_TRUE, _FALSE = ("1", "t", "true"), ("0", "f", "false")


class ControllerSettings(Installable):
    """The AWS Load Balancer Controller, which is installed when a section needs it."""

    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. Values that would break the platform's own configuration are
    refused."""

    chart_name: ClassVar[str] = _NAME

    def misplaced(self, cluster_name: str, region: str, vpc_id: str | None) -> Iterator[Problem]:
        """Refuses values that name another cluster, region or VPC. `vpc_id` is None until the VPC exists."""
        message = "is not this stack's, which is set for you. Remove it."
        for path, value in ("clusterName", cluster_name), ("region", region), ("vpcId", vpc_id or object()):
            yield from require_value(self.values, path, value, message)

    @rule
    def _values_keep_it_serving(self) -> Iterator[Problem]:
        values = self.values
        for path in ("nameOverride", "fullnameOverride"):
            yield from allow_only(values, path, _NAME, RENAMES)
        selected = {"app.kubernetes.io/name": _NAME, "app.kubernetes.io/instance": _NAME}
        yield from forbid_selector_labels(values, "podLabels", selected)
        yield from budget_conflicts(values, "podDisruptionBudget")
        yield from allow_only(values, "loadBalancerClass", CLASS, _UNSERVED)
        yield from forbid(values, _UNSERVED, "watchNamespace")
        yield from require_replicas(values, "replicaCount")
        yield from forbid_yaml_injection(values, _QUOTED)

    @rule
    def _values_keep_its_identity(self) -> Iterator[Problem]:
        values = self.values
        paths = ("rbac.create", "serviceAccount.create", "serviceAccount.automountServiceAccountToken")
        yield from require_enabled(values, NO_RIGHTS, *paths)
        yield from forbid_default_account(values, "serviceAccount.name")
        other_role = "takes the place of the role that the platform gives the controller. Remove it."
        yield from forbid(values, other_role, "envSecretName")
        for path, role in walk(override_at(values, "serviceAccount.annotations")):
            if path == ("eks.amazonaws.com/role-arn",):
                yield Problem(("values", "serviceAccount", "annotations", *path), role, other_role)
        yield from forbid_env_vars(values, "env", AWS_CREDENTIALS)
        message = "would put a private key in the state. Remove webhookTLS: the chart makes its own."
        yield from forbid(values, message, "webhookTLS.key")

    @rule
    def _gates_keep_source_ranges(self) -> Iterator[Problem]:
        for path, value in walk(override_at(self.values, "controllerConfig.featureGates"), _GATES):
            # The chart joins them with commas, so one gate could carry another.
            name, switch = str(path[-1]), str(value).strip().lower()
            if not re.fullmatch(r"[A-Za-z]\w*", name) or (value is not None and switch not in _TRUE + _FALSE):
                yield Problem(path, value, "is not one feature gate. Write it like EnableRGTAPI: true.")
            elif name in _NEEDED_GATES and switch in _FALSE:
                yield Problem(path, value, _NEEDED_GATES[name])
