"""The pods of the add-ons, with the requests of their upstream manifests."""

from collections.abc import Iterator
from dataclasses import replace

from eks_platform_core.aws import METRICS_ADDON
from eks_platform_core.keys import at

from ...base.helm.pods import ChartPods
from ...base.kubernetes.requests import PodRequests, container_requests
from ...base.problems import Problem
from ..settings.addons import CNI, EBS, SECRETS_STORE, AddonSettings
from ..settings.cluster import ClusterSettings
from ..settings.nodes import CRITICAL_ADDONS
from .autoscaler_values import chart_values

_KEY = ("nodeGroups",)
_ANY_TAINT = ({"operator": "Exists"},)
_CRITICAL = [{"key": CRITICAL_ADDONS, "operator": "Exists"}]
_DNS = ChartPods("CoreDNS", [""], "resources", "replicaCount", 2, ("100m", "70Mi"))
_METRICS = ChartPods("metrics-server", [""], "resources", "replicas", 2, ("100m", "200Mi"))
_AUTOSCALER = ChartPods("the autoscaler", [""], "resources", "replicaCount")
_SECRETS_PROVIDER = ChartPods(
    "the secrets provider", [""], "resources", None, 1, ("50m", "100Mi"), ("50m", "100Mi")
)


def first_pods(settings: ClusterSettings) -> Iterator[PodRequests | Problem]:
    """Yields the pods that must start before anything adds a node."""
    yield container_requests("aws-node", _KEY, None, ("50m", "0"), tolerations=_ANY_TAINT)
    yield container_requests("kube-proxy", _KEY, None, ("100m", "0"), tolerations=_ANY_TAINT)
    yield container_requests("the Pod Identity agent", _KEY, None, ("0", "0"), tolerations=_ANY_TAINT)
    yield from _addon_pods(settings, "coredns", _DNS)
    if settings.autoscaler:
        values = chart_values(settings.autoscaler, "", "", "")
        yield from (item.under("autoscaler") for item in _AUTOSCALER.pod_requests(values))


def later_pods(settings: ClusterSettings, *, storage: bool) -> Iterator[PodRequests | Problem]:
    if storage or EBS in settings.addons:
        yield container_requests("ebs-csi-node", _KEY, None, ("30m", "120Mi"), tolerations=_ANY_TAINT)
        yield container_requests("the EBS controller", _KEY, 2, ("50m", "200Mi"), tolerations=_CRITICAL)
    if METRICS_ADDON in settings.addons:
        yield from _addon_pods(settings, METRICS_ADDON, _METRICS)
    if SECRETS_STORE in settings.addons:
        yield container_requests("the secrets driver", _KEY, None, ("70m", "140Mi"), tolerations=_ANY_TAINT)
        yield from _addon_pods(settings, SECRETS_STORE, _SECRETS_PROVIDER)


def delegates_prefixes(settings: ClusterSettings) -> bool:
    configuration = settings.addons.get(CNI, AddonSettings()).configuration
    return bool(at(configuration, "env.ENABLE_PREFIX_DELEGATION") == "true")


def _addon_pods(settings: ClusterSettings, name: str, pods: ChartPods) -> Iterator[PodRequests | Problem]:
    configuration = settings.addons.get(name, AddonSettings()).configuration
    prefix = ("addons", name, "configuration")
    # A chart's keys start with `values`, and an add-on's do not.
    for item in pods.pod_requests({"tolerations": _CRITICAL} | configuration):
        if isinstance(item, Problem):
            yield replace(item, key=(*prefix, *item.path[1:]))
        else:
            key = (*prefix, "resources") if "resources" in configuration else _KEY
            yield replace(item, key=key, placed_by=(*prefix, *item.placed_by[1:]) if item.placed_by else ())
