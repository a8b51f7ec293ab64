# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The verbs back end on models of real providers; see tests/models/verbs/model.h.

Each fault is met twice: under the vendor's own ID, where it is avoided, and under one that the
table of quirks does not know, or with the quirks turned off.
"""

import os
import re
import shlex
import subprocess

import pytest

from lab import REPO, Result
from product import document

MODEL = "build/tests/verbs/model.so"
QUICK = "--backend verbs -n 4 --poll yield --timeout 60"
EVERYTHING = "basic,atomics,messages,storage,flood"


@pytest.fixture(scope="module")
def on(program):
    subprocess.run(["make", "-s", "-C", REPO, MODEL], check=True)

    def run(provider, line, prefix=(), **settings):
        environment = {**os.environ, "LD_PRELOAD": str(REPO / MODEL), "VERBS_MODEL": provider,
                       **{f"VERBS_MODEL_{key.upper()}": str(settings[key]) for key in settings}}
        ended = subprocess.run([*prefix, program, *shlex.split(line)], capture_output=True,
                               text=True, timeout=300, env=environment)
        return Result(ended.returncode, ended.stdout, ended.stderr, 0)

    return run


def results(on, provider, line, status=0, **settings):
    return document(on(provider, f"run {line} {QUICK} --format json", **settings),
                    status)["results"]


def quirks(result, rank=0):
    return [quirk["name"] for quirk in result["endpoints"][rank].get("quirks", [])]


@pytest.mark.parametrize("provider", ["mlx5", "bnxt_re", "irdma", "cxgb4", "hns", "erdma", "hfi1",
                                      "qedr"])
@pytest.mark.parametrize("options", ["", pytest.param("--verify -q 2", marks=pytest.mark.slow)])
def test_every_test_passes_or_has_the_true_reason(on, provider, options):
    found = results(on, provider, f"{EVERYTHING} {options}")
    refused = {r["test"]: r["reason"] for r in found if r["status"] != "ok"}
    expected = ["send_imm_lat", "send_imm_bw"] if provider == "cxgb4" else []
    assert refused == dict.fromkeys(expected, "iWARP has no send with immediate")
    assert len(found) >= 35
    emulated = {r["test"] for r in found if r.get("emulated")}
    assert ("fadd_lat" in emulated) == (provider in ("irdma", "cxgb4"))


@pytest.mark.parametrize("provider, options, reason", [
    ("mlx5", "-c UC", None), ("mlx5", "-c UD", None), ("mlx5", "-R", None),
    ("bnxt_re", "-c UD", None), ("hns", "-c UD", None), ("efa", "-c UD", None),
    ("bnxt_re", "-c UC", "may lack this transport"), ("erdma", "-c UD", "iWARP .* has only RC"),
    ("efa", "", "no RC or UC, and rdmakperf cannot use its SRD")])
def test_other_transports(on, provider, options, reason):
    for result in results(on, provider, f"send_lat,send_bw {options}", 3 if reason else 0):
        assert re.search(reason, result["reason"]) if reason else result["status"] == "ok"


@pytest.mark.parametrize("provider, line, quirk, status, reason", [
    ("bnxt_re", "write_bw", "no_wr_api", 4, "local QP operation error"),
    ("cxgb4", "send_bw -s 8 -q 9", "shared_ird", 4, "connecting failed: Cannot allocate memory"),
    ("cxgb4", "read_bw -s 8 -q 9", "shared_ird", 4, "connecting failed: Cannot allocate memory"),
    ("erdma", "send_imm_lat", "iwarp_extensions", 3, "iWARP has no send with immediate"),
    ("erdma", "fadd_lat --one-sided", "iwarp_extensions", 3, "the device has no atomics"),
    ("efa", "send_bw -c UD", "signal_all", 3, "does not support this operation")])
def test_a_quirk_avoids_a_fault_and_shows(on, provider, line, quirk, status, reason):
    [result] = results(on, provider, line)
    [used] = result["endpoints"][0]["quirks"]
    assert (used["name"], used["driver"]) == (quirk, provider)

    [result] = results(on, provider, line, status, unknown=1)
    assert reason in result["reason"] and not quirks(result)


def test_windows_that_are_only_advertised_are_not_used(on):
    [result] = results(on, "bnxt_re", "io_read_lat", unknown=1)
    assert result["spec"]["registrar"] == "reg_mr" and quirks(result) == ["no_windows"]
    [result] = results(on, "bnxt_re", "io_read_lat --quirks none", 4)
    assert "registering memory failed: Operation not supported" in result["reason"]
    [result] = results(on, "mlx5", "io_read_lat")
    assert result["spec"]["registrar"] == "window" and not quirks(result)


def test_the_table_names_each_quirk_once_with_its_tests(on):
    ended = on("hfi1", f"run send_lat,read_lat,write_lat {QUICK} --quirks no_wr_api")
    assert ended.status == 0, ended.stderr
    first, second = [line for line in ended.stdout.splitlines() if line.startswith("Quirk")]
    assert re.fullmatch(r"Quirk no_inline of hfi1 on user .*: .* \(send_lat, write_lat\)\.", first)
    assert re.fullmatch(r"Quirk no_wr_api of hfi1 on user \(libibverbs\): .* is used\.", second)


def test_a_plan_names_its_quirks_too(on, tmp_path):
    (tmp_path / "plan").write_text("send_lat 2 arg=-n=4 arg=-poll=yield\n")
    ended = on("bnxt_re", f"plan {tmp_path}/plan --backend verbs")
    assert "Quirk no_wr_api of bnxt_re on user (libibverbs)" in ended.stdout, ended.stderr


def test_defaults_follow_the_quirks_of_kernel_drivers(on):
    small, large, add, swap = results(
        on, "mlx5", "send_lat,tag_lat,fadd_lat,cswap_lat --quirks short_inline,no_fetch_add")
    assert (small["spec"]["inline_size"], quirks(small)) == (8, [])
    assert (large["spec"]["inline_size"], quirks(large)) == (32, ["short_inline"])
    assert add["emulated"] and "no_fetch_add" in quirks(add)
    assert not swap["emulated"] and not quirks(swap)

    [result] = results(on, "mlx5", "send_lat -I 64 --quirks short_inline", 3)
    assert result["reason"].startswith("inline size 64 exceeds the driver's working limit of 32")
    assert on("mlx5", "run send_lat --quirks no_such").status == 2


@pytest.mark.parametrize("line, length", [("send_lat", 8), ("write_lat -s 1", 1),
                                          ("send_bw -s 9 -c UD", 8), ("io_read_bw --srq -q 3", 63)])
def test_the_handshake_names_a_driver_that_loses_inline_data(on, line, length):
    [result] = results(on, "empty_inline", line, 1)
    assert (result["error"]["cause"], result["error"]["step"]) == ("inline", "greet")
    assert f"of the {length} bytes that the peer sent inline, the first 0" in result["reason"]
    assert "the driver of empty_inline_model0 mishandles inline data" in result["reason"]
    assert "link" not in result["reason"]
    results(on, "empty_inline", f"{line} -I 0")
    results(on, "empty_inline", f"{line} --quirks no_inline")


def test_inline_data_that_fails_at_its_sender_is_named_too(on):
    [result] = results(on, "no_ud_inline", "send_lat -c UD", 4)
    assert "if -I 0 helps, a driver mishandles it" in result["reason"]
    assert "check the link" not in result["reason"]


def test_a_queue_that_is_too_large_gets_a_hint(on):
    [result] = results(on, "mlx5", "write_bw -s 8 -t 8000 -I 512", 4)
    assert "fewer WRs than it advertises" in result["reason"]


def test_a_device_past_the_end_of_the_list_can_be_named(on):
    [result] = results(on, "irdma", "send_lat -d irdma_model599", devices=600)
    assert result["endpoints"][1]["device"] == "irdma_model599"
    assert "only the first 512 addresses" in on("irdma", "devices", devices=600).stderr


def test_the_soft_memlock_limit_is_raised(on):
    without_capability = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []
    for limit, status in ("4096:", 0), ("4096:4096", 4):
        ended = on("irdma", f"run write_bw {QUICK}",
                   ["prlimit", f"--memlock={limit}", *without_capability])
        assert ended.status == status, ended.stderr


def test_every_quirk_has_its_netlink_name_and_is_in_the_manual(cli):
    names = cli("run send_lat --quirks no_such").stderr.split("one of ")[1].split(", none")[0]
    header = (REPO / "uapi/rdmakperf.h").read_text()
    assert names.upper().split(", ") == re.findall(r"RDMAKPERF_QUIRK_(\w+) =", header)
    manual = (REPO / "Documentation/hardware.md").read_text()
    assert [name for name in names.split(", ") if f"`{name}`" not in manual] == []
