"""Serves the stand-ins on loopback. The engine attaches to them, so no plugin process has to start."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass
from pulumi.runtime.proto import provider_pb2

from .aws import Aws
from .eks import Eks
from .failures import Failure
from .gaps import INVALID, NOT_MODELLED
from .kubernetes import Kubernetes
from .provider import Fallback, StandIn
from .random import Random
from .scenario import Scenario
from .values import Invalid, NotModelled

# `pulumi-python` runs dynamic providers, whose code would otherwise act for real on the base revision.
STAND_INS = {"aws": Aws, "eks": Eks, "kubernetes": Kubernetes, "random": Random, "pulumi-python": Fallback}

_SERVICE = provider_pb2.DESCRIPTOR.services_by_name["ResourceProvider"]
_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.so_reuseport", 0)]
# A component holds a thread while its children need others, so a small pool would deadlock. Threads start
# on demand.
_WORKERS = 10_000


@contextmanager
def serving(scenario: Scenario, except_for: Collection[str] = ()) -> Iterator[str]:
    """Yields the value of PULUMI_DEBUG_PROVIDERS."""
    ports = []
    with ExitStack() as cleanup:
        listening: dict[type[StandIn], int] = {}
        for package, kind in (dict.fromkeys(scenario.sdks.folders, Fallback) | STAND_INS).items():
            if package in except_for:
                continue
            if kind not in listening:
                handlers = [_handlers(kind(scenario))]
                server = grpc.server(ThreadPoolExecutor(_WORKERS), handlers, options=_OPTIONS)
                listening[kind] = server.add_insecure_port("127.0.0.1:0")
                server.start()
                cleanup.callback(server.stop, None)
            ports.append(f"{package}:{listening[kind]}")
        yield ",".join(ports)


def _handlers(stand_in: StandIn) -> grpc.GenericRpcHandler:
    handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {
        method.name: grpc.unary_unary_rpc_method_handler(
            _with_error_messages(getattr(stand_in, method.name)),
            GetMessageClass(method.input_type).FromString,
            lambda response: response.SerializeToString(),
        )
        for method in _SERVICE.methods
        if hasattr(stand_in, method.name)
    }
    return grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)


def _with_error_messages(method: Callable[[Any], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def handle(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(request)
        except NotModelled as error:
            message = f"{NOT_MODELLED} {error}. Use `pulumi preview` with the real providers."
        except Invalid as error:
            message = f"{INVALID} {error}."
        except Failure as error:
            message = str(error)
            context.set_trailing_metadata(error.trailer)
        except grpc.RpcError as error:  # The engine turned down a component's child.
            message = error.details() or "cancelled"
        except (AttributeError, LookupError, TypeError, ValueError):  # Its text may hold an input.
            resource = getattr(request, "urn", "").split("::", 2)[-1]
            name = getattr(request, "tok", "") or resource or request.type
            message = (
                f"{NOT_MODELLED} the inputs of {name}. Check their types, or use `pulumi preview` "
                "with the real providers."
            )
        return context.abort(grpc.StatusCode.UNKNOWN, message)

    return handle
