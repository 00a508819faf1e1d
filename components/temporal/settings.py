"""The `temporal` section."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field

from eks_platform_core import flaws

from .. import versions
from ..base.kubernetes.namespaces import system_namespace_problems
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DnsLabel, LabelKey, LabelValue, Text, matching
from ..base.settings.impact import (
    HARMLESS,
    RESTARTS_PODS,
    Disruption,
    Fixed,
    Harmless,
    InState,
    Loss,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.placement import Placement
from ..base.settings.quantities import Cpu, Memory
from ..base.system.section import Needs, SecretKey, SectionContext, SystemSettings
from ..base.version_numbers import version_numbers
from .archival import SWITCHES
from .database_settings import PASSWORD_SECRET, DatabaseSettings
from .dynamic_config import DynamicValue, conflicting_values, ignored_values, unsafe_values
from .fields import RESTARTS_SERVERS, Authority, Pods
from .frontend_settings import UI_SECRET, FrontendSettings, UiSettings
from .namespace_settings import NamespaceName, NamespaceSettings
from .roles import (
    FRONTEND,
    HISTORY,
    INTERNAL_FRONTEND,
    MATCHING,
    NAMESPACE,
    SHARDS_ANNOTATION,
    WORKER,
    WORKER_FRONTEND,
    Role,
)
from .workers import WorkerAccount

MEMBERSHIP_TLS = "system.enableRingpopTLS"
DEFAULT_CLUSTER_NAME = "active"
STATE_THE_VERSION = (
    "The schema would go straight to our default version, from whichever it is on. State the one that last "
    f"ran on it, or {versions.TEMPORAL} if it is empty."
)


def _supported(version: str) -> str:
    if version_numbers(version) < (1, 30):
        raise ValueError(
            "is too old to read the config that we write, which needs 1.30 or later. If a database is on "
            "this version, upgrade it where it runs, one minor version at a time."
        )
    if flaw := flaws.TEMPORAL.flaw_in(version):
        raise ValueError(str(flaw))
    return version


MIGRATES = Loss("may migrate Temporal's schema, which cannot be undone")


class InternalFrontendSettings(Pods):
    """The frontend for Temporal's own worker and for admin commands: mutual TLS, no token, never exposed."""

    enabled: Annotated[bool, RESTARTS_SERVERS] = True
    """Run the internal frontend."""

    @rule
    def _size_has_an_effect(self) -> Iterator[Problem]:
        return self.without_effect(() if self.enabled else Pods.model_fields, "with enabled: false")


class WorkerFrontendSettings(Pods):
    """The frontend for workers in the cluster. It runs only if an account or a trigger asks for it."""

    ca: Authority = Field(default_factory=Authority)
    """The private CA that issues the worker frontend's certificate."""


class HistorySettings(Pods):
    """The history role, which caches workflow state."""

    cpu: Annotated[Cpu, RESTARTS_PODS] = "250m"
    """Each pod's CPU request."""
    memory: Annotated[Memory, RESTARTS_PODS] = "2Gi"
    """Each pod's memory request and limit."""


class PrometheusSettings(Settings):
    """The PodMonitor and the PrometheusRule for the Prometheus operator."""

    labels: Annotated[
        dict[LabelKey, LabelValue],
        Disruption("stops metrics collection and alerts, unless Prometheus selects the new labels"),
    ] = Field(default_factory=dict)
    """Labels for the PodMonitor and the PrometheusRule, to match Prometheus's selectors.
    kube-prometheus-stack requires the label `release`, set to the name of its Helm release."""
    backlog_age_seconds: Annotated[int, HARMLESS] = Field(default=300, ge=1)
    """Alert if a task queue's oldest task is older than this many seconds."""


# These stay outside the class, in which from Python 3.14 on `matching` would be the field.
_Version = Annotated[
    Text,
    matching(r"\d+\.\d+\.\d+", "is not a full version. Write it like 1.31.4."),
    AfterValidator(_supported),
]
_ClusterName = Annotated[
    Text, matching(r"[A-Za-z0-9][\w.-]{0,254}", "is not a cluster name. Use letters, digits and _.-")
]
_Repository = Annotated[
    Text,
    AfterValidator(lambda text: text.rstrip("/")),
    matching(r"[a-z0-9][a-z0-9.-]*(:\d+)?(/[a-z0-9._-]+)*", "is not a repository. Write it like a.com/b."),
]


