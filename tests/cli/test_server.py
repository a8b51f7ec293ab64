# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The server and the control connection, over loopback."""

import contextlib
import json
import re
import signal
import socket
import struct

import pytest

import gaudi
from lab import REPO
from product import document
from schema import validated
from servers import LOCAL, await_line, free_port, serving, started

HELLO, BUSY, HEARTBEAT, BYE, PORTS, QUERY, RUN = range(7)
[VERSION] = map(int, re.findall(r"#define RKP_WIRE_VERSION (\d+)",
                                (REPO / "userspace/group/wire.h").read_text()))
NULL = "--backend null --poll yield --format json"
MISMATCH = f"speaks protocol version 1, and this rdmakperf version {VERSION}"


def frame(kind, body, version=VERSION, length=None):
    text = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"RKPF" + struct.pack("!HHI", version, kind, length or len(text)) + text


def send_raw(server, data):
    """Send these bytes, and return what the server sends until it closes the connection."""
    received = b""
    with socket.create_connection((LOCAL, server.port), timeout=60) as peer:
        peer.sendall(data)
        with contextlib.suppress(ConnectionResetError):
            while more := peer.recv(4096):
                received += more
    return received.decode(errors="replace")


def client_of(program, port, options):
    return started(program, "run", *f"send_lat {LOCAL} -p {port} {NULL} {options}".split())


@contextlib.contextmanager
def endless_client(program, server):
    with client_of(program, server.port, "-D 0 --interval 0.05") as client:
        await_line(client, "send_lat")
        yield client


def ending(client):
    output = client.communicate(timeout=60)[0]
    return client.returncode, validated(output).get("reason")


def test_a_server_survives_malformed_messages(cli, program):
    hello = frame(HELLO, {"rank": 1, "timeout_ns": 10**9})
    spec = document(cli(f"run send_lat -n 1 {NULL}"))["results"][0]["spec"]
    query = {"variant": 0, "backend": "null", "spec": spec}
    with serving(program) as server:
        for data, words in [
            (b"GET / HTTP/1.0\r\n\r\n", "does not speak rdmakperf's protocol"),
            (frame(HELLO, {}, version=1), MISMATCH),
            (frame(HELLO, {}, length=1 << 30), "the limit is 262144"),
            (frame(HELLO, b'{"a":' * 50 + b"1" + b"}" * 50), "nested at most 8 deep"),
            (frame(HELLO, {"rank": 1, "later": 1}), "hello message with the unknown key 'later'"),
            (hello + frame(RUN, {"variant": 7}), "malformed"),
            (hello + frame(QUERY, {**query, "spec": {**spec, "later": 1}}), "malformed"),
            (hello + frame(QUERY, query), "has been silent for 1 s"),
            (b"", "hello time-out (5 s)"),
        ]:
            assert words in send_raw(server, data)
        send_raw(server, hello + frame(BYE, {"status": "error", "reason": "\x1b[2Jgone\n\x9b"}))
        await_line(server, "says: ?[2Jgone???\n")
        document(cli(f"run send_lat {LOCAL} -p {server.port} -n 5 {NULL}"))


def test_a_second_client_waits_its_turn_unless_it_has_a_time_out(cli, program):
    with serving(program) as server, endless_client(program, server) as first:
        with client_of(program, server.port, "-n 5") as second:
            await_line(second, "busy with another client")
            ended = cli(f"run send_lat {LOCAL} -p {server.port} --timeout 2 {NULL}")
            assert "still busy with another client after the --timeout of 2 s" in document(
                ended, 4)["reason"]
            first.send_signal(signal.SIGINT)
            assert ending(second) == (0, None)


def test_one_server_by_two_names_is_refused(cli, program):
    with serving(program) as server:
        ended = cli(f"run flood_put {LOCAL} localhost -p {server.port} {NULL}")
    assert f"'{LOCAL}' and 'localhost' are the same server" in document(ended, 4)["reason"]


