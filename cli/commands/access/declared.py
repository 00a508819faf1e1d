"""The entries that the stack declares, from an offline plan of its program."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from eks_platform_core.keys import NAMESPACE, as_list, at
from eks_platform_core.wire import STACK

from ...errors import SetupError, StackFileError
from ...offline.outcome import Outcome, Resource
from ...project.project import Project
from .entry import STANDARD, AccessScope, Entry
from .findings import Finding, note

_CLUSTER, _ROLE = "aws:eks/cluster:Cluster", "aws:iam/role:Role"
_ENTRY = "aws:eks/accessEntry:AccessEntry"
_ASSOCIATION = "aws:eks/accessPolicyAssociation:AccessPolicyAssociation"
_NOT_KNOWN = re.compile(r"\[secret\]|\[unknown\]|offline-[0-9a-f]{12}")


@dataclass
class DeclaredAccess:
    cluster: str
    account: str
    region: str
    entries: list[Entry] = field(default_factory=list)
    generated: dict[str, str] = field(default_factory=dict)
    """Maps the placeholder ARN of a role with a random name suffix to a pattern of the real ARN."""
    creator: str | None = None
    """The creator's ARN, empty if the stack does not say, or None if the creator is not an admin."""
    notes: list[Finding] = field(default_factory=list)
    has_hidden_entries: bool = False
    """Whether an entry was left out, as one of its values is secret or unknown."""


def declared_in(folder: Path, stack: str, log: Callable[[str], None]) -> DeclaredAccess:
    from ...offline.run import preview_without_pack

    config = Project.at(folder).stack_file(stack).config
    log(f"Planning stack {stack} offline")
    plan = preview_without_pack(folder, stack, log)
    if plan.exit_code:
        errors = "\n".join(plan.errors)
        if "offline-" in errors:
            errors += "\nA lookup in the program returned a placeholder. Supply its result in offline.yaml."
        raise (SetupError if plan.broken else StackFileError)(errors)
    return from_plan(plan, _setting(config, f"{NAMESPACE}accountId"), _setting(config, "aws:region"))


def from_plan(plan: Outcome, account: str, region: str, cluster_name: str = "") -> DeclaredAccess:
    resources = [resource for resource in plan.resources if resource.op != "read"]
    outputs = next((resource.outputs for resource in resources if resource.type == STACK), {})
    generated = dict(_arn_patterns(resources))
    cluster_name = cluster_name or _cluster_name(outputs, resources)
    declared = DeclaredAccess(cluster_name, account, region, generated=generated)
    policies: dict[str, dict[str, AccessScope]] = {}
    for association in (r.inputs for r in resources if r.type == _ASSOCIATION):
        if association.get("clusterName") == declared.cluster:
            name, scope = scope_of(association)
            policies.setdefault(association["principalArn"], {})[name] = scope
    for resource in (resource for resource in resources if resource.type == _ENTRY):
        inputs, arn = resource.inputs, resource.inputs["principalArn"]
        if inputs.get("clusterName") != declared.cluster:
            declared.notes.append(
                note(resource.name, "is an access entry of another cluster, and was not checked.")
            )
        elif _NOT_KNOWN.search(str([inputs, policies.get(arn)])):
            declared.has_hidden_entries = True
            message = "has a value that is secret or unknown offline, so the audit treats it as not declared."
            declared.notes.append(
                note(resource.name, f"{message} You can supply an unknown value in offline.yaml.")
            )
        else:
            kind, groups = inputs.get("type") or STANDARD, frozenset(inputs.get("kubernetesGroups") or ())
            entry = Entry(arn, kind, inputs.get("userName", ""), groups, policies.get(arn, {}))
            declared.entries.append(entry)
    for cluster in (r for r in resources if r.type == _CLUSTER and r.inputs.get("name") == declared.cluster):
        if at(cluster.inputs, "accessConfig.bootstrapClusterCreatorAdminPermissions"):
            creators = (resource.outputs.get("creator") for resource in resources if not resource.custom)
            declared.creator = next(filter(None, creators), "")
    return declared


def scope_of(association: dict[str, Any]) -> tuple[str, AccessScope]:
    """Returns a policy's name and scope. Pulumi's inputs and EKS's responses have the same fields."""
    is_cluster_wide = at(association, "accessScope.type") == "cluster"
    namespaces = frozenset(as_list(at(association, "accessScope.namespaces")))
    return association["policyArn"].rpartition("/")[2], None if is_cluster_wide else namespaces


def _setting(config: dict[str, Any], key: str) -> str:
    value = config.get(key)
    if not value or not isinstance(value, str):
        raise SetupError(f"The audit needs {key} to find the cluster. Set it in the stack file, unencrypted.")
    return str(value).strip()


def _cluster_name(outputs: dict[str, Any], resources: list[Resource]) -> str:
    names = {outputs.get("clusterName")} - {None}
    names = names or {r.inputs.get("name") for r in resources if r.type == _CLUSTER}
    names = names or {r.inputs.get("clusterName") for r in resources if r.type == _ENTRY}
    if len(names) != 1 or _NOT_KNOWN.search(name := str(names.pop())):
        raise SetupError("The program does not say which cluster to audit. Export its name as clusterName.")
    return name


def _arn_patterns(resources: list[Resource]) -> Iterator[tuple[str, str]]:
    for role in (resource for resource in resources if resource.type == _ROLE):
        arn, name = role.outputs.get("arn", ""), role.inputs.get("name")
        if name is None:  # The provider adds 26 characters to namePrefix, and Pulumi 7 to a resource's name.
            yield arn, re.escape(arn[:-26]) + r"\w{26}"
        elif re.fullmatch(re.escape(role.name) + "-[0-9a-f]{7}", name):
            yield arn, re.escape(arn[:-7]) + "[0-9a-f]{7}"
