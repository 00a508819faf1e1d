"""The pack on what the real Helm renders from a small chart of our own."""

from dataclasses import replace
from pathlib import Path

import pytest

from cli.tools import helm_program
from eks_platform_core.keys import merged
from eks_platform_core.messages import NO_HELM
from policies.charts.platform import ACCEPTED_FINDINGS, BASELINE_VALUES
from policies.rule import rule
from tests.support.charts import small_chart
from tests.support.rbac import binding, grant, granted
from tests.support.stacks import STACK_FILES, plan
from tests.unit.policies.harness import RULES, UNKNOWN, Sent, judge
from tests.unit.policies.rules.cases_kubernetes import ENFORCE, k8s
from tests.unit.policies.rules.test_platform import as_sent

ADMIN = binding("cluster-admin")
NODE_PORT = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"type": "NodePort"}}
OPEN = merged(NODE_PORT, {"spec": {"type": "LoadBalancer"}})


def secret(value):
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value}


def release(values, chart="app", **more):
    inputs = {"name": "app", "chart": chart, "version": "3.0.0", "namespace": "orders", "values": values}
    return Sent("kubernetes:helm.sh/v3:Release", "release", inputs | more)


@pytest.fixture
def preview(tmp_path):
    """Judges resources, with the small chart in CHARTS_DIR as `app` and as `cert-manager`."""
    for name in ("app", "cert-manager"):
        small_chart(tmp_path / name)
    environment = {"PATH": str(Path(helm_program()).parent), "CHARTS_DIR": str(tmp_path)}
    return lambda *resources, **options: judge(resources, **{"environment": environment, **options})


def levels(reported):
    return {found.policy: found.mandatory for found in reported}


def test_a_hardened_chart_draws_nothing(preview):
    assert preview(release({})) == []


@pytest.mark.parametrize(
    ("values", "policy"),
    [
        ({"almighty": True}, "pod-baseline-privileged"),
        ({"user": 0}, "pod-restricted-non-root"),
        ({"more": [ADMIN]}, "rbac-no-cluster-admin"),
        ({"more": [{"apiVersion": "v1", "kind": "List", "items": [ADMIN]}]}, "rbac-no-cluster-admin"),
        ({"extraObjects": [binding('{{ print "cluster" "-admin" }}')]}, "rbac-no-cluster-admin"),
        ({"more": granted("kube-system", grant("create", "pods"))}, "rbac-no-takeover"),
        ({"more": [OPEN]}, "load-balancer-not-open"),
    ],
)
def test_privilege_and_exposure_are_refused(preview, values, policy):
    (found,) = (found for found in preview(release(values)) if found.policy == policy)
    assert found.mandatory
    assert ", as rendered: " in found.text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("kubernetes:helm.sh/v3:Release::release", {"exemption-in-use": False}),
        (
            "kubernetes:core/v1:Namespace::release",
            {"pod-restricted-non-root": True, "exemption-stale": False},
        ),
    ],
)
def test_a_rendered_object_is_exempted_by_the_type_of_its_release(preview, tmp_path, name, expected):
    (tmp_path / "exemptions").mkdir()
    entry = f"{{rule: pod-restricted-non-root, resource: '{name}', reason: It needs root.}}"
    (tmp_path / "exemptions" / "test.yaml").write_text(f"exemptions: [{entry}]")
    assert levels(preview(release({"user": 0}), folder=tmp_path)) == expected


def test_hygiene_and_omitted_hardening_only_warn(preview):
    found = levels(preview(release({"hardened": False, "picture": "app:latest"})))
    assert {"pod-resources", "pod-image-pinned", "pod-restricted-non-root"} <= set(found)
    assert not any(found.values())


def test_omitted_hardening_is_refused_where_the_namespace_would_refuse_the_pod(preview):
    home = k8s("core/v1:Namespace", "orders").edited({ENFORCE: "restricted"})
    refusals = [found for found in preview(home, release({"hardened": False})) if found.mandatory]
    assert levels(refusals) == {"pod-admitted": True}
    assert not any("exempt the release" in found.text for found in refusals)


def test_only_the_platforms_charts_may_not_open_a_node_port(preview):
    assert preview(release({"more": [NODE_PORT]})) == []
    assert levels(preview(release({"more": [NODE_PORT]}, "cert-manager"))) == {"chart-not-exposed": True}


def test_an_extra_object_is_reported_once(preview):
    (found,) = preview(release({"extraObjects": [ADMIN]}))
    assert found.text.startswith("values.extraObjects[0].roleRef.name")


def test_a_template_is_refused_only_while_it_cannot_be_rendered(preview):
    note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "{{ .Release.Name }}"}}
    templated = release({"extraObjects": [note]}, "cert-manager")
    assert preview(templated) == []
    assert levels(preview(templated, environment={})) == {"chart-extra-objects": True, "chart-at-hand": False}


@pytest.mark.parametrize(
    ("chart", "more", "refused"),
    [
        ("cert-manager", {}, True),
        ("cert-manager", {"late": UNKNOWN}, False),
        ("cert-manager", {"password": secret("hunter2")}, False),
        ("app", {}, False),
    ],
)
def test_a_failure_is_refused_only_when_it_is_certain(preview, chart, more, refused):
    (found,) = preview(release({"complaint": "this", **more}, chart))
    assert (found.policy, found.mandatory) == ("chart-renders", refused)
    assert "will not take this" in found.text


