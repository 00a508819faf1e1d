"""Where the command puts Helm and the charts, and where the pack finds them."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path


def cache_folder(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(environment.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "eks-platform"


def chart_archive(cache: Path, repository: str, chart: str, version: str) -> Path:
    digest = hashlib.sha256("\n".join([repository, chart, version]).encode()).hexdigest()
    return cache / "charts" / f"{digest[:32]}.tgz"
