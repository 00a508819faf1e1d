"""Temporal as plain Kubernetes resources."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pulumi
import pulumi_kubernetes as k8s

from eks_platform_core.status_checks import as_output

from ..base.kubernetes.admission import enforce
from ..base.kubernetes.objects import data_namespace
from ..base.messages import send
from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..base.resources.outputs import unknown_if_skipped
from ..load_balancer.service import PREFIX
from . import connection, jobs, network, prometheus, ui
from .archive_job import archive_pod
from .arguments import check_arguments
from .certificates import Certificates
from .config import config_files
from .database_settings import usable_password
from .fields import read_certificates
from .frontend_settings import UiSettings
from .namespace_job import namespaces_pod
from .outputs import dns_name, known_outputs
from .pods import SERVICE_ACCOUNT, DatabaseAccess, Pod
from .report import describe
from .roles import (
    CLUSTER_ANNOTATION,
    FRONTEND,
    HOST_ANNOTATION,
    INTERNAL_FRONTEND,
    LOAD_BALANCER_CHILD,
    NAMESPACE,
    SHARDS_ANNOTATION,
    UI_PORT,
    VERSION_ANNOTATION,
    WORKER,
    WORKER_FRONTEND,
    Role,
    labels,
)
from .schema_job import schema_pod
from .servers import server_pod, use_archive
from .settings import PrometheusSettings, TemporalSettings
from .status_checks import CHECKS
from .trust import Trust
from .workers import TOKEN_POLICY, team_namespaces, token_policy

if TYPE_CHECKING:  # A cluster elsewhere needs no AWS SDK.
    from .archive import Archive

# Pulumi's own ten minutes are too few for a migration, or to roll many pods one by one.
_TIMEOUTS = pulumi.CustomTimeouts(create="30m", update="30m")
_Revision = Mapping[str, pulumi.Input[str]]


class Temporal(KubernetesComponent):
    """The servers, their Jobs and the UI, in the namespace `temporal`.

    `database_ca_url` is a CA bundle that pods fetch unless the settings name a file. `cert_manager`,
    `tailscale` and `load_balancer_controller` are the resources that install those, if any.
    `settings.accounts` needs the cluster's `oidc_issuer`, and waits for `namespaces`.
    Pass `stop_servers_first` in the run that changes `database_host`, or the pods roll from one database to
    the other. A namespace with `archival` needs `archive`.
    """

    outputs: dict[str, Any]
    """What a client needs to connect."""
    connections: connection.Connections | None = None
    """This gives a namespace the address and the CA of the workers' frontend, if there is one."""

    def __init__(
        self,
        name: str,
        settings: TemporalSettings,
        *,
        database_host: pulumi.Input[str],
        database_password: pulumi.Input[str],
        database_ca_url: str | None = None,
        stop_servers_first: bool = False,
        archive: Archive | None = None,
        ui_client_secret: pulumi.Input[str] | None = None,
        load_balancer_subnet_ids: Sequence[pulumi.Input[str]] = (),
        deletion_protection: bool = True,
        cert_manager: Sequence[pulumi.Resource] = (),
        tailscale: Sequence[pulumi.Resource] = (),
        load_balancer_controller: Sequence[pulumi.Resource] = (),
        oidc_issuer: pulumi.Input[str] | None = None,
        namespaces: Sequence[pulumi.Resource] = (),
        target: KubernetesTarget | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        check_arguments(settings, ui_client_secret=ui_client_secret, oidc_issuer=oidc_issuer, archive=archive)
        super().__init__("eks-platform:temporal:Temporal", name, target, opts)
        if self._is_standalone:  # The platform describes only those of the stack file.
            send(describe(settings))
        self._prefix, self._settings, self._issuer, self._archive = name, settings, oidc_issuer, archive
        # The namespace holds the keys of the CAs that clients trust.
        namespace = data_namespace(
            name, NAMESPACE, network.namespace_labels(settings), deletion_protection, self.child()
        )
        self.target = self.target.after(namespace)
        self.certificates = Certificates(
            name, settings, self.target.after(*cert_manager), pulumi.ResourceOptions(parent=self)
        )
        self._before_pods = [self._service_account(name, SERVICE_ACCOUNT), *self._network_policies()]
        login = {"password": pulumi.Output.from_input(database_password).apply(usable_password)}
        ca = self._ca_config_map("database-ca", settings.database.ca_file)
        database = DatabaseAccess(database_host, self._secret("schema", login), ca, database_ca_url)

        region = archive.region if archive else None
        configs = {
            role: config_files(settings, role, database_ca=database.has_ca, archive_region=region)
            for role in settings.roles
        }
        # The Jobs run again with each new config or database, and so test it before and after the rollout.
        revision: dict[str, pulumi.Input[str]] = {
            "eks-platform/config": hashlib.sha256(json.dumps([*configs.values()]).encode()).hexdigest()[:16],
            "eks-platform/database": pulumi.Output.concat(database.host, "/", database.password_secret),
        }
        schema = self._job(schema_pod(settings, database), revision)
        if archive:  # The servers wait for this Job in the other's place.
            schema = self._archive_job(archive, database, revision, schema)
        secret = self._servers_secret(database_host, login, schema, stop_servers_first)
        servers, serving = self._servers(configs, replace(database, password_secret=secret), schema)
        if settings.namespaces:
            self._job(namespaces_pod(settings), revision, *serving)
        self._admin_cron_job()

        self.outputs = known_outputs(settings)
        if settings.frontend.enabled:
            self._tailnet(servers[FRONTEND], *tailscale)
            self._load_balancer(load_balancer_subnet_ids, servers[FRONTEND], *load_balancer_controller)
        if settings.accounts:
            self._connect_teams(self.target.after(*namespaces))
        if settings.ui and ui_client_secret is not None:
            self._ui(settings.ui, ui_client_secret, *tailscale)
        if settings.prometheus:
            self._prometheus(settings.prometheus, *servers.values())
        self.register_outputs(self.outputs | as_output(CHECKS))

    def _service_account(self, resource_name: str, name: str) -> pulumi.Resource:
        metadata: Any = {"name": name, "namespace": NAMESPACE}
        return k8s.core.v1.ServiceAccount(
            resource_name, metadata=metadata, automount_service_account_token=False, opts=self.child()
        )

    def _network_policies(self) -> list[pulumi.Resource]:
        return [
            k8s.networking.v1.NetworkPolicy(
                f"{self._prefix}-{name}", metadata=_named(name), spec=_input(spec), opts=self.child()
            )
            for name, spec in network.network_policies(self._settings).items()
        ]

    def _servers_secret(
        self,
        host: pulumi.Input[str],
        data: Mapping[str, pulumi.Output[str]],
        schema: pulumi.Resource,
        stop_first: bool,
    ) -> pulumi.Output[str]:
        """It waits for the schema Job, so that no server stops for a database that cannot take its place.

        Before the engine deletes a Secret to replace it, it deletes every Deployment that names it, and the
        provider waits for their pods to end. So no two servers ever run on different databases.
        """
        stop: dict[str, Any] = {"delete_before_replace": True, "replace_on_changes": ["metadata"]}
        secret = k8s.core.v1.Secret(
            f"{self._prefix}-database",
            metadata=_unnamed("database") | {"annotations": {HOST_ANNOTATION: host}},
            string_data=data,
            immutable=True,
            opts=self.child(schema, **(stop if stop_first else {})),
        )
        return _name_of(secret.metadata)

    def _servers(
        self, configs: Mapping[Role, dict[str, str]], database: DatabaseAccess, schema: pulumi.Resource
    ) -> tuple[dict[Role, pulumi.Resource], list[pulumi.Resource]]:
        """Returns the Deployments by role, and the resources that must be up to answer a call."""
        settings = self._settings
        clients = settings.frontend.client_certificates if settings.frontend.enabled else None
        client_ca = self._ca_config_map("client-ca", clients.ca_file if clients else None)
        annotations = {
            VERSION_ANNOTATION: settings.version,
            SHARDS_ANNOTATION: str(settings.history_shards),
            CLUSTER_ANNOTATION: settings.cluster_name,
        }
        servers: dict[Role, pulumi.Resource] = {}
        serving: list[pulumi.Resource] = []
        for role, files in configs.items():
            pod = server_pod(settings, role, self._config_map(role.name, files), database, client_ca)
            if self._archive:
                use_archive(pod, role, self._archive.bucket)
            # The worker, which is listed last, exits if it finds no frontend.
            after = list(serving) if role == WORKER else []
            if role == WORKER_FRONTEND:
                issuer = unknown_if_skipped(pulumi.Output.from_input(self._issuer or ""))
                pod.set_env(TOKEN_ISSUER=issuer.apply(lambda url: url.removeprefix("https://")))
                after = [enforce(self, TOKEN_POLICY, token_policy(settings.accounts))]
            servers[role] = self._deployment(pod, annotations, schema, *after)
            if role != WORKER:
                serving.append(servers[role])
            if role in (FRONTEND, INTERNAL_FRONTEND, WORKER_FRONTEND):
                serving.append(self._service(role.name, network.grpc_service(role), {}, servers[role]))
        return servers, serving

    def _archive_job(
        self, archive: Archive, database: DatabaseAccess, revision: _Revision, schema: pulumi.Resource
    ) -> pulumi.Resource:
        """It runs after the associations, which gives EKS time to learn of them before a server starts."""
        after = [schema, *archive.associations.values()]
        for name in archive.associations:
            after.append(self._service_account(f"{self._prefix}-{name.removeprefix('temporal-')}", name))
        return self._job(archive_pod(self._settings, database, archive.bucket), revision, *after)

    def _connect_teams(self, target: KubernetesTarget) -> None:
        settings, workers = self._settings, Trust(self._settings).workers
        account = self._service_account(f"{self._prefix}-ca-copy", connection.ACCOUNT)
        issued = [self.certificates.by_secret[secret] for secret in workers.secrets]
        self.connections = connection.Connections(self, self._prefix, settings, account, issued)
        for namespace in sorted(team_namespaces(settings.accounts)):
            self.connections.give(namespace, connection.TEAM_CONFIG_MAP, target.for_team(namespace))

    def _tailnet(self, *after: pulumi.Resource) -> None:
        if tailnet := self._settings.frontend.tailnet:
            self._service("frontend-tailnet", network.grpc_service(FRONTEND), tailnet.annotations(), *after)

    def _load_balancer(self, subnet_ids: Sequence[pulumi.Input[str]], *after: pulumi.Resource) -> None:
        if not (balancer := self._settings.frontend.load_balancer):
            return
        annotations: dict[str, pulumi.Input[str]] = {}
        if subnet_ids:  # An existing VPC may lack the tags by which the controller finds subnets.
            annotations[f"{PREFIX}subnets"] = pulumi.Output.all(*subnet_ids).apply(",".join)
        annotations |= network.load_balancer_annotations(balancer)
        spec = network.load_balancer_service(balancer)
        service = self._service(LOAD_BALANCER_CHILD, spec, annotations, *after)
        self.outputs["loadBalancerDnsName"] = service.status.apply(dns_name)

    def _ui(
        self, settings: UiSettings, client_secret: pulumi.Input[str], *tailscale: pulumi.Resource
    ) -> None:
        login = pulumi.Output.from_input(client_secret).apply(lambda text: ui.login_config(settings, text))
        config_map = self._config_map("ui", {ui.CONFIG_FILE: ui.ui_config(self._settings, settings)})
        pod = ui.ui_pod(self._settings, settings, config_map, self._secret("ui", {ui.LOGIN_FILE: login}))
        service = self._service("ui", network.service("ui", "http", UI_PORT), {}, self._deployment(pod, {}))
        if tailnet := settings.tailnet:
            metadata, opts = _named("ui", annotations=tailnet.annotations()), self.child(service, *tailscale)
            spec = _input(tailnet.ingress_spec(metadata["name"], UI_PORT))
            k8s.networking.v1.Ingress(f"{self._prefix}-ui", metadata=metadata, spec=spec, opts=opts)

    def _prometheus(self, settings: PrometheusSettings, *after: pulumi.Resource) -> None:
        """These wait for the servers, whose absence would otherwise alert during the first deployment."""
        for kind, spec in prometheus.specs(self._settings, settings).items():
            k8s.apiextensions.CustomResource(
                f"{self._prefix}-{prometheus.NAME}",
                api_version=prometheus.API_VERSION,
                kind=kind,
                metadata=_named(prometheus.NAME, labels=settings.labels),
                spec=spec,
                opts=self.child(*after),
            )

    def _admin_cron_job(self) -> None:
        pod = jobs.admin_pod(self._settings)
        pod.spec |= self._settings.placement.pod_fields
        k8s.batch.v1.CronJob(
            f"{self._prefix}-admin",
            metadata=_named("admin", labels=labels("admin")),
            spec=_input(jobs.admin_cron_job(pod)),
            opts=self.child(*self._dependencies(pod)),
        )

    # Pulumi names the ConfigMaps, Secrets and Jobs. An edit then creates a new one and updates what refers
    # to it; under a fixed name it would first delete every Deployment that does.
    def _config_map(self, name: str, data: Mapping[str, str]) -> pulumi.Output[str]:
        resource = k8s.core.v1.ConfigMap(
            f"{self._prefix}-{name}", metadata=_unnamed(name), data=data, immutable=True, opts=self.child()
        )
        return _name_of(resource.metadata)

    def _secret(self, name: str, data: Mapping[str, pulumi.Output[str]]) -> pulumi.Output[str]:
        resource = k8s.core.v1.Secret(
            f"{self._prefix}-{name}",
            metadata=_unnamed(name),
            string_data=data,
            immutable=True,
            opts=self.child(),
        )
        return _name_of(resource.metadata)

    def _ca_config_map(self, name: str, path: str | None) -> pulumi.Output[str] | None:
        return self._config_map(name, {"ca.pem": read_certificates(path)}) if path else None

    def _job(self, pod: Pod, revision: _Revision, *after: pulumi.Resource) -> pulumi.Resource:
        pod.annotations |= revision
        pod.spec |= self._settings.placement.pod_fields
        return k8s.batch.v1.Job(
            f"{self._prefix}-{pod.component}",
            metadata=_unnamed(pod.component),
            spec=_input(jobs.job(pod)),
            opts=self.child(*self._dependencies(pod), *after, custom_timeouts=_TIMEOUTS),
        )

    def _deployment(
        self, pod: Pod, annotations: Mapping[str, str], *after: pulumi.Resource
    ) -> pulumi.Resource:
        name, selector = pod.component, labels(pod.component)
        pod.spec |= self._settings.placement.pod_fields
        deployment = k8s.apps.v1.Deployment(
            f"{self._prefix}-{name}",
            metadata=_named(name, labels=selector, annotations=annotations),
            spec=_input(pod.deployment()),
            opts=self.child(*self._dependencies(pod), *after, custom_timeouts=_TIMEOUTS),
        )
        # Not minAvailable, which with one replica would block every node upgrade.
        budget = {
            "maxUnavailable": 1,
            "selector": {"matchLabels": selector},
            "unhealthyPodEvictionPolicy": "AlwaysAllow",
        }
        k8s.policy.v1.PodDisruptionBudget(
            f"{self._prefix}-{name}",
            metadata=_named(name, labels=selector),
            spec=_input(budget),
            opts=self.child(),
        )
        return deployment

    def _service(
        self,
        name: str,
        spec: Mapping[str, Any],
        annotations: Mapping[str, pulumi.Input[str]],
        *after: pulumi.Resource,
    ) -> k8s.core.v1.Service:
        return k8s.core.v1.Service(
            f"{self._prefix}-{name}",
            metadata=_named(name, labels=spec["selector"], annotations=annotations),
            spec=_input(spec),
            opts=self.child(*after),
        )

    def _dependencies(self, pod: Pod) -> list[pulumi.Resource]:
        issued = self.certificates.by_secret
        return [*self._before_pods, *(issued[secret] for secret in sorted(pod.secrets) if secret in issued)]


def _name_of(metadata: pulumi.Output[k8s.meta.v1.outputs.ObjectMeta]) -> pulumi.Output[str]:
    return unknown_if_skipped(metadata).apply(lambda meta: str(meta.name))


def _named(name: str, **fields: Mapping[str, Any]) -> Any:
    metadata = {"name": f"temporal-{name}", "namespace": NAMESPACE}
    return metadata | {key: value for key, value in fields.items() if value}


def _unnamed(component: str) -> Any:
    return {"namespace": NAMESPACE, "labels": labels(component)}


def _input(spec: Mapping[str, Any]) -> Any:
    """The SDK takes Kubernetes' own camelCase keys too, though its types name only the snake_case ones."""
    return spec
