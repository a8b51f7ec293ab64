# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Kinds of memory, the pipeline, and datatypes."""

import itertools
import subprocess

import pytest

from lab import REPO
from product import (MIXED, assert_idle, await_traffic, check_flood, document, each_backend,
                     one_kernel, passing, results)

KINDS = ["reg_host", "host", "device", "shared"]
CHUNKS = "--pipeline-threshold 2k --pipeline-buffer-size 3k --pipeline-buffers 2"
FEW = "-n 5 --warmup 1 -t 2 --verify"


def memory(result, rank, side):
    found = result["endpoints"][rank]["memory"][side]
    return found["provider"], found["path"]


def pairs(found):
    return [(result["spec"]["sendmem"], result["spec"]["recvmem"]) for result in found]


@one_kernel
@pytest.mark.parametrize("test", [
    f"send_bw -s 7001 {FEW}", "sendrecv --typelist MPI_INT --counts 600 --testsizes 2",
    *(pytest.param(f"{test} -s {size} {FEW}", marks=pytest.mark.slow) for size in (300, 7001)
      for test in ("send_imm_lat", "write_lat", "write_imm_bw -b", "read_lat", "read_bw"))])
def test_all_sixteen_pairs(guest, test):
    found = results(guest, f"compare {test} --memtype all --no-gpu --rounds 1 {CHUNKS}")
    assert pairs(found[::2]) == list(itertools.product(KINDS, KINDS))
    for result, pair in zip(found, pairs(found)):
        if result["backend"] == "kernel" and "device" in pair:
            assert "cannot import a dma-buf" in result["reason"]
        else:
            assert result["checked"]["payloads"] >= result["messages"] > 0


@one_kernel
def test_each_result_names_provider_and_path(guest):
    found = passing(guest, f"write_bw --backend verbs --vary memtype={','.join(KINDS)} -s 100 "
                           f"--no-gpu {FEW}", 4)
    assert [(memory(r, 0, "send"), memory(r, 1, "recv"), r["emulated"]) for r in found] == [
        (way, way, way[1] != "direct") for way in [
            ("host", "direct"), ("host", "bounced"), ("udmabuf", "staged"), ("memfd", "direct")]]
    assert "udmabuf, staged" in guest.check(
        "rdmakperf run send_lat --backend verbs --memtype device --no-gpu -n 3")


@pytest.mark.kernels("6.1")
@pytest.mark.smoke
def test_without_udmabuf_there_is_no_device_memory(guest):
    [refused] = results(guest, "run send_lat --backend verbs --memtype device --no-gpu", 3)
    assert "no /dev/udmabuf" in refused["reason"]


@pytest.mark.parametrize("memories", ["host --recvmem shared", "shared --recvmem host"])
def test_copies_between_the_worlds(guest, memories):
    found = passing(guest, f"send_imm_lat,write_bw,read_bw {MIXED} --sendmem {memories} {FEW} "
                           f"-s 2k,7001 {CHUNKS}", 12)
    assert [result["pipelined"] for result in found] == [False, False, True, True] * 3


def test_the_pipeline_at_its_edges(guest):
    found = passing(guest, f"pipeline {MIXED} {CHUNKS}", 14)
    assert [result["size"] for result in found[::2]] == [2047, 2048, 2049, 3071, 3072, 3073, 6145]
    for result in found:
        assert result["pipelined"] == (result["size"] > 2048)
        assert result["spec"]["recv_size"] == 2 * result["size"]
        assert result["checked"]["payloads"] == 6 and result["spec"]["tx_depth"] == 3


@one_kernel
def test_staging_memory_is_constant(guest):
    def registered(size):
        running = guest.start(f"rdmakperf run send_bw --memtype host -s {size} -D 0")
        await_traffic(guest)
        listing = guest.check("rdma resource show mr | grep -o 'mrlen [0-9]*' | sort")
        running.signal("KILL")
        running.wait()
        assert_idle(guest)
        return listing

    assert registered("2M") == registered("16M") != ""


def test_datatypes_between_the_worlds(guest):
    found = passing(guest, f"sendrecv {MIXED} --typelist MPI_INT,MPI_INT:4+MPI_DOUBLE:8,"
                           "MPI_DOUBLE_INT --counts 0,17,4001 --testsizes 2,6 --repeat 2", 18)
    assert [(r["datatype"], r["size"]) for r in found[2::6]] == [
        ("MPI_INT", 68), ("MPI_INT:4+MPI_DOUBLE:8", 1360), ("MPI_DOUBLE_INT", 204)]
    assert {result["checked"]["payloads"] for result in found} == {24}


