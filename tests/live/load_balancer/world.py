"""Plays Pulumi's engine and its Kubernetes provider, on a cluster with the real controller."""

import contextlib
import functools
import json
import zlib

from tests.live.apiserver import apiserver
from tests.live.fence.world import wait_until_compiled
from tests.live.isolation import require_isolation
from tests.live.kubernetes.players import playing
from tests.live.processes import Processes, wait_until
from tests.support.stacks import minimal
from tests.support.verdict import edited

from .account import CERTIFICATE, Account
from .controller import NAME, Controller
from .local_aws import local_aws
from .node import Node

VPC, TAGS = "10.1.0.0/16", {"CostCenter": "42"}
BASE = minimal(publicAccessCidrs=["192.0.2.0/24"]) | {
    "network": {"cidr": VPC},
    "tags": TAGS,
    "deletionProtection": False,
}
_PATIENCE = 90
_POLICIES = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")


class World:
    def __init__(self, cluster, aws, account, controller):
        self.cluster, self.aws, self.account, self.controller = cluster, aws, account, controller
        self.config, self.plan, self._undeleted = BASE, [], []

    def preview(self, edits):
        plan = self.account.plan(edited(edits, self.config))
        # The provider gives each replacement a new name, and the mocks do not.
        for each in plan.of("Ingress"):
            assert each.request.replaceOnChanges == ["metadata"]
            suffix = zlib.crc32(json.dumps(each.inputs["metadata"], sort_keys=True).encode())
            each.outputs["metadata"]["name"] = f"{each.name}-{suffix:x}"
        return plan

    def up(self, edits, patience=_PATIENCE):
        """Edits the stack file. Then it applies what is new or changed, and deletes the rest."""
        old, new, self.config = self.plan, self.preview(edits), edited(edits, self.config)
        before = {each.urn: each for each in old}
        changed = [each for each in new if each.urn not in before or before[each.urn].inputs != each.inputs]
        # The policies go first and alone, for the reason in `wait_until_compiled`.
        if policies := [each.manifest for each in changed if each.inputs.get("kind") in _POLICIES]:
            self.cluster.apply(policies)
            wait_until_compiled(self.cluster)
        for resource in changed:
            self._apply(resource)
            if _has_a_load_balancer(resource):
                self.address(resource.manifest, patience)
        kept = set(map(_identity, new))
        self._delete_all([each for each in old if _identity(each) not in kept])
        self.plan, self._undeleted = new, list(new)

    def destroy(self):
        """After a failure, it goes on from there."""
        self._delete_all(self._undeleted)

    def address(self, manifest, patience=_PATIENCE):
        """Waits for it, as the provider does."""
        kind, metadata = manifest["kind"], manifest["metadata"]

        def hostname():
            status = self.cluster.get(kind, metadata["name"], metadata["namespace"])["status"]
            return status["loadBalancer"]["ingress"][0]["hostname"]

        return self.wait_until(hostname, f"the address of {metadata['name']}", patience)

    def wait_until(self, condition, what, patience=_PATIENCE):
        try:
            return wait_until(condition, what, patience)
        except AssertionError as error:
            error.add_note("\n".join([*self.aws.faults[-3:], *self.controller.errors()[-3:]]))
            raise

    def _apply(self, resource):
        if _is_the_policy(resource):
            self.aws.statements = role_policy([resource])
        elif resource.inputs.get("chart") == NAME:
            self.controller.install(resource.inputs)
        elif resource.is_object and resource.inputs["kind"] not in _POLICIES:
            self.cluster.apply([resource.manifest])

    def _delete_all(self, resources):
        """In the worst order that the dependencies allow: what has a load balancer goes as late as it can."""
        needs = {each.urn: self.plan.waits_for(each) for each in resources}
        while resources:
            free = [
                each for each in resources if not any(each.urn in needs[other.urn] for other in resources)
            ]
            for resource in [each for each in free if not _has_a_load_balancer(each)] or free[:1]:
                self._delete(resource)
                resources.remove(resource)

    def _delete(self, resource):
        if _is_the_policy(resource):
            self.aws.statements = []
        elif resource.inputs.get("chart") == NAME:
            self.controller.uninstall(resource.inputs)
        elif resource.type == CERTIFICATE:  # The provider tries again while it is in use.
            arn = resource.outputs["arn"]
            self.wait_until(lambda: not self.account.delete_certificate(arn), "the certificate's deletion")
        elif resource.is_object and not (resource.request.retainOnDelete or resource.type.endswith("Patch")):
            # A namespace takes long to go, and nothing here waits for that.
            flag = "--wait=false" if resource.inputs["kind"] == "Namespace" else f"--timeout={_PATIENCE}s"
            self.cluster.kubectl(
                "delete", "--ignore-not-found", "-f", "-", flag, stdin=json.dumps(resource.manifest)
            )


def role_policy(resources):
    [policy] = filter(_is_the_policy, resources)
    return json.loads(policy.inputs["policy"])["Statement"]


def _identity(resource):
    """With another, the resource is replaced."""
    name = resource.manifest["metadata"]["name"] if resource.is_object else resource.outputs.get("arn")
    return resource.urn, name


def _is_the_policy(resource):
    return resource.type.endswith(":RolePolicy") and resource.name == "load-balancer-controller"


def _has_a_load_balancer(resource):
    return resource.type.endswith(":Ingress") or "loadBalancerClass" in resource.inputs.get("spec", ())


@contextlib.contextmanager
def world(folder):
    require_isolation()
    with (
        local_aws(folder) as aws,
        # As on EKS, the API server calls a webhook at a pod's address.
        apiserver(folder, enable_aggregator_routing="true") as cluster,
        Processes(folder) as processes,
    ):
        cluster.install_crds("cert-manager")
        account = Account(aws)
        provider_id, addresses = account.launch_node(account.plan(BASE))
        with playing(cluster, functools.partial(Node, provider_id=provider_id, addresses=addresses)):
            yield World(cluster, aws, account, Controller(cluster, processes, aws))