def test_a_client_waits_for_its_server_but_not_for_ever(cli, program):
    port = free_port()
    reason = document(cli(f"run send_lat localhost -p {port} --timeout 0.2 {NULL}"), 4)["reason"]
    assert LOCAL in reason and f"port {port}" in reason and "rdmakperf serve" in reason

    with client_of(program, port, "-n 5 --timeout 60") as client:
        await_line(client, "waiting")
        with serving(program, "serve --once", port=port) as server:
            assert ending(client) == (0, None) and server.wait(60) == 0


@pytest.mark.parametrize("prefix", [(), ("env", "--ignore-signal=CHLD")], ids=["plain", "no-chld"])
def test_once_ignores_other_protocols_and_exits_as_its_client(prefix):
    with gaudi.machine("gaudi3") as cards:
        variables = [f"{name}={value}" for name, value in cards.environment(cards=[1]).items()
                     if name.startswith(("GAUDI", "RDMA_CORE"))]
        with serving(gaudi.PROGRAM, "serve --once", ("env", *variables, *prefix)) as server:
            assert cards.run(f"serve --bind {LOCAL} -p {server.port}").status == 3
            send_raw(server, b"hello")
            ended = cards.run(f"run write_bw {LOCAL} -p {server.port} --backend hbldv --poll yield "
                              "-n 9 -s 8 --inject payload:5", cards=[0])
            await_line(server, "wrong data in message 5")
            assert (ended.status, server.wait(60)) == (1, 1)


def test_once_fails_with_a_client_of_another_version(program):
    with serving(program, "serve --once") as server:
        send_raw(server, frame(BYE, {"status": "error"}, version=1))
        await_line(server, MISMATCH)
        assert server.wait(60) == 4


@pytest.mark.parametrize("options, words", [
    ("-s 8,8M -n 5", r"needs \d+ KiB, and the server's --max-memory is 4096 KiB"),
    ("-s 8 -D 100", "takes 100 s, and the server's --max-time is 99 s")])
def test_a_test_over_the_limits_of_a_server_is_an_error(cli, program, options, words):
    with serving(program, "serve --max-memory 4M --max-time 99") as server:
        ended = cli(f"run write_bw {LOCAL} -p {server.port} {options} {NULL}")
    assert re.search(words, document(ended, 4)["reason"])


@pytest.mark.parametrize("flags, client, statuses, words", [
    ("--save x.json", "ib_write_bw", (4, 3), "--save is not the client's"),
    ("--perform_warm_up", "ib_write_bw", (4, 3), "--perform-warm-up is not the client's"),
    ("-s 64", "run write_bw", (4, 4), "--size is not the client's"),
    ("--output=bandwidth", "run write_bw", (4, 4), "need a client that is an ib_* command"),
    ("-n 5", "run write_bw", (0, 0), "")])
def test_an_ib_server_drops_none_of_its_flags(cli, program, flags, client, statuses, words):
    with serving(program, f"ib_write_bw {flags}") as server:
        ended = cli(f"{client} {LOCAL} -p {server.port} -n 5 --backend null")
        assert (ended.status, server.wait(60)) == statuses and words in ended.stderr


def test_a_stopped_server_tells_its_client(program):
    with serving(program) as server, endless_client(program, server) as client:
        server.terminate()
        status, reason = ending(client)
        assert status == 4 and "the server was interrupted" in reason
        assert server.wait(60) == -signal.SIGTERM


@pytest.mark.parametrize("data, words", [
    (b"SSH-2.0-x\r\n", "does not speak rdmakperf's protocol"),
    (frame(HELLO, {}, version=1), MISMATCH),
    (frame(BYE, {"status": "error", "reason": "=1\x1b]0;x\x07"}), "says: =1?]0;x?"),
], ids=["stranger", "version", "escape"])
def test_a_client_tells_what_it_found_on_the_port(program, data, words):
    with socket.create_server((LOCAL, 0)) as listener:
        listener.settimeout(60)
        with client_of(program, listener.getsockname()[1], "") as client:
            with listener.accept()[0] as peer:
                peer.sendall(data)
                status, reason = ending(client)
    assert status == 4 and words in reason
