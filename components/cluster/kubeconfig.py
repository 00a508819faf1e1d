"""The kubeconfig that Pulumi and people use."""

from typing import Any


def kubeconfig(cluster_name: str, region: str, endpoint: str, authority: str) -> dict[str, Any]:
    """It names no role or profile: a deployer cannot assume itself, and profiles differ by machine."""
    get_token = {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "aws",
        "args": ["--region", region, "eks", "get-token", "--cluster-name", cluster_name, "--output", "json"],
    }
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": cluster_name,
        "clusters": [
            {"name": cluster_name, "cluster": {"server": endpoint, "certificate-authority-data": authority}}
        ],
        "users": [{"name": cluster_name, "user": {"exec": get_token}}],
        "contexts": [{"name": cluster_name, "context": {"cluster": cluster_name, "user": cluster_name}}],
    }
