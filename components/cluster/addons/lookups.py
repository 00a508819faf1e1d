"""Asks EKS whether it has each add-on, and would take its configuration."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import pulumi_aws as aws

from eks_platform_core.keys import at, nearest

from ...base.aws.lookup import LookupFailure, try_aws_cli, try_lookup
from ...base.checks.context import CheckContext
from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.validation_errors import unknown_key
from ..settings.addons import CNI, EBS, AddonSettings
from ..settings.cluster import ClusterSettings


def addon_problems(
    settings: ClusterSettings, context: CheckContext, running: str | None
) -> Iterator[Problem]:
    """`running` is the deployed Kubernetes version."""
    region = context.account.region
    for name in sorted({*settings.pins, *settings.addons}):
        was = context.deployed.of("cluster").one("Addon", name) if settings.version == running else None
        version = planned_version(settings, context, name)
        if isinstance(version, LookupFailure):
            yield _unknown(name, settings.version, region, version)
            continue
        if name in settings.pins and version != at(was, "addonVersion"):
            problems = list(_pin_problems(name, version, settings.version, region))
            yield from (each.under(*settings.key_of_pin(name)) for each in problems)
            if problems:
                continue
        if (addon := settings.addons.get(name)) and not _is_deployed(addon, version, was):
            yield from (each.under("addons", name) for each in _unfit(name, version, addon, region))


def planned_version(settings: ClusterSettings, context: CheckContext, name: str) -> str | LookupFailure:
    """The pin, or else AWS's default as it was when the stack first asked for this Kubernetes version."""
    record = context.deployed.of("cluster").one("RandomId", f"{name}-version")
    kept = at(record, "prefix") if at(record, "keepers.kubernetes") == settings.version else None
    if version := settings.pins.get(name) or kept:
        return str(version)
    default = try_lookup(aws.eks.get_addon_version, addon_name=name, kubernetes_version=settings.version)
    return default if isinstance(default, LookupFailure) else default.version


def _is_deployed(addon: AddonSettings, version: str, was: Mapping[str, Any] | None) -> bool:
    """Asking takes the AWS CLI a second, which an add-on with nothing to judge can spare."""
    return version == at(was, "addonVersion") and not (addon.configuration or addon.service_accounts)


def _unknown(name: str, kubernetes: str, region: str, answer: LookupFailure) -> Problem:
    command = "eks", "describe-addon-versions", "--kubernetes-version", kubernetes
    listed = try_aws_cli(*command, region=region)
    names = (
        [] if isinstance(listed, LookupFailure) else [each.get("addonName", "") for each in listed["addons"]]
    )
    meant = name not in names and nearest(name, names)
    fix = f"Did you mean {meant}?" if meant else f"Choose from `aws {' '.join(command)}`."
    message = f"EKS named no version of it for Kubernetes {kubernetes} ({answer.reason}). {fix}"
    return Problem(("addons", name), NOT_SHOWN, message)


def _pin_problems(addon: str, pin: str, kubernetes: str, region: str) -> Iterator[Problem]:
    flags = "--addon-name", addon, "--kubernetes-version", kubernetes
    found = try_aws_cli("eks", "describe-addon-versions", *flags, region=region)
    if isinstance(found, LookupFailure):
        yield found.warning((), "whether this version exists", "eks:DescribeAddonVersions")
        return
    versions = [each["addonVersion"] for listed in found["addons"] for each in listed["addonVersions"]]
    if pin not in versions:
        near = difflib.get_close_matches(pin, versions, n=3, cutoff=0)
        fix = f"Use one like {', '.join(near)}, or remove the pin." if near else "Remove the pin."
        yield Problem((), pin, f"is not a version that EKS offers for Kubernetes {kubernetes}. {fix}")


def _unfit(name: str, version: str, addon: AddonSettings, region: str) -> Iterator[Problem]:
    flags = "--addon-name", name, "--addon-version", version
    found = try_aws_cli("eks", "describe-addon-configuration", *flags, region=region)
    if isinstance(found, LookupFailure):
        yield found.warning((), "which keys and accounts it has", "eks:DescribeAddonConfiguration")
        return
    if addon.configuration:
        try:
            schema = json.loads(found.get("configurationSchema") or "")
        except ValueError:  # EKS answers with a sentence.
            yield Problem("configuration", NOT_SHOWN, f"{version} takes none. Remove it.")
        else:
            yield from (each.under("configuration") for each in _against(schema, addon.configuration))

    advised = {
        each["serviceAccount"]: each.get("recommendedManagedPolicies") or []
        for each in found.get("podIdentityConfiguration") or ()
    }
    for account in sorted(addon.service_accounts.keys() - advised.keys()) if advised else ():
        message = f"is not an account of this add-on. Use {' or '.join(sorted(advised))}."
        yield Problem(("serviceAccounts", account), NOT_SHOWN, message)
    # The CNI has the nodes' role, and the EBS driver one of ours.
    if advised and not addon.service_accounts and name not in (CNI, EBS):
        roles = ", ".join(f"{each}: {{policyArns: {json.dumps(arns)}}}" for each, arns in advised.items())
        message = f"its pods get no AWS credentials. If they need some, add serviceAccounts: {{{roles}}}"
        yield ConfigWarning((), NOT_SHOWN, message)


def _against(schema: Any, configuration: Mapping[str, Any]) -> list[Problem]:
    """No message quotes a value, which may be a credential."""
    # Only here, since it adds a tenth of a second to a preview.
    import jsonschema
    import referencing

    # An empty registry, so that no $ref is downloaded.
    validator = jsonschema.validators.validator_for(schema, jsonschema.Draft7Validator)(
        schema, registry=referencing.Registry()
    )
    problems: list[Problem] = []
    try:
        errors: list[Any] = list(validator.iter_errors(configuration))
    except (re.error, referencing.exceptions.Unresolvable):
        return [
            ConfigWarning((), NOT_SHOWN, "is not checked, since the add-on's schema cannot be read here.")
        ]
    for error in errors:
        path, wanted = tuple(error.absolute_path), error.validator_value
        if error.validator == "additionalProperties":
            known = error.schema.get("properties", {})
            strays = sorted(error.instance.keys() - known.keys())
            problems += [Problem((*path, key), NOT_SHOWN, unknown_key(key, known)) for key in strays]
        elif error.validator == "type":
            fix = "Put it in quotes." if wanted == "string" else "Correct it."
            problems.append(Problem(path, NOT_SHOWN, f"must be of type {json.dumps(wanted)}. {fix}"))
        # Ours supplies some keys, and so may the add-on's defaults.
        elif error.validator != "required":
            rule = f"{error.validator}: {json.dumps(wanted)[:200]}"
            problems.append(Problem(path, NOT_SHOWN, f"breaks the add-on's schema, at {rule}. Correct it."))
    return problems
