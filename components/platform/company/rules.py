"""Applies the company's rules to each resource, so that no component can forget one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ... import versions
from ...base.helm.release import chart_of
from ...web.names import PARAMETERS
from ..settings.company import MirrorSettings
from . import mirror, tags


@dataclass(frozen=True)
class CompanyRules:
    tags: Mapping[str, str]
    permissions_boundary_arn: str | None
    mirror: MirrorSettings | None

    def __call__(self, type_: str, props: dict[str, Any]) -> dict[str, Any]:
        """`props` are a resource's arguments, by their Python names."""
        chart = chart_of(type_, props)
        # The SDK gives each AWS resource that takes tags the output `tags_all`.
        if self.tags and ("tags_all" in props or type_ == "eks:index:Cluster"):
            given = props.get("tags") or {}
            taken = {key.lower() for key in given}
            props = props | {"tags": {k: v for k, v in self.tags.items() if k.lower() not in taken} | given}
        if self.tags and type_ == "kubernetes:core/v1:Service":
            props = tags.tagged_service(props, self.tags)
        if self.tags and type_.endswith(f":{PARAMETERS}"):
            props = tags.tagged_class(props, self.tags)
        if self.tags and chart == versions.LOAD_BALANCER_CONTROLLER_CHART.name:
            props = props | {"values": tags.controller_values(props["values"], self.tags)}
        if self.permissions_boundary_arn and type_ == "aws:iam/role:Role":
            props = props | {"permissions_boundary": self.permissions_boundary_arn}
        if self.mirror and chart in mirror.CHART_IMAGES:
            props = mirror.mirrored_release(props, self.mirror)
        elif self.mirror and self.mirror.images and type_.startswith("kubernetes:"):
            props = mirror.with_mirrored_images(props, self.mirror.images)
        return props
