"""A front for ministack that records each request as the call of AWS's API that it is."""

import functools
import json
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.etree import ElementTree

import botocore.session

from tests.live.ministack import Front, Server

_CREDENTIAL = re.compile(r"Credential=(?P<key>\w+)/\d+/(?P<region>[\w-]+)/(?P<service>[\w-]+)/")
_LABEL = re.compile(r"\{(\w+)(\+?)\}")


@dataclass(frozen=True)
class Call:
    service: str
    """The name that the request is signed for."""
    operation: str
    parameters: dict = field(repr=False)
    """As on the wire: those of the path and the query, and of a body that is a form, JSON or XML."""
    region: str
    access_key: str
    client: str
    """The first name in the User-Agent."""


class Recorder(Server):
    def __init__(self, port, account):
        super().__init__(port, _Front, account)
        self.calls = []
        self.faults = []
        """Requests that are missing from `calls`, as they were refused or could not be read."""
        self.hosts = {f"{prefix}127.0.0.1:{self.server_port}" for prefix in ("", f"{account}.")}
        # S3 Control puts the account before the endpoint's host, and only a proxy can be given that name.
        self.environment |= {"HTTP_PROXY": self.url, "HTTPS_PROXY": self.url}


class _Front(Front):
    def answer(self, body):
        url = urlsplit(self.path)
        if self.headers["Host"] not in self.server.hosts:
            return self._refuse()
        try:
            self.server.calls.append(read_call(self.command, url, self.headers, body))
        except (LookupError, ValueError, ElementTree.ParseError) as error:
            self.server.faults.append(f"{self.requestline}: {error!r}")
        return self.send(*self.forward(url._replace(scheme="", netloc="").geturl(), body))

    def do_CONNECT(self):
        self._refuse()

    def _refuse(self):
        self.server.faults.append(f"{self.requestline}: refused")
        self.send(403, {}, b"")


def read_call(method, url, headers, body):
    [(key, region, service)] = _CREDENTIAL.findall(headers.get("Authorization", ""))
    content_type = headers.get("Content-Type", "")
    if target := headers.get("X-Amz-Target"):
        operation, parameters = target.rpartition(".")[2], json.loads(body)
    elif "x-www-form-urlencoded" in content_type:
        parameters = dict(parse_qsl(body.decode()))
        operation = parameters.pop("Action")
    elif "cbor" in content_type:
        operation, parameters = url.path.rpartition("/")[2], {}
    else:
        # S3 and S3 Control sign with one name.
        model = "s3control" if "x-amz-account-id" in headers else service
        operation, parameters = _route(model, method, url)
        if body and "json" in content_type:
            parameters |= json.loads(body)
        elif body and "xml" in content_type:
            parameters |= _leaves(ElementTree.fromstring(body))
    return Call(service, operation, parameters, region, key, headers["User-Agent"].partition("/")[0])


def _leaves(document):
    """The text of each innermost element, by its name. Of several with one name, the last."""
    return {each.tag.rpartition("}")[2]: each.text for each in document.iter() if len(each) == 0}


def _route(model, method, url):
    """The operation of a REST API, and the parameters in the URL."""
    query = dict(parse_qsl(url.query, keep_blank_values=True))
    for route in _routes(model):
        found = re.fullmatch(route.path, url.path.rstrip("/"))
        if found and route.method == method and route.needs <= query.keys():
            return route.operation, query | {name: unquote(text) for name, text in found.groupdict().items()}
    raise LookupError(f"{model} has no such operation")


@dataclass(frozen=True)
class _Route:
    operation: str
    method: str
    path: str
    needs: frozenset
    """Keys of the query."""


@functools.cache
def _routes(model):
    """The most specific first: S3 tells most operations apart by the query alone."""
    service = botocore.session.Session().get_service_model(model)
    routes = []
    for operation in map(service.operation_model, service.operation_names):
        if operation.deprecated:  # S3's have the routes of their successors.
            continue
        path, _, query = operation.http["requestUri"].partition("?")
        pattern = _LABEL.sub(lambda label: f"(?P<{label[1]}>{'.+' if label[2] else '[^/]+'})", path)
        needs = {key for key, _ in parse_qsl(query, keep_blank_values=True)}
        for name in operation.input_shape.required_members if operation.input_shape else ():
            place = operation.input_shape.members[name].serialization
            if place.get("location") == "querystring":
                needs.add(place["name"])
        routes.append(_Route(operation.name, operation.http["method"], pattern.rstrip("/"), frozenset(needs)))
    return sorted(routes, key=lambda route: (-len(route.needs), route.path.count("(?P<")))
