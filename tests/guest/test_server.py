# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A server on Soft-RoCE, whose client is killed or exceeds a limit."""

from product import SLACK, assert_idle, await_traffic, one_kernel, results
from servers import LOCAL


@one_kernel
def test_a_server_outlives_a_killed_client_and_keeps_its_limits(guest):
    server = guest.start("rdmakperf serve")
    client = guest.start("rdmakperf run send_bw ::1 -s 8 -D 60")
    await_traffic(guest)
    client.signal("KILL")
    results(guest, "run send_lat localhost -n 5 --warmup 0")
    assert_idle(guest)
    log = server.stderr()
    assert "for clients on this machine only" in log.splitlines()[0] and "it was killed" in log

    guest.start(f"rdmakperf serve -p 18521 --bind {LOCAL} --max-time 4")
    [cut] = results(guest, f"run send_lat {LOCAL} -p 18521 -n 1000000000 --timeout {SLACK}", 4)
    assert "--max-time" in cut["reason"]
    assert f"{LOCAL}:18521" in guest.check("ss -ltnH") and ":18521" not in guest.check("ss -6ltn")
    assert_idle(guest)
