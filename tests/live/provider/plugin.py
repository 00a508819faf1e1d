"""What the engine takes for pulumi-aws. It translates each call for the bridge, and the answer back."""

import functools
import traceback

import grpc
from pulumi.runtime.proto import provider_pb2, provider_pb2_grpc

from cli.offline.standins.aws import Aws
from cli.offline.standins.provider import ResourceSpec
from cli.offline.standins.scenario import Scenario
from cli.offline.standins.values import decode, encode
from eks_platform_core.wire import Urn, revealed

from .fields import counterpart, to_sdk

# The output that holds the bridge's own state. The bridge gets it back as it gave it.
_STATE = "__bridge"
# The input that lists the names which the provider made up.
_MADE_UP = "__defaults"


def _reporting(method):
    @functools.wraps(method)
    def handle(self, request, context):
        try:
            return method(self, request)
        except grpc.RpcError as error:
            return context.abort(error.code(), error.details())
        except Exception:
            # The program takes a failed look-up for a refusal of AWS, and may go on.
            self.faults.append(traceback.format_exc())
            raise

    return handle


class Plugin(provider_pb2_grpc.ResourceProviderServicer):
    def __init__(self, bridge, region):
        self.faults = []
        """Tracebacks of this translation, such as for a field with no counterpart."""
        self._bridge = bridge
        # It knows the names that pulumi-aws makes up, which the bridge alone does not.
        self._stand_in = Aws(Scenario(region=region))
        self._sdks = self._stand_in.scenario.sdks

    def GetPluginInfo(self, request, context):
        return self._stand_in.GetPluginInfo(request)

    def Configure(self, request, context):
        """A run has two default providers and there is one bridge, so the test configures it."""
        return self._stand_in.Configure(request)

    @_reporting
    def Invoke(self, request):
        token, arguments = self._bridge.look_up(request.tok)
        args = encode(arguments.to_bridge(decode(request.args)))
        answer = self._bridge.rpc.Invoke(provider_pb2.InvokeRequest(tok=token, args=args))
        found = to_sdk(self._sdks.outputs(request.tok), decode(getattr(answer, "return")))
        return provider_pb2.InvokeResponse(failures=answer.failures, **{"return": encode(found)})

    @_reporting
    def Check(self, request):
        inputs = self._stand_in.Check(request).inputs
        urn, news = self._urn(request), self._inputs(request, inputs)
        # Unless it is null, the bridge makes up a `name` even beside a `namePrefix`. pulumi-aws does not.
        if "namePrefix" in news and "name" not in news:
            news["name"] = None
        answer = self._bridge.rpc.Check(provider_pb2.CheckRequest(urn=urn, news=news))
        return provider_pb2.CheckResponse(inputs=inputs, failures=answer.failures)

    @_reporting
    def Diff(self, request):
        answer = self._bridge.rpc.Diff(provider_pb2.DiffRequest(**self._edit(request)))
        new = ResourceSpec(request.urn, revealed(decode(request.news)))
        old = ResourceSpec(request.urn, revealed(decode(request.old_inputs)))
        fields = self._sdks.outputs(new.type)
        diffs, replaces = (
            [counterpart(name, fields) or name for name in names] for names in (answer.diffs, answer.replaces)
        )
        return provider_pb2.DiffResponse(
            changes=answer.changes,
            diffs=diffs,
            replaces=replaces,
            # pulumi-aws deletes first what has a fixed name. This path of the bridge does not.
            deleteBeforeReplace=bool(replaces) and self._stand_in.deletes_first(new, old),
        )

    @_reporting
    def Create(self, request):
        inputs = self._inputs(request, request.properties)
        answer = self._bridge.rpc.Create(
            provider_pb2.CreateRequest(urn=self._urn(request), properties=inputs, preview=request.preview)
        )
        return provider_pb2.CreateResponse(id=answer.id, properties=self._outputs(request, answer))

    @_reporting
    def Update(self, request):
        update = provider_pb2.UpdateRequest(**self._edit(request), preview=request.preview)
        return provider_pb2.UpdateResponse(properties=self._outputs(request, self._bridge.rpc.Update(update)))

    @_reporting
    def Read(self, request):
        answer = self._bridge.rpc.Read(
            provider_pb2.ReadRequest(
                id=request.id,
                urn=self._urn(request),
                properties=_state(request.properties),
                inputs=self._inputs(request, request.inputs),
            )
        )
        if not answer.id:  # The resource is gone.
            return provider_pb2.ReadResponse()
        inputs = to_sdk(self._sdks.outputs(Urn.parse(request.urn).type), decode(answer.inputs))
        if _MADE_UP in request.inputs:
            inputs[_MADE_UP] = decode(request.inputs[_MADE_UP])
        outputs = self._outputs(request, answer)
        return provider_pb2.ReadResponse(id=answer.id, properties=outputs, inputs=encode(inputs))

    @_reporting
    def Delete(self, request):
        state = _state(request.properties)
        return self._bridge.rpc.Delete(
            provider_pb2.DeleteRequest(id=request.id, urn=self._urn(request), properties=state)
        )

    def _urn(self, request):
        ours = Urn.parse(request.urn).type
        theirs, _ = self._bridge.resource(ours)
        return request.urn.replace(f"{ours}::", f"{theirs}::")

    def _inputs(self, request, properties):
        _, block = self._bridge.resource(Urn.parse(request.urn).type)
        inputs = decode(properties)
        inputs.pop(_MADE_UP, None)
        return encode(block.to_bridge(inputs))

    def _outputs(self, request, answer):
        state = decode(answer.properties)
        return encode(to_sdk(self._sdks.outputs(Urn.parse(request.urn).type), state) | {_STATE: state})

    def _edit(self, request):
        """What a diff and an update have in common."""
        _, block = self._bridge.resource(Urn.parse(request.urn).type)
        return {
            "id": request.id,
            "urn": self._urn(request),
            "olds": _state(request.olds),
            "news": self._inputs(request, request.news),
            "ignoreChanges": [block.path_to_bridge(path) for path in request.ignoreChanges],
        }


def _state(outputs):
    """An import has none."""
    return encode(decode(outputs).get(_STATE, {}))
