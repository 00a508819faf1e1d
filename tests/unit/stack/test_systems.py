"""Each place that a new system must be named in. CONTRIBUTING.md has the steps."""

import typing
from pathlib import Path

import components
from components.settings import WORKLOADS
from components.systems import SYSTEMS, Systems
from tests.support.stacks import config_of, plan


def test_every_folder_with_an_install_is_a_section_a_system_and_an_attribute():
    folders = sorted(path.parent.name for path in Path(components.__file__).parent.glob("*/install.py"))
    assert sorted(WORKLOADS) == folders, "Add the field to PlatformSettings."
    assert sorted(system.key for system in SYSTEMS) == folders, "Add it to SYSTEMS."
    assert sorted(typing.get_type_hints(Systems)) == folders, "Add it to Systems."


def test_every_system_is_in_the_stack_with_everything_and_builds_what_it_declares():
    registered = plan("everything")
    namespaces = {each.inputs["metadata"]["name"] for each in registered.of("Namespace")}
    for key, section in WORKLOADS.items():
        assert key.replace("_", "").lower() in map(str.lower, config_of("everything")), key
        assert section.home_namespace in namespaces
        declared, _ = typing.get_args(typing.get_type_hints(Systems)[key])
        assert isinstance(getattr(registered.platform, key), declared)
        assert [r for r in registered if r.name == key and r.type.startswith(f"eks-platform:{key}:")], key
