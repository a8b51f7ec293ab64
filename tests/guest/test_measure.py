# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every test, in both worlds, with both ends on one Soft-RoCE device."""

import csv

import pytest

from product import (BACKENDS, TESTS, await_traffic, document, each_backend, error_lines,
                     one_kernel, packets, passing, results)
from schema import validated


@one_kernel
def test_bare_compare_is_the_core_group_side_by_side(guest):
    ended = guest.run("rdmakperf compare -n 4 --warmup 1 --output /tmp/saved.json", timeout=900)
    assert ended.status == 0, ended.stderr
    saved = document(guest.run("cat /tmp/saved.json"))
    assert [r["backend"] for r in saved["results"]] == BACKENDS * 6
    assert "software provider" in ended.stdout and "GID 1 (198.51.100.1" in ended.stdout
    # A test's first row is its comparison. Later tables have further figures.
    rows = {line.split()[0]: line.split() for line in reversed(ended.stdout.splitlines())
            if line and ":" not in line}
    assert len(saved["comparisons"]) == 6
    for comparison in saved["comparisons"]:
        user, kernel = (saved["results"][comparison[key]] for key in ("baseline_id", "result_id"))
        figures = [{**r, **r.get("latency_ns", {})}[comparison["metric"]] for r in (user, kernel)]
        assert comparison["ratio"] == pytest.approx(figures[1] / figures[0])
        assert comparison["ci95"][0] <= comparison["ratio"] <= comparison["ci95"][1]
        assert user["spec"] == kernel["spec"] and len(user["rounds"]) >= 6
        assert f"{comparison['ratio']:.2f}" in rows[comparison["test"]]
        assert rows[comparison["test"]][-1] == comparison["verdict"]


@pytest.mark.smoke
def test_every_test_between_the_worlds(guest):
    for result in passing(guest, "basic --backend kernel:verbs,verbs:kernel -s 1,5000 -n 20 "
                                 "--warmup 3", 40):
        directions = 2 if result.get("latency_kind") == "half_round_trip" else 1
        assert result["messages"] == 20
        assert ":".join(end["backend"] for end in result["endpoints"]) == result["backend"]
        assert result["checked"] == {
            "immediates": 20 * directions * ("imm" in result["test"]),
            "payloads": directions, "errors": 0}


def test_verify_checks_every_message_on_every_qp_both_ways(guest):
    for result in passing(guest, "basic --verify -b -q 3 -s 777 -n 30 -t 5 -r 3 --warmup 2", 20):
        assert result["messages"] == (90 if "_lat" in result["test"] else 180)
        assert result["checked"]["payloads"] == (90 if result["test"] == "read_lat" else 180)


def test_empty_messages(guest):
    for result in results(guest, "compare basic --rounds 1 -s 0 -n 10 -r 2 --warmup 0"):
        assert result["status"] == ("unsupported" if result["test"] == "write_lat" else "ok")


def test_large_messages_lie_in_huge_pages(guest, kernel):
    saved = document(guest.run("rdmakperf compare send_bw,write_lat,read_bw --rounds 1 -s 8M -n 1 "
                               "--warmup 0 --timeout 60 --format json", timeout=600))
    # The debug kernel has none for user space.
    user = 4096 if kernel == "debug" else 2 << 20
    assert [r["mr_page_size"] for r in saved["results"]] == [user, 2 << 20] * 3
    assert all(bool(c["differences"]) == (kernel == "debug") for c in saved["comparisons"])


def test_lanes_each_have_a_thread_and_check_their_own_data(guest):
    for result in passing(guest, "send_imm_lat,write_bw --lanes 3 -q 2 -s 100 -n 10 --warmup 1 "
                                 "--verify --cpu 0,1 --backend kernel:verbs,verbs:kernel", 4):
        assert result["messages"] == 60 and result["checked"]["payloads"] >= 60
        assert [end["cpus"] for end in result["endpoints"]] == [[0, 1, 0], [1, 0, 1]]


@one_kernel
def test_rounds_that_fill_the_module_follow_each_other(guest):
    [result] = results(guest, "run write_bw --backend kernel-null --lanes 32 --poll yield -s 8 "
                              "-n 9 --rounds 3")
    assert result["messages"] == 32 * 9 * 3


