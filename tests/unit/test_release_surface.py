"""What the release let a user write still works. tests/engine/components/test_upgrade.py has the outputs."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.engine import CHECKOUT
from tests.support.release import released

VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
# One of each kind, so that a part which came out empty cannot pass.
EXAMPLES = {
    "python": "components.Cluster.grant_admin",
    "keys": "config.eks-platform:consul.ui.mode=stepdown",
    "flags": "preview --format markdown",
    "report_fields": "resources.dependencies",
    "rules": "access-scope",
}
# No page of the release shows these members, or Platform's constructor, so they were free to change.
UNDOCUMENTED = (
    r"policies\.rule\.Options\.cis|components\.(Platform|Placement\.(on|problems)|Running.*"
    r"|\w+\.(addresses_in|conflicts|policy_problems|salvaged|untainted_nodes|workloads))"
)
# CHANGELOG.md has the step for each.
WITHDRAWN = {
    "keys": {
        f"config.eks-platform:keda.{kind}.triggers.type={name}"
        for kind in ("scaledObjects", "scaledJobs")
        for name in ("mongodb", "mysql")
    }
}


def surface(folder, release):
    script = CHECKOUT / "tests" / "support" / "surface.py"
    return json.loads(subprocess.check_output([sys.executable, script, release], cwd=folder))


def broken_calls(old, new):
    """The parameters for whose sake a call that fits `old` would not fit `new`."""
    before, after = ({each["name"]: each for each in signature} for signature in (old, new))
    for place, was in enumerate(old):
        now = after.get(was["name"])
        by_position = was["kind"] == "POSITIONAL_OR_KEYWORD"
        if now is None or (by_position and (now["kind"], new.index(now)) != (was["kind"], place)):
            yield was["name"]
    for name, now in after.items():
        if now["required"] and now["kind"] not in VARIADIC and not before.get(name, {}).get("required"):
            yield name


def test_nothing_that_the_release_offered_is_gone(tmp_path):
    release = released(tmp_path)
    old, new = surface(release, release), surface(CHECKOUT, release)
    assert {"components.bootstrap.program.main", "components.Client"} <= set(old["python"])
    old["python"] = {
        name: call for name, call in old["python"].items() if not re.fullmatch(UNDOCUMENTED, name)
    }
    for part, example in EXAMPLES.items():
        assert example in old[part]
        assert set(old[part]) - set(new[part]) == WITHDRAWN.get(part, set()), part
    calls = {name: signature for name, signature in old["python"].items() if signature}
    broken = {name: list(broken_calls(calls[name], new["python"][name] or [])) for name in calls}
    assert {name: parameters for name, parameters in broken.items() if parameters} == {}


def parameter(name, required=True, kind="POSITIONAL_OR_KEYWORD"):
    return {"name": name, "required": required, "kind": kind}


@pytest.mark.parametrize(
    ("new", "broken"),
    [
        ([parameter("a"), parameter("b", False), parameter("c", False)], []),
        ([parameter("a")], ["b"]),
        ([parameter("a"), parameter("b")], ["b"]),
        ([parameter("a"), parameter("c", False), parameter("b", False)], ["b"]),
        ([parameter("a"), parameter("b", False, "KEYWORD_ONLY")], ["b"]),
        ([parameter("a"), parameter("b", False), parameter("c", True, "KEYWORD_ONLY")], ["c"]),
    ],
)
def test_control_each_way_to_break_a_call_is_found(new, broken):
    assert list(broken_calls([parameter("a"), parameter("b", False)], new)) == broken
