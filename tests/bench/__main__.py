"""`make bench`: the speed targets, as ratios from one run."""

import tempfile
from pathlib import Path

from cli.commands.charts import charts_in
from cli.tools import chart_environment
from tests.support.engine import Stack
from tests.support.stacks import config_of, minimal, with_teams

from . import critical_path
from .measure import ROUNDS, checkov, eks_platform, race, without_charts
from .projects import EMPTY, REPLAY, manifests, platform_project, small_project, with_entries

DEV, RENDERED, REPLAYED, CHECKOV = (
    "dev stack",
    "dev stack, its charts rendered",
    "replay under one rule",
    "Checkov",
)
ERROR, CHECK, NOTHING = "settings error", "check of that file", "empty program"
FEW, MANY = "70 entries", "700 entries"
SMALL, LARGE = "10 teams, 3 node groups", "100 teams, 30 node groups"
CONFIGS = {DEV: config_of("dev"), SMALL: with_teams(10, 3), LARGE: with_teams(100, 30)}
LARGE_ROUNDS = 3


def main(scratch):
    plans = {
        name: Stack(scratch / f"plan-{number}", config=config).preview().succeeded()
        for number, (name, config) in enumerate(CONFIGS.items())
    }
    dev, charts = plans[DEV].resources, charts_in(plans[DEV])
    absent = sorted(chart.name for chart in charts if not (chart.archive.exists() or chart.is_in_charts_dir))
    runs = race(commands(scratch, dev, render=len(absent) < len(charts)))

    print(f"\nMedians of {ROUNDS} rounds, and of {LARGE_ROUNDS} for {LARGE}")
    for name, run in runs.items():
        size = size_of(plans[name].resources) if name in plans else ""
        print(f"  {name:32}{run.seconds:6.1f} s{run.megabytes:7.0f} MB{size}")
    longest, floor = critical_path.minutes(dev), critical_path.floor(dev)
    print(f"  critical path {longest:.1f} min, against a floor of {floor:.1f} min\n")

    print_targets(runs)
    print_target("critical path / its floor", longest / floor, 1.1)
    if absent:
        what = f"The figure for rendering leaves out {', '.join(absent)}"
        what = what if RENDERED in runs else "The figure for rendering is left out, as no chart is at hand"
        print(f"\n{what}. Run `make charts`, or put whole charts in CHARTS_DIR.")
    if CHECKOV not in runs:
        print("\nThe figure for Checkov is left out, as pip could not install it.")


def commands(scratch, dev, render):
    """`dev` is the dev stack's resources."""
    no_charts = without_charts(scratch / "cache")

    def preview(folder, **options):
        return eks_platform(["preview"], folder, env=no_charts, **options)

    ours = platform_project(scratch / "dev", CONFIGS[DEV])
    mistaken = platform_project(scratch / "error", CONFIGS[DEV] | {"network": {"cidr": "10.0.0.1/16"}})
    by_name = {
        DEV: preview(ours),
        RENDERED: eks_platform(["preview"], ours, env=chart_environment()) if render else None,
        REPLAYED: preview(small_project(scratch / "replay", REPLAY, resources=dev)),
        CHECKOV: checkov(manifests(scratch / "manifests", dev)),
        ERROR: preview(mistaken, exit_code=1),
        CHECK: eks_platform(["check"], mistaken, exit_code=1),
        NOTHING: preview(small_project(scratch / "empty", EMPTY)),
        FEW: preview(platform_project(scratch / "70", minimal(access=with_entries(70)))),
        MANY: preview(platform_project(scratch / "700", minimal(access=with_entries(700)))),
        SMALL: preview(platform_project(scratch / "small", CONFIGS[SMALL])),
        LARGE: preview(platform_project(scratch / "large", CONFIGS[LARGE]), rounds=LARGE_ROUNDS),
    }
    return {name: command for name, command in by_name.items() if command}


def size_of(resources):
    objects = sum("kind" in resource.inputs for resource in resources)
    dependencies = sum(len(resource.dependencies) for resource in resources)
    return f"{len(resources):7,} resources{objects:7,} Kubernetes objects{dependencies:8,} dependencies"


def print_targets(runs):
    seconds = {name: run.seconds for name, run in runs.items()}
    print_target("dev preview / replay", seconds[DEV] / seconds[REPLAYED], 1.6, aim=1.4)
    if CHECKOV in runs:
        print_target("dev preview / Checkov", seconds[DEV] / seconds[CHECKOV], 1)
    if RENDERED in runs:
        print_target("rendering, in seconds", seconds[RENDERED] - seconds[DEV], 1)
    print_target("settings error / empty program", seconds[ERROR] / seconds[NOTHING], 1.3)
    print_target("check / settings error", seconds[CHECK] / seconds[ERROR], 0.5)
    print_target("700 entries / 70 entries", seconds[MANY] / seconds[FEW], 11)
    print_target("700 entries, memory in GB", runs[MANY].megabytes / 1000, 1)
    print_target("100 teams / 10 teams", seconds[LARGE] / seconds[SMALL], 5)
    print_target("100 teams, memory in GB", runs[LARGE].megabytes / 1000, 1)


def print_target(name, value, limit, aim=None):
    line = f"  {name:32}{value:6.2f}   at most {limit:<5}{'met' if value <= limit else 'MISSED'}"
    print(f"{line}; the aim, {aim}, is {'met' if value <= aim else 'not met'}" if aim else line)


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder))
