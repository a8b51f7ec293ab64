# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Fixtures that lend guests to tests; see Documentation/lab.md.

A boot is slow, so tests are sorted by the guests that they need, and a guest
lives for as long as the next test needs it too.
"""

from __future__ import annotations

import contextlib
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator

import pytest

from lab import REPO, Guest, Pair, Result

# So that a failed assertion in a helper shows its values, as one in a test does.
pytest.register_assert_rewrite("examples", "gaudi", "perftest", "product", "schema", "servers")

KERNELS = ("6.1", "6.12", "debug")
MAX_GUESTS = 3

# The guests behind each fixture.
ROLES = {
    "guest": ["loop"],
    "bridged": ["bridge"],
    "exact": ["exact"],
    "siw": ["siw"],
    "pair": ["listen", "connect"],
    "trio": ["first", "second", "third"],
}
JOINED = ("pair", "trio")


class Pool:
    """The guests that are up, by kernel and role."""

    def __init__(self, options: list[str], socket: str) -> None:
        self.guests: dict[tuple[str, str], Guest] = {}
        self._options = options
        self._socket = socket

    def provide(self, wanted: list[tuple[str, str]]) -> None:
        assert len(wanted) <= MAX_GUESTS, "this test asks for too many guests"
        # A test that was skipped has not released the guests kept for it.
        for key in self.guests.keys() - wanted:
            self.guests.pop(key).close()
        for kernel, role in wanted:
            if (kernel, role) not in self.guests:
                self.guests[kernel, role] = self._boot(kernel, role)
        try:
            for guest in self.guests.values():
                guest.check("true")
        except BaseException:
            self.close()
            raise

    def check_warnings(self) -> None:
        __tracebackhide__ = True
        for guest in self.guests.values():
            fail_on_warnings(guest)

    def clean_up(self, wanted_next: list[tuple[str, str]]) -> None:
        """Clean up after a test. A failure in one guest does not skip the others."""
        with contextlib.ExitStack() as steps:
            steps.callback(self._close_unusable)
            for key, guest in self.guests.items():
                steps.callback(clean_up_guest, guest, keep=key in wanted_next)

    def close(self) -> None:
        while self.guests:
            self.guests.popitem()[1].close()

    def _boot(self, kernel: str, role: str) -> Guest:
        network = ["--exact", "--net", "bridge"] if role == "exact" else ["--net", role]
        for fixture in JOINED:
            if role in ROLES[fixture]:
                index = ROLES[fixture].index(role)
                network = ["--connect" if index else "--listen", f"{self._socket}-{fixture}",
                           "--peer", str(index or len(ROLES[fixture]) - 1), "--cpus", "1"]
        return Guest(kernel, *network, *self._options)

    def _close_unusable(self) -> None:
        # Most warnings come only once a boot, and lockdep stops at its first.
        unusable = {key for key, guest in self.guests.items()
                    if guest.warned or not guest.alive()}
        # QEMU accepts a new client, but does not connect to a new listener.
        unusable |= {(kernel, other) for kernel, role in unusable for fixture in JOINED
                     if role == ROLES[fixture][0] for other in ROLES[fixture]}
        for key in unusable & self.guests.keys():
            self.guests.pop(key).close()


POOL = pytest.StashKey[Pool]()
NEXT_TEST = pytest.StashKey["pytest.Item | None"]()


def fail_on_warnings(guest: Guest) -> None:
    __tracebackhide__ = True
    if warnings := guest.kernel_warnings():
        pytest.fail(f"the {guest.kernel} kernel complained:\n{warnings}",
                    pytrace=False)


def clean_up_guest(guest: Guest, keep: bool) -> None:
    if guest.alive():
        if guest.paused:
            guest.resume()
        guest.kill_processes()
    fail_on_warnings(guest)
    if guest.alive() and not guest.warned and not keep:
        guest.shut_down()


def kernel_of(item: pytest.Item | None) -> str:
    callspec = getattr(item, "callspec", None)
    return str(callspec.params.get("kernel", "")) if callspec else ""


def guests_of(item: pytest.Item | None) -> list[tuple[str, str]]:
    fixtures = getattr(item, "fixturenames", ())
    return [(kernel_of(item), role) for fixture, roles in ROLES.items()
            if fixture in fixtures for role in roles]


def known_kernels(names: list[str], where: str) -> list[str]:
    if not names or not set(names) <= set(KERNELS):
        raise pytest.UsageError(
            f"{where} takes some of {', '.join(KERNELS)}, not {names}")
    return list(dict.fromkeys(names))


def chosen_kernels(config: pytest.Config) -> list[str]:
    return known_kernels(config.getoption("kernels").split(","), "--kernels")


def is_selected(item: pytest.Item) -> bool:
    kernel = kernel_of(item)
    kernels = {kernel} if kernel else set(chosen_kernels(item.config))
    for marker in item.iter_markers("kernels"):
        kernels &= set(known_kernels(list(marker.args),
                                     f"the marker on {item.nodeid}"))
    return bool(kernels)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kernels", default="6.1,6.12",
                     help="the guests' kernels: any of 6.1,6.12,debug")
    parser.addoption("--no-module", action="store_true",
                     help="do not build or load rdmakperf in the guests")


def pytest_configure(config: pytest.Config) -> None:
    chosen_kernels(config)
    for marker in ("kernels(*names): run only on these of the chosen kernels",
                   'slow: left out of "make test" without SLOW=1',
                   "repeated: on 6.1, and on 6.12 too; left out even with SLOW=1",
                   "smoke: not slow on 6.1, as every other test is"):
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "kernel" in metafunc.fixturenames:
        metafunc.parametrize("kernel", chosen_kernels(metafunc.config))


def pytest_itemcollected(item: pytest.Item) -> None:
    if kernel_of(item) == "6.1" and not item.get_closest_marker("smoke"):
        item.add_marker("slow")
        if all("6.12" in marker.args for marker in item.iter_markers("kernels")):
            item.add_marker("repeated")
    # Side by side, each guest is booted by one worker only.
    if guests := guests_of(item):
        item.add_marker(pytest.mark.xdist_group("-".join(guests[0])))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config,
                                  items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(
        items=[item for item in items if not is_selected(item)])
    items[:] = sorted(filter(is_selected, items), key=guests_of)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """After a test's body has passed, fail it if a kernel has warned."""
    if POOL in item.stash:
        item.stash[POOL].check_warnings()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item: pytest.Item,
                            nextitem: pytest.Item | None) -> None:
    item.stash[NEXT_TEST] = nextitem


