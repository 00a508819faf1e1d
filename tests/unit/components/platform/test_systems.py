"""Each place that a new system must be named in. CONTRIBUTING.md has the steps."""

from components.cert_manager.settings import CERT_MANAGER_NAMESPACE
from components.load_balancer.settings import NAMESPACE as CONTROLLER_NAMESPACE
from components.platform.settings.sections import SYSTEM_SETTINGS
from eks_platform_core.namespaces import PLATFORM_NAMESPACES
from tests.support.engine import CHECKOUT
from tests.support.stacks import config_of, plan, stack_of


def test_every_folder_with_a_system_is_a_section():
    folders = {path.parent.name for path in CHECKOUT.glob("components/*/system.py")}
    assert set(SYSTEM_SETTINGS) == folders, "Add its field to Sections."


def test_every_systems_namespace_is_the_platforms():
    homes = {section.home_namespace for section in SYSTEM_SETTINGS.values()}
    assert {*homes, CERT_MANAGER_NAMESPACE, CONTROLLER_NAMESPACE} == PLATFORM_NAMESPACES


def test_every_system_is_in_the_stack_with_everything():
    assert stack_of(config_of("everything")).settings.systems.keys() == SYSTEM_SETTINGS.keys()


def test_every_system_builds_what_it_declares():
    registered = plan("everything")
    namespaces = {namespace.inputs["metadata"]["name"] for namespace in registered.of("Namespace")}
    for key, section in SYSTEM_SETTINGS.items():
        assert section.home_namespace in namespaces
        assert getattr(registered.platform, key).pulumi_resource_name == key, f"Call its component {key}."
        assert [r for r in registered if r.name == key and r.type.startswith(f"eks-platform:{key}:")], key
