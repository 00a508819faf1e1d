"""A local AWS account, with what a stack file names and does not create."""

import base64
import contextlib
import socket
from pathlib import Path

from components.base.aws.iam import service_trust
from tests.live.certificates import issue
from tests.live.ministack import ministack

from .calls import Recorder

_ADDITIONS = Path(__file__).with_name("ministack_additions.py")


@contextlib.contextmanager
def account(folder, config, cluster=None):
    """Yields its `Recorder`. In `config`, the ids that AWS chooses take the place of the examples.

    EKS reports the API server `cluster` as its endpoint, or else a port that refuses connections.
    """
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # No other test can take it.
        if cluster:
            endpoint, authority = cluster.url, (cluster.folder / "ca.crt").read_bytes()
        else:
            endpoint = f"https://127.0.0.1:{closed.getsockname()[1]}"
            authority = issue({"commonName": "kubernetes", "isCA": True}).files["ca.crt"]
        with (
            ministack(folder, _ADDITIONS, endpoint, base64.b64encode(authority).decode()) as port,
            Recorder(port, config["accountId"]).serving() as aws,
        ):
            _create_roles(aws, config["cluster"])
            _create_secrets(aws, config.get("namespaces", {}))
            webs = [team["web"] for team in config.get("namespaces", {}).values() if "web" in team]
            _create_for_load_balancers(aws, config["consul"]["ui"], *webs)
            yield aws


def _create_roles(aws, cluster):
    iam, trust = aws.client("iam"), service_trust("ec2.amazonaws.com")
    granted = [entry["principalArn"] for entry in cluster["access"]]
    for arn in (cluster["deployerRoleArn"], cluster["previewRoleArn"], *granted):
        iam.create_role(RoleName=arn.rpartition("/")[2], AssumeRolePolicyDocument=trust)


def _create_secrets(aws, teams):
    accounts = (each for team in teams.values() for each in team.get("serviceAccounts", {}).values())
    for secrets in (each.get("secrets", {}) for each in accounts):
        for file in secrets:
            secrets[file] = aws.client("secretsmanager").create_secret(Name=file, SecretString="test")["ARN"]


def _create_for_load_balancers(aws, *sections):
    for section in sections:
        if "certificateArn" in section:
            certificate = aws.client("acm").request_certificate(DomainName="*.example.com")
            section["certificateArn"] = certificate["CertificateArn"]
    if in_a_zone := [section for section in sections if "hostedZoneId" in section]:
        zone = aws.client("route53").create_hosted_zone(Name="example.com", CallerReference="test")
        for section in in_a_zone:
            section["hostedZoneId"] = zone["HostedZone"]["Id"].rpartition("/")[2]
