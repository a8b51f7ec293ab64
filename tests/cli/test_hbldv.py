# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The hbldv back end over the model of each generation. No timing here means anything."""

import os
import re
import subprocess

import pytest

import gaudi
from product import document
from schema import validated

# The ends may have to share a processor.
HBLDV = "--backend hbldv --poll yield --format json"
TWO_CARDS = "-d hbl_0:hbl_1"
WRITES = "write_lat,write_bw,write_imm_lat,write_imm_bw"
FLOODS = "flood_put,flood_putnbi,flood_p"


@pytest.fixture(params=gaudi.GENERATIONS)
def cards(request):
    with gaudi.machine(request.param) as machine:
        yield machine


def only(generation):
    return pytest.mark.parametrize("cards", [generation], indirect=True)


def results(cards, line, /, **settings):
    found = document(cards.run(f"run {line} {HBLDV}", **settings))["results"]
    assert {result["test"] for result in found} == set(line.split()[0].split(","))
    assert {result["status"] for result in found} == {"ok"}
    return found


def reason(cards, line, status, /, **settings):
    return document(cards.run(f"run {line} {HBLDV}", **settings), status)["reason"]


def test_the_model_passes_its_own_tests():
    gaudi.build()
    subprocess.run([gaudi.BUILD / "model-test"], check=True)


def test_without_the_library(program, tmp_path):
    if os.path.exists("/opt/habanalabs"):
        pytest.skip("this machine may have the library")
    environment = {**os.environ, "RDMA_CORE_LIB": str(tmp_path)}
    ended = subprocess.run([program, "run", "write_bw", "--backend", "hbldv"], env=environment,
                           capture_output=True, text=True)
    assert ended.returncode == 3 and f"{tmp_path}/libhbl.so" in ended.stderr
    ended = subprocess.run([program, "devices"], env=environment, capture_output=True, text=True)
    assert "libhbl" not in ended.stderr


def test_with_another_library_of_that_name(program, tmp_path):
    subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", tmp_path / "libhbl.so"],
                   check=True)
    ended = subprocess.run([program, "run", "write_bw", "--backend", "hbldv"], text=True,
                           env={**os.environ, "RDMA_CORE_LIB": str(tmp_path)}, capture_output=True)
    assert ended.returncode == 3 and "has no ibv_get_device_list" in ended.stderr


@only("gaudi2")
def test_without_the_card(cards):
    assert "there is no Gaudi" in reason(cards, "write_bw", 3, cards=())
    assert "there is hbl_1" in reason(cards, "write_bw -d hbl_5", 3)


def test_list_says_what_runs_and_that_no_card_has(cli):
    tests = validated(cli("list --format json").stdout)["tests"]
    assert {test["name"] for test in tests if "hbldv" in test["backends"]} == set(
        f"{WRITES},{FLOODS}".split(","))
    assert "has not run on a Gaudi" in cli("list").stdout


def test_devices(cards):
    ended = cards.run("devices --format json", cards=[3], cabling="switch", down=0x4)
    rows = [row for row in validated(ended.stdout)["devices"] if row["device"] == "hbl_3"]
    assert {(row["port"], row["active"], row["link"] == "internal") for row in rows} == {
        (1, True, True), (2, False, True), (3, True, False), (4, True, False), (5, True, False)}
    assert all(row["backends"] == ["hbldv"] and row["active_mtu"] == 8192 for row in rows)
    assert [(row["gid_index"], row["link"], row["gid"]) for row in rows if row["port"] == 3] == [
        (0, "RoCE v1", "fe80::67:61ff:fe75:309"), (4, "RoCE v1", "198.18.3.9"),
        (5, "RoCE v2", "198.18.3.9")]
    assert cards.opens() == []


@pytest.mark.parametrize("options, times", [
    ("-s 1,8193", 1), ("-s 100 -q 3 -b --lanes 2 -t 7 -l 3 -r 5 -m 1024 -S 3", 6)])
@pytest.mark.parametrize("verify", ["", "--verify"])
def test_writes(cards, options, times, verify):
    for result in results(cards, f"{WRITES} {TWO_CARDS} -n 300 {options} {verify}"):
        assert result["messages"] == 300 * times * (1 + result["spec"]["bidirectional"])
        arrivals = result["messages"] * (1 + result["test"].endswith("_lat"))
        if verify or result["test"] != "write_bw":
            assert result["checked"]["immediates"] == arrivals
        assert result["checked"]["payloads"] >= (arrivals if verify else 1)


