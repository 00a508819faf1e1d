"""What a change does beyond editing resources, and which settings make it so.

What happens to nodes and databases is read from the plan, so it is said even when code is the cause.
"""

import contextlib
import ipaddress
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from eks_platform_core.aws import PRIVATE_RANGES
from eks_platform_core.keys import as_list, at

from ..offline.outcome import Resource
from .routes import items
from .setting_changes import SettingChange

FINAL = "cannot be undone"
_SIGNER = "trusts a new signer"
_FORMER_SIGNER = "refuses the tokens of a former signer"
_CONSUL_RESTARTS = "restarts Consul's servers, one by one"
_ROLLING = ("diskSizeGib", "release", "releaseGeneration")
_REPLACING = ("instanceTypes", "image", "spot", "zones")
_SIZES = ("desiredSize", "minSize", "maxSize")
_RANGES = ("publicAccessCidrs", "cidrs", "sourceRanges", "routes")

_WHEN_SET = {
    "cluster.authenticationMode": FINAL,
    "temporal.ui.oidc.issuerUrl": _SIGNER,
    "temporal.frontend.clientCertificates.caFile": _SIGNER,
    "temporal.frontend.tls.issuer.name": "clients must trust the new issuer",
    "temporal.frontend.jwt.audience": "accepts tokens for that audience, and no other",
    "temporal.frontend.clientCertificates": "trusts client certificates: alone, as administrators",
    "temporal.frontend.ca.alsoTrust": _SIGNER,
    "temporal.workerFrontend.ca.alsoTrust": _SIGNER,
    "temporal.internalCa.alsoTrust": _SIGNER,
    "tailscale.loginServer": "trusts that server to say who is on the tailnet",
    "consul.extraSans": _CONSUL_RESTARTS,
    "consul.certificateRevision": _CONSUL_RESTARTS,
}
_WHEN_UNSET = {
    "temporal": "removes Temporal and what it holds",
    "consul": "removes Consul and what it holds",
    "temporal.frontend.jwt": _FORMER_SIGNER,
    "tailscale.loginServer": "trusts Tailscale's own server to say who is on the tailnet",
    "permissionsBoundaryArn": "lifts the boundary from every role",
    "consul.extraSans": _CONSUL_RESTARTS,
}
_WHEN_TRUE = {
    "temporal.frontend.allowUnauthenticated": "lets whoever reaches the frontend administer Temporal"
}
_WHEN_FALSE = {"deletionProtection": "lets a later run delete the cluster and its data"}


@dataclass(frozen=True)
class Effect:
    text: str
    causes: tuple[str, ...] = ()
    """Patterns of the keys that have it."""

    def comes_of(self, edit: SettingChange) -> bool:
        return any(fnmatchcase(_dotted(edit), cause) for cause in self.causes)


def effects(resources: Sequence[Resource]) -> list[Effect]:
    readers = {
        "aws:eks/cluster:Cluster": _of_cluster,
        "aws:eks/nodeGroup:NodeGroup": _of_nodes,
        "aws:rds/instance:Instance": _of_database,
        "kubernetes:batch/v1:Job": _of_schema,
    }
    edited = (each for each in resources if each.op not in ("same", "create") and each.type in readers)
    return [effect for each in edited for effect in readers[each.type](each)]


def consequences(edit: SettingChange, planned: Sequence[Effect]) -> list[str]:
    return [*dict.fromkeys([*_of_setting(edit), *(each.text for each in planned if each.comes_of(edit))])]


def _of_setting(edit: SettingChange) -> Iterator[str]:
    key, last, value = _dotted(edit), edit.path[-1], str(edit.after).lower()
    tables = (
        (_WHEN_SET, edit.after is not None),
        (_WHEN_UNSET, edit.after is None),
        (_WHEN_TRUE, value == "true"),
        (_WHEN_FALSE, value == "false"),
    )
    yield from (table[key] for table, holds in tables if holds and key in table)
    if key == "temporal.frontend.jwt.jwksUrls":
        if any(each not in as_list(edit.before) for each in as_list(edit.after)):
            yield _SIGNER
        if any(each not in as_list(edit.after) for each in as_list(edit.before)):
            yield _FORMER_SIGNER
    implied = list(PRIVATE_RANGES) if key == "consul.ui.sourceRanges" else []
    was, now = [] if edit.is_new else edit.before or implied, edit.after or implied
    if last in _RANGES and (more := _addresses(was, now) - _addresses(was)) > 0:
        yield f"{'reaches' if last == 'routes' else 'admits'} {more:,} more address{'es' * (more != 1)}"
    if str(last).lower().endswith("retentiondays"):
        with contextlib.suppress(TypeError, ValueError):
            if int(edit.after) < int(edit.before):
                yield f"deletes what is older, which {FINAL}"
    if edit.path[:-1] == ("cluster", "nodeGroups") and edit.after is None:  # A refused run has no plan.
        yield _drains(last)


