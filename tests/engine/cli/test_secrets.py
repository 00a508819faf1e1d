"""A team's secrets and a PodRole, through the command and the real engine."""

import pytest

from tests.support.command import command, commit, preview

ARN = "arn:aws:secretsmanager:eu-west-1:111122223333:secret:stripe-AbCdEf"
PROGRAM = """
import pulumi
from eks_platform.components import PodRole, build

async def main():
    platform = await build()
    reading = {"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::reports/*"}
    place = {"cluster_name": platform.cluster.name, "namespace": "shop", "service_account": "reader"}
    PodRole("reader", policy={"Version": "2012-10-17", "Statement": [reading]}, **place)
    return platform.outputs

pulumi.run(main)
"""
STACK = """config:
  aws:region: eu-west-1
  eks-platform:accountId: "111122223333"
  eks-platform:cluster:
    version: "1.36"
    deployerRoleArn: arn:aws:iam::111122223333:role/deployer
    publicAccessCidrs: [203.0.113.0/24]
  eks-platform:namespaces:
    shop: {serviceAccounts: {reader: {}, web: {%s}}}
"""


@pytest.mark.slow
def test_the_report_shows_the_rights_and_never_a_pasted_value(tmp_path):
    assert command(tmp_path, "init", ".").returncode == 0
    stack = tmp_path / "Pulumi.dev.yaml"
    stack.write_text(STACK % "")
    commit(tmp_path)

    stack.write_text(STACK % f'secrets: {{stripe: "{ARN}"}}')
    (tmp_path / "__main__.py").write_text(PROGRAM)
    code, report = preview(tmp_path, "--base", "HEAD")
    assert (code, report["violations"]) == (0, [])
    assert [(each["who"], each["verb"], each["what"].split(", if ")[0]) for each in report["access"]] == [
        ("ServiceAccount shop/reader", "gains", "s3:GetObject on arn:aws:s3:::reports/*"),
        ("ServiceAccount shop/web", "gains", "kms:Decrypt on arn:aws:kms:eu-west-1:*:key/*"),
        (
            "ServiceAccount shop/web",
            "gains",
            f"secretsmanager:DescribeSecret, secretsmanager:GetSecretValue on {ARN}",
        ),
    ]

    for pasted in "secrets: {stripe: hunter}", "secrets: hunter":
        stack.write_text(STACK % pasted)
        done = command(tmp_path, "preview", "--base", "HEAD")
        said = done.stdout + done.stderr
        assert (done.returncode, "web.secrets" in said, "hunter" in said) == (1, True, False), said
