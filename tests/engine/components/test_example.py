import pytest
import yaml

from tests.support import manual
from tests.support.engine import CHECKOUT


def test_the_example_runs_one_component_on_the_users_own_provider(project):
    stack = project(
        source=CHECKOUT / "examples" / "temporal",
        stack="demo",
        pack_folder=CHECKOUT / "policies",
        secrets={"temporal-example:databasePassword": "hunter2"},
    )
    stack.up(pack=True).succeeded()
    state = stack.state()
    assert [r["type"] for r in state if r["type"].startswith("aws:")] == []
    objects = [r for r in state if r["type"].startswith("kubernetes:")]
    assert {r["provider"].split("::")[3] for r in objects} == {"cluster"}
    assert sum(r["type"].endswith(":Deployment") for r in objects) == 5
    assert stack.outputs()["temporal"]["address"].endswith(":7233")
    assert "hunter2" not in str(state)


@pytest.mark.slow
def test_the_example_adds_a_queue_a_role_and_a_chart_to_the_platform(project):
    stack = project(source=CHECKOUT / "examples" / "orders", stack="demo", pack_folder=CHECKOUT / "policies")
    up = stack.up(pack=True).succeeded()
    assert up.violations == []
    chart = next(each for each in stack.state() if each["type"].endswith(":Release"))
    assert chart["inputs"]["values"]["queueUrl"] == stack.outputs()["queueUrl"]
    before = up.one("PodIdentityAssociation"), up.one("NamespacePatch"), up.one("NodeGroup")
    assert {each.urn for each in before} <= set(chart["dependencies"])

    program = (stack.folder / "__main__.py").read_text()
    assert program.partition("\n\n")[2] in manual.blocks("guides/extend.md", "python")
    stack.write("__main__.py", program.replace("opts=platform.options(role),", ""))
    stack.preview().refused("must use an explicit provider")


@pytest.mark.slow
def test_the_example_worker_comes_up_after_its_connection_and_its_ca_rotates_in_three_steps(project):
    stack = project(source=CHECKOUT / "examples" / "worker", stack="demo", pack_folder=CHECKOUT / "policies")
    assert stack.preview(pack=True, unknown=True).succeeded().mandatory == []
    up = stack.up(pack=True).succeeded()
    assert [each.policy for each in up.violations if not each.policy.startswith("chart-")] == []
    worker = next(each for each in stack.state() if each["urn"].endswith("Deployment::worker"))
    before = up.one("Job", "connection-orders"), up.one("ServiceAccount", "orders_worker")
    assert {each.urn for each in before} <= set(worker["dependencies"])
    documented = yaml.safe_load(manual.block("guides/run-a-worker.md", "yaml", "volumes:"))
    assert documented.items() <= worker["inputs"]["spec"]["template"]["spec"].items()

    temporal = stack.config["temporal"]
    temporal["workerFrontend"] = {"ca": {"generation": 2}}
    stack.preview().refused("workerFrontend.ca.generation", "Deploy alsoTrust: 2 first")
    copying = {"temporal-connection-orders", "temporal-connection-keda", "keda"}
    for ca, copies in (
        ({"alsoTrust": 2}, True),
        ({"generation": 2, "alsoTrust": 1}, False),
        ({"generation": 2}, True),
    ):
        temporal["workerFrontend"] = {"ca": ca}
        changed = {each.name for each in stack.up().succeeded().changes}
        assert changed & copying == (copying if copies else set())


@pytest.mark.slow
def test_the_web_example_is_the_one_in_the_manual_and_a_new_host_leaves_the_old_records(project):
    stack = project(source=CHECKOUT / "examples" / "web", stack="demo", pack_folder=CHECKOUT / "policies")
    sample = yaml.safe_load(manual.block("guides/ship-a-service.md", "yaml", "hosts:"))
    assert sample["eks-platform:namespaces"] == stack.config["namespaces"]
    assert sample["eks-platform:cluster"]["access"] == stack.config["cluster"]["access"]

    assert stack.preview(pack=True, unknown=True).succeeded().mandatory == []
    up = stack.up(pack=True).succeeded()
    assert [each.policy for each in up.violations if not each.policy.startswith("chart-")] == []
    address = stack.outputs()["namespaces"]["shop"]["web"]["loadBalancerHostname"]
    assert up.one("Record", "shop_shop.example.com").inputs["aliases"][0]["name"] == address
    assert stack.preview(unknown=True).succeeded().changes == []

    stack.config["namespaces"]["shop"]["web"]["hosts"].append("www.example.com")
    changes = stack.up(pack=True).succeeded().changes
    assert {
        each.name: each.op for each in changes if each.type.endswith(":Record") and each.op != "update"
    } == {
        "shop_www.example.com": "create",
        "shop_validation_www.example.com": "create",
    }
