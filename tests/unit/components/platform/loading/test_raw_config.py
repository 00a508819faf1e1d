"""What the program says of keys that Pulumi drops, files elsewhere or alters."""

import json

import pulumi
import pytest

from cli.errors import StackFileError
from cli.project.project import Project
from components.base.problems import Refusal
from components.platform.loading.raw_config import RawConfig
from components.platform.loading.rewritten_numbers import rewritten_numbers
from components.platform.loading.stack import read_stack
from tests.support.stacks import minimal

CLUSTER = {"eks-platform:cluster": minimal()["cluster"]}


def written(folder, stack="", project="", ending="yaml"):
    (folder / f"Pulumi.{ending}").write_text(f"name: acme\n{project}")
    (folder / f"Pulumi.dev.{ending}").write_text(stack)
    return RawConfig.find(folder, "acme", "dev")


def zeros(files):
    return [problem.path[1:] for problem in rewritten_numbers(files, "acme", ("eks-platform:",))]


def warnings(config, files=None, project="acme"):
    passed = {"aws:region": "eu-west-1", "eks-platform:accountId": "111122223333"}
    passed |= {key: json.dumps(value) for key, value in config.items()}
    return [str(each) for each in read_stack(passed, [], project, files).warnings]


def refused(*arguments, **options):
    with pytest.raises(Refusal) as refusal:
        warnings(*arguments, **options)
    return [str(each) for each in refusal.value.problems]


def test_only_an_unquoted_leading_zero_in_our_own_settings_is_refused(tmp_path):
    assert zeros(RawConfig.find(tmp_path, "acme", "dev")) == []
    assert zeros(written(tmp_path, "config: {a: &again 1, b: &again 2}")) == []
    text = """\ufeffconfig:
      other:section: {code: &code 0042, shared: &shared {merged: 01, overridden: 02}}
      eks-platform:consul: {values: {defaultMode: 0440}}
      eks-platform:cluster:
        autoscaler: {values: {defaultMode: 0440}}
        labels: {<<: *shared, overridden: 2, aliased: *code, quoted: "0042", zero: 0, cpu: 0.5}
        names: [10, 089]
    """
    assert zeros(written(tmp_path, text)) == [("labels", "merged"), ("labels", "aliased"), ("names", 1)]


@pytest.mark.parametrize(
    "value",
    ["+49301234", "12345e7", "0x1F", "0X1f", "0b11", "-0o7", "1_000", "2.0", "1.10", ".5", "-010", "9" * 24],
)
def test_a_number_that_yaml_rewrites_is_refused_as_a_value_and_as_a_key(tmp_path, value):
    text = f"config: {{eks-platform:tags: {{a: {value}, b: '{value}', {value}: c}}}}"
    files = written(tmp_path, text)
    assert zeros(files) == [("a",), (value,)]
    assert "has no quotes" in refused(CLUSTER, files)[0]


@pytest.mark.parametrize(
    ("section", "is_refused"),
    [
        ("{a: [0, 10, -3, 0.5, 1.36, 1e400, _1, 1.2.3, 1:30, 10.0.0.0/8, 0xZ]}", False),
        ("{cpu: 1.0}", False),
        ("{dynamicConfig: {history.someRate: [{value: 0.50}, {value: 1e6}]}}", False),
        ("{values: {server: {weight: 1.0, defaultMode: 0440, maxBytes: 1_000}}}", False),
        ("{values: {image: {tag: 1.10}}}", True),
        ("{values: {podLabels: {commit: 12345e7}}}", True),
        ("{values: {env: [{name: A, value: 0x1F}]}}", True),
        ("{values: {replicas: 010}}", True),
    ],
)
def test_a_number_that_stays_the_same_number_passes(tmp_path, section, is_refused):
    assert bool(zeros(written(tmp_path, f"config: {{eks-platform:a: {section}}}"))) == is_refused


def test_a_zero_in_the_project_file_counts_unless_the_stack_overrides_it(tmp_path):
    project = "config: {eks-platform:cluster: {value: {a: 010}}, eks-platform:keda.b: 010}"
    files = written(tmp_path, project=project, ending="yml")
    assert zeros(files) == [("a",), ("b",)]
    assert "in the project file" in str(next(rewritten_numbers(files, "acme", ("eks-platform:",))))
    stack = "config: {eks-platform:cluster: {}, eks-platform:keda: {b: 10}}"
    assert zeros(written(tmp_path, stack, project, "yml")) == []


