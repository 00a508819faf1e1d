"""The `consul` section."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from eks_platform_core.keys import as_mapping, at
from eks_platform_core.wire import RELEASE

from ..base.helm.values import UNSET, is_on, override_at, ports
from ..base.kubernetes.namespaces import system_namespace_problems
from ..base.problems import NOT_SHOWN, ConfigWarning, Problem
from ..base.settings.fields import DNS_LABEL, DnsLabel, HelmValues, Text, matching
from ..base.settings.impact import (
    UPGRADES_RELEASE,
    Disruption,
    Fixed,
    InState,
    Loss,
    Restart,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.placement import Placement
from ..base.settings.quantities import Cpu, amount, as_memory, low_memory_warning
from ..base.system.section import Needs, SecretKey, SectionContext, SystemSettings
from ..versions import CONSUL_CHART
from . import overrides
from .agent_config import extra_config_problems
from .backup_settings import BackupSettings
from .names import BOOTSTRAP_TOKEN, GOSSIP_KEY, NAMESPACE
from .ui_settings import UiSettings

# The API server takes the first address of the Service range, and EKS gives CoreDNS the tenth.
_TAKEN_SERVICE_OFFSETS = (0, 1, 10)
_LARGEST_VOLUME = "64Ti"
PLACED_PARTS = ("server", "global.acls", "syncCatalog")
"""The parts of the chart that follow `placement`."""


def is_address(text: str) -> bool:
    try:
        ipaddress.IPv4Address(text)
    except ValueError:
        return False
    return True


def _address(text: str) -> str:
    if not is_address(text):
        raise ValueError("is not an IPv4 address. Write it like 172.20.0.53.")
    return text


def _odd(count: int) -> int:
    if count not in (1, 3, 5, 7):
        raise ValueError(
            "must be 1, 3, 5 or 7. An even count survives no more failures than one server fewer."
        )
    return count


def _stays_text(name: str) -> str:
    # The chart pastes the name into YAML with no quotes, and Kubernetes takes only text there.
    if name[0].isdigit() or name in ("y", "n", "yes", "no", "on", "off", "true", "false", "null"):
        raise ValueError("could be read by the chart as a number or a switch. Use a name like dc1 or no1.")
    return name


def _subject_name(text: str) -> str:
    # The chart writes these into a shell command with no quotes.
    if not re.fullmatch(rf"(?=.{{1,253}}$)(\*\.)?{DNS_LABEL}(\.{DNS_LABEL})*", text.lower()):
        raise ValueError("is not a host name or an IPv4 address. Write it like consul.example.com, unquoted.")
    return text.lower()


_SYNCS_ANEW = Disruption(
    "restarts catalog sync, which registers and deregisters services to match the new setting"
)
_RESTARTS_SERVERS = Restart("restarts Consul's servers, one by one")


class DnsSettings(Settings):
    """Consul DNS as the Service `consul-dns`. It lets callers with no token read the catalog."""

    cluster_ip: Annotated[
        Annotated[Text, AfterValidator(_address)] | None,
        Fixed("cannot change, because a Service's cluster IP is immutable", "set"),
    ] = None
    """A fixed cluster IP for the `consul-dns` Service, inside the cluster's Service CIDR. If omitted,
    Kubernetes assigns one."""


class CatalogSyncSettings(Settings):
    """Copies services between Kubernetes and Consul's catalog."""

    to_consul: Annotated[bool, _SYNCS_ANEW] = True
    """Register Kubernetes Services in Consul."""
    to_kubernetes: Annotated[bool, _SYNCS_ANEW] = False
    """Create an ExternalName Service for each Consul service. This requires `consul.dns`."""
    namespaces: Annotated[tuple[DnsLabel, ...], _SYNCS_ANEW] = ()
    """The Kubernetes namespaces whose Services are registered. If omitted, all except kube-system and
    kube-public."""

    @rule
    def _syncs_something(self) -> Iterator[Problem]:
        if not self.to_consul and not self.to_kubernetes:
            yield Problem("toConsul", False, "leaves nothing to sync. Remove catalogSync.")

    @rule
    def _namespaces_have_an_effect(self) -> Iterator[Problem]:
        if not self.to_consul:
            yield from self.without_effect(["namespaces"], "with toConsul: false")
        yield from system_namespace_problems("namespaces", self.namespaces)


