"""Specs of the operator's custom resources."""

from typing import Any

from ..base.aws.account import Account
from ..versions import OurImage
from .settings import TailscaleSettings
from .values import IMAGE_TAG, PROXY_CLASS, log_upload_env

# Upstream requests 1 MiB, which makes a proxy the first pod to be evicted.
PROXY_SIZE = ("50m", "64Mi")


def proxy_class_spec(settings: TailscaleSettings) -> dict[str, Any]:
    # A kube-apiserver ProxyGroup rejects a class that sets the proxy image or anything of the init container.
    spread = {
        "maxSkew": 1,
        "topologyKey": "topology.kubernetes.io/zone",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": {"tailscale.com/managed": "true"}},
        "matchLabelKeys": ["tailscale.com/parent-resource"],
    }
    pod = {"tailscaleContainer": _container(settings), "topologySpreadConstraints": [spread]}
    return {"statefulSet": {"pod": pod}}


def connector_spec(settings: TailscaleSettings, name: str) -> dict[str, Any]:
    connector = settings.connectors[name]
    hostname_key = "hostname" if connector.replicas == 1 else "hostnamePrefix"
    spec: dict[str, Any] = {
        hostname_key: connector.hostname or f"{name}-connector",
        "replicas": connector.replicas,
        "tags": settings.tags_of(connector),
        "exitNode": connector.exit_node,
        # The chart's default class does not reach Connectors.
        "proxyClass": PROXY_CLASS,
    }
    if connector.routes:
        spec["subnetRouter"] = {"advertiseRoutes": sorted(set(connector.routes))}
    return spec


def proxy_group_spec(settings: TailscaleSettings, name: str) -> dict[str, Any]:
    group = settings.proxy_groups[name]
    spec: dict[str, Any] = {
        "type": group.type,
        "hostnamePrefix": group.hostname or name,
        "replicas": group.replicas,
        "tags": settings.tags_of(group),
        "proxyClass": PROXY_CLASS,
    }
    if group.type == "kube-apiserver":
        spec["kubeAPIServer"] = {"mode": group.mode or "auth", "hostname": group.hostname or name}
    return spec


def recorder_spec(settings: TailscaleSettings, name: str, account: Account) -> dict[str, Any]:
    recorder = settings.recorders[name]
    image = recorder.image or OurImage(f"tailscale/tsrecorder:{IMAGE_TAG}")
    s3 = {"endpoint": f"s3.{account.region}.{account.dns_suffix}", "bucket": recorder.bucket}
    return {
        "replicas": recorder.replicas,
        "tags": settings.tags_of(recorder),
        # The operator drops false, which would count as drift.
        **({"enableUI": True} if recorder.ui else {}),
        "statefulSet": {"pod": {"container": _container(settings) | {"image": image}}},
        "storage": {"s3": s3},
    }


def _container(settings: TailscaleSettings) -> dict[str, Any]:
    cpu, memory = PROXY_SIZE
    container: dict[str, Any] = {"resources": {"requests": {"cpu": cpu, "memory": memory}}}
    return container | ({"env": env} if (env := log_upload_env(settings)) else {})
