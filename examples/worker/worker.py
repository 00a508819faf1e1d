"""A Temporal worker that signs in with its ServiceAccount's token."""

import asyncio
import contextlib
import os
import signal
from datetime import timedelta
from pathlib import Path

from temporalio import activity, workflow
from temporalio.client import Client, TLSConfig
from temporalio.worker import Worker


@activity.defn
async def pack(order: str) -> str:
    await asyncio.sleep(2)
    return f"packed {order}"


@workflow.defn
class Fulfil:
    @workflow.run
    async def run(self, order: str) -> str:
        return await workflow.execute_activity(pack, order, start_to_close_timeout=timedelta(seconds=30))


async def main() -> None:
    folder = Path(os.environ["CONNECTION"])

    def read(name: str) -> str:
        return (folder / name).read_text().strip()

    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    authority = read("ca.crt")
    client = await Client.connect(
        read("address"),
        namespace=os.environ["TEMPORAL_NAMESPACE"],
        api_key=read("token"),
        tls=TLSConfig(server_root_ca_cert=authority.encode(), domain=read("serverName")),
    )
    async with Worker(
        client,
        task_queue=os.environ["TASK_QUEUE"],
        workflows=[Fulfil],
        activities=[pack],
        # By default, a worker that is scaled away cancels its activities at once.
        graceful_shutdown_timeout=timedelta(seconds=60),
    ):
        # A client keeps the CAs that it started with. When they change we exit, and Kubernetes restarts us.
        while not stopping.is_set() and read("ca.crt") == authority:
            client.api_key = read("token")  # The kubelet renews it before it expires.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(stopping.wait(), 5)


if __name__ == "__main__":
    asyncio.run(main())
