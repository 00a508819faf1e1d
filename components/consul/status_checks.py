"""What `eks-platform status` checks of Consul, beside its pods."""

from collections.abc import Iterator

import pulumi

from eks_platform_core.status_checks import Advice, Backup, Check

from .backup_settings import BackupSettings
from .names import BACKUP_NAME, NAMESPACE, RENEWAL_NAME, SNAPSHOT_KEY
from .renewal_job import CA_NOTICE_DAYS


def checks(backup: BackupSettings | None, bucket: pulumi.Input[str] | None) -> Iterator[Check]:
    yield Advice(
        r"consul-server .*cannot be scheduled.*(volume node affinity|PersistentVolume's node affinity)",
        "A Consul server can run only in its volume's zone, and no node in that zone has room. Raise "
        "desiredSize to a multiple of the number of zones.",
    )
    yield Advice(
        r"consul-server (has a pod that is running but not ready|has \d+ of its)",
        "A Consul server is ready only while the cluster has a leader. Scale back up to the previous "
        "number of servers: scaling down keeps their PersistentVolumeClaims.",
    )
    yield Advice(
        rf"{RENEWAL_NAME}.*The CA must be renewed",
        f"Consul's CA expires within {CA_NOTICE_DAYS} days or has expired, and no client or server can "
        "connect after that. The log has the date. Extend the CA: see docs/guides/rotate-credentials.md.",
    )
    yield Advice(
        rf"{RENEWAL_NAME}.*These serve no fresh certificate",
        "The Job's log lists the servers that are down or did not reload their certificate. Delete the "
        "pods of the listed servers that are running, one at a time: a server loads the new certificate "
        "when it starts.",
    )
    if backup:
        now = f"kubectl -n {NAMESPACE} create job backup-$(date +%s) --from=cronjob/{BACKUP_NAME}"
        yield Backup(bucket, SNAPSHOT_KEY, backup.every_hours + 1, now)  # A Job may take most of an hour.