def test_other_operations_are_unsupported(cards):
    found = document(cards.run(f"run all {TWO_CARDS} -n 5 {HBLDV}"))["results"]
    assert {result["status"] for result in found} == {"ok", "unsupported"}
    assert {result["test"] for result in found if result["status"] == "ok"} <= set(
        f"{WRITES},{FLOODS}".split(","))


@only("gaudi2")
@pytest.mark.parametrize("options, cause", [
    ("-s 0", "empty write"), ("-m 512", "MTU 512 is below a Gaudi's minimum of 1024"),
    ("-I 8", "inline"), ("-c UC", "RC"),
    ("-R -i 3", "rdma_cm"), ("--lanes 15", "limit of 14 CQs"), ("-t 20000", "--tx-depth"),
    ("-q 5000", "QP count"), ("-u 20", "--qp-timeout"),
    ("--sendmem device -s 8M", "needs 8 MiB, and the card has 4 MiB")])
def test_what_a_card_cannot_do(cards, options, cause):
    assert cause in reason(cards, f"write_bw {TWO_CARDS} -n 5 {options}", 3, dram=1 << 22)


@only("gaudi2")
def test_a_link_that_is_down_is_an_error(cards):
    assert "not active" in reason(cards, f"write_bw {TWO_CARDS} -i 2", 4, down=0x4)
    assert cards.opens() == []


@only("gaudi2")
def test_a_library_from_before_the_port_masks(cards):
    results(cards, f"write_bw {TWO_CARDS} -i 4:5 -n 5", old=1)


@pytest.mark.parametrize("memory", ["--sendmem device --recvmem device", "--recvmem device"])
def test_card_memory(cards, memory):
    line = f"write_bw,write_lat {TWO_CARDS} -s 64k -q 2 -n 100 {memory}"
    for result in results(cards, line):
        assert result["checked"]["immediates"] >= 200 and not result["checked"]["payloads"]
    assert "not checked" in cards.run(f"run {line} --backend hbldv --poll yield").stdout


@pytest.mark.parametrize("cabling, options, link, gid", [
    ("direct", "", "RoCE v1", 0), ("switch", "", "RoCE v2", 5),
    ("direct", "-i 4:5", "RoCE v1", 0), ("direct", "-i 2:2", "internal", 0)])
def test_between_processes(cards, cabling, options, link, gid):
    with cards.server("serve", cards=[1], cabling=cabling) as server:
        # The second client finds the card free again.
        for _ in range(2):
            found = results(cards, f"{WRITES} 127.0.0.1 -p {server.port} -n 99 --verify {options}",
                            cards=[0], cabling=cabling)
    assert {(end["link"], end["gid_index"]) for end in found[0]["endpoints"]} == {(link, gid)}
    assert found[0]["spec"]["mtu"] == 8192


@only("gaudi3")
def test_a_card_has_one_user(cards):
    with cards.server("serve", cards=[0]) as server:
        assert "one user at a time" in reason(
            cards, f"write_bw 127.0.0.1 -p {server.port} -d hbl_0", 4, cards=[0])


@only("gaudi3")
def test_ports_that_are_not_cabled_together(cards):
    assert "no RDMA path" in reason(cards, f"write_bw {TWO_CARDS} -i 1:2", 4, retries=2)


def test_both_ends_on_one_card(cards):
    results(cards, f"{WRITES} -n 99 -i 3:4", cards=[0])
    loopback = 0xffffff if cards.generation == "gaudi2" else 0
    results(cards, f"{WRITES} -n 99 --lanes 2", cards=[0], loopback=loopback)


@only("gaudi2")
@pytest.mark.parametrize("options, retries", [("", 2), ("--timeout 0.5", 254)])
def test_a_port_that_needs_loopback_says_so(cards, options, retries):
    assert "hbl_cn0/nic_mac_loopback" in reason(cards, f"write_lat {options}", 3, retries=retries)


@pytest.mark.parametrize("verify", ["", "--verify"])
def test_floods(cards, verify):
    loopback = 0xffffff if cards.generation == "gaudi2" else 0
    for result in results(cards, f"{FLOODS} --ranks 3 -n 50 {verify}", loopback=loopback):
        assert result["messages"] == 50 * 3 * 2


