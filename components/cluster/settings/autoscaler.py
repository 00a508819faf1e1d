"""The `cluster.autoscaler` section."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field

from eks_platform_core.keys import at

from ... import versions
from ...base.helm.values import (
    AWS_CREDENTIALS,
    NO_RIGHTS,
    budget_conflicts,
    forbid,
    forbid_env_vars,
    forbid_yaml_injection,
    label_problems,
    require_enabled,
    require_value,
    unit_problems,
    unknown_keys,
)
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.fields import HelmValues
from ...base.settings.impact import (
    UPGRADES_RELEASE,
)
from ...base.settings.model import Settings, rule

NAME = versions.AUTOSCALER_CHART.name


class AutoscalerSettings(Settings):
    """Cluster Autoscaler. It moves each node group between its `minSize` and its `maxSize`."""

    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. Cluster Autoscaler's flags go under `extraArgs`."""

    def version_problems(self, kubernetes: str) -> Iterator[Problem]:
        """The autoscaler embeds the scheduler, so it must be of the cluster's minor version."""
        tag = at(self.values, "image.tag")
        if not tag and kubernetes not in versions.AUTOSCALER_IMAGES:
            message = f"has no image that we know for Kubernetes {kubernetes}. Set values.image.tag to one."
            yield Problem((), NOT_SHOWN, message)
        elif tag and not str(tag).startswith(f"v{kubernetes}."):
            message = f"may misjudge the pods of Kubernetes {kubernetes}. Use a v{kubernetes} tag, or none."
            yield ConfigWarning("values.image.tag", tag, message)

    @rule
    def _values_are_plausible(self) -> Iterator[Problem]:
        yield from unit_problems(self.values)
        yield from label_problems(self.values)
        yield from unknown_keys(self.values, NAME)
        yield from budget_conflicts(self.values, "podDisruptionBudget")
        yield from forbid_yaml_injection(
            self.values, r"[aA]nnotations\b|^(expanderPriorities|prometheusRule)\b"
        )

    @rule
    def _flags_have_no_dashes(self) -> Iterator[Problem]:
        flags = self.values.get("extraArgs")
        for flag in flags if isinstance(flags, Mapping) else ():
            if flag.startswith("-"):
                name = flag.lstrip("-")
                message = f"gets its dashes from the chart, and with more the pod fails. Write {name}."
                yield Problem(("values", "extraArgs", flag), NOT_SHOWN, message)

    @rule
    def _values_keep_platform_settings(self) -> Iterator[Problem]:
        values, managed = self.values, "is set for you, and its role reaches only this cluster. Remove it."
        yield from require_value(values, "cloudProvider", "aws", managed)
        for path in ("autoDiscovery.clusterName", "awsRegion"):
            yield from require_value(values, path, object(), managed)
        yield from require_value(values, "rbac.serviceAccount.name", NAME, NO_RIGHTS)
        account = (f"rbac.serviceAccount.{key}" for key in ("create", "automountServiceAccountToken"))
        yield from require_enabled(values, NO_RIGHTS, "rbac.create", "rbac.clusterScoped", *account)
        other_role = "takes the place of the role that the platform gives the autoscaler. Remove it."
        yield from forbid(values, other_role, "awsAccessKeyID", "awsSecretAccessKey")
        for path in ("extraEnv", "extraEnvSecrets", "extraEnvConfigMaps"):
            yield from forbid_env_vars(values, path, AWS_CREDENTIALS)
