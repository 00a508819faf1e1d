"""A small chart of our own, under any name."""

import shutil
from pathlib import Path

import yaml


def small_chart(folder, *always):
    """`always` are objects that it renders whatever the values."""
    shutil.copytree(Path(__file__).with_name("chart"), folder)
    (folder / "templates" / "always.yaml").write_text(yaml.safe_dump_all(always))
    return folder
