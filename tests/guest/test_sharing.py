# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A machine that is shared: cgroups, priorities, other runs, and limits on memory and jobs."""

import re
import signal

import pytest

from product import (AS_NOBODY, MAX_MEMORY, SLACK, assert_idle, await_traffic, document,
                     each_backend, one_kernel, remove_cgroup, results)

CGROUPS = "/sys/fs/cgroup"
GROUP = f"{CGROUPS}/test"
ENTER = f"echo $$ >{GROUP}/cgroup.procs;"
CPU_1 = "/sys/devices/system/cpu/cpu1/online"
MIB = 1 << 20


@pytest.fixture
def cgroup_guest(guest):
    """A guest with an empty cgroup. Removing it afterwards shows that no thread stays in it."""
    guest.check(f"""set -e
        [ -e {CGROUPS}/cgroup.procs ] || mount -t cgroup2 none {CGROUPS}
        echo +cpu +cpuset +memory +rdma >{CGROUPS}/cgroup.subtree_control
        mkdir {GROUP}""")
    yield guest
    remove_cgroup(guest, GROUP)


def job_threads(guest, count=2):
    guest.wait_until(f"[ $(pgrep -c '^rdmakperf/[0-9]') = {count} ]")
    return guest.check("pgrep '^rdmakperf/[0-9]'").split()


def amounts(reason):
    return [int(amount) for amount in re.findall(r"(\d+) [KM]iB", reason)]


@pytest.mark.parametrize("prefix, columns, words", [
    ("nice -n 19", ["TS", "19", "-"], "nice 19"),
    ("chrt -f 50", ["FF", "-", "50"], "SCHED_FIFO priority 50"),
    ("chrt -R -f 50", ["TS", "0", "-"], ""),
], ids=["nice", "fifo", "reset-on-fork"])
def test_a_kernel_job_has_its_callers_priority(guest, prefix, columns, words):
    run = guest.start(f"{prefix} rdmakperf run send_lat -D 60 --poll event --format json")
    await_traffic(guest)
    listing = guest.check(f"ps -o cls=,ni=,rtprio= -p {','.join(job_threads(guest))}")
    assert listing.split() == 2 * columns
    run.signal("INT")
    assert document(run.wait(SLACK), 128 + signal.SIGINT)["hosts"][0]["scheduling"] == words


def test_both_worlds_run_under_the_callers_quota(cgroup_guest):
    cgroup_guest.check(f"echo 25000 100000 >{GROUP}/cpu.max")
    found = document(cgroup_guest.run(f"{ENTER} rdmakperf compare write_bw "
                                      "--backend null,kernel-null -D 0.5 --rounds 1 --format json"))
    assert found["hosts"][0]["scheduling"] == "CPU quota 25%"
    assert len(found["results"]) == 2
    for result in found["results"]:
        client = result["endpoints"][0]
        assert "unmatched" not in client
        # A busy host only lowers this. Without the quota it is 1.
        assert client["cpu_share"] < 0.5
    assert any("did not get its CPU" in warning for warning in found["warnings"])


@one_kernel
def test_softirq_under_a_quota_gets_no_verdict(cgroup_guest):
    cgroup_guest.check(f"echo 150000 100000 >{GROUP}/cpu.max")
    found = document(cgroup_guest.run(f"{ENTER} rdmakperf compare send_lat --backend kernel -n 2 "
                                      "--warmup 0 --vary poll=event,softirq --format json"))
    event, softirq = (result["endpoints"][0] for result in found["results"])
    assert "unmatched" not in event and "softirqs" in softirq["unmatched"]
    [comparison] = found["comparisons"]
    assert "softirqs" in comparison["no_verdict"]


@one_kernel
def test_a_real_time_run_does_not_starve_a_software_provider(guest):
    found = document(guest.run("taskset -c 0 chrt -f 50 rdmakperf compare send_lat,write_lat "
                               "-n 20 --warmup 0 --rounds 1 --format json"))
    assert found["hosts"][0]["scheduling"] == "SCHED_FIFO priority 50"
    assert [(r["status"], r["spec"]["poll"]) for r in found["results"]] == [("ok", "event")] * 4


