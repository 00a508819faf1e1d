"""Asks an existing cluster's API server, as the caller, for what would stop a run half-way. It only reads."""

import base64
import json
import ssl
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any

from ..common.kubernetes import ENFORCE
from ..common.look_up import Unanswered, ask_cli
from ..common.paths import at
from ..common.problems import NOT_SHOWN, Doubt, Problem, nearest
from ..guard.deployed import Deployed
from .facts import KEY, NAME, Facts

_EBS = ("ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com", "kubernetes.io/aws-ebs")


@dataclass(frozen=True)
class Helper:
    """A program of which a cluster can run only one."""

    key: str
    home: str
    """Where ours runs."""
    pods: str
    """A label of its controller."""
    api_group: str


@dataclass
class Inside:
    facts: Facts
    deployed: Deployed

    @property
    def answers(self) -> bool:
        return not isinstance(self._namespaces, Unanswered)

    @property
    def lets_in(self) -> bool:
        return isinstance(self._namespaces, dict)

    def route_problems(self) -> Iterator[Problem]:
        """For a run that registers Kubernetes objects."""
        answer, vpc = self._namespaces, self.facts.cluster.vpc_config
        if isinstance(answer, Unanswered) and self._token:
            ranges = ", ".join(vpc.public_access_cidrs or ())
            public = f", or from {ranges}" * bool(vpc.endpoint_public_access and ranges)
            message = (
                f"does not answer here ({answer.reason}). Run from its VPC, in a security group that may "
                f"call {vpc.cluster_security_group_id} on port 443{public}."
            )
            # The provider would pass the preview and fail `up`. A later run may only be mending an entry.
            yield (Doubt if self.deployed.has_kubernetes_objects else Problem)(NAME, self.facts.name, message)
        elif not self.lets_in and not self.deployed.has_kubernetes_objects:
            message = (
                "the caller cannot look inside yet, so this run does not judge what it runs already. If it "
                "has cert-manager, the load balancer controller or KEDA, set their install to false. To have "
                "that checked, first deploy with no workload."
            )
            yield Doubt(KEY, NOT_SHOWN, message)

    def helper_problems(self, helper: Helper, install: bool, namespace: str | None) -> Iterator[Problem]:
        """`namespace` is where the user's own must be, if that matters."""
        if not self.lets_in or helper.home in self.deployed.namespaces:
            return
        pods = self._items(f"/api/v1/pods?labelSelector={urllib.parse.quote(helper.pods)}")
        homes = sorted({at(pod, "metadata.namespace") for pod in pods})
        if install and homes:
            message = f"the cluster runs one already, in {', '.join(homes)}. Set it to false, to use that."
            yield Problem((helper.key, "install"), True, message)
        elif install:
            yield from self.home_problems(helper.key, helper.home)
        elif self._get(f"/apis/{helper.api_group}") == HTTPStatus.NOT_FOUND:
            message = f"the cluster has no API {helper.api_group}. Install yours first, or set it to true."
            yield Problem((helper.key, "install"), False, message)
        elif namespace and homes and namespace not in homes:
            yield Problem(
                (helper.key, "namespace"), namespace, f"is not where it runs. Set it to {homes[0]}."
            )
        elif not homes:
            message = f"no pod has the label {helper.pods}. Check that yours runs, from its own chart."
            yield Doubt((helper.key, "install"), False, message)

    def home_problems(self, key: str, namespace: str) -> Iterator[Problem]:
        if namespace in self._labels and namespace not in self.deployed.namespaces:
            message = (
                f"makes the namespace {namespace}, and the cluster has one that this stack does not hold. If "
                f"nothing in it is needed, run: kubectl delete namespace {namespace}"
            )
            yield Problem((key,), NOT_SHOWN, message)

    def level_problems(self, namespace: str, level: str) -> Iterator[Problem]:
        """Of an application namespace, on which the stack sets a Pod Security level."""
        ours = self.deployed.of("cluster").one("NamespacePatch", namespace)
        if namespace not in self._labels or ours is not None:
            return
        key, present = ("cluster", "podSecurity", namespace), self._labels[namespace].get(ENFORCE)
        if present is None:
            trial = f"kubectl label --dry-run=server namespace {namespace} {ENFORCE}={level}"
            yield Doubt(
                key, level, f"will be enforced on a namespace that exists. To see what it stops: {trial}"
            )
        elif present != level:
            fix = "Use another namespace." if present == "privileged" else f"Set it to {present}."
            yield Problem(key, level, f"conflicts with the namespace's own level, {present}. {fix}")

    def storage_problems(self, name: str) -> Iterator[Problem]:
        listed = self._get("/apis/storage.k8s.io/v1/storageclasses") if self.lets_in else None
        if not isinstance(listed, dict):
            return
        key, classes = (*KEY, "storageClass"), {at(each, "metadata.name"): each for each in listed["items"]}
        if name not in classes:
            meant = nearest(name, classes, cutoff=0)
            fix = f"Create it, or use one that it has, such as {meant}." if meant else "Create it."
            yield Problem(key, name, f"is no StorageClass of the cluster. {fix}")
        elif classes[name]["provisioner"] in _EBS and at(classes[name], "parameters.encrypted") != "true":
            fix = 'Unless the account encrypts every volume, use a class with encrypted: "true".'
            yield Doubt(key, name, f"falls short of storage-class-encrypted. {fix}")

    @property
    def _labels(self) -> Mapping[str, Mapping[str, str]]:
        """By namespace."""
        items = self._namespaces["items"] if isinstance(self._namespaces, dict) else ()
        return {at(each, "metadata.name"): at(each, "metadata.labels") or {} for each in items}

    @cached_property
    def _namespaces(self) -> dict[str, Any] | int | Unanswered:
        return self._get("/api/v1/namespaces")

    @cached_property
    def _token(self) -> str | None:
        answer = ask_cli("eks", "get-token", "--cluster-name", self.facts.name, region=self.facts.region)
        return None if isinstance(answer, Unanswered) else str(at(answer, "status.token"))

    def _items(self, path: str) -> list[Any]:
        answer = self._get(path)
        return answer["items"] if isinstance(answer, dict) else []

    def _get(self, path: str) -> dict[str, Any] | int | Unanswered:
        """A refusal comes back as its HTTP status."""
        if self._token is None:
            return Unanswered("the AWS CLI gave no token")
        request = urllib.request.Request(self.facts.cluster.endpoint + path)
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        # Not the default context, which from Python 3.13 asks for extensions that older clusters' CAs lack.
        trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            trust.load_verify_locations(cadata=base64.b64decode(self.facts.authority).decode())
            with urllib.request.urlopen(request, context=trust, timeout=20) as response:
                return dict(json.load(response))
        except urllib.error.HTTPError as error:
            return error.code
        except OSError as error:
            return Unanswered(str(getattr(error, "reason", None) or error))
