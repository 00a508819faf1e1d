"""What `consul.values` may not say, because the release would fail or disagree with what is built beside it.

Whether the result is secure in other ways is for the policy pack to check.
"""

import math
import re
from collections.abc import Iterator

import yaml

from eks_platform_core.keys import Key, walk
from eks_platform_core.yaml_reader import RepeatedKey, checked

from ..base.helm.values import (
    RENAMES,
    UNSET,
    Values,
    allow_only,
    forbid,
    forbid_env_vars,
    forbid_selector_labels,
    forbid_yaml_injection,
    is_on,
    override_at,
    parsed,
    problem,
    require_enabled,
    require_value,
)
from ..base.problems import NOT_SHOWN, Problem
from .agent_config import OPEN_API
from .names import BOOTSTRAP_TOKEN, GOSSIP_KEY, SERVER_LABELS

_HOST_ACCESS = ("client.enabled", "connectInject.cni.enabled", "server.exposeGossipAndRPCPorts")
# The chart takes these as YAML in a string. Each has the type that it must parse to, and an example.
_TEXT_BLOCKS: dict[str, tuple[type, str]] = {
    "additionalSpec": (dict, "sessionAffinity: ClientIP"),
    "affinity": (dict, "nodeAffinity: {...}"),
    "agentAnnotations": (dict, "example.com/name: text"),
    "annotations": (dict, "example.com/name: text"),
    "namespaceSelector": (dict, "matchLabels: {mesh: on}"),
    "nodeSelector": (dict, "pool: consul"),
    "tolerations": (list, "- {key: consul, operator: Exists}"),
    "topologySpreadConstraints": (list, "- {maxSkew: 1, ...}"),
    "updateStrategy": (dict, "type: OnDelete"),
}
_QUOTED = (
    rf"\b({'|'.join(_TEXT_BLOCKS)}|extraConfig|additionalConfig|customExporterConfig|extraContainers"
    r"|extraEnvironmentVars|trustedCAs|dashboardURLTemplates|snapshotAgent\.caCert)\b"
    r"|^(server|client|meshGateway)\.resources$"
)
_NO_SERVERS = "leaves no servers, and their volumes go with them. Remove it, or the whole consul section."


def install_problems(values: Values) -> Iterator[Problem]:
    message = "leaves the servers with no volumes. Remove it."
    yield from require_enabled(values, message, "server.storageClass")
    yield from require_value(values, "global.tls.verify", True, "lets any host pose as a server. Remove it.")
    has_ca, has_ca_key, has_leaf = (
        is_on(values, f"{path}.secretName")
        for path in ("global.tls.caCert", "global.tls.caKey", "server.serverCert")
    )
    if has_ca and not (has_ca_key or has_leaf):
        message = (
            "names a CA that signs nothing, so the servers would not trust one another. Add "
            "global.tls.caKey or server.serverCert."
        )
        yield problem(values, "global.tls.caCert.secretName", message)
    if has_leaf and not has_ca:
        yield problem(values, "server.serverCert.secretName", "needs its CA. Add global.tls.caCert.")
    message = "needs kinds that EKS does not have. Remove it."
    yield from forbid(values, message, "global.enablePodSecurityPolicies", "global.openshift.enabled")


def server_problems(values: Values, servers: int) -> Iterator[Problem]:
    follows_global = override_at(values, "server.enabled") in (UNSET, "-")
    yield from require_enabled(values, _NO_SERVERS, "global.enabled" if follows_global else "server.enabled")
    yield from forbid(values, _NO_SERVERS, "externalServers.enabled")
    message = (
        f"is not the {servers} servers that run, so no leader is ever elected. Remove it and set servers."
    )
    yield from allow_only(values, "server.bootstrapExpect", servers, message)


