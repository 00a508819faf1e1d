"""The Pulumi CLI on a real stack, with the user's credentials, backend and terminal."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from ..errors import SetupError
from ..output import OutputFailed
from ..tools import chart_environment


@dataclass(frozen=True)
class PulumiCli:
    bin_folder: Path
    stack: str

    def export(self, seconds: float | None = None) -> dict[str, Any]:
        """Secrets stay encrypted."""
        return dict(self._read("stack", "export", seconds=seconds).get("deployment") or {})

    def last_update_failed(self, seconds: float) -> bool:
        runs = self._read("stack", "history", "--json", "--page-size=10", seconds=seconds)
        return next((run["result"] for run in runs if run["kind"] == "update"), None) == "failed"

    def run(self, *arguments: str) -> int:
        """Returns 0 or 1. After a signal it still waits for Pulumi, which must finish its steps."""
        # On a closed pipe Pulumi would die in mid-update, and on a full disk it would say nothing.
        stdout, stderr = (None if file.isatty() else subprocess.PIPE for file in (sys.stdout, sys.stderr))
        with self._start(*arguments, stdout=stdout, stderr=stderr) as process, ThreadPoolExecutor() as pool:
            pairs = (process.stdout, sys.stdout), (process.stderr, sys.stderr)
            relays = [pool.submit(_relay, source, target) for source, target in pairs if source]
            # A terminal sends Ctrl-C to Pulumi as well, and a second one would stop it at once.
            old_sigint = signal.signal(signal.SIGINT, signal.SIG_IGN)
            old_sigterm = signal.signal(signal.SIGTERM, lambda *_: process.send_signal(signal.SIGINT))
            try:
                exit_code = 1 if process.wait() else 0
            finally:
                signal.signal(signal.SIGINT, old_sigint)
                signal.signal(signal.SIGTERM, old_sigterm)
        if failure := next(filter(None, (relay.result() for relay in relays)), None):
            raise OutputFailed(
                f"{failure}. Pulumi kept running, and {'failed' if exit_code else 'succeeded'}"
            )
        return exit_code

    def _read(self, *arguments: str, seconds: float | None) -> Any:
        with self._start(*arguments, stdout=subprocess.PIPE, stderr=None) as process:
            try:
                output, _ = process.communicate(timeout=seconds)
            except subprocess.TimeoutExpired:
                process.kill()
                raise SetupError(
                    f"Pulumi's backend did not answer in {seconds} seconds. Check `pulumi whoami --verbose`."
                ) from None
        if process.returncode:
            raise SetupError(
                f"Pulumi could not read the state of {self.stack}. In the project's folder, log in and check "
                "`pulumi stack ls`."
            )
        return json.loads(output)

    def _start(self, *arguments: str, stdout: int | None, stderr: int | None) -> subprocess.Popen[bytes]:
        environment = os.environ | {"PATH": os.pathsep.join([str(self.bin_folder), *os.get_exec_path()])}
        command = [str(self.bin_folder / "pulumi"), *arguments, f"--stack={self.stack}"]
        return subprocess.Popen(command, env=environment | chart_environment(), stdout=stdout, stderr=stderr)


def _relay(source: IO[bytes], target: TextIO) -> OutputFailed | None:
    """Copies lines, and keeps reading even if a write fails."""
    failure = None
    for line in source:
        try:
            target.write(line.decode(errors="replace"))
        except OutputFailed as error:
            failure = error
    return failure
