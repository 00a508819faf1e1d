"""KEDA"""

import re
from collections.abc import Iterator

from eks_platform_core.namespaces import GUARDED_NAMESPACES
from eks_platform_core.redact import is_credential

from ..field import Field
from ..models.flaws import known_flaws
from ..models.load_balancers import SERVICE
from ..models.temporal_config import INTERNAL_ADDRESS
from ..resource import Resource, Stack
from ..rule import Findings, rule, stack_rule

CHART = "chart/keda"
SCALED_JOB = "keda.sh/ScaledJob"
SCALED = ("keda.sh/ScaledObject", SCALED_JOB)
AUTHENTICATION = "keda.sh/TriggerAuthentication"
TLS_PARAMETERS = ("caCert", "tlsClientCert", "tlsClientKey")
_AUDIENCES = "KEDA_SERVICE_ACCOUNT_TOKEN_AUDIENCES"
_FALSE = ("0", "f", "F", "false", "False", "FALSE")  # As Go's ParseBool reads it.
_TEMPORAL_FIX = (
    "For the platform's Temporal, declare the trigger in keda.scaledObjects with only its namespace and "
    "taskQueue, which wires the address, the CA and a token."
)


@rule(CHART)
def keda_version(release: Resource) -> Findings:
    """KEDA's release installs no version with a known flaw."""
    return known_flaws(release)


@rule(CHART, unknown="refuse")
def keda_token_audience(release: Resource) -> Findings:
    """The ServiceAccount tokens that KEDA sends to Vault and to scalers have an audience that neither the API
    server nor AWS accepts."""
    values = release["values"]
    tokens, flags = values["operator.serviceAccountTokens"], values["extraArgs.keda"]
    # The chart puts a flag's name before an equals sign, so the name may contain one itself.
    flag_modes = [mode for key, mode in flags.items() if re.match(r"service.account.token.mode", key)]
    for mode in (tokens["mode"], *flag_modes):
        if mode and mode.text() != "enforce-audience":
            yield mode.problem(
                "is the legacy mode, which sends the operator's API token anywhere. Remove it."
            )
    roles = values["permissions.operator.restrict.serviceAccountTokenCreationRoles"]
    audiences = [
        values["hashiCorpVault.kubernetesAuth.audience"],
        *tokens["additionalAllowedAudiences"],
        *(role["audience"] for role in roles),
        *(item["value"] for item in values["env"] if item["name"].text() == _AUDIENCES),
    ]
    for audience in audiences:
        if re.search(r"kubernetes\.default|(sts|pods\.eks)\.amazonaws\.com|oidc\.eks\.", audience.text()):
            yield audience.problem(
                "is one that the API server or AWS accepts. Use an audience that only the receiver accepts."
            )


@rule(CHART, unknown="refuse")
def keda_secret_access(release: Resource) -> Findings:
    """KEDA's operator cannot read every Secret, or request tokens for every ServiceAccount."""
    values = release["values"]
    restrict = values["permissions.operator.restrict"]
    if not values["watchNamespace"] and not restrict["secret"].flag():
        yield values["watchNamespace"].problem("is empty, so KEDA reads every Secret. List its namespaces.")
    custom, kinds = values["rbac.enabledCustomScaledRefKinds"], values["rbac.scaledRefKinds"]
    wildcard = kinds.absent or any(
        kind["apiGroup"].text() in ("*", "") and kind["kind"].text() in ("*", "secrets") for kind in kinds
    )
    if wildcard and custom.switch(default=True):
        yield custom.problem("grants get on every resource, Secrets too. Set it to false.")
    if tokens := restrict["allowAllServiceAccountTokenCreation"]:
        yield tokens.problem("lets KEDA act as any ServiceAccount. List serviceAccountTokenCreationRoles.")
    for field in (role["namespace"] for role in restrict["serviceAccountTokenCreationRoles"]):
        if field.text() in GUARDED_NAMESPACES and field.text() != release.namespace:
            yield field.problem("lets KEDA act as an account that amounts to admin. Name a team's namespace.")


