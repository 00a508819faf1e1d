"""Reads the stack's configuration. Nothing here touches the network."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pulumi.runtime.config
from pydantic.alias_generators import to_camel

from eks_platform_core.keys import NAMESPACE, at
from eks_platform_core.regions import region_fault

from ...base.aws.account import Account
from ...base.problems import (
    NOT_SHOWN,
    ConfigWarning,
    Problem,
    only_errors,
    raise_or_warn,
    refusal,
    secrets_in,
)
from ...base.settings.config_commands import pulumi_config, set_secret
from ...base.settings.misread import misread_text
from ...base.settings.model import run_rule
from ...base.settings.validation_errors import UnknownKey, unknown_key
from ...network.settings import SUBNET_TAGS
from ..settings.company import DEFAULT_TAGS, default_tag_problems
from ..settings.sections import SECRET_KEYS, SECTIONS
from ..settings.stack_file import PlatformSettings
from . import misplaced
from .raw_config import RawConfig
from .rewritten_numbers import rewritten_numbers
from .secret_hints import with_secret_hint
from .unsupported import with_missing_feature

# The AWS CLI, which gets the cluster's tokens, knows nothing of these.
_OTHER_CREDENTIALS = (
    "aws:profile",
    "aws:assumeRole",
    "aws:assumeRoles",
    "aws:assumeRoleWithWebIdentity",
    "aws:accessKey",
)


@dataclass(frozen=True)
class Stack:
    settings: PlatformSettings
    account: Account
    secrets: Mapping[str, str] = field(repr=False)
    other_credentials: tuple[str, ...] = ()
    """The keys that give the AWS provider credentials of its own."""
    warnings: tuple[Problem, ...] = ()
    always_refreshes: bool = False


def passed_config() -> dict[str, str]:
    config = {**pulumi.runtime.config.get_config_env(), **pulumi.runtime.config.CONFIG.get()}
    # Pulumi writes the environment in UTF-8, which Python leaves undecoded in an ASCII locale.
    return {key: value.encode(errors="surrogateescape").decode() for key, value in config.items()}


def load_stack() -> Stack:
    runtime, config = pulumi.runtime.config, passed_config()
    encrypted = {*runtime.get_config_secret_keys_env(), *filter(runtime.is_config_secret, config)}
    raw = RawConfig.find(Path.cwd(), pulumi.get_project(), pulumi.get_stack())
    for warning in raw.warnings:
        pulumi.log.warn(warning)
    stack = read_stack(config, encrypted, pulumi.get_project(), raw)
    raise_or_warn(stack.warnings)
    refresh = getattr(at(raw.project, "options.refresh"), "value", None)
    return replace(stack, always_refreshes=refresh == "always")


def read_stack(
    config: Mapping[str, str], encrypted: Collection[str], project: str, raw: RawConfig | None = None
) -> Stack:
    """`config` is as Pulumi passes it: text, with JSON for anything that has structure."""
    decoded = {key: _decoded(value) for key, value in config.items()}
    our_config = {key.removeprefix(NAMESPACE): decoded[key] for key in config if key.startswith(NAMESPACE)}
    secrets = {key: text for key in SECRET_KEYS if (text := config.get(NAMESPACE + key))}
    sections = {key: our_config[key] for key in SECTIONS if key in our_config}
    settings, unhinted = PlatformSettings.examine(sections)
    problems = [with_secret_hint(problem, sections) for problem in unhinted]
    if with_secrets := [key for key in sections if NAMESPACE + key in encrypted]:
        hints = [problem for problem in problems if problem not in unhinted]
        raise refusal(_encrypted_sections(with_secrets, hints))

    region = config.get("aws:region", "").strip()
    if not region:
        message = f"must name the region. Run: {pulumi_config('set aws:region eu-west-1')}"
        problems.append(Problem(("aws:region",), NOT_SHOWN, message))
    elif fault := region_fault(region):
        problems.append(Problem(("aws:region",), region, fault))
    else:
        problems += run_rule(
            lambda: settings.conflicts(Account(settings.account_id, region), _new_vpc_cidrs(settings))
        )
    our_tags = SUBNET_TAGS if _new_vpc_cidrs(settings) else ()
    problems += run_rule(lambda: default_tag_problems(settings.tags, decoded.get(DEFAULT_TAGS), our_tags))
    problems += misread_text(decoded.get(DEFAULT_TAGS), (DEFAULT_TAGS,))
    problems += _unknown_keys(our_config)
    problems += misplaced.in_config(decoded, project)
    if raw:
        problems += misplaced.outside_config(raw)
        problems += misplaced.not_inherited(raw, project, decoded)
        problems += rewritten_numbers(raw, project, (NAMESPACE, DEFAULT_TAGS))
    problems += misread_text(secrets)
    problems += run_rule(lambda: _secret_problems(settings, secrets, encrypted))
    credentials = tuple(key for key in _OTHER_CREDENTIALS if key in config)
    problems += run_rule(lambda: credential_problems(credentials if settings.uses_kubernetes else ()))
    unquotable = secrets_in(sections) if problems else []
    problems = [with_missing_feature(problem).hiding(unquotable) for problem in problems]
    if refused := only_errors(problems):
        # A key that Pulumi drops may be why a section is refused, so that warning is not held back.
        dropped = [problem for problem in problems if isinstance(problem, misplaced.DroppedKeyWarning)]
        raise_or_warn([*dropped, *refused])
    # A secret piped in from a file ends in a line break that no server expects.
    secrets = {key: value.rstrip("\r\n") for key, value in secrets.items()}
    return Stack(settings, Account(settings.account_id, region), secrets, credentials, tuple(problems))


def _decoded(text: str) -> object:
    try:
        return json.loads(text) if text.lstrip().startswith(("{", "[")) else text
    except (ValueError, RecursionError):
        return text


def _new_vpc_cidrs(settings: PlatformSettings) -> tuple[str, ...]:
    network, cluster = settings.get_if_valid("network"), settings.get_if_valid("cluster")
    if cluster and "existing" in cluster.model_fields_set:
        return ()
    cidr = network and not network.get_if_valid("vpc_id") and network.get_if_valid("cidr")
    return (cidr,) if cidr else ()


def _encrypted_sections(names: Iterable[str], hints: Collection[Problem]) -> Iterator[Problem]:
    """Pulumi hands over a secret inside a section as plain text, so no problem may quote such a section."""
    message = f"holds an encrypted value. Secrets are keys of their own: {', '.join(SECRET_KEYS)}."
    for name in names:
        yield from [hint for hint in hints if hint.path[0] == name] or [Problem((name,), NOT_SHOWN, message)]


def _unknown_keys(our_config: Mapping[str, object]) -> Iterator[Problem]:
    known = [*SECTIONS, *SECRET_KEYS]
    for name, value in our_config.items():
        if name not in known:
            path, section = (f"{NAMESPACE}{name}",), name.partition(".")[0]
            dotted = f"has dots, which work only in the project file. Nest it under {NAMESPACE}{section}."
            message = dotted if section in SECTIONS else unknown_key(name, known)
            # In a project of our own name, this is what Pulumi makes of a bare `eks-platform:`.
            nested = list(misplaced.nested(path, name, value))
            unknown = with_secret_hint(UnknownKey((name,), NOT_SHOWN, message), our_config)
            yield from nested or [replace(unknown, key=path)]


def _secret_problems(
    settings: PlatformSettings, secrets: Collection[str], encrypted: Collection[str]
) -> Iterator[Problem]:
    for key in secrets:
        if f"{NAMESPACE}{key}" not in encrypted:
            yield Problem(key, NOT_SHOWN, f"is not encrypted. Run: {set_secret(key)}")
    for name, section in settings.systems.items():
        for key in section.needs().secrets:
            if key not in secrets:
                yield Problem(key, NOT_SHOWN, f"{to_camel(name)} needs it. Run: {set_secret(key)}")
    used = {key for needs in settings.needs.values() for key in needs.secrets}
    used |= {key.name for system in settings.systems.values() for key in system.secret_keys if key.generated}
    for key in sorted(set(secrets) - used):
        command = pulumi_config(f"rm {NAMESPACE}{key}")
        yield ConfigWarning(key, NOT_SHOWN, f"no section uses it. Run: {command}")


def credential_problems(keys: Iterable[str]) -> Iterator[Problem]:
    message = "would not apply to calls to the cluster. Remove it, and choose the role with AWS_PROFILE."
    return (Problem((key,), NOT_SHOWN, message) for key in keys)
