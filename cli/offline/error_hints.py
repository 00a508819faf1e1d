"""Turn what stopped a run into a short message with the way out."""

import re
from collections.abc import Iterable
from pathlib import Path

from eks_platform_core.messages import BULLET

from .answers import FILE
from .outcome import NO_STACK
from .standins.server import INVALID, NOT_MODELLED

_REAL = "use `pulumi preview` with the real providers"
_FROM_A_STAND_IN = re.compile(rf"^(?!{BULLET}).*?((?:{NOT_MODELLED}|{INVALID}) .*)", re.M)
_NO_PLUGIN = re.compile(rf"^(?!{BULLET}).*no resource plugin 'pulumi-resource-([^']+)'", re.M)
_TRACEBACK = re.compile(r"^Traceback \(most recent call last\):\n((?: .*\n)*)", re.M)
_FRAME = re.compile(r'^  File "(.+)", line (\d+)', re.M)
_NO_NETWORK = re.compile(r"\b(Proxy|ProxyConnection|URL)Error: ")
_LONGEST = 400


def explained(errors: Iterable[str], folder: Path) -> list[str]:
    """`folder` is where the program ran."""
    return list(dict.fromkeys(_explained(error, folder) for error in errors))


def _explained(error: str, folder: Path) -> str:
    if found := _FROM_A_STAND_IN.search(error):
        return found[1]
    if found := _NO_PLUGIN.search(error):
        return (
            f"The provider {found[1]} has no stand-in, as its SDK was not found. Install that in the "
            f"project's virtual environment, or {_REAL}."
        )
    if re.search(rf"^(?!{BULLET}).*{NO_STACK}", error, re.M):
        return (
            "The program reads another stack through a StackReference, and offline there is no other stack. "
            f"Pass those values as config, or {_REAL}."
        )
    tracebacks = list(_TRACEBACK.finditer(error))
    if not tracebacks:
        return error
    frames = [(Path(folder, file), line) for file, line in _FRAME.findall(error)]
    # Not `<frozen runpy>`, nor an installed package.
    own = [(file, line) for file, line in frames if file.is_relative_to(folder) and file.is_file()]
    place = f" at {own[-1][0].relative_to(folder)}, line {own[-1][1]}" if own else ""
    raised = " ".join(error[tracebacks[-1].end() :].split())
    if _NO_NETWORK.search(error):  # Its text holds the address, and so perhaps a token.
        return (
            f"The program stopped{place}: it tried to reach the network, which an offline preview closes. "
            f"Keep a copy of what it downloads in the project, or {_REAL}."
        )
    if raised.startswith(("ModuleNotFoundError", "ImportError")):
        advice = "Install it in the project's virtual environment."
    else:
        advice = f"Correct the program. If a placeholder is the cause, give the value in {FILE}, or {_REAL}."
    return f"The program stopped{place}: {raised[:_LONGEST]}{'...' * (len(raised) > _LONGEST)}\n{advice}"
