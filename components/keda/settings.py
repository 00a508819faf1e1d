"""The `keda` section."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from eks_platform_core.keys import Key, at
from eks_platform_core.messages import PlanEffect
from eks_platform_core.regions import partition_of

from ..base.aws.documents import policy_document
from ..base.aws.limits import inline_policy
from ..base.helm.values import is_on
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import DnsLabel, HelmValues
from ..base.settings.impact import (
    UPGRADES_RELEASE,
    Disruption,
    Loss,
    Restart,
    Security,
)
from ..base.settings.installable import Installable
from ..base.settings.model import rule
from ..base.system.section import Needs, SectionContext, SystemSettings
from ..temporal.workers import WorkerAccount
from ..versions import KEDA_CHART
from . import overrides
from .authentication import uses_the_operators_role
from .built_in import SQS, TEMPORAL, has_queue_url, parse_queue, scaler_account
from .scaled_settings import AUTOSCALER_NAME, ScaledJobSettings, ScaledObjectSettings, ScaledSettings
from .scaler_settings import KEDA_NAMESPACE, OPERATOR, Namespace, ScalerName, ScalerSettings
from .trigger_settings import Trigger

# Another value, such as a query, may name a Service that is not called.
_ADDRESS_KEY = re.compile("(?i)address|endpoint|host|server|url")


class KedaSettings(Installable, SystemSettings):
    """KEDA, its external scalers, and what they scale."""

    namespace: Annotated[
        DnsLabel,
        Disruption("allows only the KEDA operator in the new namespace to call the external scalers"),
    ] = KEDA_NAMESPACE
    """With `install: false`, the namespace where your KEDA operator runs. Only that operator may call the
    external scalers."""
    namespaces: Annotated[
        tuple[Namespace, ...],
        Restart("restarts KEDA", effect=PlanEffect.RELEASE_UPGRADED),
        Security("lets KEDA read the Secrets in the added namespace", "added"),
        Disruption(
            "stops autoscaling in the removed namespace, unless the top-level namespaces section lists it",
            "removed",
        ),
    ] = ()
    """The namespaces that KEDA watches, and whose Secrets it can read. Missing namespaces are created. KEDA
    also watches every namespace in the top-level `namespaces` section."""
    scalers: Annotated[
        dict[ScalerName, ScalerSettings],
        Disruption("deletes the scaler {name}, and the triggers that call it fail", "unset"),
        Restart("restarts the scaler's pods", "edited"),
    ] = Field(default_factory=dict)
    """External scalers to deploy, by name. Each is a gRPC server that implements KEDA's external scaler
    protocol. Triggers in the cluster cannot call any other external scaler."""
    scaled_objects: Annotated[
        tuple[ScaledObjectSettings, ...],
        Disruption(
            "stops autoscaling {name}, which keeps its current replica count unless "
            "restoreToOriginalReplicaCount is set",
            "unset",
        ),
    ] = ()
    """ScaledObjects, each of which scales a workload that a team deploys."""
    scaled_jobs: Annotated[
        tuple[ScaledJobSettings, ...],
        Loss("deletes the Jobs of {name}, including running Jobs", "unset", effect=PlanEffect.JOBS_DELETED),
    ] = ()
    """ScaledJobs, each of which starts Jobs while its triggers report work."""
    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. Values that would break the platform's own configuration are
    refused. `extraObjects` are appended to the platform's."""

    chart_name: ClassVar[str] = KEDA_CHART.name
    home_namespace = KEDA_NAMESPACE

    def scaler(self, name: str) -> ScalerSettings:
        """Returns a scaler's settings, with a client for each trigger that calls it."""
        callers = [
            scaled.client(trigger_name)
            for _, scaled, trigger_name, trigger in self._triggers()
            if trigger.scaler == name
        ]
        scaler = self.scalers[name]
        return scaler.model_copy(update={"clients": (*scaler.clients, *callers)})

    def temporal_accounts(self) -> Iterator[tuple[Key, WorkerAccount]]:
        """Yields the account of each trigger that queries this stack's Temporal."""
        for key, scaled, _, trigger in self._triggers():
            if trigger.wired == TEMPORAL and (namespace := trigger.metadata.get("namespace")):
                name = scaler_account(namespace)
                operator = f"system:serviceaccount:{KEDA_NAMESPACE}:{self.operator_account}"
                account = WorkerAccount(
                    scaled.namespace, name, namespace, "read", operator, (KEDA_NAMESPACE, OPERATOR)
                )
                yield (*key, "metadata", "namespace"), account

    @property
    def operator_account(self) -> str:
        return str(at(self.get_if_valid("values"), "serviceAccount.operator.name") or OPERATOR)

    @property
    def scaler_addresses(self) -> list[str]:
        return [scaler.address(name) for name, scaler in self.scalers.items()]

    @property
    def built_in_triggers(self) -> list[tuple[str, Trigger]]:
        return [
            (scaled.namespace, trigger)
            for _, scaled, _, trigger in self._triggers()
            if not trigger.is_external
        ]

    @property
    def queues(self) -> list[tuple[str, Trigger]]:
        """The triggers that read SQS with the operator's own role, each with its namespace."""
        return [(namespace, trigger) for namespace, trigger in self.built_in_triggers if trigger.wired == SQS]

    def queue_policy(self, partition: str) -> str:
        template = rf"arn:{partition}:sqs:\g<region>:\g<account>:\g<name>"
        arns = {parse_queue(trigger.metadata).expand(template) for _, trigger in self.queues}
        return policy_document({"Action": ["sqs:GetQueueAttributes"], "Resource": sorted(arns)})

    def _needs(self) -> Needs:
        namespaces = {*self.namespaces, *(scaler.namespace for scaler in self.scalers.values())}
        scalers = bool(self.scalers)
        return Needs(
            cert_manager=scalers,
            pod_identity=scalers or bool(self.queues),
            network_policies=scalers,
            namespaces=tuple(sorted(namespaces)),
        )

    def conflicts(self, context: SectionContext) -> Iterator[Problem]:
        account = context.account
        roles = [((*key, "roleArn"), trigger.role_arn) for key, _, _, trigger in self._triggers()]
        for name, scaler in self.scalers.items():
            for index, client in enumerate(scaler.clients):
                roles.append((("scalers", name, "clients", index, "roleArn"), client.role_arn))
            yield from account.policy_problems(scaler.policy_arns, "scalers", name)
        for key, _, _, trigger in self._triggers():
            is_queue = trigger.wired == SQS and has_queue_url(trigger.metadata)
            if is_queue and partition_of(parse_queue(trigger.metadata)["region"]) != account.partition:
                message = f"is in another partition. Name a queue in {account.partition}."
                yield Problem((*key, "metadata", "queueURL"), trigger.metadata["queueURL"], message)
        for key, role in roles:
            if role and not role.startswith(f"arn:{account.partition}:"):
                yield Problem(key, role, f"is in another partition. Name a role in {account.partition}.")

    def _scaled(self) -> Iterator[tuple[Key, ScaledSettings]]:
        yield from ((("scaledObjects", index), scaled) for index, scaled in enumerate(self.scaled_objects))
        yield from ((("scaledJobs", index), scaled) for index, scaled in enumerate(self.scaled_jobs))

    def _triggers(self) -> Iterator[tuple[Key, ScaledSettings, str, Trigger]]:
        for key, scaled in self._scaled():
            for name, trigger in scaled.triggers.items():
                yield (*key, "triggers", name), scaled, name, trigger

    def addresses_in(self, namespace: str) -> Iterator[Key]:
        """Yields the metadata keys that make the operator call a Service in `namespace`."""
        address = rf"\w\.{namespace}(\.svc\b|:[0-9])|://[\w-]+\.{namespace}(/|$)"
        for key, _, _, trigger in self._triggers():
            for name, value in () if trigger.is_external else trigger.metadata.items():
                if _ADDRESS_KEY.search(name) and re.search(address, value.partition("?")[0]):
                    yield (*key, "metadata", name)

    def _require_served(self, key: Key, namespace: str) -> Iterator[Problem]:
        if namespace not in self.namespaces:
            message = "is not served by KEDA. Add it to keda.namespaces, or to the namespaces section."
            yield Problem((*key, "namespace"), namespace, message)

    @rule
    def _ours_has_one_namespace(self) -> Iterator[Problem]:
        return self.kept_at(self.namespace, KEDA_NAMESPACE)

    @rule
    def _only_ours_can_be_wired(self) -> Iterator[Problem]:
        lacks = {TEMPORAL: "the token's audience or the CA", SQS: "an AWS role"}
        for key, _, _, trigger in () if self.install else self._triggers():
            if trigger.wired:
                message = (
                    f"needs our KEDA, as the stack cannot give yours {lacks[trigger.wired]}. Set "
                    "install: true, or name a TriggerAuthentication of your own in authenticationRef."
                )
                yield Problem((*key, "type"), trigger.type, message)

    @rule
    def _queues_fit_a_policy(self) -> Iterator[Problem]:
        if self.queues and all(has_queue_url(trigger.metadata) for _, trigger in self.queues):
            policy = self.queue_policy("aws-us-gov")  # The partition is unknown here, so use the longest.
            yield from inline_policy("scaledObjects", policy, "Give some SQS triggers an authenticationRef.")

    @rule
    def _pushes_outlast_a_certificate(self) -> Iterator[Problem]:
        if not self.install:
            for key, _, _, trigger in self._triggers():
                if trigger.type == "external-push":
                    message = (
                        "keeps the certificate that it started with, and the stack does not restart your "
                        "KEDA. Restart its operator at least every four weeks."
                    )
                    yield ConfigWarning((*key, "type"), trigger.type, message)

    @rule
    def _scaled_namespaces_are_served(self) -> Iterator[Problem]:
        for key, scaled in self._scaled():
            yield from self._require_served(key, scaled.namespace)

    @rule
    def _client_namespaces_are_served(self) -> Iterator[Problem]:
        for name, scaler in self.scalers.items():
            for index, client in enumerate(scaler.clients):
                yield from self._require_served(("scalers", name, "clients", index), client.namespace)

    @rule
    def _scalers_are_declared(self) -> Iterator[Problem]:
        choice = f", or use one of: {', '.join(sorted(self.scalers))}" if self.scalers else ""
        for key, _, _, trigger in self._triggers():
            if trigger.scaler and trigger.scaler not in self.scalers:
                message = f"is not declared. Add it to keda.scalers{choice}."
                yield Problem((*key, "scaler"), trigger.scaler, message)

    @rule
    def _names_are_distinct(self) -> Iterator[Problem]:
        seen = set()
        for key, scaled in self._scaled():
            if (scaled.namespace, scaled.name) in seen:
                message = f"is already scaled in {scaled.namespace}. Keep one entry, with all the triggers."
                yield Problem((*key, "name"), scaled.name, message)
            seen.add((scaled.namespace, scaled.name))

    @rule
    def _autoscalers_are_distinct(self) -> Iterator[Problem]:
        owners: dict[tuple[str, str], str] = {}
        for index, scaled in enumerate(self.scaled_objects):
            owner = owners.setdefault((scaled.namespace, scaled.autoscaler_name), scaled.name)
            if owner != scaled.name:
                key: Key = ("scaledObjects", index, *AUTOSCALER_NAME.split("."))
                yield Problem(key, scaled.autoscaler_name, f"is the autoscaler of {owner}. Choose another.")

    @rule
    def _the_operator_has_a_role_to_lend(self) -> Iterator[Problem]:
        if not self.install or is_on(self.values, "podIdentity.aws.irsa.enabled"):
            return
        for key, _, _, trigger in self._triggers():
            has_credentials = trigger.is_external or trigger.wired or trigger.authentication_ref
            if not has_credentials and uses_the_operators_role(trigger.metadata):
                message = (
                    "is likely to be denied, as the stack gives KEDA's operator no right but to read the "
                    "declared SQS queues. Remove it, and add authenticationRef."
                )
                yield ConfigWarning((*key, "metadata", "identityOwner"), "operator", message)

    @rule
    def _triggers_share_no_identity(self) -> Iterator[Problem]:
        listed = {(name, client.identity) for name, s in self.scalers.items() for client in s.clients}
        for key, scaled, name, trigger in self._triggers():
            if (trigger.scaler, identity := scaled.client(name).identity) in listed:
                message = f"has the identity {identity}, which scalers.{trigger.scaler}.clients lists too."
                yield Problem(key, NOT_SHOWN, f"{message} Remove it there.")

    @rule
    def _roles_fit_a_policy(self) -> Iterator[Problem]:
        for name in self.scalers:
            policy = self.scaler(name).assume_policy or ""
            yield from inline_policy(("scalers", name), policy, "Split its triggers' roles over two scalers.")

    @rule
    def _values_keep_the_wiring(self) -> Iterator[Problem]:
        yield from overrides.wiring_problems(self.values)
        yield from overrides.shape_problems(self.values)
        if self.queues:
            yield from overrides.aws_identity_problems(self.values)
        if any(self.temporal_accounts()):
            yield from overrides.audience_problems(self.values)
