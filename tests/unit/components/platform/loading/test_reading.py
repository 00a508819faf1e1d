import copy
import random
import subprocess
import sys

import jsonschema
import pytest
import yaml

from components.base.problems import Refusal
from components.platform.loading import reference
from tests.support.stacks import DEPLOYER, STACK_FILES, config_of, minimal, stack_of


def test_a_file_as_people_type_it_gives_the_same_settings():
    clean = minimal(
        publicAccessCidrs=["203.0.113.0/24"], nodeGroups={"a": {"minSize": 3, "labels": {"x": "true"}}}
    )
    clean |= {"keda": {}, "tailscale": {"loginServer": "https://login.example.com"}}
    typed = minimal(
        version=1.36,
        deployerRoleArn=f" {DEPLOYER} ",
        authenticationMode=" API ",
        publicAccessCidrs=[" 203.0.113.0/24"],
        access=None,
        privateAccess="",
        nodeGroups={"a": {"minSize": "3", "labels": {"x": True}}},
    )
    typed |= {"accountId": " 111122223333 ", "network": "", "keda": ""}
    typed |= {"tailscale": {"loginServer": "https://login.example.com/ "}}
    assert stack_of(typed).settings.model_dump() == stack_of(clean).settings.model_dump()


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [path][: len(path)] + [place for key, item in children for place in places(item, (*path, key))]


EVERYTHING = config_of("everything")
JUNK = [None, "", " ", "x", "a\nb", "[", "https://[", -1, 0, 1.5, True, [], [None], [[]], {}, {"x": None}]


def test_junk_anywhere_is_accepted_or_refused_but_never_crashes():
    chance = random.Random(0)
    everywhere = places(EVERYTHING)
    verdicts = {
        accepts([(chance.choice(everywhere), chance.choice(JUNK)) for _ in range(1 + number % 3)])
        for number in range(400)
    }
    assert verdicts == {True, False}


def accepts(edits):
    config = copy.deepcopy(EVERYTHING)
    for (*parents, key), junk in sorted(edits, key=lambda edit: -len(edit[0])):
        holder = config
        for step in parents:
            holder = holder[step]
        holder[key] = junk
    try:
        stack_of(config)
    except Refusal:
        return False
    return True


def test_reading_settings_loads_no_provider_sdk():
    code = (
        "import sys, components.program, components.platform.loading.stack\n"
        "print([module for module in sys.modules if module.startswith('pulumi_')])"
    )
    root = STACK_FILES["dev"].parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip() == "[]"


def test_the_generated_files_are_current():
    for file, text in reference.generated_files().items():
        assert file.read_text() == text, "Run make docs."


@pytest.mark.parametrize("name", STACK_FILES)
def test_the_schema_accepts_our_stack_files_and_refuses_a_typo(name):
    document = yaml.safe_load(STACK_FILES[name].read_text())
    validator = jsonschema.Draft202012Validator(reference.json_schema())
    validator.validate(document)
    document["config"]["eks-platform:cluster"]["verison"] = "1.36"
    assert not validator.is_valid(document)
