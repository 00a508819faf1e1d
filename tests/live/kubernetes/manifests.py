"""Registered resources as the API server gets them."""

import copy

# The chart that brings each API group's definitions.
DEFINED_BY = {
    "elbv2.k8s.aws": "aws-load-balancer-controller",
    "cert-manager.io": "cert-manager",
    "keda.sh": "keda",
    "tailscale.com": "tailscale-operator",
}


def manifests(resources):
    return [copy.deepcopy(resource.manifest) for resource in resources if resource.is_object]


def identity(manifest):
    return manifest["kind"], manifest["metadata"].get("namespace"), manifest["metadata"]["name"]


def fields(value):
    """Each key and its value, at any depth."""
    if isinstance(value, dict):
        yield from value.items()
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from fields(item)


def pods(objects):
    """The pod that each workload would create."""
    for manifest in objects:
        kind, namespace, name = identity(manifest)
        for key, template in fields(manifest.get("spec")):
            if key == "template":
                metadata = {**template["metadata"], "namespace": namespace, "name": f"{kind.lower()}-{name}"}
                yield {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]}
