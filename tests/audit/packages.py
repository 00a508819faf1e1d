"""What we pin, under the names that OSV knows it by.

A pin has a comment `# osv: ECOSYSTEM:NAME ...`. OSV also files a CVE under its repository's tags, whether or
not an ecosystem's database has it: that is `GIT:OWNER/REPOSITORY@TAG_PREFIX`, on GitHub.
"""

import re
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Package:
    ecosystem: str
    name: str
    version: str


def packages_of(names, value):
    for version in re.findall(r'"v?(\d+\.\d+\.\d+)"', value):
        for ecosystem, name, prefix in re.findall(r"(\w+):([^@\s]+)@?(\S*)", names):
            host = "https://github.com/" if ecosystem == "GIT" else ""
            yield Package(ecosystem, host + name, prefix + version)


# As text, since the workflow installs nothing.
_PINS = "".join((CHECKOUT / file).read_text() for file in ("components/versions.py", "cli/tools.py"))
# By the name of the pin.
PROGRAMS = {
    pin: list(packages_of(names, value))
    for names, pin, value in re.findall(r'# osv: (.*)\n(?:#.*\n)*(\w+) = ("[^"]*"|\{[^}]*\})', _PINS)
}

# Findings that do not reach our use of the program, by its version and any of the flaw's ids.
ACCEPTED = {
    ("1.31.4", "CVE-2026-120091"): "Our dynamic config enables no compute provider.",
    ("1.35.0", "CVE-2024-7598"): "It is in the API server, and we run only kubectl.",
    ("1.35.0", "CVE-2025-1767"): "It is in the kubelet, and we run only kubectl.",
}


def locked():
    text = "\n".join(path.read_text() for path in sorted(CHECKOUT.glob("*.lock")))
    return [Package("PyPI", *pin) for pin in re.findall(r"^([\w.-]+)==(\S+)", text, re.MULTILINE)]


def pinned():
    programs = [package for packages in PROGRAMS.values() for package in packages]
    return list(dict.fromkeys([*programs, *locked()]))