@one_kernel
def test_a_real_time_kernel_job_lets_its_owner_stop_it(guest):
    run = guest.start("taskset -c 1 chrt -f 50 rdmakperf run write_bw --backend kernel-null "
                      "--poll spin -D 0 --format json")
    guest.wait_until("taskset -c 0 ps -eo comm,cputimes | grep '^rdmakperf/[0-9].* [1-9]'")
    run.signal("INT")
    document(run.wait(SLACK), 128 + signal.SIGINT)


@pytest.mark.smoke
def test_a_kernel_jobs_memory_is_charged_to_its_caller(cgroup_guest):
    cgroup_guest.start(f"{ENTER} exec rdmakperf run write_bw -s 8M -D 60")
    await_traffic(cgroup_guest)
    threads = job_threads(cgroup_guest)
    assert set(threads) < set(cgroup_guest.check(f"cat {GROUP}/cgroup.procs").split())
    assert int(cgroup_guest.check(f"awk '$1 == \"kernel\" {{ print $2 }}' {GROUP}/memory.stat")) \
        >= 16 * MIB


@one_kernel
@pytest.mark.parametrize("line", ["flood_put --backend null --ranks 16 -s 4M",
                                  "write_bw --backend kernel -s 64M"])
def test_a_cgroups_memory_limit_is_checked_first(cgroup_guest, line):
    cgroup_guest.check(f"echo 96M >{GROUP}/memory.max")
    found = document(cgroup_guest.run(f"{ENTER} rdmakperf run {line} -n 1 --format json"), 4)
    wanted, limit = amounts(found["reason"])
    assert wanted >= 128 and limit in (32, 64) and "cgroup" in found["reason"]
    assert "oom 0" in cgroup_guest.check(f"cat {GROUP}/memory.events").splitlines()


@one_kernel
def test_the_memory_of_all_ranks_is_checked_first(guest):
    [refused] = results(guest, "run flood_put --backend null --ranks 16 -s 4M -n 1", 4)
    wanted, limit = amounts(refused["reason"])
    assert wanted > limit and "of RAM" in refused["reason"]


@one_kernel
def test_defaults_shrink_to_fit_the_module(guest):
    line = "run send_bw --iov 512k,512k --max-sge 1 -n 2 --warmup 0"
    guest.check(f"echo 32 >{MAX_MEMORY}")
    try:
        assert results(guest, line)[0]["messages"] == 2
        [refused] = results(guest, f"{line} -r 64", 4)
        wanted, limit = amounts(refused["reason"])
        assert wanted > 64 and limit == 32 and "max_memory_mb" in refused["reason"]
    finally:
        guest.check(f"echo 0 >{MAX_MEMORY}")


@one_kernel
def test_too_many_jobs_are_refused_before_any_device_is_asked(guest):
    [result] = results(guest, "run flood_p --ranks 1024 -d no_such_device", 3)
    assert "needs 1024 jobs" in result["reason"] and "128 at most" in result["reason"]


@one_kernel
def test_a_busy_module_is_an_error(guest):
    guest.check(f"echo 12 >{MAX_MEMORY}")
    try:
        guest.start("rdmakperf run write_bw -s 4M -D 60 --poll event")
        await_traffic(guest)
        small, large = results(guest, "run write_bw -s 8,4M -n 1 --warmup 0 --backend kernel-null",
                               4)
        assert (small["status"], large["status"]) == ("ok", "error")
        assert "busy" in large["reason"] and amounts(large["reason"])[:2] == [5, 12]
    finally:
        guest.kill_processes()
        guest.check(f"echo 0 >{MAX_MEMORY}")
    assert_idle(guest)


@one_kernel
def test_a_low_memlock_limit(guest):
    line = f"ulimit -l 64; {AS_NOBODY} run write_bw --backend verbs -n 2 --format json"
    small, large = document(guest.run(f"{line} -s 8,1M"), 4)["results"]
    assert (small["status"], large["status"]) == ("ok", "error")
    wanted, limit = amounts(large["reason"])
    assert wanted >= 2048 and limit == 64 and "ulimit -l" in large["reason"]


