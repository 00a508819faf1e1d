"""An update that our policy pack does not watch is refused."""

import subprocess
import sys

import pytest

from eks_platform_core.messages import POLICY_PACK
from tests.support.engine import CHECKOUT
from tests.support.stacks import minimal

AS_A_USER = {POLICY_PACK: ""}
"""The other tests run with the pack optional."""
OTHER_PACK = """
from pulumi_policy import EnforcementLevel, PolicyPack, StackValidationPolicy

PolicyPack("other", [StackValidationPolicy("none", "None.", lambda *_: None)], EnforcementLevel.ADVISORY)
"""


def created(stack):
    return [each["type"] for each in stack.state() if each["type"] != "pulumi:pulumi:Stack"]


def test_a_bare_up_is_refused_before_its_first_resource_and_runs_under_the_pack(project):
    stack = project(config=minimal(), env=AS_A_USER)
    assert stack.preview(pack=True).succeeded().warnings == []
    stack.up().refused("eks-platform:policyPack", "Add --policy-pack policies")
    assert created(stack) == []
    assert stack.up(pack=True).succeeded().warnings == []


@pytest.mark.slow
def test_a_bare_preview_warns_and_another_pack_does_not_count(project):
    stack = project(config=minimal(), env=AS_A_USER)
    [warning] = stack.preview().succeeded().warnings
    assert "An update without it is refused" in warning
    stack.write("other/PulumiPolicy.yaml", (stack.folder / "policies/PulumiPolicy.yaml").read_text())
    stack.write("other/__main__.py", OTHER_PACK)
    stack.up(flags=["--policy-pack=other"]).refused("does not watch this run")
    stack.config["policyPack"] = "optional"
    assert stack.up().succeeded().warnings == []


def test_only_a_living_pack_of_the_same_engine_counts(tmp_path):
    def python(code, *arguments):
        command = [sys.executable, "-c", f"from eks_platform_core import pack_lock; {code}", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=CHECKOUT, env={"PULUMI_HOME": str(tmp_path)}, **pipes)

    def is_watched(port):
        program = python("print(pack_lock.is_held())", "--monitor", "127.0.0.1:4000", "--engine", port)
        return program.communicate()[0].strip()

    with python("pack_lock.hold(); print(flush=True); input()", "127.0.0.1:4000", ".") as pack:
        pack.stdout.readline()
        assert (is_watched("127.0.0.1:4000"), is_watched("127.0.0.1:4001")) == ("True", "False")
        pack.kill()
    assert is_watched("127.0.0.1:4000") == "False"