@pytest.fixture(scope="session")
def _pool(pytestconfig: pytest.Config) -> Iterator[Pool]:
    options = ["--no-module"] if pytestconfig.getoption("no_module") else []
    with tempfile.TemporaryDirectory(prefix="rdmakperf-e2e.") as directory:
        with contextlib.closing(Pool(options, f"{directory}/net")) as pool:
            yield pool


@pytest.fixture
def _guests(request: pytest.FixtureRequest, _pool: Pool,
            kernel: str) -> Iterator[dict[str, Guest]]:
    """This test's guests, by role."""
    item = request.node
    _pool.provide(guests_of(item))
    item.stash[POOL] = _pool
    yield {role: _pool.guests[kernel, role] for _, role in guests_of(item)}
    _pool.clean_up(guests_of(item.stash.get(NEXT_TEST, None)))


@pytest.fixture
def guest(_guests: dict[str, Guest]) -> Guest:
    """A guest with rxe0, looped back."""
    return _guests["loop"]


@pytest.fixture
def bridged(_guests: dict[str, Guest]) -> Guest:
    """A guest with rxe0 and rxe1 on one bridge."""
    return _guests["bridge"]


@pytest.fixture
def exact(_guests: dict[str, Guest]) -> Guest:
    """Like bridged, with one processor whose clock counts instructions."""
    return _guests["exact"]


@pytest.fixture
def siw(_guests: dict[str, Guest]) -> Guest:
    """A guest with siw0, looped back."""
    return _guests["siw"]


@pytest.fixture
def pair(_guests: dict[str, Guest]) -> Pair:
    """Two guests, each with one processor and rxe0."""
    return Pair(_guests["listen"], _guests["connect"])


@pytest.fixture
def trio(_guests: dict[str, Guest]) -> list[Guest]:
    """Three guests like those of a pair, whose addresses end in 1, 2 and 3."""
    return [_guests[role] for role in ROLES["trio"]]


@pytest.fixture(scope="session")
def program() -> str:
    """The CLI, for what it can do on the host without a device."""
    subprocess.run(["make", "-s", "-C", REPO, "cli"], check=True)
    return str(REPO / "build" / "rdmakperf")


@pytest.fixture
def cli(program: str) -> Callable[[str], Result]:
    def run(line: str) -> Result:
        start = time.monotonic()
        ended = subprocess.run([program, *shlex.split(line)], capture_output=True, text=True,
                               timeout=120)
        return Result(ended.returncode, ended.stdout, ended.stderr, time.monotonic() - start)

    return run
