"""Settings models and components.

Names load on first use, so that reading a stack file does not load the providers' SDKs.
"""

import importlib
from typing import TYPE_CHECKING

# Pulumi takes the project's folder off sys.path before an async program runs. A first import after that
# would find the installed core, and not the one beside this package.
import eks_platform_core  # noqa: F401

if TYPE_CHECKING:
    from .alarms.component import Alarms as Alarms
    from .alarms.component import WatchedBackup as WatchedBackup
    from .alarms.component import WatchedDatabase as WatchedDatabase
    from .alarms.settings import AlarmSettings as AlarmSettings
    from .cluster.access import Grant as Grant
    from .cluster.access_settings import AccessEntry as AccessEntry
    from .cluster.access_settings import AccessPolicy as AccessPolicy
    from .cluster.access_settings import GroupRole as GroupRole
    from .cluster.access_settings import RbacRule as RbacRule
    from .cluster.cluster import Cluster as Cluster
    from .cluster.grants import ClusterAccess as ClusterAccess
    from .cluster.node_settings import NodeGroupSettings as NodeGroupSettings
    from .cluster.placement import Placement as Placement
    from .cluster.running import Running as Running
    from .cluster.settings import ClusterSettings as ClusterSettings
    from .common.cert_manager import CertManager as CertManager
    from .common.kubernetes import KubernetesTarget as KubernetesTarget
    from .common.pod_role import PodRole as PodRole
    from .common.problems import Problem as Problem
    from .common.problems import Refusal as Refusal
    from .common.workload import Account as Account
    from .consul.component import Consul as Consul
    from .consul.settings import ConsulSettings as ConsulSettings
    from .fence.scope import Tenancy as Tenancy
    from .fence.settings import Allow as Allow
    from .fence.settings import TailnetAllow as TailnetAllow
    from .keda.component import Keda as Keda
    from .keda.scaled import ScaledWorkload as ScaledWorkload
    from .keda.scaled_settings import ScaledJobSettings as ScaledJobSettings
    from .keda.scaled_settings import ScaledObjectSettings as ScaledObjectSettings
    from .keda.scaler import ExternalScaler as ExternalScaler
    from .keda.scaler_settings import Client as Client
    from .keda.scaler_settings import ScalerSettings as ScalerSettings
    from .keda.settings import KedaSettings as KedaSettings
    from .load_balancer.controller import LoadBalancerController as LoadBalancerController
    from .network.network import Network as Network
    from .network.settings import NetworkSettings as NetworkSettings
    from .platform import Platform as Platform
    from .program import build as build
    from .settings import PlatformSettings as PlatformSettings
    from .tailscale.component import Tailscale as Tailscale
    from .tailscale.exposure import TailnetExposure as TailnetExposure
    from .tailscale.settings import TailscaleSettings as TailscaleSettings
    from .temporal.component import Temporal as Temporal
    from .temporal.connection import Connections as Connections
    from .temporal.database import Database as Database
    from .temporal.database_settings import DatabaseSettings as DatabaseSettings
    from .temporal.settings import TemporalSettings as TemporalSettings
else:
    _MODULES = {
        "AccessEntry": "cluster.access_settings",
        "AccessPolicy": "cluster.access_settings",
        "Account": "common.workload",
        "AlarmSettings": "alarms.settings",
        "Alarms": "alarms.component",
        "Allow": "fence.settings",
        "WatchedBackup": "alarms.component",
        "WatchedDatabase": "alarms.component",
        "CertManager": "common.cert_manager",
        "Client": "keda.scaler_settings",
        "Cluster": "cluster.cluster",
        "ClusterAccess": "cluster.grants",
        "ClusterSettings": "cluster.settings",
        "Connections": "temporal.connection",
        "Consul": "consul.component",
        "ConsulSettings": "consul.settings",
        "Database": "temporal.database",
        "DatabaseSettings": "temporal.database_settings",
        "ExternalScaler": "keda.scaler",
        "Grant": "cluster.access",
        "GroupRole": "cluster.access_settings",
        "Keda": "keda.component",
        "KedaSettings": "keda.settings",
        "KubernetesTarget": "common.kubernetes",
        "LoadBalancerController": "load_balancer.controller",
        "Network": "network.network",
        "NetworkSettings": "network.settings",
        "NodeGroupSettings": "cluster.node_settings",
        "Placement": "cluster.placement",
        "Platform": "platform",
        "PlatformSettings": "settings",
        "PodRole": "common.pod_role",
        "Problem": "common.problems",
        "RbacRule": "cluster.access_settings",
        "Refusal": "common.problems",
        "Running": "cluster.running",
        "ScaledJobSettings": "keda.scaled_settings",
        "ScaledObjectSettings": "keda.scaled_settings",
        "ScaledWorkload": "keda.scaled",
        "ScalerSettings": "keda.scaler_settings",
        "TailnetAllow": "fence.settings",
        "TailnetExposure": "tailscale.exposure",
        "Tailscale": "tailscale.component",
        "TailscaleSettings": "tailscale.settings",
        "Temporal": "temporal.component",
        "TemporalSettings": "temporal.settings",
        "Tenancy": "fence.scope",
        "build": "program",
    }
    __all__ = list(_MODULES)

    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)
