"""A `keda` section with every kind of thing in it, and what it registers."""

import pulumi

from components.base.aws.account import Account
from components.keda.install import install
from components.keda.settings import KedaSettings
from tests.support.install import install_context
from tests.support.mocks import register

ACCOUNT = Account("111122223333", "eu-west-1")
ORDERS_ROLE = "arn:aws:iam::111122223333:role/orders-queues"
BILLING_ROLE = "arn:aws:iam::444455556666:role/billing-queues"


def section(port=6000):
    def scaled(name, namespace="orders", interval=1, **trigger):
        triggers = {"depth": {"scaler": "queue", "metadata": {"queue": name}, **trigger}}
        return {"namespace": namespace, "name": name, "pollingInterval": interval, "triggers": triggers}

    return {
        "namespaces": ["orders", "billing"],
        "scalers": {
            "queue": {
                "image": "example.com/queue-scaler:1.0.0",
                "port": port,
                "clients": [{"namespace": "billing", "name": "reports", "roleArn": BILLING_ROLE}],
            },
            "stock": {
                "image": "example.com/stock-scaler:1.0.0",
                "port": 7000,
                "tls": "native",
                "clients": [{"namespace": "billing", "name": "reports"}],
            },
        },
        "scaledObjects": [
            scaled("polled", roleArn=ORDERS_ROLE),
            # Polled once, so that only a push can wake it.
            scaled("pushed", interval=86400, type="external-push"),
        ],
        "scaledJobs": [scaled("invoices", "billing") | {"job": {"image": "example.com/invoices:2.1"}}],
    }


def installed(data):
    """The plan, and the stack output."""
    output = {}

    def program():
        context = install_context()
        pulumi.Output.from_input(install(KedaSettings.parse(data), context).outputs).apply(output.update)

    return register(program), output
