"""Consul"""

import re
from collections.abc import Iterator

from ..field import Field
from ..models.explanations import explained
from ..models.load_balancers import SERVICE, LoadBalancer, aws_load_balancer, is_exposed, target_port
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

CHART = "chart/consul"
HTTP, HTTPS = "8500", "8501"
_PORTS = {"http": HTTP, "https": HTTPS, HTTP: HTTP, HTTPS: HTTPS}
_PATHS_WITHOUT_TOKEN = ("/", "/ui/", "/v1/status/leader", "/v1/status/peers")
# Agent options that undo what the chart sets, each with its harmful value.
_OPENS_API = {
    "acl.enabled": "false",
    "acl.default_policy": "allow",
    "acl.down_policy": "allow",
    "acl_default_policy": "allow",
}
_SKIPS_VERIFICATION = {
    f"{section}verify_{what}": "false"
    for section in ("", "tls.defaults.", "tls.internal_rpc.")
    for what in ("outgoing", "server_hostname")
} | {"tls.internal_rpc.verify_incoming": "false", "verify_incoming_rpc": "false"}
_SKIPS_GOSSIP_KEY = {"encrypt_verify_incoming": "false", "encrypt_verify_outgoing": "false"}
_BREAKS_LOAD_BALANCER = {
    "verify_incoming": "true",
    "verify_incoming_https": "true",
    "tls.https.verify_incoming": "true",
    "tls.defaults.verify_incoming": "true",
    "tls.https.tls_min_version": "tlsv1_3",
    "tls.defaults.tls_min_version": "tlsv1_3",
}
_RUNS_COMMANDS = {
    "enable_script_checks": "true",
    "enable_local_script_checks": "true",
    "disable_remote_exec": "false",
}
_CHECKED = {*_OPENS_API, *_SKIPS_VERIFICATION, *_SKIPS_GOSSIP_KEY, *_BREAKS_LOAD_BALANCER, *_RUNS_COMMANDS}
# Options that tune an agent, and neither admit anyone nor hold a key.
_TUNING = re.compile(
    r"(log|raft|leave|skip_leave|reconnect|session|check|discovery|server_rejoin)_.*|acl\.\w+_ttl|recursors"
    r"|(autopilot|cache|dns_config|gossip_[lw]an|limits|locality|node_meta|performance|rpc|telemetry)\..*"
    r"|disable_(update_check|anonymous_signature|coordinates)|use_streaming_backend|ui_config\..*"
    r"|.*\.tls_min_version|http_config\.(block_endpoints|response_headers\..*)"
)


@rule(CHART, unknown="refuse")
def consul_tls(release: Resource) -> Findings:
    """Consul's servers use TLS, verify one another, and trust the CA that signs their certificates."""
    tls = release["values.global.tls"]
    if not tls["enabled"].flag():
        yield tls["enabled"].problem("is off, the chart's default. Set it to true.")
    if not tls["verify"].switch(default=True):
        yield tls["verify"].problem("lets any host pose as a server. Remove it.")
    signer = tls["caKey.secretName"] or release["values.server.serverCert.secretName"]
    if tls["caCert.secretName"] and not signer and _runs_servers(release):
        yield tls["caCert"].problem(
            "names a CA that does not sign the servers' certificates. Add caKey or server.serverCert."
        )
    yield from _harmful_options(release, _SKIPS_VERIFICATION, "turns verification off")


@rule(CHART, unknown="refuse")
def consul_acls(release: Resource) -> Findings:
    """Consul's ACLs are on, and deny by default."""
    if not (managed := release["values.global.acls.manageSystemACLs"]).flag():
        yield managed.problem("is off, so every caller is an administrator. Set it to true.")
    yield from _harmful_options(release, _OPENS_API, "opens the API to callers with no token")


