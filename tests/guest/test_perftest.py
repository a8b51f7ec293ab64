# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ib_* commands on Soft-RoCE, compared with stock perftest."""

import pytest

from perftest import PROGRAMS, parse
from product import each_backend, one_kernel


def script(guest, command):
    """What a script does. It gives the client's output, and then the server's."""
    both = guest.check(
        f"cd /tmp; {command} >served & server=$!; "
        "until ss -Hltn sport 18515 | grep -q .; do kill -0 $server || exit; sleep 0.1; done; "
        f"{command} 127.0.0.1 && wait $server && printf '\\f' && cat served")
    return both.split("\f")


def assert_consistent(row):
    """In either tool's table, the units fit together."""
    if "t_min[usec]" in row:
        assert 0 < row["t_min[usec]"] <= row["t_typical[usec]"] <= row["t_max[usec]"]
        assert row["t_typical[usec]"] <= row["99% percentile[usec]"] <= row["t_max[usec]"]
    else:
        assert row["BW average[MiB/sec]"] * 2 ** 20 == pytest.approx(
            row["MsgRate[Mpps]"] * 1e6 * row["#bytes"], rel=0.01, abs=2 ** 20 / 100 + row["#bytes"])


@one_kernel
@pytest.mark.parametrize("name", [
    name if name in ("ib_send_lat", "ib_write_bw", "ib_atomic_lat") else
    pytest.param(name, marks=pytest.mark.slow) for name in PROGRAMS])
def test_one_parser_reads_both_tools(guest, name):
    flags = "-d rxe0 -x 1 -F -n 20"
    theirs = parse(script(guest, f"/usr/bin/{name} {flags}")[0])
    assert_consistent(theirs.rows[0])
    for backend in ("verbs", "kernel"):
        for ours in map(parse, script(guest, f"rdmakperf {name} {flags} --backend {backend}")):
            assert (ours.title, ours.columns) == (theirs.title, theirs.columns)
            assert ours.settings["Backend"] == backend
            assert [list(row.values())[:2] for row in ours.rows] == [
                list(row.values())[:2] for row in theirs.rows]
            assert_consistent(ours.rows[0])
            # perftest sends nothing inline on a device that is not in its own table.
            shared = ours.settings.keys() & theirs.settings.keys() - {"Max inline data"}
            assert shared >= {"Device", "Number of qps", "TX depth", "Mtu", "GID index"}
            assert {key: ours.settings[key] for key in shared} == {
                key: theirs.settings[key] for key in shared}


@one_kernel
@each_backend
@pytest.mark.slow
@pytest.mark.parametrize("line, title", [
    ("ib_send_bw -c UD -n 100", "Send BW"), ("ib_send_lat -e -n 20", "Send Latency"),
    ("ib_write_bw -R -b -n 20", "RDMA_Write Bidirectional BW"),
    ("ib_write_bw --data_validation -n 40", "RDMA_Write BW"),
    ("ib_atomic_bw -A CMP_AND_SWAP -q 2 -D 0.2", "Atomic CMP_AND_SWAP BW")])
def test_other_paths_on_soft_roce(guest, backend, line, title):
    client, server = map(parse, script(guest, f"rdmakperf {line} --backend {backend}"))
    assert client.title == f"{title} Test" and client.rows == server.rows
    assert_consistent(client.rows[0])


@one_kernel
def test_each_end_has_its_own_device(bridged):
    ended = bridged.run("rdmakperf ib_send_bw -d rxe1 >/tmp/served & "
                        "until grep -qs Waiting /tmp/served; do sleep 0.1; done; "
                        "rdmakperf ib_send_bw -n 20 127.0.0.1 && wait $!")
    assert parse(ended.stdout).settings["Device"] == "rxe0"
    assert parse(bridged.check("cat /tmp/served")).settings["Device"] == "rxe1"
