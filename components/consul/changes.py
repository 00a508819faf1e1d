"""Changes to a deployed Consul that the guard refuses."""

import base64
import hashlib
from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.wire import RELEASE

from ..base.checks.change import Change, DeletesData, Destructive, Impossible
from ..base.checks.context import CheckContext
from ..base.settings.config_commands import set_secret
from ..load_balancer.changes import leftover_attributes
from ..load_balancer.service import PREFIX
from .names import BACKUP_CHILD, BOOTSTRAP_TOKEN, GOSSIP_KEY, UI_CHILD
from .services import load_balancer_service
from .settings import ConsulSettings
from .values import chart_values

_OLD_NAME = "the servers' data and certificates carry the old name. Set it back."
_CLAIMS = "a StatefulSet cannot change its claims"
_SPLIT = "restarts the servers one by one, and those that have it cannot talk to those that have not."
_UNKNOWN_TOKEN = "fails unless Consul knows that token."
_NEW_KEY = "running servers ignore it, so a new one cannot join. Rotate it with consul keyring first."
_NEW_TOKEN = "Consul keeps the old one, and the chart's ACL Job fails. Create it as a management token first."
# Each row holds the kind of change, the setting if any, the Helm path, the chart's default and the reason.
_VALUES: tuple[tuple[type[Change], str | None, str, object, str], ...] = (
    (Impossible, None, "global.domain", "consul", _OLD_NAME),
    (Impossible, "storage", "server.storage", "10Gi", f"{_CLAIMS}; kubectl can resize each. Set it back."),
    (Impossible, None, "server.storageClass", "none", f"{_CLAIMS}. Set it back."),
    (Destructive, None, "global.tls.enabled", "off", _SPLIT),
    (Destructive, None, "global.tls.caCert.secretName", "the chart's CA", _SPLIT),
    (Destructive, None, "global.gossipEncryption.secretName", "none", _SPLIT),
    (Destructive, None, "server.ports.serflan.port", 8301, _SPLIT),
    (Destructive, None, "global.acls.bootstrapToken.secretName", "none", _UNKNOWN_TOKEN),
)


def check_removal(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    deployed = context.deployed.of("consul")
    if settings is None and deployed.one(RELEASE):
        message = "deletes the servers, their data and their keys."
        protected = context.deployed.protects(deployed.one("Namespace"))
        yield DeletesData("consul", "installed", "removed", message, protected)


def check_servers(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    release = context.deployed.of("consul").one(RELEASE)
    if settings is None or release is None:
        return
    old = release["values"]
    new = chart_values(settings, storage_class=context.storage_class, keep_volumes=True)
    for kind, key, path, default, message in _VALUES:
        # The state holds every number as a float.
        before, after = (str(at(values, path) or default).removesuffix(".0") for values in (old, new))
        if before != after:
            from_cluster = path == "server.storageClass" and not at(settings.values, path)
            if from_cluster and context.on_existing_cluster:
                yield kind("cluster.existing.storageClass", before, after, message)
            else:
                yield kind(f"consul.{key}" if key else f"consul.values.{path}", before, after, message)

    if not at(old, "dns.enabled"):
        return
    old_ip, new_ip = at(old, "dns.clusterIP"), at(new, "dns.clusterIP")
    if not at(new, "dns.enabled"):
        message = (
            "the chart never takes back what DNS needed, so callers with no token can still read the "
            "catalog. Afterwards run: consul acl policy delete -name anonymous-token-policy."
        )
        yield Destructive("consul.dns", "enabled", "removed", message)
    elif new_ip and new_ip != old_ip:
        message = "a Service cannot change its address. Remove dns in an earlier run."
        yield Impossible("consul.dns.clusterIp", old_ip or "any", new_ip, message)


def check_majority(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    """The chart stops the surplus servers all at once, and those that stay must still elect a leader."""
    release = context.deployed.of("consul").one(RELEASE)
    if settings is None or release is None:
        return
    old = int(at(release, "values.server.replicas") or 1)
    if settings.servers < (needed := old // 2 + 1):
        fix = (
            f"Deploy {old - 2} first."
            if old - 2 >= needed
            else "Set it back. For fewer, restore a snapshot into a new Consul."
        )
        message = f"leaves fewer than the {needed} that elect a leader, and none ever returns. {fix}"
        yield Impossible("consul.servers", str(old), str(settings.servers), message)


def check_credentials(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    deployed = context.deployed.of("consul")
    if settings is None or deployed.one(RELEASE) is None:
        return
    for credential, consequence in (GOSSIP_KEY, _NEW_KEY), (BOOTSTRAP_TOKEN, _NEW_TOKEN):
        key, child, field = credential.config_key, credential.child, credential.secret_key
        secret, new = deployed.one("Secret", child), context.secrets.get(key, "").strip()
        if secret is None or (not new and deployed.one("RandomPassword", child)):
            continue
        encoded = at(secret, f"data.{field}") or ""
        old = at(secret, f"stringData.{field}") or base64.b64decode(encoded).decode()
        if not new:
            message = f"a generated one would not work. Run: {set_secret(key)}"
            yield Impossible(key, _fingerprint(old), "not set", message)
        elif old != new:
            yield Destructive(key, _fingerprint(old), _fingerprint(new), consequence)


def _fingerprint(secret: str) -> str:
    return f"sha256-{hashlib.sha256(secret.encode()).hexdigest()[:12]}"


def check_load_balancer(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    service = context.deployed.of("consul").one("Service", UI_CHILD)
    if settings is None or service is None:
        return
    annotations = at(service, "metadata.annotations")
    old = annotations[f"{PREFIX}scheme"]
    if not (settings.ui and settings.ui.has_load_balancer):
        yield Destructive("consul.ui", old, "removed", "deletes the UI's load balancer and its DNS name.")
    elif settings.ui.scheme == old:
        new = load_balancer_service(settings.ui, "", None)["metadata"]["annotations"]
        yield from leftover_attributes("consul.ui.annotations", annotations, new, "consul.ui.attributes")


def check_backup(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    deployed, backup = context.deployed.of("consul"), settings.backup if settings else None
    if backup is None and (bucket := deployed.one("Bucket", BACKUP_CHILD)) is not None:
        message = f"deletes the bucket {bucket.get('bucket')} with every snapshot, and its key."
        yield DeletesData("consul.backup", "enabled", "removed", message, not bucket.get("forceDestroy"))


CHECKS = (check_removal, check_servers, check_majority, check_credentials, check_load_balancer, check_backup)
