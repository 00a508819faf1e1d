"""The registered CronJob's own command, and the manual's steps for the CA, on three real servers."""

import os
import re
import ssl
import subprocess
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa

from components.consul.status_checks import checks
from tests.live.apiserver import apiserver
from tests.live.consul.datacenter import SECRETS, Datacenter, chart_ca, chart_leaf, is_trusted, served
from tests.live.consul.servers import HTTPS, request, trusting_anyone
from tests.live.processes import Processes, wait_until
from tests.live.tools import tool
from tests.support import manual
from tests.unit.components.consul.stack import installed

EXTEND_THE_CA = manual.block("guides/rotate-credentials.md", "sh", "openssl x509")
TEN_YEARS = 3650


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with apiserver(tmp_path_factory.mktemp("api"), controllers=False) as server:
        yield server


@pytest.fixture(scope="module")
def running(api, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("consul")) as processes:
        ca = chart_ca(TEN_YEARS)
        site = Datacenter(processes, api, installed({"datacenter": "eu1"}).plan, ca, chart_leaf(730, ca))
        assert site.servers[0].as_root("/v1/kv/colour", method="PUT", body="red").status == 200
        yield site


@pytest.fixture
def site(running):
    """Its certificate has 100 days left."""
    running.leadership()
    running.age(running.ca, chart_leaf(100, running.ca))
    return running


def days_left(certificate):
    return (certificate.not_valid_after_utc - datetime.now(UTC)).days


def advice(ended):
    symptom = f"Job consul/consul-renewal-1 has failed.\n{ended.message}"
    return " ".join(each.text for each in checks(None, None) if re.search(each.symptom, symptom, re.DOTALL))


def has_the_data(server):
    """A consistent read goes through the leader."""
    return server.as_root("/v1/kv/colour?raw&consistent").text == "red"


def restart(*servers):
    for server in servers:
        server.stop()
    for server in servers:
        server.start()


def is_shut_out(site, server):
    before = len(site.processes.log(server.name))
    restart(server)
    refusal = "bad certificate|certificate has expired"
    wait_until(lambda: re.search(refusal, site.processes.log(server.name)[before:]), "a refused handshake")
    return server.as_root("/v1/status/leader").text.strip() == '""'


def extend_the_ca(site):
    path = os.pathsep.join([str(tool("kubectl").parent), str(tool("openssl").parent), os.defpath])
    env = {"PATH": path, "HOME": site.processes.folder, "KUBECONFIG": site.api.kubeconfig}
    subprocess.run(["bash", "-c", EXTEND_THE_CA], env=env, check=True, timeout=60)
    site.sync()
    return x509.load_pem_x509_certificate(site.secret("consul-ca-cert")["tls.crt"])


def test_the_servers_serve_a_new_certificate_under_the_same_ca_and_keep_their_leader(site):
    old, leadership = served(site.servers[0]), site.leadership()
    ended = site.renew()
    assert ended.code == 0, ended.log

    (new,) = {served(server) for server in site.servers}
    assert (days_left(old), days_left(new)) == (99, 729)
    assert new.public_key() != old.public_key()
    assert new.serial_number != old.serial_number
    assert new.subject == old.subject
    assert all(each in list(new.extensions) for each in old.extensions)
    assert all(is_trusted(server, site.ca.certificate) for server in site.servers)
    assert site.leadership() == leadership
    assert not re.search(rf"{site.servers[0].token}|[A-Za-z0-9+/]{{40}}", ended.log), (
        "A secret is in the log."
    )

    assert site.renew() == (0, "Every server has a fresh certificate.\n")
    assert {served(server) for server in site.servers} == {new}

    follower = site.follower()
    restart(follower)  # Its connections are new, so both ends of each take the new certificate.
    wait_until(lambda: has_the_data(follower), "the server to rejoin")


def test_control_with_no_reload_they_serve_the_old_one_and_the_job_fails_until_it_can(site):
    old, token = served(site.servers[0]), site.secret("consul-bootstrap-token")
    site.put("consul-bootstrap-token", {"token": b"7c1d2e3f-4a5b-4c6d-8e7f-9a0b1c2d3e4f"})
    ended = site.renew()
    site.put("consul-bootstrap-token", token)
    assert days_left(x509.load_pem_x509_certificate((site.volume / "tls.crt").read_bytes())) == 729
    assert {served(server) for server in site.servers} == {old}
    assert ended.code == 1
    assert "403 Forbidden" in ended.message
    assert "did not reload" in advice(ended)

    assert site.renew().code == 0
    assert {days_left(served(server)) for server in site.servers} == {729}


