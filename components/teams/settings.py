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


_OVER_QUOTA = "stops new pods, and so every rollout, while the namespace is over its quota"
_TIGHTENS = Disruption(_OVER_QUOTA, "lowered", if_empty=["inf"])


class Quota(Settings):
    """What the namespace's pods may request, all together."""

    cpu: Annotated[TotalCpu | None, _TIGHTENS] = None
    """If omitted, no bound."""
    memory: Annotated[Memory | None, _TIGHTENS] = None
    """If omitted, no bound."""
    pods: Annotated[Annotated[int, Field(ge=0, lt=2**31)] | None, _TIGHTENS] = None
    """If omitted, no bound."""
    default_cpu: Annotated[Cpu, HARMLESS] = "100m"
    """The request of a container that states none, which the quota would otherwise turn away."""
    default_memory: Annotated[Memory, HARMLESS] = "128Mi"
    """The same, for memory."""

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
    """Who may connect to the namespace's pods, beside those pods themselves."""

    namespaces: Annotated[
        tuple[DnsLabel, ...],
        Security("admits every pod of that namespace", "added"),
        Disruption("shuts out the pods of that namespace", "removed"),
    ] = ()
    """The pods of these namespaces."""
    cidrs: Annotated[tuple[Cidr, ...], ADMITS, SHUTS_OUT] = ()
    """Ranges, such as a load balancer's subnets. A range of the VPC also admits the pods in it."""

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
    """The Pod Security Standard. If omitted, that of `cluster.podSecurity`, or else baseline."""
    quota: Annotated[
        Quota | None,
        Disruption(_OVER_QUOTA, "set"),
    ] = None
    """If omitted, none."""
    ingress_from: IngressFrom = Field(default_factory=IngressFrom)
    """If omitted, only its own pods can connect to its pods."""
    service_accounts: Annotated[
        dict[AccountName, ServiceAccountSettings],
        Disruption("deletes the account {name}: its pods lose their rights, and no new one starts", "unset"),
    ] = Field(default_factory=dict)
    """By name."""
    web: Annotated[
        WebSettings | None,
        Security("lets the team publish its pods through a load balancer", "set"),
        Disruption("deletes the team's load balancer, with any certificate and records made for it", "unset"),
    ] = None
    """If omitted, no load balancer."""
    allow: Allow = Field(default_factory=Allow)
    """If omitted, the whole fence holds."""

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