def _drains(group: object) -> str:
    return f"drains and removes the nodes of {group}"


def _of_cluster(cluster: Resource) -> Iterator[Effect]:
    if cluster.op in ("replace", "delete"):
        causes = ("cluster.name", "cluster.serviceCidr", "network.*")
        yield Effect(f"{cluster.op}s the cluster, with all that runs on it", causes)
    elif _differs(cluster, "version"):
        text = f"upgrades the control plane, which {FINAL} here. AWS rolls one back only within 7 days"
        yield Effect(text, ("cluster.version",))


def _of_nodes(group: Resource) -> Iterator[Effect]:
    name = group_name(group)

    def keys(*settings: str) -> tuple[str, ...]:
        return tuple(f"cluster.nodeGroups.{name}.{each}" for each in settings)

    if group.op == "delete":
        yield Effect(_drains(name), (f"cluster.nodeGroups.{name}",))
        return
    if group.op == "replace":
        yield Effect(f"replaces every node of {name}", (*keys(*_REPLACING), "network.privateSubnetIds"))
    elif _differs(group, "version", "releaseVersion", "launchTemplate.version"):
        yield Effect(f"rolls every node of {name}", (*keys(*_ROLLING), "cluster.version", "tags", "tags.*"))
    if nodes(group.old_inputs) != nodes(group.inputs):
        text = f"{name} goes from {nodes(group.old_inputs)} to {nodes(group.inputs)}"
        yield Effect(text, keys(*_SIZES))


def _of_database(database: Resource) -> Iterator[Effect]:
    ours = database.system == "temporal"
    name = "the database" if ours else f"the database {database.name}"

    def effect(text: str, *settings: str) -> Effect:
        return Effect(text, tuple(f"temporal{each}" for each in settings if ours))

    if database.op in ("replace", "delete"):
        yield effect(f"{database.op}s {name}", "", ".database.restoreFrom", ".database.external.host")
        return
    if _differs(database, "instanceClass"):
        yield effect(f"restarts {name}", ".database.instanceClass")
    if _differs(database, "engineVersion"):
        yield effect(f"stops {name} for an upgrade, which {FINAL}", ".database.postgresVersion")
    if _differs(database, "allocatedStorage"):
        yield effect(f"grows the disk of {name}, which {FINAL}", ".database.storageGb")
    if database.old_inputs.get("multiAz") and not database.inputs.get("multiAz"):
        yield effect(f"removes the standby of {name}", ".database.multiAz")
    if "password" in database.changed:
        yield effect(f"changes the password of {name}", ".database.passwordGeneration")


def _of_schema(job: Resource) -> Iterator[Effect]:
    ours = job.system == "temporal" and job.name.endswith("-schema")
    was, now = (
        [each["image"].rpartition(":")[2] for each in items(inputs, "spec.template.spec.containers")]
        for inputs in (job.old_inputs, job.inputs)
    )
    if ours and now and now != was:  # By the tags, since a mirror changes the rest.
        yield Effect(f"may migrate Temporal's schema, which {FINAL}", ("temporal.version",))


def group_name(group: Resource) -> str:
    return group.name.removeprefix("cluster-") if group.system == "cluster" else group.name


def nodes(inputs: dict[str, Any]) -> str:
    """A node group in a few words."""
    least, size, most = (at(inputs, f"scalingConfig.{key}") for key in ("minSize", "desiredSize", "maxSize"))
    types = " or ".join(map(str, as_list(inputs.get("instanceTypes")))) or "its template's type"
    spot = " on spot" * (inputs.get("capacityType") == "SPOT")
    return f"{size} of {types}{spot}" + f" (between {least} and {most})" * bool(least != most)


def _addresses(*ranges: Any) -> int:
    networks = []
    for each in (each for listed in ranges for each in as_list(listed)):
        with contextlib.suppress(ValueError):
            networks.append(ipaddress.IPv4Network(str(each).strip(), strict=False))
    return sum(each.num_addresses for each in ipaddress.collapse_addresses(networks))


def _differs(resource: Resource, *paths: str) -> bool:
    return any(at(resource.inputs, each) not in (None, at(resource.old_inputs, each)) for each in paths)


def _dotted(edit: SettingChange) -> str:
    return ".".join(map(str, edit.path))
