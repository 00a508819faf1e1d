"""The `namespaces` section."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..base.aws.account import Account
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import Cidr, DnsLabel, DottedName, too_wide
from ..base.settings.impact import (
    ADMITS,
    HARMLESS,
    NO_LONGER_RESTRICTED,
    NOW_RESTRICTED,
    SHUTS_OUT,
    Disruption,
    Security,
)
from ..base.settings.model import Settings, rule
from ..base.settings.quantities import Cpu, Memory, TotalCpu, amount
from ..fence.settings import Allow
from ..keda.built_in import SCALER_PREFIX
from ..keda.scaler_settings import Namespace
from ..web.settings import WebSettings
from .account_settings import ServiceAccountSettings


def _not_the_default(name: str) -> str:
    if name == "default":
        raise ValueError("is made by Kubernetes, and shared by whatever names none. Choose another name.")
    return name


TeamName = Annotated[Namespace, AfterValidator(_not_the_default)]
AccountName = Annotated[DottedName, AfterValidator(_not_the_default)]


_OVER_QUOTA = "blocks new pods, and therefore every rollout, while the namespace is over its quota"
_TIGHTENS = Disruption(_OVER_QUOTA, "lowered", if_empty=["inf"])


class Quota(Settings):
    """The total resources that the namespace's pods may request."""

    cpu: Annotated[TotalCpu | None, _TIGHTENS] = None
    """The total CPU that the namespace's pods may request. If omitted, no limit."""
    memory: Annotated[Memory | None, _TIGHTENS] = None
    """The total memory that the namespace's pods may request. If omitted, no limit."""
    pods: Annotated[Annotated[int, Field(ge=0, lt=2**31)] | None, _TIGHTENS] = None
    """The maximum number of pods in the namespace. If omitted, no limit."""
    default_cpu: Annotated[Cpu, HARMLESS] = "100m"
    """The default CPU request for a container that sets none. The quota would otherwise reject its pod."""
    default_memory: Annotated[Memory, HARMLESS] = "128Mi"
    """The default memory request for a container that sets none. The quota would otherwise reject its pod."""

    @rule
    def _bounds_something(self) -> Iterator[Problem]:
        if self.cpu is None and self.memory is None and self.pods is None:
            yield Problem((), NOT_SHOWN, "bounds nothing. Add cpu, memory or pods, or remove it.")

    @rule
    def _one_default_fits(self) -> Iterator[Problem]:
        limits = ("cpu", self.cpu, self.default_cpu), ("memory", self.memory, self.default_memory)
        for key, total, default in limits:
            if total and 0 < amount(total) < amount(default):
                message = f"is below one container's {default}. Raise it, or lower default{key.title()}."
                yield Problem(key, total, message)


class IngressFrom(Settings):
    """The sources that may connect to the namespace's pods, in addition to pods in the same namespace."""

    namespaces: Annotated[
        tuple[DnsLabel, ...],
        Security("allows traffic from every pod in the added namespace", "added"),
        Disruption("blocks traffic from the pods in the removed namespace", "removed"),
    ] = ()
    """Other namespaces whose pods may connect to this namespace's pods."""
    cidrs: Annotated[tuple[Cidr, ...], ADMITS, SHUTS_OUT] = ()
    """CIDRs that may connect to this namespace's pods, such as a load balancer's subnets. A CIDR inside the
    VPC also allows every pod whose address is in it."""

    @rule
    def _not_everyone(self) -> Iterator[Problem]:
        if too_wide(self.cidrs):
            yield Problem("cidrs", self.cidrs, "admits nearly any address. List your own networks.")


class TeamSettings(Settings):
    """A team's namespace. It is created if it is missing, served by KEDA, and never deleted."""

    pod_security: Annotated[
        Literal["baseline", "restricted"] | None,
        NOW_RESTRICTED,
        NO_LONGER_RESTRICTED,
    ] = None
    """The Pod Security Standard that the namespace enforces. If omitted, its level in `cluster.podSecurity`,
    or else `baseline`."""
    quota: Annotated[
        Quota | None,
        Disruption(_OVER_QUOTA, "set"),
    ] = None
    """The namespace's ResourceQuota. If omitted, there is no quota."""
    ingress_from: IngressFrom = Field(default_factory=IngressFrom)
    """The sources that the namespace's NetworkPolicy allows. If omitted, only pods in the same namespace can
    connect."""
    service_accounts: Annotated[
        dict[AccountName, ServiceAccountSettings],
        Disruption(
            "deletes the ServiceAccount {name}, so its pods lose their permissions and new pods that use "
            "it cannot start",
            "unset",
        ),
    ] = Field(default_factory=dict)
    """ServiceAccounts to create for the team's pods, by name. Anyone who can create a pod in the namespace
    can use them."""
    web: Annotated[
        WebSettings | None,
        Security("lets the team expose its pods through a load balancer", "set"),
        Disruption(
            "deletes the team's load balancer, and any certificate and DNS records that the stack created "
            "for it",
            "unset",
        ),
    ] = None
    """An Application Load Balancer for the team's Ingresses of the class `eks-platform-NAMESPACE`. If
    omitted, there is no load balancer."""
    allow: Allow = Field(default_factory=Allow)
    """Exceptions to the admission policies that restrict teams. They apply to everyone who writes in this
    namespace. If omitted, there are no exceptions."""

    @property
    def has_roles(self) -> bool:
        return any(account.has_role for account in self.service_accounts.values())

    def conflicts(self, account: Account, vpc_cidrs: tuple[str, ...]) -> Iterator[Problem]:
        if self.web:
            yield from (problem.under("web") for problem in self.web.conflicts(account, vpc_cidrs))
        for name, settings in self.service_accounts.items():
            yield from (problem.under("serviceAccounts", name) for problem in settings.conflicts(account))

    @rule
    def _accounts_are_not_kedas(self) -> Iterator[Problem]:
        for name in self.service_accounts:
            if name.startswith(SCALER_PREFIX):
                message = f"starts with {SCALER_PREFIX}, as KEDA's accounts do. Choose another name."
                yield Problem(("serviceAccounts", name), NOT_SHOWN, message)
