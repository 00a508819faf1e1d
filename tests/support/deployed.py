"""A second run over what a first one registered, under mocks."""

import functools
import json

from .existing import CLUSTER, NODES, Cleared
from .verdict import edited

_CLUSTER_URN = (
    "urn:pulumi:test::eks-platform::eks-platform:cluster:Cluster$eks:index:Cluster$aws:eks/cluster:Cluster"
    "::cluster-eksCluster"
)


@functools.cache
def _state(text):
    config = json.loads(text)
    first = Cleared(config).accepted()
    # Unlike the engine, the mocks put the stack's type into a URN.
    state = {
        each.urn.replace("pulumi:pulumi:Stack$", ""): each.outputs | {"id": f"{each.name}-id"}
        for each in first.plan
    }
    state[_CLUSTER_URN] = {
        "name": first.platform.cluster.cluster_name,
        "version": config["cluster"]["version"],
        "accessConfig": {"authenticationMode": "API", "bootstrapClusterCreatorAdminPermissions": False},
        "kubernetesNetworkConfig": {"serviceIpv4Cidr": "172.20.0.0/16"},
        "vpcConfig": {
            "subnetIds": first.plan.of("NodeGroup")[0].inputs["subnetIds"],
            "publicAccessCidrs": config["cluster"].get("publicAccessCidrs"),
            "endpointPublicAccess": bool(config["cluster"].get("publicAccessCidrs")),
        },
    }
    return json.dumps(state)


def redeployed(config, edits, *, size=None, release=None, invokes=None, without=None, **more):
    """`size` and `release` are what AWS says of each node group. With `size="denied"` it says nothing.

    The state lacks the URNs that hold `without`.
    """
    state = json.loads(_state(json.dumps(config)))
    state = {urn: each for urn, each in state.items() if not (without and without in urn)}

    def nodes(args):
        group = next(each for each in state.values() if "nodeRoleArn" in each)
        scaling = group["scalingConfig"] | ({} if size is None else {"desiredSize": size})
        answer = {"scalingConfigs": [scaling], "releaseVersion": release or group.get("releaseVersion")}
        return "AccessDenied" if size == "denied" else answer | {"status": "ACTIVE"}

    running = {key: state[_CLUSTER_URN][key] for key in ("version", "vpcConfig")}
    answers = {CLUSTER: running, NODES: nodes, **(invokes or {})}
    return Cleared(edited(edits, config), answers, state=state, inputs=state, **more)
