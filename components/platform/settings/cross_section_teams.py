"""How the teams' namespaces bear on the other sections."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from eks_platform_core.keys import Key, nearest

from ...base.problems import NOT_SHOWN, ConfigWarning, Problem
from ...base.settings.model import run_rule
from ...base.settings.quantities import amount
from ...temporal.workers import WorkerAccount
from .sections import Sections


def joined(settings: Sections) -> dict[str, Any]:
    """The sections that take something from `namespaces` or from KEDA's triggers, with that added."""
    teams, sections = settings.get_if_valid("namespaces") or {}, {}
    cluster, keda, temporal = map(settings.get_if_valid, ("cluster", "keda", "temporal"))
    if teams and cluster and (stated := cluster.get_if_valid("pod_security")) is not None:
        levels = {name: level for name, team in teams.items() if (level := team.get_if_valid("pod_security"))}
        sections["cluster"] = cluster.model_copy(update={"pod_security": levels | stated})
    if teams and keda and (served := keda.get_if_valid("namespaces")) is not None:
        sections["keda"] = keda.model_copy(update={"namespaces": tuple(dict.fromkeys((*served, *teams)))})
    if temporal:
        asked = [*run_rule(lambda: _team_accounts(settings)), *run_rule(lambda: _scaler_accounts(settings))]
        sections["temporal"] = temporal.for_accounts(account for _, account in asked)
    return sections


def level_problems(settings: Sections) -> Iterator[Problem]:
    for name, team in settings.namespaces.items():
        if team.pod_security not in (
            None,
            other := settings.cluster.pod_security.get(name, team.pod_security),
        ):
            message = f"contradicts cluster.podSecurity, which says {other}. Remove one of them."
            yield Problem(("namespaces", name, "podSecurity"), team.pod_security, message)


def temporal_problems(settings: Sections) -> Iterator[Problem]:
    temporal, of_teams = settings.temporal, list(_team_accounts(settings))
    users = defaultdict(set)
    for _, account in of_teams:
        users[account.temporal_namespace].add(account.namespace)
    for key, account in (*of_teams, *_scaler_accounts(settings)):
        wanted = account.temporal_namespace
        if temporal is None:
            yield Problem(key, NOT_SHOWN, "needs this stack's Temporal. Add a temporal section.")
        elif wanted not in temporal.namespaces:
            meant = nearest(wanted, temporal.namespaces)
            fix = f"Did you mean {meant}?" if meant else "Add it there."
            yield Problem(key, NOT_SHOWN, f"{wanted} is not in temporal.namespaces. {fix}")
        elif account.namespace not in users[wanted]:
            grant = f"namespaces.{account.namespace}.serviceAccounts.NAME.temporal"
            if owners := sorted(
                users[wanted] or {wanted}.intersection(settings.namespaces) - {account.namespace}
            ):
                message = (
                    f"{wanted} is the Temporal namespace of {', '.join(owners)}, and {account.namespace} "
                    f"has no grant there. Correct it, or add {{{wanted}: read}} to {grant}."
                )
                yield Problem(key, NOT_SHOWN, message)
            else:
                message = (
                    f"scales {account.namespace} on the backlog of {wanted}, where none of its accounts "
                    f"works. Check it, or declare the worker's under namespaces.{account.namespace}."
                )
                yield ConfigWarning(key, NOT_SHOWN, message)


def scaler_problems(settings: Sections) -> Iterator[Problem]:
    """`up` waits for a scaler's pods, and creates its account."""
    for home, team in settings.namespaces.items():
        scalers = {
            name: each
            for name, each in (settings.keda.scalers if settings.keda else {}).items()
            if each.namespace == home
        }
        for name in sorted(scalers.keys() & team.service_accounts.keys()):
            message = "is the account of the scaler of that name. Choose another."
            yield Problem(("namespaces", home, "serviceAccounts", name), NOT_SHOWN, message)
        asked = {"cpu": 0.0, "memory": 0.0, "pods": 0.0}
        for each in scalers.values():
            asked["pods"] += each.replicas
            for cpu, memory in each.requests:
                asked["cpu"] += each.replicas * amount(cpu)
                asked["memory"] += each.replicas * amount(memory)
        for kind, total in asked.items():
            bound = getattr(team.quota, kind, None)
            if bound is not None and amount(str(bound)) < round(total, 6):
                message = (
                    f"leaves no room for the scalers {', '.join(sorted(scalers))}. Raise it, or move them."
                )
                yield Problem(("namespaces", home, "quota", kind), bound, message)


def trigger_problems(settings: Sections) -> Iterator[Problem]:
    if (keda := settings.keda) is None:
        return
    for home, team in settings.namespaces.items():
        if keda.namespace not in team.ingress_from.namespaces:
            for key in keda.addresses_in(home):
                message = (
                    f"is closed to KEDA's operator. Add {keda.namespace} to "
                    f"namespaces.{home}.ingressFrom.namespaces."
                )
                yield ConfigWarning(("keda", *key), NOT_SHOWN, message)
    for index, scaled in enumerate(keda.scaled_jobs):
        quota = getattr(settings.namespaces.get(scaled.namespace), "quota", None)
        for kind in "cpu", "memory":
            bound, asked = getattr(quota, kind, None), getattr(scaled.job, kind)
            if bound and amount(bound) < amount(asked):
                message = (
                    f"is above the namespace's quota of {bound}, so no Job starts. Lower it, or raise that."
                )
                yield Problem(("keda", "scaledJobs", index, "job", kind), asked, message)


def _team_accounts(settings: Sections) -> Iterator[tuple[Key, WorkerAccount]]:
    for home, team in settings.namespaces.items():
        for name, account in team.service_accounts.items():
            for namespace, access in account.temporal.items():
                key = ("namespaces", home, "serviceAccounts", name, "temporal", namespace)
                yield key, WorkerAccount(home, name, namespace, access)


def _scaler_accounts(settings: Sections) -> Iterator[tuple[Key, WorkerAccount]]:
    for key, account in settings.keda.temporal_accounts() if settings.keda else ():
        yield ("keda", *key), account


CHECKS = (level_problems, temporal_problems, scaler_problems, trigger_problems)