@pytest.mark.parametrize(
    "values", [{"complaint": secret("hunter2")}, secret({"complaint": ["hunter2", 4242]})]
)
def test_no_secret_reaches_helm(preview, values):
    (found,) = preview(release(values))
    assert "will not take" in found.text
    assert "hunter2" not in found.text
    assert "4242" not in found.text


@pytest.mark.parametrize("hidden", [UNKNOWN, secret("app:latest")])
def test_a_placeholder_is_not_judged_and_hides_nothing_else(preview, hidden):
    reported = preview(release({"picture": hidden, "almighty": True}))
    assert levels(reported) == {"pod-baseline-privileged": True, "pod-image-pinned": False}
    assert "so not judged" in str(reported)


def test_the_chart_is_rendered_for_the_stacks_own_kubernetes(preview):
    cluster = Sent("aws:eks/cluster:Cluster", "cluster", {"version": "1.29"})
    (found,) = preview(cluster, release({}), rules=["chart-renders"])
    assert "incompatible with Kubernetes v1.29" in found.text


def test_one_advisory_names_what_was_not_rendered(preview, tmp_path):
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare" / "values.yaml").touch()
    (found,) = preview(release({}), *(replace(release({}, name), name=name) for name in ("bare", "absent")))
    assert (found.policy, found.mandatory) == ("chart-at-hand", False)
    assert "of absent, bare were judged, since" in found.text
    (found,) = preview(release({}), environment={"CHARTS_DIR": str(tmp_path)})
    assert NO_HELM in found.text


def test_a_helm_that_does_not_run_refuses_nothing(preview, tmp_path):
    (tmp_path / "helm").write_text("#!/bin/sh\necho 'No version is set for helm' >&2; exit 126\n")
    (tmp_path / "helm").chmod(0o755)
    environment = dict.fromkeys(("PATH", "CHARTS_DIR"), str(tmp_path))
    assert levels(preview(release({}, "cert-manager"), environment=environment)) == {"chart-renders": False}


def test_a_local_chart_is_found_from_the_project_and_not_beside_a_repository(preview, tmp_path):
    small_chart(tmp_path / "charts" / "mine")
    local, pack = release({"almighty": True}, "./charts/mine"), tmp_path / "policies"
    assert levels(preview(local, folder=pack)) == {"pod-baseline-privileged": True}
    remote = local.edited({"repositoryOpts.repo": "https://charts.example.com"})
    assert levels(preview(remote, folder=pack)) == {"chart-at-hand": False}


def test_an_exemption_of_the_release_covers_its_objects(preview, tmp_path):
    (tmp_path / "exemptions").mkdir()
    entry = "{rule: pod-baseline-privileged, resource: release, reason: It drives a device.}"
    (tmp_path / "exemptions" / "test.yaml").write_text(f"exemptions: [{entry}]")
    assert levels(preview(release({"almighty": True}), folder=tmp_path)) == {"exemption-in-use": False}


def test_a_rule_says_how_it_counts_on_rendered_objects(preview):
    def owned(deployment):
        yield deployment["metadata.labels"].problem("names no owner. Add one.")

    for level, mandatory in ("advisory", False), ("mandatory", True):
        own = rule("apps/Deployment", in_charts=level)(owned)
        assert levels(preview(release({}), rules=[own])) == {"owned": mandatory}


@pytest.mark.parametrize("chart", BASELINE_VALUES)
def test_what_one_of_our_charts_renders_unasked_refuses_no_stack(tmp_path, chart):
    """As a new version might. The user's own values are still held to the rules."""
    small_chart(tmp_path / chart, NODE_PORT, *granted(None, grant("get create", "secrets")))
    environment = {"PATH": str(Path(helm_program()).parent), "CHARTS_DIR": str(tmp_path)}
    (ours,) = (each for each in as_sent(plan("prod")) if each.inputs.get("chart") == chart)
    found = levels(judge([ours], environment=environment))
    assert {"chart-not-exposed", "rbac-no-secret-reading", "rbac-no-takeover"} <= set(found)
    assert not any(found.values())
    edited = judge([ours.edited({"values.almighty": True})], environment=environment)
    assert [each.policy for each in edited if each.mandatory] == ["pod-baseline-privileged"]


def test_a_need_is_accepted_for_its_own_chart_and_object_only(preview):
    def reader(name):
        return {"more": granted(None, grant("list", "secrets"), name=name)}

    assert preview(release(reader("cert-manager-controller-issuers"), "cert-manager")) == []
    assert all(levels(preview(release(reader("mine"), "cert-manager"))).values())
    assert levels(preview(release(reader("cert-manager-controller-issuers"))))["rbac-no-secret-reading"]
    assert {name for need in ACCEPTED_FINDINGS for name in need.rules} <= set(RULES)


@pytest.mark.parametrize("stack", STACK_FILES)
def test_the_packs_plain_values_are_the_programs(stack):
    ours = {each.inputs["chart"]: each.inputs["values"] for each in plan(stack).of("Release")}
    assert ours.keys() & BASELINE_VALUES.keys()
    assert {chart: merged(ours[chart], BASELINE_VALUES.get(chart, {})) for chart in ours} == ours
