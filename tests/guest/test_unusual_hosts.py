# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Hosts that are set up unusually: each run works, or its error names the real cause."""

import pytest

from lab import booted
from product import (AS_NOBODY, SLACK, await_traffic, document, each_backend, one_kernel, passing,
                     remove_cgroup)

pytestmark = one_kernel

GROUP = "/sys/fs/cgroup/unusual"
ENTER = f"echo $$ >{GROUP}/cgroup.procs; exec"
SMALL = "-n 2 --warmup 0 --format json"


@pytest.fixture
def confined(guest):
    guest.check(f"""set -e
        [ -e /sys/fs/cgroup/cgroup.procs ] || mount -t cgroup2 none /sys/fs/cgroup
        echo +cpuset +pids +rdma >/sys/fs/cgroup/cgroup.subtree_control
        mkdir {GROUP}""")
    yield guest
    remove_cgroup(guest, GROUP)


def cpus(found):
    return [[end["cpus"] for end in result["endpoints"]] for result in found]


@pytest.mark.slow
def test_isolated_cpus_can_be_named(kernel):
    with booted(kernel, "--cpus", "3", "--append", "isolcpus=1,2") as guest:
        assert guest.check("taskset -pc $$").endswith(": 0\n")
        assert cpus(passing(guest, "send_lat --cpu 1,2 -n 2 --warmup 0", 2)) == 2 * [[[1], [2]]]


def test_a_named_cpu_is_refused_only_if_it_cannot_be_had(confined):
    line = f"rdmakperf compare send_lat --rounds 1 --cpu 1 {SMALL}"
    assert cpus(document(confined.run(f"taskset -c 0 {line}"))["results"]) == 2 * [[[1], [1]]]
    confined.check(f"echo 0 >{GROUP}/cpuset.cpus")
    reason = document(confined.run(f"{ENTER} {line}"), 3)["reason"]
    assert reason == "CPU 1 is not available; --cpu can be 0"


def test_a_limit_on_rdma_handles_is_named(confined):
    confined.check(f"echo rxe0 hca_handle=0 >{GROUP}/rdma.max")
    found = document(confined.run(f"{ENTER} rdmakperf run send_lat --backend verbs {SMALL}"), 4)
    assert "hca_handle in the cgroup's rdma.max" in found["reason"]
    document(confined.run(f"{ENTER} rdmakperf run send_lat --backend kernel {SMALL}"))

    confined.check("ip link add dummy1 up type dummy; rdma link add rxe1 type rxe netdev dummy1")
    try:
        ended = confined.run(f"{ENTER} rdmakperf run send_lat --backend verbs -d rxe0 {SMALL}")
        assert "hca_handle in the cgroup's rdma.max" in document(ended, 4)["reason"]
    finally:
        confined.check("rdma link del rxe1; ip link del dummy1")


def test_a_limit_on_tasks_is_named(confined):
    for limit in (1, 2):
        confined.check(f"echo {limit} >{GROUP}/pids.max")
        found = document(confined.run(f"{ENTER} rdmakperf run send_lat --backend verbs {SMALL}"), 4)
        assert f"pids.max is {limit}" in found["reason"]

    confined.check(f"echo 1 >{GROUP}/pids.max; echo send_lat 2 >/tmp/plan")
    assert "pids.max is 1" in confined.run(f"{ENTER} rdmakperf plan /tmp/plan").stderr
    confined.start(f"{ENTER} rdmakperf serve")
    confined.wait_until("ss -ltn | grep -q :18520")
    found = document(confined.run(f"rdmakperf run send_lat 127.0.0.1 {SMALL}"), 4)
    assert "pids.max is 1" in found["reason"]

    nobody = AS_NOBODY.replace("exec", "ulimit -u 2; exec")
    found = document(confined.run(f"{nobody} run send_lat --backend null {SMALL}"), 4)
    assert "'ulimit -u' is 2" in found["reason"]


def test_an_empty_sys_is_named(guest):
    ended = guest.run("unshare --mount sh -c 'mount -t tmpfs none /sys; "
                      f"rdmakperf compare send_lat --rounds 1 {SMALL}'")
    assert "/sys is not mounted" in document(ended, 4)["reason"]


@pytest.mark.parametrize("options", ["--backend kernel", "--backend verbs", "-R"])
def test_an_mtu_that_is_lowered_during_a_run(guest, options):
    run = guest.start(f"rdmakperf run send_lat {options} -D 0.05 --rounds 10000 --format json")
    await_traffic(guest)
    guest.check("ip link set dummy0 mtu 1500")
    try:
        reason = document(run.wait(SLACK), 4)["reason"]
        assert "the MTU of rxe0 port 1 was lowered to 1024, and the run uses 4096" in reason
    finally:
        guest.check("ip link set dummy0 mtu 9000")


@each_backend
def test_an_address_in_another_network_namespace(guest, backend):
    line = f"unshare --net rdmakperf run send_lat -R --backend {backend} {SMALL}"
    found = document(guest.run(line), 4)
    assert "the address 198.51.100.1 of rxe0 is in another network namespace" in found["reason"]
