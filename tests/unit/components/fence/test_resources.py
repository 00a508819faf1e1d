"""Where the fence and Pod Security hold. tests/live/fence has what they refuse."""

import pytest

from cli.offline.outcome import Outcome
from cli.report.access import access_changes
from cli.report.overview import overview
from cli.report.report import Report
from cli.report.routes import PlanSnapshot
from components import (
    AccessEntry,
    AccessPolicy,
    Account,
    Allow,
    Cluster,
    ClusterAccess,
    ClusterSettings,
    Refusal,
)
from components.base.kubernetes.cel import long_list
from eks_platform_core.fence import ADMINS_GROUP, FENCED, NEEDS_POD_SECURITY, OPENED, read_long_list
from eks_platform_core.messages import Access
from tests.support.existing import STATED, Cleared, access_only, role
from tests.support.mocks import register
from tests.support.stacks import DEPLOYER, config_of, minimal, plan, plan_of
from tests.support.verdict import edited

from .stack import EDIT, VIEW, grant, group, levels, reachable, recorded

ACCOUNT = Account("111122223333", "eu-west-1")
NEWER = {"arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSNewerPolicy", "namespaces": ["a"]}
BASELINE = {"a": "baseline"}


@pytest.mark.parametrize(
    ("config", "fenced", "need_a_level", "labelled"),
    [
        (reachable(grant("a", "b-*")), {"a", "b-*"}, {"a", "b-*"}, BASELINE),
        (reachable(grant("a", policy="AmazonEKSClusterAdminPolicy")), {"a"}, {"a"}, BASELINE),
        (reachable({"principalArn": role("team"), "policies": [NEWER]}), {"a"}, {"a"}, BASELINE),
        (reachable(grant("a", policy="AmazonEKSSecretAdminPolicy")), {"a"}, set(), {}),
        (reachable(grant("a", policy=VIEW)), set(), set(), {}),
        (reachable(grant("a", grant="admin")), set(), set(), {}),
        (reachable(grant("temporal", "kube-system")), set(), set(), {}),
        (reachable(grant("kube-public")), {"kube-public"}, {"kube-public"}, {"kube-public": "baseline"}),
        (reachable(grant("kube-flannel")), {"kube-flannel"}, {"kube-flannel"}, {}),
        (
            reachable(grant("default", "b-*"), podSecurity={"default": "restricted", "b-1": "baseline"}),
            {"default", "b-*"},
            {"default", "b-*"},
            {"default": "restricted", "b-1": "baseline"},
        ),
        (
            reachable(groups=group("create", "pods", "default")),
            {"default"},
            {"default"},
            {"default": "baseline"},
        ),
        (reachable(groups=group("patch", "configmaps", "default")), {"default"}, set(), {}),
        (reachable(groups=group("list", "pods", "a")), set(), set(), BASELINE),
        (reachable(groups=group("create", "services")), {"group:team"}, set(), {}),
        (reachable() | {"namespaces": {"a": {}}}, {"a"}, set(), BASELINE),
    ],
)
def test_the_fence_and_the_level_follow_the_grant(config, fenced, need_a_level, labelled):
    registered = plan_of(config)
    assert recorded(registered, FENCED) == fenced
    assert recorded(registered, NEEDS_POD_SECURITY) == need_a_level
    assert levels(registered) == labelled


def test_a_right_to_write_comes_after_its_fence_and_an_admins_before():
    dev = plan("dev")
    fence = {each.urn for each in dev.of("ValidatingAdmissionPolicyBinding", "fence")}
    fence.add(dev.one("NamespacePatch", "orders").urn)
    assert len(fence) == 3
    for right in dev.one("AccessPolicyAssociation", "orders-team"), dev.one("RoleBinding", "orders/orders"):
        assert fence <= dev.waits_for(right)
    for name in "platform-admins", "deployer", "auditors":
        assert not fence & dev.waits_for(dev.one("AccessPolicyAssociation", name))


def test_only_admins_are_in_the_group_that_passes():
    members = [
        each.name for each in plan("dev").of("AccessEntry") if ADMINS_GROUP in each.inputs["kubernetesGroups"]
    ]
    assert sorted(name.split("-role-")[1] for name in members) == ["deployer", "platform-admins"]


