"""Reads from a cluster's API server, as the caller."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eks_platform_core.keys import at

from ..aws.lookup import LookupFailure, try_aws_cli


@dataclass(frozen=True)
class ApiServer:
    cluster_name: str
    region: str
    endpoint: str
    ca_base64: str

    @property
    def answers(self) -> bool:
        return self._token is not None and self.unreachable is None

    @property
    def admits_caller(self) -> bool:
        return bool(self.namespaces)

    @property
    def unreachable(self) -> str | None:
        """Returns why the server did not answer a caller who had a token."""
        return self._client.reason if isinstance(self._client, LookupFailure) else None

    @cached_property
    def namespaces(self) -> Mapping[str, Mapping[str, str]]:
        """Returns the labels of each namespace."""
        items = self.list("v1", "Namespace") or ()
        return {at(item, "metadata.name"): at(item, "metadata.labels") or {} for item in items}

    def has_api_group(self, group: str) -> bool:
        """Call this only if the server `admits_caller` the caller."""
        return group in self._client.resources.parse_api_groups()["apis"]

    def list(self, api_version: str, kind: str, **selectors: str | None) -> Sequence[Any] | None:
        """Returns None if the request fails."""
        items: Sequence[Any] | None = at(self.get(api_version, kind, **selectors), "items")
        return items

    def get(self, api_version: str, kind: str, **selectors: str | None) -> Any:
        """Returns None if there is no such kind or object, or if the request fails."""
        if self._client is None or isinstance(self._client, LookupFailure):
            return None
        from .api_client import read

        return read(self._client, api_version, kind, **selectors)

    @cached_property
    def _client(self) -> Any:
        """This is None for a caller who has no token, or whom the server does not know."""
        if self._token is None:
            return None
        from .api_client import connect  # The library takes a third of a second to load.

        return connect(self.endpoint, self.ca_base64, self._token)

    @cached_property
    def _token(self) -> str | None:
        response = try_aws_cli("eks", "get-token", "--cluster-name", self.cluster_name, region=self.region)
        return None if isinstance(response, LookupFailure) else str(at(response, "status.token"))
