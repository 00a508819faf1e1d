"""Tells the autoscaler which of the platform's pods may leave a node."""

from typing import Any

from eks_platform_core.keys import at, merged

from .. import versions
from ..base.helm.release import chart_of
from ..base.kubernetes.pod_specs import SAFE_TO_EVICT_VOLUMES

# The chart writes this text among lines of its own, so it cannot be JSON.
_DO_NOT_EVICT = 'cluster-autoscaler.kubernetes.io/safe-to-evict: "false"'


def annotate_for_eviction(type_: str, props: dict[str, Any]) -> dict[str, Any]:
    """Our Deployments keep only scratch files, but evicting a Consul server can cost the leader."""
    if type_ == "kubernetes:apps/v1:Deployment":
        volumes = at(props, "spec.template.spec.volumes") or ()
        if scratch := ",".join(volume["name"] for volume in volumes if "emptyDir" in volume):
            template = {"metadata": {"annotations": {SAFE_TO_EVICT_VOLUMES: scratch}}}
            return merged(props, {"spec": {"template": template}})
    if chart_of(type_, props) == versions.CONSUL_CHART.name:
        # If the user's annotations replace this one, the emptyDir volumes still prevent eviction.
        return props | {"values": merged({"server": {"annotations": _DO_NOT_EVICT}}, props["values"])}
    return props
