# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The ib_* commands on Soft-RoCE: with a stock perftest as their peer, and in its place."""

import itertools
import random
import re

import pytest
from commands import make
from lab import REPO
from perftest import PROGRAMS, RULE, check_each, parse, run_pairs, stock
from product import BACKENDS, SLACK, assert_idle, one_kernel, results

# Both tools spin, and the provider's thread may wait long for a CPU.
COMMON = "-d rxe0 -x 1 -F -u 22"


def ours(line, backend="verbs", timeout=6 * SLACK):
    return f"rdmakperf {line} {COMMON} --backend {backend} --timeout {timeout}"


def theirs(line, debian):
    return f"{stock(debian)}/{line} {COMMON}"


def mixed(line, debian, backend, role):
    pair = ours(line, backend), theirs(line, debian)
    return pair if role == "server" else pair[::-1]


def assert_consistent(row):
    """In either tool's table, the units fit together."""
    if "t_min[usec]" in row:
        assert 0 < row["t_min[usec]"] <= row["t_typical[usec]"] <= row["t_max[usec]"]
        assert row["t_typical[usec]"] <= row["99% percentile[usec]"] <= row["t_max[usec]"]
    elif "BW average[MiB/sec]" in row:
        assert row["BW average[MiB/sec]"] * 2 ** 20 == pytest.approx(
            row["MsgRate[Mpps]"] * 1e6 * row["#bytes"], rel=0.01, abs=2 ** 20 / 100 + row["#bytes"])
    assert row["#iterations"] > 0


def counts(end):
    """The sizes and the iterations, which in a timed run are each end's own."""
    return [list(row.values())[:1 if " -D" in end.line else 2] for row in parse(end.stdout).rows]


def check_mixed(server, client):
    own, other = (server, client) if server.line.startswith("rdmakperf") else (client, server)
    assert (own.status, other.status, own.stderr) == (0, 0, "")
    table = parse(own.stdout)
    assert re.fullmatch(r"perftest 6\.\d\d", table.settings["Peer"])
    assert table.settings["Verified"] == "nothing"
    for row in table.rows:
        assert_consistent(row)

    # The target of reads or atomics has no latency, and that of a sweep only its last size.
    if re.search("ib_(read|atomic)_lat", own.line):
        assert len(counts(client)) == (23 if " -a" in own.line else 1)
        assert own is client or not table.rows
    elif " -a" in own.line and re.search("ib_(read|write)_bw(?!.*( -b|imm))", own.line):
        assert len(counts(client)) == 23 and counts(server) == counts(client)[-1:]
    else:
        assert counts(own) == counts(other) != []

    # Here the ends tell each other their results.
    if re.search("ib_(read|write|atomic)_bw(?!.*imm)|-n.* -b", own.line):
        assert list(table.rows[-1].values())[2:] == pytest.approx(
            list(parse(other.stdout).rows[-1].values())[2:], rel=0.002, abs=0.011)


