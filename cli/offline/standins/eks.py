"""The stand-in for pulumi-eks: the children that `eks.Cluster` registers when it is called as we call it.

The engine applies the component's transforms to them, as it does for the real plugin.
"""

import json
from typing import Any

from pulumi.runtime.proto import provider_pb2

from eks_platform_core.wire import UNKNOWN, revealed

from .component import Component, constructing, reference
from .failures import Failure
from .placeholders import Placeholders
from .provider import StandIn
from .values import NotModelled, Properties, decode, encode, values_at, without_nulls

# The SDK versions inside the real plugin. They give its children default providers of their own.
AWS_VERSION, KUBERNETES_VERSION = "7.25.0", "4.19.0"

# Any other value makes the real plugin register more children.
_FIXED = {
    "authenticationMode": "API",
    "skipDefaultNodeGroup": True,
    "skipDefaultSecurityGroups": True,
    "useDefaultVpcCni": True,
    "kubeProxyAddonOptions.enabled": False,
}
_REQUIRED = {"serviceRole", "vpcId", "privateSubnetIds"}
_COPIED = {"name", "version", "enabledClusterLogTypes", "upgradePolicy", "deletionProtection"}
_ENDPOINT = {"endpointPrivateAccess", "endpointPublicAccess", "publicAccessCidrs"}
_OTHER = {
    "clusterSecurityGroup",
    "corednsAddonOptions",
    "encryptionConfigKeyArn",
    "kubernetesServiceIpAddressRange",
    "tags",
}
_MODELLED = {path.partition(".")[0] for path in _FIXED} | _REQUIRED | _COPIED | _ENDPOINT | _OTHER
_KUBECONFIG: Properties = {"apiVersion": "v1", "kind": "Config"}


class Eks(StandIn):
    accepts_resources = True

    def Construct(self, request: Any) -> provider_pb2.ConstructResponse:
        if request.type != "eks:index:Cluster":
            return super().Construct(request)
        inputs = without_nulls(decode(request.inputs))
        if faults := _unmodelled_inputs(revealed(inputs)):
            # Without its cluster, the platform would pass the pack and the guard unseen.
            if "::eks-platform:" in request.parent:
                raise NotModelled(f"eks.Cluster {', '.join(faults)}")
            return super().Construct(request)
        if "publicAccessCidrs" in inputs and revealed(inputs.get("endpointPublicAccess")) is False:
            raise Failure(
                "pulumi-eks refuses publicAccessCidrs, even empty, while endpointPublicAccess is off"
            )
        with constructing(request, self.scenario.sdks) as component:
            return self._register(component, inputs)

    def Call(self, request: Any) -> provider_pb2.CallResponse:
        if request.tok != "eks:index:Cluster/getKubeconfig":
            return super().Call(request)
        result: dict[str, Any] = {"return": encode({"result": json.dumps(_KUBECONFIG)})}
        return provider_pb2.CallResponse(**result)

    def _register(self, component: Component, inputs: Properties) -> provider_pb2.ConstructResponse:
        request = component.request
        references = {inputs[key]["urn"] for key in ("serviceRole", "clusterSecurityGroup") if key in inputs}
        role_arn = component.outputs_of(inputs["serviceRole"]["urn"]).get("arn", UNKNOWN)
        used = [value.urns for key, value in request.inputDependencies.items() if key != "vpcId"]
        cluster = component.child(
            "aws:eks/cluster:Cluster",
            f"{request.name}-eksCluster",
            _cluster_inputs(request.name, inputs, role_arn),
            references.union(*used),
            version=AWS_VERSION,
            ignoreChanges=[
                "accessConfig.bootstrapClusterCreatorAdminPermissions",
                "bootstrapSelfManagedAddons",
            ],
        )
        outputs = revealed(decode(cluster.object))
        kubeconfig = self._kubeconfig(outputs)
        as_json = UNKNOWN if kubeconfig == UNKNOWN else json.dumps(kubeconfig)
        component.child(
            "pulumi:providers:kubernetes",
            f"{request.name}-eks-k8s",
            {"kubeconfig": as_json},
            [cluster.urn],
            version=KUBERNETES_VERSION,
        )
        fields = self.scenario.sdks.outputs(request.type)
        texts = {key: shape for key, shape in fields.items() if shape.kind == "text"}
        state = Placeholders(self.scenario, request.type, component.urn).for_all_fields(texts)
        state |= {"eksCluster": reference(cluster), "kubeconfig": kubeconfig, "kubeconfigJson": as_json}
        return component.finish(state, after=[cluster.urn])

    def _kubeconfig(self, cluster: Properties) -> Properties | str:
        server, authority = cluster.get("endpoint", UNKNOWN), values_at(cluster, "certificateAuthority.data")
        if server == UNKNOWN:
            return UNKNOWN
        args = ["--region", self.scenario.region, "eks", "get-token", "--cluster-name", cluster["name"]]
        token = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws", "args": args}
        return _KUBECONFIG | {
            "clusters": [
                {"name": "kubernetes", "cluster": {"server": server, "certificate-authority-data": authority}}
            ],
            "contexts": [{"name": "aws", "context": {"cluster": "kubernetes", "user": "aws"}}],
            "current-context": "aws",
            "users": [{"name": "aws", "user": {"exec": token}}],
        }


def _unmodelled_inputs(inputs: Properties) -> list[str]:
    faults = [f"with {key}" for key in sorted(inputs.keys() - _MODELLED)]
    faults += [f"without {key}" for key in sorted(_REQUIRED - inputs.keys())]
    faults += [f"unless {key} is {value}" for key, value in _FIXED.items() if values_at(inputs, key) != value]
    if any(values_at(inputs, f"corednsAddonOptions.{key}") for key in ("enabled", "configurationValues")):
        faults.append("with the CoreDNS add-on")
    return faults


def _cluster_inputs(name: str, inputs: Properties, role_arn: Any) -> Properties:
    properties: Properties = {key: inputs[key] for key in _COPIED & inputs.keys()} | {
        "roleArn": role_arn,
        "bootstrapSelfManagedAddons": True,
        "vpcConfig": {"subnetIds": inputs["privateSubnetIds"]}
        | {key: inputs[key] for key in _ENDPOINT & inputs.keys()},
        "accessConfig": {"authenticationMode": "API", "bootstrapClusterCreatorAdminPermissions": True},
        "tags": {"Name": f"{name}-eksCluster", **inputs.get("tags", {})},
    }
    if group := inputs.get("clusterSecurityGroup"):
        properties["vpcConfig"]["securityGroupIds"] = [group.get("id") or UNKNOWN]
    # The plugin builds these two inside `apply`, so one unknown part makes the whole block unknown.
    if key := inputs.get("encryptionConfigKeyArn"):
        block = {"provider": {"keyArn": key}, "resources": ["secrets"]}
        properties["encryptionConfig"] = UNKNOWN if key == UNKNOWN else block
    if cidr := inputs.get("kubernetesServiceIpAddressRange"):
        block = {"serviceIpv4Cidr": cidr, "ipFamily": "ipv4"}
        properties["kubernetesNetworkConfig"] = UNKNOWN if cidr == UNKNOWN else block
    return properties
