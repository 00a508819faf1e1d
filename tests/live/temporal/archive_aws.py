"""S3 for the servers: ministack, behind a front that plays the Pod Identity agent and IAM."""

import json
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.live.ministack import Front, Server, ministack
from tests.live.provider.calls import read_call
from tests.live.provider.iam import allows

# ministack's account for a key that is not an account's number.
_ACCOUNT = "000000000000"
_ON_AN_OBJECT = {"GET": "s3:GetObject", "HEAD": "s3:GetObject", "PUT": "s3:PutObject"}
_ON_THE_BUCKET = dict.fromkeys(("HeadBucket", "ListObjectsV2"), "s3:ListBucket")


class ArchiveAws(Server):
    """A role's access key is its number in `policies`. KMS is not played."""

    def __init__(self, port, folder):
        super().__init__(port, _Front, _ACCOUNT)
        self.s3, self.folder = self.client("s3"), folder
        self.policies, self.denied = [], []
        self.used = set()
        """Each ServiceAccount, with an action that it was allowed."""

    def create_bucket(self, plan):
        name = plan.exported["archiveBucket"]
        self.s3.create_bucket(Bucket=name, CreateBucketConfiguration={"LocationConstraint": "eu-west-1"})

    def keys(self, plan):
        listing = self.s3.list_objects_v2(Bucket=plan.exported["archiveBucket"])
        return [each["Key"] for each in listing.get("Contents", [])]

    def inject(self, plan, pod):
        """As EKS does, for a pod whose ServiceAccount has an association."""
        account = pod.spec["serviceAccountName"]
        env = {"HTTPS_PROXY": self.url}  # The front refuses to be one, so no call can leave loopback.
        for association in plan.of("PodIdentityAssociation"):
            if (association.inputs["namespace"], association.inputs["serviceAccount"]) == (
                "temporal",
                account,
            ):
                (role,) = (
                    each for each in plan.of("Role") if each.outputs["arn"] == association.inputs["roleArn"]
                )
                (policy,) = (
                    each for each in plan.of("RolePolicy") if each.inputs["role"] == role.outputs["name"]
                )
                token = self.folder / f"{pod.name}.token"
                token.write_text(str(len(self.policies)))
                self.policies.append((account, json.loads(policy.inputs["policy"])["Statement"]))
                env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{self.url}/v1/credentials"
                env["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = token
        return env


class _Front(Front):
    def answer(self, body):
        aws = self.server
        if self.path == "/v1/credentials":
            keys = {"AccessKeyId": self.headers["Authorization"], "SecretAccessKey": "test", "Token": "test"}
            return self.send(200, {}, json.dumps(keys | {"Expiration": "2100-01-01T00:00:00Z"}).encode())
        call = read_call(self.command, urlsplit(self.path), self.headers, b"")
        name = _ON_AN_OBJECT[self.command] if "Key" in call.parameters else _ON_THE_BUCKET[call.operation]
        arn = "arn:aws:s3:::" + "/".join(filter(None, map(call.parameters.get, ("Bucket", "Key"))))
        account, statements = aws.policies[int(call.access_key)]
        if not allows(statements, name, arn):
            aws.denied.append((account, name, arn))
            return self.send(403, {}, b"")
        aws.used.add((account, name))
        return self.send(*self.forward(self.path, body))


@contextmanager
def archive_aws(folder):
    with ministack(folder) as port, ArchiveAws(port, folder).serving() as aws:
        yield aws
