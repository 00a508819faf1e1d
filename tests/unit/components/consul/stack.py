"""Consul, installed as the platform installs it, under mocks."""

from types import SimpleNamespace

import pulumi

from components.base.aws.account import Account
from components.consul.install import install
from components.consul.settings import ConsulSettings
from tests.support.install import install_context
from tests.support.mocks import register

ACCOUNT = Account("111122223333", "eu-west-1")
ARN = "arn:aws:acm:eu-west-1:111122223333:certificate/0b6f3c1e-7d0a-4b58-9c55-2f1f3a9d6e42"
NAMED = {"hostname": "consul.example.com", "hostedZoneId": "Z0123456789"}
PREFIX = "service.beta.kubernetes.io/aws-load-balancer-"
BALANCER = "k8s-consul-0123.elb.eu-west-1.amazonaws.com"
BUCKET = "consul-snapshots-0123"
CHALLENGE = {
    "domainName": "consul.example.com",
    "resourceRecordName": "_a.consul.example.com.",
    "resourceRecordType": "CNAME",
    "resourceRecordValue": "_b.acm-validations.aws.",
}
OUTPUTS = {
    "aws:acm/certificate:Certificate": {"arn": ARN, "domainValidationOptions": [CHALLENGE]},
    "aws:route53/record:Record": lambda args: {"fqdn": args.inputs["name"]},
    "aws:s3/bucket:Bucket": {"bucket": BUCKET},
    "kubernetes:core/v1:Service": {"status": {"loadBalancer": {"ingress": [{"hostname": BALANCER}]}}},
}
INVOKES = {
    "aws:lb/getHostedZoneId:getHostedZoneId": lambda args: {"id": f"Z-{args['loadBalancerType']}"},
}


def installed(section, *, secrets=None, deletion_protection=True):
    """The `plan` and the stack `output` of a `consul` section."""
    output = {}

    def program():
        context = install_context(
            secrets,
            private_subnet_ids=[pulumi.Output.from_input("subnet-a1"), "subnet-a2"],
            deletion_protection=deletion_protection,
            storage_class="encrypted",
        )
        pulumi.Output.from_input(install(ConsulSettings.parse(section), context).outputs).apply(output.update)

    return SimpleNamespace(plan=register(program, OUTPUTS, INVOKES), output=output)


def secret_behind(plan, reference):
    (secret,) = (r for r in plan.of("Secret") if r.inputs["metadata"]["name"] == reference["secretName"])
    assert "stringData" in secret.secret_inputs
    return secret.inputs["stringData"][reference["secretKey"]]
