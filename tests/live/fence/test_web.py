"""What a team may put on its own load balancer, tried on a real API server."""

import pytest

from tests.live.apiserver import apiserver
from tests.live.charts import documents
from tests.live.kubernetes.manifests import pods
from tests.live.processes import wait_until
from tests.support.engine import CHECKOUT, stack_config
from tests.support.stacks import plan_of

from .attempts import ALB, collection, ingress, service
from .world import (
    RBAC,
    Caller,
    add_namespace,
    authorise_writers,
    deploy,
    wait_for_the_fence,
    writer,
)

CLASS = "eks-platform-shop"
OLD_CLASS = "kubernetes.io/ingress.class"
BACKEND = {"service": {"name": "web", "port": {"number": 80}}}
KINDS = ("ServiceAccount", "ConfigMap", "IngressClass", "Ingress")
EXAMPLE = CHECKOUT / "examples" / "web"
# Annotations of the controller that say who gets in, or reach beyond the team's own pods, and a near miss.
UNSAFE = """actions.web auth-type certificate-arn conditions.web create-acm-cert enable-frontend-nlb
    group.name inbound-cidrs ip-address-type listen-ports listener-attributes.HTTPS-443
    load-balancer-attributes load-balancer-name manage-backend-security-group-rules multi-cluster-target-group
    mutual-authentication scheme security-group-prefix-lists security-groups ssl-policy ssl-redirect subnets
    tags target-type waf-acl-id wafv2-acl-arn wafv2-acl-name healthcheck-path.more""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def plan():
    """The example, with a wildcard, a second class and two more teams."""
    config = stack_config("demo", EXAMPLE)
    teams = config["namespaces"]
    teams["shop-two"] = {"web": teams["shop"]["web"] | {"hosts": ["two.example.com"]}}
    teams["shop"]["web"]["hosts"].append("*.shop.example.com")
    teams["shop"]["allow"], teams["plain"] = {"ingressClasses": ["nginx"]}, {}
    return plan_of(config)


@pytest.fixture(scope="module")
def server(tmp_path_factory, plan):
    """The team has an Ingress for a host that it has lost since, and one of another class."""
    with apiserver(tmp_path_factory.mktemp("web")) as server:
        authorise_writers(server)
        add_namespace(server, "shop")
        before = {
            "lost": ingress(CLASS, host="lost.example.com"),
            "nginx": ingress("nginx", {f"{ALB}listen-ports": '[{"HTTP": 81}]'}),
            "foreign": ingress("nginx", host="two.example.com"),
        }
        for name, manifest in before.items():
            assert writer(server, "team").create(manifest, "shop", name, stored=True) == ""
        deploy(server, plan, *KINDS)
        wait_for_the_fence(server, "shop-two")
        yield server


def ours(server):
    names = (each["metadata"]["name"] for each in server.get("ingresses", namespace="shop"))
    return next(name for name in names if name.startswith("eks-platform-"))


def with_path(**fields):
    manifest = ingress(CLASS)
    manifest["spec"]["rules"][0]["http"]["paths"][0] |= fields
    return manifest


@pytest.fixture(scope="module")
def team(server):
    return writer(server, "team")


def test_the_examples_manifests_and_its_pod_are_admitted(server, team, plan):
    manifests = documents((EXAMPLE / "shop.yaml").read_text())
    assert server.send("create", manifests, "--dry-run=server").stderr == ""
    [pod] = pods(manifests)
    assert [team.create(each, "shop") for each in (*manifests, pod)] == [""] * 4
    [volume] = pod["spec"]["volumes"]
    assert (
        plan.one("SecretProviderClass").inputs["metadata"]["name"]
        in volume["csi"]["volumeAttributes"].values()
    )


@pytest.mark.parametrize(
    "manifest",
    [
        ingress(CLASS),
        ingress(CLASS, host="api.shop.example.com"),
        ingress(CLASS, host="*.shop.example.com"),
        ingress(CLASS, tls=[{"hosts": ["shop.example.com"], "secretName": "unused"}]),
        ingress(CLASS, {f"{ALB}healthcheck-path": "/a=b", f"{ALB}target-type": "ip", "example.com/a": "b"}),
        service({f"{ALB}healthcheck-path": "/healthz"}),
        with_path(path="/*", pathType="ImplementationSpecific"),
        with_path(path=None, pathType="ImplementationSpecific"),
    ],
)
def test_an_ordinary_manifest_is_admitted(team, manifest):
    assert team.create(manifest, "shop") == ""


@pytest.mark.parametrize(
    "manifest",
    [
        *(ingress(CLASS, host=host) for host in ("two.example.com", "*.example.com", "a.b.shop.example.com")),
        *(ingress(CLASS, host=host) for host in ("ashop.example.com", "localhost", "")),
        ingress(CLASS, defaultBackend=BACKEND),
        ingress(CLASS, tls=[{"hosts": ["two.example.com"]}]),
    ],
)
def test_a_host_that_is_not_the_teams_is_refused(team, manifest):
    assert "web.hosts" in team.create(manifest, "shop")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("backend-protocol", "HTTPS", "https"),
        ("backend-protocol-version", "GRPC", "HTTP/2"),
        ("group.order", "-1000", "5000"),
        ("healthcheck-interval-seconds", "15", "10s"),
        ("healthcheck-interval-seconds", "300", "03"),
        ("healthcheck-path", "/", "healthz"),
        ("healthcheck-port", "8081", "nope"),
        ("healthcheck-port", "traffic-port", "99999"),
        ("healthcheck-timeout-seconds", "14", "121"),
        ("healthy-threshold-count", "10", "1"),
        ("success-codes", "200-399", "600"),
        (
            "target-group-attributes",
            "stickiness.enabled=true, deregistration_delay.timeout_seconds=30\n",
            "x",
        ),
    ],
)
def test_a_value_that_would_stop_the_controller_is_refused(team, name, good, bad):
    assert team.create(ingress(CLASS, {ALB + name: good}), "shop") == ""
    assert f"{name} (" in team.create(ingress(CLASS, {ALB + name: bad}), "shop")


@pytest.mark.parametrize(
    "fields", [{"path": "/a*"}, {"backend": {"resource": {"kind": "Bucket", "name": "a"}}}]
)
def test_a_path_that_would_stop_the_controller_is_refused(team, fields):
    assert "The controller cannot apply one" in team.create(with_path(**fields), "shop")


def test_a_health_check_must_time_out_before_the_next_one(team):
    timeout, interval = {f"{ALB}healthcheck-timeout-seconds": "30"}, f"{ALB}healthcheck-interval-seconds"
    assert team.create(ingress(CLASS, timeout | {interval: "31"}), "shop") == ""
    assert "must be below" in team.create(ingress(CLASS, timeout), "shop")
    assert "must be below" in team.create(service({interval: "5"}), "shop-two")


@pytest.mark.parametrize("name", UNSAFE)
def test_an_annotation_that_could_change_who_gets_in_is_refused(team, name):
    annotations = {ALB + name: "instance"}
    assert "The stack file sets up this load balancer" in team.create(ingress(CLASS, annotations), "shop")
    assert f"Remove or correct {ALB}{name}. " in team.create(service(annotations), "shop-two")


@pytest.mark.parametrize(
    ("manifest", "home"),
    [
        (ingress(CLASS), "shop-two"),
        (ingress("eks-platform-plain"), "plain"),
        (ingress(), "shop"),
        (ingress(None, {OLD_CLASS: CLASS}), "shop"),
        (ingress(CLASS, {OLD_CLASS: CLASS}), "shop"),
    ],
)
def test_a_team_has_only_its_own_class_and_cannot_skip_its_parameters(team, manifest, home):
    answer = team.create(manifest, home)
    assert "needs a class that is allowed here" in answer
    assert (f"Set spec.ingressClassName: eks-platform-{home}," in answer) is (home != "plain")


def test_a_team_with_no_web_gets_no_annotation_on_a_service(team):
    assert "allow.ingressClasses" in team.create(service({f"{ALB}healthcheck-path": "/"}), "plain")


def test_what_exists_can_be_edited_but_does_not_bring_along_what_another_class_let_in(team):
    assert team.patch(ingress(), "shop", "lost", {"metadata": {"labels": {"a": "b"}}}) == ""
    assert team.delete(ingress(), "shop", "lost") == ""
    switched = {"spec": {"ingressClassName": CLASS}}
    assert "only these annotations" in team.patch(ingress(), "shop", "nginx", switched)
    assert "web.hosts" in team.patch(ingress(), "shop", "foreign", switched)


@pytest.mark.parametrize("value", ["alb", "nginx", ""])
def test_the_old_annotation_cannot_be_added_later(team, value):
    """Kubernetes compares it with the class only on creation."""
    answer = team.patch(ingress(), "shop", "lost", {"metadata": {"annotations": {OLD_CLASS: value}}})
    assert f"spec.ingressClassName: {CLASS}" in answer


def test_the_platforms_ingress_is_not_the_teams_to_change(server, team):
    label = {"metadata": {"labels": {"a": "b"}}}
    for answer in (
        team.patch(ingress(), "shop", ours(server), label),
        team.delete(ingress(), "shop", ours(server)),
        team.call("DELETE", f"{collection(ingress(), 'shop')}?dryRun=All"),
        team.create(ingress(CLASS), "shop", "eks-platform-mine"),
    ):
        assert "is the platform's" in answer
    assert Caller(server, None).patch(ingress(), "shop", ours(server), label) == ""


def test_a_controller_of_the_users_own_may_finalize_it(server):
    controller = writer(server, "system:serviceaccount:ingress:controller")
    finalizer = {"metadata": {"finalizers": [f"group.ingress.k8s.aws/{CLASS}"]}}
    assert "is the platform's" in controller.patch(ingress(), "shop", ours(server), finalizer)
    rule = {"apiGroups": ["elbv2.k8s.aws"], "resources": ["targetgroupbindings/status"], "verbs": ["patch"]}
    server.apply(
        [{"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": {"name": "own"}, "rules": [rule]}]
    )
    server.kubectl("create", "clusterrolebinding", "own", "--clusterrole=own", f"--user={controller.user}")
    wait_until(lambda: controller.patch(ingress(), "shop", ours(server), finalizer) == "", "its rights")


def test_not_even_an_admin_removes_the_load_balancer_from_under_an_ingress(server, team):
    """`shop` has Ingresses of its own all along, which are no obstacle in another namespace."""
    admin, classes = Caller(server, None), "/apis/networking.k8s.io/v1/ingressclasses"

    def refusals():
        class_refusal = admin.call("DELETE", f"{classes}/eks-platform-shop-two?dryRun=All")
        config_map = "/api/v1/namespaces/shop-two/configmaps/eks-platform-web?dryRun=All"
        return [admin.call("DELETE", config_map), class_refusal]

    assert refusals() == ["", ""]
    manifest = ingress("eks-platform-shop-two", host="two.example.com")
    assert team.create(manifest, "shop-two", "site", stored=True) == ""
    wait_until(lambda: all(refusals()), "the refusals")
    server.kubectl(*refusals()[0].rpartition("kubectl ")[2].split())
    wait_until(lambda: not any(refusals()), "the printed command to help")


def test_an_admin_can_still_delete_the_namespace(server):
    server.kubectl("delete", "namespace", "shop", "--timeout=120s")
    assert server.get("ingresses", namespace="shop") == []
