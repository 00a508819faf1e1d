import copy
import json
import socket
import ssl
from types import SimpleNamespace

import pytest

from components.consul.settings import ConsulSettings
from tests.live.consul.servers import HTTP, HTTPS, LoadBalancer, Server, request
from tests.live.processes import Processes, is_listening
from tests.live.tools import tool
from tests.unit.components.consul.stack import ARN, PREFIX, installed

THE_ERROR = "Client sent an HTTP request to an HTTPS server"


@pytest.fixture(scope="module", params=["reencrypt", "stepdown"])
def site(request, tmp_path_factory):
    ui = {"certificateArn": ARN, "mode": request.param, "tailnet": {"hostname": "consul-ui"}}
    plan = installed({"servers": 1, "datacenter": "eu1", "ui": ui}).plan
    service = plan.one("Service", "consul-ui").inputs
    with Processes(tmp_path_factory.mktemp(request.param)) as processes:
        server = Server(processes, plan)
        balancer = LoadBalancer(processes, "balancer", service, server)
        yield SimpleNamespace(
            mode=request.param,
            plan=plan,
            service=service,
            processes=processes,
            server=server,
            balancer=balancer,
        )


def test_the_ui_is_served_and_the_target_is_healthy(site):
    page = site.balancer.request("/ui/")
    assert page.status == 200
    assert "<title>Consul" in page.text
    assert site.balancer.target_is_healthy()


def test_the_api_refuses_an_anonymous_caller(site):
    for method, path in [("GET", "/v1/agent/self"), ("PUT", "/v1/kv/a"), ("PUT", "/v1/acl/bootstrap")]:
        assert site.balancer.request(path, method=method).status == 403, path
    assert json.loads(site.balancer.request("/v1/catalog/services").text) == {}


def test_the_registered_token_and_gossip_key_are_the_ones_in_force(site):
    def as_root(path):
        return json.loads(site.balancer.request(path, token=site.server.token).text)

    assert as_root("/v1/agent/self")["Config"]["Datacenter"] == "eu1"
    assert [ring["Keys"] for ring in as_root("/v1/operator/keyring?local-only=true")] == [
        {site.server.gossip_key: 1}
    ]


def test_only_stepdown_opens_consuls_cleartext_port(site):
    assert is_listening(site.server.ports[HTTP]) == (site.mode == "stepdown")


def test_the_listener_never_carries_cleartext_to_consul(site):
    # Traefik answers for itself when it has no route, where a Network Load Balancer would hang up.
    assert request(site.balancer.port, "/ui/").status == 404


def test_the_tailnet_service_leads_to_a_certificate_for_its_name(site):
    service = site.plan.one("Service", "consul-tailnet").inputs
    name = service["metadata"]["annotations"]["tailscale.com/hostname"]
    address = ("127.0.0.1", site.server.ports[service["spec"]["ports"][0]["targetPort"]])
    client = ssl.create_default_context(cafile=site.server.files / "ca.crt")
    with socket.create_connection(address) as plain, client.wrap_socket(plain, server_hostname=name) as tls:
        assert ("DNS", name) in tls.getpeercert()["subjectAltName"]


@pytest.mark.parametrize("backend", ["http", "https"])
def test_control_decrypted_traffic_to_the_tls_port_gives_the_known_error(site, backend):
    """The chart's own Service, with the annotations that people try on it."""
    service = copy.deepcopy(site.service)
    service["spec"]["ports"][0]["targetPort"] = HTTPS
    service["metadata"]["annotations"] |= {
        f"{PREFIX}backend-protocol": backend,
        f"{PREFIX}healthcheck-protocol": "http",
    }
    mismatched = LoadBalancer(site.processes, f"mismatched-{backend}", service, site.server)
    page = mismatched.request("/ui/")
    assert (page.status, page.text.strip(".\n")) == (400, THE_ERROR)
    assert not mismatched.target_is_healthy()


def test_the_grant_that_dns_needs_shows_the_catalog_to_anyone_until_its_policy_is_deleted(site):
    """Why `dns` is refused beside a load balancer, and the command that the refusal gives."""

    def put(path, **body):
        answer = site.server.as_root(path, method="PUT", body=json.dumps(body))
        assert answer.status == 200, answer.text

    def catalog():
        return json.loads(site.balancer.request("/v1/catalog/services").text)

    # As the chart's ACL Job does.
    policy = "anonymous-token-policy"
    put(
        "/v1/acl/policy",
        Name=policy,
        Rules='node_prefix "" {policy="read"}\nservice_prefix "" {policy="read"}',
    )
    put("/v1/acl/token/00000000-0000-0000-0000-000000000002", Policies=[{"Name": policy}])
    assert "consul" in catalog()

    _, [refusal] = ConsulSettings.inspect({"dns": {}, "ui": {"certificateArn": ARN}})
    environment = {
        "CONSUL_HTTP_ADDR": f"https://127.0.0.1:{site.server.ports[HTTPS]}",
        "CONSUL_CACERT": site.server.files / "ca.crt",
        "CONSUL_HTTP_TOKEN": site.server.token,
    }
    arguments = refusal.message.partition("run: consul ")[2].split()
    assert site.processes.start("revoke", [tool("consul"), *arguments], environment).wait(60) == 0
    assert catalog() == {}
