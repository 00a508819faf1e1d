"""The component that stands for an existing cluster."""

from __future__ import annotations

import asyncio
import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pulumi

from eks_platform_core.fence import GROUP_SCOPE

from ...base.problems import ConfigWarning, raise_or_warn
from ...cluster.access.entries import AdoptionPolicy, Draft, Entries, Grant, ImportOptions
from ...cluster.access.fence_scope import scope_of
from ...cluster.access.revocation import IN_STACK_FILE, KEPT
from ...cluster.base import AnyCluster
from ...cluster.kubeconfig import kubeconfig
from ...cluster.settings.access import AccessEntry, GroupRole
from ...fence.scope import only_in
from ..settings.cross_section_fence import tenancy
from .changes import COMPONENT, RECORD
from .info import ExistingClusterInfo

# A new grant takes some seconds to reach the API server, and the provider tries only once.
_SETTLING_SECONDS = 20


class ExistingCluster(AnyCluster):
    """Access entries, RBAC and a provider for a cluster that is not in the state."""

    def __init__(self, name: str, found: ExistingClusterInfo, *, before_objects: Callable[[], None]) -> None:
        settings, facts, account = found.settings, found.facts, found.account
        # For the policy pack, which otherwise learns the account from the cluster's role.
        inputs = {"clusterName": facts.name, "accountId": account.id}
        reserved = settings.reserved_namespaces
        super().__init__(
            COMPONENT,
            name,
            settings.cluster,
            account,
            reserved,
            before_objects,
            settings.aws_only,
            tenancy(settings),
            inputs,
            None,
        )
        self._found, cluster = found, facts.cluster
        record = {
            "name": facts.name,
            "arn": cluster.arn,
            "endpoint": cluster.endpoint,
            "privateSubnetIds": list(settings.network.private_subnet_ids),
        }
        self.control_plane = _Mark(RECORD, name, self, record)

        known = pulumi.Output.from_input
        self.name, self.endpoint = known(facts.name), known(cluster.endpoint)
        self.oidc_issuer = known(cluster.identities[0].oidcs[0].issuer)
        self.kubeconfig = known(
            json.dumps(kubeconfig(facts.name, facts.region, cluster.endpoint, facts.authority))
        )
        stated = found.stated.node_security_group_ids
        self.node_security_groups = stated or [cluster.vpc_config.cluster_security_group_id]
        self.node_security_group_id = known(self.node_security_groups[0])

        adoption = _ExistingEntries(self, found)
        self._entries = Entries(name, self, self.name, account, adoption)
        # An entry hides its aws-auth line before it has a policy, and another's failure would end the run.
        entries = settings.cluster.entries
        first = [each for each in entries if each.principal_arn == settings.cluster.deployer_role_arn]
        adoption.after = [
            resource for each in first for resource in self._add(self._entries.draft(each)).resources
        ]
        self._declare([each for each in entries if each not in first], settings.cluster.groups)
        self.register_outputs({})

    def _fence(
        self, owner: str, entries: Sequence[AccessEntry], groups: Mapping[str, GroupRole]
    ) -> Sequence[pulumi.Resource]:
        teams = self._tenancy.teams
        scope = scope_of(entries, groups, {} if owner else teams, self._reserved_namespaces)
        if others := sorted(scope.opened.keys() - teams.keys()):
            message = (
                "can be written in with no fence, as the cluster is not this stack's. Unless Pod Security is "
                "enforced there, whoever runs a pod is root on the nodes. To fence a team's "
                "namespace, add it to the namespaces section."
            )
            shown = ["every namespace" if each.startswith(GROUP_SCOPE) else each for each in others]
            raise_or_warn([ConfigWarning("cluster.access", list(dict.fromkeys(shown)), message)])
        # Other stacks may have teams on the same cluster.
        self._add_fence("", f"{pulumi.get_project()}/{pulumi.get_stack()}", only_in(scope, teams))
        return ()  # An entry may be there already, and must not wait for the API server.

    def _add(self, draft: Draft, after: Sequence[pulumi.Resource] = ()) -> Grant:
        return super()._add(draft._replace(entry=self._found.adoption.as_granted(draft.entry)), after)

    def _provider_kubeconfig(self) -> pulumi.Output[str]:
        inside = self._found.inside
        if (
            pulumi.runtime.is_dry_run()
            or inside.deployed.has_kubernetes_provider
            or not inside.server.answers
        ):
            return self.kubeconfig

        async def settled(known: list[Any]) -> str:
            await asyncio.sleep(_SETTLING_SECONDS)
            return str(known[0])

        return pulumi.Output.all(self.kubeconfig, *(each.urn for each in self._entries.admins)).apply(settled)


class _ExistingEntries(AdoptionPolicy):
    def __init__(self, parent: pulumi.Resource, found: ExistingClusterInfo) -> None:
        self._parent, self._adoption = parent, found.adoption
        self._listed = {arn for _, arn in found.settings.cluster.principals()}
        self.after: list[pulumi.Resource] = []

    def terms(self, name: str, entry: AccessEntry, *, known: bool) -> ImportOptions:
        terms = self._adoption.terms(name, entry, known=known)
        if terms.kept:
            _Mark(KEPT, name, self._parent, {IN_STACK_FILE: entry.principal_arn in self._listed})
        return dataclasses.replace(terms, after=self.after)

    def vet(self, name: str, entry: AccessEntry) -> None:
        self._adoption.vet(name, entry)


class _Mark(pulumi.ComponentResource):
    """A note in the state, for the guard of a later run."""

    def __init__(self, type_: str, name: str, parent: pulumi.Resource, outputs: pulumi.Inputs) -> None:
        super().__init__(type_, name, None, pulumi.ResourceOptions(parent=parent))
        self.register_outputs(outputs)
