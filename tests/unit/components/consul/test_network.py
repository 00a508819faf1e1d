"""Which of Consul's ports other namespaces reach."""

import pytest

from components.consul.network import network_policies
from components.consul.settings import ConsulSettings
from components.consul.values import chart_values
from tests.support.stacks import config_of, plan

UI = config_of("dev")["consul"]["ui"]


def policies(section):
    return network_policies(chart_values(ConsulSettings.parse(section), storage_class="a", keep_volumes=True))


@pytest.mark.parametrize(
    ("section", "ports"),
    [
        ({}, "8501"),
        ({"ui": UI}, "8501"),
        ({"ui": UI | {"mode": "stepdown"}}, "8501 8500"),
        ({"dns": {}, "ui": {"tailnet": {"hostname": "consul"}}}, "8501 8600 8600/UDP"),
        ({"values": {"connectInject": {"enabled": True}}}, "8501 8502"),
        ({"values": {"server": {"exposeService": {"enabled": "-"}}}}, "8501"),
        (
            {"podSecurity": "privileged", "values": {"server": {"exposeGossipAndRPCPorts": True}}},
            "8501 8502 8300 8301 8301/UDP 8302 8302/UDP",
        ),
    ],
)
def test_the_servers_open_only_what_is_served(section, ports):
    inside, outside = policies(section)["servers"]["ingress"]
    assert inside == {"from": [{"podSelector": {}}]}
    assert (
        " ".join(f"{each['port']}/{each['protocol']}" for each in outside["ports"]).replace("/TCP", "")
        == ports
    )


def test_nothing_reaches_catalog_sync_but_for_its_metrics():
    assert "ingress" not in policies({"catalogSync": {}})["sync-catalog"]
    scraped = policies({"catalogSync": {}, "values": {"syncCatalog": {"metrics": {"enabled": True}}}})
    assert scraped["sync-catalog"]["ingress"] == [{"ports": [{"port": 20300, "protocol": "TCP"}]}]


def test_each_way_to_the_ui_is_admitted_and_the_policy_is_there_first():
    everything = plan("everything")
    policy = everything.one("NetworkPolicy", "consul-servers")
    spec, services = policy.inputs["spec"], everything.of("Service", "consul")
    assert len(services) == 2
    for service in (each.inputs["spec"] for each in services):
        assert service["selector"] == spec["podSelector"]["matchLabels"]
        assert {"port": service["ports"][0]["targetPort"], "protocol": "TCP"} in spec["ingress"][1]["ports"]
    assert policy.urn in everything.waits_for(everything.one("Release", "consul"))
