"""One redaction for every message and every format of the report."""

import re

import pytest
import yaml

from cli.offline.outcome import Outcome, Resource, Violation
from cli.report.json_format import as_json
from cli.report.markdown_format import as_markdown
from cli.report.report import Report, printable
from cli.report.sarif_format import as_sarif
from cli.report.text_format import as_text
from components.base.problems import Problem
from eks_platform_core.keys import walk
from eks_platform_core.redact import CREDENTIAL_VALUE, redacted, redacted_data
from tests.support.deployed import redeployed
from tests.support.stacks import config_of, minimal, plan
from tests.support.verdict import check

URN = "urn:pulumi:dev::p::kubernetes:apps/v1:Deployment::app"
IN_A_URL = [
    "amqp://guest:hunter@rabbit:5672/",
    "amqp://guest:hunter/x@rabbit:5672/",
    "redis://:/hunter@cache",
    "https://me@corp.example:a#b?hunter@example.com/path",
    "postgres://me:a@hunter@db/name",
    "postgres://me:1234/hunter@db/name",
    "http://${USER}:hunter@proxy:3128",
    "https://me:123#hunter@example.com",
]
LEAKS = [
    *IN_A_URL,
    "https://me:12345/hunter@example.com",
    "jdbc:oracle:thin:me/hunter@db.example.com",
    "https://example.com/?license_key=hunter",
    "https://example.com/?dbpass=hunter&password1=hunter",
    "PGPASS='$hunter' run --db.password hunter --requirepass hunter",
    "sqlcmd -U sa -P hunter",
    "curl -su me:hunter -H 'Authorization: Token hunter'",
    "https://hunter@git.example.com/repo",
    "me:hunter@tcp(db:3306)/name",
    "https://example.com/?a=b&api_key=hunter&c=d",
    "https://example.com/?key=hunter",
    "https://example.com/keys?code=hunterAbCdEfGhIjKlMnOpQr",
    "jdbc:postgresql://db/name?user=me&pwd=hunter",
    "Server=db;User Id=me;Password=hunter;",
    "PGPASSWORD=hunter psql",
    "run --db-password hunter --verbose",
    "run --token='a hunter'",
    "run -Dspring.datasource.password=hunter",
    "mysql -h db -phunter name",
    "redis-cli -h cache -a hunter",
    "curl -u me:hunter https://example.com",
    "curl -H 'X-Api-Key: hunter' https://example.com",
    "Authorization: Bearer hunter123456",
    '{"acl": {"tokens": {"default_token": "hunter"}}}',
    "login:\n  password: hunter\n  user: me",
    "-----BEGIN EC PRIVATE KEY-----\nhunter\n-----END EC PRIVATE KEY-----",
]
HARMLESS = [
    "https://example.com:8443/users/@me",
    "http://prometheus:9090/api?query=up@end",
    "http://[::1]:80/a@b",
    "http://api:8080?next=/x&mail=ops@example.com",
    "ssh://git@github.com/acme/platform",
    "oci://registry.example.com:5000/chart@sha256:0123",
    "arn:aws:sts::111122223333:assumed-role/ops/alice@example.com/x",
    "repo:example@123456/platform@789012:environment:dev",
    "sso:alice@example.com",
    "Run: pulumi config set --secret eks-platform:consulGossipKey",
    "eks-platform:consulBootstrapToken: is not encrypted.",
    "run --password $DB_PASSWORD --token=$(TOKEN) --tls-private-key=/etc/tls/key --no-password --verbose",
    "automountServiceAccountToken: false",
    "Basic authentication is off",
    "bypass=1&monkey=2",
]


def in_every_format(inputs, text="", config=None):
    step = Resource(URN, "kubernetes:apps/v1:Deployment", "app", "create", inputs)
    violation = Violation("rule", "mandatory", URN, f"Rule.\n{text}")
    outcome = Outcome(1, steps=[step], violations=[violation], errors=[text], warnings=[text])
    report = Report("dev", "main", outcome, config=config or {"mine:a": text}, base_config={})
    return as_text(report).plain + as_markdown(report) + as_json(report) + as_sarif(report)


