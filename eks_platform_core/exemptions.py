from pathlib import Path

EXEMPTIONS = "exemptions"
"""The name of the pack's folder, and of the file's list."""


def exemption_path(pack: Path, project: str, stack: str) -> Path:
    """A project that shares a pack with others may have a folder of its own."""
    folder = pack / EXEMPTIONS
    return (folder / project if (folder / project).is_dir() else folder) / f"{stack}.yaml"


def resource_names(type: str, name: str, urn: str) -> list[str]:
    """Returns the shortest name first."""
    return [" ".join(text.split()) for text in (name, f"{type}::{name}", urn)]
