"""How a provider fails."""

import grpc
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import provider_pb2, status_pb2

from .values import Properties, encode

SIMULATED = "failed, as the scenario asked"


class Failure(Exception):
    """An error that the real provider could return too."""

    trailer: tuple[tuple[str, bytes], ...] = ()


class PartialFailure(Failure):
    """Pulumi's bridge to Terraform fails this way, and the engine still records the resource."""

    def __init__(self, id: str, outputs: Properties, inputs: Struct) -> None:
        super().__init__(SIMULATED)
        detail = Packed()
        detail.Pack(
            provider_pb2.ErrorResourceInitFailed(
                id=id, properties=encode(outputs), inputs=inputs, reasons=[SIMULATED]
            )
        )
        status = status_pb2.Status(code=grpc.StatusCode.UNKNOWN.value[0], message=SIMULATED, details=[detail])
        self.trailer = (("grpc-status-details-bin", status.SerializeToString()),)
