"""KEDA's own triggers: which there are, what the common ones need, and what we wire for two of them."""

import hashlib
import re
import zoneinfo
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..common.problems import NOT_SHOWN, Doubt, Problem, nearest
from ..common.quantities import amount
from ..temporal.roles import WORKER_FRONTEND
from ..temporal.workers import WorkerAccount

EXTERNAL = ("external", "external-push")
OF_PODS = ("cpu", "memory")
TEMPORAL, SQS = "temporal", "aws-sqs-queue"
SCALER_PREFIX = "keda-temporal-"
"""Of the accounts of Temporal triggers, and of their TriggerAuthentications."""
AWS_AUTHENTICATION = "keda-aws"

# Those of KEDA 2.21.
TYPES = """
    activemq apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb aws-dynamodb-streams
    aws-kinesis-stream aws-sqs-queue azure-app-insights azure-blob azure-cosmosdb azure-data-explorer
    azure-eventhub azure-log-analytics azure-monitor azure-pipelines azure-queue azure-servicebus beanstalkd
    cassandra clickhouse couchdb cpu cron datadog dynatrace elastic-forecast elasticsearch etcd external
    external-push forgejo-runner gcp-cloudtasks gcp-pubsub gcp-spanner gcp-stackdriver gcp-storage
    github-runner graphite huawei-cloudeye ibmmq influxdb kafka kubernetes-resource kubernetes-workload
    liiklus loki memory metrics-api mongodb mssql mysql nats-jetstream new-relic nsq opensearch
    openstack-metric openstack-swift postgresql predictkube prometheus pulsar rabbitmq redis redis-cluster
    redis-cluster-streams redis-sentinel redis-sentinel-streams redis-streams selenium-grid
    solace-direct-messaging solace-event-queue solarwinds solr splunk splunk-observability sumologic
    temporal
""".split()  # noqa: SIM905


class _Keys(NamedTuple):
    required: str
    optional: str


_KEYS = {
    "cron": _Keys("timezone start end desiredReplicas", ""),
    **dict.fromkeys(OF_PODS, _Keys("value", "containerName")),
    "prometheus": _Keys(
        "serverAddress query threshold",
        "activationThreshold authModes awsRegion customHeaders identityOwner ignoreNullValues namespace "
        "queryParameters timeout",
    ),
    SQS: _Keys(
        "queueURL",
        "activationQueueLength awsEndpoint awsRegion identityOwner queueLength scaleOnDelayed "
        "scaleOnInFlight",
    ),
    TEMPORAL: _Keys(
        "namespace taskQueue",
        "activationTargetQueueSize enableTLS endpoint includeRunningWorkflowCount minConnectTimeout "
        "queueTypes targetQueueSize tlsServerName workerDeploymentBuildId workerDeploymentName "
        "workflowTaskQueueForCount",
    ),
}
_WHOLE = r"(desiredReplicas|(activationT|t)argetQueueSize|(activationQ|q)ueueLength|minConnectTimeout)"
_REMOVED = {
    TEMPORAL: dict.fromkeys(
        ("buildId", "selectAllActive", "selectUnversioned"),
        "Use workerDeploymentName and workerDeploymentBuildId.",
    ),
    **{kind: {"type": "Set the trigger's metricType."} for kind in OF_PODS},
}
_QUEUE = re.compile(
    r"https://sqs\.(?P<region>[a-z0-9-]+)\.amazonaws\.(com|com\.cn|eu)/(?P<account>\d{12})/(?P<name>[\w-]{1,80}(\.fifo)?)",
    re.ASCII,
)

Metadata = Mapping[str, str]


