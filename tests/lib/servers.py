# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A server on the host's loopback address, for clients on the null back end."""

import contextlib
import shlex
import socket
import subprocess
import time
from pathlib import Path

LOCAL = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def started(*command):
    """Yields the process, and ends it if it is still there."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def await_line(process, words):
    """Reads the standard error of the process, up to a line that has these words."""
    assert any(words in line for line in process.stderr), f"it ended, and never said '{words}'"


def await_listener(process, port):
    """An ib_* server says nothing on standard error, and with --output nothing at all."""
    while f":{port:04X} 00000000:0000 0A" not in Path("/proc/net/tcp").read_text():
        assert process.poll() is None, "it ended, and never listened"
        time.sleep(0.005)


@contextlib.contextmanager
def serving(program, line="serve", prefix=(), port=None):
    """Yields the process, which listens on its attribute `port`."""
    port = port or free_port()
    with started(*prefix, program, *shlex.split(line), "--bind", LOCAL, "-p", str(port)) as server:
        if line.startswith("ib_"):
            await_listener(server, port)
        else:
            await_line(server, "listening")
        server.port = port
        yield server
