"""The table of the pinned charts' keys, two levels deep. `make catalogue` runs this."""

import re

import yaml

from components.base.catalogue.tables import CHART_KEYS

from . import charts


def keys_of(chart):
    text = (charts.chart_folder(chart) / "values.yaml").read_text()
    values = yaml.safe_load(text)
    found = {parent: set(each) for parent, each in values.items() if isinstance(each, dict) and each}
    found[""], parent = set(values), ""
    # A chart shows many of its keys only in comments.
    for indent, comment, key in re.findall(r"^( {2})?(# ?)?([a-z]\w*):(?: |$)", text, re.MULTILINE):
        parent = parent if indent or comment else key
        if comment and (not indent or parent in found):
            found[parent if indent else ""].add(key)
    return found


if __name__ == "__main__":
    rows = [
        f"{chart},{parent},{' '.join(sorted(keys))}"
        for chart in sorted(charts.CHARTS)
        for parent, keys in sorted(keys_of(chart).items())
    ]
    credit = "# Made by `make catalogue` from the values.yaml of each pinned chart."
    CHART_KEYS.write_text("\n".join([credit, "chart,parent,keys", *rows, ""]))
