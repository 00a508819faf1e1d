"""Plays a node on EC2: pods get its addresses, and are ready once their readiness gates are."""

from tests.live.kubernetes.players import READY, Players


class Node(Players):
    def __init__(self, server, provider_id, addresses):
        super().__init__(server)
        self.addresses = iter(addresses)
        server.call("PATCH", "/api/v1/nodes/node", {"spec": {"providerID": provider_id}})

    def act(self):
        super().act()
        for path, pod in self._listed("/api/v1", "pods"):
            conditions = {each["type"]: each for each in pod["status"].get("conditions", ())}
            met = {kind for kind, each in conditions.items() if each["status"] == "True"}
            gates = {each["conditionType"] for each in pod["spec"].get("readinessGates", ())}
            if {"ContainersReady", *gates} <= met and "Ready" not in met:
                status = {"conditions": [*(conditions | {"Ready": READY}).values()]}
                version = {"resourceVersion": pod["metadata"]["resourceVersion"]}
                self.server.call("PATCH", f"{path}/status", {"metadata": version, "status": status})

    def _start(self, path, pod):
        binding = {"metadata": {"name": pod["metadata"]["name"]}, "target": {"name": "node"}}
        self.server.call("POST", f"{path}/binding", binding)
        conditions = [READY | {"type": "ContainersReady"}, READY | {"status": "False"}]
        status = {"phase": "Running", "podIP": next(self.addresses), "conditions": conditions}
        self.server.call("PATCH", f"{path}/status", {"status": status})
