"""Output that cannot be written is a broken set-up, and never looks like a refusal."""

import os
import subprocess

import pytest

from tests.support.command import COMMAND

ACCESS = b"mapRoles: |\n  - {rolearn: 'arn:aws:iam::111122223333:role/a', groups: [system:masters]}"
CALLS = [["--version"], ["--help"], ["preview", "--format=json"], ["access", "import", "--no-iam", "-"]]


def run(folder, arguments, redirection="", **options):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", COMMAND, *arguments]
    return subprocess.run(command, cwd=folder, input=ACCESS, stderr=subprocess.PIPE, **options)


@pytest.mark.parametrize("arguments", CALLS, ids=" ".join)
def test_a_full_disk_a_closed_output_and_a_reader_that_left_exit_2_with_a_message(tmp_path, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    for done, cause in (
        (run(tmp_path, arguments, ">/dev/full"), "No space left on device"),
        (run(tmp_path, arguments, ">&-"), "standard output is closed"),
        (run(tmp_path, arguments, stdout=writer), "Broken pipe"),
    ):
        assert done.returncode == 2
        assert done.stderr.decode().endswith(f"error: The output could not be written: {cause}.\n")
    os.close(writer)


def test_a_full_disk_under_the_messages_exits_2_and_closed_ones_stop_nothing(tmp_path):
    assert run(tmp_path, CALLS[-1], ">/dev/null 2>/dev/full").returncode == 2
    assert run(tmp_path, CALLS[0], ">/dev/null 2>&-").returncode == 0
