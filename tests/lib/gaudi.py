# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running the CLI on the host over the model of a Gaudi; see tests/models/gaudi/config.h."""

import contextlib
import functools
import os
import pathlib
import shlex
import subprocess
import tempfile
import time

from lab import REPO, Result
from servers import free_port

BUILD = REPO / "build/tests/gaudi"
PROGRAM = BUILD / "rdmakperf"
GENERATIONS = ["gaudi2", "gaudi3"]


@functools.cache
def build():
    subprocess.run(["make", "-s", "-C", REPO, "gaudi-model"], check=True)


class Machine:
    """Cards that several processes share. Keywords are the model's settings."""

    def __init__(self, directory, generation):
        self.directory = directory
        self.generation = generation

    def environment(self, cards=(0, 1), **settings):
        settings.update(dir=self.directory,
                        cards=",".join(f"{card}:{self.generation}" for card in cards))
        return {**os.environ, "RDMA_CORE_LIB": str(BUILD),
                **{f"GAUDI_MODEL_{name.upper()}": str(value) for name, value in settings.items()}}

    def opens(self):
        """The cards that have been opened, each as often as it was."""
        log = pathlib.Path(self.directory, "opens")
        return sorted(log.read_text().split()) if log.exists() else []

    def run(self, line, program=PROGRAM, **settings):
        start = time.monotonic()
        ended = subprocess.run([program, *shlex.split(line)], capture_output=True, text=True,
                               timeout=120, env=self.environment(**settings))
        assert "gaudi model:" not in ended.stderr, ended.stderr
        return Result(ended.returncode, ended.stdout, ended.stderr, time.monotonic() - start)

    @contextlib.contextmanager
    def server(self, line, program=PROGRAM, address="127.0.0.1", port=None, **settings):
        """Yields the process, which listens on its attribute `port`."""
        port = port or free_port()
        with subprocess.Popen([program, *shlex.split(line), "--bind", address, "-p", str(port)],
                              stderr=subprocess.PIPE, text=True,
                              env=self.environment(**settings)) as process:
            try:
                assert "listening" in process.stderr.readline()
                process.port = port
                yield process
            finally:
                process.terminate()
                log = process.stderr.read()
        assert "gaudi model:" not in log, log


@contextlib.contextmanager
def machine(generation):
    build()
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="rdmakperf-gaudi.", dir=memory) as directory:
        yield Machine(directory, generation)
