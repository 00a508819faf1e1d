"""ministack, behind a front that records the controller's calls and holds each to its role's policy."""

import contextlib
from pathlib import Path
from urllib.parse import urlsplit

from botocore.exceptions import ClientError

from tests.live.ministack import Front, Server, ministack
from tests.live.provider.calls import read_call
from tests.live.provider.iam import allows

from .permissions import permissions
from .requests import nested


class LocalAws(Server):
    def __init__(self, port):
        super().__init__(port, _Front)
        self.elb, self.ec2, self.acm, self.waf = map(self.client, ("elbv2", "ec2", "acm", "wafv2"))
        self.statements = []
        """Of the controller's role."""
        self.calls, self.asked = [], set()
        self.faults = []
        """Each call that was denied, or that the front or the emulator could not handle."""

    def sent(self, operation, **fields):
        """The parameters of each call of that name that has those values."""
        found = [nested(call.parameters) for call in self.calls if call.operation == operation]
        return [each for each in found if fields.items() <= {key: each.get(key) for key in fields}.items()]

    def web_acl(self, balancer):
        return self.waf.get_web_acl_for_resource(ResourceArn=balancer).get("WebACL", {}).get("ARN")

    def tags(self, resource):
        """By ARN for ELB, and by id for EC2. One that does not exist has none."""
        if not resource.startswith("arn:"):
            found = self.ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [resource]}])
            return {tag["Key"]: tag["Value"] for tag in found["Tags"]}
        try:
            [found] = self.elb.describe_tags(ResourceArns=[resource])["TagDescriptions"]
        except ClientError:
            return {}
        return {tag["Key"]: tag["Value"] for tag in found["Tags"]}


class _Front(Front):
    def answer(self, body):
        aws = self.server
        call = read_call(self.command, urlsplit(self.path), self.headers, body)
        aws.calls.append(call)
        try:
            needed = permissions(call, aws)
        except LookupError:
            return self._deny(call, "is not known to permissions.py")
        aws.asked.update(needed)
        if denied := [each for each in needed if not allows(aws.statements, *each)]:
            return self._deny(call, f"is denied {denied[0].action} on {denied[0].resource}")
        status, headers, answer = self.forward(self.path, body)
        if status >= 500 or b"InvalidAction" in answer:
            aws.faults.append(f"{call.operation} failed in ministack: {answer}")
        return self.send(status, headers, answer)

    def _deny(self, call, why):
        self.server.faults.append(f"{call.operation} {why}")
        self.send(403, {}, b"")


@contextlib.contextmanager
def local_aws(folder):
    with (
        ministack(folder, Path(__file__).with_name("ministack_additions.py")) as port,
        LocalAws(port).serving() as aws,
    ):
        yield aws
