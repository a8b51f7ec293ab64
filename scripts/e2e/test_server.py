# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The server and the control connection, over loopback."""

import json
import struct

import pytest

from product import SLACK, assert_idle, await_traffic, document, one_kernel, results

pytestmark = one_kernel

HELLO, BUSY, HEARTBEAT, BYE, PORTS, SURVEY, RUN = range(7)
QUICK = "run send_lat localhost -n 5 --warmup 0"
LOCAL = "127.0.0.1"


def frame(kind, body, version=1, length=None):
    """As a format for printf(1)."""
    text = body if isinstance(body, bytes) else json.dumps(body).encode()
    whole = b"RKPF" + struct.pack("!HHI", version, kind, length or len(text)) + text
    return "".join(f"\\x{byte:02x}" for byte in whole)


def serve(guest, options=""):
    server = guest.start(f"rdmakperf serve {options}")
    guest.wait_until("ss -ltn | grep -q :185")
    return server


def talk(guest, data):
    """What the server sends to a peer that says this, until it hangs up."""
    return guest.run(f"exec 3<>/dev/tcp/{LOCAL}/18520; printf '{data}' >&3; "
                     "tr -cd '[:print:]' <&3", timeout=5 + SLACK).stdout


def test_a_server_outlives_strangers_and_killed_clients(guest):
    server = serve(guest)
    hello = frame(HELLO, {"rank": 1, "timeout_ns": 10**9})
    for data, words in [
        ("GET / HTTP/1.0\\r\\n\\r\\n", "does not speak rdmakperf's protocol"),
        (frame(HELLO, {}, version=2), "speaks protocol version 2"),
        (frame(HELLO, {}, length=1 << 30), "the limit is 262144"),
        (frame(HELLO, b'{"a":' * 50 + b"1" + b"}" * 50), "nested at most 8 deep"),
        (hello + frame(RUN, {"variant": 7}), "malformed"),
        (hello, "has been silent for 1 s"),
        ("", "did not introduce itself for 5 s"),
    ]:
        assert words in talk(guest, data)
    talk(guest, hello + frame(BYE, {"status": "error", "reason": "\x1b[2Jgone\n\x9b"}))

    client = guest.start("rdmakperf run send_bw localhost -s 8 -D 60")
    await_traffic(guest)
    client.signal("KILL")
    results(guest, QUICK)
    assert_idle(guest)
    log = server.stderr()
    assert "for clients on this machine only" in log.splitlines()[0]
    assert "says: ?[2Jgone???\n" in log and "it was killed" in log


def test_a_second_client_waits_its_turn(guest):
    serve(guest)
    first = guest.start("rdmakperf run send_lat ::1 -D 60")
    await_traffic(guest)
    second = guest.start(f"rdmakperf {QUICK} --timeout 2 --format json 2>/tmp/second")
    guest.wait_until("grep -q 'busy with another client' /tmp/second")
    guest.check("sleep 2.5")
    first.signal("INT")
    document(second.wait())


def test_a_client_waits_for_its_server_but_not_for_ever(guest):
    reason = results(guest, f"{QUICK} -p 18599 --timeout 0.5", 4)[0]["reason"]
    assert LOCAL in reason and "port 18599" in reason and "rdmakperf serve" in reason

    client = guest.start(f"rdmakperf {QUICK} --timeout 30 --format json 2>/tmp/early")
    guest.wait_until("grep -q waiting /tmp/early")
    assert guest.run("sleep 2; rdmakperf serve --once").status == 0
    assert len(document(client.wait())["hosts"]) == 2


def test_once_ignores_strangers_and_exits_as_its_client(guest):
    server = serve(guest, f"--once --bind {LOCAL}")
    assert guest.check("ss -ltnH").split()[3::5] == [f"{LOCAL}:18520"]
    assert guest.run("rdmakperf serve").status == 3
    talk(guest, "hello")
    results(guest, f"run write_bw {LOCAL} -n 5 -s 8 --inject payload:1", 1)
    ended = server.wait(SLACK)
    assert ended.status == 1 and "wrong data in message 1" in ended.stderr


def test_a_server_keeps_its_limits(guest):
    serve(guest, "--max-memory 4M --max-time 4")
    assert "--max-memory" in results(guest, "run write_bw localhost -s 8M", 3)[0]["reason"]
    assert "--max-time" in results(guest, "run send_lat localhost -D 5", 3)[0]["reason"]
    assert "--max-time" in results(guest, "run send_lat localhost -n 1000000000", 4)[0]["reason"]
    assert_idle(guest)


def test_a_stopped_server_tells_its_client(guest):
    server = serve(guest)
    client = guest.start("rdmakperf run send_lat localhost -D 60 --format json")
    await_traffic(guest)
    server.signal("TERM")
    assert "the server was interrupted" in document(client.wait(SLACK), 4)["reason"]
    assert server.wait(SLACK).status == 143


@pytest.mark.parametrize("data, words", [
    ("SSH-2.0-x\\r\\n", "does not speak rdmakperf's protocol"),
    (frame(HELLO, {}, version=7), "speaks protocol version 7"),
    (frame(BYE, {"status": "error", "reason": "=1\x1b]0;x\x07"}), "says: =1?]0;x?"),
], ids=["stranger", "version", "escape"])
def test_a_client_tells_what_it_found_on_the_port(guest, data, words):
    guest.start(f"(printf '{data}'; sleep 60) | busybox nc -l -p 18520")
    ended = guest.run(f"rdmakperf {QUICK}")
    assert ended.status == 4 and words in ended.stderr
