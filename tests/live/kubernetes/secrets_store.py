"""Stands in for the CRDs of the add-on that mounts secrets, which EKS installs from no chart of ours."""

from components.cluster.addons.secrets_store import API_VERSION, CLASS

_TEXT = {"type": "string"}
# The fields that we write or read, with the types that the driver's own definitions give them.
_KINDS = {
    CLASS: {"spec": {"provider": _TEXT, "parameters": {"type": "object", "additionalProperties": _TEXT}}},
    f"{CLASS}PodStatus": {"status": {"podName": _TEXT}},
}


def _definition(kind, parts):
    group, version = API_VERSION.split("/")
    plural = f"{kind.lower()}es"
    properties = {name: {"type": "object", "properties": fields} for name, fields in parts.items()}
    schema = {"openAPIV3Schema": {"type": "object", "properties": properties}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def define_secrets_store(server):
    server.apply([_definition(kind, parts) for kind, parts in _KINDS.items()])
    server.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")
