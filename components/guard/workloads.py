"""Changes to what runs on the cluster."""

import base64
import hashlib
from collections.abc import Iterator

from ..cluster.cluster import STORAGE_CLASS
from ..consul.names import BOOTSTRAP_TOKEN, GOSSIP_KEY
from ..consul.values import chart_values
from ..temporal.component import SHARDS_ANNOTATION, VERSION_ANNOTATION
from .change import IF_IT_FAILED, Change, DeletesData, Destructive, Impossible, Run, minor
from .deployed import RELEASE, at

_OLD_NAME = "the servers' data and certificates carry the old name. Set it back."
_CLAIMS = "a StatefulSet cannot change its claims"
_SPLIT = "restarts the servers one by one, and those that have it cannot talk to those that have not."
# The kind of change, the setting if there is one, the merged value, the chart's default, and why.
_CONSUL_VALUES: tuple[tuple[type[Change], str | None, str, object, str], ...] = (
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


def removed_sections(run: Run) -> Iterator[Change]:
    if run.settings.temporal is None and run.deployed.database:
        yield DeletesData(
            "temporal", "installed", "removed", "deletes the database, leaving a final snapshot."
        )
    elif run.settings.temporal is None and run.deployed.one("temporal", "Namespace"):
        yield DeletesData("temporal", "installed", "removed", "deletes the CAs that clients trust.")
    if run.settings.consul is None and run.deployed.one("consul", RELEASE):
        yield DeletesData("consul", "installed", "removed", "deletes the servers, their data and their keys.")


def temporal_server(run: Run) -> Iterator[Change]:
    settings = run.settings.temporal
    deployments = run.deployed.all("temporal", "Deployment").values()
    servers = [
        marks
        for each in deployments
        if SHARDS_ANNOTATION in (marks := at(each, "metadata.annotations") or {})
    ]
    if settings is None or not servers:
        return
    if (shards := servers[0][SHARDS_ANNOTATION]) != str(settings.history_shards):
        message = (
            f"the server would ignore it, since the database fixes it for good. Set it back to {shards}."
        )
        yield Impossible("temporal.historyShards", shards, str(settings.history_shards), message)

    # A run that failed part-way leaves the roles on two versions.
    versions = sorted((server[VERSION_ANNOTATION] for server in servers), key=minor)
    oldest, newest, new = versions[0], versions[-1], settings.version
    if minor(new) > minor(oldest) + 1:
        message = (
            f"Temporal upgrades one minor version at a time. Deploy the last 1.{minor(oldest) + 1} first."
        )
        yield Impossible("temporal.version", oldest, new, message)
    elif minor(new) < minor(newest) - 1:
        message = (
            f"Temporal reads only the data of the next minor version. Use 1.{minor(newest) - 1} or later."
        )
        yield Impossible("temporal.version", newest, new, message)
    elif minor(new) < minor(newest):
        message = "is a downgrade, after which workflows that use newer features may stop."
        yield Destructive("temporal.version", newest, new, message)


def temporal_authorities(run: Run) -> Iterator[Change]:
    if (settings := run.settings.temporal) is None:
        return
    certificates = [at(each, "spec") for each in run.deployed.all("temporal", "Certificate").values()]
    for key, name, authority in (
        ("internalCa", "temporal-internal-ca-", settings.internal_ca),
        ("frontend.ca", "temporal-frontend-ca-", settings.frontend.ca),
    ):
        trusted = sorted(
            spec["secretName"].removeprefix(name)
            for spec in certificates
            if spec.get("isCA") and spec["secretName"].startswith(name)
        )
        if trusted and str(authority.generation) not in trusted:
            message = f"running pods do not trust it. Deploy alsoTrust: {authority.generation} first."
            yield Impossible(
                f"temporal.{key}.generation", ",".join(trusted), str(authority.generation), message
            )


def temporal_database(run: Run) -> Iterator[Change]:
    if run.settings.temporal is None:
        return
    settings, instance = run.settings.temporal.database, run.deployed.database
    if instance is None:
        # Servers are created after the instance, so servers with no instance use a database of the user's.
        if not settings.external and run.deployed.all("temporal", "Deployment"):
            message = "moves Temporal to a new database. Unless restoreFrom is set, it has no workflows."
            yield Destructive("temporal.database", "external", "rds", message)
        return
    if settings.external:
        yield DeletesData(
            "temporal.database", "rds", "external", "deletes the instance, leaving a final snapshot."
        )
        return
    restored = instance.get("snapshotIdentifier") or "none"
    if settings.restore_from and settings.restore_from != restored:
        message = "replaces the database, and what was written since that snapshot is left in a final one."
        yield DeletesData("temporal.database.restoreFrom", restored, settings.restore_from, message)
        return
    major = str(instance["engineVersion"]).split(".")[0]
    if int(settings.postgres_version) < int(major):
        message = f"RDS cannot downgrade. Set it to {major}. {IF_IT_FAILED}"
        yield Impossible("temporal.database.postgresVersion", major, settings.postgres_version, message)
    size = int(instance["allocatedStorage"])
    # The provider ignores a smaller storageGb, as RDS grows the disk by itself, but not a smaller limit.
    if settings.max_storage_gb < size:
        message = f"RDS cannot shrink a disk. Set it above {size}."
        yield Impossible("temporal.database.maxStorageGb", str(size), str(settings.max_storage_gb), message)


def consul_servers(run: Run) -> Iterator[Change]:
    settings, release = run.settings.consul, run.deployed.one("consul", RELEASE)
    if settings is None or release is None:
        return
    old = release["values"]
    new = chart_values(settings, storage_class=STORAGE_CLASS, keep_volumes=True)
    for kind, key, path, default, message in _CONSUL_VALUES:
        # The state holds every number as a float.
        before, after = (str(at(values, path) or default).removesuffix(".0") for values in (old, new))
        if before != after:
            yield kind(f"consul.{key or f'values.{path}'}", before, after, message)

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


def consul_credentials(run: Run) -> Iterator[Change]:
    if run.settings.consul is None or run.deployed.one("consul", RELEASE) is None:
        return
    for key, name, field, consequence in (
        (
            "consulGossipKey",
            "consul-gossip-key",
            GOSSIP_KEY["secretKey"],
            "running servers ignore it, so a new one cannot join. Rotate it with consul keyring first.",
        ),
        (
            "consulBootstrapToken",
            "consul-bootstrap-token",
            BOOTSTRAP_TOKEN["secretKey"],
            "Consul keeps the old one, and the chart's ACL Job fails. Create it as a management token first.",
        ),
    ):
        secret, new = run.deployed.one("consul", "Secret", name), run.stack.secrets.get(key, "").strip()
        if secret is None or (not new and run.deployed.one("consul", "RandomPassword", name)):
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


def consul_load_balancer(run: Run) -> Iterator[Change]:
    settings, service = run.settings.consul, run.deployed.one("consul", "Service", "consul-ui")
    if settings is None or service is None:
        return
    old = at(service, "metadata.annotations")["service.beta.kubernetes.io/aws-load-balancer-scheme"]
    if not (settings.ui and settings.ui.has_load_balancer):
        yield Destructive("consul.ui", old, "removed", "deletes the UI's load balancer and its DNS name.")
    elif settings.ui.scheme != old:
        message = "replaces the UI's load balancer, which gets a new DNS name."
        yield Destructive("consul.ui.scheme", old, settings.ui.scheme, message)


def keda_namespaces(run: Run) -> Iterator[Change]:
    """Pulumi updates the chart first and deletes last, when KEDA would no longer drop its finalizers."""
    if (settings := run.settings.keda) is None:
        return
    served = str(at(run.deployed.one("keda", RELEASE), "values.watchNamespace") or "")
    holding = {
        at(each, "metadata.namespace")
        for kind in ("ScaledObject", "ScaledJob", "TriggerAuthentication")
        for each in run.deployed.all("keda", kind).values()
    }
    if dropped := sorted(holding.intersection(served.split(",")) - set(settings.namespaces)):
        message = (
            f"the run would hang deleting objects in {', '.join(dropped)}. Remove those in an earlier run."
        )
        yield Impossible("keda.namespaces", served, ",".join(settings.namespaces), message)
