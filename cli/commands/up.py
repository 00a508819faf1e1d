"""Deploys a stack: downloads its charts, repairs its state, then previews and updates under the pack."""

import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..errors import SetupError, StackFileError
from ..offline.run import Log, preview_without_pack
from ..project.project import PACK, check_named_pack, is_pack
from ..tools import pulumi_folder
from . import scaffold
from .charts import DOWNLOAD_FAILED, charts_in, download
from .pulumi_cli import PulumiCli
from .recover import recover

_REFUSED_FLAGS = {
    r"--skip-preview(=true)?|-[dry]*f[dry]*": "up always previews first. Remove it.",
    r"--stack(=.*)?|-s.*": "Name the stack before the `--`.",
    r"--cwd(=.*)?|-C.*": "Run up in the project's folder.",
}
_WITHOUT_CHARTS = (
    "To deploy anyway, pass --without-charts. The policy pack then checks only the charts' values."
)


def up(
    folder: Path, stack: str, pack: Path | None, needs_charts: bool, flags: Sequence[str], log: Log
) -> int:
    for flag in flags:
        for pattern, fix in _REFUSED_FLAGS.items():
            if re.fullmatch(pattern, flag):
                raise SetupError(f"{flag} is not passed on to Pulumi: {fix}")
    check_named_pack(pack)

    try:
        _download_charts(folder, stack, log)
    except (SetupError, StackFileError) as error:
        if needs_charts:
            raise type(error)(f"{error}\n{_WITHOUT_CHARTS}") from None
        log(f"warning: {error}")

    pulumi = PulumiCli(pulumi_folder(log), stack)
    if exit_code := recover(pulumi, log):
        return exit_code
    with tempfile.TemporaryDirectory(prefix="eks-platform-") as scratch:
        if pack is None and not is_pack(folder / PACK):
            log(f"There is no policy pack in {PACK}/, so the built-in rules run, with no exemptions.")
            pack = scaffold.write_pack(Path(scratch), stack.rpartition("/")[2], sys.prefix)
        # The last flag overrides an environment variable that would skip the preview.
        return pulumi.run("up", f"--policy-pack={pack or PACK}", *flags, "--skip-preview=false")


def _download_charts(folder: Path, stack: str, log: Log) -> None:
    """A user's chart only gets a warning, since it may need credentials that only Pulumi has."""
    plan = preview_without_pack(folder, stack.rpartition("/")[2], log)
    if plan.exit_code:
        lines = ["The offline preview, which finds the stack's Helm charts, failed.", *plan.errors]
        raise (SetupError if plan.broken else StackFileError)("\n".join(lines))
    charts, failures = charts_in(plan), []
    for chart, why in download(charts, folder, log).items():
        if charts[chart]:
            failures.append(f"  {chart}: {why}")
        else:
            log(f"warning: {chart} could not be downloaded, so only its values are checked: {why}")
    if failures:
        raise SetupError("\n".join([DOWNLOAD_FAILED, *failures]))
