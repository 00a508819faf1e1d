"""The cluster component's own provider, namespaces, RBAC and StorageClass."""

import pulumi
import pulumi_kubernetes as k8s

from components.base.aws.account import Account
from components.cluster.component import Cluster
from components.cluster.settings.cluster import ClusterSettings

config = pulumi.Config("eks-platform")
cluster = Cluster(
    "cluster",
    ClusterSettings.model_validate(config.require_object("cluster")),
    account=Account("111122223333", "eu-west-1"),
    vpc_id="vpc-0123456789abcdef0",
    private_subnet_ids=["subnet-0", "subnet-1"],
    deletion_protection=config.require_bool("deletionProtection"),
)
assert cluster.storage

# The control: the same kubeconfig, in a provider with no cluster_identifier.
plain = k8s.Provider("control", kubeconfig=cluster.kubeconfig)
k8s.core.v1.ConfigMap(
    "control", metadata={"namespace": "default"}, opts=pulumi.ResourceOptions(provider=plain)
)
