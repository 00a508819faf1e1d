import pytest

from components.consul.lookups import preflight
from components.consul.settings import ConsulSettings
from tests.support.mocks import register

from .stack import ARN, NAMED


def problems(ui=None, secrets=None, zone=None):
    found = []
    settings = ConsulSettings.parse({"ui": ui or {"certificateArn": ARN}})
    invokes = {"aws:route53/getZone:getZone": zone} if zone else {}
    register(lambda: found.extend(preflight(settings, secrets or {})), invokes=invokes)
    return [str(problem.under("consul")) for problem in found]


@pytest.mark.parametrize("name", ["example.com", "example.com.", "consul.example.com"])
def test_a_name_in_a_public_zone_passes(name):
    assert problems(NAMED, zone={"name": name, "privateZone": False}) == []


@pytest.mark.parametrize(
    ("zone", "key", "fix"),
    [
        ({"name": "example.com", "privateZone": True}, "ui.hostedZoneId", "Name a public zone"),
        ({"name": "example.org", "privateZone": False}, "ui.hostname", "consul.example.org"),
        ({"name": "ample.com", "privateZone": False}, "ui.hostname", "consul.ample.com"),
        (lambda _: ({}, [("zoneId", "no matching zone")]), "ui.hostedZoneId", "no matching zone"),
    ],
)
def test_a_zone_where_validation_would_never_finish_is_refused(zone, key, fix):
    (problem,) = problems(NAMED, zone=zone)
    assert problem.startswith(f"consul.{key}")
    assert fix in problem


def test_well_formed_secrets_pass():
    secrets = {
        "consulGossipKey": f"{'A' * 43}=\n",
        "consulBootstrapToken": "0B6F3C1E-7D0A-4B58-9C55-2F1F3A9D6E42",
    }
    assert problems(secrets=secrets) == []


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("consulGossipKey", "c2hvcnQ="),
        ("consulBootstrapToken", "hunter2"),
        ("consulBootstrapToken", "00000000-0000-0000-0000-000000000002"),
    ],
)
def test_a_malformed_secret_is_refused_and_not_shown(key, value):
    (problem,) = problems(secrets={key: value})
    assert f"pulumi config set --secret eks-platform:{key}" in problem
    assert value not in problem
