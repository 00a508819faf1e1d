"""The last release, which every later commit is held to."""

from cli.revision import export

from .engine import CHECKOUT

RELEASE = "706bd41"


def released(folder):
    """Writes out the release under `folder`, and returns its root. A shallow clone lacks it."""
    return export(CHECKOUT, RELEASE, folder / "release")[0]
