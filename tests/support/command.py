"""Run `eks-platform` as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("eks-platform")


def command(folder, *arguments, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(
        [COMMAND, *arguments], cwd=folder, env=environment, capture_output=True, text=True, timeout=240
    )


def preview(folder, *arguments, **variables):
    done = command(folder, "preview", "--format", "json", *arguments, **variables)
    return done.returncode, json.loads(done.stdout)


def commit(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "base"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
