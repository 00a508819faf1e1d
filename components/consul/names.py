"""The names that the chart's values, our own objects and the checks must agree on."""

from ..versions import CONSUL_CHART

NAMESPACE = "consul"
GOSSIP_SECRET, TOKEN_SECRET = "consulGossipKey", "consulBootstrapToken"
GOSSIP_KEY = {"secretName": "consul-gossip-key", "secretKey": "key"}
BOOTSTRAP_TOKEN = {"secretName": "consul-bootstrap-token", "secretKey": "token"}
# Pulumi's names for these children, after the component's own.
GOSSIP_CHILD, TOKEN_CHILD, UI_CHILD, BACKUP_CHILD = "gossip-key", "bootstrap-token", "ui", "backup"
# The chart makes these two.
SERVER_HOST, CA_SECRET = f"consul-server.{NAMESPACE}.svc", "consul-ca-cert"
PRIORITY_CLASS = "eks-platform-consul"
CERTIFICATE_LABEL = "eks-platform/certificate"
BACKUP_NAME, SNAPSHOT_KEY = "consul-backup", "consul.snap"
SERVER_LABELS = {"app": "consul", "release": CONSUL_CHART.name, "component": "server"}
