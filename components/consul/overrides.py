"""What `consul.values` may not say, because the release would fail or disagree with what is built beside it.

Whether the result is secure in other ways is for the policy pack to judge.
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
    is_on,
    keeps_labels,
    own_variables,
    problem,
    require_enabled,
    require_value,
    stated_at,
    stays_text,
)
from ..base.problems import NOT_SHOWN, Problem
from .agent_config import OPEN_API
from .names import BOOTSTRAP_TOKEN, GOSSIP_KEY, SERVER_LABELS

_HOST_ACCESS = ("client.enabled", "connectInject.cni.enabled", "server.exposeGossipAndRPCPorts")
# The chart takes these as YAML inside a text: what that must hold, and an example.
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


def unworkable(values: Values) -> Iterator[Problem]:
    yield from require_enabled(
        values, "leaves the servers with no volumes. Remove it.", "server.storageClass"
    )
    yield from require_value(values, "global.tls.verify", True, "lets any host pose as a server. Remove it.")
    own_ca, own_key, own_leaf = (
        is_on(values, f"{path}.secretName")
        for path in ("global.tls.caCert", "global.tls.caKey", "server.serverCert")
    )
    if own_ca and not (own_key or own_leaf):
        yield problem(
            values,
            "global.tls.caCert.secretName",
            "names a CA that signs nothing, so the servers would not trust one another. Add "
            "global.tls.caKey or server.serverCert.",
        )
    if own_leaf and not own_ca:
        yield problem(values, "server.serverCert.secretName", "needs its CA. Add global.tls.caCert.")
    message = "needs kinds that EKS does not have. Remove it."
    yield from forbid(values, message, "global.enablePodSecurityPolicies", "global.openshift.enabled")


def without_servers(values: Values, servers: int) -> Iterator[Problem]:
    follows_global = stated_at(values, "server.enabled") in (UNSET, "-")
    yield from require_enabled(values, _NO_SERVERS, "global.enabled" if follows_global else "server.enabled")
    yield from forbid(values, _NO_SERVERS, "externalServers.enabled")
    message = (
        f"is not the {servers} servers that run, so no leader is ever elected. Remove it and set servers."
    )
    yield from allow_only(values, "server.bootstrapExpect", servers, message)


def evicting_the_majority(values: Values, servers: int) -> Iterator[Problem]:
    if servers == 1:
        return
    message = "lets a roll of the nodes evict the servers that Consul needs for a majority. Remove it."
    yield from require_enabled(values, message, "server.disruptionBudget.enabled")
    path = "server.disruptionBudget.maxUnavailable"
    if stated := re.fullmatch(r"(\d+)(%?)", str(stated_at(values, path))):
        at_once = math.ceil(int(stated[1]) * servers / 100) if stated[2] else int(stated[1])
        if at_once > max((servers - 1) // 2, 1):
            yield problem(values, path, message)


def with_other_keys(values: Values) -> Iterator[Problem]:
    for path, ours, harm, secret in (
        ("global.gossipEncryption", GOSSIP_KEY, "leaves gossip without this stack's key", "consulGossipKey"),
        (
            "global.acls.bootstrapToken",
            BOOTSTRAP_TOKEN,
            "drops this stack's root token, and with none the first caller who asks gets one",
            "consulBootstrapToken",
        ),
    ):
        if changed := [key for key in ours if stated_at(values, f"{path}.{key}") not in (UNSET, ours[key])]:
            yield problem(values, f"{path}.{changed[0]}", f"{harm}. Remove it, and set the secret {secret}.")
    yield from forbid(
        values,
        "fails beside the keys that this stack supplies. Remove it.",
        "global.gossipEncryption.autoGenerate",
        "global.secretsBackend.vault.enabled",
    )
    names = r"GOSSIP_KEY|ACL_BOOTSTRAP_TOKEN|ADVERTISE_IP|CONSUL_(LOCAL_CONFIG|CACERT|HTTP_\w+)"
    yield from own_variables(values, "server.extraEnvironmentVars", names)


def misshapen(values: Values) -> Iterator[Problem]:
    yield from stays_text(values, _QUOTED)
    for path, value in walk(values):
        name = str(path[-1])
        if name in (*_TEXT_BLOCKS, "extraConfig", "resources") and (repeated := _repeated_key(value)):
            yield Problem(("values", *path), NOT_SHOWN, f"{repeated}.")
        # Under these two the chart takes real YAML.
        elif name in _TEXT_BLOCKS and value and not {"extraContainers", "managedGatewayClass"} & set(path):
            shape, example = _TEXT_BLOCKS[name]
            if not _holds(value, shape):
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


def _holds(text: object, shape: type) -> bool:
    if not isinstance(text, str):
        return False
    try:
        return "{{" in text or isinstance(yaml.safe_load(checked(text)), shape | None)
    except (yaml.YAMLError, ValueError):
        return False


def beyond_pod_security(values: Values, level: str) -> Iterator[Problem]:
    message = "adds pods that use the host, which the namespace would refuse. Set podSecurity: privileged."
    socket = "global.metrics.datadog.dogstatsd"
    on_a_socket = stated_at(values, f"{socket}.socketTransportType") in (UNSET, "UDS")
    if level != "privileged" and on_a_socket and is_on(values, "global.metrics.datadog.enabled"):
        fix = "mounts a socket of the host, which the namespace would refuse. Set socketTransportType: UDP."
        yield from forbid(values, fix, f"{socket}.enabled")
    for path in _HOST_ACCESS:
        if level != "privileged" and is_on(values, path):
            yield problem(values, path, message)
    if level == "restricted":
        message = "adds a container that the namespace would refuse. Set podSecurity: baseline."
        yield from forbid(values, message, "prometheus.enabled", "server.snapshotAgent.enabled")


def contradicting(values: Values, *, datacenter: str, servers: int) -> Iterator[Problem]:
    yield from require_value(
        values, "global.datacenter", datacenter, "has a setting. Remove it and set datacenter."
    )
    yield from require_value(values, "server.replicas", servers, "has a setting. Remove it and set servers.")
    for path in ("nameOverride", "fullnameOverride", "global.name"):
        yield from require_value(values, path, "consul", RENAMES)
    for path in ("global.extraLabels", "server.extraLabels"):
        yield from keeps_labels(values, path, SERVER_LABELS)


def deleting_volumes(values: Values) -> Iterator[Problem]:
    for moment in ("whenDeleted", "whenScaled"):
        path = f"server.persistentVolumeClaimRetentionPolicy.{moment}"
        yield from allow_only(
            values, path, "Retain", "deletes claims that deletionProtection keeps. Remove it."
        )


def unsafe_for_ui(values: Values) -> Iterator[Problem]:
    yield from require_value(
        values, "ui.enabled", True, "leaves nothing to serve. Remove it, or the ui section."
    )
    yield from require_value(values, "global.tls.enabled", True, "closes the UI's TLS port. Remove it.")
    yield from require_value(values, "global.acls.manageSystemACLs", True, f"{OPEN_API}. Remove it.")


def unsafe_for_load_balancer(values: Values, *, https_only: bool) -> Iterator[Problem]:
    yield from require_value(
        values, "global.tls.httpsOnly", https_only, "follows ui.mode. Remove it and set that."
    )
    yield from require_value(
        values,
        "dns.enabled",
        False,
        "lets callers with no token list every node and service through the load balancer. Remove it.",
    )
    if is_on(values, "ui.service.enabled") and stated_at(values, "ui.service.type") == "LoadBalancer":
        yield problem(
            values,
            "ui.service.type",
            "adds a second load balancer that sends decrypted traffic to the TLS port. Remove ui.service.",
        )
