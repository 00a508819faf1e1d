"""The whole command over states and answers that the live tests do not have."""

from types import SimpleNamespace

import pytest

from cli.commands.status import eks, run
from cli.errors import SetupError
from eks_platform_core.status_checks import Advice
from tests.live.status.node import condition

from .world import EXISTING, OWN, Canned, declaring, findings, resource

CHECKS = declaring("cluster", Advice("a", "b"))


class Aws:
    """A sound cluster with no entry, whose endpoint cannot be had."""

    def __init__(self, region):
        self.account, self.partition = "111122223333", "aws"

    def require_account(self, *_):
        pass

    def call(self, service, operation, **_):
        cluster = {"status": "ACTIVE", "accessConfig": {"authenticationMode": "API"}}
        return {"describe_cluster": {"cluster": cluster}}[operation]

    def every(self, *_, **__):
        return []

    def cluster_token(self, _):
        raise SetupError("No route.")


@pytest.fixture
def diagnosis(monkeypatch):
    monkeypatch.setattr(run, "Aws", Aws)

    def of(*resources, has_failed=False, **deployment):
        exported = {"resources": resources, **deployment}
        pulumi = SimpleNamespace(
            stack="dev", export=lambda _: exported, last_update_failed=lambda _: has_failed
        )
        return run.status(pulumi, False, 20, lambda _: None).diagnosis

    return of


def test_only_a_stack_with_objects_needs_the_endpoint(diagnosis):
    without = diagnosis(OWN, CHECKS)
    assert (without.exit_code, without.systems[0].health) == (0, "unknown")
    assert diagnosis(OWN, CHECKS, resource("keda", "kubernetes:core/v1:Namespace", "keda")).exit_code == 2


def test_a_state_with_no_checks_is_not_known_to_be_healthy(diagnosis):
    result = diagnosis(OWN)
    assert result.exit_code == 2
    assert "Run `eks-platform up --stack dev`." in result.unknowns[0].reason


def test_an_answer_of_another_form_costs_only_its_check(diagnosis):
    result = diagnosis(OWN, CHECKS, resource("temporal", "aws:rds/instance:Instance", "db", identifier="db"))
    [unknown] = (each for each in result.unknowns if each.system == "temporal")
    assert (unknown.reason, result.exit_code) == ("The response had an unexpected format (KeyError).", 2)


def test_a_step_that_failed_or_never_ended_is_a_fault(diagnosis):
    failed = resource("consul", "aws:kms/key:Key", "a") | {"initErrors": ["denied"]}
    pending = [{"resource": resource("consul", "aws:s3/bucket:Bucket", "b")}]
    causes = diagnosis(OWN, CHECKS, failed, pending_operations=pending, has_failed=True).causes
    assert [cause.first.subject for cause in causes] == ["Bucket b", "Key a"]
    assert causes[0].first.command == "eks-platform up --stack dev"


def test_a_failed_update_that_left_no_trace_is_a_fault(diagnosis):
    [cause] = diagnosis(OWN, CHECKS, has_failed=True).causes
    assert (cause.first.subject, cause.fails) == ("The last `up`", True)


@pytest.mark.parametrize(("cluster", "exit_code"), [(OWN, 1), (EXISTING, 0)])
def test_the_nodes_are_ours_only_on_our_cluster(diagnosis, monkeypatch, cluster, exit_code):
    lost = {"metadata": {"name": "a"}, "status": {"conditions": [condition("Ready", "Unknown")]}}
    monkeypatch.setattr(run, "ApiServer", lambda *_: Canned(nodes=[lost]))
    result = diagnosis(cluster, CHECKS)
    assert (result.exit_code, result.causes[0].first.subject) == (exit_code, "Node a")


def test_a_node_that_is_joining_is_not_why_a_pod_waits():
    joining = {"metadata": {"name": "a"}, "status": {"conditions": [condition("Ready", "False", minutes=1)]}}
    _, fault = findings(eks.in_kubernetes(Canned(nodes=[joining])), "the nodes")
    assert (fault.fails, eks.NODES in fault.breaks) == (False, False)


def test_a_stack_with_no_cluster_says_so(diagnosis):
    with pytest.raises(SetupError, match=r"Stack dev has no eks-platform cluster\. Deploy it"):
        diagnosis()
