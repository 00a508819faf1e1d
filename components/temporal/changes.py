"""Changes to a deployed Temporal that the guard refuses."""

import base64
from collections.abc import Iterator

from eks_platform_core.keys import at
from eks_platform_core.messages import Consequence

from ..base.checks.change import Change, DeletesData, Destructive, Impossible, shorter
from ..base.checks.context import CheckContext
from ..base.checks.deployed import Outputs
from ..base.version_numbers import minor
from ..load_balancer.changes import kept_attributes
from .jobs import applied_retentions, migrated_database
from .network import load_balancer_annotations
from .roles import LOAD_BALANCER_CHILD, SHARDS_ANNOTATION, VERSION_ANNOTATION
from .settings import DEFAULT_RETENTION_HOURS, TemporalSettings
from .trust import authority_prefix


def deployed_database(context: CheckContext) -> Outputs | None:
    return context.deployed.of("temporal").one("aws:rds/instance:Instance")


def deployed_retentions(context: CheckContext) -> dict[str, int | None]:
    job = context.deployed.of("temporal").one("Job", "namespaces")
    return applied_retentions(_container(job)["command"]) if job else {}


def deployed_servers(context: CheckContext) -> list[Outputs]:
    deployments = context.deployed.of("temporal").all("Deployment").values()
    return [each for each in deployments if SHARDS_ANNOTATION in (at(each, "metadata.annotations") or {})]


def in_days_or_hours(hours: int) -> str:
    return f"{hours}h" if hours % 24 else f"{hours // 24}d"


def _container(workload: Outputs) -> Outputs:
    return dict(at(workload, "spec.template.spec.containers")[0])


def _variable(workload: Outputs, name: str) -> str:
    return next(str(each["value"]) for each in _container(workload)["env"] if each["name"] == name)


