"""Values that would reach the settings as something else than was meant."""

# ruff: noqa: RUF001

import pytest

from components.base.problems import Refusal
from components.bootstrap.settings import BootstrapSettings
from components.platform.settings.stack_file import PlatformSettings
from components.temporal.settings import TemporalSettings
from tests.support.stacks import SECRETS, config_of, stack_of
from tests.support.verdict import check


def numbers(value, path=()):
    if isinstance(value, dict | list | tuple):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers(item, (*path, step))
    elif type(value) is int and not {"values", "dynamicConfig", "configuration"} & set(path):
        yield path


def with_value(data, path, value):
    step, *rest = path
    copy = dict(data) if isinstance(data, dict) else list(data)
    copy[step] = with_value(data[step], rest, value) if rest else value
    return copy


@pytest.mark.parametrize("switch", [True, False])
def test_no_number_of_any_section_takes_a_switch(switch):
    data = stack_of(config_of("everything")).settings.model_dump(by_alias=True, exclude_none=True)
    paths = list(numbers(data))
    assert len(paths) > 40
    for path in paths:
        _, problems = PlatformSettings.examine(with_value({path[0]: data[path[0]]}, path, switch))
        assert any(each.path == path[: len(each.path)] and each.value == switch for each in problems), path


def test_the_refusal_of_a_switch_names_it_in_python_too():
    check({"temporal.historyShards": True}, "refused", "historyShards = true: is a switch")
    with pytest.raises(ValueError, match="is a switch"):
        TemporalSettings(history_shards=True)


@pytest.mark.parametrize("text", ["“a”", "‘a’", "„a“", "«a»", '“a"', '"a”', " “a b” ", "“a", "「a」"])
@pytest.mark.parametrize("key", ["temporal.frontend.jwt.audience", "keda.values.podLabels.a", "cluster.name"])
def test_typographic_quotes_around_a_value_are_the_one_problem(key, text):
    check({key: text}, "refused", "(1 problem)", f"{key}: is in typographic quotes")


def test_they_are_refused_around_a_key_an_item_a_secret_and_in_the_bootstrap():
    check({"keda.values.podLabels.“a”": "b"}, "refused", "typographic")
    check({"keda.scalers.queue-depth.args": ["a", "“b”"]}, "refused", "args[1]: is in typographic")
    with pytest.raises(Refusal, match="tailscaleOauthClientId: is in typographic") as refusal:
        stack_of(config_of("dev"), SECRETS | {"tailscaleOauthClientId": "“hunter2”"})
    assert "hunter2" not in str(refusal.value)
    assert "typographic" in str(BootstrapSettings.inspect({"accountId": "“111122223333”"})[1])


@pytest.mark.parametrize(
    "text", ["Zoë", "27”", "»", "James’", "’s-Hertogenbosch", "the “blue” one", "“a” and “b”"]
)
def test_quotes_and_apostrophes_inside_a_value_pass(text):
    check({"keda.values.podAnnotations.a": text}, "accepted")


@pytest.mark.parametrize("key", ["tags.Since", "keda.values.podAnnotations.since"])
def test_a_date_that_pulumi_rewrote_is_refused(key):
    check({key: "2027-01-01 00:00:00 +0000 UTC"}, "refused", "a date with no quotes")


@pytest.mark.parametrize(
    ("key", "text"),
    [("nodeSelector", "pool: a\npool: b"), ("extraConfig", '{"log_level": "info", "log_level": "warn"}')],
)
def test_a_repeated_key_in_a_text_that_consuls_chart_reads_is_refused(key, text):
    check({f"consul.values.server.{key}": text}, "refused", f"server.{key}: has the key", "twice")


@pytest.mark.parametrize(
    "edits",
    [
        {"certManager.values.replicaCount": True},
        {"temporal.dynamicConfig": {"frontend.rps": [{"value": True}]}},
    ],
)
def test_a_switch_for_a_number_is_refused_in_what_is_passed_on_too(edits):
    check(edits, "refused", "= true")


def test_the_providers_default_tags_are_read_as_ours_are():
    check({"aws:defaultTags": {"tags": {"Team": "“a”"}}}, "refused", "aws:defaultTags.tags.Team: is in typo")
