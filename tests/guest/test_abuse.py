# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The module against bad requests, dying owners and failing allocations.

tests/guest/abuse sends the requests. The harness fails any test in which the
kernel warns, and the fixture "lab" any that leaves something behind. The debug
kernel also looks for leaks when its guest stops.
"""

from __future__ import annotations

import errno
import shlex
import struct
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from lab import REPO, SCRIPTS, Guest, Process
from product import MAX_MEMORY
from schema import validated

ABUSE = "build/tests/abuse"
MIB = 1 << 20

# All that a job holds and that can be counted exactly.
THREADS = "grep -hs ^rdmakperf/ /proc/[0-9]*/comm"
FOOTPRINT = (f"{{ {THREADS}; held=$(rdma resource); echo ${{held#*: }};"
             " grep -c -e rdmakperf -e rxe_queue /proc/vmallocinfo; true; }")

# Pages that are free, on a processor's list, or only a cache of files.
AVAILABLE_PAGES = ("awk '/nr_free_pages|count:|nr_zone_(in)?active_file/"
                   " { pages += $2 } END { print pages }' /proc/zoneinfo")

# Requests are made from the published spec, not from the module's tables.
UAPI = yaml.safe_load((REPO / "uapi/rdmakperf.yaml").read_text())
COMMANDS = {operation["name"]: number for number, operation
            in enumerate(UAPI["operations"]["list"], 1)}
TYPES = {f"{group['name']}.{attribute['name']}": number
         for group in UAPI["attribute-sets"]
         for number, attribute in enumerate(group["attributes"], 1)}
NLA_F_NESTED = 0x8000


def attr(name: str | int, payload: bytes, flags: int = 0) -> bytes:
    number = TYPES[name] if isinstance(name, str) else name
    return (struct.pack("HH", 4 + len(payload), number | flags) + payload
            + bytes(-len(payload) % 4))


def u32(name: str | int, value: int) -> bytes:
    return attr(name, struct.pack("I", value))


def u64(name: str, value: int) -> bytes:
    return attr(name, struct.pack("Q", value))


def nest(name: str, *members: bytes) -> bytes:
    return attr(name, b"".join(members), NLA_F_NESTED)


def request(command: str, *attributes: bytes) -> bytes:
    return bytes([COMMANDS[command]]) + b"".join(attributes)


RXE0 = attr("place.device", b"rxe0\0") + u32("place.gid-index", 1)
ONCE = u64("spec.iterations", 1)
LAST_JOB = u32("job.id", 0)


def of_test(name: str) -> bytes:
    [tests] = (each for each in UAPI["definitions"] if each["name"] == "test")
    return u32("spec.test", tests["entries"].index(name))


def job_open(spec: bytes = b"", place: bytes = b"") -> bytes:
    return request("job-open", nest("job.spec", ONCE, spec),
                   nest("job.place", RXE0, place))


@dataclass(frozen=True)
class Ack:
    errno: int
    offset: int
    missing: int
    text: str


def send(guest: Guest, *requests: bytes, program: str = ABUSE) -> list[Ack]:
    lines = guest.check(
        f"{program} send {' '.join(each.hex() for each in requests)}")
    acks = [Ack(*map(int, words[:3]), words[3]) for words
            in (line.split(" ", 3) for line in lines.splitlines())]
    assert len(acks) == len(requests)
    return acks


@dataclass(frozen=True)
class Lab:
    guest: Guest
    idle: str

    def await_idle(self) -> None:
        self.guest.wait_until(
            f'now=$({FOOTPRINT}); echo "$now";'
            f' [ "$now" = {shlex.quote(self.idle)} ]', timeout=30)

    def available_mib(self) -> int:
        return int(self.guest.check(AVAILABLE_PAGES)) * 4096 // MIB

    def start(self, arguments: str, until: str) -> Process:
        owner = self.guest.start(f"{ABUSE} {arguments}")
        while owner.stdout() != f"{until}\n":
            assert owner.running(), owner.stdout() + owner.stderr()
            self.guest.check("sleep 0.1")
        return owner


def free_shared_cqs(guest: Guest) -> None:
    """The core keeps its pool's CQs until the device goes, and warns of all else that is left."""
    guest.wait_until(f"! {THREADS}")
    guest.check("rdma link delete rxe0 && rdma link add rxe0 type rxe netdev dummy0")


