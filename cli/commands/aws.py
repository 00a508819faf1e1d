"""Calls AWS with the environment's credentials, and turns failures into messages."""

import base64
import copy
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import botocore.session
from botocore.auth import SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from ..errors import SetupError

_ATTEMPTS = 8
# STS is called first, so this bounds the wait when there is no network.
_STS_ATTEMPTS = 3
# IAM names these otherwise than botocore does.
_ACTIONS = {
    "describe_target_health": "elasticloadbalancing:DescribeTargetHealth",
    "list_objects_v2": "s3:ListBucket",
}
_SIGN_IN = "Sign in, and choose the account through the environment, as in `export AWS_PROFILE=NAME`."


class NoCredentials(SetupError):
    pass


class NotFound(SetupError):
    pass


class Aws:
    def __init__(self, region: str | None = None, *, instance_role: bool = True) -> None:
        """Looking for an `instance_role` takes seconds on a machine that is not an EC2 instance."""
        self._clients: dict[str, Any] = {}
        self._lock = threading.Lock()  # Threads may share a client, but not the session that makes it.
        with _translate_errors("sts", "get_caller_identity"):
            self._session = botocore.session.Session()
            # botocore does not read AWS_REGION. For IAM, any region of the partition will do.
            region = region or os.environ.get("AWS_REGION") or self._session.get_config_variable("region")
            self._region = region or "us-east-1"
            if not instance_role:
                self._session.get_component("credential_provider").remove("iam-role")
            if self._session.get_credentials() is None:
                raise NoCredentialsError
        _, self.partition, _, _, self.account, *_ = self.call("sts", "get_caller_identity")["Arn"].split(":")

    def require_account(self, account: str, stack: str) -> None:
        if self.account != account:
            raise SetupError(
                f"The credentials are for account {self.account}, and stack {stack} is in {account}. "
                "Choose that account through the environment, as in `export AWS_PROFILE=NAME`."
            )

    def in_region(self, region: str) -> Self:
        """Returns a caller with the same credentials."""
        other = copy.copy(self)
        other._region, other._clients = region, {}
        return other

    def call(self, service: str, operation: str, **arguments: Any) -> Any:
        with _translate_errors(service, operation):
            return getattr(self._client(service), operation)(**arguments)

    def every(self, service: str, operation: str, key: str, **arguments: Any) -> list[Any]:
        """Returns the items under `key`, from all pages."""
        with _translate_errors(service, operation):
            pages = self._client(service).get_paginator(operation).paginate(**arguments)
            return [item for page in pages for item in page.get(key, [])]

    def cluster_token(self, cluster: str) -> str:
        """EKS takes a signed call to STS for a token, with the cluster's name among the signed headers."""
        with _translate_errors("sts", "get_caller_identity"):
            url = f"{self._client('sts').meta.endpoint_url}/?Action=GetCallerIdentity&Version=2011-06-15"
            request = AWSRequest("GET", url, {"x-k8s-aws-id": cluster})
            credentials = self._session.get_credentials().get_frozen_credentials()
            SigV4QueryAuth(credentials, "sts", self._region, expires=60).add_auth(request)
        return "k8s-aws-v1." + base64.urlsafe_b64encode(request.url.encode()).decode().rstrip("=")

    def _client(self, service: str) -> Any:
        with self._lock:
            if service not in self._clients:
                attempts = _STS_ATTEMPTS if service == "sts" else _ATTEMPTS
                # The newer modes share one budget of retries among all calls, which a long audit uses up.
                retries = {"mode": "legacy", "total_max_attempts": attempts}
                config = Config(retries=retries, connect_timeout=3, read_timeout=30)
                self._clients[service] = self._session.create_client(service, self._region, config=config)
            return self._clients[service]


@contextmanager
def _translate_errors(service: str, operation: str) -> Iterator[None]:
    name = operation.title().replace("_", "").replace("Db", "DB")
    action = _ACTIONS.get(operation) or f"{service}:{name}"
    try:
        yield
    except NoCredentialsError:
        raise NoCredentials(f"There are no AWS credentials. {_SIGN_IN}") from None
    except ClientError as error:
        code, message = (error.response.get("Error", {}).get(key, "") for key in ("Code", "Message"))
        if "NotFound" in code or code.startswith("NoSuch"):
            raise NotFound(f"{action} found nothing: {message}") from None
        if "AccessDenied" in code or code == "UnauthorizedOperation":
            fix = f"Allow the caller {action}."
        elif "Throttl" in code or "TooManyRequests" in code or code == "RequestLimitExceeded":
            fix = "AWS throttled every attempt. Try again later."
        else:
            fix = _SIGN_IN if service == "sts" else ""
        raise SetupError(f"{action} failed with {code}: {message.rstrip('.')}. {fix}".strip()) from None
    except (BotoCoreError, ValueError) as error:  # An endpoint that is not a URL raises ValueError.
        raise SetupError(f"{action} could not be called: {error}") from None
