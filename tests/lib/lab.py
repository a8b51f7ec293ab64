# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Drive a long-lived lab guest from the host, through scripts/guest/agent."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import select
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

REPO = Path(__file__).resolve().parents[2]
SCRIPTS = REPO / "scripts"

# Seconds. These only bound a failure, so they allow for a loaded host.
COMMAND_TIMEOUT = 120.0
ANSWER_TIMEOUT = 60.0
BOOT_TIMEOUT = 600.0


class GuestError(Exception):
    """The guest itself failed, as opposed to a command in it."""


@dataclass(frozen=True)
class Result:
    """How a command ended. Death by signal N is status 128 + N."""

    status: int
    stdout: str
    stderr: str
    seconds: float


def in_place(command: str) -> str:
    """Make a lone program replace the shell, even if it is redirected."""
    bare = re.sub(r"""\\.|'[^']*'|"(\\.|[^"\\])*\"""", "", command.strip())
    if re.search("[<>]", bare) and not re.search(
            r"[;|(\n]|(?<![<>])&(?!>)|^(exec|!|\[\[) ", bare):
        return f"exec env {command.strip()}"
    return command


class Process:
    """A command in a guest; see Guest.start()."""

    def __init__(self, guest: Guest, job: int, command: str) -> None:
        self.command = command
        self._guest = guest
        self._job = job
        self._result: Result | None = None
        [pid] = guest._ask(f"start {job} {shlex.quote(command)}")
        self.pid = int(pid)

    def signal(self, name: str) -> None:
        """Send a signal such as "INT" or "SIGKILL", unless it has ended."""
        [status] = self._guest._ask(
            f"kill -s {shlex.quote(name)} {self.pid} 2>/dev/null; field $?")
        assert status == "0" or self._poll(ANSWER_TIMEOUT), \
            f"cannot send {name} to {self.command!r}"

    def wait(self, timeout: float = COMMAND_TIMEOUT) -> Result:
        """Wait for the end. A TimeoutError leaves the command running."""
        __tracebackhide__ = True
        result = self._poll(timeout)
        if not result:
            stdout, stderr = self._output()
            raise TimeoutError(f"{self.command!r} still runs after {timeout} s"
                               f"\nstdout: {stdout}\nstderr: {stderr}")
        return result

    def running(self) -> bool:
        return not self._poll(0)

    def stdout(self) -> str:
        """All that it has written so far."""
        return self._output()[0]

    def stderr(self) -> str:
        return self._output()[1]

    def describe(self) -> str:
        ended = self._poll(0)
        state = f"ended with status {ended.status}" if ended else "still runs"
        return f"{self.command!r} {state}\nstdout: {self.stdout()}\nstderr: {self.stderr()}"

    def _output(self) -> list[str]:
        if self._result:
            return [self._result.stdout, self._result.stderr]
        return self._guest._ask(f"output {self._job}", fields=2)

    def _poll(self, timeout: float) -> Result | None:
        if self._result:
            return self._result
        # With no time at all, the shell's read would not consume anything.
        ending, stdout, stderr = self._guest._ask(
            f"await {self._job} {max(timeout, 0.005):.3f}; output {self._job}",
            fields=3, timeout=timeout + ANSWER_TIMEOUT)
        if ending:
            status, microseconds = map(int, ending.split())
            self._result = Result(status, stdout, stderr, microseconds / 1e6)
        return self._result


