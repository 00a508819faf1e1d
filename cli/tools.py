"""Find the Pulumi CLI and Helm, or install them."""

import asyncio
import contextlib
import fcntl
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from eks_platform_core.chart_cache import cache_folder

from .errors import SetupError

OLDEST_PULUMI = (3, 125, 0)
# osv: Go:github.com/pulumi/pulumi/pkg/v3 GIT:pulumi/pulumi@v
# renovate: datasource=conda depName=conda-forge/pulumi-core
PINNED_PULUMI = "3.125.0"
# osv: Go:helm.sh/helm/v4 GIT:helm/helm@v
# renovate: datasource=conda depName=conda-forge/kubernetes-helm
PINNED_HELM = "4.2.0"
PACKAGES = {"pulumi": ("pulumi-core", "pulumi-sdk-python"), "helm": ("kubernetes-helm",)}
PULUMI_DIR_VARIABLE = "EKS_PLATFORM_PULUMI_DIR"


def chart_environment() -> dict[str, str]:
    """The pack runs in another folder, so the variables that locate charts must be absolute."""
    names = ("CHARTS_DIR", "XDG_CACHE_HOME")
    return {name: os.path.abspath(os.environ[name]) for name in names if os.environ.get(name)}


def pulumi_folder(log: Callable[[str], None] = lambda _: None) -> Path:
    """Returns the folder of `pulumi`: the configured one, a usable one on PATH, or an installed one."""
    if configured := os.environ.get(PULUMI_DIR_VARIABLE):
        # Its version is not checked, since a build from source has none.
        if not _has_language_host(Path(configured, "pulumi")):
            raise SetupError(
                f"{PULUMI_DIR_VARIABLE} is {configured}, which lacks pulumi or pulumi-language-python. "
                "Correct it, or unset it."
            )
        return Path(configured).absolute()
    if (program := shutil.which("pulumi")) and _has_language_host(Path(program)) and _is_recent(program):
        return Path(program).absolute().parent
    return _ensure_installed("Pulumi", PINNED_PULUMI, log)


def helm_program(log: Callable[[str], None] = lambda _: None) -> str:
    """The policy pack also looks for Helm on PATH and then in the cache."""
    return shutil.which("helm") or str(_ensure_installed("Helm", PINNED_HELM, log) / "helm")


def unmark_damaged_helm() -> None:
    """The pack runs any Helm that is marked complete. Without the mark, it asks for an installation."""
    prefix = cache_folder() / f"helm-{PINNED_HELM}"
    with contextlib.suppress(OSError):
        if not _is_intact(prefix):
            (prefix / "complete").unlink()


def _ensure_installed(name: str, version: str, log: Callable[[str], None]) -> Path:
    prefix = cache_folder() / f"{name.lower()}-{version}"
    description = f"{name} {version} from conda-forge into {prefix}"
    try:
        _install_once(prefix, lambda: log(f"Installing {description}"))
    except Exception as error:  # The errors of rattler have no common base.
        raise SetupError(
            f"Could not install {description}: {error}\n"
            f"Check the network and that folder, or put the {name} CLI on PATH."
        ) from error
    return prefix / "bin"


def _has_language_host(program: Path) -> bool:
    search_path = os.pathsep.join([str(program.resolve().parent), str(program.parent), *os.get_exec_path()])
    return bool(shutil.which(program) and shutil.which("pulumi-language-python", path=search_path))


def _is_recent(program: str) -> bool:
    env = os.environ | {"PULUMI_SKIP_UPDATE_CHECK": "true"}
    try:
        result = subprocess.run([program, "version"], env=env, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return False
    version = re.match(r"v?(\d+)\.(\d+)\.(\d+)", result.stdout)
    return version is not None and tuple(map(int, version.groups())) >= OLDEST_PULUMI


def _is_intact(prefix: Path) -> bool:
    """Compares sizes with conda's records, since hashing the programs would slow every run."""
    try:
        for package in PACKAGES[prefix.name.partition("-")[0]]:
            (record,) = prefix.glob(f"conda-meta/{package}-[0-9]*.json")
            for file in json.loads(record.read_bytes())["paths_data"]["paths"]:
                path = prefix / file["_path"]
                is_usable = path.stat().st_size == file["size_in_bytes"] and os.access(path, os.X_OK)
                if path.parent.name == "bin" and not is_usable:
                    return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return True


def _install_once(prefix: Path, announce: Callable[[], None]) -> None:
    complete = prefix / "complete"
    if complete.exists() and _is_intact(prefix):
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists() and _is_intact(prefix):
            return
        announce()
        shutil.rmtree(prefix, ignore_errors=True)  # It may be incomplete or damaged.
        asyncio.run(_install(prefix))
        if not _is_intact(prefix):
            raise OSError("its programs cannot be run there. Delete the folder, or set XDG_CACHE_HOME.")
        complete.touch()


async def _install(prefix: Path) -> None:
    import rattler  # Slow to import, and needed once.

    name, _, version = prefix.name.partition("-")
    packages = PACKAGES[name]
    # No downloads are kept. The programs are hard links to them, so damage to one is damage to both.
    with tempfile.TemporaryDirectory(dir=prefix.parent, ignore_cleanup_errors=True) as downloads:
        records = await rattler.solve(
            ["conda-forge"],
            [f"{package}=={version}" for package in packages],
            gateway=rattler.Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        # Pulumi's language host also asks for conda's Python, but runs the project's own.
        selected = [record for record in records if record.name.normalized in packages]
        await rattler.install(selected, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)