@rule(CHART)
def keda_webhooks(release: Resource) -> Findings:
    """KEDA's admission webhooks are on, and fail closed."""
    webhooks = release["values.webhooks"]
    if not webhooks["enabled"].switch(default=True):
        yield webhooks["enabled"].problem("is off. Remove it.")
    elif webhooks["failurePolicy"].text() != "Fail":
        yield webhooks["failurePolicy"].problem("admits anything while the webhook is down. Set it to Fail.")


@rule(*SCALED, unknown="refuse")
def keda_trigger_tls(scaled: Resource) -> Findings:
    """An external trigger always uses TLS and a client certificate, and no trigger skips verification of the
    server's certificate."""
    for trigger in _external(scaled):
        if not (enabled := trigger["metadata.enableTLS"]).flag():
            yield enabled.problem('is off, so a missing Secret means plaintext. Set it to "true".')
        if not (reference := trigger["authenticationRef.name"]):
            yield reference.problem("is not set. Name a TriggerAuthentication with a client certificate.")
    for trigger in scaled["spec.triggers"]:
        for unsafe in trigger["metadata.unsafeSsl"], trigger["metadata.unsafeSSL"]:
            if unsafe and unsafe.text() not in _FALSE:
                yield unsafe.problem("accepts any server. Remove it, and supply caCert.")


@rule(*SCALED)
def keda_trigger_metadata(scaled: Resource) -> Findings:
    """An external trigger's metadata holds no credentials, because KEDA sends all of it to the scaler."""
    for trigger in _external(scaled):
        for key, field in trigger["metadata"].items():
            if key.endswith("FromEnv"):
                yield field.problem(
                    "sends the workload's environment, Secrets too, to the scaler. Remove it."
                )
            elif is_credential(key, field.text()):
                yield field.problem(
                    "looks like a credential. Remove it, and give the scaler its own identity."
                )


@rule(*SCALED)
def keda_trigger_type(scaled: Resource) -> Findings:
    """No trigger has the test type `external-mock`, and no ScaledJob has an `external-push` trigger, which
    never pushes to it."""
    for trigger in scaled["spec.triggers"]:
        kind = trigger["type"]
        if kind.text() == "external-mock":
            yield kind.problem("is KEDA's test scaler. Use external.")
        elif kind.text() == "external-push" and scaled.kind == SCALED_JOB:
            yield kind.problem("never pushes to a ScaledJob. Use external.")


@rule(*SCALED)
def keda_temporal_trigger(scaled: Resource) -> Findings:
    """A Temporal trigger authenticates over TLS, and does not connect to Temporal's internal frontend."""
    for trigger in _triggers(scaled, "temporal"):
        if INTERNAL_ADDRESS.search((endpoint := trigger["metadata.endpoint"]).text()):
            yield endpoint.problem(f"is the internal frontend, where all are admins. {_TEMPORAL_FIX}")
        if not (reference := trigger["authenticationRef.name"]):
            yield reference.problem(f"is not set, so KEDA dials in plaintext. {_TEMPORAL_FIX}")


@stack_rule(
    advisory="A public CA, or one that is mounted in KEDA's operator, may sign the server's certificate."
)
def keda_temporal_ca(stack: Stack) -> Findings:
    """A Temporal trigger that has a token and no client certificate uses TLS. It does not rely on the
    parameter `ca`, which KEDA ignores without a client certificate."""
    for scaled in stack.of(*SCALED):
        for trigger in _triggers(scaled, "temporal"):
            for authentication in _authentications(stack, scaled, trigger["authenticationRef.name"].text()):
                parameters = _parameters(authentication)
                if "cert" in parameters:
                    continue
                if not (enabled := trigger["metadata.enableTLS"]).flag(default=True):
                    yield enabled.problem("is off, so the token travels in plaintext. Remove it.")
                elif "ca" in parameters:
                    yield parameters["ca"].problem(
                        "is ignored without a client certificate. Mount it in the operator's /custom/ca. "
                        + _TEMPORAL_FIX
                    )