@rule(CHART, unknown="refuse")
def consul_gossip(release: Resource) -> Findings:
    """Consul's gossip traffic is encrypted."""
    gossip = release["values.global.gossipEncryption"]
    has_key = gossip["autoGenerate"].flag() or (gossip["secretName"] and gossip["secretKey"])
    if not has_key and _runs_servers(release):
        yield gossip.problem("is off. Set secretName and secretKey, or autoGenerate.")
    yield from _harmful_options(release, _SKIPS_GOSSIP_KEY, "allows gossip without the key")


@rule(CHART)
def consul_agent_options(release: Resource) -> Findings:
    """Consul's agents have script checks and remote execution off, and no default ACL token. Any other option
    in `extraConfig` that is not known to be harmless gets a warning."""
    yield from _harmful_options(release, _RUNS_COMMANDS, "lets commands be run on the agents")
    for agents in (release["values.server"], release["values.client"]):
        for name, option in _leaves(agents["extraConfig"].json(), ""):
            if name in ("acl.tokens.default", "acl_token"):
                yield option.problem("gives its rights to every caller without a token. Remove it.")
            elif name not in _CHECKED and not _TUNING.fullmatch(name):
                yield option.warning("is not known to be harmless. Check that it admits nobody new.")
        for volume in agents["extraVolumes"]:
            if volume["load"].switch(default=False):
                yield volume["load"].warning("adds config that the pack cannot read. Move it to extraConfig.")


@rule(CHART)
def consul_servers_start(release: Resource) -> Findings:
    """Consul's servers can start: they have a storage class, and the Helm hooks that write their Secrets are
    not turned off."""
    values = release["values"]
    if _runs_servers(release) and not values["server.storageClass"]:
        yield values["server.storageClass"].problem("is not set, and EKS has no default class. Name one.")
    own_certificate = values["server.serverCert.secretName"] or not values["global.tls.enabled"]
    if values["global.gossipEncryption.autoGenerate"] or not own_certificate:
        for switch in filter(Field.flag, (release["disableWebhooks"], release["disableCRDHooks"])):
            yield switch.problem("skips the Jobs that write the certificates and the gossip key. Remove it.")


@stack_rule()
def consul_hooks_run(stack: Stack) -> Findings:
    """Consul's chart is not installed as a `helm.v4.Chart`, which skips the Helm hooks that write its
    Secrets."""
    for servers in stack.of("apps/StatefulSet"):
        if "helm.sh/v4:Chart$" not in servers.urn or servers["metadata.labels.chart"].text() != "consul-helm":
            continue
        name = servers["metadata.name"].text().removesuffix("-server")
        for _, field in servers["spec.template.spec"].walk():
            secret = field.known_text()
            generated = secret in (f"{name}-server-cert", f"{name}-gossip-encryption-key")
            if generated and not stack.secret_owners(secret):
                yield field.problem("names a Secret that only a hook writes. Use helm.v3.Release.")


@stack_rule()
def consul_enough_nodes(stack: Stack) -> Findings:
    """The stack's node groups have a node for each Consul server, because the chart never puts two servers on
    one node."""
    groups = stack.of("aws:eks/nodeGroup:NodeGroup")
    entries = stack.of("aws:eks/accessEntry:AccessEntry")
    others_join = any(entry["type"].known_text() not in ("", "STANDARD") for entry in entries)
    for release in stack.of(CHART) if groups else ():
        server = release["values.server"]
        usable = [group for group in groups if server["tolerations"] or not _is_tainted(group)]
        nodes = sum(group["scalingConfig.desiredSize"].number(default=1000) for group in usable)
        if _runs_servers(release) and server["affinity"].absent and server["replicas"].number(1) > nodes:
            message = "is more than there are nodes. Add nodes, or lower it."
            yield explained(
                server["replicas"], message, "an access entry admits other nodes" if others_join else ""
            )