@one_kernel
@pytest.mark.parametrize("debian", [12, pytest.param(13, marks=pytest.mark.slow)])
def test_every_program_with_a_stock_peer(guest, debian):
    """Each program and role has one back end with one release, and the other with the other."""
    check_each(check_mixed, run_pairs(guest, [
        mixed(f"{name} -n 6", debian, BACKENDS[(i + i // 2 + j + debian) % 2], role)
        for i, name in enumerate(PROGRAMS) for j, role in enumerate(("server", "client"))]))
    assert_idle(guest)


# Each runs in both roles, one on each back end. Debian 12's perftest has no immediates.
MODES = [
    ("ib_write_bw -n 70 -s 64 -q 3", 12), ("ib_send_bw -n 600 -s 64 -q 2 -r 16", 13),
    ("ib_send_bw -n 8 -s 5000 -b -q 2", 12), ("ib_read_bw -n 8 -s 5000 -b -q 2", 13),
    ("ib_atomic_bw -n 8 -b -A CMP_AND_SWAP", 12), ("ib_write_lat -n 270", 13),
    ("ib_write_bw -n 8 --write_with_imm", 13), ("ib_write_lat -n 8 --write_with_imm", 13),
    ("ib_write_bw -n 8 -s 5000 --reversed", 12),
    ("ib_send_bw -D 1 -s 16K -t 4", 12), ("ib_send_bw -D 1 -s 16K -t 4 -b", 13),
    ("ib_write_lat -D 1", 12), ("ib_send_lat -D 1", 13), ("ib_read_bw -D 1 -s 16K -t 4", 13),
]
SWEEPS = [("ib_write_bw -a -n 5", 13, "client"), ("ib_send_bw -a -n 5", 12, "server"),
          ("ib_write_lat -a -n 5", 13, "server")]


@one_kernel
@pytest.mark.slow
def test_other_modes_with_a_stock_peer(guest):
    backends = itertools.cycle(BACKENDS + BACKENDS[::-1])
    cases = SWEEPS + [(line, debian, role) for line, debian in MODES
                      for role in ("server", "client")]
    check_each(check_mixed, run_pairs(guest, [
        mixed(line, debian, next(backends), role) for line, debian, role in cases]))
    assert_idle(guest)


@one_kernel
@pytest.mark.slow
def test_what_a_stock_peer_cannot_do_ends_with_a_message(guest):
    cases = [
        ("ib_write_bw -R", "ib_write_bw -R", "server", 3, "drop -R and -z"),
        ("ib_write_bw -z", "ib_write_bw -z", "client", 4, "drop -R and -z"),
        ("ib_send_bw -c UD", "ib_send_bw -c UD", "server", 3, "use -c RC"),
        ("ib_send_lat -c UC", "ib_send_lat -c UC", "client", 3, "use -c RC"),
        ("ib_write_bw -q 2", "ib_write_bw", "client", 4, "number of QPs"),
        ("ib_send_bw -n 9 -s 8", "ib_send_bw -n 5 -s 8", "server", 4, "same program and options"),
        ("ib_send_lat -n 5 -s 16", "ib_send_lat -n 5 -s 8", "server", 4, "another size"),
        ("ib_read_lat -n 5", "ib_write_lat -n 5", "client", 4, "same program and options"),
    ]
    pairs = [(ours(own, timeout=SLACK // 2), f"timeout {2 * SLACK} {theirs(other, 12)}")
             [::1 if role == "server" else -1] for own, other, role, *_ in cases]

    def check(server, client, case):
        own = server if case[2] == "server" else client
        assert own.status == case[3] and case[4] in own.stderr

    check_each(check, [(*ends, case) for ends, case in zip(run_pairs(guest, pairs), cases)])
    assert_idle(guest)


# A line gets one of the lengths, and some of the options for its kind of program.
LENGTHS = ["-n 10", "--iters=20", "--iter 10", "-n 10", "-n 10", "-D 1", "--dur=1 -f 0"]
OPTIONS = {
    "": ["-m 8192", "-m 512", "-m 1000", "-Q 5", "-t 300", "--cpu_util", "-S 1", "--tclass=32",
         "--retry_count=3", "--use_old_post_send", "--disable_pcie_relaxed", "--pkey_index=0",
         "--out_json_file=unused", "-W hw_counters/sent_pkts", "--mr_per_qp", "-R", "-z"],
    "_bw": ["--bidir", "-b --report-both", "-q 2", "-l 5", "-N", "--report_gbit", "--reversed",
            "--output=bandwidth", "-w 0.0001Gb"],
    "_lat": ["-H", "-U", "-C", "--output=latency"],
    "send|write|read": ["-s 1K", "-s 9000"],
    "send|write": ["-I 64", "-c UC"],
    "send": ["-r 3", "-c UD"],
    # perftest hangs in the warm-up of atomics.
    "(write|read)_bw": ["--rate_limit=2000 --rate_units=p --rate_limit_type=SW --burst_size=5",
                        "--perform_warm_up"],
    "read|atomic": ["-o 200", "-o 2"],
}
# Each of these ends a run by itself, and so gets a line of its own.
REFUSED = ["ib_send_bw -c XRC", "ib_write_lat -n 0", "ib_read_bw --no_such_option",
           "ib_write_bw -n 10 -w 99999999 -y 99999", "ib_send_lat -b"]


def flag_of(option):
    return option.replace("--bidir", "-b").split()[0]


def generated(seed):
    """Lines that use every option once, three at a time."""
    chance = random.Random(seed)
    left = [(kind, option) for kind, options in OPTIONS.items() for option in options]
    chance.shuffle(left)
    for name in itertools.cycle(PROGRAMS):
        words = {}
        for kind, option in list(left):
            # perftest refuses an option that is given twice.
            if re.search(kind, name) and flag_of(option) not in words and len(words) < 3:
                words[flag_of(option)] = option
                left.remove((kind, option))
        if words:
            yield " ".join([name, chance.choice(LENGTHS), *words.values()])
        if not left:
            return


def shape(end):
    """What a script relies on: the tables, their columns, and which values were measured."""
    text = re.sub(r"^ ?(WARNING|Post List|Requested|Changing).*\n", "", end.stdout, flags=re.M)
    if "--output=" in end.line:
        return [float(line) > 0 for line in text.splitlines() if re.fullmatch(r"[\d.]+", line)]
    table = parse(end.stdout)
    peaks = [value > 0 for row in table.rows for column, value in row.items()
             if "peak" in column and row["#bytes"] >= 9000 and "Gb" not in column]
    return (table.title, table.columns, counts(end) if "--dur" not in end.line else len(table.rows),
            peaks, len(re.findall(RULE + " #bytes", text, re.M)), "\n#, " in text,
            re.findall(r"^\t(\S+)=\d+$", text, re.M), table.settings["Number of qps"])


def check_generated(stock_server, stock_client, server, client):
    if stock_client.status == 0:
        assert (server.status, client.status) == (0, 0)
        assert server.stderr + client.stderr == ""
        assert shape(client) == shape(stock_client)
        if "_bw" in client.line:
            assert shape(server)[:2] == shape(stock_server)[:2]
    elif any(f"{line} " in client.line for line in REFUSED):
        assert client.status != 0


@one_kernel
@pytest.mark.slow
def test_generated_command_lines_through_both_programs(guest):
    lines = [*generated(1), *REFUSED]
    ended = run_pairs(guest, [(command,) * 2 for line in lines
                              for command in (theirs(line, 13), ours(line))])
    assert sum(client.status == 0 for _, client in ended[::2]) >= len(lines) / 2
    check_each(check_generated, [(*a, *b) for a, b in zip(ended[::2], ended[1::2])])


@one_kernel
def test_between_two_of_ours(guest):
    cases = [
        ("ib_send_bw -R -c UD -n 100 -s 8K", "verbs", "Send BW"),
        ("ib_send_lat -e -n 20", "kernel", "Send Latency"),
        ("ib_write_bw -R -m 1024 -b -n 20", "kernel", "RDMA_Write Bidirectional BW"),
        ("ib_write_bw --data_validation -n 40 -z", "verbs", "RDMA_Write BW"),
        ("ib_send_bw -c UC -s 8 -Q 1 -D 1.6 -f 0.5", "kernel", "Send BW"),
        ("ib_atomic_bw -A CMP_AND_SWAP -q 2 -n 20", "kernel", "Atomic CMP_AND_SWAP BW")]

    def check(server, client, title):
        assert (server.status, client.status, server.stderr + client.stderr) == (0, 0, "")
        table = parse(client.stdout)
        assert table.title == f"{title} Test" and "Peer" not in table.settings
        [row] = table.rows
        assert [row] == parse(server.stdout).rows
        assert_consistent(row)
        if "-D" in client.line:
            assert row["#iterations"] / row["MsgRate[Mpps]"] / 1e6 < 1.5, "the margins count"
        elif "BW" in title:
            assert row["BW peak[MiB/sec]"] >= row["BW average[MiB/sec]"]

    ended = run_pairs(guest, [(ours(line, backend),) * 2 for line, backend, _ in cases])
    check_each(check, [(*ends, case[2]) for ends, case in zip(ended, cases)])


@one_kernel
def test_a_server_without_its_device_does_not_wait(guest):
    ended = guest.run("rdmakperf ib_send_bw -d mlx5_9")
    assert (ended.status, ended.stdout) == (3, "")
    assert ended.stderr.startswith("IB device mlx5_9 not found\n")


@one_kernel
def test_on_demand_paging_is_refused_where_the_provider_lacks_it(guest):
    found = results(guest, "compare write_bw --odp -n 5", 3)
    assert len(found) == 2 and all("no on-demand paging" in each["reason"] for each in found)


@one_kernel
def test_a_variable_allows_a_client_behind_a_router(guest):
    """The address can be bound, but is on no interface."""
    guest.check("ip route replace local 203.0.113.5 dev lo")
    client = ours("ib_write_bw -n 5 --bind_source_ip=203.0.113.5")
    (_, refused), (_, allowed) = run_pairs(guest, [
        (f"env {variable} {ours('ib_write_bw')}", client)
        for variable in ("", "RDMAKPERF_ALLOW=203.0.113.0/24")])
    assert refused.stderr.startswith("Couldn't connect to") and allowed.status == 0
    assert "RDMAKPERF_ALLOW=203.0.113.5" in refused.stderr


@one_kernel
def test_each_end_has_its_own_gpu_memory(guest):
    """The model of libcuda has memory that rxe can register, as it could through peermem."""
    make("build/tests/cuda/libcuda.so.1")
    model = f"env CUDA_MODEL_PEERMEM=1 LD_LIBRARY_PATH={REPO}/build/tests/cuda"
    line = "ib_write_bw -n 5"
    gpu = [f"{model} {ours(f'{line} --use_cuda={index}')}" for index in range(3)]
    both, one, missing = run_pairs(guest, [(gpu[1], gpu[0]), (gpu[1], ours(line)),
                                           (gpu[2], gpu[0])])
    for ends, memories in (both, ["GPU", "GPU"]), (one, ["GPU", None]):
        assert [(end.status, end.stderr) for end in ends] == [(0, "")] * 2
        assert [parse(end.stdout).settings.get("Memory") for end in ends] == memories
    assert missing[1].status == 3 and "there is no GPU 2" in missing[1].stderr


@one_kernel
def test_each_end_has_its_own_device(bridged):
    ended = bridged.run("rdmakperf ib_send_bw -d rxe1 >/tmp/served & "
                        "until grep -qs Waiting /tmp/served; do sleep 0.1; done; "
                        "rdmakperf ib_send_bw -n 20 127.0.0.1 && wait $!")
    assert parse(ended.stdout).settings["Device"] == "rxe0"
    assert parse(bridged.check("cat /tmp/served")).settings["Device"] == "rxe1"