def test_another_projects_files_are_not_judged(tmp_path):
    written(tmp_path, "config: {eks-platform:cluster: {a: 010}}")
    assert RawConfig.find(tmp_path, "other", "dev") == RawConfig()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("config: &a {b: *a}", "nests too deeply"), ('{"config": {"a": 1, "a": 2}}', "has the key a twice")],
)
def test_a_file_that_cannot_be_checked_is_refused(tmp_path, text, cause):
    with pytest.raises(pulumi.RunError, match=f"Pulumi.dev.yaml {cause}"):
        written(tmp_path, text)


def test_a_key_under_two_spellings_is_refused_by_the_program_and_by_the_command(tmp_path):
    text, cause = "config: {size: 1, acme:size: 2}", "has the key acme:size twice, with and without"
    with pytest.raises(pulumi.RunError, match=cause):
        written(tmp_path, text, "runtime: python")
    with pytest.raises(StackFileError, match=cause):
        Project.at(tmp_path).stack_file("dev")


def test_the_keys_that_a_stacks_section_drops_are_named(tmp_path):
    project = """config:
      eks-platform:cluster: {value: {version: "1.35", name: shared, privateAccess: {cidrs: [10.1.0.0/16]}}}
      eks-platform:cluster.deployerRoleArn: theirs
      eks-platform:tags: {value: {a: b}}
    """
    files = written(tmp_path, project=project)
    cluster = minimal(privateAccess={})["cluster"]
    (said,) = warnings({"eks-platform:cluster": cluster, "eks-platform:tags": {"a": "c", "d": "e"}}, files)
    assert said.startswith("eks-platform:cluster: replaces the project file's section whole, and so drops")
    assert "drops name, privateAccess.cidrs." in said


@pytest.mark.parametrize(
    "config",
    [
        {"acme:eks-platform": {"temporal": {}}},
        {"acme:config": {"eks-platform:temporal": {}}},
    ],
)
def test_a_section_that_misses_our_namespace_is_refused_with_its_key(config):
    (said,) = refused(CLUSTER | config)
    assert said.endswith(" eks-platform:temporal.")


@pytest.mark.parametrize("namespace", ["eks-platfrom", "EKS-Platform"])
@pytest.mark.parametrize("section", ["temporal", "backups", "alarms"])
def test_a_section_in_another_namespace_draws_a_warning(namespace, section):
    (said,) = warnings(CLUSTER | {f"{namespace}:{section}": {}})
    assert said.endswith(f"rename it to eks-platform:{section}.")


@pytest.mark.parametrize(
    ("stack", "project"),
    [
        ("eks-platform:temporal: {}", ""),
        ("temporal: {ui: {}}", ""),
        ("eks-platform: {temporal: {}}", ""),
        ("Config: {eks-platform:temporal: {}}", ""),
        ("config: {a: &a b}\neks-platform:temporal: {logLevel: *a}", ""),
        ("", "eks-platform:temporal: {}"),
        ("", "temporal: {historyShards: 4}"),
    ],
)
def test_a_section_outside_config_is_refused(tmp_path, stack, project):
    (said,) = refused(CLUSTER, written(tmp_path, stack, project))
    assert f"in the {'stack' if stack else 'project'} file" in said
    assert said.endswith("Move it under `config:`, as eks-platform:temporal.")


@pytest.mark.parametrize(
    ("project", "config"),
    [
        ("eks-platforms", {"eks-platforms:cluster-size": 1, "eks-platforms:temporals": 1}),
        ("acme", {"eks:cluster": {}, "aws-platform:cluster": {}, "eks-platform-prod:tags": {}}),
        ("acme", {"acme:eks-platform": {"owner": "ops"}, "acme:app": {"temporal": {}}}),
        ("acme", {"acme:labels": {"eks-platform:cluster": "dev"}, "tailscale:oauthClientSecret": "a"}),
    ],
)
def test_the_keys_of_others_and_a_holder_of_anchors_draw_nothing(tmp_path, project, config):
    files = written(tmp_path, "tags: &tags {a: b}\nconfig: {aws:defaultTags: {tags: {<<: *tags}}}")
    assert warnings(CLUSTER | config, files, project) == []


@pytest.mark.parametrize("project", ["acme", "eks-platform"])
def test_a_required_section_that_is_nested_is_named_in_the_refusal(project):
    with pytest.raises(Refusal, match=r"is nested.* directly under `config:`, as eks-platform:cluster"):
        warnings({f"{project}:eks-platform": {"cluster": {}}}, project=project)
