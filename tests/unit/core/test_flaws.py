"""The table of versions with known flaws, and the stack files that state one."""

import pytest

from components import versions
from eks_platform_core.flaws import BY_CHART, PRODUCTS, TEMPORAL, flaw_in_image
from eks_platform_core.keys import walk
from tests.support import stacks
from tests.support.verdict import check

DIGEST = f"@sha256:{'0' * 64}"


@pytest.mark.parametrize(
    ("image", "flaw"),
    [
        ("temporalio/server:1.31.0", "CVE-2026-89139"),
        (f"mirror.example.com:5000/docker.io/temporalio/server:1.31.2{DIGEST}", "CVE-2026-89139"),
        ("consul:1.15", "CVE-2026-87090"),
        ("hashicorp/consul:1.22.7", "CVE-2026-87090"),
        ("hashicorp/consul:2.0.3-ubi", "CVE-2026-87090"),
        ("hashicorp/consul-enterprise:1.22.11-ent", "CVE-2026-87090"),
        ("ghcr.io/kedacore/keda:2.9.4", "CVE-2026-77524"),
        ("temporalio/server:1.31.2_1", "CVE-2026-89139"),
        ("temporalio/server:1.31.2.0", "CVE-2026-89139"),
        ("example.com/scalers/consul:0.3.1", None),
        ("example.com/scalers/keda:1.0.0", None),
        ("temporalio/server:1.30.8", None),
        ("temporalio/server:1.31.3", None),
        ("temporalio/server:1.31.20", None),
        ("temporalio/server:1.31", None),
        ("temporalio/admin-tools:1.31.2", None),
        ("example.com/server:1.31.2", None),
        ("hashicorp/consul:2.0.4", None),
        ("hashicorp/consul:2.0", None),
        ("hashicorp/consul-enterprise:1.21.18-ent", None),
        ("hashicorp/consul-enterprise:1.22.12-ent", None),
        ("hashicorp/consul-dataplane:2.0.3", None),
        ("example.com/our-consul:1.0.0", None),
        (f"hashicorp/consul{DIGEST}", None),
        ("consul:8500/orders:1.0.0", None),
        ("ghcr.io/kedacore/keda:2.100.0", None),
    ],
)
def test_an_image_is_judged_by_its_name_and_tag(image, flaw):
    assert getattr(flaw_in_image(image), "id", None) == flaw


def test_the_version_that_a_refusal_offers_is_accepted():
    for program in PRODUCTS:
        for flaw in program.flaws:
            offered = [word.rstrip(",") for word in flaw.upgrade_to.split() if word[0].isdigit()]
            assert {program.flaw_in(version) for version in offered} == {None}


def test_our_own_pins_have_no_known_flaw():
    charts = {pin.name: pin.version for pin in vars(versions).values() if isinstance(pin, versions.Chart)}
    pins = charts | {TEMPORAL.chart: versions.TEMPORAL}
    assert {name: program.flaw_in(pins[name]) for name, program in BY_CHART.items()} == dict.fromkeys(
        BY_CHART
    )

    inputs = [resource.inputs for resource in stacks.plan("everything")]
    images = {value for path, value in walk(inputs) if path[-1] == "image" and isinstance(value, str)}
    assert {versions.CONSUL_IMAGE, f"temporalio/server:{versions.TEMPORAL}"} <= images
    assert list(filter(flaw_in_image, images)) == []


@pytest.mark.parametrize(
    ("key", "flawed", "harmless", "flaw", "offered"),
    [
        ("temporal.version", "1.31.2", "1.31.4", "CVE-2026-89139", "1.31.4"),
        ("temporal.version", "1.31.0", "1.30.8", "CVE-2026-89139", "1.31.4"),
        (
            "temporal.frontend.image",
            "temporalio/server:1.31.1",
            "acme/own:1.31.1",
            "CVE-2026-89139",
            "1.31.4",
        ),
        ("consul.values.global.image", "consul:2.0.3", "consul:2.0.4", "CVE-2026-87090", "2.0.4"),
        ("consul.values.server.image", "acme.io/consul:1.22.7", "acme.io/kv:1.0", "CVE-2026-87090", "2.0.4"),
        ("keda.values.image.keda.tag", "2.20.2", "2.21.0", "CVE-2026-77524", "2.21.0"),
    ],
)
def test_a_stack_file_that_states_a_flawed_version_is_refused(key, flawed, harmless, flaw, offered):
    check({key: flawed}, "refused", "(1 problem)", f'{key} = "{flawed}"', flaw, f"Use {offered}")
    check({key: harmless}, "accepted")


def test_an_image_is_found_at_any_depth_of_any_charts_values():
    sidecar = {"name": "agent", "image": "hashicorp/consul:2.0.3"}
    edits = {"certManager.values.extraContainers": [sidecar]}
    check(edits, "refused", "certManager.values.extraContainers[0].image", "CVE-2026-87090")


@pytest.mark.parametrize(
    "edits",
    [
        {"consul.values.global.imageK8S": "hashicorp/consul-k8s-control-plane:2.0.3"},
        {"keda.values.podAnnotations.replaces": "keda:2.20.2"},
        {"certManager.values.image.tag": "v1.21.1"},
    ],
)
def test_a_number_that_is_not_the_programs_version_passes(edits):
    check(edits, "accepted")


def test_values_that_install_nothing_only_warn():
    edits = {"keda.install": False, "keda.values.image.keda.tag": "2.20.2"}
    check(edits, "warned", "no effect")