def removal(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    instance, home = deployed_database(context), context.deployed.of("temporal").one("Namespace")
    if settings is None and (instance or home):
        lost = "the database, leaving a final snapshot" if instance else "the CAs that clients trust"
        protected = context.deployed.protects(instance) or context.deployed.protects(home)
        yield DeletesData("temporal", "installed", "removed", f"deletes {lost}.", protected)


def server(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    servers = [at(each, "metadata.annotations") for each in deployed_servers(context)]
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
    elif minor(new) > minor(oldest) and not settings.states_version:
        message = (
            "comes only from this release's default, and migrates the schema for good. State the version: "
            f"{new} to upgrade, or the last 1.{minor(oldest)} to stay."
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


def schema(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Consequence]:
    job = context.deployed.of("temporal").one("Job", "schema")
    # Only the tag counts, since a mirror changes the rest of the image's name.
    if settings and job and _container(job)["image"].rpartition(":")[2] != settings.version:
        yield Consequence("temporal.version", "may migrate Temporal's schema, which cannot be undone")


def authorities(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    if settings is None:
        return
    certificates = [at(each, "spec") for each in context.deployed.of("temporal").all("Certificate").values()]
    for key, name, authority in (
        ("internalCa", authority_prefix("internal"), settings.internal_ca),
        ("frontend.ca", authority_prefix("frontend"), settings.frontend.ca),
        ("workerFrontend.ca", authority_prefix("workers"), settings.worker_frontend.ca),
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


def database(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    if settings is None:
        return
    wanted, instance = settings.database, deployed_database(context)
    if instance is None:
        # Servers are created after the instance, so servers with no instance use a database of the user's.
        if not wanted.external and context.deployed.of("temporal").all("Deployment"):
            message = "moves Temporal to a new database. Unless restoreFrom is set, it has no workflows."
            yield Destructive("temporal.database", "external", "rds", message)
        return
    protected = context.deployed.protects(instance)
    if wanted.external:
        message = "deletes the instance, leaving a final snapshot."
        yield DeletesData("temporal.database", "rds", "external", message, protected)
        return
    restored = instance.get("snapshotIdentifier") or "none"
    if wanted.restore_from and wanted.restore_from != restored:
        message = (
            "replaces the database, and what was written since that snapshot is left in a final one. "
            f"An older schema is migrated to Temporal {settings.version}."
        )
        yield DeletesData("temporal.database.restoreFrom", restored, wanted.restore_from, message, protected)
        return
    major = str(instance["engineVersion"]).split(".")[0]
    if int(wanted.postgres_version) < int(major):
        message = f"RDS cannot downgrade. Set it to {major}."
        yield Impossible("temporal.database.postgresVersion", major, wanted.postgres_version, message)
    size = int(instance["allocatedStorage"])
    # The provider ignores a smaller storageGb, as RDS grows the disk by itself, but not a smaller limit.
    if wanted.max_storage_gb < size:
        message = f"RDS cannot shrink a disk. Set it above {size}."
        yield Impossible("temporal.database.maxStorageGb", str(size), str(wanted.max_storage_gb), message)


def external_database(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    wanted = settings.database.external if settings else None
    job, servers = context.deployed.of("temporal").one("Job", "schema"), deployed_servers(context)
    if not (wanted and job and servers) or deployed_database(context):
        return
    message = (
        "starts Temporal on another database, unless the same one is there. If that is missing or empty, no "
        "workflow is found."
    )
    for key, old, new in (
        # The servers' own, which a run that failed at the Job has left as it was.
        ("host", _variable(servers[0], "SQL_HOST"), wanted.host),
        ("port", _variable(job, "SQL_PORT"), str(wanted.port)),
        ("name", migrated_database(_container(job)["command"]), wanted.name),
    ):
        if old != new:
            yield Destructive(f"temporal.database.external.{key}", old, new, message)


def password(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    """The state holds a password that RDS refused as if it were set, and no refresh can tell.

    Temporal's Secret follows only a change that RDS took. If it lags, only sending a new password is safe.
    """
    own, instance = context.deployed.of("temporal"), deployed_database(context)
    if settings is None or settings.database.external or instance is None:
        return
    secret, generated = own.one("Secret", "database"), own.one("RandomPassword")
    stored = at(secret, "data.password")
    used = base64.b64decode(stored).decode() if stored else at(secret, "stringData.password")
    generation = settings.database.password_generation
    sent = instance.get("password")
    if (
        used
        and sent
        and used != sent
        and sent == at(generated, "result")
        and at(generated, "keepers.generation") == str(generation)
    ):
        message = (
            "the run that changed the password did not finish, and RDS may not have the new one. "
            f"Set it to {generation + 1}, which sends another."
        )
        yield Impossible("temporal.database.passwordGeneration", str(generation), str(generation), message)


def retention(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    if settings is None:
        return
    own, database = context.deployed.of("temporal"), settings.database
    applied = deployed_retentions(context)
    for name, namespace in settings.namespaces.items():
        hours = (applied[name] or DEFAULT_RETENTION_HOURS) if name in applied else 0
        if namespace.retention and (namespace.retention_hours or 0) < hours:
            old = in_days_or_hours(hours)
            message = "deletes the history of each workflow that much sooner after it closes."
            yield Destructive(f"temporal.namespaces.{name}.retention", old, namespace.retention, message)
    if database.external:
        return
    days = at(deployed_database(context), "backupRetentionPeriod")
    yield from shorter(
        "temporal.database.backupRetentionDays", days, database.backup_retention_days, "backups"
    )
    days = at(own.one("LogGroup"), "retentionInDays")
    yield from shorter("temporal.database.logRetentionDays", days, database.log_retention_days, "logs")


def load_balancer(settings: TemporalSettings | None, context: CheckContext) -> Iterator[Change]:
    service = context.deployed.of("temporal").one("Service", LOAD_BALANCER_CHILD)
    if settings and service and not settings.needs().load_balancer_controller:
        message = "deletes the load balancer that clients dial, and its DNS name."
        yield Destructive("temporal.frontend.loadBalancer", "installed", "removed", message)
    elif settings and service and (balancer := settings.frontend.load_balancer):
        old, new = at(service, "metadata.annotations"), load_balancer_annotations(balancer)
        yield from kept_attributes("temporal.frontend.loadBalancer.annotations", old, new)


CHECKS = (
    removal,
    server,
    schema,
    authorities,
    database,
    external_database,
    password,
    retention,
    load_balancer,
)
