# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The module's tracepoints. The debug kernel is built without tracing."""

import re

import pytest

from product import results

TRACING = "/sys/kernel/tracing"

pytestmark = pytest.mark.kernels("6.1", "6.12")


@pytest.fixture
def tracing(guest):
    guest.check(f"set -e; mountpoint -q {TRACING} || mount -t tracefs none {TRACING}; "
                f"echo >{TRACING}/trace; echo 1 >{TRACING}/events/rdmakperf/enable")
    yield guest
    guest.check(f"echo 0 >{TRACING}/events/rdmakperf/enable")


def events_by_job(guest):
    guest.wait_until("! grep -qs ^rdmakperf/ /proc/[0-9]*/comm")
    jobs = {}
    for job, event in re.findall(r"rdmakperf_job_\w+: job=(\d+) (.*)",
                                 guest.check(f"cat {TRACING}/trace")):
        jobs.setdefault(int(job), []).append(event)
    return [jobs[job] for job in sorted(jobs)]


def test_each_state_of_a_job_is_traced(tracing):
    results(tracing, "run send_lat -n 10 --backend kernel")
    states = "open connecting ready running sent done stopped".split()
    assert events_by_job(tracing)[-2:] == [[f"state={state}" for state in states]] * 2


def test_an_error_is_traced_before_the_job_stops(tracing):
    results(tracing, "run send_bw -n 10 --warmup 0 --verify --inject payload:5 --backend kernel", 1)
    endings = [events[-2:] for events in events_by_job(tracing)]
    assert any(re.fullmatch(r"step=\w+ cause=payload code=0", error) and last == "state=stopped"
               for error, last in (ending for ending in endings if len(ending) == 2)), endings