@one_kernel
def test_both_posting_interfaces(guest):
    for option, extended in (("", True), ("--use-old-post-send", False)):
        for result in passing(guest, f"basic --backend verbs {option} -s 64 -n 300 -t 15 -r 15",
                              10):
            assert [end["extended_verbs"] for end in result["endpoints"]] == [extended] * 2


def test_the_null_back_ends_send_no_packet(guest):
    before = packets(guest)
    for result in passing(guest, "core --backend null,kernel-null -q 2 -n 1000", 12):
        assert (result["messages"], result["checked"]["payloads"]) == (2000, 0)
    assert packets(guest) == before


@one_kernel
def test_doubtful_settings_draw_a_warning(guest):
    def warnings(options):
        ended = guest.run(f"rdmakperf run send_lat -n 3 --warmup 0 {options} --format json")
        assert all(warning in ended.stderr for warning in document(ended)["warnings"])
        return ended.stderr

    assert "two threads spin on CPU 1" in warnings("--poll spin --cpu 1")
    assert "two threads spin" not in warnings("--poll spin --cpu 0,1")
    cpu = "/sys/devices/system/cpu/cpu0"
    guest.check(f"mount -t tmpfs none {cpu}; mkdir {cpu}/cpufreq; "
                f"echo powersave >{cpu}/cpufreq/scaling_governor")
    try:
        assert "is 'powersave'" in warnings("")
    finally:
        guest.check(f"umount {cpu}")


def test_timed_runs_with_odd_queue_depths(guest):
    for result in passing(guest, "send_imm_bw,write_bw,read_bw,write_lat -s 100 -D 50ms -q 2 -b "
                                 "-t 7 -l 3 -Q 5 -r 1 -I 128 -m 256 -S 3 --warmup 1", 8):
        assert result["seconds"] >= 0.05
        assert [result["spec"][key] for key in ("tx_depth", "rx_depth", "inline_size", "mtu", "sl")
                ] == [7, 1, 128, 256, 3]


@pytest.mark.smoke
def test_rdma_cm_between_the_worlds(guest):
    passing(guest, "send_imm_lat,write_bw,read_bw -R -q 2 -s 100 -n 10 --warmup 0 --verify "
                   "--backend kernel:verbs,verbs:kernel", 6)


@pytest.mark.parametrize("transport, able", [("UC", TESTS[:8]), ("UD", TESTS[:4])])
def test_unreliable_transports_run_what_they_allow(guest, transport, able):
    for result in results(guest, f"compare basic --rounds 1 -c {transport} -s 300 -n 20 --warmup 2 "
                                 "--backend kernel:verbs,verbs:kernel"):
        assert result["status"] == ("ok" if result["test"] in able else "unsupported")
        assert result["status"] != "ok" or (result["messages"], result["lost"]) == (20, 0)


@pytest.mark.smoke
def test_a_corrupted_byte_fails_every_test(guest):
    ended = guest.run("rdmakperf compare basic --inject payload:21 -n 40 -t 16 -s 1000 --warmup 3 "
                      "--format json")
    found = document(ended, 1)["results"]
    assert [r["status"] for r in found] == ["failed"] * 20
    for result, line in zip(found, error_lines(ended), strict=True):
        error = result["error"]
        rank = 0 if "read" in result["test"] else 1
        assert (error["rank"], error["message"], error["offset"]) == (rank, 21, 500)
        assert error["actual"] == error["expected"] ^ 0xff
        for words in (result["test"], f"rank {rank}", "message 21", "offset 500",
                      f"expected {error['expected']:#04x}, actual {error['actual']:#04x}"):
            assert words in line


def test_a_corrupted_immediate_fails_every_test_that_has_one(guest):
    for result in results(guest, "compare basic --inject imm:7 -n 10 -s 8 --warmup 3", 1):
        assert result["status"] == ("failed" if "imm" in result["test"] else "unsupported")
        assert "imm" not in result["test"] or "message 7 on QP 0: immediate" in result["reason"]


@one_kernel
def test_a_fault_that_is_never_reached_is_no_pass(guest):
    [result] = results(guest, "run send_bw -s 8 --inject payload:100000000 -D 10ms", 4)
    assert "injected fault was not seen" in result["reason"]


