"""What our dynamic config changes on the real server. The control is a stack file that overrides it."""

import asyncio
import http.server
import threading
import uuid
from datetime import timedelta

import pytest
from temporalio.api.compute.v1 import ComputeConfigScalingGroupUpdate
from temporalio.api.workflowservice import v1 as api
from temporalio.client import Client, TLSConfig
from temporalio.service import RPCError

from components.temporal.dynamic_config import COMPUTE_PROVIDERS
from tests.live.processes import wait_until
from tests.live.temporal.clients import frontend
from tests.live.temporal.node import Node
from tests.unit.components.temporal.plans import EXAMPLE, JWT, plan

# The server's own test provider, which starts nothing.
PROVIDER = "test-invoke"
REFUSED, REACHED = "Could not instantiate compute provider", "illegal_field found in config"
CALLBACKS = {
    "component.callbacks.allowedAddresses": [{"value": [{"Pattern": "127.0.0.1:*", "AllowInsecure": True}]}]
}
OVERRIDES = {COMPUTE_PROVIDERS: [{"value": [PROVIDER]}], "callback.inspectSourceHeader": [{"value": True}]}
SENT_INSIDE = "Using local HTTP Client"


@pytest.fixture(scope="module")
def database(postgres):
    postgres.add_user("temporal", "generated1")
    return postgres


@pytest.fixture(scope="module", params=["defaults", "overridden"])
def node(request, tmp_path_factory, database, internet):
    dynamic = CALLBACKS | (OVERRIDES if request.param == "overridden" else {})
    with Node(tmp_path_factory.mktemp("node"), database, internet) as node:
        node.overridden = request.param == "overridden"
        node.up(plan(EXAMPLE | {"historyShards": 4, "dynamicConfig": dynamic}))
        wait_until(lambda: writer(node).grpc(7233) == "OK", "the namespace to reach the frontend")
        yield node


def writer(node):
    return frontend(node, token=node.internet.token(permissions=["orders:write"], aud=JWT["audience"]))


def call(node, method, request, **options):
    async def send(caller):
        tls = TLSConfig(server_root_ca_cert=caller.ca, domain=caller.server_name)
        client = await Client.connect(f"{caller.ip}:7233", tls=tls, api_key=caller.token)
        return await getattr(client.workflow_service, method)(request, **options)

    return asyncio.run(asyncio.wait_for(send(writer(node)), 120))


def test_no_compute_provider_is_available(node):
    details = {"metadata": {"encoding": b"json/plain"}, "data": b'{"illegal_field": "a"}'}
    group = ComputeConfigScalingGroupUpdate(
        scaling_group={"provider": {"type": PROVIDER, "details": details}}
    )
    request = api.ValidateWorkerDeploymentVersionComputeConfigRequest(
        namespace="orders",
        deployment_version={"deployment_name": "orders", "build_id": "1"},
        compute_config_scaling_groups={"default": group},
        identity="test",
    )
    # The call times out with either verdict, so the worker's log must tell.
    with pytest.raises(RPCError):
        call(
            node, "validate_worker_deployment_version_compute_config", request, timeout=timedelta(seconds=10)
        )

    def verdicts():
        return [text for text in (REFUSED, REACHED) if text in node.log(node.pods["worker"].name)]

    wait_until(verdicts, "the worker's verdict")
    assert verdicts() == [REACHED if node.overridden else REFUSED]


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_callback_goes_to_its_address_whatever_its_source_header_says(node, receiver):
    callback = {"url": f"http://127.0.0.1:{receiver.server_port}/done", "header": {"source": "another"}}
    name = str(uuid.uuid4())
    start = api.StartWorkflowExecutionRequest(
        namespace="orders",
        workflow_id=name,
        request_id=name,
        workflow_type={"name": "Idle"},
        task_queue={"name": "idle"},
        workflow_execution_timeout={"seconds": 1},
        completion_callbacks=[{"nexus": callback}],
    )
    wait_until(lambda: call(node, "start_workflow_execution", start), "the workflow to start")

    def sent_inside():
        return SENT_INSIDE in node.log(node.pods["history"].name)

    wait_until(lambda: receiver.paths or sent_inside(), "the callback")
    assert (receiver.paths, sent_inside()) == (([], True) if node.overridden else (["/done"], False))
