"""`status --probe` runs the Jobs and the dry runs that the components declare, and deletes what it made."""

import re
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from eks_platform_core.fence import GROUP_SCOPE, covers
from eks_platform_core.keys import at
from eks_platform_core.status_checks import PROBE_SECONDS, Attempt, DryRun

from ...errors import SetupError
from .api_server import ApiServer, Object, Refused, path_of
from .findings import Fault, Finding, Layer, Proof, Unknown, sentence
from .pods import containers, needs_of, trouble
from .scratch import Scratch
from .state import State

_RBAC = "rbac.authorization.k8s.io"
_NO_CONTROL = "The control request, which should succeed, failed. A rejection would therefore prove nothing."


def probe(state: State, api: ApiServer) -> list[Finding]:
    findings: list[Finding] = []
    with Scratch(api, findings) as scratch:
        attempts = list(state.declared(Attempt))
        jobs = {
            key: _start_job(scratch, *key)
            for key in dict.fromkeys((attempt.namespace, attempt.cron_job) for _, attempt in attempts)
        }
        deadline = time.monotonic() + PROBE_SECONDS
        for system, dry_run in state.declared(DryRun):
            try:
                with Scratch(api, findings) as for_a_moment:
                    findings.append(_dry_run(for_a_moment, system, dry_run))
            except SetupError as error:
                findings.append(Unknown(system, f"whether {dry_run.claim}", sentence(error)))
        ended = {
            key: _wait(api, key[0], job, deadline) if isinstance(job, str) else job
            for key, job in jobs.items()
        }
        for system in dict.fromkeys(system for system, _ in attempts):
            own = [attempt for owner, attempt in attempts if owner == system]
            results = {a.container: _result(ended[a.namespace, a.cron_job], a.container) for a in own}
            findings += judge(system, own, results)
    return findings


def judge(system: str, attempts: Sequence[Attempt], results: Mapping[str, Object | str]) -> Iterator[Finding]:
    """`results` has each container's `state.terminated`, or why there is none."""

    def went_as_expected(attempt: Attempt) -> bool:
        if isinstance(result := results[attempt.container], str):
            return False
        if not attempt.refusal:
            return bool(result["exitCode"] == 0)
        return result["exitCode"] != 0 and bool(re.search(attempt.refusal, result.get("message", "")))

    good = {attempt.container for attempt in attempts if went_as_expected(attempt)}
    for attempt in attempts:
        result, subject = results[attempt.container], f"whether {attempt.claim}"
        is_controlled = good.issuperset(attempt.controls)
        again = (
            f"kubectl -n {attempt.namespace} create job probe-$(date +%s) --from=cronjob/{attempt.cron_job}"
        )
        if isinstance(result, str):
            yield Unknown(system, subject, result)
        elif attempt.refusal and result["exitCode"] == 0:
            yield Fault(
                system, Layer.PROBES, "A probe", f"failed. Expected: {attempt.claim}.", attempt.fault, again
            )
        elif attempt.container in good and (is_controlled or not attempt.refusal):
            yield Proof(system, attempt.claim)
        elif not is_controlled:
            yield Unknown(system, subject, _NO_CONTROL)
        elif attempt.refusal:
            yield Unknown(system, subject, f"The call failed for another reason: {_last_words(result)}")
        else:
            text = f"failed. Expected: {attempt.claim}. Got: {_last_words(result)}"
            needs = [*needs_of(system), (system, Layer.PODS)]
            yield Fault(system, Layer.PROBES, "A probe", text, attempt.fault, again, needs=needs)


def _last_words(result: Object) -> str:
    """These containers are ours, and are given no secret to print."""
    return sentence("\n".join(result.get("message", "").strip().splitlines()[-2:]) or result.get("reason"))


