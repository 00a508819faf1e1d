import signal

import pytest

from cli.commands.status.scratch import Scratch


class SignalledApi:
    """The signal comes while the first object is being deleted."""

    def __init__(self, number):
        self.number, self.deleted = number, []

    def call(self, method, path, *_, **__):
        if method == "delete":
            if not self.deleted:
                signal.raise_signal(self.number)
            self.deleted.append(path)


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def api(request):
    before = signal.getsignal(request.param)
    yield SignalledApi(request.param)
    signal.signal(request.param, before)


def run_a_dry_run_beside_a_job(api):
    with Scratch(api, []) as scratch:
        scratch.create("jobs", "probe", {})
        with Scratch(api, []) as for_a_moment:
            for_a_moment.create("roles", "probe", {})
            for_a_moment.create("rolebindings", "probe", {})


def test_a_signal_during_a_clean_up_interrupts_once_all_is_deleted(api):
    signal.signal(api.number, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        run_a_dry_run_beside_a_job(api)
    assert api.deleted == ["rolebindings/probe", "roles/probe", "jobs/probe"]


def test_a_signal_that_the_caller_ignores_stays_ignored(api):
    signal.signal(api.number, signal.SIG_IGN)
    run_a_dry_run_beside_a_job(api)
    assert (len(api.deleted), signal.getsignal(api.number)) == (3, signal.SIG_IGN)
