"""Wall time and peak memory of whole commands. Linux only."""

import contextlib
import os
import statistics
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from eks_platform_core.chart_cache import cache_folder
from tests.live.tools import CACHE

ROUNDS = 7
CHECKOV = "3.4.5"


@dataclass
class Command:
    words: list
    folder: Path
    exit_code: int = 0
    env: dict = field(default_factory=dict)
    rounds: int = ROUNDS


@dataclass
class Run:
    seconds: float
    megabytes: float


def without_charts(folder):
    """The variables under which the pack finds no chart. `folder` becomes a cache that has all the rest."""
    variables = {"CHARTS_DIR": "", "XDG_CACHE_HOME": str(folder)}
    cache = cache_folder(variables)
    cache.mkdir(parents=True)
    for path in cache_folder().glob("*"):
        if path.name != "charts":
            (cache / path.name).symlink_to(path)
    return variables


def eks_platform(arguments, folder, **options):
    return Command([Path(sys.executable).with_name("eks-platform"), *arguments], folder, **options)


def checkov(folder):
    """In an environment of its own, as its pins conflict with ours. None if it cannot be installed."""
    home = CACHE / f"checkov-{CHECKOV}"
    if not (home / "bin" / "checkov").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        if subprocess.run([home / "bin" / "pip", "install", "--quiet", f"checkov=={CHECKOV}"]).returncode:
            return None
    flags = ["--directory", ".", "--framework", "kubernetes", "--skip-download", "--quiet", "--compact"]
    return Command([home / "bin" / "checkov", *flags], folder, exit_code=1)  # It has findings.


def race(commands):
    """Takes turns, so that a slow minute of the machine's hits all alike.

    The first round warms the caches and samples memory, which would slow a timed one.
    """
    megabytes = {name: _peak_megabytes(command) for name, command in commands.items()}
    seconds = {name: [] for name in commands}
    for number in range(ROUNDS):
        print(f"Round {number + 1} of {ROUNDS}", file=sys.stderr)
        for name, command in commands.items():
            if number < command.rounds:
                began = time.perf_counter()
                _run(command)
                seconds[name].append(time.perf_counter() - began)
    return {name: Run(statistics.median(seconds[name]), megabytes[name]) for name in commands}


def _run(command):
    environment = os.environ | {"CKV_SKIP_PACKAGE_UPDATE_CHECK": "true", "AWS_EC2_METADATA_DISABLED": "true"}
    done = subprocess.run(
        command.words, cwd=command.folder, env=environment | command.env, capture_output=True, text=True
    )
    assert done.returncode == command.exit_code, done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr


def _peak_megabytes(command):
    """Of all the command's processes together, with shared pages counted once."""
    samples, finished = [0], threading.Event()

    def sample():
        while not finished.wait(0.05):
            samples.append(sum(map(_kilobytes, _descendants(os.getpid()))))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        _run(command)
    finally:
        finished.set()
        sampler.join()
    return max(samples) * 1024 / 1e6


def _descendants(root):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    found = [root]
    for pid in found:
        found += [child for child, parent in parents.items() if parent == pid]
    return found[1:]


def _kilobytes(pid):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 0
