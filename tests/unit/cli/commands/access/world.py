"""An account and its aws-auth, as plain data."""

from datetime import UTC, datetime

import yaml

from cli.commands.access.aws_auth import parse
from cli.commands.access.iam import Iam

ACCOUNT, OTHER = "111122223333", "444455556666"
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
NODE = {"username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]}
FARGATE = {"username": "system:node:{{SessionName}}", "groups": [*NODE["groups"], "system:node-proxier"]}


def role(name, account=ACCOUNT):
    return f"arn:aws:iam::{account}:role/{name}"


def user(name, account=ACCOUNT):
    return f"arn:aws:iam::{account}:user/{name}"


def line(arn, *groups, **more):
    return {"rolearn" if ":user/" not in arn else "userarn": arn, "groups": list(groups), **more}


def config_map(*lines, **data):
    for key, arn in ("mapRoles", "rolearn"), ("mapUsers", "userarn"):
        if items := [each for each in lines if arn in each]:
            data[key] = yaml.safe_dump(items)
    metadata = {"name": "aws-auth", "namespace": "kube-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def aws_auth(*lines, **data):
    return parse(yaml.safe_dump(config_map(*lines, **data)).encode(), "file")


class Listing:
    """What `Iam` needs of the SDK."""

    account, partition = ACCOUNT, "aws"

    def __init__(self, created):
        self.created = created

    def every(self, service, operation, key, **arguments):
        kind = key.removesuffix("s")
        for arn, created in self.created.items():
            path, _, name = arn.partition(f":{kind.lower()}")[2].rpartition("/")
            if name:
                yield {"Path": f"{path}/", f"{kind}Name": name, "CreateDate": created}


def iam(*arns, created=None):
    return Iam(Listing(dict.fromkeys(arns, LONG_AGO) | (created or {})))
