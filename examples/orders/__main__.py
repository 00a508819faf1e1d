"""A queue, a role that lets one ServiceAccount read it, and the chart that runs as that account."""

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s
from eks_platform.components import PodRole, build


async def main():
    platform = await build()

    queue = aws.sqs.Queue("orders", sqs_managed_sse_enabled=True)
    reading = {
        "Effect": "Allow",
        "Action": ["sqs:ReceiveMessage", "sqs:DeleteMessage"],
        "Resource": queue.arn,
    }
    role = PodRole(
        "orders-reader",
        cluster_name=platform.cluster.name,
        namespace="orders",
        service_account="reader",
        policy={"Version": "2012-10-17", "Statement": [reading]},
    )

    platform.cluster.namespace("orders")
    k8s.helm.v3.Release(
        "orders",
        chart="./chart",
        namespace="orders",
        values={"serviceAccount": "reader", "queueUrl": queue.url},
        opts=platform.options(role),
    )

    return platform.outputs | {"queueUrl": queue.url}


pulumi.run(main)
