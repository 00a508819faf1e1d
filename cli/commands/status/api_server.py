"""Calls the cluster's API server as the caller, and turns failures into messages."""

import json
import threading
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from kubernetes.client.exceptions import ApiException

from eks_platform_core.keys import at
from eks_platform_core.kubernetes_client import Client

from ...errors import SetupError
from ..aws import Aws

T = TypeVar("T")
Object = dict[str, Any]
_PAGE_SIZE, _RETRIES = 500, 4
_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
_NO_ENTRY = (
    "The API server did not authenticate your credentials. Sign in as a role that has an access entry."
)
_NO_ROUTE = "Run this from a network that can reach the cluster's API endpoint."


class Refused(SetupError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(_NO_ENTRY if status == 401 else message)
        self.status = status


def path_of(api_version: str, plural: str, namespace: str | None = None) -> str:
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'apis' if '/' in api_version else 'api'}/{api_version}{scope}/{plural}"


def condition(item: Mapping[str, Any], name: str) -> Object:
    """Returns an empty mapping if the object has no such condition."""
    return next((each for each in at(item, "status.conditions") or () if each["type"] == name), {})


def full_name(item: Mapping[str, Any]) -> str:
    return "/".join(filter(None, (at(item, "metadata.namespace"), at(item, "metadata.name"))))


class ApiServer:
    """It connects once, at the first call. If that fails, every call fails in the same words."""

    def __init__(self, aws: Aws, cluster: str) -> None:
        self._aws, self._cluster = aws, cluster
        self._lock = threading.Lock()
        self._connection: Client | SetupError | None = None

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Any:
        client = self._client()
        return _translated(lambda: client.request(method, path, body, serializer=_as_is, **options))

    def list(self, path: str, *, labels: str | None = None, metadata_only: bool = False) -> list[Object]:
        """Follows the pages. A kind that the cluster does not have has no objects."""
        items: list[Object] = []
        marker = None
        while True:
            headers = dict(_METADATA_ONLY) if metadata_only else {}
            try:
                page = self.call(
                    "get",
                    path,
                    limit=_PAGE_SIZE,
                    _continue=marker,
                    label_selector=labels,
                    header_params=headers,
                )
            except Refused as error:
                if error.status == 404:
                    return []
                raise
            items += page["items"] or []
            if not (marker := page["metadata"].get("continue")):
                return items

    def _client(self) -> Client:
        with self._lock:
            if self._connection is None:
                try:
                    self._connection = _translated(self._connect)
                except SetupError as error:
                    self._connection = SetupError(error)
        if isinstance(self._connection, SetupError):
            raise self._connection
        return self._connection

    def _connect(self) -> Client:
        cluster = self._aws.call("eks", "describe_cluster", name=self._cluster)["cluster"]
        token = self._aws.cluster_token(self._cluster)
        return Client(cluster["endpoint"], cluster["certificateAuthority"]["data"], token, _RETRIES)


def _as_is(_: object, data: Any) -> Any:
    return data


def _translated(request: Callable[[], T]) -> T:
    try:
        return request()
    except SetupError:
        raise
    except Exception as error:  # On an answer of another form, the library fails in many ways.
        if isinstance(error, ApiException) and error.status:
            raise Refused(error.status, _message(error)) from None
        cause = getattr(error, "reason", None) or repr(error)
        # The first part of urllib3's message names one of its objects.
        reason = str(getattr(cause, "__cause__", None) or cause).rstrip(".")
        raise SetupError(f"The API server did not respond ({reason}). {_NO_ROUTE}") from None


def _message(error: ApiException) -> str:
    try:
        return str(json.loads(error.body or "")["message"])
    except (ValueError, KeyError, TypeError):
        return f"The API server answered {error.status} {error.reason}"
