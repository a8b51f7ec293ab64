# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""ib_write_bw on the null back end, with a scripted peer that speaks perftest's protocol."""

import contextlib
import socket
import struct

import pytest

from perftest import parse
from schema import validated
from servers import LOCAL, serving, started

LINE = "ib_write_bw --backend null -n 10 --timeout 1"


def address(qpn):
    return f"0000:0001:{qpn:06x}:abcdef:00001234:{1 << 20:016x}:{'00:' * 16}00000000:\0".encode()


def script(version="6.06", size=65536, rate=0.5, qpns=(7, 7, 7, 7), block=b"", page=4096):
    """The records of one end of a one-way write test."""
    report = struct.pack(">QQddd", size, 10, 30.0, 20.0, rate)
    return [version.encode().ljust(16, b"\0"), struct.pack(">I", page), struct.pack(">I", 64),
            b"3\0", *[block] * bool(block), *map(address, qpns),
            *(report[i:i + 8] for i in range(0, 40, 8)), address(7)]


def parameters(length, qps=1):
    return struct.pack(">8I2Q5I", 0, 0, 2, 1, 0, 0, 1, 0, 65536, 10, 0, qps, 5, 0, 0).ljust(
        length, b"\0")


def converse(peer, records, first):
    """Returns the records of the other end, for as long as it keeps in step."""
    theirs = []
    with contextlib.suppress(ConnectionError):
        for record in records:
            if first:
                peer.sendall(record)
            theirs.append(peer.recv(4096))
            if not theirs[-1]:
                break
            if not first:
                peer.sendall(record)
    return theirs


def call(program, records, flags="", hang_up=True):
    with serving(program, f"{LINE} {flags}") as server:
        with socket.create_connection((LOCAL, server.port), 60) as peer:
            server.sent = converse(peer, records, first=True)
            if hang_up:
                peer.close()
            server.out, server.err = server.communicate(timeout=60)
    return server


@pytest.mark.parametrize("records", [
    script(), script("6.29"), script("6.28", block=parameters(320)),
    script("6.28", block=parameters(312))], ids=["6.06", "6.29", "6.28", "6.28 without mlx5"])
def test_a_server_prints_what_its_client_reports(program, records):
    server = call(program, records)
    assert (server.returncode, server.err) == (0, "")
    assert list(map(len, server.sent)) == list(map(len, records))
    assert server.sent[0].startswith(b"6.27\0")
    table = parse(server.out)
    assert table.settings["Peer"] == f"perftest {records[0][:4].decode()}"
    assert list(table.rows[0].values()) == pytest.approx([65536, 10, 46875, 31250, 0.5], rel=1e-4)


def test_a_client_reports_to_its_server_and_says_so_in_its_result(program, tmp_path):
    saved = tmp_path / "saved.json"
    with socket.create_server((LOCAL, 0)) as listener:
        listener.settimeout(60)
        with started(program, *LINE.split(), "-p", str(listener.getsockname()[1]), LOCAL,
                     "--save", saved, "--report_gbits") as client:
            with listener.accept()[0] as peer:
                sent = converse(peer, script(), first=False)
            out, err = client.communicate(timeout=60)
    assert (client.returncode, err) == (0, "")
    assert struct.unpack(">QQddd", b"".join(sent[-6:-1])) == pytest.approx(
        list(parse(out).rows[0].values()), abs=0.0051)
    [result] = validated(saved.read_text())["results"]
    assert (result["peer"], result["spec"]["mtu"]) == ("perftest 6.06", 1024)
    assert not any(result["checked"].values()) and len(result["endpoints"]) == 1
    with started(program, "report", saved) as report:
        assert "the peer was perftest 6.06, so nothing was verified" in report.communicate()[0]


@pytest.mark.parametrize("records, flags, status, words", [
    (script("5.60"), "", 3, "upgrade it"), (script(), "-R", 3, "drop -R and -z"),
    (script(), "-c UC", 3, "use -c RC"), (script(page=1 << 20), "", 4, "a page of over"),
    (script("6.28", block=parameters(320, qps=2)), "", 4, "has another -q"),
    (script(qpns=(7, 8, 7, 8)), "", 4, "number of QPs"), (script(), "-q 2", 4, "number of QPs"),
    (script()[:4] + [b"x" * 108], "", 4, "something else than the address"),
    (script()[:4] + [b"x" + address(7)[1:]], "", 4, "something else than the address"),
    (script()[:4] + [address(7) * 2], "", 4, "a longer record"),
    (script(rate=float("nan")), "", 4, "cannot be true"), (script(size=0), "", 4, "cannot be true"),
    (script()[:7], "", 4, "closed the control connection"),
    (script(), "-s 8M --max-memory 4M", 4, "--max-memory")])
def test_a_wrong_peer_ends_with_a_message(program, records, flags, status, words):
    server = call(program, records, flags)
    assert server.returncode == status and words in server.err
    assert "\n 65536 " not in server.out


def test_a_silent_peer_times_out(program):
    server = call(program, script()[:7], hang_up=False)
    assert server.returncode == 4 and "has been silent for 1 s" in server.err


def test_a_stranger_does_not_use_up_the_server(program):
    with serving(program, LINE) as server:
        for words in b"", b"GET / HTTP/1.0\r\n\r\n":
            with socket.create_connection((LOCAL, server.port), 60) as stranger:
                stranger.sendall(words)
        with socket.create_connection((LOCAL, server.port), 60) as peer:
            converse(peer, script(), first=True)
        assert server.wait(60) == 0
