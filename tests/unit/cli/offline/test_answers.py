import sys

import pytest

from cli.errors import SetupError
from cli.offline.answers import Answers, read_answers
from cli.offline.standins.sdk import Sdks

SDKS = Sdks(sys.path)
CLUSTER = "aws:eks/getCluster:getCluster"
TEXT = f"""# Café
invokes:
  {CLUSTER}:
    <<: {{name: merged, status: ACTIVE}}
    name: 012345678901
    version: 1.30
    deletionProtection: yes
    accessConfigs: [{{authenticationMode: CONFIG_MAP}}]
    tags: {{since: 2030-01-01}}
outputs:
  aws:sqs/queue:Queue: {{maxMessageSize: "1024"}}
"""


def read(folder, content):
    (folder / "offline.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_answers(folder, SDKS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_value_is_read_as_the_sdk_types_it(tmp_path, encoding, newline):
    cluster = {
        "name": "012345678901",
        "status": "ACTIVE",
        "version": "1.30",
        "deletionProtection": True,
        "accessConfigs": [{"authenticationMode": "CONFIG_MAP"}],
        "tags": {"since": "2030-01-01"},
    }
    assert read(tmp_path, TEXT.replace("\n", newline).encode(encoding)) == Answers(
        {CLUSTER: cluster}, {"aws:sqs/queue:Queue": {"maxMessageSize": 1024}}
    )


@pytest.mark.parametrize("text", ["", "# Nothing yet\n", "invokes:\n"])
def test_an_empty_file_answers_nothing(tmp_path, text):
    assert read(tmp_path, text) == Answers()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("invokes:", "invoke:", "line 2: invoke is not a known key. Write invokes."),
        (CLUSTER, "aws.eks.get_cluster", "line 3: invokes.aws.eks.get_cluster is no look-up"),
        (CLUSTER, "aws:eks/cluster:Cluster", "is no look-up"),
        ("accessConfigs", "access_configs", "access_configs is not a known key. Write accessConfigs."),
        ("[{authenticationMode: CONFIG_MAP}]", "{a: hidden}", "accessConfigs must be a list."),
        ("Mode: CONFIG_MAP", "Mode:hidden", "accessConfigs[0].authenticationMode is not a known key."),
        ("1.30", "{hidden: 1}", "version must be text. Put JSON in single quotes."),
        (
            ": yes",
            ": hidden",
            "line 7: invokes.aws:eks/getCluster:getCluster.deletionProtection must be true",
        ),
        ('"1024"', "hidden", "maxMessageSize must be a number."),
        ("version:", "name:", "has the key name twice"),
        ("    version: 1.30", "\tversion: hidden", "not valid YAML at line 6. Indent with plain spaces"),
        ("{since: 2030-01-01}", "&a {<<: *a}", "an anchor holds itself"),
        (TEXT, "- hidden", "the file must be a mapping."),
    ],
)
def test_a_mistake_is_named_with_its_fix_and_without_its_value(tmp_path, old, new, said):
    with pytest.raises(SetupError) as caught:
        read(tmp_path, TEXT.replace(old, new))
    assert said in str(caught.value)
    assert "hidden" not in str(caught.value)


def test_another_encoding_or_name_is_not_passed_over(tmp_path):
    with pytest.raises(SetupError, match="not UTF-8"):
        read(tmp_path, TEXT.encode("cp1252"))
    (tmp_path / "offline.yaml").rename(tmp_path / "offline.yml")
    with pytest.raises(SetupError, match="Rename it"):
        read_answers(tmp_path, SDKS)
