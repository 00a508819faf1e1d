"""The rules on what a team can have KEDA's operator do."""

from collections.abc import Iterator, Mapping

from ..base.kubernetes.cel import cel
from ..keda.built_in import COMPARED_FIELDS, CREDENTIALS_FILE, EXTERNAL, RESOURCE_TYPES, TEMPORAL, TOKEN_LEAKS
from ..temporal.roles import WORKER_FRONTEND
from .expressions import NEW, OLD, Rule, allows

_SCALED = ("scaledobjects", "scaledjobs")
# With these TriggerAuthentication keys, a team cannot choose an address for the operator to call.
_LOCAL_SOURCES = ("secretTargetRef", "configMapTargetRef", "env", "boundServiceAccountToken", "podIdentity")


def declared_trigger(
    namespace: str, kind: str, authentication: str | None, metadata: Mapping[str, str]
) -> str:
    """Returns one string, since CEL has no list of mixed types. The settings refuse tabs and line breaks."""
    pairs = (f"{key}\t{value}" for key, value in sorted(metadata.items()))
    return "\n".join([f"{namespace} {kind} {authentication or ''}", *pairs])


def scaling_variables() -> dict[str, str]:
    same = " && ".join(f"was.{part} == t.{part}" for part in COMPARED_FIELDS)
    is_new = f"oldObject == null || !{OLD}.spec.triggers.exists(was, {same})"
    return {
        "newTriggers": f"{NEW}.spec.triggers.filter(t, {is_new})",
        "declaredHere": "variables.declared.filter(row, row.startsWith(request.namespace + ' '))"
        ".map(row, row.split('\\n'))",
    }


def scaling_rules() -> Iterator[Rule]:
    declared = (
        "variables.declaredHere.exists(lines, "
        "lines[0] == request.namespace + ' ' + t.type + ' ' + t.?authenticationRef.?name.orValue('') && "
        "size(lines) == size(t.metadata) + 1 && t.metadata.all(key, key + '\\t' + t.metadata[key] in lines))"
    )
    safe = (
        f"t.type in {cel(['cron', *RESOURCE_TYPES])}",
        f"t.type == '{TEMPORAL}' && t.metadata[?'endpoint'].orValue('') == {cel(WORKER_FRONTEND.address)}",
        f"t.type in {cel(EXTERNAL)} && t.metadata[?'scalerAddress'].orValue('') in variables.scalers",
        allows("triggers", "t.type"),
        declared,
    )
    kind = "t.?authenticationRef.?kind.orValue('')"
    yield Rule(
        _SCALED,
        (f"variables.newTriggers.all(t, {kind} in ['', 'TriggerAuthentication'])",),
        "A ClusterTriggerAuthentication is not the team's. Use a TriggerAuthentication.",
    )
    yield Rule(
        _SCALED,
        (f"variables.newTriggers.all(t, !(t.type in {cel(list(TOKEN_LEAKS))}))",),
        f"{' and '.join(TOKEN_LEAKS)} can read the files of KEDA's operator, so allow.triggers does not take "
        "them. Run the query in an external scaler.",
    )
    yield Rule(
        _SCALED,
        (f"variables.newTriggers.all(t, {' || '.join(safe)})",),
        "KEDA's operator would call an address of the team's choice. Use cron, cpu, memory, the platform's "
        "Temporal, a declared scaler, or a trigger exactly as the stack file has it.",
        "triggers",
    )
    yield Rule(
        _SCALED,
        (f"variables.newTriggers.all(t, !('{CREDENTIALS_FILE}' in t.metadata))",),
        f"{CREDENTIALS_FILE} names a file of KEDA's operator. Use a TriggerAuthentication.",
    )
    kept = f"oldObject != null && key in {OLD}.spec && {OLD}.spec[key] == {NEW}.spec[key]"
    yield Rule(
        ("triggerauthentications",),
        (f"{NEW}.spec.all(key, key in {cel(_LOCAL_SOURCES)} || {allows('secretStores', 'key')} || {kept})",),
        f"It may have only {', '.join(_LOCAL_SOURCES)}. For a secret store, KEDA's operator would call an "
        "address of the team's choice.",
        "secretStores",
    )
