"""terraform-provider-aws behind Pulumi's bridge for any Terraform provider, as one process for many runs."""

import contextlib
import json
import re
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime.proto import engine_pb2_grpc, provider_pb2, provider_pb2_grpc

from cli.offline.standins.values import encode
from tests.live.aws.translation import NoCounterpart, camel_case, terraform_name, terraform_type
from tests.live.processes import Processes, wait_until
from tests.live.tools import terraform_provider_aws, tool
from tests.support.engine import CHECKOUT

from .fields import Block

# Such as `aws.ec2.Vpc`, `aws.get_caller_identity` and `aws.ssm.get_parameter_output`.
_USE_OF_THE_SDK = re.compile(r"\baws\.(?:(\w+)\.)?([A-Z]\w+|get_\w+?)(?:_output)?\b")


class Bridge:
    """`rpc` is the bridge's provider service. The methods take the tokens of pulumi-aws."""

    def __init__(self, channel, binary):
        self.rpc = provider_pb2_grpc.ResourceProviderStub(channel)
        # The bridge would download any provider that is not `local`.
        value = json.dumps({"local": {"path": str(binary)}, "includes": _types_in_use()}).encode()
        self.rpc.Parameterize(
            provider_pb2.ParameterizeRequest(value={"name": "aws", "version": "0.0.0", "value": value})
        )
        self._schema = json.loads(self.rpc.GetSchema(provider_pb2.GetSchemaRequest()).schema)

    def configure(self, config):
        self.rpc.Configure(provider_pb2.ConfigureRequest(args=encode(config), acceptSecrets=True))

    def resource(self, token):
        """The bridge's token for the type, and its inputs."""
        own, schema = self._find("resources", token, "")
        return own, Block(schema["inputProperties"], self._schema["types"])

    def look_up(self, token):
        """The bridge's token for the function, and its arguments."""
        own, schema = self._find("functions", token, "get_")
        return own, Block(schema.get("inputs", {}).get("properties", {}), self._schema["types"])

    def _find(self, section, token, prefix):
        name = camel_case(prefix + terraform_type(token).removeprefix("aws_"))
        for own, schema in self._schema[section].items():
            if own.startswith(f"aws:index/{name}:"):
                return own, schema
        raise NoCounterpart(token)


def _types_in_use():
    """The schema of all the provider's types would take the bridge far longer to make."""
    source = "".join(path.read_text() for path in (CHECKOUT / "components").rglob("*.py"))
    used = {terraform_name(module or "index", kind) for module, kind in _USE_OF_THE_SDK.findall(source)}
    return sorted(used | {"aws_eks_cluster"})  # pulumi-eks registers this one.


class _Engine(engine_pb2_grpc.EngineServicer):
    """The bridge does not start without an engine to log to. Its errors also come as those of its calls."""

    def __init__(self, log):
        self._log = log

    def Log(self, request, context):
        print(request.urn, request.message, file=self._log, flush=True)
        return Empty()


@contextlib.contextmanager
def grpc_server(add_to_server, servicer):
    """Yields its port on loopback."""
    server = grpc.server(ThreadPoolExecutor(500))  # Most calls wait while the provider sleeps.
    add_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield port
    finally:
        server.stop(None)


@contextlib.contextmanager
def bridge(folder, environment):
    # The bridge takes all that follows `terraform-provider-` for the name, so the version must go.
    binary = folder / "terraform-provider-aws"
    binary.symlink_to(terraform_provider_aws())
    with (
        open(folder / "engine.log", "w") as log,
        grpc_server(engine_pb2_grpc.add_EngineServicer_to_server, _Engine(log)) as engine,
        Processes(folder) as processes,
    ):
        processes.start(
            "bridge", [tool("pulumi-resource-terraform-provider"), f"127.0.0.1:{engine}"], environment
        )
        port = wait_until(lambda: re.search(r"^(\d+)\n", processes.log("bridge"), re.M), "the bridge")[1]
        options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(f"127.0.0.1:{port}", options) as channel:
            yield Bridge(channel, binary)
