"""Pods for the controller to register."""

from components.base.kubernetes.pod_specs import restricted_container, restricted_pod


def app_pod(home, name, labels):
    container = {"name": "app", "image": "example.com/app:1", "securityContext": restricted_container()}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": home, "name": name, "labels": labels},
        "spec": {"securityContext": restricted_pod(1000), "containers": [container]},
    }


def pod_addresses(cluster, home, labels):
    pods = cluster.get("pods", namespace=home)
    return {each["status"]["podIP"] for each in pods if labels.items() <= each["metadata"]["labels"].items()}


def wait_for_its_gate(stack, home, name):
    """The pod must have the controller's readiness gate, and be ready by it."""

    def ready():
        pod = stack.cluster.get("pod", name, home)
        met = {each["type"] for each in pod["status"]["conditions"] if each["status"] == "True"}
        return "Ready" in met and (pod, met)

    pod, met = stack.wait_until(ready, "the pod")
    [gate] = pod["spec"]["readinessGates"]
    assert gate["conditionType"].startswith("target-health.elbv2.k8s.aws/")
    assert gate["conditionType"] in met
