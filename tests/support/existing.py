"""Stacks on an existing cluster, and two ways to stand in for its account."""

import copy
import json
from functools import partial
from subprocess import CompletedProcess
from unittest.mock import AsyncMock, patch

import pytest
from pulumi.runtime.proto import provider_pb2

from cli.offline.account import scenario_for
from cli.offline.standins import lookups
from cli.offline.standins.aws import Aws
from cli.offline.standins.existing import COMMANDS
from cli.offline.standins.failures import Failure
from cli.offline.standins.values import decode, encode, overlaid
from components.base.problems import Refusal
from components.platform.guard.state import State
from components.platform.platform import Platform
from components.platform.preflight import preflight

from .mocks import plain, register
from .stacks import DEPLOYER, OUTPUTS, SECRETS, config_of, stack_of

STATED = {
    "name": "legacy",
    "networkPolicyEnforced": True,
    "nodeSecurityGroupIds": ["sg-0a", "sg-0b"],
    "storageClass": "gp3",
}
CLUSTER, ENTRY = "aws:eks/getCluster:getCluster", "aws:eks/getAccessEntry:getAccessEntry"
NODES, ADDON = "aws:eks/getNodeGroup:getNodeGroup", "aws:eks/getAddon:getAddon"


def role(name):
    return f"arn:aws:iam::111122223333:role/{name}"


def mode(name):
    return {CLUSTER: {"accessConfigs": [{"authenticationMode": name}]}}


def access_only(**cluster):
    section = {"existing": {"name": "legacy"}, "deployerRoleArn": DEPLOYER, **cluster}
    return {"aws:region": "eu-west-1", "accountId": "111122223333", "cluster": section}


def with_workloads(stack="dev"):
    """A committed stack, moved to the existing cluster."""
    config = config_of(stack)
    kept = ("deployerRoleArn", "previewRoleArn", "access", "groups", "podSecurity")
    cluster = {key: value for key, value in config["cluster"].items() if key in kept}
    config.pop("network", None)
    config["consul"].get("placement", {}).pop("nodeGroups", None)
    return config | {"cluster": cluster | {"existing": copy.deepcopy(STATED)}}


def eks_with(entries):
    """A stand-in class whose account holds `entries`: by principal, their inputs and `policies`.

    It refuses a second entry for a principal, drops the policies with an entry, and reads back what is there,
    so that the engine's import compares something.
    """

    def is_entry(request):
        return "aws:eks/accessEntry:AccessEntry" in request.urn

    def is_association(request):
        return ":AccessPolicyAssociation::" in request.urn

    def live(arn):
        fields = {key: value for key, value in entries[arn].items() if key != "policies"}
        return {"clusterName": "legacy", "principalArn": arn, "type": "STANDARD"} | fields

    def policy(inputs):
        return inputs["policyArn"].rpartition("/")[2]

    class Eks(Aws):
        def answer(self, token, args):
            if token == ENTRY and args["principalArn"] in entries:
                return {"kubernetesGroups": []} | live(args["principalArn"])
            return super().answer(token, args)

        def Create(self, request):
            inputs = decode(request.properties)
            if is_entry(request) and not request.preview:
                if inputs["principalArn"] in entries:
                    raise Failure("ResourceInUseException: the access entry is already in use")
                entries[inputs["principalArn"]] = {**inputs, "policies": {}}
            if is_association(request) and not request.preview:
                scope = inputs["accessScope"]
                entries[inputs["principalArn"]]["policies"][policy(inputs)] = scope.get("namespaces")
            return super().Create(request)

        def Update(self, request):
            if is_entry(request) and not request.preview:
                inputs = decode(request.news)
                entries[inputs["principalArn"]] |= inputs
            return super().Update(request)

        def Read(self, request):
            if not is_entry(request):
                return super().Read(request)
            found = encode(live(request.id.partition(":")[2]))
            return provider_pb2.ReadResponse(id=request.id, properties=found, inputs=found)

        def Diff(self, request):
            if is_entry(request):  # The provider keeps a username that is not stated.
                old = decode(request.old_inputs)
                for key in {"userName"} & old.keys() - set(request.news.keys()):
                    request.news[key] = old[key]
            return super().Diff(request)

        def Delete(self, request):
            outputs = decode(request.properties)
            if is_entry(request):
                del entries[outputs["principalArn"]]
            if is_association(request):
                del entries[outputs["principalArn"]]["policies"][policy(outputs)]
            return super().Delete(request)

    return Eks


class Cleared:
    """What the program's checks say of `config`, and what it then registers, with the stand-ins' answers.

    `invokes` are laid over those, by token. One that is text is an error, and a function gets the arguments
    and returns either. `commands` are the AWS CLI's answers, by its second word. `state` is outputs by URN,
    and `inputs` those of the state.
    """

    def __init__(
        self, config, invokes=None, commands=None, state=None, then=lambda platform: None, inputs=None
    ):
        self.warnings, self.refusal, self.plan = [], "", None
        scenario = scenario_for(
            {(key if ":" in key else f"eks-platform:{key}"): v for key, v in config.items()}
        )
        answers = {words.split()[1]: each for words, each in COMMANDS.items()}
        answers |= {"describe-certificate": {"Certificate": {"Status": "ISSUED"}}, **(commands or {})}

        class Invokes:
            def __getitem__(self, token):
                return partial(_answer, scenario, token, (invokes or {}).get(token, {}))

        def run(command, **_):
            answer = answers.get(command[2])
            return CompletedProcess(command, 254 * (answer is None), json.dumps(answer), b"denied")

        def program():
            stack = stack_of(config)
            self.warnings += [str(each) for each in stack.warnings if each.key not in SECRETS]
            with pytest.raises(StopIteration) as done:  # It waits for nothing but the state.
                preflight.preflight(stack).send(None)
            self.platform = Platform(stack, done.value.value)
            then(self.platform)
            assert self.platform.outputs

        with (
            patch.object(preflight, "read_state", AsyncMock(return_value=State(state or {}, inputs or {}))),
            patch("pulumi.log.warn", self.warnings.append),
            patch("subprocess.run", run),
            patch("components.platform.existing.component._SETTLING_SECONDS", 0),
        ):
            try:
                self.plan = register(program, OUTPUTS, Invokes())
            except Refusal as refusal:
                self.refusal = str(refusal)
        self.warned = "\n".join(self.warnings)

    def accepted(self):
        assert self.refusal == ""
        return self

    def refused(self, *phrases):
        assert self.refusal, self.warned
        assert all(phrase in self.refusal for phrase in phrases), self.refusal
        return self


def _answer(scenario, token, given, args):
    args = plain(args)
    given = given(args) if callable(given) else given
    if isinstance(given, str):
        return {}, [("", given)]
    scenario.invokes |= {token: given} if given else {}
    try:
        return overlaid(lookups.answer(scenario, token, args) or {}, given)
    except Failure as failure:
        return {}, [("", str(failure))]