@each_backend
def test_packet_counters_match_the_message_count(guest, backend):
    before = packets(guest, counter="rcvd_pkts")
    [result] = results(guest, f"run write_bw --backend {backend} -s 4k -m 1024 -D 0.2 --warmup 0 "
                              "-u 22")
    # Four packets and an acknowledgement for each, and a handshake with its own each way.
    # With that -u, a pause of the host causes no retransmit.
    assert packets(guest, counter="rcvd_pkts") - before == 5 * result["messages"] + 4


@pytest.mark.parametrize("backend, owner", [("kernel", "[rdmakperf]"), ("verbs", "rdmakperf/job")])
def test_queue_pairs_and_threads_are_in_the_world_named(guest, backend, owner):
    guest.start(f"rdmakperf run send_bw --backend {backend} -s 8 -q 2 -D 60 --cpu 0,1")
    await_traffic(guest)
    listing = guest.check("rdma resource show qp").splitlines()
    assert [line.split()[-1] for line in listing if "type RC" in line] == [owner] * 4
    pinned = guest.check("for t in $(pgrep -w '^rdmakperf/'); do "
                         "grep Cpus_allowed_list /proc/$t/status; done")
    assert sorted(pinned.split()[1::2]) == ["0", "1"]


@one_kernel
def test_a_size_runs_alike_alone_and_in_a_two_way_sweep(guest):
    swept = results(guest, "run send_bw --send_with_imm -b -s 16k:64KiB -n 4 --seed 1")
    [alone] = results(guest, "run send-imm-bw -b -s 65536 -n 4 --seed 1")
    assert [r["size"] for r in swept] == [16384, 32768, 65536]
    assert swept[-1]["spec"] == alone["spec"]
    assert [end["messages"] for r in swept for end in r["endpoints"]] == [4] * 6


@one_kernel
def test_csv_agrees_with_json(guest):
    rows = list(csv.DictReader(guest.check(
        "rdmakperf compare write_lat,write_bw -s 64 -n 10 --rounds 2 --format csv "
        "--output /tmp/saved.json").splitlines()))
    saved = validated(guest.check("cat /tmp/saved.json"))
    assert [float(row["seconds"]) for row in rows] == [r["seconds"] for r in saved["results"]]
    assert float(rows[1]["p50_ns"]) == saved["results"][1]["latency_ns"]["p50"]
    assert float(rows[3]["ci95_high"]) == saved["comparisons"][1]["ci95"][1]
    assert rows[3]["p50_ns"] == rows[0]["ratio"] == ""


@one_kernel
def test_progress_shows_on_a_terminal(guest):
    screen = guest.check("script -qec 'rdmakperf run send_lat -D 0.6' /dev/null")
    assert "\r\x1b[K[1/1] send_lat 8 B on kernel" in screen and "\x1b[KClient" in screen


@one_kernel
def test_devices(guest):
    rows = validated(guest.check("rdmakperf devices --format json"))["devices"]
    assert [(r["device"], r["gid"], r["backends"]) for r in rows if r["gid_index"] == 1] == [
        ("rxe0", "198.51.100.1", ["kernel", "verbs"])]


@one_kernel
@pytest.mark.parametrize("options, words", [
    ("-d mlx5_9", "no RDMA device 'mlx5_9'; it has rxe0"),
    ("-i 2", "no port 2; it has rxe0 port 1"),
    ("-x 9", "GID 1 (198.51.100.1, RoCE v2)"),
    ("-x 1:2", "no GIDs of the same type"),
    ("--pkey 0x8001", "P_Key 0x8001"),
    ("-t 40000", "limit of 32767; lower --tx-depth"),
    ("-r 40000", "limit of 32767; lower --rx-depth"),
    ("-I 513", "limit of 512; lower --inline-size"),
    ("-o 200", "limit of 128"),
    ("-c UD -s 8k", "MTU of 4096"),
    ("--cpu 9", "--cpu can be 0-1"),
    ("-s 1G -q 4 --backend kernel", "buffer size 4294967296 exceeds the MR size limit"),
])
def test_what_the_machine_lacks_gets_one_line(guest, options, words):
    ended = guest.run(f"rdmakperf compare send_bw {options}")
    assert (ended.status, ended.stdout) == (3, "")
    assert words in ended.stderr and ended.stderr.count("\n") == 1
