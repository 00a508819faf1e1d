import json

import pulumi_aws as aws
import pytest
from pydantic.alias_generators import to_camel

from components.base.problems import Refusal
from components.platform.loading.stack import read_stack
from tests.support.stacks import minimal


def read(key, value):
    config = {
        "aws:region": "eu-west-1",
        "eks-platform:accountId": "111122223333",
        key: value if isinstance(value, str) else json.dumps(value),
    }
    return read_stack(config | {"eks-platform:cluster": json.dumps(minimal()["cluster"])}, [], "acme")


@pytest.mark.parametrize(
    ("name", "value"),
    [("alarms", {"pager": "a"}), ("mirror", "eu"), ("namespaces", ["a", "b"]), ("tags", {"a": "b"})],
)
def test_what_may_be_a_projects_own_key_only_draws_a_warning(name, value):
    assert f"rename it to eks-platform:{name}" in str(read(f"acme:{name}", value).warnings[0])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("acme:temporal", {}),
        ("eks_platform:tags", {}),
        ("acme:alarms", {}),
        ("acme:mirror", {"images": "registry.example.com"}),
        ("acme:namespaces", {"orders": {}}),
        ("acme:permissionsBoundaryArn", "arn:aws:iam::111122223333:policy/boundary"),
    ],
)
def test_a_section_under_a_wrong_namespace_is_refused(key, value):
    with pytest.raises(Refusal, match="would be ignored"):
        read(key, value)


@pytest.mark.parametrize(
    ("typed", "meant"), [("regoin", "region"), ("Region", "region"), ("default_tags", "defaultTags")]
)
def test_a_misspelt_key_of_the_provider_is_refused(typed, meant):
    with pytest.raises(Refusal, match=f"Rename it to aws:{meant}"):
        read(f"aws:{typed}", "us-east-1")


def test_no_other_key_of_the_provider_is_taken_for_a_misspelling():
    declared = vars(aws.config._ExportableConfig)
    names = {to_camel(name) for name in declared if not name.startswith("_")} - {"region", "defaultTags"}
    assert {"stsRegion", "ignoreTags"} < names
    for name in names:
        assert read(f"aws:{name}", "text").warnings == ()


def test_a_dotted_key_is_told_where_dots_work():
    with pytest.raises(Refusal, match=r"only in the project file\. Nest it under eks-platform:cluster"):
        read("eks-platform:cluster.version", "1.36")
