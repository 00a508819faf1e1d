"""Each reader of YAML stops at the same faults, and says so in its own way."""

import time

import pytest
import yaml

from cli.commands.access import aws_auth
from cli.errors import SetupError, StackFileError
from cli.offline.answers import read_answers
from cli.offline.standins.manifests import documents
from cli.offline.standins.sdk import Sdks
from cli.offline.standins.values import Invalid
from cli.project import exemption_file
from cli.project.project import Project
from cli.project.stack_file import StackFile
from components.base.helm.values import TEMPLATE, parsed
from components.consul.overrides import _parses_as
from eks_platform_core.yaml_reader import FAST_LOADER, checked
from policies.engine import exemption
from policies.field import parse_documents


def chain(link, length):
    return "k0: &k0 {a: b}\n" + "".join(f"k{n + 1}: &k{n + 1} {link.format(n)}\n" for n in range(length))


EXCESSIVE = {
    "doubling": (chain("[*k{0}, *k{0}]", 60), "aliases that expand"),
    "merging": (chain("{{<<: [*k{0}, *k{0}]}}", 40), "aliases that expand"),
    "nested": ("a:\n" + "- " * 100_000, "nests too deeply"),
    "nested by aliases": (chain("[*k{0}]", 101), "nests too deeply"),
    "circular": ("a: &a [*a]", "an anchor holds itself"),
}


def refused_by_every_reader(tmp_path, text, cause):
    (tmp_path / "exemptions").mkdir()
    for name in ("Pulumi.yaml", "offline.yaml", "exemptions/dev.yaml"):
        (tmp_path / name).write_text(text)
    for error, read in [
        (StackFileError, lambda: StackFile.parse(text)),
        (SetupError, lambda: Project.at(tmp_path)),
        (SetupError, lambda: read_answers(tmp_path, Sdks([]))),
        (SetupError, lambda: aws_auth.parse(text.encode(), "aws-auth.yaml")),
        (Invalid, lambda: documents(text, "app.yaml")),
        (yaml.YAMLError, lambda: exemption_file.entries_in(text)),
    ]:
        with pytest.raises(error, match=cause):
            read()
    assert cause in exemption.load(tmp_path, "acme", "dev", ()).problems[0]


@pytest.mark.parametrize(("text", "cause"), EXCESSIVE.values(), ids=EXCESSIVE)
def test_every_reader_stops_quickly(tmp_path, text, cause):
    began = time.process_time()
    refused_by_every_reader(tmp_path, text, cause)
    assert exemption_file.entry_lines(text.encode()) == []
    assert (parse_documents(text), parsed(text), _parses_as(text, dict)) == (None, TEMPLATE, False)
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    "text", ["[" * 100 + "]" * 100, f"a: {'x' * 2**21}", chain("[*k{0}, *k{0}]", 10)], ids=range(3)
)
def test_depth_up_to_the_limit_sheer_length_and_some_aliases_pass(text):
    assert checked(text, FAST_LOADER) == text


@pytest.mark.parametrize(
    "text",
    [
        "exemptions: []\nb: c\nexemptions: []",
        "a:\n- {exemptions: {b: c}, 'exemptions': d}",
        "a: {&key exemptions: 1, *key : 2}",
        '{"exemptions": [], "exemptions": []}',
    ],
)
def test_every_reader_refuses_a_repeated_key(tmp_path, text):
    refused_by_every_reader(tmp_path, text, "has the key exemptions twice")


@pytest.mark.parametrize(
    "text", ["a: a\nb: [a, a, {a: 1}, {a: 1}]", "a: 1\n---\na: 1", "a: &a {b: 1}\nc: {<<: *a, <<: *a, b: 2}"]
)
def test_the_same_key_elsewhere_is_no_repeat(text):
    assert checked(text) == text


def test_the_pack_judges_the_one_of_two_keys_that_kubernetes_takes():
    assert parse_documents("privileged: false\nprivileged: true") == [{"privileged": True}]
