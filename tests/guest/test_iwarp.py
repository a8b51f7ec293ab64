# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""iWARP, on siw."""

import pytest

from lab import REPO
from product import passing, results


def test_everything_that_siw_can_do(siw):
    found = results(siw, "compare basic --rounds 1 --backend kernel:verbs,verbs:kernel "
                         "-s 3000 -n 10 --warmup 2")
    assert len(found) == 20
    for result in found:
        assert result["status"] == ("unsupported" if "imm" in result["test"] else "ok")
        assert result["spec"]["rdma_cm"] and result["endpoints"][0]["link"] == "iWARP"


def test_verified_both_ways(siw):
    passing(siw, "send_bw,write_bw,read_bw --verify -b -q 2 -s 40k -n 10 --warmup 2", 6)


def test_the_target_of_io_write_tells_its_peer_no_real_address(siw):
    sinks = siw.check(f"python3 -IS {REPO}/tests/guest/sniff_reads.py rdmakperf run io_write_bw "
                      "--backend kernel -s 9000 -n 5 --warmup 0 --verify").split()
    assert [int(sink, 16) for sink in sinks] == [1 << 30] * 5


def test_the_registration_limit_is_the_advertised_one(siw):
    user, kernel = results(siw, "compare write_bw --rounds 1 -s 2M -n 1")
    assert (user["status"], kernel["status"]) == ("ok", "unsupported")
    assert "limit of 1048576" in kernel["reason"]


# iWARP drops the connection at the first send that finds no receive.
@pytest.mark.parametrize("count", [1000, pytest.param(25000, marks=pytest.mark.slow)])
def test_credits_are_kept_for_each_qp(siw, count):
    for result in passing(siw, f"send_bw -q 4 -r 8 -s 16 -n {count}", 2):
        assert result["messages"] == 4 * count