@rule(CHART, unknown="refuse")
def consul_chart_not_exposed(release: Resource) -> Findings:
    """The Services of Consul's chart are not exposed outside the cluster, because the chart does not let you
    choose their target ports."""
    values = release["values"]
    kind = values["ui.service.type"]
    if _switched_on(values["ui.service.enabled"], True) and kind.text() in ("LoadBalancer", "NodePort"):
        yield kind.problem(
            "exposes the chart's Service, which sends 443 to the TLS port even after a load balancer has "
            "decrypted it. Set ui.service.enabled to false, and write a Service of your own."
        )
    exposed = values["server.exposeService"]
    enabled = _switched_on(exposed["enabled"], bool(values["global.adminPartitions.enabled"]))
    if enabled and exposed["type"].text() != "ClusterIP":
        yield exposed.problem("puts every server port on a load balancer. Set enabled to false.")


@rule(SERVICE, unknown="refuse")
def consul_ui_backend(service: Resource) -> Findings:
    """A load balancer for Consul's UI terminates TLS. It then connects with TLS to port 8501, or with plain
    HTTP to port 8500."""
    if not (balancer := _consul_balancer(service)):
        return
    if not (certificate := balancer.annotation("ssl-cert")):
        yield certificate.problem("is not set, so the listener has no TLS. Name an ACM certificate.")
    protocol = balancer.annotation("backend-protocol")
    for target in map(target_port, service["spec.ports"]):
        port = _PORTS.get(target.text())
        if port is None:
            yield target.problem("is not a port of Consul's UI. Use 8501 for TLS, or 8500 for plain HTTP.")
        elif port == HTTPS and protocol.text() != "ssl":
            yield protocol.problem("must be exactly ssl, or plain HTTP reaches the TLS port 8501. Set it.")
        elif port == HTTP and protocol.text("tcp") != "tcp":
            yield protocol.problem("must be tcp for the plain HTTP port 8500. Set it.")
        if port == HTTP and (alpn := balancer.annotation("alpn-policy")).text().startswith("HTTP2"):
            yield alpn.problem("offers HTTP/2, which Consul speaks only over TLS. Remove it.")
    attributes = balancer.annotation("target-group-attributes")
    if "proxy_protocol_v2.enabled=true" in attributes.text().replace(" ", "").lower():
        yield attributes.problem("sends a PROXY header, which Consul cannot read. Remove that attribute.")
    for name in ("proxy-protocol", "proxy-protocol-per-target-group"):
        if header := balancer.annotation(name):
            yield header.problem("sends a PROXY header, which Consul cannot read. Remove it.")


@rule(SERVICE)
def consul_ui_health_check(service: Resource) -> Findings:
    """The health check of a load balancer for Consul's UI uses the protocol that its port serves, and a path
    that needs no ACL token."""
    if not (balancer := _consul_balancer(service)):
        return
    protocol, path = balancer.annotation("healthcheck-protocol"), balancer.annotation("healthcheck-path")
    if protocol.text("tcp").lower() == "tcp":
        return
    check_port = balancer.annotation("healthcheck-port").text()
    for port in {check_port} if check_port in (HTTP, HTTPS) else _target_ports(service):
        if protocol.text().lower() != (expected := "https" if port == HTTPS else "http"):
            yield protocol.problem(f"does not match port {port}. Set it to {expected}.")
    if path.text("/") not in _PATHS_WITHOUT_TOKEN:
        yield path.problem("needs a token, so no target is healthy. Use /v1/status/leader.")


@stack_rule()
def consul_ui_matches_release(stack: Stack) -> Findings:
    """A Service for Consul's UI selects the servers of a release in the stack, and targets a port that they
    listen on."""
    releases = stack.of(CHART)
    for service in filter(_selects_consul, stack.of(SERVICE) if releases else ()):
        if not _releases_for(stack, service):
            yield service["spec.selector.release"].problem(
                "matches no release in this namespace. Give the Release a fixed name, and select that."
            )
    for release in releases:
        tls = release["values.global.tls"]
        services = _services_for(stack, release)
        ports = {port for service in services for port in _target_ports(service)}
        if HTTPS in ports and not tls["enabled"].flag():
            yield tls["enabled"].problem("is off, but a Service targets port 8501. Set it to true.")
        https_only = tls["enabled"].flag() and tls["httpsOnly"].switch(default=True)
        if HTTP in ports and https_only:
            yield tls["httpsOnly"].problem("closes port 8500, which a Service targets. Target 8501 instead.")
        if any(map(aws_load_balancer, services)):
            if ports == {HTTPS} and tls["enabled"].flag() and not https_only:
                yield tls["httpsOnly"].problem(
                    "opens cleartext port 8500, which no Service targets. Remove it."
                )
            yield from _harmful_options(release, _BREAKS_LOAD_BALANCER, "fails the load balancer's handshake")
        elif tls["enabled"].flag() and not https_only and HTTP not in ports:
            yield tls["httpsOnly"].warning("opens cleartext port 8500 to every pod. Remove it.")


