"""Finds Temporal's server configuration in ConfigMaps, Secrets and the official chart's values."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..field import Field, parse_yaml
from ..resource import Resource, Stack
from .pods import WORKLOADS, pod_of

CHART = "chart/temporal"
CONFIG_KINDS = ("core/ConfigMap", "core/Secret")
FRONTEND, INTERNAL_FRONTEND = "frontend", "internal-frontend"
DEFAULT_ROLES = frozenset((FRONTEND, "history", "matching", "worker"))
_TEMPLATE_ACTION = re.compile(r'\{\{(?:"(?:\\.|[^"\\])*"|`[^`]*`|[^"`])*?\}\}')
_TEMPLATE_BRANCH = re.compile(r"\{\{-?\s*(if|range|with|define|template|block)\b")
_NAME, _ROLE = r"(?:[\w-]|\\[.-])+", "(?:read|write|worker)"
_ANCHORED_LIST = re.compile(
    rf"\^(?P<prefix>[\w-]+:)\(\?P<namespace>(?P<names>{_NAME}(?:\|{_NAME})*)\)"
    rf":\(\?P<role>{_ROLE}(?:\|{_ROLE})*\)\$"
)
INTERNAL_ADDRESS = re.compile(r"internal-frontend|:7236$")
_OFFICIAL_IMAGE = re.compile(r"(^|/)temporalio/(server|auto-setup)([:@]|$)")


@dataclass(frozen=True)
class Config:
    """One server config. The chart's values hold the same sections in other places."""

    tls: Field
    authorization: Field
    persistence: Field
    public_client: Field
    internal_frontend: Field
    internal_http: bool

    def databases(self) -> Iterator[Field]:
        release = self.persistence.resource
        before_1_0 = CHART in release.kinds and _is_before_1_0(release)
        for _, store in self.persistence["additionalStores" if before_1_0 else "datastores"].items():
            yield from filter(None, (store["sql"], store["cassandra"]))
        if before_1_0:
            # These charts fill in both sections, and `driver` chooses. Visibility is SQL or Elasticsearch.
            default, visibility = self.persistence["default"], self.persistence["visibility"]
            driver = default["driver"].text("" if default["driver"].unknown else "cassandra")
            if driver in ("sql", "cassandra"):
                yield default[driver]
            search = release["values.elasticsearch"]
            if visibility["driver"].text() == "sql" and not (search["enabled"] or search["external"]):
                yield visibility["sql"]


@dataclass(frozen=True)
class Server:
    """A process: the roles that it runs and the files that it mounts."""

    container: Field | None
    """None for a config that no workload of the stack mounts, which may then serve every role."""
    roles: frozenset[str]
    files: list[Field]

    @property
    def configs(self) -> list[Config]:
        return _configs(self.files)

    @property
    def membership_tls(self) -> bool:
        dynamic = (file for file in self.files if "enableRingpopTLS" in file.known_text())
        return any(has_membership_tls(file.yaml()) for file in dynamic)


def has_membership_tls(dynamic_config: Field) -> bool:
    values = dynamic_config.key("system.enableRingpopTLS")
    return any(value["value"].flag() and not value["constraints"] for value in values)


def audience_prefix(authorization: Field) -> str | None:
    """Returns the prefix if a token's audience gives roles, only in listed namespaces and never admin."""
    match = _ANCHORED_LIST.fullmatch(authorization["permissionsRegex"].text())
    if authorization["permissionsClaimName"].text() != "aud" or match is None:
        return None
    return None if "temporal-system" in match["names"].replace("\\", "").split("|") else match["prefix"]


def configs_in(resource: Resource) -> list[Config]:
    if resource.kind in CONFIG_KINDS:
        return _configs(files_in(resource))
    server = resource["values.server"]
    if not server["enabled"].switch(default=True):
        return []
    internal = chart_internal_frontend(resource)
    config = Config(
        server["config.tls"],
        server["config.authorization"],
        server["config.persistence"],
        server["publicClientHostPort"],
        internal["enabled"],
        internal_http=True,  # The chart cannot turn the port off.
    )
    return [config]


def chart_internal_frontend(release: Resource) -> Field:
    return release["values.server"]["internalFrontend" if _is_before_1_0(release) else INTERNAL_FRONTEND]


def _is_before_1_0(release: Resource) -> bool:
    """A local chart has no version, so its values decide. Later charts fail on the old keys."""
    if version := re.match(r"[v^~]?([0-9]+)\.", release["version"].known_text()):
        return version[1] == "0"
    server = release["values.server"].known()
    return any(server[key] for key in ("config.persistence.default", "internalFrontend"))