@stack_rule()
def keda_scaler_declared(stack: Stack) -> Findings:
    """An external trigger's `scalerAddress` names a Service and a port that this stack declares."""
    services = [service for service in stack.of(SERVICE) if service["spec.type"].text() != "ExternalName"]
    for trigger in (trigger for scaled in stack.of(*SCALED) for trigger in _external(scaled)):
        address = trigger["metadata.scalerAddress"]
        match = re.fullmatch(r"([\w-]+)\.([\w-]+)(\.svc(\.cluster\.local\.?)?)?:([0-9]+)", address.text())
        if not match or not any(
            service.is_named(match[1])
            and service.namespace in ("", match[2])
            and match[5] in (port["port"].text() for port in service["spec.ports"])
            for service in services
        ):
            yield address.problem(
                "is no Service of this stack. Declare one, and use NAME.NAMESPACE.svc:PORT."
            )


@stack_rule()
def keda_trigger_identity(stack: Stack) -> Findings:
    """Each external trigger gets a CA, a client certificate and a key from a TriggerAuthentication in its own
    namespace. No two triggers share a certificate."""
    seen: set[tuple[str, str]] = set()
    for scaled in stack.of(*SCALED):
        for reference in filter(None, (trigger["authenticationRef"] for trigger in _external(scaled))):
            name = reference["name"].text()
            matches = list(_authentications(stack, scaled, name))
            if (kind := reference["kind"]).text() == "ClusterTriggerAuthentication":
                yield kind.problem("is usable from every namespace. Use a TriggerAuthentication.")
            elif not matches:
                yield reference["name"].problem("is no TriggerAuthentication of this stack. Declare it.")
            else:
                yield from _check_certificate(matches[0])
                certificate = _parameters(matches[0]).get("tlsClientCert")
                secret = certificate["name"].text() if certificate else ""
                identity = (matches[0].namespace, secret or name)
                if identity in seen:
                    yield reference["name"].problem(
                        "shares another trigger's certificate. Give each trigger its own."
                    )
                seen.add(identity)


@stack_rule()
def keda_own_secrets(stack: Stack) -> Findings:
    """The Secrets that a TriggerAuthentication names are in the namespace where KEDA looks for them, and none
    is KEDA's own `kedaorg-certs`."""
    restricted = [r for r in stack.of(CHART) if r["values.permissions.operator.restrict.secret"].flag()]
    for authentication in stack.of(AUTHENTICATION):
        # In restricted mode KEDA looks in its own namespace, whichever namespace asks.
        reader = restricted[0] if restricted else authentication
        for name in (source["name"] for source in authentication["spec.secretTargetRef"]):
            owners = stack.secret_owners(name.text())
            if name.text() == "kedaorg-certs":
                yield name.problem("is KEDA's own key. Issue a certificate for this trigger.")
            elif owners and not any(map(reader.shares_namespace, owners)):
                yield name.problem(
                    "is in a namespace where KEDA does not look, so it reads as empty. Move it."
                )


def _triggers(scaled: Resource, *types: str) -> Iterator[Field]:
    return (trigger for trigger in scaled["spec.triggers"] if trigger["type"].text() in types)


def _external(scaled: Resource) -> list[Field]:
    return list(_triggers(scaled, "external", "external-push"))


def _authentications(stack: Stack, scaled: Resource, name: str) -> Iterator[Resource]:
    return (a for a in stack.of(AUTHENTICATION) if a.is_named(name) and a.shares_namespace(scaled))


def _parameters(authentication: Resource) -> dict[str, Field]:
    """Each source (Secret, ConfigMap, vault) lists its parameters in entries with a `parameter` key."""
    sources = (source for _, source in authentication["spec"].items())
    entries = (entry for source in sources for entry in (source["secrets"] if source.is_mapping else source))
    return {entry["parameter"].text(): entry for entry in entries if entry["parameter"]}


def _check_certificate(authentication: Resource) -> Findings:
    parameters = _parameters(authentication)
    if missing := [name for name in TLS_PARAMETERS if name not in parameters]:
        yield authentication["spec.secretTargetRef"].problem(f"lacks {', '.join(missing)}. Map all three.")
    extras = [entry for name, entry in parameters.items() if name not in TLS_PARAMETERS]
    for extra in filter(None, (*extras, authentication["spec.podIdentity"], authentication["spec.oauth2"])):
        yield extra.problem("never reaches an external scaler. Remove it, and give the scaler its own role.")
