"""Turns the error that stopped a run into a short message with a fix."""

import re
from pathlib import Path

from eks_platform_core.messages import BULLET

from .answers import FILE
from .outcome import NO_STACK
from .standins.gaps import INVALID, NOT_MODELLED

_ADVICE = "use `pulumi preview` with the real providers"
_FROM_A_STAND_IN = re.compile(rf"^(?!{BULLET}).*?((?:{NOT_MODELLED}|{INVALID}) .*)", re.M)
_NO_PLUGIN = re.compile(rf"^(?!{BULLET}).*no resource plugin 'pulumi-resource-([^']+)'", re.M)
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n((?: .*\n)*)", re.M)
_FRAME = re.compile(r'^  File "(.+)", line (\d+)', re.M)
_NO_NETWORK = re.compile(r"\b(Proxy|ProxyConnection|URL)Error: ")
_LONGEST = 400


def explain(error: str, folder: Path) -> str:
    """`folder` is where the program ran."""
    if match := _FROM_A_STAND_IN.search(error):
        return match[1]
    if match := _NO_PLUGIN.search(error):
        return (
            f"The provider {match[1]} has no stand-in, as its SDK was not found. Install that in the "
            f"project's virtual environment, or {_ADVICE}."
        )
    if re.search(rf"^(?!{BULLET}).*{NO_STACK}", error, re.M):
        return (
            "The program reads another stack through a StackReference, and offline there is no other stack. "
            f"Pass those values as config, or {_ADVICE}."
        )
    tracebacks = list(_TRACEBACK.finditer(error))
    if not tracebacks:
        return error
    frames = [(Path(folder, file), line) for file, line in _FRAME.findall(error)]
    # This skips `<frozen runpy>` and installed packages.
    in_project = [(file, line) for file, line in frames if file.is_relative_to(folder) and file.is_file()]
    where = f" at {in_project[-1][0].relative_to(folder)}, line {in_project[-1][1]}" if in_project else ""
    raised = " ".join(error[tracebacks[-1].end() :].split())
    if _NO_NETWORK.search(error):  # Its text holds the address, and so perhaps a token.
        return (
            f"The program stopped{where}: it tried to reach the network, which an offline preview closes. "
            f"Keep a copy of what it downloads in the project, or {_ADVICE}."
        )
    if raised.startswith(("ModuleNotFoundError", "ImportError")):
        fix = "Install it in the project's virtual environment."
    else:
        fix = f"Correct the program. If a placeholder is the cause, give the value in {FILE}, or {_ADVICE}."
    ellipsis = "..." if len(raised) > _LONGEST else ""
    return f"The program stopped{where}: {raised[:_LONGEST]}{ellipsis}\n{fix}"
