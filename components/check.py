"""The program's side of `eks-platform check`: it judges stack files, and registers nothing.

The command runs this module in the project's Python, so the verdict is that of the version which a preview
would run. It reads a `CheckRequest` from each line of standard input, and prints a `CheckReply` for each.
"""

import gc
import json
import sys
from dataclasses import dataclass
from typing import Any

from eks_platform_core.messages import CheckReply, CheckRequest


@dataclass
class _Log:
    """Takes the place of Pulumi's engine, of which the loading of a stack needs only the log."""

    reply: CheckReply

    def Log(self, entry: Any) -> None:
        from pulumi.runtime.proto import engine_pb2

        lines = {engine_pb2.DEBUG: self.reply.debug, engine_pb2.WARNING: self.reply.warnings}
        lines.get(entry.severity, []).append(entry.message)


def check(request: CheckRequest) -> CheckReply:
    import pulumi

    reply = CheckReply([], [], [])
    pulumi.runtime.configure(pulumi.runtime.Settings(request.project, request.stack, engine=_Log(reply)))
    pulumi.runtime.set_all_config(dict(request.config), list(request.secret_keys))
    try:
        {"platform": _check_platform, "bootstrap": _check_bootstrap}[request.program]()
    except pulumi.RunError as refusal:
        reply.errors.append(str(refusal))
    return reply


def _check_platform() -> None:
    from .base.problems import raise_or_warn
    from .platform.capacity.check import capacity_problems_without_aws
    from .platform.loading.stack import load_stack

    stack = load_stack()
    raise_or_warn(capacity_problems_without_aws(stack.settings, stack.account.region))


def _check_bootstrap() -> None:
    from .bootstrap.program import load_stack

    load_stack()


def main() -> None:
    # The imports come after this. They define thousands of classes, and none of that is garbage.
    gc.disable()
    for line in sys.stdin:
        print(json.dumps(vars(check(CheckRequest(**json.loads(line))))))
    gc.freeze()  # The collector would scan those classes at exit.


if __name__ == "__main__":
    main()
