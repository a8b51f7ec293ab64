# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The quirks of the drivers that run here, and the kernel back end without libibverbs."""

import re

import pytest

from product import document, one_kernel

PORT = ("device", "port", "gid_index", "gid", "link", "netdev", "ip", "lid", "pkey", "pkey_index",
        "active_mtu", "software_provider")

pytestmark = one_kernel


def compare(guest, line, hidden=None):
    command = f"rdmakperf compare {line} --rounds 1 -n 5 --warmup 1 --format json"
    if hidden:
        command = f"unshare -m sh -c 'mount -t tmpfs none {hidden} && {command}'"
    return document(guest.run(command))["results"]


def port(result):
    return {key: result["endpoints"][1].get(key) for key in PORT}


def quirks(result, rank):
    return [quirk["name"] for quirk in result["endpoints"][rank].get("quirks", [])]


@pytest.mark.parametrize("hidden, reason", [
    ("/dev/infiniband", r"rxe0 exists, but /dev/infiniband/uverbs\d+ is missing"),
    ("/etc/libibverbs.d", "rxe0 exists, but libibverbs has no provider for it")])
def test_the_kernel_back_end_needs_no_libibverbs(guest, hidden, reason):
    _, usual = compare(guest, "send_lat")
    user, kernel = compare(guest, "send_lat", hidden)
    assert kernel["status"] == "ok" and port(kernel) == port(usual)
    assert user["status"] == "unsupported" and re.search(reason, user["reason"])


def test_the_quirks_of_rxe_show(guest):
    user, kernel = compare(guest, "send_bw --iov 8,16")
    assert quirks(user, 0) == ["no_wr_sge_list", "no_next_poll"] and quirks(kernel, 0) == []


def test_siw_has_its_quirks_and_needs_no_libibverbs(siw):
    user, kernel = compare(siw, "io_read_lat -s 9000")
    assert quirks(user, 1) == ["no_inline_send_inv"]
    assert quirks(kernel, 1) == ["no_inline_send_inv", "one_sge"]
    _, alone = compare(siw, "io_read_lat -s 9000", "/dev/infiniband")
    assert alone["status"] == "ok" and port(alone) == port(kernel)
