"""RDS"""

import re

from eks_platform_core.aws import REMOVAL_TAG

from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

INSTANCE = "aws:rds/instance:Instance"
CLUSTER = "aws:rds/cluster:Cluster"
PARAMETER_GROUPS = {
    INSTANCE: ("parameterGroupName", "aws:rds/parameterGroup:ParameterGroup"),
    CLUSTER: ("dbClusterParameterGroupName", "aws:rds/clusterParameterGroup:ClusterParameterGroup"),
}
_TLS_PARAMETERS = ("rds.force_ssl", "require_secure_transport")
_ON = ("1", "on", "true")
# From these major versions, the default parameter group forces TLS.
_FORCED_SINCE = {"postgres": 15, "aurora-postgresql": 17}


@rule(INSTANCE, CLUSTER, unknown="refuse")
def rds_encrypted(database: Resource) -> Findings:
    """A database's storage is encrypted. Encryption cannot be turned on later."""
    if not (encrypted := database["storageEncrypted"]).flag():
        yield encrypted.problem("is off. Set it to true.")


@rule(INSTANCE, "aws:rds/clusterInstance:ClusterInstance", unknown="refuse")
def rds_private(database: Resource) -> Findings:
    """A database has no public address."""
    if (public := database["publiclyAccessible"]).flag():
        yield public.problem("is on. Set it to false.")


@rule(INSTANCE, CLUSTER)
def rds_backups(database: Resource) -> Findings:
    """A database keeps automated backups, and a final snapshot when it is deleted."""
    if database["replicateSourceDb"]:
        return
    if (days := database["backupRetentionPeriod"]).number(default=1 if database.kind == CLUSTER else 0) < 1:
        yield days.problem("keeps no backups. Set it to 7 or more.")
    if (skip := database["skipFinalSnapshot"]).flag():
        yield skip.problem("is on. Turn it off, and set finalSnapshotIdentifier.")


@rule(INSTANCE)
def rds_multi_az(database: Resource) -> Findings:
    """A database has a standby in another zone."""
    if not database["replicateSourceDb"] and not database["multiAz"].flag():
        yield database["multiAz"].problem("is off. Set it to true.")


@rule(INSTANCE, CLUSTER)
def rds_deletion_protection(database: Resource) -> Findings:
    """A database has deletion protection, unless a restore has replaced it and eks-platform has tagged it for
    removal."""
    if "eks-platform:temporal:Database$" in database.urn and database["tags"][REMOVAL_TAG]:
        return
    if not (protection := database["deletionProtection"]).flag():
        yield protection.problem("is off. Set it to true.")


@rule(INSTANCE, CLUSTER)
def rds_logs(database: Resource) -> Findings:
    """A database's logs go to CloudWatch."""
    if not (exports := database["enabledCloudwatchLogsExports"]):
        yield exports.problem("is empty. List the engine's logs, such as postgresql.")


@rule(INSTANCE, CLUSTER, advisory="Some clients, such as Temporal's schema tool, log in with a password.")
def rds_iam_auth(database: Resource) -> Findings:
    """A database has IAM authentication on."""
    if not (enabled := database["iamDatabaseAuthenticationEnabled"]).flag():
        yield enabled.problem("is off. Set it to true.")


@rule(*(kind for _, kind in PARAMETER_GROUPS.values()))
def rds_tls_parameter(group: Resource) -> Findings:
    """No parameter group turns off `rds.force_ssl` or `require_secure_transport`."""
    for parameter in group["parameters"]:
        if parameter["name"].text() in _TLS_PARAMETERS and parameter["value"].text().lower() not in _ON:
            yield parameter["value"].problem("allows connections without TLS. Set it to 1.")


@stack_rule()
def rds_tls_forced(stack: Stack) -> Findings:
    """If a PostgreSQL or MySQL version accepts connections without TLS by default, the database has a
    parameter group that requires TLS."""
    for database in stack.of(INSTANCE, CLUSTER):
        engine, version = database["engine"].text(), re.match(r"[0-9]{1,3}", database["engineVersion"].text())
        forced = engine in _FORCED_SINCE and (not version or int(version[0]) >= _FORCED_SINCE[engine])
        if forced or not re.search("postgres|mysql|mariadb", engine):
            continue
        key, kind = PARAMETER_GROUPS[database.kind]
        parameters = (p for group in stack.named_by(database[key], kind) for p in group["parameters"])
        if not any(parameter["name"].text() in _TLS_PARAMETERS for parameter in parameters):
            yield database.inputs.problem(
                f"{key} names no group of this stack that forces TLS. "
                "Set rds.force_ssl, or for MySQL require_secure_transport, to 1 in one."
            )
