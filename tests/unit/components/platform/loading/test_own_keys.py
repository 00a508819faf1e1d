import json

import pytest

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