class ConsulSettings(SystemSettings):
    """Consul servers with TLS, ACLs that deny by default, gossip encryption and persistent storage."""

    datacenter: Annotated[
        DnsLabel,
        AfterValidator(_stays_text),
        Fixed(
            "cannot change, because the servers' data and certificates contain the datacenter's name",
            in_state=InState("consul", RELEASE, "values.global.datacenter"),
        ),
    ] = "dc1"
    """The datacenter's name."""
    servers: Annotated[
        int,
        AfterValidator(_odd),
        _RESTARTS_SERVERS,
        Disruption("stops all the removed servers at the same time", "lowered"),
    ] = 3
    """The number of Consul servers: 1, 3, 5 or 7. Each server needs its own node."""
    storage: Annotated[
        Text,
        matching(r"[1-9]\d*[GT]i", "is not a volume size. Write it like 10Gi."),
        Fixed("cannot change, because a StatefulSet's volume claim templates are immutable"),
    ] = "10Gi"
    """The size of each server's volume."""
    cpu: Annotated[Cpu, _RESTARTS_SERVERS] = "250m"
    """Each server's CPU request and limit."""
    memory: Annotated[
        Text,
        matching(r"[1-9]\d*[MG]i", "is not a memory size. Write it like 512Mi."),
        AfterValidator(as_memory),
        _RESTARTS_SERVERS,
    ] = "512Mi"
    """Each server's memory request and limit."""
    placement: Placement = Field(default_factory=Placement)
    """Which nodes Consul's servers, Jobs and catalog sync may run on."""
    extra_sans: Annotated[tuple[Annotated[Text, AfterValidator(_subject_name)], ...], _RESTARTS_SERVERS] = ()
    """Additional host names and IPv4 addresses (SANs) for the servers' certificate."""
    certificate_revision: Annotated[int, Field(ge=1), _RESTARTS_SERVERS] = 1
    """Change this number to restart the servers, so that they load a renewed CA or a certificate that you
    supply. The chart's certificate is renewed automatically, and does not need this."""
    backup: Annotated[
        BackupSettings | None,
        Loss("deletes the backup bucket, every snapshot in it, and its KMS key", "unset"),
    ] = None
    """Scheduled snapshots to a private, encrypted and versioned S3 bucket. If omitted, no snapshots are
    taken."""
    dns: Annotated[
        DnsSettings | None,
        Security("lets clients read the catalog without an ACL token", "set"),
        Disruption(
            "stops Consul DNS names from resolving, and leaves the catalog readable without an ACL token",
            "unset",
        ),
    ] = None
    """Serves Consul DNS as the Service `consul-dns`. This lets clients read the catalog without an ACL token.
    If omitted, DNS is off."""
    catalog_sync: Annotated[
        CatalogSyncSettings | None,
        Disruption("stops catalog sync", "unset"),
    ] = None
    """Syncs services between Kubernetes and Consul's catalog. If omitted, catalog sync is off."""
    ui: Annotated[
        UiSettings | None,
        _RESTARTS_SERVERS,
        Disruption("removes the UI, its load balancer and its DNS name", "unset"),
    ] = None
    """Exposes Consul's UI, and the whole HTTP API on the same port, through a load balancer, the tailnet or
    both. If omitted, the UI is off."""
    pod_security: Annotated[
        Literal["restricted", "baseline", "privileged"],
        Security("changes which pods Pod Security admission allows in Consul's namespace"),
    ] = "restricted"
    """The Pod Security Standard that Consul's namespace enforces. Lower it only if a feature that you enable
    in `values` needs that."""
    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. Values that would break the platform's own configuration are
    refused."""

    chart_name: ClassVar[str] = CONSUL_CHART.name
    home_namespace = NAMESPACE
    secret_keys = (
        SecretKey(
            BOOTSTRAP_TOKEN.config_key,
            Disruption("fails unless the new token already exists in Consul"),
            generated=True,
            form="uuid",
        ),
        SecretKey(
            GOSSIP_KEY.config_key,
            Disruption(
                "prevents new servers from joining, unless the new key is already in Consul's gossip keyring"
            ),
            generated=True,
            form="base64",
        ),
    )

    @property
    def has_load_balancer(self) -> bool:
        return self.ui is not None and self.ui.has_load_balancer

    @property
    def https_only(self) -> bool:
        return self.ui is None or self.ui.route.encrypted

    def _needs(self) -> Needs:
        tailnet = self.ui.tailnet if self.ui else None
        public = bool(self.ui and self.ui.scheme == "internet-facing")
        needs_subnets = self.has_load_balancer and not (self.ui and self.ui.subnet_ids)
        return Needs(
            storage=True,
            pod_identity=self.backup is not None,
            load_balancer_controller=self.has_load_balancer,
            public_subnets=needs_subnets and public,
            private_subnets=needs_subnets and not public,
            tailnet_hostnames=(tailnet.hostname,) if tailnet else (),
            tailnet_tags=tailnet.tags if tailnet else (),
        )

    def conflicts(self, context: SectionContext) -> Iterator[Problem]:
        if self.ui:
            yield from (problem.under("ui") for problem in self.ui.conflicts(context))
        if context.deletion_protection:
            yield from overrides.volume_retention_problems(self.values)
        if self.dns and self.dns.cluster_ip:
            cidr = ipaddress.IPv4Network(context.service_cidr)
            offset = int(ipaddress.IPv4Address(self.dns.cluster_ip)) - int(cidr.network_address)
            if offset in _TAKEN_SERVICE_OFFSETS or not 0 < offset < cidr.num_addresses - 1:
                message = f"is not a free address of the Service range {cidr}. Use one like {cidr[53]}."
                yield Problem("dns.clusterIp", self.dns.cluster_ip, message)

    @rule
    def _has_enough_memory(self) -> Iterator[Problem]:
        return low_memory_warning("memory", self.memory)

    @rule
    def _volumes_can_be_made(self) -> Iterator[Problem]:
        size = override_at(self.values, "server.storage")
        if size is not UNSET and re.fullmatch(r"\d+m?", str(size)) and amount(str(size)) < 2**30:
            yield Problem("values.server.storage", size, "is in bytes. Write it like 10Gi.")
        if amount(self.storage) > amount(_LARGEST_VOLUME) and not is_on(self.values, "server.storageClass"):
            message = f"is more than a gp3 volume holds. Use {_LARGEST_VOLUME} or less."
            yield Problem("storage", self.storage, message)

    @rule
    def _dns_stays_off_the_load_balancer(self) -> Iterator[Problem]:
        if self.dns and self.has_load_balancer:
            yield Problem(
                "dns",
                self.dns,
                "lets callers with no token list every node and service, and the UI's load balancer would "
                "serve them that list. Offer the UI on the tailnet alone, or remove dns. If dns was ever "
                "deployed, also run: consul acl policy delete -name anonymous-token-policy",
            )

    @rule
    def _synced_names_resolve(self) -> Iterator[Problem]:
        if self.catalog_sync and self.catalog_sync.to_kubernetes and not self.dns:
            message = "creates Services that point at names in Consul DNS, which is off. Add dns: {}."
            yield Problem("catalogSync.toKubernetes", True, message)

    @rule
    def _values_can_be_installed(self) -> Iterator[Problem]:
        yield from overrides.install_problems(self.values)
        yield from overrides.shape_problems(self.values)
        yield from ports(self.values, "server.ports.serflan.port", "syncCatalog.metrics.port")
        yield from overrides.credential_problems(self.values)
        yield from extra_config_problems(
            self.values, has_ui=self.ui is not None, has_backup=self.backup is not None
        )
        yield from overrides.pod_security_problems(self.values, self.pod_security)

    @rule
    def _values_match_the_settings(self) -> Iterator[Problem]:
        yield from overrides.server_problems(self.values, self.servers)
        yield from overrides.disruption_budget_problems(self.values, self.servers)
        yield from overrides.settings_conflicts(self.values, datacenter=self.datacenter, servers=self.servers)

    @rule
    def _values_match_the_placement(self) -> Iterator[Problem]:
        for path in (f"{part}.{key}" for part in PLACED_PARTS for key in self.placement.pod_fields):
            if override_at(self.values, path) is not UNSET:
                yield Problem(
                    f"values.{path}", NOT_SHOWN, "would replace what placement says. Keep one of them."
                )

    @rule
    def _values_have_an_effect(self) -> Iterator[Problem]:
        for part, setting, is_off in (
            ("ui", "ui", self.ui is None),
            ("ui.service", "ui", self.ui is not None),  # The UI gets our Service, and not the chart's.
            ("dns", "dns", self.dns is None),
            ("syncCatalog", "catalogSync", self.catalog_sync is None),
        ):
            values = as_mapping(at(self.values, part))
            if is_off and values and "enabled" not in values:
                message = (
                    f"has no effect, as the platform turns {part} off. Remove it, and use consul.{setting}."
                )
                yield ConfigWarning(f"values.{part}", NOT_SHOWN, message)

    @rule
    def _values_suit_the_ui(self) -> Iterator[Problem]:
        if self.ui:
            yield from overrides.ui_problems(self.values)
            if self.has_load_balancer:
                yield from overrides.load_balancer_problems(self.values, https_only=self.https_only)