@one_kernel
@pytest.mark.parametrize("objects", [2, 4])
def test_a_cgroups_limit_on_rdma_objects(cgroup_guest, objects):
    cgroup_guest.check(f"echo rxe0 hca_object={objects} >{GROUP}/rdma.max")
    found = document(cgroup_guest.run(f"{ENTER} rdmakperf compare send_lat -n 2 --rounds 1 "
                                      "--format json"), 4)
    assert "rdma.max" in found["reason"]
    assert "unsupported" not in [result["status"] for result in found["results"]]


@one_kernel
@each_backend
def test_a_device_that_is_renamed_between_two_tests(guest, backend):
    run = guest.start(f"rdmakperf run send_lat -s 8 --backend {backend} -D 0.05 --rounds 10000 "
                      "--format json")
    await_traffic(guest)
    guest.check("rdma dev set rxe0 name other0")
    try:
        assert "renamed to other0" in document(run.wait(SLACK), 4)["reason"]
    finally:
        guest.check("rdma dev set other0 name rxe0")


@each_backend
def test_a_cpu_that_goes_offline(guest, backend):
    run = guest.start(f"rdmakperf run send_lat,write_lat --backend {backend} -D 0.5 "
                      "--rounds 10000 --format json")
    await_traffic(guest)
    guest.check(f"echo 0 >{CPU_1}")
    try:
        [result] = document(run.wait(SLACK), 4)["results"]
        assert result["status"] == "error" and "CPU 1 went offline" in result["reason"]
    finally:
        guest.check(f"echo 1 >{CPU_1}")


@one_kernel
@each_backend
def test_a_thread_that_is_moved_gives_no_result(guest, backend):
    """With one round, only the check at the end of the run can tell."""
    guest.start(f"rdmakperf run send_lat --backend {backend} -n 3000 --rate 1500 --cpu 1 "
                "--format json >/tmp/moved; echo $? >/tmp/moved.status")
    guest.check("""rm -f /tmp/moved.status
        until [ -e /tmp/moved.status ]; do
            for thread in $(pgrep -w '^rdmakperf/'); do taskset -pc 0 $thread; done
        done; true""")
    guest.wait_until("[ -s /tmp/moved.status ]")
    assert guest.check("cat /tmp/moved.status") == "4\n"
    assert "CPU 1 went offline, or the affinity" in guest.check("cat /tmp/moved")


@one_kernel
def test_a_kernel_job_stays_pinned_when_its_cpuset_grows(cgroup_guest):
    cgroup_guest.check(f"echo 1 >{GROUP}/cpuset.cpus")
    cgroup_guest.start(f"{ENTER} exec rdmakperf run write_bw --backend kernel-null -D 60")
    cgroup_guest.wait_until("ps -eo comm,cputimes | grep '^rdmakperf/[0-9].* [1-9]'")
    # The target sleeps throughout, so the scheduler has no occasion to move it.
    target = cgroup_guest.check(
        "ps -eo pid,comm,cputimes | awk '/rdmakperf.[0-9]+ +0$/ { print $1 }'")
    cgroup_guest.check(f"echo 0-1 >{GROUP}/cpuset.cpus")
    cgroup_guest.wait_until(f"taskset -pc {int(target)} | grep ': 1$'", timeout=SLACK)


@one_kernel
def test_runs_side_by_side_take_different_cpus(guest):
    def cpus(program="rdmakperf"):
        ended = guest.run(f"{program} run write_bw --backend null -n 1 --format json")
        return [end["cpus"] for end in document(ended)["results"][0]["endpoints"]]

    assert cpus() == [[1], [0]]
    for other in ("rdmakperf run send_lat -D 60", "rdmakperf run send_lat -D 60 --cpu 1"):
        guest.start(other)
        await_traffic(guest)
        for program in (AS_NOBODY, "unshare --net --mount --pid --fork rdmakperf"):
            assert cpus(program) == [[0], [1]]
        guest.kill_processes()
        assert cpus() == [[1], [0]]
