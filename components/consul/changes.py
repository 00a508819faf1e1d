"""Changes to a deployed Consul that the guard refuses."""

import base64
import hashlib
from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.wire import RELEASE

from ..base.checks.change import Change, DeletesData, Destructive, Impossible, shorter
from ..base.checks.context import CheckContext
from ..load_balancer.changes import kept_attributes
from ..load_balancer.service import PREFIX
from .names import (
    BACKUP_CHILD,
    BOOTSTRAP_TOKEN,
    GOSSIP_CHILD,
    GOSSIP_KEY,
    GOSSIP_SECRET,
    TOKEN_CHILD,
    TOKEN_SECRET,
    UI_CHILD,
)
from .services import load_balancer_service
from .settings import ConsulSettings
from .values import chart_values

_OLD_NAME = "the servers' data and certificates carry the old name. Set it back."
_CLAIMS = "a StatefulSet cannot change its claims"
_SPLIT = "restarts the servers one by one, and those that have it cannot talk to those that have not."
# The kind of change, the setting if there is one, the merged value, the chart's default, and why.
_VALUES: tuple[tuple[type[Change], str | None, str, object, str], ...] = (
    (Impossible, "datacenter", "global.datacenter", "dc1", _OLD_NAME),
    (Impossible, None, "global.domain", "consul", _OLD_NAME),
    (Impossible, "storage", "server.storage", "10Gi", f"{_CLAIMS}; kubectl can resize each. Set it back."),
    (Impossible, None, "server.storageClass", "none", f"{_CLAIMS}. Set it back."),
    (Destructive, None, "global.tls.enabled", "off", _SPLIT),
    (Destructive, None, "global.tls.caCert.secretName", "the chart's CA", _SPLIT),
    (Destructive, None, "global.gossipEncryption.secretName", "none", _SPLIT),
    (Destructive, None, "server.ports.serflan.port", 8301, _SPLIT),
    (
        Destructive,
        None,
        "global.acls.bootstrapToken.secretName",
        "none",
        "fails unless Consul knows that token.",
    ),
)


def removal(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    own = context.deployed.of("consul")
    if settings is None and own.one(RELEASE):
        message = "deletes the servers, their data and their keys."
        yield DeletesData(
            "consul", "installed", "removed", message, context.deployed.protects(own.one("Namespace"))
        )


def servers(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    release = context.deployed.of("consul").one(RELEASE)
    if settings is None or release is None:
        return
    old = release["values"]
    new = chart_values(settings, storage_class=context.storage_class, keep_volumes=True)
    for kind, key, path, default, message in _VALUES:
        # The state holds every number as a float.
        before, after = (str(at(values, path) or default).removesuffix(".0") for values in (old, new))
        if before != after:
            stated = path == "server.storageClass" and not at(settings.values, path)
            where = "cluster.existing.storageClass" if stated and context.on_existing_cluster else None
            yield kind(where or f"consul.{key or f'values.{path}'}", before, after, message)

    if not at(old, "dns.enabled"):
        return
    address, wanted = at(old, "dns.clusterIP"), at(new, "dns.clusterIP")
    if not at(new, "dns.enabled"):
        message = (
            "the chart never takes back what DNS needed, so callers with no token can still read the "
            "catalog. Afterwards run: consul acl policy delete -name anonymous-token-policy."
        )
        yield Destructive("consul.dns", "enabled", "removed", message)
    elif wanted and wanted != address:
        message = "a Service cannot change its address. Remove dns in an earlier run."
        yield Impossible("consul.dns.clusterIp", address or "any", wanted, message)


def majority(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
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


def credentials(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    if settings is None or context.deployed.of("consul").one(RELEASE) is None:
        return
    for key, name, field, consequence in (
        (
            GOSSIP_SECRET,
            GOSSIP_CHILD,
            GOSSIP_KEY["secretKey"],
            "running servers ignore it, so a new one cannot join. Rotate it with consul keyring first.",
        ),
        (
            TOKEN_SECRET,
            TOKEN_CHILD,
            BOOTSTRAP_TOKEN["secretKey"],
            "Consul keeps the old one, and the chart's ACL Job fails. Create it as a management token first.",
        ),
    ):
        secret, new = context.deployed.of("consul").one("Secret", name), context.secrets.get(key, "").strip()
        if secret is None or (not new and context.deployed.of("consul").one("RandomPassword", name)):
            continue
        old = (
            at(secret, f"stringData.{field}") or base64.b64decode(at(secret, f"data.{field}") or "").decode()
        )
        if not new:
            message = f"a generated one would not work. Run: pulumi config set --secret eks-platform:{key}"
            yield Impossible(key, _fingerprint(old), "not set", message)
        elif old != new:
            yield Destructive(key, _fingerprint(old), _fingerprint(new), consequence)


def _fingerprint(secret: str) -> str:
    return f"sha256-{hashlib.sha256(secret.encode()).hexdigest()[:12]}"


def load_balancer(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    service = context.deployed.of("consul").one("Service", UI_CHILD)
    if settings is None or service is None:
        return
    old = at(service, "metadata.annotations")[f"{PREFIX}scheme"]
    if not (settings.ui and settings.ui.has_load_balancer):
        yield Destructive("consul.ui", old, "removed", "deletes the UI's load balancer and its DNS name.")
    elif settings.ui.scheme != old:
        message = "replaces the UI's load balancer, which gets a new DNS name."
        yield Destructive("consul.ui.scheme", old, settings.ui.scheme, message)
    else:
        wanted = load_balancer_service(settings.ui, "", None)
        were, now = (at(each, "metadata.annotations") for each in (service, wanted))
        yield from kept_attributes("consul.ui.annotations", were, now, "consul.ui.attributes")


def backup(settings: ConsulSettings | None, context: CheckContext) -> Iterator[Change]:
    own, wanted = context.deployed.of("consul"), settings.backup if settings else None
    if (bucket := own.one("Bucket", BACKUP_CHILD)) is None:
        return
    if wanted is None:
        message = f"deletes the bucket {bucket.get('bucket')} with every snapshot, and its key."
        yield DeletesData("consul.backup", "enabled", "removed", message, not bucket.get("forceDestroy"))
        return
    for each in at(own.one("BucketLifecycleConfiguration", BACKUP_CHILD), "rules") or ():
        days = at(each, "noncurrentVersionExpiration.noncurrentDays")
        yield from shorter("consul.backup.retentionDays", days, wanted.retention_days, "snapshots")


CHECKS = (removal, servers, majority, credentials, load_balancer, backup)
