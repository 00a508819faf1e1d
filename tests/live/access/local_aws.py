"""ministack on loopback, behind a front that adds what it lacks: pages, throttling, denials and Fargate."""

import contextlib
import json
import re
from urllib.parse import parse_qsl, urlsplit
from xml.etree import ElementTree

from tests.live.ministack import Front, Server, ministack

_PAGES = {"access-entries": ("accessEntries", 100), "access-policies": ("associatedAccessPolicies", 1)}
_ROLES_A_PAGE = 50


class LocalAws(Server):
    """`eks` and `iam` go straight to ministack."""

    def __init__(self, port):
        super().__init__(port, _Front)
        self.fargate_roles = {}
        self.calls, self.throttled, self.denied = [], set(), None
        self.eks, self.iam = self.client("eks"), self.client("iam")


class _Front(Front):
    def answer(self, body):
        aws, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query or body.decode()))
        call = query.get("Action") or f"{self.command} {url.path}"
        aws.calls.append(call)
        if aws.denied and re.search(aws.denied, call):
            return self._refuse(query, 403, "AccessDenied" if "Action" in query else "AccessDeniedException")
        # The second page of each listing is refused once, so that a retry must keep its place.
        if query.get("nextToken", query.get("Marker")) and call not in aws.throttled:
            aws.throttled.add(call)
            return self._refuse(
                query, *((400, "Throttling") if "Action" in query else (429, "ThrottlingException"))
            )
        last = url.path.rpartition("/")[2]
        if last == "fargate-profiles":
            return self._send_json({"fargateProfileNames": list(aws.fargate_roles)})
        if "/fargate-profiles/" in url.path:
            return self._send_json({"fargateProfile": {"podExecutionRoleArn": aws.fargate_roles[last]}})

        path = f"{url.path}?maxResults=9999" if last in _PAGES else self.path
        status, headers, content = self.forward(path, body)
        text = content.decode()
        if status == 200 and last in _PAGES:
            text = _json_page(text, *_PAGES[last], int(query.get("nextToken", 0)))
        elif call == "ListRoles":
            text = _roles_page(text, int(query.get("Marker", 0)))
        return self.send(status, headers, text.encode())

    def _refuse(self, query, status, code):
        error = f"<ErrorResponse><Error><Code>{code}</Code><Message>No</Message></Error></ErrorResponse>"
        text = error if "Action" in query else '{"message": "No"}'
        self.send(status, {"x-amzn-errortype": code}, text.encode())

    def _send_json(self, answer):
        self.send(200, {}, json.dumps(answer).encode())


def _json_page(text, key, size, start):
    items = json.loads(text)[key]
    more = {"nextToken": str(start + size)} if items[start + size :] else {}
    return json.dumps({key: items[start : start + size], **more})


def _roles_page(text, start):
    root, end = ElementTree.fromstring(text), start + _ROLES_A_PAGE
    result, roles = root.find(".//{*}ListRolesResult"), root.find(".//{*}Roles")
    if roles[end:]:
        result.find("{*}IsTruncated").text = "true"
        ElementTree.SubElement(result, "Marker").text = str(end)
    roles[:] = roles[start:end]
    return ElementTree.tostring(root, encoding="unicode")


@contextlib.contextmanager
def local_aws(folder):
    with ministack(folder) as port, LocalAws(port).serving() as aws:
        yield aws