def test_a_team_that_leaves_the_section_keeps_its_fence_and_level_while_it_has_a_grant():
    registered = plan_of(edited({"namespaces": None, "keda": None, "cluster.groups": None}))
    assert (recorded(registered, FENCED), levels(registered)) == ({"orders"}, {"orders": "baseline"})


def test_every_pod_of_a_team_has_a_policy():
    specs = [each.inputs["spec"] for each in plan("dev").of("NetworkPolicy", "orders")]
    assert {"podSelector": {}, "policyTypes": ["Ingress"]} in specs


def test_allow_reaches_each_place_where_its_entry_writes_and_no_other():
    entry = grant("a-*", kubernetesGroups=["team"], allow={"triggers": ["kafka"]})
    entry["policies"].append({"name": VIEW, "namespaces": ["c"]})
    config = reachable(entry, grant("d", name="other"), groups=group("create", "services", "b"))
    assert recorded(plan_of(config), OPENED) == {"a-* triggers kafka", "b triggers kafka"}


def test_allow_brings_the_controller_and_the_tags_owner():
    balanced = plan_of(reachable(grant("a", allow={"loadBalancers": ["internal"]})))
    values = balanced.one("Release", "load-balancer-controller").inputs["values"]
    assert values["disableIngressClassAnnotation"] is values["disableIngressGroupNameAnnotation"] is True
    assert plan_of(reachable(grant("a"))).of("Release") == []
    on_the_tailnet = edited(
        {"namespaces.orders.allow.tailnet": {"hostnames": ["orders-*"], "tags": ["tag:orders"]}}
    )
    assert "tag:orders" in str(plan_of(on_the_tailnet).exported["tailscale"])


def test_the_report_shows_what_is_opened_under_access():
    def side(config):
        return PlanSnapshot([], Outcome(0, messages=plan_of(config).messages).sent(Access))

    before = reachable(grant("a-*", allow={"networkPolicies": True}))
    after = reachable(grant("a-*", allow={"systemPriority": True, "tailnet": {"hostnames": ["a-*"]}}))
    before, after = side(before), side(after)
    assert [(each.verb, each.who, each.what) for each in access_changes(before, after)] == [
        (verb, "anyone with write access to namespace a-*", f"the admission policy exception allow.{what}")
        for verb, what in (
            ("gains", "systemPriority: true"),
            ("gains", "tailnet.hostnames: a-*"),
            ("loses", "networkPolicies: true"),
        )
    ]
    first = Report("dev", outcome=Outcome(0, messages=after.messages))
    assert overview(first)["Admission policy exceptions"] == [
        "anyone with write access to namespace a-*: allow.systemPriority: true, allow.tailnet.hostnames: a-*"
    ]


def in_python(*namespaces, **more):
    policies = [AccessPolicy(name=EDIT, namespaces=namespaces)]
    return lambda platform: platform.cluster.grant(role("code"), policies=policies, **more)


def test_a_grant_in_python_gets_a_fence_only_for_what_has_none():
    config = reachable(grant("a-*"))
    more = plan_of(config, then=in_python("a-1", "b"))
    assert len(more.of("ValidatingAdmissionPolicy")) == 4
    assert levels(more) == {"a-1": "baseline", "b": "baseline"}
    second = more.one("ValidatingAdmissionPolicyBinding", "pods/111122223333-role-code")
    assert second.urn in more.waits_for(more.one("AccessPolicyAssociation", "code"))
    assert len(plan_of(config, then=in_python("a-*")).of("ValidatingAdmissionPolicy")) == 2


@pytest.mark.parametrize("place", ["a-1", "a-*", "a*"])
def test_it_cannot_open_what_is_fenced_already(place):
    opening = in_python(place, allow=Allow(node_ports=True))
    with pytest.raises(Refusal, match='allow = "a-\\*": is fenced already'):
        plan_of(reachable(grant("a-*")), then=opening)
    assert plan_of(reachable(grant("a-*", allow={"nodePorts": True})), then=opening).one(
        "AccessEntry", "code"
    )


def test_its_allow_is_checked_too():
    posing = in_python("b", allow=Allow.parse({"tailnet": {"hostnames": ["tailscale-*"]}}))
    Cleared(config_of("dev"), then=posing).refused("allow.tailnet.hostnames[0]", "tailscale-operator")
    balanced = in_python("b", allow=Allow(load_balancers=("internal",)))
    assert "Call load_balancer_controller()" in Cleared(reachable(), then=balanced).accepted().warned
    assert "load_balancer_controller" not in Cleared(config_of("dev"), then=balanced).accepted().warned


