import shutil

import pytest

from tests.support import stacks
from tests.support.engine import CHECKOUT, MAY_BE_DEPLOYED, Stack

from . import tofu as opentofu


@pytest.fixture(scope="session")
def tofu(tmp_path_factory):
    with opentofu.tofu(tmp_path_factory.mktemp("tofu")) as started:
        yield started


@pytest.fixture(scope="session")
def registered(tmp_path_factory):
    """`{(stack, type, name): (type, inputs)}`. From the engine, as mocks miss the children of pulumi-eks."""
    projects = {
        name: Stack(
            tmp_path_factory.mktemp(name), config=stacks.config_of(name), stack=name, env=MAY_BE_DEPLOYED
        )
        for name in stacks.STACK_FILES
    }
    root = tmp_path_factory.mktemp("bootstrap")
    projects["bootstrap"] = Stack(root, source=CHECKOUT / "bootstrap", stack="prod", fill_secrets=False)
    for package in ("bootstrap", "components"):
        shutil.copytree(CHECKOUT / package, root / package)
    return {
        (name, resource.type, resource.name): (resource.type, resource.inputs)
        for name, project in projects.items()
        for resource in project.preview().succeeded().resources
        if resource.type.startswith("aws:")
    }