def test_its_account_can_patch_that_secret_and_nothing_else(site):
    user = "system:serviceaccount:consul:consul-renewal"
    for method, path in ("GET", ""), ("GET", "/consul-ca-key"), ("PATCH", "/consul-ca-cert"):
        body = {"data": {}} if method == "PATCH" else None
        assert site.api.call(method, SECRETS + path, body, user)[0] == 403

    binding = site.api.get("rolebinding", "consul-renewal", "consul")
    site.api.kubectl("-n", "consul", "delete", "rolebinding", "consul-renewal")
    secret = f"{SECRETS}/consul-server-cert"
    wait_until(lambda: site.api.call("PATCH", secret, {"data": {}}, user)[0] == 403, "the right to go")
    ended = site.renew()
    site.api.apply([binding | {"metadata": {"name": "consul-renewal", "namespace": "consul"}}])
    wait_until(lambda: site.api.call("PATCH", secret, {"data": {}}, user)[0] == 200, "the right to return")
    assert ended.code == 1
    assert "403 Forbidden" in ended.message


def test_a_server_under_another_ca_is_not_sent_the_token(site):
    other = chart_ca(TEN_YEARS)
    site.store(other, chart_leaf(730, other))
    ended = site.renew()
    assert ended.code == 1
    assert "no answer" in ended.log
    assert "HTTP/" not in ended.log
    assert {days_left(served(server)) for server in site.servers} == {99}


def test_it_signs_with_an_rsa_ca_and_reaches_servers_that_demand_a_client_certificate(site):
    ca = chart_ca(TEN_YEARS, rsa.generate_private_key(65537, 2048))
    extra = site.processes.folder / "extra.json"
    extra.write_text('{"verify_incoming_https": true}')
    site.age(ca, chart_leaf(100, ca))
    with pytest.raises((ssl.SSLError, ConnectionError)):
        site.servers[0].as_root("/v1/status/leader")
    ended = site.renew()

    extra.write_text("{}")
    tls = trusting_anyone()
    tls.load_cert_chain(site.volume / "tls.crt", site.volume / "tls.key")
    for server in site.servers:
        request(server.ports[HTTPS], "/v1/agent/reload", tls=tls, method="PUT", token=server.token)
    assert ended.code == 0, ended.log
    assert all(days_left(served(each)) == 729 and is_trusted(each, ca.certificate) for each in site.servers)


def test_it_frees_an_upgrade_that_an_expired_certificate_has_stalled(site):
    site.age(site.ca, chart_leaf(-1, site.ca))
    assert not any(is_trusted(server, site.ca.certificate) for server in site.servers)
    (leader, _), follower = site.leadership(), site.follower()
    site.store(site.ca, chart_leaf(730, site.ca))  # The upgrade's hook, and then its first restart.
    site.sync()
    assert is_shut_out(site, follower)

    assert site.renew().code == 0
    assert all(is_trusted(server, site.ca.certificate) for server in site.servers)
    wait_until(lambda: has_the_data(follower), "the server to rejoin")
    assert site.leadership()[0] == leader


def test_servers_that_started_with_an_expired_certificate_recover_as_the_advice_says(site):
    site.age(site.ca, chart_leaf(-1, site.ca))
    restart(*site.servers)
    ended = site.renew()
    assert ended.code == 1, ended.log
    assert "Delete the pods" in advice(ended)
    for server in site.servers:
        restart(server)
    wait_until(lambda: all(map(has_the_data, site.servers)), "a leader")
    assert site.renew().code == 0


def test_the_end_of_the_ca_is_said_in_time_and_the_steps_put_it_off(site):
    site.age(chart_ca(181, site.ca.key), chart_leaf(730, site.ca))
    assert site.renew().code == 0
    old = chart_ca(179, site.ca.key)
    site.age(old, chart_leaf(100, old))
    ended = site.renew()
    assert ended.code == 1
    assert "Extend the CA" in advice(ended)
    assert {days_left(served(server)) for server in site.servers} == {729}

    new, follower = extend_the_ca(site), site.follower()
    assert days_left(new) == TEN_YEARS - 1
    assert site.renew().code == 0
    restart(follower)  # It has the new copy, and the others the old one.
    wait_until(lambda: has_the_data(follower), "the server to rejoin")
    assert all(is_trusted(server, ca) for server in site.servers for ca in (old.certificate, new))


def test_a_renewal_has_the_servers_read_the_extended_ca(site):
    old = chart_ca(-1, site.ca.key)
    site.age(old, chart_leaf(699, old))
    extend_the_ca(site)
    follower = site.follower()
    assert is_shut_out(site, follower), "The control: the others still have the old copy."
    assert site.renew().code == 0
    wait_until(lambda: has_the_data(follower), "the server to rejoin")


def test_an_ended_ca_shuts_out_clients_and_a_restarted_server_until_the_steps_are_taken(site):
    old = chart_ca(-1, site.ca.key)
    site.age(old, chart_leaf(730, old))
    assert not any(is_trusted(server, old.certificate) for server in site.servers)
    assert all(map(has_the_data, site.servers))
    assert is_shut_out(site, site.follower())
    assert "Extend the CA" in advice(site.renew())

    new = extend_the_ca(site)
    restart(*site.servers)
    wait_until(lambda: all(map(has_the_data, site.servers)), "a leader")
    assert all(is_trusted(server, new) for server in site.servers)