def _start_job(scratch: Scratch, namespace: str, cron_job: str) -> str | SetupError:
    """Returns the Job's name."""
    name = f"{cron_job}-{secrets.token_hex(3)}"
    try:
        template = scratch.api.call("get", f"{path_of('batch/v1', 'cronjobs', namespace)}/{cron_job}")
        scratch.create(path_of("batch/v1", "jobs", namespace), name, template["spec"]["jobTemplate"])
    except SetupError as error:
        return error
    return name


def _wait(api: ApiServer, namespace: str, job: str, deadline: float) -> Object | SetupError:
    """Returns the Job's pod once all its containers have ended."""
    reason = "has no pod."
    while True:
        try:
            pods = api.list(path_of("v1", "pods", namespace), labels=f"batch.kubernetes.io/job-name={job}")
        except SetupError as error:
            return error
        if pods and at(pods[0], "status.phase") in ("Succeeded", "Failed"):
            return pods[0]
        if found := pods and trouble(pods[0], namespace):
            reason = found.text
        if time.monotonic() > deadline or (found and found.is_lasting):
            return SetupError(f"The probe's Job in {namespace} {reason}")
        time.sleep(1)


def _result(pod: Object | SetupError, container: str) -> Object | str:
    if isinstance(pod, SetupError):
        return sentence(pod)
    ended = (at(each, "state.terminated") for each in containers(pod) if each["name"] == container)
    return next(ended, None) or f"The probe's pod was stopped: {sentence(at(pod, 'status.message'))}"


def _dry_run(scratch: Scratch, system: str, dry_run: DryRun) -> Finding:
    """An admin is let through, and EKS gives an impersonated user no access policy. So a Role is made."""
    api, user = scratch.api, f"eks-platform-probe-{secrets.token_hex(3)}"
    if not (place := _place(api, dry_run.scopes)):
        return Unknown(
            system,
            f"whether {dry_run.claim}",
            "None of the namespaces that the probe applies to exists yet.",
            fails=False,
        )
    namespace, group = place
    rules = [{"apiGroups": [""], "resources": ["services"], "verbs": ["create"]}]
    binding = {
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": user},
        "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": user}],
    }

    def refusal(manifest: Mapping[str, Any]) -> str:
        headers = {"Impersonate-User": user, "Impersonate-Group": group}
        try:
            api.call(
                "post", path_of("v1", "services", namespace), manifest, dry_run="All", header_params=headers
            )
        except Refused as error:
            return str(error)
        return ""

    for plural, manifest in (("roles", {"rules": rules}), ("rolebindings", binding)):
        scratch.create(path_of(f"{_RBAC}/v1", plural, namespace), user, manifest)
    for _ in range(20):  # The authoriser learns of a binding a moment later.
        if "cannot create resource" not in (of_the_control := refusal(dry_run.control)):
            break
        time.sleep(0.25)
    answer = refusal(dry_run.manifest)
    subject = f"whether {dry_run.claim}"
    if not answer:
        return Fault(system, Layer.PROBES, "A probe", f"failed. Expected: {dry_run.claim}.", dry_run.fault)
    if of_the_control:
        is_the_teams = "exceeded quota" in of_the_control
        return Unknown(system, subject, f"{_NO_CONTROL} {sentence(of_the_control)}", fails=not is_the_teams)
    if not re.search(dry_run.refusal, answer):
        return Unknown(system, subject, f"The request was rejected for another reason: {sentence(answer)}")
    return Proof(system, f"{dry_run.claim}, in {namespace}")


def _place(api: ApiServer, scopes: Sequence[str]) -> tuple[str, str] | None:
    """Returns a namespace, and a group of the user who writes in it."""
    live = api.list("/api/v1/namespaces")
    names = [item["metadata"]["name"] for item in live if at(item, "status.phase") == "Active"]
    for scope in scopes:
        if scope.startswith(GROUP_SCOPE):
            return "default", scope.removeprefix(GROUP_SCOPE)
        if name := next((name for name in names if covers(scope, name)), None):
            return name, "system:authenticated"
    return None
