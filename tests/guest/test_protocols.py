# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Atomics, tagged messages, streams, SGE lists and floods, in and between the worlds."""

import pytest

from product import MIXED, document, each_backend, one_kernel, packets, passing, results

# Soft-RoCE's limit on the SGEs of a WR.
MAX_SGE = 32


def test_atomics_are_native_where_verbs_have_them(guest):
    for result in passing(guest, f"atomics {MIXED} -s 4,8 -n 80 --warmup 2 -t 7", 32):
        emulated = result["size"] == 4 or result["test"].startswith("swap")
        assert result["emulated"] == emulated
        # Each fetched value, and the final word.
        fetches = not (emulated and result["test"].startswith("add"))
        assert (result["messages"], result["checked"]["payloads"]) == (80, 80 * fetches + 1)


@one_kernel
def test_lanes_and_qps_on_one_word_and_on_their_own(guest):
    for options in ("--shared-word", "--emulate -R"):
        for result in passing(guest, f"add_bw,fadd_bw,swap_bw,cswap_bw,cswap_lat {MIXED} --lanes 3 "
                                     f"-q 2 -n 25 --warmup 1 -t 4 {options}", 10):
            assert result["messages"] == 3 * 2 * 25


@one_kernel
def test_one_sided_atomics_leave_the_target_asleep(guest):
    found = results(guest, "compare fadd_bw,swap_bw -s 4,8 --one-sided --rounds 1 -n 500", 3)
    assert len(found) == 8
    for result in found:
        native = (result["test"], result["size"]) == ("fadd_bw", 8)
        assert result["status"] == ("ok" if native else "unsupported")
        assert native or "the target's CPU must serve it" in result["reason"]


def test_tags_and_streams_eager_and_large(guest):
    for result in passing(guest, f"messages {MIXED} -s 1,8k,70001 -n 6 --warmup 1 --verify", 36):
        directions = 2 if result["test"].endswith("_lat") else 1
        assert result["checked"] == {
            "immediates": 6 * directions * result["test"].startswith("tag"),
            "payloads": 6 * directions, "errors": 0}


@one_kernel
@pytest.mark.parametrize("options", [
    "tag_bw,tag_sync_bw,tag_lat --probe --eager-limit 500 -r 2 -t 9",
    "tag_bw,tag_sync_bw,tag_sync_lat --wildcard --eager-limit 500 -b -q 2 -r 9 -t 2",
    "stream_bw,stream_lat,stream_bw --recv-size 333 -b -r 1",
    "stream_bw,stream_lat,stream_bw --recv-size 2k --recv-data -t 1"])
def test_ways_of_receiving(guest, options):
    passing(guest, f"{options} -s 100,1500 -n 20 --warmup 1 --verify", 12)


@one_kernel
def test_timed_and_unverified(guest):
    for result in passing(guest, "tag_bw,tag_sync_lat,stream_bw,fadd_bw -D 30ms --warmup 1 -t 4 "
                                 "--eager-limit 4 -s 8", 8):
        assert result["checked"]["payloads"] > 0


@one_kernel
@each_backend
def test_a_rendezvous_moves_the_payload_once(guest, backend):
    before = packets(guest)
    [result] = results(guest, f"run tag_bw --backend {backend} -s 256k -n 5 --warmup 0 "
                              "-u 22 -t 1")
    payload_packets = result["messages"] * result["size"] // result["spec"]["mtu"]
    assert payload_packets < packets(guest) - before < 1.25 * payload_packets


@one_kernel
@pytest.mark.parametrize("options, words", [
    ("tag_bw,tag_sync_lat,stream_bw,stream_lat,send_bw --iov 10,30,24 --iov-stride 64",
     "message 3 on QP 0: offset 32,"),
    ("tag_bw,stream_bw -s 100k --recv-data", "message 3 on QP 0: offset 51200,"),
    ("tag_bw,tag_lat --wildcard -s 8 --inject imm:3", "message 3 on QP 0: tag expected"),
    ("fadd_lat,swap_bw,cswap_bw --shared-word", "message 4 on QP 0: fetched value expected"),
    ("add_bw,swap_bw -s 4 --lanes 2", "wrong sum of the words' final values"),
    ("flood_put,flood_putnbi,flood_get,flood_getnbi -s 64", "message 3 on QP 0 with rank")])
def test_an_injected_fault_is_found(guest, options, words):
    inject = "" if "--inject" in options else "--inject payload:3"
    found = results(guest, f"compare {options} {inject} --rounds 1 -n 6 --warmup 1", 1)
    assert len(found) == 2 * len(options.split()[0].split(","))
    for result in found:
        assert result["status"] == "failed" and words in result["reason"]


@pytest.mark.parametrize("entries", [MAX_SGE - 1, MAX_SGE, MAX_SGE + 1])
def test_sge_lists_around_the_limit(guest, entries):
    sizes = ",".join(str(3 + i) for i in range(entries))
    for result in passing(guest, f"send_bw,write_lat,read_bw,tag_bw --iov {sizes} --iov-stride 50 "
                                 "-n 8 --warmup 1 --verify", 8):
        # A PDU's header takes an SGE too.
        assert result["packed"] == (entries + (result["test"] == "tag_bw") > MAX_SGE)
        assert result["checked"]["payloads"] >= 8


@one_kernel
def test_the_receiver_has_its_own_sge_list(guest):
    for options in ("--verify", "--max-sge 2"):
        for result in passing(guest, f"send_imm_bw,send_lat,tag_sync_bw,stream_lat {MIXED} -n 4 "
                                     "--iov 64,4k,1k --recv-iov 3,5000,100,81 --recv-iov-stride 5k "
                                     f"--warmup 1 --eager-limit 1k {options}", 8):
            assert result["size"] == 5184 and result["checked"]["payloads"] > 0


def test_floods_on_two_ranks(guest):
    for options, checked in (("", 1), ("--verify", 5)):
        for result in passing(guest, f"flood {MIXED} -s 8 -n 5 --warmup 2 {options}", 12):
            assert (result["messages"], result["loopback"]["messages"]) == (2 * 5, 2 * 5)
            assert result["checked"]["payloads"] == 4 * checked


def test_on_iwarp(siw):
    ended = siw.run(f"rdmakperf compare fadd_lat,add_bw {MIXED} --rounds 1 -n 9 --format json")
    assert [result["emulated"] for result in document(ended)["results"]] == [True] * 4
    passing(siw, f"tag_bw,tag_sync_lat,stream_bw,flood_put,flood_getnbi {MIXED} -s 8k,40k -n 6 "
                 "--warmup 1 --verify -t 2 -r 4", 20)