def metadata_problems(kind: str, metadata: Metadata) -> Iterator[Problem]:
    """KEDA admits such a trigger, and then only logs that it cannot use it."""
    if kind not in _KEYS:
        return
    required, optional = (keys.split() for keys in _KEYS[kind])
    for key in required:
        if not metadata.get(key):
            yield Problem((key,), NOT_SHOWN, f"is required for a {kind} trigger. Add it.")
    for key, value in metadata.items():
        if fix := _REMOVED.get(kind, {}).get(key):
            yield Problem((key,), NOT_SHOWN, f"is a key that KEDA no longer takes. {fix}")
        elif key not in (*required, *optional):
            meant = nearest(key, (*required, *optional))
            fix = f"Did you mean {meant}?" if meant else "Remove it."
            yield Doubt((key,), NOT_SHOWN, f"is ignored by a {kind} trigger. {fix}")
        elif re.fullmatch(_WHOLE, key) and not (value.isascii() and value.isdecimal()):
            yield Problem((key,), value, "is not a whole number. Write it like 5.")
        elif key in ("threshold", "activationThreshold", "value") and not _is_amount(
            value, units=key == "value"
        ):
            yield Problem((key,), value, "is not a number. Write it like 70.")
    if kind == "cron":
        yield from _schedule_problems(metadata)
    pair = ("workerDeploymentName", "workerDeploymentBuildId")
    if kind == TEMPORAL and len(alone := [key for key in pair if key not in metadata]) == 1:
        yield Problem((alone[0],), NOT_SHOWN, f"is required, as {' and '.join(pair)} go together. Add it.")


def _is_amount(text: str, *, units: bool) -> bool:
    try:
        amount(text) if units else float(text)
    except ValueError:
        return False
    return True


def _schedule_problems(metadata: Metadata) -> Iterator[Problem]:
    for key in ("start", "end"):
        if (text := metadata.get(key)) and len(text.split()) != 5:
            yield Problem((key,), text, 'is not five fields. Write it like "0 8 * * 1-5".')
    if metadata.get("start") and metadata["start"] == metadata.get("end"):
        yield Problem(("end",), metadata["end"], "is the same as start. Write when the period ends.")
    zones = zoneinfo.available_timezones()  # Empty on a machine that has no such data.
    if zones and (zone := metadata.get("timezone")) and zone not in zones:
        meant = nearest(zone, zones) or "Europe/Berlin"
        yield Problem(("timezone",), zone, f"is not a time zone. Write it like {meant}.")


def wired_problems(kind: str, metadata: Metadata) -> Iterator[Problem]:
    """Of a trigger that names no TriggerAuthentication, and so gets ours."""
    other = "Remove it, or name a TriggerAuthentication of your own in authenticationRef."
    for key in {TEMPORAL: ("endpoint", "enableTLS", "tlsServerName"), SQS: ("awsEndpoint", "identityOwner")}[
        kind
    ]:
        if key in metadata:
            yield Problem((key,), NOT_SHOWN, f"is set for you. {other}")
    if kind == SQS and (url := metadata.get("queueURL")):
        if not (queue := _QUEUE.fullmatch(url)):
            example = "https://sqs.eu-west-1.amazonaws.com/111122223333/orders"
            yield Problem(
                ("queueURL",), url, f"does not name one queue to grant access to. Write it like {example}."
            )
        elif metadata.get("awsRegion", queue["region"]) != queue["region"]:
            yield Problem(("awsRegion",), metadata["awsRegion"], "is not the queue's. Remove it.")


def wiring(kind: str, home: str, metadata: Metadata) -> tuple[dict[str, str], str]:
    """What we add to the metadata, and the name of the TriggerAuthentication."""
    if kind == TEMPORAL:
        account = scaler_account(home, metadata["namespace"])
        return {"endpoint": WORKER_FRONTEND.address, "enableTLS": "true"}, account.name
    return {"awsRegion": queue_of(metadata).split(":")[1]}, AWS_AUTHENTICATION


def is_unusable(metadata: Metadata) -> bool:
    """Whether an SQS trigger names no queue that `queue_of` can tell."""
    return not _QUEUE.fullmatch(metadata.get("queueURL", ""))


def queue_of(metadata: Metadata) -> str:
    """Its ARN, from the service on."""
    queue = _QUEUE.fullmatch(metadata["queueURL"])
    assert queue, "The settings refuse any other."
    return queue.expand(r"sqs:\g<region>:\g<account>:\g<name>")


def scaler_account(home: str, temporal_namespace: str) -> WorkerAccount:
    """KEDA gives an account one audience, so there is one for each Temporal namespace."""
    name = "-".join(re.findall("[a-z0-9]+", temporal_namespace.lower()[:40]))
    if name != temporal_namespace:
        name += "." + hashlib.sha256(temporal_namespace.encode()).hexdigest()[:8]
    return WorkerAccount(home, SCALER_PREFIX + name, temporal_namespace, "read", for_keda=True)