@stack_rule()
def consul_ui_needs_token(stack: Stack) -> Findings:
    """If Consul is behind a load balancer, a caller without an ACL token can neither list the catalog nor
    claim the bootstrap token."""
    for release in stack.of(CHART):
        values = release["values"]
        exposed = [service for service in _services_for(stack, release) if is_exposed(service)]
        balanced = any(map(aws_load_balancer, exposed)) or values["ui.ingress.enabled"].switch(default=False)
        if (exposed or balanced) and not (token := values["global.acls.bootstrapToken.secretName"]):
            yield token.problem("is not set, so the first caller gets the root token. Supply one.")
        mesh_default = values["connectInject.transparentProxy.defaultEnabled"].switch(default=True)
        if balanced and _switched_on(values["dns.enabled"], mesh_default):
            yield values["dns.enabled"].problem("lets anyone list every node and service. Set it to false.")


def _is_tainted(group: Resource) -> bool:
    return any(taint["effect"].text() != "PREFER_NO_SCHEDULE" for taint in group["taints"])


def _switched_on(switch: Field, default: bool) -> bool:
    """The chart's switches default to "-", which follows another value."""
    return default if switch.text() == "-" else switch.switch(default)


def _runs_servers(release: Resource) -> bool:
    values = release["values"]
    return _switched_on(values["server.enabled"], values["global.enabled"].switch(default=True))


def _harmful_options(release: Resource, harmful: dict[str, str], harm: str) -> Findings:
    for config in (release["values.server.extraConfig"], release["values.client.extraConfig"]):
        for name, option in _leaves(config.json(), ""):
            if name in harmful and option.text().lower() == harmful[name]:
                yield option.problem(f"{harm}. Remove it.")


def _leaves(block: Field, name: str) -> Iterator[tuple[str, Field]]:
    # Consul ignores the case of keys, and accepts a list of one for a block.
    for item in block:
        if not item.is_mapping:
            yield name, item
        for key, child in item.items():
            yield from _leaves(child, f"{name}.{key.lower()}".lstrip("."))


def _selects_consul(service: Resource) -> bool:
    selector = service["spec.selector"]
    if selector["app"].known_text() == "consul":
        return selector["component"].known_text() in ("", "server")
    # With nameOverride, only the ports and the chart's other labels identify it.
    ports = (target_port(port).known_text() for port in service["spec.ports"])
    return selector["component"].known_text() == "server" and not {HTTP, HTTPS}.isdisjoint(ports)


def _consul_balancer(service: Resource) -> LoadBalancer | None:
    return aws_load_balancer(service) if _selects_consul(service) else None


def _target_ports(service: Resource) -> list[str]:
    targets = (target_port(port).text() for port in service["spec.ports"])
    return sorted({_PORTS[target] for target in targets if target in _PORTS})


def _releases_for(stack: Stack, service: Resource) -> list[Resource]:
    name = service["spec.selector.release"].text()
    return [
        release
        for release in stack.of(CHART)
        if release.shares_namespace(service) and name in ("", release["name"].text())
    ]


def _services_for(stack: Stack, release: Resource) -> list[Resource]:
    services = filter(_selects_consul, stack.of(SERVICE))
    return [service for service in services if release in _releases_for(stack, service)]