def files_in(resource: Resource) -> list[Field]:
    files = []
    for key in ("data", "stringData"):
        encoded = key == "data" and resource.kind == "core/Secret"
        for file in [resource[key]] if resource[key].unknown else (file for _, file in resource[key].items()):
            files.append(file.holding(_decoded(file.text())) if encoded and not file.unknown else file)
    return files


def is_config(file: Field) -> bool:
    text = file.known_text()
    return "numHistoryShards" in text or ("datastores" in text and "membershipPort" in text)


def _may_be_config(stack: Stack, file: Field) -> bool:
    """Guesses for an unknown file, by its names and by whether another workload mounts it."""
    named = file.unknown and "temporal" in file.resource.name and re.search(r'\.ya?ml"]$', file.path)
    others = (w for w in stack.of(*WORKLOADS) if not pod_of(w).spec["containers"].partly_unknown)
    return bool(named) and not any(file.resource in _mounted_by(stack, other) for other in others)


def parse_config(file: Field) -> Field:
    return file.holding(_parse(file.known_text()))


def servers(stack: Stack) -> Iterator[Server]:
    mounted: set[Resource] = set()
    for workload in stack.of(*WORKLOADS):
        # The pod rules report unknown containers. If they are a server's, its config counts as unmounted.
        containers = pod_of(workload).spec["containers"]
        for container in () if containers.partly_unknown else containers:
            if roles := _roles(container):
                sources = _mounted_by(stack, workload)
                mounted.update(sources)
                yield Server(container, roles, [file for source in sources for file in files_in(source)])
    sources = [source for source in stack.of(*CONFIG_KINDS) if source not in mounted]
    unmounted = [file for source in sources for file in files_in(source)]
    dynamic = [file for file in unmounted if not is_config(file) and not file.unknown]
    for file in (file for file in unmounted if is_config(file) or _may_be_config(stack, file)):
        roles = frozenset(role for role, _ in parse_config(file)["services"].items())
        yield Server(None, roles, [file, *dynamic])


def env_vars(container: Field) -> dict[str, Field]:
    variables = [] if container["env"].unknown else list(container["env"])
    return {variable["name"].known_text(): variable["value"] for variable in variables}


def _configs(files: list[Field]) -> list[Config]:
    documents = (parse_config(file) for file in files if is_config(file))
    return [
        Config(
            root["global.tls"],
            root["global.authorization"],
            root["persistence"],
            root["publicClient.hostPort"] or root["publicClient.httpHostPort"],
            root["services"][INTERNAL_FRONTEND],
            root["services"][INTERNAL_FRONTEND]["rpc.httpPort"].text("0") != "0",
        )
        for root in documents
        if root.is_mapping
    ]


@lru_cache(maxsize=64)
def _parse(text: str) -> Any:
    """Replaces a template's actions with a word that is not true. Returns None if it has branches."""
    if "enable-template" not in text[:1024] and (parsed := parse_yaml(text)) is not None:
        return parsed
    if any(_TEMPLATE_BRANCH.match(action) for action in _TEMPLATE_ACTION.findall(text)):
        return None
    return parse_yaml(_TEMPLATE_ACTION.sub("templated", text))


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text).decode(errors="replace")
    except ValueError:
        return ""


def _roles(container: Field) -> frozenset[str]:
    """A container that is not a Temporal server has no roles."""
    variables = env_vars(container)
    lists = (container[key] for key in ("command", "args") if not container[key].unknown)
    command = " ".join(word.known_text() for words in lists for word in words)
    if not (
        _OFFICIAL_IMAGE.search(container["image"].known_text())
        or re.search(r"(^|[ /])temporal-server .*\bstart\b", command)
        or {"TEMPORAL_SERVICES", "TEMPORAL_SERVER_CONFIG_FILE_PATH"} & set(variables)
    ):
        return frozenset()
    services = re.findall(r"--(?:services?|svc)[= ]([\w,-]+)", command) or [
        variables[name].text() for name in ("TEMPORAL_SERVICES", "SERVICES") if name in variables
    ]
    return frozenset(re.findall(r"[\w-]+", " ".join(services))) or DEFAULT_ROLES


def _mounted_by(stack: Stack, workload: Resource) -> list[Resource]:
    references = [
        source[path]
        for volume in pod_of(workload).spec["volumes"]
        for source in (volume, *volume["projected.sources"])
        for path in ("configMap.name", "secret.secretName", "secret.name")
    ]
    # A generated name is unknown in a first preview, but the dependency on its owner is not.
    has_unknown = any(name.unknown for name in references)
    linked = stack.sources(workload, "spec", *CONFIG_KINDS) if has_unknown else []
    names = [name.known_text() for name in references]
    return [
        resource
        for resource in stack.of(*CONFIG_KINDS)
        if resource in linked or (any(map(resource.is_named, names)) and resource.shares_namespace(workload))
    ]
