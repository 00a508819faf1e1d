"""The stand-in is as strict as provider 4.34, which users run and the live tests cannot build."""

import pytest

pytestmark = pytest.mark.slow

HEAD = "import pulumi, pulumi_kubernetes as k8s\n"
THING = 'k8s.apiextensions.CustomResource("one", "example.com/v1", "Thing", spec={spec})\n'
ACCOUNT = 'k8s.core.v1.{kind}("{name}", metadata={{"name": "a", "namespace": "b"}}, opts={opts})\n'


def account(name, kind="ServiceAccount", opts=None):
    return ACCOUNT.format(kind=kind, name=name, opts=opts)


def test_a_null_in_a_custom_resource_is_created_and_fails_every_later_up(project):
    built_in = 'k8s.core.v1.ConfigMap("other", metadata={"name": "a", "namespace": None})\n'
    stack = project(HEAD + built_in + THING.format(spec={"size": 1, "colour": None}))
    stack.up().succeeded()
    assert [(each.name, each.op) for each in stack.preview().succeeded().changes] == [("one", "update")]
    failed = stack.up()
    assert failed.exit_code != 0
    assert 'Invalid value: "null"' in failed.explanation

    stack.write("__main__.py", HEAD + built_in + THING.format(spec={"size": 1}))
    assert stack.preview().succeeded().changes == []


def test_a_create_adopts_nothing_and_its_preview_does_not_tell(project):
    stack = project(HEAD + account("old"))
    stack.up().succeeded()
    stack.write("__main__.py", HEAD + account("new"))
    stack.preview().succeeded()
    assert "ServiceAccount b/a already exists" in stack.up().explanation

    elsewhere = 'pulumi.ResourceOptions(provider=k8s.Provider("other", context="other"))'
    patched = account("old") + account("patch", "ServiceAccountPatch") + account("new", opts=elsewhere)
    stack.write("__main__.py", HEAD + patched)
    stack.up().succeeded()