@one_kernel
def test_the_number_of_layouts_follows_the_count(guest):
    found = results(guest, "run sendrecv --typelist MPI_BYTE --counts 100,20000,65530 "
                           "--testsizes 2,5")
    assert [result["messages"] for result in found] == [2 * 5, 2 * 4, 2 * 2]


@one_kernel
@each_backend
@pytest.mark.parametrize("corrupted, words", [("payload", "in element 50"), ("gap", "a guard")])
def test_a_failure_names_its_layouts_and_the_command_that_repeats_it(guest, backend, corrupted,
                                                                     words):
    [failed] = results(guest, f"run sendrecv --backend {backend} --typelist MPI_INT --counts 100 "
                              f"--memtype shared --inject {corrupted}:7", 1)
    assert words in failed["reason"] and failed["error"]["message"] == 7
    layouts, command = failed["reason"].split("sent as: ")[1].split(" | to repeat it: rdmakperf ")
    [again] = results(guest, command, 1)
    assert "received as" in layouts and layouts in again["reason"]
    assert again["error"]["offset"] == failed["error"]["offset"]


@one_kernel
def test_a_corrupted_chunk_is_found(guest):
    found = results(guest, f"compare send_bw,write_bw,read_bw --memtype host -s 7000 {FEW} "
                           f"{CHUNKS} --rounds 1 --inject payload:3", 1)
    assert ["message 3 on QP 0: offset 3500," in r["reason"] for r in found] == [True] * 6


@one_kernel
def test_random_memory_follows_the_seed(guest):
    def drawn(seed):
        return pairs(results(guest, f"run send_lat --backend verbs --memtype random -s 1:32 -n 1 "
                                    f"--warmup 0 --seed {seed}"))

    assert drawn(1) == drawn(1) != drawn(2)


def test_memory_on_iwarp(siw):
    passing(siw, f"send_lat,write_bw,read_bw {MIXED} --sendmem shared --recvmem host {FEW} -s 7001 "
                 f"{CHUNKS}", 6)
    passing(siw, "sendrecv --counts 17,600 --testsizes 3", 8)


@pytest.fixture(scope="module")
def with_cuda():
    subprocess.run(["make", "-s", "-C", REPO, "build/tests/cuda/libcuda.so.1"], check=True)
    return f"LD_LIBRARY_PATH={REPO}/build/tests/cuda"


@one_kernel
@pytest.mark.parametrize("tests", [
    f"send_lat,write_bw,read_bw -s 100,7001 {FEW}", "sendrecv --counts 17,4000 --testsizes 4"])
def test_the_cuda_provider_over_a_model(guest, with_cuda, tests):
    ended = guest.run(f"{with_cuda} rdmakperf run {tests} {CHUNKS} --backend verbs "
                      "--sendmem device --recvmem shared --format json", timeout=300)
    found = document(ended)["results"]
    assert len(found) == (4 if "sendrecv" in tests else 6)
    for result in found:
        sender = int(result["test"] == "read_bw")
        assert memory(result, sender, "send") == memory(result, 1 - sender, "recv") == (
            "cuda", "staged")
    assert "cuda model:" not in ended.stderr


@one_kernel
@pytest.mark.parametrize("peermem", [False, True])
def test_gpu_memory_in_floods_tags_streams_and_atomics(guest, with_cuda, peermem):
    def run(line, status=0):
        ended = guest.run(f"{'CUDA_MODEL_PEERMEM=1' * peermem} {with_cuda} rdmakperf run {line} "
                          f"--backend verbs --memtype device {FEW} --format json")
        assert "cuda model:" not in ended.stderr
        return document(ended, status)["results"]

    def registration(result, rank, side):
        return result["endpoints"][rank]["memory"][side].get("registration")

    way = ("cuda", "direct" if peermem else "staged")
    floods = run(f"flood_put,flood_putnbi,flood_get,flood_getnbi --ranks 3 -s 64,7000 {CHUNKS}")
    for result in floods:
        check_flood(result, 3, 5)
        assert {memory(result, rank, side) for rank in range(3)
                for side in ("send", "recv")} == {way}
        assert result["emulated"] != peermem and result["checked"]["payloads"] == 45
        assert registration(result, 2, "recv") == ("peermem" if peermem else None)

    messages = run("tag_lat,tag_bw,tag_sync_bw,stream_bw -s 64,70001")
    for result in messages:
        copied = result["size"] == 64 or result["test"] == "stream_bw"
        assert memory(result, 0, "send") == way and result["checked"]["payloads"] >= 5
        assert memory(result, 1, "recv") == (("cuda", "staged") if copied else way)

    atomics = run("fadd_lat,cswap_bw,swap_bw")
    assert [result["emulated"] for result in atomics] == [not peermem, not peermem, True]
    assert [memory(result, 1, "recv") for result in atomics] == [way, way, ("cuda", "staged")]
    assert (len(floods), len(messages)) == (8, 8)

    failed = run("flood_put,tag_bw,stream_bw -s 70000 --inject payload:3", 1)
    assert ["offset 35000" in result["reason"] for result in failed] == [True] * 3


