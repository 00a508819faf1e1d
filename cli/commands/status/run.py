"""Runs every check of a deployed stack, side by side and within a time limit."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing.pool import ThreadPool

from eks_platform_core.status_checks import Advice
from eks_platform_core.wire import Urn

from ...errors import SetupError
from ..aws import Aws
from ..pulumi_cli import PulumiCli
from . import (
    alarms,
    conditions,
    data,
    database_copy,
    eks,
    ingresses,
    load_balancers,
    privileges,
    releases,
    workloads,
)
from .api_server import ApiServer
from .diagnosis import Diagnosis, diagnose
from .findings import CLUSTER, TEAMS, Check, Fault, Finding, Layer, Unknown, sentence
from .probe import probe
from .state import State

_THREADS = 8


@dataclass(frozen=True)
class Status:
    stack: str
    cluster: str
    region: str
    diagnosis: Diagnosis

    @property
    def kubeconfig_command(self) -> str:
        return f"aws eks update-kubeconfig --name {self.cluster} --region {self.region}"

    @property
    def title(self) -> str:
        return f"Stack {self.stack}: cluster {self.cluster} in {self.region}"


def status(pulumi: PulumiCli, probing: bool, seconds: int, log: Callable[[str], None]) -> Status:
    """`seconds` limits the read of the state, and then the other reads together."""
    log(f"Reading the state of {pulumi.stack}")
    state = State(pulumi.stack, pulumi.export(seconds))
    log(f"Reading cluster {state.cluster_name}")
    deadline = time.monotonic() + seconds
    aws = _sign_in(state, seconds)
    api = ApiServer(aws, state.cluster_name)
    in_aws = [
        Check(CLUSTER, "the last update", partial(_last_update, state, pulumi, seconds)),
        *(
            check
            for part in (eks, data, database_copy, privileges, alarms)
            for check in part.in_aws(state, aws)
        ),
    ]
    in_kubernetes = [
        *eks.in_kubernetes(api),
        *(check for part in (workloads, releases, conditions) for check in part.in_kubernetes(state, api)),
        *(check for part in (load_balancers, ingresses) for check in part.in_kubernetes(state, api, aws)),
    ]
    # Each has its own threads, so that neither can hold up the other.
    from_aws, from_kubernetes = _start(in_aws, deadline), _start(in_kubernetes, deadline)
    findings = [*_without_checks(state), *from_aws, *(_excused(state, item) for item in from_kubernetes)]
    if probing:
        log("Probing")
        findings += probe(state, api)
    return Status(
        state.stack, state.cluster_name, state.region, diagnose(findings, [*state.declared(Advice)])
    )


def _sign_in(state: State, seconds: int) -> Aws:
    signing_in = ThreadPool(1).apply_async(Aws, [state.region])
    signing_in.wait(seconds)
    if not signing_in.ready():
        raise SetupError(
            f"AWS STS did not return the caller's identity within {seconds} seconds. Check the network."
        )
    aws: Aws = signing_in.get()
    aws.require_account(state.account, state.stack)
    return aws


def _start(checks: list[Check], deadline: float) -> Iterator[Finding]:
    """Starts the checks at once. Unlike an executor's, these threads do not keep the process from ending."""
    pool = ThreadPool(_THREADS)
    running = [(check, found := list[Finding](), pool.apply_async(_run, [check, found])) for check in checks]
    pool.close()

    def results() -> Iterator[Finding]:
        for check, found, result in running:
            result.wait(max(deadline - time.monotonic(), 0))
            is_done = result.ready()
            yield from found.copy()
            if not is_done:
                yield Unknown(check.system, check.subject, "The check timed out. Try a longer --timeout.")

    return results()


def _run(check: Check, found: list[Finding]) -> None:
    """Keeps what a check found before it failed."""
    try:
        found.extend(iter(check.run()))
    except SetupError as error:
        found.append(Unknown(check.system, check.subject, sentence(error)))
    except Exception as error:  # One answer of a form that we do not expect must not cost the whole report.
        found.append(
            Unknown(
                check.system,
                check.subject,
                f"The response had an unexpected format ({type(error).__name__}).",
            )
        )


def _excused(state: State, finding: Finding) -> Finding:
    """Lets pass what was read from the API server and is not this stack's affair."""
    if not isinstance(finding, Fault | Unknown):
        return finding
    is_of_others = finding.system == TEAMS or (finding.system == CLUSTER and not state.owns_cluster)
    # A stack with nothing in the cluster needs no route to it, as in a private cluster's first run.
    needs_no_route = isinstance(finding, Unknown) and not state.uses_kubernetes
    return replace(finding, fails=False) if is_of_others or needs_no_route else finding


def _last_update(state: State, pulumi: PulumiCli, seconds: int) -> Iterator[Fault]:
    fault = partial(Fault, advice="Fix the cause, and deploy again.", command=state.up())
    texts = dict.fromkeys(state.pending, "has a pending operation: an update is running, or was interrupted.")
    texts |= {
        item.urn: "failed to finish creating or updating in the last update."
        for item in state.resources
        if item.failed
    }
    for urn, text in texts.items():
        parsed = Urn.parse(urn)
        yield fault(
            parsed.system or TEAMS, Layer.STATE, f"{parsed.type.rpartition(':')[2]} {parsed.name}", text
        )
    # A failed creation leaves no trace in the state.
    if pulumi.last_update_failed(seconds) and not any(Urn.parse(urn).system for urn in texts):
        yield fault(CLUSTER, Layer.STATE, "The last `up`", "failed, so part of the stack may be missing.")


def _without_checks(state: State) -> Iterator[Unknown]:
    if not any(state.declared(Advice)):
        reason = (
            "An older release of eks-platform deployed this stack, or its first update failed. Run "
            f"`{state.up()}`."
        )
        yield Unknown(CLUSTER, "the systems' own checks and probes", reason)
