"""The Deployment of worker.py. The stack file has its namespace, its account and its trigger."""

import pulumi
import pulumi_kubernetes as k8s
from eks_platform.components import build


def add_worker(platform, image):
    labels = {"app": "worker"}
    token = {"path": "token", "audience": "temporal:orders:write", "expirationSeconds": 3600}
    connection = [{"serviceAccountToken": token}, {"configMap": {"name": "temporal"}}]
    container = {
        "name": "worker",
        "image": image,
        "env": [
            {"name": "CONNECTION", "value": "/var/run/temporal"},
            {"name": "TEMPORAL_NAMESPACE", "value": "orders"},
            {"name": "TASK_QUEUE", "value": "orders"},
        ],
        "volumeMounts": [{"name": "temporal", "mountPath": "/var/run/temporal", "readOnly": True}],
        "resources": {"requests": {"cpu": "100m", "memory": "256Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    pod = {
        "serviceAccountName": "worker",
        # Longer than the minute that worker.py gives its activities.
        "terminationGracePeriodSeconds": 75,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65534,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
        "volumes": [{"name": "temporal", "projected": {"sources": connection}}],
    }
    k8s.apps.v1.Deployment(
        "worker",
        metadata={"name": "worker", "namespace": "orders"},
        # No `replicas`: KEDA sets them.
        spec={"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        opts=platform.options(platform.temporal),
    )


async def main():
    platform = await build()
    add_worker(platform, pulumi.Config().require("image"))
    return platform.outputs


if __name__ == "__main__":
    pulumi.run(main)
