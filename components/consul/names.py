"""The names that the chart's values, our own objects and the checks must agree on."""

from ..versions import CONSUL_CHART

NAMESPACE = "consul"
GOSSIP_KEY = {"secretName": "consul-gossip-key", "secretKey": "key"}
BOOTSTRAP_TOKEN = {"secretName": "consul-bootstrap-token", "secretKey": "token"}
SERVER_LABELS = {"app": "consul", "release": CONSUL_CHART.name, "component": "server"}