def disruption_budget_problems(values: Values, servers: int) -> Iterator[Problem]:
    if servers == 1:
        return
    message = "lets a roll of the nodes evict the servers that Consul needs for a majority. Remove it."
    yield from require_enabled(values, message, "server.disruptionBudget.enabled")
    path = "server.disruptionBudget.maxUnavailable"
    if match := re.fullmatch(r"(\d+)(%?)", str(override_at(values, path))):
        unavailable = math.ceil(int(match[1]) * servers / 100) if match[2] else int(match[1])
        if unavailable > max((servers - 1) // 2, 1):
            yield problem(values, path, message)


def credential_problems(values: Values) -> Iterator[Problem]:
    token_harm = "drops this stack's root token, and with none the first caller who asks gets one"
    for path, credential, harm in (
        ("global.gossipEncryption", GOSSIP_KEY, "leaves gossip without this stack's key"),
        ("global.acls.bootstrapToken", BOOTSTRAP_TOKEN, token_harm),
    ):
        for key, expected in credential.reference.items():
            if override_at(values, f"{path}.{key}") not in (UNSET, expected):
                message = f"{harm}. Remove it, and set the secret {credential.config_key}."
                yield problem(values, f"{path}.{key}", message)
                break
    paths = ("global.gossipEncryption.autoGenerate", "global.secretsBackend.vault.enabled")
    yield from forbid(values, "fails beside the keys that this stack supplies. Remove it.", *paths)
    names = r"GOSSIP_KEY|ACL_BOOTSTRAP_TOKEN|ADVERTISE_IP|CONSUL_(LOCAL_CONFIG|CACERT|HTTP_\w+)"
    yield from forbid_env_vars(values, "server.extraEnvironmentVars", names)


def shape_problems(values: Values) -> Iterator[Problem]:
    yield from forbid_yaml_injection(values, _QUOTED)
    for path, value in walk(values):
        name = str(path[-1])
        if name in (*_TEXT_BLOCKS, "extraConfig", "resources") and (repeated := _repeated_key(value)):
            yield Problem(("values", *path), NOT_SHOWN, f"{repeated}.")
        # Under these two the chart takes real YAML.
        elif name in _TEXT_BLOCKS and value and not {"extraContainers", "managedGatewayClass"} & set(path):
            shape, example = _TEXT_BLOCKS[name]
            if not _parses_as(value, shape):
                kind = "a list" if shape is list else "a mapping"
                message = f'must be {kind} inside a text for this chart. Write it like {name}: "{example}".'
                yield Problem(("values", *path), NOT_SHOWN, message)
        elif isinstance(value, str) and re.search(r'"|\n.', value) and _is_pasted_into_json(path):
            message = "is pasted into the agents' JSON as it is. Write it on one line, with no quote."
            yield Problem(("values", *path), NOT_SHOWN, message)


def _is_pasted_into_json(path: Key) -> bool:
    quoted = re.search(_QUOTED, ".".join(map(str, path))) and "dashboardURLTemplates" not in path
    return path[0] in ("global", "server", "ui") and not quoted


def _repeated_key(text: object) -> RepeatedKey | None:
    try:
        checked(text if isinstance(text, str) and "{{" not in text else "")
    except yaml.YAMLError as error:
        return error if isinstance(error, RepeatedKey) else None
    return None


def _parses_as(text: object, shape: type) -> bool:
    return isinstance(text, str) and ("{{" in text or isinstance(parsed(text), shape | None))


def pod_security_problems(values: Values, level: str) -> Iterator[Problem]:
    if level == "privileged":
        return
    statsd = "global.metrics.datadog.dogstatsd"
    uses_socket = override_at(values, f"{statsd}.socketTransportType") in (UNSET, "UDS")
    if uses_socket and is_on(values, "global.metrics.datadog.enabled"):
        fix = "mounts a socket of the host, which the namespace would refuse. Set socketTransportType: UDP."
        yield from forbid(values, fix, f"{statsd}.enabled")
    message = "adds pods that use the host, which the namespace would refuse. Set podSecurity: privileged."
    yield from (problem(values, path, message) for path in _HOST_ACCESS if is_on(values, path))
    if level == "restricted":
        message = "adds a container that the namespace would refuse. Set podSecurity: baseline."
        yield from forbid(values, message, "prometheus.enabled", "server.snapshotAgent.enabled")


def settings_conflicts(values: Values, *, datacenter: str, servers: int) -> Iterator[Problem]:
    message = "has a setting. Remove it and set datacenter."
    yield from require_value(values, "global.datacenter", datacenter, message)
    yield from require_value(values, "server.replicas", servers, "has a setting. Remove it and set servers.")
    for path in ("nameOverride", "fullnameOverride", "global.name"):
        yield from require_value(values, path, "consul", RENAMES)
    for path in ("global.extraLabels", "server.extraLabels"):
        yield from forbid_selector_labels(values, path, SERVER_LABELS)


def volume_retention_problems(values: Values) -> Iterator[Problem]:
    message = "deletes claims that deletionProtection keeps. Remove it."
    for key in ("whenDeleted", "whenScaled"):
        yield from allow_only(values, f"server.persistentVolumeClaimRetentionPolicy.{key}", "Retain", message)


def ui_problems(values: Values) -> Iterator[Problem]:
    message = "leaves nothing to serve. Remove it, or the ui section."
    yield from require_value(values, "ui.enabled", True, message)
    yield from require_value(values, "global.tls.enabled", True, "closes the UI's TLS port. Remove it.")
    yield from require_value(values, "global.acls.manageSystemACLs", True, f"{OPEN_API}. Remove it.")


def load_balancer_problems(values: Values, *, https_only: bool) -> Iterator[Problem]:
    message = "follows ui.mode. Remove it and set that."
    yield from require_value(values, "global.tls.httpsOnly", https_only, message)
    message = "lets callers with no token list every node and service through the load balancer. Remove it."
    yield from require_value(values, "dns.enabled", False, message)
    if is_on(values, "ui.service.enabled") and override_at(values, "ui.service.type") == "LoadBalancer":
        message = (
            "adds a second load balancer that sends decrypted traffic to the TLS port. Remove ui.service."
        )
        yield problem(values, "ui.service.type", message)