@pytest.fixture(scope="module")
def _idle() -> dict[Guest, str]:
    """Builds the helper, and keeps each guest's footprint without jobs."""
    subprocess.run(["make", "-s", ABUSE], cwd=REPO, check=True)
    return {}


@pytest.fixture
def lab(_idle: dict[Guest, str], guest: Guest) -> Iterator[Lab]:
    if guest not in _idle:
        free_shared_cqs(guest)
        _idle[guest] = guest.check(FOOTPRINT).rstrip("\n")
    lab = Lab(guest, _idle[guest])
    yield lab
    if guest.alive() and not guest.warned:
        guest.kill_processes()
        guest.check(
            "[ -d /sys/module/rdmakperf ] || insmod $RDMAKPERF_KO;"
            " [ -d /sys/class/infiniband/rxe0 ] ||"
            " rdma link add rxe0 type rxe netdev dummy0;"
            f" echo 0 >{MAX_MEMORY}")
        lab.await_idle()


def in_spec(bad: bytes, error: int, text: str = "",
            beside: bytes = b"") -> tuple[bytes, bytes, int, str]:
    return job_open(spec=beside + bad), bad, error, text


def in_place(bad: bytes, error: int,
             text: str = "") -> tuple[bytes, bytes, int, str]:
    return job_open(place=bad), bad, error, text


def in_command(command: str, bad: bytes, error: int, text: str = "",
               beside: bytes = b"") -> tuple[bytes, bytes, int, str]:
    return request(command, beside, bad), bad, error, text


def test_an_ack_names_the_bad_attribute(lab: Lab) -> None:
    address = LAST_JOB + nest("job.address")
    cases = [
        in_spec(u32("spec.qps", 0), errno.ERANGE),
        in_spec(u32("spec.qps", 8193), errno.ERANGE),
        in_spec(u32("spec.size", (1 << 30) + 1), errno.ERANGE),
        in_spec(u32("spec.test", 1000), errno.ERANGE),
        in_spec(u32("spec.verify", 2), errno.ERANGE),
        in_spec(u64("spec.timeout-ns", 1), errno.ERANGE),
        in_spec(u64("spec.duration-ns", 1 << 63), errno.ERANGE),
        in_spec(u64("spec.size", 8), errno.EINVAL, "length"),
        in_spec(u32("spec.inject-at", 0), errno.EINVAL, "length"),
        in_spec(u32(999, 0), errno.EINVAL, "Unknown attribute"),
        in_spec(u32("spec.mtu", 1000), errno.EINVAL, "the MTU must be"),
        in_spec(u32("spec.bidirectional", 1), errno.EINVAL, "bandwidth test"),
        in_spec(u32("spec.cq-mod", 2), errno.EINVAL, "the send depth"),
        in_spec(u32("spec.outs", 255), errno.EOPNOTSUPP, "outstanding reads"),
        in_spec(u32("spec.size", 2048), errno.EOPNOTSUPP, "UD message",
                beside=u32("spec.connection", 2)),
        in_spec(u32("spec.ranks", 1025), errno.ERANGE),
        in_spec(u32("spec.ranks", 3), errno.EINVAL, "only a flood"),
        in_spec(u32("spec.qps", 9), errno.EINVAL, "all its peers",
                beside=of_test("flood-put") + u32("spec.ranks", 1024)),
        in_spec(u32("spec.size", 16), errno.EINVAL, "4 or 8 bytes",
                beside=of_test("fadd-lat")),
        in_spec(attr("spec.iov", bytes(4 * 65)), errno.ERANGE, "up to 64"),
        in_spec(attr("spec.recv-iov", bytes(6)), errno.ERANGE, "32 bits"),
        in_spec(attr("spec.iov", struct.pack("II", 0xffffffff, 9)),
                errno.EINVAL, "add up to the size"),
        in_spec(u32("spec.srq", 1), errno.EINVAL, "only the io tests"),
        in_spec(u32("spec.registrar", 2), errno.EOPNOTSUPP, "fast_reg",
                beside=of_test("io-read-lat")),
        in_spec(u32("spec.poll", 1000), errno.ERANGE),
        (job_open(spec=u32("spec.ranks", 2), place=u32("place.rank", 2)),
         u32("spec.ranks", 2), errno.EINVAL, "no such rank"),
        (job_open(spec=u32("spec.lanes", 1), place=u32("place.lane", 1)),
         u32("spec.lanes", 1), errno.EINVAL, "no such lane"),
        in_place(u32("place.port", 0), errno.ERANGE),
        in_place(u32("place.rank", 1024), errno.ERANGE),
        in_place(u32("place.cpu", 4000), errno.ENXIO, "not online"),
        in_place(attr("place.ip", bytes(4)), errno.ERANGE),
        in_place(attr("place.device", b"rxe0"), errno.EINVAL),
        in_place(attr("place.device", b"x" * 64 + b"\0"), errno.EINVAL),
        in_command("job-open", attr("job.spec", ONCE), errno.EINVAL, "NESTED"),
        in_command("job-open", u32("job.id", 7), errno.EINVAL),
        in_command("job-get", u32("job.id", 1 << 31), errno.ESRCH, "no such"),
        in_command("job-close", u32("job.id", 1 << 31), errno.ESRCH),
        in_command("job-get", nest("job.spec"), errno.EINVAL, beside=LAST_JOB),
        in_command("job-connect", attr("job.qpns", bytes(8)), errno.EINVAL,
                   "one number for each QP", beside=address),
        (request("job-start", LAST_JOB, nest("job.region")), LAST_JOB,
         errno.EBUSY, "wrong state"),
        (request("histogram-get", LAST_JOB), LAST_JOB, errno.EBUSY, "state"),
        (request("pairs-get", LAST_JOB), LAST_JOB, errno.EBUSY, "state"),
        in_command("pairs-get", u64("job.first-peer", 0), errno.EINVAL,
                   "length", beside=LAST_JOB),
        in_command("job-finish", u32("job.peer-tally", 0), errno.EINVAL,
                   "length", beside=LAST_JOB + u64("job.peer-sent", 0)),
    ]
    unknown = attr("place.device", b"mlx5_9\0")
    cases.append((request("device-get", nest("job.place", unknown)), unknown,
                  errno.ENODEV, "no device of that name"))

    opened, *acks = send(lab.guest, job_open(), *(case[0] for case in cases))
    assert opened.errno == 0
    assert [(number, ack) for number, ((sent, bad, error, text), ack)
            in enumerate(zip(cases, acks))
            if (ack.errno, ack.offset) != (error, sent.rindex(bad) - 1)
            or not ack.text or text not in ack.text] == []


