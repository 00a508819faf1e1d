"""KEDA's own triggers: which there are, and what we wire for two of them."""

import hashlib
import re
from collections.abc import Iterator, Mapping

from ..base.problems import NOT_SHOWN, Problem
from ..temporal.roles import WORKER_FRONTEND

EXTERNAL = ("external", "external-push")
OF_PODS = ("cpu", "memory")
TEMPORAL, SQS = "temporal", "aws-sqs-queue"
SCALER_PREFIX = "keda-temporal-"
"""Of the accounts of Temporal triggers, and of their TriggerAuthentications."""
AWS_AUTHENTICATION = "keda-aws"
JUDGED_FIELDS = ("type", "metadata", "?authenticationRef.?name", "?authenticationRef.?kind")
"""What admission compares of a trigger, in CEL. KEDA writes the whole object back to drop its finalizer, and
may lose empty fields on the way."""
READS_A_FILE = "credentialsFromEnvFile"
"""The key by which a trigger names any file of the operator's as its Google credentials."""
TOKEN_LEAKS = {"mysql": "allowAllFiles", "mongodb": "ENVIRONMENT:k8s"}
"""Types whose connection string, which a team's Secret holds, can have the driver send the operator's API
token to the server. Each with the option that does so."""

# The others of KEDA 2.21.
TYPES = """
    activemq apache-kafka arangodb artemis-queue aws-cloudwatch aws-dynamodb aws-dynamodb-streams
    aws-kinesis-stream aws-sqs-queue azure-app-insights azure-blob azure-cosmosdb azure-data-explorer
    azure-eventhub azure-log-analytics azure-monitor azure-pipelines azure-queue azure-servicebus beanstalkd
    cassandra clickhouse couchdb cpu cron datadog dynatrace elastic-forecast elasticsearch etcd external
    external-push forgejo-runner gcp-cloudtasks gcp-pubsub gcp-spanner gcp-stackdriver gcp-storage
    github-runner graphite huawei-cloudeye ibmmq influxdb kafka kubernetes-resource kubernetes-workload
    liiklus loki memory metrics-api mssql nats-jetstream new-relic nsq opensearch
    openstack-metric openstack-swift postgresql predictkube prometheus pulsar rabbitmq redis redis-cluster
    redis-cluster-streams redis-sentinel redis-sentinel-streams redis-streams selenium-grid
    solace-direct-messaging solace-event-queue solarwinds solr splunk splunk-observability sumologic
    temporal
""".split()  # noqa: SIM905


_QUEUE = re.compile(
    r"https://sqs\.(?P<region>[a-z0-9-]+)\.amazonaws\.(com|com\.cn|eu)/(?P<account>\d{12})/(?P<name>[\w-]{1,80}(\.fifo)?)",
    re.ASCII,
)

Metadata = Mapping[str, str]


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


def wiring(kind: str, metadata: Metadata) -> tuple[dict[str, str], str]:
    """What we add to the metadata, and the name of the TriggerAuthentication."""
    if kind == TEMPORAL:
        account = scaler_account(metadata["namespace"])
        return {"endpoint": WORKER_FRONTEND.address, "enableTLS": "true"}, account
    return {"awsRegion": queue_of(metadata).split(":")[1]}, AWS_AUTHENTICATION


def is_unusable(metadata: Metadata) -> bool:
    """Whether an SQS trigger names no queue that `queue_of` can tell."""
    return not _QUEUE.fullmatch(metadata.get("queueURL", ""))


def queue_of(metadata: Metadata) -> str:
    """Its ARN, from the service on."""
    queue = _QUEUE.fullmatch(metadata["queueURL"])
    assert queue, "The settings refuse any other."
    return queue.expand(r"sqs:\g<region>:\g<account>:\g<name>")


def scaler_account(temporal_namespace: str) -> str:
    """KEDA gives an account one audience, so there is one for each Temporal namespace."""
    name = "-".join(re.findall("[a-z0-9]+", temporal_namespace.lower()[:40]))
    if name != temporal_namespace:
        name += "." + hashlib.sha256(temporal_namespace.encode()).hexdigest()[:8]
    return SCALER_PREFIX + name
