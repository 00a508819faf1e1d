"""Our check of the dynamic config, against the server's own validator."""

import subprocess

import pytest
import yaml

from components import versions
from components.base.problems import only_errors
from components.temporal.dynamic_config import _CONSTRAINTS, _TASK_TYPES, KEYS_VERSION, known_keys
from components.temporal.settings import TemporalSettings
from tests.live.processes import STAY_LOCAL
from tests.live.tools import tool

VALUES = [1, 0, 1.5, True, "true", "30s", "1d", "5", "text", {"a": 1}, [1]]
CONSTRAINTS = [
    *({name: value} for name in _CONSTRAINTS for value in ("orders", 1, 0, True)),
    *({"taskType": name} for name in ("Workflow", "workflow", "Nexus", "TASK_QUEUE_TYPE_ACTIVITY")),
    *({"historyTaskType": name} for name in sorted(_TASK_TYPES)),
    {"NAMESPACE": "orders"},
    {"taskQueue": "orders"},
]
EXAMPLES = {"bool": True, "int": 1, "float": 1.5, "duration": "1s", "string": "a", "map": {}}


def theirs(config, folder):
    """The first lines of its errors, and of its warnings."""
    (folder / "dynamic.yaml").write_text(yaml.safe_dump(config))
    command = [tool("temporal-server"), "validate-dynamic-config", folder / "dynamic.yaml"]
    lines = subprocess.run(command, env=STAY_LOCAL, capture_output=True, text=True).stdout.splitlines()
    return [[line for line in lines if line.strip().startswith(kind)] for kind in ("error", "warning")]


def ours(config):
    _, found = TemporalSettings.examine({"frontend": {"enabled": False}, "dynamicConfig": config})
    return only_errors(found), [each for each in found if not only_errors([each])]


def test_the_table_is_of_the_pinned_version():
    assert versions.TEMPORAL.startswith(f"{KEYS_VERSION}.")


def test_the_server_knows_every_key_with_its_type_and_scope(tmp_path):
    heeded = {"shardID": 1, "historyTaskType": "UserTimer", "taskType": "Activity"}
    config = {}
    for name, scope, kind in known_keys().values():
        scoped = {
            each: heeded.get(each, "a")
            for each, (_, scopes) in _CONSTRAINTS.items()
            if scope in scopes.split()
        }
        if kind != "any":
            config[name] = [{"value": EXAMPLES[kind], "constraints": scoped}]
    assert len(config) > 550
    assert theirs(config, tmp_path) == [[], []]
    assert len(theirs({"frontend.namespaceRSP": [{"value": 1}]}, tmp_path)[1]) == 1


@pytest.mark.parametrize("kind", EXAMPLES)
def test_we_warn_of_the_values_that_the_server_ignores(tmp_path, kind):
    key = next(name for name, _, its_kind in known_keys().values() if its_kind == kind)
    for value in VALUES:
        config = {key: [{"value": value}]}
        errors, warnings = map(bool, theirs(config, tmp_path))
        is_refused = errors or (warnings and value is True and kind in ("int", "float", "duration"))
        assert list(map(bool, ours(config))) == [is_refused, warnings and not is_refused], value


@pytest.mark.parametrize("key", ["frontend.rps", "matching.numTaskqueueWritePartitions"])
def test_we_refuse_the_constraints_that_stop_the_server_and_warn_of_those_it_ignores(tmp_path, key):
    for constraints in CONSTRAINTS:
        config = {key: [{"value": 1, "constraints": constraints}]}
        (refused, warned), (errors, warnings) = ours(config), theirs(config, tmp_path)
        assert bool(refused) == bool(errors), constraints
        assert errors or bool(warned) == bool(warnings), constraints
