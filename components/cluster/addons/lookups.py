"""Asks EKS whether it has each add-on, and would take its configuration."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pulumi_aws as aws

from eks_platform_core.keys import at, nearest

from ...base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ...base.checks.context import CheckContext
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem, first_run_problem
from ...base.settings.validation_errors import unknown_key
from ..settings.addons import CNI, EBS, SECRETS_STORE, AddonSettings
from ..settings.cluster import ClusterSettings

_BROAD_POLICY = re.compile(r"/(Administrator|PowerUser|AmazonEC2Full|AmazonVPCFull)Access$")


def addon_problems(settings: ClusterSettings, context: CheckContext, old: str | None) -> Iterator[Problem]:
    """`old` is the deployed Kubernetes version."""
    region = context.account.region
    for problem in _network_problems(settings.addons.get(CNI, AddonSettings()).configuration, old is None):
        yield problem.under("addons", CNI, "configuration")
    for name in sorted({*settings.pins, *settings.addons}):
        deployed = context.deployed.of("cluster").one("Addon", name) if settings.version == old else None
        version = planned_version(settings, context, name)
        if isinstance(version, LookupFailure):
            yield _unknown_addon(name, settings.version, region, version)
            continue
        is_new = version != at(deployed, "addonVersion")
        if name in settings.pins and is_new:
            problems = list(_pin_problems(name, version, settings.version, region))
            yield from (problem.under(*settings.key_of_pin(name)) for problem in problems)
            if problems:
                continue
        # The AWS CLI takes a second, so an add-on with nothing to check is skipped.
        if (addon := settings.addons.get(name)) and (is_new or addon.configuration or addon.service_accounts):
            yield from (
                problem.under("addons", name) for problem in _config_problems(name, version, addon, region)
            )


def planned_version(settings: ClusterSettings, context: CheckContext, name: str) -> str | LookupFailure:
    """Returns the pin, or else the default that AWS first gave the stack for this Kubernetes version."""
    record = context.deployed.of("cluster").one("RandomId", f"{name}-version")
    kept = at(record, "prefix") if at(record, "keepers.kubernetes") == settings.version else None
    if version := settings.pins.get(name) or kept:
        return str(version)
    default = try_lookup(aws.eks.get_addon_version, addon_name=name, kubernetes_version=settings.version)
    return default if isinstance(default, LookupFailure) else default.version


def _unknown_addon(name: str, kubernetes: str, region: str, failure: LookupFailure) -> Problem:
    command = "eks", "describe-addon-versions", "--kubernetes-version", kubernetes
    response = try_aws_cli(*command, region=region)
    addons = [] if isinstance(response, LookupFailure) else response["addons"]
    names = [addon.get("addonName", "") for addon in addons]
    meant = name not in names and nearest(name, names)
    fix = f"Did you mean {meant}?" if meant else f"Choose from `aws {' '.join(command)}`."
    message = f"EKS named no version of it for Kubernetes {kubernetes} ({failure.reason}). {fix}"
    return Problem(("addons", name), NOT_SHOWN, message)


def _pin_problems(addon: str, pin: str, kubernetes: str, region: str) -> Iterator[Problem]:
    flags = "--addon-name", addon, "--kubernetes-version", kubernetes
    response = try_aws_cli("eks", "describe-addon-versions", *flags, region=region)
    if isinstance(response, LookupFailure):
        yield response.warning((), "whether this version exists", "eks:DescribeAddonVersions")
        return
    versions = [item["addonVersion"] for entry in response["addons"] for item in entry["addonVersions"]]
    if pin not in versions:
        near = difflib.get_close_matches(pin, versions, n=3, cutoff=0)
        fix = f"Use one like {', '.join(near)}, or remove the pin." if near else "Remove the pin."
        yield Problem((), pin, f"is not a version that EKS offers for Kubernetes {kubernetes}. {fix}")


def _config_problems(name: str, version: str, addon: AddonSettings, region: str) -> Iterator[Problem]:
    flags = "--addon-name", name, "--addon-version", version
    response = try_aws_cli("eks", "describe-addon-configuration", *flags, region=region)
    if isinstance(response, LookupFailure):
        yield response.warning((), "which keys and accounts it has", "eks:DescribeAddonConfiguration")
        return
    if addon.configuration:
        try:
            schema = json.loads(response.get("configurationSchema") or "")
        except ValueError:  # EKS answers with a sentence.
            yield Problem("configuration", NOT_SHOWN, f"{version} takes none. Remove it.")
        else:
            yield from _schema_problems(schema, addon.configuration)

    recommended = {
        item["serviceAccount"]: item.get("recommendedManagedPolicies") or []
        for item in response.get("podIdentityConfiguration") or ()
    }
    for account, settings in sorted(addon.service_accounts.items()):
        key = ("serviceAccounts", account)
        if not recommended:
            message = f"would be refused by EKS, as {name} {version} takes no Pod Identity role. Remove it."
            yield Problem(key, NOT_SHOWN, message)
        elif account not in recommended:
            message = f"is not an account of this add-on. Use {' or '.join(sorted(recommended))}."
            yield Problem(key, NOT_SHOWN, message)
        elif name != EBS:  # The platform adds that driver's policy itself.
            problems = _policy_problems(name, settings.policy_arns, recommended[account])
            yield from (problem.under(*key) for problem in problems)
    # The CNI uses the nodes' role, the platform makes one for the EBS driver, and a pod mounts
    # secrets with its own.
    if recommended and not addon.service_accounts and name not in (CNI, EBS, SECRETS_STORE):
        roles = ", ".join(f"{key}: {{policyArns: {json.dumps(arns)}}}" for key, arns in recommended.items())
        message = f"its pods get no AWS credentials. If they need some, add serviceAccounts: {{{roles}}}"
        yield ConfigWarning((), NOT_SHOWN, message)


def _policy_problems(addon: str, arns: Sequence[str], recommended: Sequence[str]) -> Iterator[Problem]:
    """A policy of the user's own may hold the same rights, and so may a broad one of AWS's."""
    if not recommended or {arn.rpartition("/")[2] for arn in arns} & {
        arn.rpartition("/")[2] for arn in recommended
    }:
        return
    may_do = any(":iam::aws:" not in arn or _BROAD_POLICY.search(arn) for arn in arns)
    fix = f"Add {' and '.join(recommended)}"
    if addon == CNI:
        message = f"take the place of the nodes' role, and without its rights no pod gets an address. {fix}"
        if may_do:
            yield ConfigWarning("policyArns", arns, f"{message}, unless one of these has them.")
        else:
            yield Problem("policyArns", arns, f"{message}.")
    elif not may_do:
        yield ConfigWarning("policyArns", arns, f"has none of the policies that EKS advises. {fix}.")


def _network_problems(configuration: Mapping[str, Any], is_new: bool) -> Iterator[Problem]:
    """CoreDNS starts before anything else can reach a new cluster, to create what these values need."""
    mode, custom = "env.NETWORK_POLICY_ENFORCING_MODE", "env.AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG"
    found = first_run_problem if is_new else ConfigWarning
    if at(configuration, mode) == "strict":
        message = "cuts off each pod that no NetworkPolicy allows, CoreDNS and ours too. Deploy those first."
        yield found(mode, "strict", message)
    if at(configuration, custom) == "true" and not at(configuration, "eniConfig.create"):
        yield found(
            custom, "true", "gives pods no address until each zone has an ENIConfig. Set eniConfig too."
        )


def _schema_problems(schema: Any, configuration: Mapping[str, Any]) -> Iterator[Problem]:
    """No message quotes a value, which may be a credential."""
    # Imported here, since it adds a tenth of a second to a preview.
    import jsonschema
    import referencing

    # An empty registry, so that no $ref is downloaded.
    validator = jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)(
        schema, registry=referencing.Registry()
    )
    try:
        errors: list[Any] = list(validator.iter_errors(configuration))
    except (re.error, referencing.exceptions.Unresolvable):
        message = "is not checked, since the add-on's schema cannot be read here."
        yield ConfigWarning(("configuration",), NOT_SHOWN, message)
        return
    for error in errors:
        path, expected = ("configuration", *error.absolute_path), error.validator_value
        if error.validator == "additionalProperties":
            known = error.schema.get("properties", {})
            for key in sorted(error.instance.keys() - known.keys()):
                yield Problem((*path, key), NOT_SHOWN, unknown_key(key, known))
        elif error.validator == "type":
            fix = "Put it in quotes." if expected == "string" else "Correct it."
            yield Problem(path, NOT_SHOWN, f"must be of type {json.dumps(expected)}. {fix}")
        elif error.validator != "required":  # The platform's or the add-on's defaults may supply the key.
            rule = f"{error.validator}: {json.dumps(expected)[:200]}"
            yield Problem(path, NOT_SHOWN, f"breaks the add-on's schema, at {rule}. Correct it.")
