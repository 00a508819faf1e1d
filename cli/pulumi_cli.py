"""The Pulumi CLI on a real stack, with the user's credentials, backend and terminal."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import SetupError
from .tools import absolute_folders


@dataclass(frozen=True)
class PulumiCli:
    folder: Path
    """That of the CLI."""
    stack: str

    def export(self) -> dict[str, Any]:
        with self._start("stack", "export", stdout=subprocess.PIPE) as process:
            exported, _ = process.communicate()
        if process.returncode:
            raise SetupError(
                f"Pulumi could not read the state of {self.stack}. Log in, and check `pulumi stack ls`."
            )
        return dict(json.loads(exported).get("deployment") or {})

    def run(self, *arguments: str) -> int:
        """Returns 0 or 1. It waits for Pulumi after a signal too, since that must finish its steps."""
        with self._start(*arguments) as process:
            # A terminal sends Ctrl-C to Pulumi as well, and a second one would stop it at once.
            before = {signal.SIGINT: signal.signal(signal.SIGINT, signal.SIG_IGN)}
            before[signal.SIGTERM] = signal.signal(
                signal.SIGTERM, lambda *_: process.send_signal(signal.SIGINT)
            )
            try:
                return min(abs(process.wait()), 1)
            finally:
                for number, handler in before.items():
                    signal.signal(number, handler)

    def _start(self, *arguments: str, stdout: int | None = None) -> "subprocess.Popen[bytes]":
        environment = os.environ | {"PATH": os.pathsep.join([str(self.folder), *os.get_exec_path()])}
        command = [str(self.folder / "pulumi"), *arguments, f"--stack={self.stack}"]
        return subprocess.Popen(command, env=environment | absolute_folders(), stdout=stdout)
