"""Stands in for the CRDs of the add-on that mounts secrets, which EKS installs from no chart of ours."""

from components.cluster.addons.secrets_store import API_VERSION, CLASS
from tests.live.definitions import definition, with_fields

_TEXT = {"type": "string"}
# The fields that we write or read, with the types that the driver's own definitions give them.
_SCHEMAS = {
    CLASS: with_fields(
        spec=with_fields(provider=_TEXT, parameters={"type": "object", "additionalProperties": _TEXT})
    ),
    f"{CLASS}PodStatus": with_fields(status=with_fields(podName=_TEXT)),
}


def define_secrets_store(server):
    server.apply(
        [definition(API_VERSION, kind, f"{kind.lower()}es", each) for kind, each in _SCHEMAS.items()]
    )
    server.kubectl("wait", "--for=condition=Established", "--timeout=120s", "crd", "--all")
