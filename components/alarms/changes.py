"""Changes to the alarms that lose something."""

from collections.abc import Iterator

from ..base.checks.change import Change, Destructive, Impossible
from ..base.checks.context import CheckContext
from .settings import AlarmSettings


def topic(settings: AlarmSettings | None, context: CheckContext) -> Iterator[Change]:
    deployed = context.deployed.of("alarms").one("aws:sns/topic:Topic")
    if deployed is None:
        return
    loss = "deletes the stack's topic, with the subscriptions that others have made to it."
    if settings is None:
        yield Destructive("alarms", "enabled", "removed", loss)
    elif settings.topic_arn and settings.topic_arn == deployed.get("arn"):
        message = "is the topic that the stack made, and would now delete. Remove topicArn."
        yield Impossible("alarms.topicArn", "none", settings.topic_arn, message)
    elif settings.topic_arn:
        yield Destructive("alarms.topicArn", "none", settings.topic_arn, loss)