def test_an_ack_names_the_missing_attribute(lab: Lab) -> None:
    cases = [
        (request("device-get"), "job.place"),
        (request("job-open", nest("job.place", RXE0)), "job.spec"),
        (request("job-open", nest("job.spec", ONCE)), "job.place"),
        (request("job-connect", LAST_JOB), "job.address"),
        (request("job-connect", LAST_JOB, nest("job.address")), "job.qpns"),
        (request("job-start", LAST_JOB), "job.region"),
        (request("job-finish", LAST_JOB), "job.peer-sent"),
        (request("job-stop"), "job.id"),
        (request("job-close"), "job.id"),
        (request("pairs-get"), "job.id"),
    ]
    _, *acks = send(lab.guest, job_open(), *(sent for sent, _ in cases))
    assert ([(ack.errno, ack.missing) for ack in acks]
            == [(errno.EINVAL, TYPES[name]) for _, name in cases])


@pytest.mark.kernels("6.1", "6.12")
def test_every_command_needs_cap_net_admin(lab: Lab) -> None:
    requests = [request(name) for name in COMMANDS if name != "job-ntf"]
    requests.append(job_open())
    # The checkout may be closed to other users.
    lab.guest.check(f"install -m 755 {ABUSE} /tmp/abuse")
    assert send(lab.guest, job_open(), program="/tmp/abuse")[0].errno == 0
    for user in ("setpriv --reuid 65534 --regid 65534 --clear-groups",
                 "setpriv --bounding-set -net_admin",
                 "unshare --map-root-user",
                 "unshare --map-root-user --net"):
        acks = send(lab.guest, *requests, program=f"{user} /tmp/abuse")
        assert {ack.errno for ack in acks} == {errno.EPERM}, user
    lab.guest.check("rm /tmp/abuse")