class Guest:
    """A guest that scripts/lab boots with the given options.

    The constructor returns at once, so that two can boot side by side, and the
    first command waits for the boot. Only one thread may use a Guest.
    """

    def __init__(self, kernel: str, *options: str) -> None:
        self.kernel = kernel
        self.paused = False
        self.warned = False
        self._booted = False
        self._jobs = itertools.count()
        self._started: list[Process] = []
        self._console_seen = 0
        self._received = bytearray()
        self._separator = uuid.uuid4().hex

        # Building a kernel may take longer than a boot is allowed to.
        subprocess.run([SCRIPTS / "kernel", "image", kernel], check=True,
                       stdout=subprocess.DEVNULL)
        self._state = Path(tempfile.mkdtemp(prefix="rdmakperf-e2e."))
        (self._state / "console").touch()
        with open(self._state / "stderr", "wb") as stderr:
            self._lab = subprocess.Popen(
                ["setpriv", "--pdeathsig", "TERM", SCRIPTS / "lab",
                 "--kernel", kernel, "--state", self._state, *options,
                 "--", "/run/lab/agent", self._separator],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr,
                cwd=REPO)

    def start(self, command: str) -> Process:
        """Start a bash command line, with /dev/null as its input.

        If it is one simple command, Process.pid is that program's. Otherwise
        it is the shell's, which "exec" hands on.
        """
        self._started.append(Process(self, next(self._jobs), in_place(command)))
        return self._started[-1]

    def run(self, command: str, timeout: float = COMMAND_TIMEOUT) -> Result:
        """Run a command to its end, or kill it and raise TimeoutError."""
        __tracebackhide__ = True
        process = Process(self, next(self._jobs), command)
        try:
            return process.wait(timeout)
        except TimeoutError:
            self._ask(f"kill -KILL -- -{process.pid} 2>/dev/null; field ''")
            raise

    def check(self, command: str, timeout: float = COMMAND_TIMEOUT) -> str:
        """Run a command that must succeed, and return its stdout."""
        __tracebackhide__ = True
        result = self.run(command, timeout)
        assert result.status == 0, (
            f"{command!r} ended with status {result.status}"
            f"\nstdout: {result.stdout}\nstderr: {result.stderr}")
        return result.stdout

    def wait_until(self, condition: str,
                   timeout: float = COMMAND_TIMEOUT) -> None:
        """Repeat a command until it succeeds, or raise TimeoutError."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while (result := self.run(condition, max(timeout, 10))).status:
            if time.monotonic() > deadline:
                # The cause is mostly in what should have made it true.
                started = "".join(f"\n{process.describe()}" for process in self._started)
                raise TimeoutError(
                    f"{condition!r} is still false after {timeout} s"
                    f"\nstdout: {result.stdout}\nstderr: {result.stderr}{started}")
            time.sleep(0.1)

    def kill_processes(self) -> None:
        """Kill all that commands left running, and wait until it is gone."""
        self._ask("sweep")
        self._started.clear()

    def pause(self) -> None:
        """Freeze the machine, clock included."""
        self._await_boot()
        self.monitor("stop")
        self.paused = True

    def resume(self) -> None:
        self.monitor("cont")
        self.paused = False

    def power_off(self) -> None:
        """Cut the power, so that the guest closes no connection."""
        if self.alive():
            self._await_boot()
            self.monitor("quit")
            self._lab.wait(ANSWER_TIMEOUT)

    def shut_down(self) -> None:
        """Stop in order, which unloads the module and looks for leaks."""
        self._await_boot()
        self._lab.communicate(timeout=BOOT_TIMEOUT)
        if self._lab.returncode:
            raise self._failure("did not shut down cleanly")

    def close(self) -> None:
        """Stop the guest, in whatever state it is, and remove its files."""
        self._lab.terminate()
        self._lab.communicate()
        shutil.rmtree(self._state)

    def alive(self) -> bool:
        return self._lab.poll() is None

    def console(self) -> str:
        """The kernel's messages since boot, of warning level and worse."""
        return (self._state / "console").read_text(errors="replace")

    def kernel_warnings(self) -> str:
        """The log from the first warning since the last call on, or ""."""
        if self.alive() and not self.paused:
            self._flush_console()
        console = self.console()
        news, self._console_seen = console[self._console_seen:], len(console)
        scan = subprocess.run([SCRIPTS / "guest/warnings"], input=news,
                              stdout=subprocess.PIPE, encoding="utf-8")
        if scan.returncode > 1:
            raise GuestError("cannot scan the console")
        self.warned |= bool(scan.stdout)
        return scan.stdout

    def _flush_console(self) -> None:
        """Wait until all that the kernel has logged has reached the host."""
        mark = f"lab: mark {uuid.uuid4().hex[:8]}"
        deadline = time.monotonic() + ANSWER_TIMEOUT
        self._ask(f"echo '<4>{mark}' >/dev/kmsg; field ''")
        while mark not in self.console():
            if time.monotonic() > deadline:
                raise self._failure("has a silent console")
            time.sleep(0.01)

    def monitor(self, command: str) -> str:
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.settimeout(ANSWER_TIMEOUT)
            monitor.connect(str(self._state / "monitor"))
            monitor.sendall(f"{command}\n".encode())
            # The monitor prints one prompt at first, and another after the command.
            text = b""
            while text.count(b"(qemu) ") < 2 and (data := monitor.recv(4096)):
                text += data
            return text.decode()

    def _await_boot(self) -> None:
        if not self._booted:
            self._receive(time.monotonic() + BOOT_TIMEOUT)
            self._booted = True

    def _ask(self, request: str, fields: int = 1,
             timeout: float = ANSWER_TIMEOUT) -> list[str]:
        if self.paused:
            raise GuestError("the guest is paused")
        if "\0" in request:
            raise ValueError("a command cannot contain a NUL")
        assert self._lab.stdin
        self._await_boot()
        deadline = time.monotonic() + timeout
        try:
            self._lab.stdin.write(request.encode() + b"\0")
            self._lab.stdin.flush()
            return [self._receive(deadline) for _ in range(fields)]
        except BrokenPipeError:
            raise self._failure("has stopped") from None
        except BaseException:
            # The rest of this answer would be taken for the next one.
            self._stop()
            raise

    def _receive(self, deadline: float) -> str:
        assert self._lab.stdout
        pipe = self._lab.stdout.fileno()
        separator = self._separator.encode()
        while separator not in self._received:
            seconds = max(deadline - time.monotonic(), 0)
            if not select.select([pipe], [], [], seconds)[0]:
                raise self._failure("does not answer")
            data = os.read(pipe, 1 << 20)
            if not data:
                raise self._failure("has stopped")
            self._received += data
        field, _, self._received = self._received.partition(separator)
        return field.decode(errors="replace")

    def _stop(self) -> None:
        self._lab.terminate()
        self._lab.wait()

    def _failure(self, what: str) -> GuestError:
        """Stop a guest that is of no more use, and describe its end."""
        self._stop()
        said = (self._state / "stderr").read_text(errors="replace")
        return GuestError(f"the {self.kernel} guest {what}\n"
                          + (said or self.console()[-8000:]))


@dataclass(frozen=True)
class Pair:
    """Two joined guests. Either can take either part in a test."""

    server: Guest
    client: Guest

    # On eth0, which carries no RDMA, and on eth1, which is under rxe0.
    server_control: ClassVar = "192.0.2.1"
    client_control: ClassVar = "192.0.2.2"
    server_rdma: ClassVar = "198.51.100.1"
    client_rdma: ClassVar = "198.51.100.2"


@contextlib.contextmanager
def booted(kernel: str, *options: str) -> Iterator[Guest]:
    """A guest for one test. It must run that kernel, and shut down with a clean log."""
    with contextlib.closing(Guest(kernel, *options)) as guest:
        release = subprocess.check_output([SCRIPTS / "kernel", "release", kernel], text=True)
        assert guest.check("uname -r") == release
        yield guest
        guest.shut_down()
