"""Downloads the charts of a stack's releases, so that the policy pack can render them."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from eks_platform_core.chart_cache import cache_folder, chart_archive
from eks_platform_core.keys import NAMESPACE, at
from eks_platform_core.wire import RELEASE, Urn

from ..errors import SetupError
from ..offline.outcome import Outcome
from ..tools import helm_program

DOWNLOAD_FAILED = (
    "Some Helm charts could not be downloaded. Check the network, or set CHARTS_DIR to a folder that holds "
    "each chart in a subfolder with the chart's name."
)
_ADDRESS = ("chart", "version", "repositoryOpts.repo")


@dataclass(frozen=True, order=True)
class Chart:
    name: str
    version: str
    repository: str

    def __str__(self) -> str:
        # An address may hold credentials.
        return f"{self.name.partition('?')[0].rpartition('/')[2]} {self.version}".strip()

    @property
    def archive(self) -> Path:
        return chart_archive(cache_folder(), self.repository, self.name, self.version)

    @property
    def is_in_charts_dir(self) -> bool:
        return os.path.isdir(Path(os.environ.get("CHARTS_DIR") or os.devnull, self.name, "templates"))


def charts_in(plan: Outcome) -> dict[Chart, bool]:
    """Maps each chart to whether one of the platform's components installs it."""
    charts: dict[Chart, bool] = {}
    for release in (resource for resource in plan.resources if resource.type == RELEASE):
        chart = Chart(*(str(at(release.inputs, path) or "") for path in _ADDRESS))
        in_platform = any(type.startswith(NAMESPACE) for type in Urn.parse(release.urn).types)
        charts[chart] = charts.get(chart, False) or in_platform
    return charts


def download(charts: Collection[Chart], project: Path, log: Callable[[str], None]) -> dict[Chart, str]:
    """Returns the error of each chart that failed."""
    helm, failures = helm_program(log) if charts else "", {}
    for chart in sorted(charts):
        if (not chart.repository and os.path.exists(project / chart.name)) or chart.is_in_charts_dir:
            log(f"The chart {chart} is in a local folder.")
        elif chart.archive.exists():
            log(f"The chart {chart} is already in the cache.")
        else:
            try:
                _pull(helm, chart)
                log(f"Downloaded the chart {chart}.")
            except (SetupError, OSError) as error:
                failures[chart] = str(error)
    return failures


def _pull(helm: str, chart: Chart) -> None:
    chart.archive.parent.mkdir(parents=True, exist_ok=True)
    options = {"repo": chart.repository, "version": chart.version}
    flags = [f"--{name}={value}" for name, value in options.items() if value]
    # The archive is moved into place, so that no run sees half of it.
    with tempfile.TemporaryDirectory(dir=chart.archive.parent) as temporary:
        command = [helm, "pull", *flags, f"--destination={temporary}", "--", chart.name]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120
            )
        except subprocess.TimeoutExpired:
            raise SetupError("its repository did not answer in two minutes.") from None
        if result.returncode or not (pulled := list(Path(temporary).iterdir())):
            # A URL's query may hold a signature.
            message = re.sub(r'\?[^\s"]+', "", result.stderr.removeprefix("Error: "))
            raise SetupError(" ".join(message.split()))
        pulled[0].replace(chart.archive)
