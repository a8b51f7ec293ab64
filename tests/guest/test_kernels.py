# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The module on Debian's oldest and newest kernels, on arm64, and on a kernel of the user's."""

import pytest

from commands import output
from lab import SCRIPTS, booted
from product import AS_NOBODY, document, passing, results
from selftest import check_known_bugs

pytestmark = pytest.mark.slow
# These choose their own kernels; the marker keeps them out of "make test-debug".
debians = pytest.mark.kernels("6.12")


def check_both_worlds(guest):
    passing(guest, "--verify -n 8 --warmup 1 -u 22", 12)
    passing(guest, "send_lat,io_write_bw,tag_bw -R --verify -s 9k -n 8 --warmup 1 -u 22 "
                   "--backend kernel --vary poll=event,softirq,workqueue", 9)


def check_on_demand_paging(guest):
    """Soft-RoCE has it from Linux 6.15. Its buffers are not pinned, so they exceed memlock."""
    passing(guest, "send_bw,write_lat,read_bw,fadd_lat --odp --verify -n 8 --warmup 1 -u 22 "
                   "--backend verbs", 4)
    line = f"ulimit -l 1024; {AS_NOBODY} run write_bw -s 2M -n 2 -t 2 -u 22 --backend verbs"
    assert "memlock" in guest.run(line).stderr and guest.run(f"{line} --odp").status == 0


@debians
@pytest.mark.parametrize("name, machine", [("newest", "x86_64"), ("arm64", "aarch64")])
def test_debians_kernels(name, machine):
    with booted(name) as guest:
        assert guest.check("uname -m").strip() == machine
        check_both_worlds(guest)
        if name == "newest":
            check_on_demand_paging(guest)
            check_known_bugs(guest, "rxe")


@debians
def test_the_oldest_kernel_loses_only_what_it_lacks():
    with booted("5.10") as guest:
        check_both_worlds(guest)
        check_known_bugs(guest, "rxe")
        [refused] = results(guest, "run send_lat --memtype device --no-gpu", 3)
        assert "cannot import a dma-buf" in refused["reason"]
        line = "rdmakperf run send_lat -n 5 --format json"
        assert document(guest.run(f"nice -n 5 {line}"))["hosts"][0]["scheduling"] == "nice 5"
        assert "scheduling policy" in document(guest.run(f"chrt -f 1 {line}"), 3)["reason"]


@pytest.mark.smoke
@pytest.mark.kernels("debug")
def test_a_kernel_that_was_built_in_a_directory():
    tree = output(SCRIPTS / "kernel", "headers", "debug")
    with booted(tree, "--append", "kmemleak=off") as guest:
        passing(guest, "send_lat --verify -n 5 --warmup 1 --timeout 60", 2)