def test_with_no_route_such_a_grant_is_refused_and_aws_only_defers_it():
    entry = grant("a")
    entry["policies"].append({"name": VIEW})
    Cleared(minimal(access=[entry])).refused(
        'cluster.access[0].policies = ["a"]', "publicAccessCidrs", "awsOnly"
    )
    Cleared(minimal(), then=in_python("a")).refused("no route is stated")
    first = Cleared(minimal(access=[entry]) | {"awsOnly": True}, then=in_python("b")).accepted()
    assert "leaves out the access policies that write" in first.warned
    assert [each.name.rpartition("/")[2] for each in first.plan.of("AccessPolicyAssociation", "team")] == [
        VIEW
    ]
    assert first.plan.of("AccessPolicyAssociation", "code") == []
    Cleared(minimal(access=[grant("a", policy=VIEW)])).accepted()


def test_the_components_alone_refuse_what_they_cannot_fence():
    settings = ClusterSettings(
        version="1.36", deployer_role_arn=DEPLOYER, access=[AccessEntry.parse(grant("a"))]
    )
    with pytest.raises(Refusal, match="no route is stated"):
        register(
            lambda: Cluster("a", settings, account=ACCOUNT, vpc_id="vpc-0a", private_subnet_ids=["a", "b"])
        )
    entries = [AccessEntry.parse(grant("a", allow={"nodePorts": True}))]
    with pytest.raises(Refusal, match="ClusterAccess makes none"):
        register(lambda: ClusterAccess("a", cluster_name="a", account=ACCOUNT, entries=entries))


def test_on_an_existing_cluster_only_the_teams_are_fenced_and_labelled():
    entry = grant("default", "a*", allow={"nodePorts": True})
    run = Cleared(
        access_only(existing=STATED, access=[entry]) | {"namespaces": {"a1": {}, "b": {}}}
    ).accepted()
    assert recorded(run.plan, FENCED) == {"a1", "b"} == set(levels(run.plan))
    assert (recorded(run.plan, OPENED), recorded(run.plan, NEEDS_POD_SECURITY)) == (
        {"a1 nodePorts true"},
        set(),
    )
    assert 'cluster.access = ["a*", "default"]: can be written in with no fence' in run.warned
    assert run.plan.one("AccessEntry", "deployer").inputs["kubernetesGroups"] == [ADMINS_GROUP]


def test_on_an_existing_cluster_no_level_is_set_where_an_addon_of_aws_may_run():
    Cleared(access_only(groups=group("get", "pods", "amazon-cloudwatch"))).refused("belongs to the platform")
    Cleared(access_only(existing=STATED) | {"namespaces": {"amazon-guardduty": {}}}).refused("an add-on")
    Cleared(access_only(groups=group("get", "pods", "external-dns", "amazon-orders"))).accepted()


def test_with_no_team_it_gets_a_warning_and_no_object_or_group():
    run = Cleared(access_only(access=[grant("a")]), then=in_python("b")).accepted()
    assert [each.urn for each in run.plan if "kubernetes" in each.type] == []
    assert all(f'["{name}"]: can be written in with no fence' in run.warned for name in "ab")
    assert run.plan.one("AccessEntry", "deployer").inputs["kubernetesGroups"] == []


def test_a_long_list_is_split_and_reads_back_whole():
    items = {f'{index}\t"é\\🙂"\n{"x" * 90}' for index in range(3000)}
    variables = long_list("rows", items)
    assert max(len(each["expression"]) for each in variables) < 100_000 < len(str(variables))
    assert set(read_long_list("rows", variables)) == items


def test_a_policy_that_the_api_server_would_not_take_is_refused():
    config = config_of("dev")
    metadata = {"serverAddress": "http://a.b:9090", "threshold": "1", "query": "up or " * 20_000}
    config["keda"]["scaledObjects"][0]["triggers"]["rate"] = {"type": "prometheus", "metadata": metadata}
    wide = grant(
        *(f"namespace-{index}-*" for index in range(3000)), allow={"consulServices": list("abcdefghijkl")}
    )
    for each in config, reachable(wide):
        with pytest.raises(Refusal, match="eks-platform-fence: would be too large for the API server"):
            plan_of(each)
