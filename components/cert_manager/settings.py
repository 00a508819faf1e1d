"""The `certManager` section."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar

from pydantic import Field

from eks_platform_core.keys import walk

from ..base.helm.values import (
    NO_RIGHTS,
    RENAMES,
    UNSET,
    allow_only,
    budget_conflicts,
    forbid,
    forbid_default_account,
    forbid_selector_labels,
    forbid_yaml_injection,
    is_on,
    override_at,
    require_enabled,
    require_replicas,
)
from ..base.problems import NOT_SHOWN, Problem
from ..base.settings.fields import DnsLabel, HelmValues
from ..base.settings.impact import (
    UPGRADES_RELEASE,
    Disruption,
)
from ..base.settings.installable import Installable
from ..base.settings.model import rule
from ..versions import CERT_MANAGER_CHART

CERT_MANAGER_NAMESPACE = "cert-manager"
_PROGRAM_PREFIXES = ("", "webhook.", "cainjector.", "startupapicheck.")

_QUOTED = r"[aA]nnotations\b|^extraObjects|\b(extraContainers|extraEnv|config|volumes)\b"
_NARROWING_FLAG = re.compile(r"--?(namespace|cluster-resource-namespace|controllers)\b")
_ANOTHER_NAMESPACE = re.compile(r"(^| )--?namespace[= ](?!(cert-manager|\$\(POD_NAMESPACE\))?( |$))")
_NOT_ISSUED = "keeps the platform's certificates from being issued. Remove it."
_SIGNERS = {"issuers.cert-manager.io/*", "clusterissuers.cert-manager.io/*"}


class CertManagerSettings(Installable):
    """cert-manager, which is installed when a section needs it."""

    namespace: Annotated[
        DnsLabel,
        Disruption("reissues the CAs that are stored in cert-manager's namespace, in the new namespace"),
    ] = CERT_MANAGER_NAMESPACE
    """With `install: false`, the namespace where your cert-manager runs and reads the Secrets of
    ClusterIssuers."""
    values: Annotated[HelmValues, UPGRADES_RELEASE] = Field(default_factory=dict)
    """Helm values, merged over the platform's. Values that would break the platform's own configuration are
    refused."""

    chart_name: ClassVar[str] = CERT_MANAGER_CHART.name

    @rule
    def _namespace_is_fixed(self) -> Iterator[Problem]:
        return self.kept_at(self.namespace, CERT_MANAGER_NAMESPACE)

    @rule
    def _values_keep_the_crds(self) -> Iterator[Problem]:
        values = self.values
        if not is_on(values, "installCRDs"):
            message = "leaves no kind for the stack's Certificates. Remove it."
            yield from require_enabled(values, message, "crds.enabled")
        elif override_at(values, "crds.enabled"):
            yield from forbid(values, "fails beside crds.enabled, which is on. Remove it.", "installCRDs")
        message = "lets an uninstall delete every Certificate. Remove it."
        yield from require_enabled(values, message, "crds.keep")

    @rule
    def _values_keep_the_names(self) -> Iterator[Problem]:
        for path in ("nameOverride", "fullnameOverride"):
            yield from allow_only(self.values, path, "cert-manager", RENAMES)
        for path, name, component in (
            ("podLabels", "cert-manager", "controller"),
            ("webhook.podLabels", "webhook", "webhook"),
            ("cainjector.podLabels", "cainjector", "cainjector"),
            ("global.commonLabels", UNSET, UNSET),
        ):
            selected = {"name": name, "component": component, "instance": "cert-manager"}
            labels = {f"app.kubernetes.io/{key}": value for key, value in selected.items()}
            yield from forbid_selector_labels(self.values, path, labels)
        for path in ("namespace", "clusterResourceNamespace", "config.clusterResourceNamespace"):
            message = "is not where the platform keeps its CAs and expects cert-manager. Remove it."
            yield from allow_only(self.values, path, CERT_MANAGER_NAMESPACE, message)

    @rule
    def _values_keep_it_issuing(self) -> Iterator[Problem]:
        values = self.values
        yield from require_enabled(values, NO_RIGHTS, "global.rbac.create")
        for prefix in _PROGRAM_PREFIXES:
            yield from require_enabled(values, NO_RIGHTS, f"{prefix}serviceAccount.create")
            yield from forbid_default_account(values, f"{prefix}serviceAccount.name")
            if not is_on(values, f"{prefix}volumes"):  # A volume may bring the token instead.
                mounts = ("automountServiceAccountToken", "serviceAccount.automountServiceAccountToken")
                yield from require_enabled(values, NO_RIGHTS, *(prefix + path for path in mounts))
        yield from require_replicas(values, "replicaCount", "webhook.replicaCount", "cainjector.replicaCount")
        yield from require_enabled(values, _NOT_ISSUED, "cainjector.enabled")
        paths = ("disableAutoApproval", "config.namespace", "config.controllers", "webhook.url.host")
        yield from forbid(values, _NOT_ISSUED, *paths)
        message = "lets the first Issuer be sent before the webhook can take it. Remove it."
        yield from require_enabled(values, message, "startupapicheck.enabled")
        message = "needs a kind that Kubernetes no longer has. Remove it."
        yield from forbid(values, message, "global.podSecurityPolicy.enabled")
        signers = override_at(values, "approveSignerNames")
        if signers and signers is not UNSET and not {str(name) for _, name in walk(signers)} >= _SIGNERS:
            message = f"leaves the platform's requests unapproved. Add {' and '.join(sorted(_SIGNERS))}."
            yield Problem("values.approveSignerNames", NOT_SHOWN, message)
        for path, flag in walk(override_at(values, "extraArgs"), ("values", "extraArgs")):
            if _NARROWING_FLAG.match(str(flag)):
                yield Problem(path, flag, _NOT_ISSUED)

    @rule
    def _values_keep_the_webhook_trusted(self) -> Iterator[Problem]:
        """The injector hands the API server the webhook's CA, from a Secret in cert-manager's namespace."""
        yield from allow_only(self.values, "cainjector.config.namespace", CERT_MANAGER_NAMESPACE, _NOT_ISSUED)
        # A flag's value may be the next item.
        flags = " ".join(str(flag) for _, flag in walk(override_at(self.values, "cainjector.extraArgs")))
        if _ANOTHER_NAMESPACE.search(flags):
            message = "watches another namespace, so the webhook never gets its CA. Remove --namespace."
            yield Problem("values.cainjector.extraArgs", NOT_SHOWN, message)

    @rule
    def _values_can_be_rendered(self) -> Iterator[Problem]:
        yield from forbid_yaml_injection(self.values, _QUOTED)
        for prefix in _PROGRAM_PREFIXES:
            if is_on(self.values, f"{prefix}podDisruptionBudget.enabled"):
                yield from budget_conflicts(self.values, f"{prefix}podDisruptionBudget")
        objects = self.values.get("extraObjects") or []
        if not isinstance(objects, list) or not all(isinstance(item, str) for item in objects):
            message = "must be a list of texts for this chart. Start each manifest with `- |`."
            yield Problem("values.extraObjects", NOT_SHOWN, message)
