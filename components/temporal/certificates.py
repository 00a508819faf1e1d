"""Temporal's trust domains: the internal ports, the public frontend, and the workers' frontend."""

from collections.abc import Sequence

import pulumi

from ..base.resources.component import KubernetesComponent, KubernetesTarget
from ..cert_manager.certificates import Issuer, Usage, certificate, certificate_authority
from .config import INTERNAL_NAME
from .roles import NAMESPACE, WORKER_FRONTEND
from .settings import TemporalSettings
from .trust import Identity, Trust, ca_name_prefix


class Certificates(KubernetesComponent):
    def __init__(
        self, name: str, settings: TemporalSettings, target: KubernetesTarget, opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__("eks-platform:temporal:Certificates", name, target, opts)
        self.by_secret: dict[str, pulumi.Resource] = {}
        self._issuers: dict[str, Issuer] = {}
        trust, frontend = Trust(settings), settings.frontend

        self._issue("internal", trust.internode, ["server auth", "client auth"], [INTERNAL_NAME])
        if settings.internal_frontend.enabled:
            self._issue("internal", trust.admin, ["client auth"])
        if settings.accounts:
            self._issue("workers", trust.workers, ["server auth"], WORKER_FRONTEND.dns_names)
        if frontend.enabled and trust.frontend:
            self._issue("frontend", trust.frontend, ["server auth"], frontend.dns_names)
        if frontend.enabled and trust.client:
            self._issue("frontend", trust.client, ["client auth"])
        if frontend.enabled and (issuer := frontend.tls.issuer):
            self.by_secret[trust.frontend_secret] = certificate(
                self,
                trust.frontend_secret,
                NAMESPACE,
                issuer=Issuer(issuer.name, issuer.kind, issuer.group),
                usages=["server auth"],
                dns_names=frontend.dns_names,
            )
        self.register_outputs({})

    def _issue(
        self, domain: str, identity: Identity, usages: Sequence[Usage], dns_names: Sequence[str] = ()
    ) -> None:
        for generation in identity.authority.generations:
            ca, secret = f"{ca_name_prefix(domain)}{generation}", identity.secret(generation)
            if ca not in self._issuers:
                self._issuers[ca] = certificate_authority(self, ca, NAMESPACE)
            self.by_secret[secret] = certificate(
                self,
                secret,
                NAMESPACE,
                issuer=self._issuers[ca],
                usages=usages,
                dns_names=dns_names,
                common_name=f"temporal-{identity.name}",
            )
