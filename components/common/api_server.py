"""Asks a cluster's API server, as the caller. It only reads."""

import base64
import json
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from eks_platform_core.keys import at

from .look_up import Unanswered, ask_cli


@dataclass(frozen=True)
class ApiServer:
    cluster_name: str
    region: str
    endpoint: str
    authority: str
    """The CA's certificate, in base64."""

    @property
    def answers(self) -> bool:
        return not isinstance(self._namespaces, Unanswered)

    @property
    def lets_in(self) -> bool:
        return isinstance(self._namespaces, dict)

    @property
    def unreachable(self) -> str | None:
        """Why it did not answer a caller who had a token."""
        answer = self._namespaces
        return answer.reason if isinstance(answer, Unanswered) and self._token else None

    @cached_property
    def namespaces(self) -> Mapping[str, Mapping[str, str]]:
        """The labels of each."""
        items = self._namespaces["items"] if isinstance(self._namespaces, dict) else ()
        return {at(each, "metadata.name"): at(each, "metadata.labels") or {} for each in items}

    def items(self, path: str) -> list[Any]:
        answer = self.get(path)
        return answer["items"] if isinstance(answer, dict) else []

    def get(self, path: str) -> dict[str, Any] | int | Unanswered:
        """A refusal comes back as its HTTP status."""
        if self._token is None:
            return Unanswered("the AWS CLI gave no token")
        request = urllib.request.Request(self.endpoint + path)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        # Not the default context, which from Python 3.13 asks for extensions that older clusters' CAs lack.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            trust.load_verify_locations(cadata=base64.b64decode(self.authority).decode())
            with urllib.request.urlopen(request, context=trust, timeout=20) as response:
                return dict(json.load(response))
        except urllib.error.HTTPError as error:
            return error.code
        except OSError as error:
            return Unanswered(str(getattr(error, "reason", None) or error))

    @cached_property
    def _namespaces(self) -> dict[str, Any] | int | Unanswered:
        return self.get("/api/v1/namespaces")

    @cached_property
    def _token(self) -> str | None:
        answer = ask_cli("eks", "get-token", "--cluster-name", self.cluster_name, region=self.region)
        return None if isinstance(answer, Unanswered) else str(at(answer, "status.token"))
