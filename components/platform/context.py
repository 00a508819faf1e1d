"""The context for checks that span several sections."""

from dataclasses import dataclass
from typing import Any, Self

from eks_platform_core.keys import at

from ..base.checks.context import CheckContext
from ..base.checks.deployed import Deployed
from .loading.stack import Stack
from .settings.stack_file import PlatformSettings


@dataclass(frozen=True, kw_only=True)
class StackContext(CheckContext):
    settings: PlatformSettings
    has_user_objects: bool = False

    @classmethod
    def of(cls, stack: Stack, deployed: Deployed, cluster_name: str, caller_arn: str, **extra: Any) -> Self:
        settings, vpc = stack.settings, deployed.of("network").one("aws:ec2/vpc:Vpc")
        return cls(
            settings=settings,
            account=stack.account,
            secrets=stack.secrets,
            deployed=deployed,
            cluster_name=cluster_name,
            caller_arn=caller_arn,
            tags=settings.tags,
            storage_class=settings.cluster.storage_class,
            addons=settings.cluster.addons,
            on_existing_cluster=settings.cluster.existing is not None,
            only_on_the_tailnet=settings.cluster.only_on_the_tailnet,
            vpc_exists=bool(settings.network.vpc_id) or at(vpc, "cidrBlock") == settings.network.cidr,
            **extra,
        )

    @property
    def uses_kubernetes(self) -> bool:
        return self.settings.uses_kubernetes or self.has_user_objects or self.deployed.has_kubernetes_objects
