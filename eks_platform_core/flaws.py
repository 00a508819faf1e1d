"""Versions with a known flaw that gives a caller more rights, in a program's default configuration."""

import math
import re
from dataclasses import dataclass

Version = tuple[float, ...]
_VERSION = re.compile(r"v?([0-9]{1,9})\.([0-9]{1,9})(?:\.([0-9]{1,9}))?(?![0-9])")


@dataclass(frozen=True)
class Flaw:
    id: str
    effect: str
    ranges: tuple[tuple[Version, Version], ...]
    """Each pair is the first affected version and the first fixed one."""
    upgrade_to: str

    def __str__(self) -> str:
        """Returns the rest of a sentence that starts with the key."""
        return f"has a known flaw, {self.id}: {self.effect}. Use {self.upgrade_to}."


@dataclass(frozen=True)
class Product:
    images: tuple[str, ...]
    """These are suffixes of image names, so that a mirror's images match too."""
    chart: str
    image_values: tuple[str, ...]
    chart_is_app_version: bool
    """Whether the chart's version is also that of its default image."""
    flaws: tuple[Flaw, ...]

    def version_in(self, value: str) -> str:
        """Returns the version in one of `image_values`, or "". Any owner's image counts, as in a mirror."""
        name, tag = _name_and_tag(value)
        is_the_program = not name or _last_part(name) in map(_last_part, self.images)
        return tag if is_the_program and _VERSION.match(tag) else ""

    def flaw_in(self, version: str) -> Flaw | None:
        if not (match := _VERSION.match(version)):
            return None
        # A tag with no patch number follows the newest patch.
        numbers = tuple(int(number) if number else math.inf for number in match.groups())
        flaws = (flaw for flaw in self.flaws for first, fixed in flaw.ranges if first <= numbers < fixed)
        return next(flaws, None)


CONSUL = Product(
    images=(
        "hashicorp/consul",
        "hashicorp/consul-enterprise",
        "hashicorp/consul-enterprise-fips",
        "library/consul",
    ),
    chart="consul",
    image_values=("server.image", "global.image"),
    # From 2.0 on the numbers are the same. Every chart before that has a flawed default.
    chart_is_app_version=True,
    flaws=(
        Flaw(
            "CVE-2026-87090",
            "whoever may write one node can take over another",
            (((0,), (1, 21, 18)), ((1, 22), (1, 22, 12)), ((2,), (2, 0, 4))),
            "2.0.4 or later, or Consul Enterprise 1.21.18 or 1.22.12",
        ),
    ),
)
KEDA = Product(
    images=("kedacore/keda",),
    chart="keda",
    image_values=("image.keda.tag",),
    chart_is_app_version=True,
    flaws=(
        Flaw(
            "CVE-2026-77524",
            "a TriggerAuthentication can leak the operator's API token",
            (((0,), (2, 21)),),
            "2.21.0 or later",
        ),
    ),
)
TEMPORAL = Product(
    images=("temporalio/server",),
    chart="temporal",
    image_values=("server.image.tag",),
    chart_is_app_version=False,
    flaws=(
        Flaw(
            "CVE-2026-89139",
            "whoever may write in one namespace can run commands in the worker pod",
            (((1, 31), (1, 31, 3)),),
            "1.31.4 or later",
        ),
    ),
)
PRODUCTS = (CONSUL, KEDA, TEMPORAL)
BY_CHART = {program.chart: program for program in PRODUCTS}


def flaw_in_image(image: str) -> Flaw | None:
    """An image of another name, or with only a digest, says nothing of its version."""
    name, tag = _name_and_tag(image)
    path = f"/{name}" if "/" in name else f"/library/{name}"
    for program in PRODUCTS:
        if any(path.endswith(f"/{suffix}") for suffix in program.images):
            return program.flaw_in(tag)
    return None


def flaw_in_value(chart: str, dotted_path: str, value: str) -> Flaw | None:
    program = BY_CHART.get(chart)
    if program and dotted_path in program.image_values:
        return program.flaw_in(program.version_in(value))
    return flaw_in_image(value) if dotted_path.rpartition(".")[2].startswith("image") else None


def _name_and_tag(image: str) -> tuple[str, str]:
    name, _, tag = image.partition("@")[0].rpartition(":")
    return name, tag


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]
