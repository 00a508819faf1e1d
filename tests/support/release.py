"""The releases that every later commit is held to."""

from cli.project.revision import export

from .engine import CHECKOUT

LAST_RELEASE = "5abc034"
# It wrote version 1 of the stored formats: the Pulumi state and the exemption files.
FIRST_RELEASE = "706bd41"


def released(folder, release=LAST_RELEASE):
    """Writes out a release under `folder`, and returns its root. A shallow clone lacks it."""
    return export(CHECKOUT, release, folder / "release")[0]
