"""Each case runs in a new interpreter, where no package of an SDK has been loaded."""

import subprocess
import sys

from tests.support.engine import CHECKOUT

START = """
import sys
import pulumi_aws as aws
import components.platform.platform
from components.base.resources.sdk_packages import import_on_demand
from components.platform.preflight.preflight import LARGE_PACKAGES
"""
ON_DEMAND = START + "import_on_demand(*LARGE_PACKAGES)\n"


def printed(program):
    done = subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_resource_loads_its_own_module_and_not_its_neighbours():
    program = """
aws.ec2.NatGateway, aws.ec2.LaunchTemplateMetadataOptionsArgs, aws.ec2.outputs
print(*(f"pulumi_aws.ec2.{name}" in sys.modules for name in ("nat_gateway", "ami")))
print([package.__name__ for package in LARGE_PACKAGES if type(package) is type(sys)])
"""
    assert printed(ON_DEMAND + program) == ["True False", "[]"]


def test_every_name_means_what_it_does_in_the_whole_package():
    program = """
import importlib, pkgutil
for package in LARGE_PACKAGES:
    stems = [module.name for module in pkgutil.iter_modules(package.__path__)]
    # As after `from pulumi_aws.ec2.get_vpc import get_vpc`.
    modules = [importlib.import_module(f"{package.__name__}.{stem}") for stem in stems]
    resources = [name for module in modules for name in getattr(module, "__all__", ()) if "Args" not in name]
    own = [name for name in resources if name.lower() in {stem.replace("_", "").lower() for stem in stems}]
    early = {name: getattr(package, name) for name in (*stems, *own, *package._inputs.__all__)}
    assert type(package) is not type(sys)
    assert set(early) < set(dir(package))
    print(len(early), [name for name, value in early.items() if vars(package)[name] is not value])
"""
    lines = [line.split(" ", 1) for line in printed(ON_DEMAND + program)]
    assert [different for _, different in lines] == ["[]"] * len(lines)
    assert sum(int(compared) for compared, _ in lines) > 1000


def test_any_other_name_loads_the_whole_package():
    program = """
from pulumi_aws.rds import *
from pulumi_aws.ec2 import InstanceType, VpcArgs
print(InstanceType.T3_MICRO.value, VpcArgs.__module__, Proxy.__module__, hasattr(aws.iam, "Nothing"))
"""
    assert printed(ON_DEMAND + program) == ["t3.micro pulumi_aws.ec2.vpc pulumi_aws.rds.proxy False"]
