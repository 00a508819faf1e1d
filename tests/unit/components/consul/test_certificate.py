import subprocess
from datetime import date

import pytest

from components.base.checks.deployed import Deployed
from components.base.problems import ConfigWarning
from components.consul.certificate import expiry_problems
from components.consul.settings import ConsulSettings
from components.consul.values import chart_values
from eks_platform_core.wire import RELEASE
from tests.support.engine import CHECKOUT

URN = "urn:pulumi:dev::eks-platform::eks-platform:consul:Consul"
LATE = date(2028, 1, 1)


def found(today, deployed=None, **section):
    """For servers that were first deployed on 1 March 2026, and last with the section `deployed`."""
    before = ConsulSettings.parse(section if deployed is None else deployed)
    state = {
        f"{URN}::consul": {},
        f"{URN}$kubernetes:core/v1:Namespace::consul": {
            "metadata": {"creationTimestamp": "2026-03-01T10:00:00Z"}
        },
        f"{URN}${RELEASE}::consul": {"values": chart_values(before, storage_class="gp3", keep_volumes=True)},
    }
    return list(expiry_problems(ConsulSettings.parse(section), Deployed(state).of("consul"), today))


@pytest.mark.parametrize(
    ("today", "revision", "said"),
    [
        (date(2027, 9, 1), 1, None),
        (date(2027, 9, 2), 1, "may expire on 2028-02-29"),
        (date(2028, 3, 1), 1, "may have expired on 2028-02-29"),
        (LATE, 2, "may expire on 2028-02-29"),
        (LATE, 20200101, "may expire on 2028-02-29"),
        (LATE, 20270901, None),
        (date(2029, 6, 1), 20270901, "may expire on 2029-08-31"),
    ],
)
def test_it_warns_half_a_year_before_the_earliest_expiry(today, revision, said):
    problems = found(today, certificateRevision=revision)
    assert [type(each) for each in problems] == [ConfigWarning] * bool(said)
    assert all(said in each.message and f"{today:%Y%m%d}" in each.message for each in problems)


def test_a_mistyped_date_is_named_and_hides_nothing():
    mistyped, expiry = found(LATE, certificateRevision=20271399)
    assert (type(mistyped), "is no date" in mistyped.message) == (ConfigWarning, True)
    assert "may expire on 2028-02-29" in expiry.message


def test_the_advice_ends_the_warning_and_restarts_the_servers():
    assert found(LATE, deployed={}, certificateRevision=20280101) == []
    old, new = (
        chart_values(ConsulSettings(certificate_revision=each), storage_class="gp3", keep_volumes=True)
        for each in (1, 20280101)
    )
    assert old["server"]["extraLabels"] != new["server"]["extraLabels"]


def test_a_date_to_come_is_refused_unless_it_is_deployed_and_then_hides_nothing():
    (refusal,) = found(LATE, deployed={}, certificateRevision=20290101)
    assert not isinstance(refusal, ConfigWarning)
    (warning,) = found(LATE, certificateRevision=20290101)
    assert "may expire on 2028-02-29" in warning.message
    assert found(LATE, deployed={}, certificateRevision=20280102) == [], "It is tomorrow somewhere."


def test_nothing_is_said_of_a_new_stack_or_of_a_certificate_that_is_not_the_charts():
    assert list(expiry_problems(ConsulSettings(), Deployed().of("consul"), LATE)) == []
    own = {
        "server": {"serverCert": {"secretName": "leaf"}},
        "global": {"tls": {"caCert": {"secretName": "ca"}}},
    }
    assert found(LATE, values=own) == []


@pytest.mark.parametrize(("today", "status"), [(date(2026, 4, 1), 0), (LATE, 1), (date(2030, 1, 1), 1)])
def test_the_drift_job_fails_on_the_warning(tmp_path, today, status):
    log = tmp_path / "drift.log"
    log.write_text("".join(f"    warning: {each}\n" for each in ["another", *found(today)]))
    script = CHECKOUT / ".github/workflows/scripts/certificate-age.sh"
    done = subprocess.run(["bash", script, log], capture_output=True, text=True)
    assert done.returncode == status
    assert ("::error::" in done.stdout and "2028-02-29" in done.stdout) == bool(status)
