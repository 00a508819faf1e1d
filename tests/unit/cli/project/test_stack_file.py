import base64
import time
import uuid

import pytest
import yaml

from cli.errors import StackFileError
from cli.offline.account import scenario_for
from cli.project.stack_file import StackFile, placeholder


def copied(text, **secrets):
    def encrypt(values):
        return {value: f"<{value}>" for value in values}

    return StackFile.parse(text).offline_copy("our-salt", encrypt, secrets)


@pytest.mark.parametrize(
    "scalar", ["1.30", "012345678901", "0o17", "1e3", "yes", "12:30", "2030-01-01", "'1.30'"]
)
def test_a_scalar_keeps_its_text_and_its_quoting(scalar):
    assert f"value: {scalar}\n" in copied(f"config: {{a: {{value: {scalar}}}}}")


def test_the_users_key_service_and_environment_are_left_out():
    text = "{secretsprovider: awskms, encryptedkey: abc, encryptionsalt: theirs, environment: [prod]}"
    assert yaml.safe_load(copied(text)) == {"encryptionsalt": "our-salt", "config": {}}


def test_a_placeholder_follows_its_ciphertext_at_any_depth():
    text = "config: {a: {secure: one}, b: {list: [{secure: two}]}}"
    first, second = (yaml.safe_load(copied(each))["config"] for each in (text, text.replace("one", "three")))
    assert first["a"] != second["a"]
    assert first["b"] == second["b"] == {"list": [{"secure": f"<{placeholder('list', 'two')}>"}]}


def test_consuls_placeholders_have_the_form_that_consul_needs():
    token = placeholder("eks-platform:consulBootstrapToken", "x")
    assert str(uuid.UUID(token)) == token
    assert len(base64.b64decode(placeholder("eks-platform:consulGossipKey", "x"), validate=True)) == 32


@pytest.mark.parametrize(
    ("section", "secrets"),
    [
        ("tailscale:", {"tailscaleOauthClientId", "tailscaleOauthClientSecret"}),
        ("tailscale: {federation: {clientId: a}}", set()),
        ("temporal: {}", set()),
        (
            "temporal: {ui: {}, database: {external: {}}}",
            {"temporalUiClientSecret", "temporalDatabasePassword"},
        ),
        ("consul: {}", set()),
    ],
)
def test_only_needed_secrets_are_filled_in(section, secrets):
    config = yaml.safe_load(copied(f"config:\n  eks-platform:{section}\n"))["config"]
    assert {key.partition(":")[2] for key, value in config.items() if "secure" in (value or ())} == secrets


def test_merge_keys_are_read_as_yaml_defines_them():
    text = "config: {a: &a {x: 1, y: 1}, b: &b {y: 2, z: 2}, c: {<<: [*a, *b], x: 3}}"
    assert StackFile.parse(text).config["c"] == {"x": "3", "y": "1", "z": "2"}


ALIAS_BOMB = "config:\n  k0: &k0 [x, x]\n" + "".join(
    f"  k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60)
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"config: {{a: {'x' * 131_100}}}", "128 KiB"),
        (ALIAS_BOMB, "aliases that expand to over 512 KiB"),
        ("config: &a {b: *a}", "an anchor holds itself"),
        ("config:\n" + "- " * 100_000, "nests too deeply"),
        ("config:\n  a: b\n\tc: hunter2", "line 3.*Line 3 holds a tab"),
        ("config:\n  a:\xa0b\n  c: hunter2", "Line 2 holds a no-break space"),
        ("config: {a: *nowhere}", "undefined alias"),
        ("config: [a]", "as a mapping under `config:`"),
        ("config: {a: \0}", "not valid YAML"),
        ("# A comment\nconfig:\n  a:\n    b: 1\n    b: hunter2", "key b twice, the second time at line 5"),
    ],
    ids=range(10),
)
def test_an_unusable_file_is_refused_quickly_with_the_cause(text, cause):
    began = time.process_time()
    with pytest.raises(StackFileError, match=cause) as refusal:
        StackFile.parse(text)
    assert time.process_time() - began < 2
    assert "hunter2" not in str(refusal.value)


def test_another_encoding_is_named(tmp_path):
    (path := tmp_path / "Pulumi.dev.yaml").write_text("config: {}", encoding="utf-16")
    with pytest.raises(StackFileError, match="not UTF-8"):
        StackFile.read(path)


def config(deployer=None, *admins, **cluster):
    arn = "arn:aws:iam::444455556666:role/path/{}".format
    access = [{"principalArn": arn(admin), "grant": "admin"} for admin in admins]
    cluster |= {"deployerRoleArn": deployer and arn(deployer), "access": access}
    return {"eks-platform:accountId": "444455556666", "eks-platform:cluster": cluster}


@pytest.mark.parametrize(
    ("now", "before", "caller"),
    [
        (config("ci", "admins"), None, "ci"),
        (config(None, "admins"), None, "admins"),
        (config("new"), config("old"), "old"),
        (config("new"), config("old", "new"), "new"),
    ],
)
def test_the_caller_is_someone_who_has_access_already(now, before, caller):
    assert scenario_for(now, before).caller_arn == f"arn:aws:sts::444455556666:assumed-role/{caller}/offline"


def test_an_admin_with_an_entry_is_not_taken_for_the_creator():
    assert (
        scenario_for(config(None, "admins", bootstrapClusterCreatorAdminPermissions="true")).caller_arn
        is None
    )


@pytest.mark.parametrize("junk", [None, "text", ["a"], {"access": ["a", {"policies": "b"}], "vpcId": []}])
def test_malformed_sections_are_left_for_the_program_to_refuse(junk):
    keys = ("aws:region", "eks-platform:accountId", "eks-platform:cluster", "eks-platform:network")
    assert scenario_for(dict.fromkeys(keys, junk)).caller_arn is None


def test_every_principal_that_the_config_names_exists():
    role, user = "arn:aws:iam::444455556666:role/teams/a+b", "arn:aws:iam::444455556666:user/c"
    own = {"acme:team": {"access": [{"principalArn": f" {user}\u00a0"}]}}
    as_text = {"eks-platform:cluster": f'{{"deployerRoleArn": "{role}"}}'}
    assert scenario_for(own | as_text).principals == [user, role]
