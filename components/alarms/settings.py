"""The `alarms` section."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from ..base.aws.account import Account
from ..base.problems import ConfigWarning, Problem
from ..base.settings.fields import Text, matching
from ..base.settings.impact import (
    HARMLESS,
    Disruption,
    Harmless,
    Loss,
    Security,
)
from ..base.settings.model import Settings

TopicArn = Annotated[
    Text,
    matching(
        r"arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}(\.fifo)?",
        "is not an SNS topic's ARN. Write it like arn:aws:sns:eu-west-1:111122223333:alarms.",
    ),
]
Email = Annotated[
    Text,
    matching(
        r"[\w.!#$%&'*+/=?^`{|}~-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+",
        "is not one e-mail address. Write it like ops@example.com.",
    ),
]
Percent = Annotated[int, Field(ge=1, le=99)]


class DatabaseThresholds(Settings):
    """The thresholds of the alarms on Temporal's RDS instance."""

    cpu_percent: Annotated[Percent, HARMLESS] = 90
    """Alarm when CPU utilization is above this percentage."""
    connections_percent: Annotated[Percent, HARMLESS] = 90
    """Alarm when connections exceed this percentage of the instance class's connection limit."""
    free_memory_percent: Annotated[Percent, HARMLESS] = 25
    """Alarm when freeable memory is below this percentage of the instance class's memory."""
    free_storage_percent: Annotated[Percent, HARMLESS] = 5
    """Alarm when free storage is below this percentage of `temporal.database.storageGb`. RDS storage
    autoscaling starts at 10%."""


class AlarmSettings(Settings):
    """Alarms on Temporal, Consul, the NAT gateways and the access entries, sent to SNS."""

    topic_arn: Annotated[
        TopicArn | None,
        Loss(
            "sends the alarms to a different SNS topic, and deletes the topic that the stack created, if any"
        ),
    ] = None
    """A standard SNS topic in the stack's region that receives the alarms. If omitted, the stack creates a
    topic with its own KMS key."""
    emails: Annotated[
        tuple[Email, ...],
        Harmless("sends a confirmation link to the new address", "added"),
        Disruption("stops sending alarms to the removed address", "removed"),
    ] = ()
    """Email addresses to subscribe to the topic. An address receives no alarms until its owner follows the
    confirmation link."""
    database: DatabaseThresholds = Field(default_factory=DatabaseThresholds)
    """Alarm thresholds for Temporal's RDS instance."""
    heartbeats: Annotated[
        bool,
        Security(
            "runs heartbeat pods every two minutes, and Temporal's heartbeat pod mounts the administrator "
            "certificate",
            "turned on",
        ),
        Disruption("removes the alarms that fire when Temporal or Consul stops responding", "turned off"),
    ] = True
    """Call Temporal and Consul every two minutes, and raise an alarm when either stops responding. This also
    enables the alarms on the cross-region copies of `backups`. It needs the Pod Identity agent, and network
    access from the pods to CloudWatch."""

    def conflicts(self, account: Account) -> Iterator[Problem]:
        if (arn := self.topic_arn) is None:
            return
        _, partition, _, region, owner, name = arn.split(":")
        fix = "or remove topicArn to have one made"
        if (partition, region) != (account.partition, account.region):
            message = f"is out of the alarms' reach. Name a topic in {account.region} ({account.partition})"
            yield Problem("topicArn", arn, f"{message}, {fix}.")
        elif name.endswith(".fifo"):
            message = f"is a FIFO topic, which takes no alarm. Name a standard one, {fix}."
            yield Problem("topicArn", arn, message)
        elif owner != account.id and self.emails:
            message = f"needs sns:Subscribe on a topic of account {owner}. Ask for it, or subscribe there."
            yield ConfigWarning("emails", self.emails, message)
