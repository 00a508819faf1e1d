import pytest

from components.base.aws.account import Account
from components.base.problems import Refusal
from components.base.system.section import SectionContext
from components.tailscale.settings import TailscaleSettings

URL = "https://login.example.com"
HEADSCALE = {"loginServer": URL, "headscale": True}
FEDERATION = {"clientId": "abc", "audience": "api.example.com/abc"}


def connector(**fields):
    return {"connectors": {"vpc": fields}}


def operator_values(**fields):
    return {"loginServer": URL, "values": {"operatorConfig": fields}}


@pytest.mark.parametrize(
    ("typed", "normal"),
    [
        (URL, URL),
        (f" {URL}// ", URL),
        ("HTTPS://Login.Example.COM.:443/", URL),
        (f"{URL}:8443/", f"{URL}:8443"),
        ("https://10.0.0.5", "https://10.0.0.5"),
    ],
)
def test_the_login_server_is_normalised(typed, normal):
    assert TailscaleSettings.parse({"loginServer": typed}).login_server == normal


@pytest.mark.parametrize(
    ("section", "key", "fix"),
    [
        ({"loginServer": "http://login.example.com"}, "loginServer", "https"),
        ({"loginServer": "login.example.com"}, "loginServer", "https"),
        ({"loginServer": f"{URL}/api/v2"}, "loginServer", "no path"),
        ({"loginServer": f"{URL}?a=$(POD_NAME)"}, "loginServer", "no path"),
        ({"loginServer": f"{URL}:70000"}, "loginServer", "port"),
        ({"loginserver": URL}, "loginserver", "Did you mean loginServer?"),
        ({"operatorConfig": {"loginServer": URL}}, "operatorConfig", "directly under the tailscale section"),
        (operator_values(loginServer=URL), "values.operatorConfig.loginServer", "hosted service"),
        (operator_values(loginServer=""), "values.operatorConfig.loginServer", "hosted service"),
        ({"values": {"operatorConfig.loginServer": URL}}, 'values["operatorConfig.loginServer"]', "ignored"),
        ({"values": {"proxyConfig": {"login_server": URL}}}, "values.proxyConfig.login_server", "ignored"),
        ({"values": {"loginServer": URL}}, "values.loginServer", "directly under"),
        (
            operator_values(extraEnv=[{"name": "OPERATOR_LOGIN_SERVER", "value": ""}]),
            "values.operatorConfig.extraEnv[0].name",
            "directly under",
        ),
        (operator_values(extraEnv={"A": "b"}), "values.operatorConfig.extraEnv", "list of variables"),
        (operator_values(defaultTags=["tag:a"]), "values.operatorConfig.defaultTags", "operatorTags"),
        ({"values": {"operatorConfig": None}}, "values.operatorConfig", "mapping"),
        ({"values": {"oauth": {"clientId": "a"}}}, "values.oauth", "tailscaleOauthClientSecret"),
        (
            {"loginServer": URL, "values": {"proxyConfig": {"defaultProxyClass": "mine"}}},
            "values.proxyConfig.defaultProxyClass",
            "log upload",
        ),
        ({"headscale": True}, "loginServer", "is required"),
        (HEADSCALE | {"federation": FEDERATION}, "federation", "token exchange"),
        (HEADSCALE | {"apiServerProxy": "noauth"}, "apiServerProxy", "HTTPS certificates"),
        (HEADSCALE | {"proxyGroups": {"in": {"type": "ingress"}}}, "proxyGroups.in", "Tailscale Services"),
        (HEADSCALE | {"proxyGroups": {"api": {"type": "kube-apiserver"}}}, "proxyGroups.api", "Services"),
        (HEADSCALE | {"recorders": {"audit": {"bucket": "logs"}}}, "recorders.audit", "session recording"),
        ({"federation": FEDERATION | {"audience": "$(POD_UID)"}}, "federation.audience", "Copy it"),
        ({"apiServerProxy": "maybe"}, "apiServerProxy", "'auth' or 'noauth'"),
        ({"hostname": "operator.example.com"}, "hostname", "no dots"),
        ({"proxyTags": ["k8s"]}, "proxyTags[0]", "Write tag:"),
        ({"operatorTags": []}, "operatorTags", "at least 1"),
        (connector(), "connectors.vpc.routes", "exitNode: true"),
        (connector(routes=["10.0.0.1/16"]), "connectors.vpc.routes[0]", "Write 10.0.0.0/16"),
        (connector(routes=["0.0.0.0/0"]), "connectors.vpc.routes[0]", "exitNode: true"),
        (connector(routes=["100.0.0.0/8"]), "connectors.vpc.routes[0]", "100.64.0.0/10"),
        (connector(exitNode=True, tags=["tag:a_b"]), "connectors.vpc.tags[0]", "not a tag"),
        (connector(exitNode=True, replicas=2, hostname="a" * 61), "connectors.vpc.hostname", "60"),
        ({"connectors": {"My_Vpc": {"exitNode": True}}}, "connectors.My_Vpc", "lower-case"),
        ({"proxyGroups": {"a" * 53: {"type": "egress"}}}, f"proxyGroups.{'a' * 53}", "52"),
        ({"proxyGroups": {"out": {"type": "egress", "mode": "auth"}}}, "proxyGroups.out.mode", "Remove"),
        ({"proxyGroups": {"operator": {"type": "egress"}}}, "proxyGroups.operator", "the chart"),
        (
            {"proxyGroups": {"a": {"type": "egress"}}, "recorders": {"a": {"bucket": "logs"}}},
            "recorders.a",
            "Rename",
        ),
        ({"recorders": {"audit": {"ui": True}}}, "recorders.audit.bucket", "would be lost"),
        ({"recorders": {"audit": {"bucket": "s3://logs"}}}, "recorders.audit.bucket", "name alone"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_fix(section, key, fix):
    with pytest.raises(Refusal) as refusal:
        TailscaleSettings.parse(section)
    message = str(refusal.value.problems[0])
    assert message.startswith((f"{key}:", f"{key} =")), message
    assert fix in message


def test_a_secret_in_values_is_not_repeated():
    with pytest.raises(Refusal) as refusal:
        TailscaleSettings.parse({"values": {"oauth": {"clientSecret": "tskey-client-1"}}})
    assert "tskey" not in str(refusal.value)


def test_headscale_takes_connectors_and_egress():
    section = HEADSCALE | connector(exitNode=True) | {"proxyGroups": {"out": {"type": "egress"}}}
    assert TailscaleSettings.inspect(section)[1] == []


@pytest.mark.parametrize(("typed", "mode"), [(True, "auth"), ("true", "auth"), (False, None), ("off", None)])
def test_the_api_server_proxy_takes_the_charts_words(typed, mode):
    assert TailscaleSettings.parse({"apiServerProxy": typed}).api_server_proxy == mode


def test_only_federation_needs_no_secret():
    assert TailscaleSettings.parse({"federation": FEDERATION}).needs().secrets == ()
    assert TailscaleSettings.parse({}).needs().secrets == (
        "tailscaleOauthClientId",
        "tailscaleOauthClientSecret",
    )


@pytest.mark.parametrize(
    ("vpc", "services", "named"),
    [
        (("10.0.0.0/16", "100.128.0.0/16"), "172.20.0.0/16", []),
        (("10.0.0.0/16", "100.127.0.0/16"), "172.20.0.0/16", ["VPC's range 100.127.0.0/16"]),
        ((), "100.64.0.0/16", ["Service range 100.64.0.0/16"]),
    ],
)
def test_ranges_that_collide_with_the_tailnet(vpc, services, named):
    context = SectionContext(Account("111122223333", "eu-west-1"), vpc, services)
    problems = list(TailscaleSettings().conflicts(context))
    assert all(text in problem.message for text, problem in zip(named, problems, strict=True))
