"""The errors that stop a command with a message."""


class SetupError(Exception):
    """A wrong call or a broken set-up: exit 2."""


class StackFileError(Exception):
    """A stack file that Pulumi cannot use: exit 1."""