@pytest.mark.parametrize("text", LEAKS)
def test_a_credential_in_text_is_in_no_format_and_no_refusal(text):
    assert "hunter" not in in_every_format({"spec": {"anything": [text]}}, text)
    assert "hunter" not in str(Problem("a", text, f"Write {text} otherwise."))
    assert redacted(redacted(text)) == redacted(text)


@pytest.mark.parametrize("text", HARMLESS)
def test_what_only_resembles_one_is_left_as_it_is(text):
    assert redacted(text) == text
    assert not re.search(CREDENTIAL_VALUE, text)


def test_the_rest_of_the_text_stays():
    text = "amqp://me:a/b@rabbit:5672/vhost?token=c&heartbeat=5"
    assert redacted(text) == "amqp://[not shown]@rabbit:5672/vhost?token=[not shown]&heartbeat=5"


@pytest.mark.parametrize(
    "inputs",
    [
        {"values": {"server": {"extraEnvironmentVars": {"VAULT_TOKEN": "hunter"}}}},
        {"values": {"auth": {"adminPassword": "hunter"}}},
        {"configurationValues": '{"env": [{"name": "ADMIN_PASSWORD_B64", "value": "hunter"}]}'},
        {"values": {"oidc": {"clientSecret": "hunter"}, "client_secret": "a-hunter"}},
        {"url": "postgres://me:a hunter@db/name"},
        {"env": [{"name": "DB_PASS", "value": "hunter"}]},
        {"env": [{"name": "CLIENT_SECRET", "value": "hunter"}]},
        {"env": [{"name": "ANYTHING", "value": "Xhunter14Y"}]},
        {"args": ["--verbose", "--password", "a hunter"]},
        {"command": ["mysql", "-h", "db", "-phunter"]},
        {"command": ["curl", "-u", "me:hunter"]},
        {"annotations": {"https://me:hunter@example.com": "a"}},
    ],
)
def test_a_credential_that_its_place_gives_away_is_not_in_the_inputs(inputs):
    assert "hunter" not in in_every_format(inputs)


def test_less_gives_away_what_the_stack_file_put_into_a_variable():
    variables = {
        "DB": "hunter2",
        "LOG_LEVEL": "debug",
        "REGION": "eu-west-1",
        "URL": "https://db1.example.com",
    }
    shown = redacted_data({"env": variables}, variables.values())
    assert shown == {"env": variables | {"DB": "[not shown]"}}
    assert "hunter2" not in in_every_format({"env": variables}, config={"mine:app": {"env": variables}})


def test_of_our_own_inputs_only_the_secrets_are_hidden():
    typed = {value for _, value in walk(config_of("everything")) if isinstance(value, str)}
    changed = {each.type for each in plan("everything") if redacted_data(each.inputs, typed) != each.inputs}
    assert changed == {"aws:rds/instance:Instance", "kubernetes:core/v1:Secret"}


@pytest.mark.parametrize(
    "host", [*IN_A_URL, "https://example.com/?pwd=hunter", "https://a.com/?license_key=hunter"]
)
def test_a_trigger_with_a_password_in_its_address_is_refused(host):
    trigger = {"type": "rabbitmq", "metadata": {"host": host, "queueName": "a"}}
    scaled = [{"namespace": "orders", "name": "w", "triggers": {"a": trigger}}]
    check({"keda.scaledObjects": scaled}, "refused", "credential")


@pytest.mark.parametrize("tags", [{"Repo": "ssh://ci@example.com/a", "Team": "b"}, {"Pass": "day", "Z": "y"}])
def test_an_offered_acknowledgement_matches_though_a_part_of_it_is_hidden(tags):
    refusal = printable(redeployed(minimal(), {"tags": tags}).refusal)
    [line] = yaml.safe_load(refusal.rpartition("acknowledge: ")[2])
    assert "[not shown]" in line["new"]
    redeployed(minimal(), {"tags": tags, "acknowledge": [line]}).accepted()