def test_there_are_128_jobs_at_most(lab: Lab) -> None:
    owner = lab.start("hold open rc 8", until="open")
    *opened, refused = send(lab.guest, *[job_open()] * 127)
    assert {ack.errno for ack in opened} == {0}
    assert (refused.errno, refused.text) == (
        errno.EMFILE, "the module runs 128 jobs at most")
    owner.signal("KILL")
    lab.await_idle()
    assert {ack.errno for ack in send(lab.guest, *[job_open()] * 3)} == {0}


def test_max_memory_mb_bounds_all_jobs_together(lab: Lab) -> None:
    # A ping-pong has a buffer for each direction.
    six_mib = job_open(u32("spec.size", 3 * MIB))
    [ack] = send(lab.guest, job_open(u32("spec.size", 512 * MIB)))
    assert ack.errno == errno.EDQUOT, "a quarter of RAM is the default"

    lab.guest.check(f"echo 16 >{MAX_MEMORY}")
    for _ in range(2):
        acks = send(lab.guest, six_mib, six_mib, six_mib, job_open())
        assert [ack.errno for ack in acks] == [0, 0, errno.EDQUOT, 0]
        assert "max_memory_mb" in acks[2].text
        lab.await_idle()


@pytest.mark.parametrize("connection", ["rc", "cm"])
def test_a_killed_owner_leaves_nothing(lab: Lab, connection: str) -> None:
    states = "opening open connecting ready running sent done"
    endings = lab.guest.check(
        f"for state in {states}; do {ABUSE} die $state {connection} 4096;"
        " echo $?; done", timeout=300)
    assert endings == "".join(f"{state}\n137\n" for state in states.split())
    lab.await_idle()


def test_a_killed_owner_gives_its_pages_back(lab: Lab) -> None:
    before = lab.available_mib()
    owner = lab.start(f"hold ready rc {8 * MIB}", until="ready")
    held = lab.guest.check(FOOTPRINT)
    assert held.count("rdmakperf/") == 2 and " qp 5 " in held
    assert lab.available_mib() < before - 48
    owner.signal("KILL")
    lab.await_idle()
    assert lab.available_mib() > before - 24


@pytest.mark.parametrize("removal, ending", [
    ("rdma link delete rxe0", "removed"), ("rmmod rdmakperf", "ENOENT")])
def test_a_listener_blocks_neither_removal_nor_rmmod(lab: Lab, removal: str,
                                                     ending: str) -> None:
    owner = lab.start("listen", until="open")
    assert "LISTEN" in lab.guest.check("rdma resource show cm_id")
    # A frozen owner cannot help, and the job's own time-out is a minute.
    owner.signal("STOP")
    lab.guest.check(removal, timeout=15)
    assert "rdmakperf/" not in lab.guest.check(FOOTPRINT)
    owner.signal("CONT")
    assert owner.wait().stdout.split() == ["open", ending]


@pytest.mark.parametrize("seed, messages", [
    (1, 1500), pytest.param(2, 6000, marks=pytest.mark.slow)])
