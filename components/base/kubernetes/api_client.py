"""The Kubernetes project's client, set up for an EKS endpoint."""

import base64
import os
import ssl
import tempfile
from typing import Any

from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.dynamic import DynamicClient
from kubernetes.dynamic.exceptions import ResourceNotFoundError
from urllib3.exceptions import HTTPError

from ..aws.lookup import LookupFailure


class _Client(DynamicClient):
    def request(self, *arguments: Any, **options: Any) -> Any:
        """The library's own requests for the list of kinds would wait for ever."""
        return super().request(*arguments, **options, _request_timeout=20)


def connect(endpoint: str, ca_base64: str, token: str) -> DynamicClient | LookupFailure | None:
    """Returns None if the server answers, and refuses the token."""
    client = ApiClient(Configuration(endpoint, api_key={"BearerToken": f"Bearer {token}"}, retries=False))
    # Not the default context, which from Python 3.13 asks for extensions that older clusters' CAs lack.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = context
    try:
        context.load_verify_locations(cadata=base64.b64decode(ca_base64).decode())
        with tempfile.TemporaryDirectory() as folder:  # The kinds that an earlier run saw may be gone.
            return _Client(client, os.path.join(folder, "kinds.json"))
    except ApiException as error:
        return None if error.status else LookupFailure(" ".join(str(error.reason).split()))
    except (HTTPError, OSError) as error:
        return LookupFailure(str(error.__cause__ or error))


def read(client: DynamicClient, api_version: str, kind: str, **selectors: str | None) -> Any:
    try:
        resource = client.resources.get(
            prefix="apis" if "/" in api_version else "api", api_version=api_version, kind=kind
        )
        return client.get(resource, serializer=lambda _, data: data, **selectors)
    except (ApiException, HTTPError, ResourceNotFoundError):
        return None
