"""The command learns from the schema which secrets a stack needs."""

import json

import pytest
import yaml

from cli.project.stack_file import StackFile
from components.platform.settings.sections import SECRET_KEYS
from tests.support.stacks import config_of, minimal, stack_of
from tests.support.verdict import without_workers


@pytest.mark.parametrize(
    "config",
    [
        config_of("everything"),
        config_of("dev"),
        minimal(),
        config_of("dev") | {"tailscale": {"federation": {"clientId": "a", "audience": "b"}}},
        without_workers()
        | {
            "temporal": {"frontend": {"enabled": False}, "database": {"external": {"host": "db.example.com"}}}
        },
    ],
)
def test_the_offline_preview_fills_in_the_secrets_that_the_program_needs(config):
    file = StackFile.parse(
        json.dumps({"config": {f"eks-platform:{key}": each for key, each in config.items()}})
    )
    copy = yaml.safe_load(file.offline_copy("salt", lambda values: dict.fromkeys(values, "x"), {}))["config"]
    needed = {key for needs in stack_of(config).settings.needs.values() for key in needs.secrets}
    assert {key for key in SECRET_KEYS if f"eks-platform:{key}" in copy} == needed