def test_random_requests_get_errors(lab: Lab, seed: int,
                                    messages: int) -> None:
    lab.guest.check(f"echo 32 >{MAX_MEMORY}")
    threads = lab.guest.check(f"{ABUSE} storm {seed} {messages}", timeout=300)
    free_shared_cqs(lab.guest)
    assert len(threads.splitlines()) == 3
    for thread in threads.splitlines():
        counts = {name: int(count) for name, count
                  in (word.split("=") for word in thread.split())}
        assert min(counts.values()) > 0, thread
        assert counts["refused"] > max(200, messages // 8), thread


@pytest.mark.slow
def test_a_thousand_jobs_leak_nothing(lab: Lab) -> None:
    before = lab.available_mib()
    assert lab.guest.check(f"{ABUSE} cycle 1000", timeout=600) == "1000\n"
    lab.await_idle()
    # KASAN keeps freed memory back, so there kmemleak is the judge.
    assert lab.guest.kernel == "debug" or lab.available_mib() > before - 12


@pytest.mark.slow
def test_a_hundred_loads_leak_nothing(lab: Lab) -> None:
    # Both the module and busybox are in memory, which makes this quick.
    loads = lab.guest.check(f"""set -e
        cp $RDMAKPERF_KO /tmp/rdmakperf.ko
        for load in $(seq 100); do
            ((load % 10)) || {ABUSE} send {job_open().hex()} >/dev/null
            /run/lab/busybox rmmod rdmakperf
            /run/lab/busybox insmod /tmp/rdmakperf.ko
        done
        rm /tmp/rdmakperf.ko
        echo $load""", timeout=600)
    assert loads == "100\n"
    assert send(lab.guest, job_open())[0].errno == 0


def extent(function: str) -> tuple[str, str]:
    """Where a function of the debug kernel starts and ends."""
    tree = subprocess.check_output([SCRIPTS / "kernel", "headers", "debug"],
                                   text=True).strip()
    words = Path(tree, "System.map").read_text().split()
    at = words.index(function)
    return f"0x{words[at - 2]}", f"0x{words[at + 1]}"


@pytest.fixture
def failing_allocations(lab: Lab) -> Iterator[Lab]:
    """Allocations that may sleep can fail too, down to a single page.

    Those of kmemleak and of the slab allocator itself are spared. They come
    and go, so counting them would make a sweep skip others.
    """
    def set_knobs(spared: int, slab: tuple[str, str],
                  pages: tuple[str, str]) -> None:
        lab.guest.check(f"""set -e
            knobs() {{
                cd /sys/kernel/debug/$1
                echo {spared} >ignore-gfp-wait
                echo $2 >reject-start
                echo $3 >reject-end
            }}
            knobs failslab {" ".join(slab)}
            knobs fail_page_alloc {" ".join(pages)}
            echo {spared} >min-order""")

    set_knobs(0, extent("__alloc_object"), extent("allocate_slab"))
    yield lab
    if lab.guest.alive():
        set_knobs(1, ("0", "0"), ("0", "0"))


@pytest.mark.kernels("debug")
@pytest.mark.smoke
def test_each_allocation_of_job_open_can_fail(failing_allocations: Lab) -> None:
    endings = failing_allocations.guest.check(f"{ABUSE} starve-handler", 600).split()
    # EIO is netlink's own failure to allocate the request or the ack.
    assert set(endings) <= {"open", "ENOMEM", "EIO"}
    assert endings.count("ENOMEM") >= 6
    assert endings[-1] == "open"


@pytest.mark.kernels("debug")
@pytest.mark.parametrize("connection, rank, own_steps", [
    ("rc", 0, {"resolve_address"}),
    ("cm", 0, {"resolve_address", "resolve_route", "connect"}),
    ("cm", 1, {"listen"}),
], ids=["rc", "cm-client", "cm-server"])
@pytest.mark.smoke
def test_each_allocation_of_a_job_can_fail(failing_allocations: Lab, connection: str,
                                           rank: int,
                                           own_steps: set[str]) -> None:
    unseen = {"alloc_pd", "create_cq", "alloc_memory", "create_qp",
              "register_memory", *own_steps}
    # A step of few allocations that follows a vmalloc() can be passed over, so
    # sweep again until every step has ended with ENOMEM.
    for _ in range(4):
        endings = failing_allocations.guest.check(
            f"{ABUSE} starve-thread {connection} {rank}", 900).splitlines()
        print(Counter(endings))
        errors = [line.split() for line in endings if line != "done"]
        assert {cause for cause, _, _ in errors} <= {"system", "cm"}
        assert endings[-1] == "done"
        unseen -= {step for _, step, code in errors if code == "ENOMEM"}
        if not unseen:
            break
    assert not unseen


@pytest.mark.slow
def test_a_minute_of_spinning_stalls_nothing(lab: Lab) -> None:
    document = validated(lab.guest.check(
        "taskset -c 1 rdmakperf run send_bw --backend kernel -s 4k -D 60"
        " --poll spin --timeout 30 --format json", timeout=240))
    [result] = document["results"]
    assert result["status"] == "ok" and result["seconds"] >= 60
    assert [end["cpus"] for end in result["endpoints"]] == [[1], [1]]
    assert lab.guest.kernel_warnings() == ""