def test_a_timed_flood_between_processes(cards):
    with cards.server("serve", cards=[1]) as server:
        with cards.server("serve", address="127.0.0.2", port=server.port, cards=[2]):
            results(cards, f"{FLOODS} 127.0.0.1 127.0.0.2 -p {server.port} -D 0.05 -q 2", cards=[0])


def test_queues_outgrow_the_first_runs(cards):
    results(cards, f"write_lat,write_bw {TWO_CARDS} -s 64 -q 40 -n 9 --rounds 3")
    results(cards, f"write_bw {TWO_CARDS} -s 64 -t 1024 -l 100 -Q 700 -n 9000")


@pytest.mark.parametrize("delay", ["fifo", "valid", "wire", "fifo,valid,wire"])
def test_a_slow_card(cards, delay):
    """More doorbells than the FIFO's counts hold, and a CQ whose count passes 32 bits."""
    results(cards, f"write_imm_bw {TWO_CARDS} -s 8 -l 1 -q 3 -n 1500 -r 128", delay=delay,
            cq_start=2**32 - 1000, cq_full="overrun")


def test_more_writes_than_a_doorbell_counts(cards):
    count = 2**22 + 999
    [result] = results(cards, f"write_bw {TWO_CARDS} -s 8 -n {count}")
    assert result["messages"] == count


@pytest.mark.parametrize("fault, status, cause", [
    ("qp@300:0x48", 4, "syndrome 0x48"), ("cq@300", 4, "completion queue overran"),
    ("fatal@300", 4, "the card failed"), ("link@300", 4, "link went down"),
    ("peer@300", 4, "acknowledges nothing"), ("tag@300", 1, "immediate expected"),
    ("byte@300", 1, "offset 32,")])
def test_faults_become_reasons(cards, fault, status, cause):
    line = f"write_imm_bw {TWO_CARDS} -s 64 -n 1000 --verify"
    assert cause in reason(cards, line, status, fault=fault, retries=2)


def test_a_run_follows_a_failed_one(cards):
    line = f"run {WRITES} {TWO_CARDS} -n 500 --inject payload:7 {HBLDV}"
    found = document(cards.run(line), 1)["results"]
    assert ["wrong data in message 7 " in result["reason"] for result in found] == [True] * 4


@only("gaudi3")
def test_compare_opens_a_card_only_if_it_is_named(cards):
    def backends(options):
        ended = cards.run(f"compare write_lat -n 9 --rounds 2 --poll yield --format json {options}",
                          cards=range(4))
        return {r["backend"]: r["status"] for r in validated(ended.stdout)["results"]}

    # On a host with a real NIC, this device keeps the other back ends off it.
    assert list(backends("-d verbs=none,kernel=none")) == ["verbs", "kernel"]
    assert cards.opens() == []
    assert backends("-d hbl_2")["hbldv"] == "ok"
    assert cards.opens() == ["hbl_2"]


@only("gaudi3")
def test_a_run_and_a_server_each_open_one_card_once(cards):
    with cards.server("serve", cards=range(4, 8)) as server:
        assert cards.opens() == []
        found = results(cards, f"{WRITES} 127.0.0.1 -p {server.port} -n 9", cards=range(4))
    assert cards.opens() == [end["device"] for end in found[0]["endpoints"]] == ["hbl_0", "hbl_4"]


@only("gaudi2")
@pytest.mark.parametrize("chain", [32, 16])
def test_instructions_for_each_write(cards, chain, tmp_path):
    """The client's loop, with all that is inlined in it. The model is another object.

    By default a chain has 32 small messages, or 16 of the default size.
    """
    count = 20_000
    subprocess.run(["valgrind", "-q", "--tool=callgrind", "--toggle-collect=send_messages",
                    f"--callgrind-out-file={tmp_path}/out", gaudi.PROGRAM, "run", "write_bw",
                    *f"{HBLDV} {TWO_CARDS} -s 64 -l {chain} -Q {chain} -n {count}".split(),
                    "--warmup", "0", "--timeout", "300"],
                   env=cards.environment(), check=True, capture_output=True)
    listing = subprocess.check_output(
        ["callgrind_annotate", "--auto=no", "--threshold=100", tmp_path / "out"], text=True)
    own = re.findall(r"^ *([\d,]+) \(.*?\) +\S+:rkp_\w+", listing, re.MULTILINE)
    each = sum(int(number.replace(",", "")) for number in own) / count
    print(f"{each:.1f} instructions for each write")
    assert 10 < each <= 40
