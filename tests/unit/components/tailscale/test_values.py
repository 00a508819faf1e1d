import pytest
import yaml

from components.tailscale.settings import TailscaleSettings
from components.tailscale.tailnet_policy import auto_approvers, tag_owners
from components.tailscale.values import chart_values

URL = "https://login.example.com"


def values(**section):
    return chart_values(TailscaleSettings.parse(section))


def env(chart):
    return {entry["name"]: entry["value"] for entry in chart["operatorConfig"]["extraEnv"]}


def test_the_login_server_is_top_level_and_turns_log_upload_off():
    chart = values(loginServer=URL)
    assert chart["loginServer"] == URL
    assert "loginServer" not in chart["operatorConfig"]
    assert env(chart)["TS_NO_LOGS_NO_SUPPORT"] == "true"


def test_the_hosted_service_keeps_its_logs():
    assert "loginServer" not in values()
    assert "TS_NO_LOGS_NO_SUPPORT" not in env(values())


def test_values_are_merged_last_and_a_users_variable_keeps_ours():
    extra = [
        {"name": "HTTPS_PROXY", "value": "http://p"},
        {"name": "K8S_PROXY_IMAGE", "value": "mirror/p:v1"},
    ]
    chart = values(
        loginServer=URL, values={"operatorConfig": {"extraEnv": extra, "image": {"repository": "mirror/op"}}}
    )
    assert chart["operatorConfig"]["image"] == values()["operatorConfig"]["image"] | {
        "repository": "mirror/op"
    }
    assert env(chart) == {
        "HTTPS_PROXY": "http://p",
        "K8S_PROXY_IMAGE": "mirror/p:v1",
        "TS_NO_LOGS_NO_SUPPORT": "true",
    }


@pytest.mark.parametrize("text", ["1234", "1e3", "0x1f", "no", "NULL", "a:", "@a", "api.example.com/k1"])
def test_text_survives_the_charts_unquoted_templates(text):
    oauth = values(federation={"clientId": text, "audience": text})["oauth"]
    assert yaml.safe_load(f"a: {oauth['clientId']}\nb: {oauth['audience']}") == {"a": text, "b": text}


@pytest.mark.parametrize(
    ("section", "mode", "impersonation"),
    [
        ({}, "false", "false"),
        ({"apiServerProxy": "auth"}, "true", "false"),
        ({"apiServerProxy": "noauth"}, "noauth", "false"),
        ({"proxyGroups": {"api": {"type": "kube-apiserver"}}}, "false", "true"),
        ({"proxyGroups": {"api": {"type": "kube-apiserver", "mode": "noauth"}}}, "false", "false"),
    ],
)
def test_impersonation_is_granted_only_to_what_needs_it(section, mode, impersonation):
    assert values(**section)["apiServerProxyConfig"] == {"mode": mode, "allowImpersonation": impersonation}


def test_the_tailnet_policy_covers_every_device():
    settings = TailscaleSettings.parse(
        {
            "connectors": {
                "vpc": {"routes": ["10.0.0.0/16"], "tags": ["tag:router"]},
                "spare": {"routes": ["10.0.0.0/16"], "exitNode": True},
            },
            "proxyGroups": {
                "out": {"type": "egress"},
                "in": {"type": "ingress", "tags": ["tag:in"]},
                "api": {"type": "kube-apiserver", "hostname": "prod", "tags": ["tag:api"]},
            },
            "recorders": {"audit": {"bucket": "logs", "tags": ["tag:audit"]}},
        }
    )
    owned = ["tag:api", "tag:audit", "tag:in", "tag:k8s", "tag:router", "tag:temporal"]
    assert tag_owners(settings, ["tag:temporal"]) == {"tag:k8s-operator": []} | {
        tag: ["tag:k8s-operator"] for tag in owned
    }
    assert auto_approvers(settings) == {
        "routes": {"10.0.0.0/16": ["tag:k8s", "tag:router"]},
        "exitNode": ["tag:k8s"],
        "services": {"svc:prod": ["tag:api"], "tag:k8s": ["tag:in"]},
    }


def test_nothing_is_approved_that_nobody_advertises():
    assert auto_approvers(TailscaleSettings()) == {}