@one_kernel
def test_no_default_refuses_device_memory(guest):
    passing(guest, "tag_bw,flood_p,fadd_bw --backend verbs --memtype device --no-gpu -n 3", 3)
    [refused] = results(guest, "run fadd_lat --backend verbs --memtype device --no-gpu "
                               "--one-sided", 3)
    assert "only the target's CPU can reach" in refused["reason"]


def test_copied_memory_in_floods_tags_streams_and_atomics_between_the_worlds(guest):
    passing(guest, f"flood_put,flood_getnbi,tag_lat,tag_bw,stream_bw {MIXED} --memtype host "
                   f"-s 40000 {FEW} {CHUNKS}", 10)
    passing(guest, f"fadd_bw {MIXED} --memtype host {FEW}", 2)


@one_kernel
def test_choosing_a_gpu(guest, with_cuda):
    def run(options, status=0, full=9):
        return document(guest.run(f"CUDA_MODEL_FULL={full} {with_cuda} rdmakperf run send_bw -n 3 "
                                  f"--backend verbs --memtype device {options} --format json"),
                        status)["results"][0]

    def gpus(result):
        client, server = (end["memory"] for end in result["endpoints"])
        return client["send"]["gpu"], server["recv"]["gpu"]

    assert gpus(run("", full=1)) == ("0000:1b:00.0",) * 2
    assert gpus(run("--gpu 1", full=0)) == ("0000:2b:00.0",) * 2
    assert gpus(run("--gpu 2B:00.0,0")) == ("0000:2b:00.0", "0000:1b:00.0")
    assert "CUDA_ERROR_OUT_OF_MEMORY" in run("--gpu 0,1", 4, full=1)["reason"]
    assert "there is no GPU 2; CUDA sees 0 (0000:1b:00.0), 1" in run("--gpu 0,2", 3)["reason"]


@one_kernel
def test_host_memory_is_never_called_a_gpus(guest, with_cuda):
    for options in ("--backend kernel", "--backend verbs --no-gpu"):
        [result] = document(guest.run(f"{with_cuda} rdmakperf run send_lat {options} -n 3 "
                                      "--memtype shared --format json"))["results"]
        assert memory(result, 0, "send") == ("memfd", "direct")


@one_kernel
def test_a_copy_that_fails_is_not_taken_for_wrong_data(guest, with_cuda):
    ended = guest.run(f"CUDA_MODEL_COPIES=40 {with_cuda} rdmakperf run send_bw --backend verbs "
                      "--memtype device -s 1k -n 99 -t 2 --verify")
    assert ended.status == 4 and "a copy to or from device memory failed" in ended.stderr
    assert "CUDA_ERROR_UNKNOWN" in ended.stderr


@one_kernel
def test_only_no_gpu_lets_host_memory_stand_in_for_a_gpu(guest, with_cuda):
    line = "sendrecv1 2 arg=-typelist=MPI_INT arg=-counts=17 arg=-testsizes=1 arg=-recvmem=host"
    guest.check(f"printf '%s\\n' '{line} arg=-sendmem=device' '{line} arg=-sendmem=host' >/tmp/gpu")

    def lines(environment, status):
        ended = guest.run(f"{environment} rdmakperf plan /tmp/gpu --format json")
        device, host = document(ended, status)["lines"]
        assert host["status"] == "ok"
        return f"{device['status']}: {device['reason']}"

    assert lines("", 0).startswith("unsupported: there is no GPU")
    assert lines(f"CUDA_MODEL_INIT=100 {with_cuda}", 0).startswith("unsupported: there is no GPU")
    assert lines(f"CUDA_MODEL_INIT=803 {with_cuda}", 4).startswith(
        "error: cuInit() failed with CUDA_ERROR_SYSTEM_DRIVER_MISMATCH")
    [refused] = results(guest, "run send_lat --backend verbs --memtype device", 3)
    assert "--no-gpu" in refused["reason"]

    table = guest.check(f"CUDA_MODEL_INIT=803 {with_cuda} rdmakperf plan /tmp/gpu --no-gpu")
    assert ["udmabuf" in row for row in table.splitlines()[1:3]] == [True, False]
    assert "no GPU was used" in table and "2 lines, 2 ok" in table
