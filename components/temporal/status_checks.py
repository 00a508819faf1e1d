"""What `eks-platform status` advises for Temporal's faults."""

from eks_platform_core.status_checks import Advice

from .schema_checks import REFUSED

CHECKS = (
    Advice(
        REFUSED,
        "The schema Job found that the database does not match the stack file. The last line of its log "
        "has the fix.",
    ),
    Advice(
        r"password authentication failed",
        "The database rejects Temporal's password, which can follow a failed restore or rotation. Increase "
        "temporal.database.passwordGeneration or, for an external database, correct the secret "
        "temporalDatabasePassword.",
    ),
    Advice(
        r"no usable database connection|unable to connect to SQL database",
        "Temporal cannot connect to its database. Check that the database is running and accepts "
        "connections from the nodes.",
    ),
    Advice(
        r"already exists and has different type|cannot have more than \d+ search attribute",
        "The Temporal namespace has search attributes that differ from the stack file. List them with "
        "`temporal operator search-attribute list`, and update searchAttributes to match.",
    ),
    Advice(
        r"(namespace update failed|unable to create namespace \S+): something went wrong",
        "The cause is in the log of the frontend pod that the Job called. If that pod has no credentials "
        "for the archive bucket, it started before its Pod Identity association existed: restart it and "
        "the history pods.",
    ),
    Advice(
        r"out of memory",
        "Raise that Temporal service's memory in the stack file, such as temporal.history.memory, and "
        "deploy.",
    ),
    Advice(
        r"^Job temporal/temporal-(schema|archive|namespaces)\S* has failed",
        "The Job will not retry. Read its log and fix the cause. Then delete the Job, and deploy with "
        "--refresh.",
    ),
)