class TemporalSettings(SystemSettings):
    """A Temporal service on PostgreSQL."""

    version: Annotated[_Version, MIGRATES, RESTARTS_SERVERS] = versions.TEMPORAL
    """The Temporal server version. The schema of a database in use is migrated only when you set this key
    explicitly, and by one minor version at a time."""
    image_repository: Annotated[_Repository, RESTARTS_SERVERS] = "temporalio"
    """The repository prefix of the `server`, `admin-tools` and `ui` images. Set it to use a mirror."""
    placement: Placement = Field(default_factory=Placement)
    """Which nodes Temporal's pods may run on."""
    history_shards: Annotated[
        int,
        Fixed(
            "cannot change, because the shard count is permanently stored in the database and the server "
            "would ignore a new value",
            in_state=InState(
                "temporal", "Deployment", f"metadata.annotations.{SHARDS_ANNOTATION}", HISTORY.name
            ),
        ),
    ] = Field(default=512, ge=1, le=131072)
    """The number of history shards."""
    cluster_name: Annotated[
        _ClusterName,
        Fixed("cannot change, because every namespace in the database is registered to that cluster name"),
    ] = DEFAULT_CLUSTER_NAME
    """Temporal's cluster name. With an existing database, this must be the name that the database was
    initialized with."""
    namespaces: Annotated[
        dict[NamespaceName, NamespaceSettings],
        Harmless("leaves the namespace and its workflows in Temporal", "unset"),
    ] = Field(default_factory=dict)
    """Temporal namespaces to create, by name."""
    frontend: FrontendSettings = Field(default_factory=FrontendSettings)
    """The public frontend, for applications and users. It needs `jwt`, `clientCertificates` or
    `customAuthorizer`."""
    internal_frontend: InternalFrontendSettings = Field(default_factory=InternalFrontendSettings)
    """The internal frontend, for Temporal's system worker and for admin commands. It uses mutual TLS instead
    of tokens, and is never exposed."""
    worker_frontend: WorkerFrontendSettings = Field(default_factory=WorkerFrontendSettings)
    """The frontend for workers in the cluster, which authenticate as the ServiceAccounts in
    `namespaces.*.serviceAccounts`. It runs only if such a ServiceAccount or a KEDA trigger needs it."""
    history: HistorySettings = Field(default_factory=HistorySettings)
    """Temporal's History service."""
    matching: Pods = Field(default_factory=Pods)
    """Temporal's Matching service."""
    worker: Pods = Field(default_factory=Pods)
    """Temporal's internal Worker service, which runs system workflows."""
    ui: Annotated[UiSettings | None, Disruption("removes the Web UI", "unset")] = None
    """The Web UI, which calls the public frontend with the logged-in user's token. If omitted, the UI is not
    installed."""
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    """Temporal's PostgreSQL database. Unless `external` is set, it is a private, encrypted RDS instance."""
    internal_ca: Authority = Field(default_factory=Authority)
    """The private CA for Temporal's internal ports. Anyone who holds a certificate from this CA is a Temporal
    administrator."""
    dynamic_config: Annotated[
        dict[Text, Annotated[tuple[DynamicValue, ...], Field(min_length=1)]], RESTARTS_SERVERS
    ] = Field(default_factory=dict)
    """Temporal's dynamic configuration, in Temporal's format: `key: [{value: 1, constraints: {...}}]`."""
    metrics_namespaces: Annotated[
        tuple[DnsLabel, ...],
        Security("lets every pod in the added namespace scrape Temporal's metrics", "added"),
        Disruption("blocks metrics scraping from the removed namespace", "removed"),
    ] = ("monitoring",)
    """Kubernetes namespaces whose pods may read the servers' Prometheus metrics."""
    prometheus: Annotated[
        PrometheusSettings | None, Disruption("stops metrics collection and alerts", "unset")
    ] = None
    """A PodMonitor and alert rules, for a cluster that has the Prometheus operator."""
    log_level: Annotated[Literal["debug", "info", "warn", "error"], RESTARTS_SERVERS] = "info"
    """The servers' log level."""

    _accounts: tuple[WorkerAccount, ...] = ()

    home_namespace = NAMESPACE
    secret_keys = (
        SecretKey(PASSWORD_SECRET, RESTARTS_SERVERS, only_with="database.external"),
        SecretKey(UI_SECRET, Restart("restarts the UI"), only_with="ui"),
    )

    @property
    def accounts(self) -> tuple[WorkerAccount, ...]:
        """The workers' frontend admits these accounts. Other sections declare them."""
        return self._accounts

    def for_accounts(self, accounts: Iterable[WorkerAccount]) -> Self:
        copy = self.model_copy()
        copy._accounts = tuple(sorted(set(accounts)))
        return copy

    @property
    def archived(self) -> list[str]:
        """The namespaces that have `archival`."""
        return sorted(name for name, namespace in self.namespaces.items() if namespace.archival)

    @property
    def states_version(self) -> bool:
        return "version" in self.model_fields_set

    @property
    def roles(self) -> dict[Role, Pods]:
        roles: dict[Role, Pods] = {}
        if self.frontend.enabled:
            roles[FRONTEND] = self.frontend
        if self.internal_frontend.enabled:
            roles[INTERNAL_FRONTEND] = self.internal_frontend
        if self.accounts:
            roles[WORKER_FRONTEND] = self.worker_frontend
        return roles | {HISTORY: self.history, MATCHING: self.matching, WORKER: self.worker}

    def image(self, name: Literal["server", "admin-tools", "ui"], version: str | None = None) -> str:
        image = f"{self.image_repository}/{name}:{version or self.version}"
        return image if "image_repository" in self.model_fields_set else versions.OurImage(image)

    def _needs(self) -> Needs:
        tailnet = self.frontend.tailnet if self.frontend.enabled else None
        site = self.ui.tailnet if self.ui else None
        devices = [device for device in (tailnet, site) if device]
        has_balancer = self.frontend.enabled and self.frontend.load_balancer is not None
        return Needs(
            cert_manager=True,
            load_balancer_controller=has_balancer,
            network_policies=True,
            database=self.database.external is None,
            private_subnets=has_balancer or self.database.external is None,
            pod_identity=bool(self.archived),
            tailnet_hostnames=tuple(device.hostname for device in devices),
            tailnet_tags=tuple(tag for device in devices for tag in device.tags),
            tailnet_sites=(("ui.tailnet", site.hostname, site.domain),) if site else (),
        )

    def conflicts(self, context: SectionContext) -> Iterator[Problem]:
        return (problem.under("database") for problem in self.database.conflicts(context.account))

    @rule
    def _has_a_frontend(self) -> Iterator[Problem]:
        if not (self.frontend.enabled or self.internal_frontend.enabled):
            yield Problem("internalFrontend.enabled", False, "leaves no frontend at all. Enable one of them.")

    @rule
    def _frontend_authenticates(self) -> Iterator[Problem]:
        frontend = self.frontend
        if frontend.enabled and not (
            frontend.jwt
            or frontend.client_certificates
            or frontend.custom_authorizer
            or frontend.allow_unauthenticated
        ):
            fix = (
                "has no authentication, so every pod could administer Temporal. Add `jwt: {jwksUrls, "
                "audience}` or `clientCertificates: {}`, or set `enabled: false`."
            )
            yield Problem("frontend", NOT_SHOWN, fix)

    @rule
    def _system_worker_gets_in(self) -> Iterator[Problem]:
        frontend = self.frontend
        if self.internal_frontend.enabled or not frontend.enabled:
            return
        if frontend.jwt or (frontend.custom_authorizer and not frontend.client_certificates):
            fix = "locks out Temporal's system worker, which has no token for the frontend. Set it to true."
            yield Problem("internalFrontend.enabled", False, fix)

    @rule
    def _workers_frontend_has_a_use(self) -> Iterator[Problem]:
        if not self.accounts:
            yield from self.without_effect(["worker_frontend"], "until an account has a `temporal` key")
        elif not self.internal_frontend.enabled:
            fix = "would send the servers' own calls to the workers' frontend. Set it to true."
            yield Problem("internalFrontend.enabled", False, fix)

    @rule
    def _ui_has_a_frontend(self) -> Iterator[Problem]:
        if self.ui and not self.frontend.enabled:
            fix = "needs the public frontend: on the internal one every user is an administrator. Enable it."
            yield Problem("ui", NOT_SHOWN, fix)

    @rule
    def _membership_stays_encrypted(self) -> Iterator[Problem]:
        for key in self.dynamic_config:
            if key.lower() == MEMBERSHIP_TLS.lower():  # The server ignores case.
                fix = "is always on, as it puts mutual TLS on the membership ports. Remove it."
                yield Problem(("dynamicConfig", key), NOT_SHOWN, fix)

    @rule
    def _archival_is_not_overruled(self) -> Iterator[Problem]:
        for key, values in self.dynamic_config.items():
            is_off = any(str(entry.value).strip().lower() != "enabled" for entry in values)
            if key.lower() in map(str.lower, SWITCHES) and is_off and self.archived:
                fix = f"would let {self.archived[0]} delete workflows unarchived. Remove it, or `archival`."
                yield Problem(("dynamicConfig", key), NOT_SHOWN, fix)

    @rule
    def _dynamic_config_is_used(self) -> Iterator[Problem]:
        return ignored_values(self.dynamic_config, self.version)

    @rule
    def _dynamic_config_is_safe(self) -> Iterator[Problem]:
        return unsafe_values(self.dynamic_config)

    @rule
    def _dynamic_config_agrees(self) -> Iterator[Problem]:
        return conflicting_values(self.dynamic_config, self.namespaces)

    @rule
    def _existing_database_has_a_version(self) -> Iterator[Problem]:
        if (external := self.database.external) and not (external.create_databases or self.states_version):
            fix = f"is required with createDatabases: false. {STATE_THE_VERSION}"
            yield Problem("version", NOT_SHOWN, fix)

    @rule
    def _metrics_namespaces_exist(self) -> Iterator[Problem]:
        return system_namespace_problems("metricsNamespaces", self.metrics_namespaces)

    @rule
    def _prometheus_gets_in(self) -> Iterator[Problem]:
        if self.prometheus and not self.metrics_namespaces:
            fix = "makes the NetworkPolicy drop every scrape for `prometheus`. Name Prometheus's namespace."
            yield Problem("metricsNamespaces", [], fix)

    @rule
    def _connections_fit(self) -> Iterator[Problem]:
        database = self.database
        # A rollout adds one pod to each role.
        pods = sum(size.replicas + 1 for size in self.roles.values())
        needed, limit = pods * sum(database.pool_sizes), database.connection_limit
        if limit and needed > limit:
            fix = (
                f"allows about {limit} connections, and {pods} pods may open {needed} during a rollout. "
                "Choose a larger class, or lower database.maxConnections."
            )
            yield Problem("database.instanceClass", database.instance_class, fix)
