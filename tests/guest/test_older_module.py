# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A module that loads on first use, and one that is older than the CLI."""

import re
import shutil
import subprocess

import pytest

from lab import REPO, SCRIPTS
from product import document, results

OLDER = REPO / "build/older"

# The last tests, the last way to poll, and the last parameters.
CUTS = {
    "spec/params.c": [(r"RKP_NAMES\(rkp_test_names\)", ".max = RDMAKPERF_TEST_IO_WRITE_BW"),
               (r', "workqueue"', ""),
               (r"\tPARAMETER\(SRQ,.*?\n};", "};")],
}
# The first release's module reports no limits.
NO_LIMITS = {"spec/abi.c": [(r"\t\[RDMAKPERF_A_CAPS_MAX_JOBS\].*?\n};", "};")]}


def build_older(kernel, cuts_by_file):
    """From the same source, with its tables cut short."""
    for part in ("kmod", "uapi", "packaging"):
        shutil.copytree(REPO / part, OLDER / part, dirs_exist_ok=True)
    # A copy keeps its time, so make would keep the object of an earlier cut.
    for name in (*CUTS, *NO_LIMITS):
        (OLDER / "kmod/engine" / name).touch()
    for name, cuts in cuts_by_file.items():
        path = OLDER / "kmod/engine" / name
        text = path.read_text()
        for pattern, replacement in cuts:
            text, count = re.subn(pattern, replacement, text, count=1, flags=re.S)
            assert count, pattern
        path.write_text(text)
    headers, release = (
        subprocess.check_output([SCRIPTS / "kernel", what, kernel], text=True).strip()
        for what in ("headers", "release"))
    subprocess.run(["make", "-s", "-j2", "-C", OLDER, "-f", REPO / "Makefile", "module",
                    f"KDIR={headers}", "KCFLAGS=-Wno-unused-const-variable"], check=True)
    # Under a name of its own, as the guest caches the files that it has read.
    return shutil.copy(OLDER / "build/kmod" / release / "rdmakperf.ko",
                       OLDER / f"{kernel}-{'-'.join(cuts_by_file).replace('/', '-')}.ko")


@pytest.fixture
def unloaded(guest):
    guest.check("rmmod rdmakperf")
    yield guest
    guest.check("rmmod rdmakperf; insmod $RDMAKPERF_KO")


def test_the_module_loads_on_first_use(unloaded):
    """Through the alias that depmod finds in it, with the real modprobe."""
    guest = unloaded
    [missing] = results(guest, "run send_lat", status=3)
    assert "could not load it" in missing["reason"]

    helper = guest.check("cat /proc/sys/kernel/modprobe").strip()
    guest.check(r"""set -e
        modules=/tmp/root/lib/modules/$(uname -r)
        mkdir -p $modules && cp $RDMAKPERF_KO $modules && depmod -b /tmp/root
        printf '#!/bin/sh\nexec /sbin/modprobe -C /dev/null -d /tmp/root "$@"\n' >/tmp/modprobe
        chmod +x /tmp/modprobe && echo /tmp/modprobe >/proc/sys/kernel/modprobe""")
    try:
        assert results(guest, "run send_lat -n 10")[0]["messages"] == 10
    finally:
        guest.check(f"echo {helper} >/proc/sys/kernel/modprobe")


def lacks(result):
    assert result["status"] == "unsupported"
    return re.search(r"module is older than this rdmakperf, and lacks (.*?);", result["reason"])[1]


@pytest.mark.slow
def test_an_older_module(unloaded, kernel):
    guest = unloaded
    guest.check(f"insmod {build_older(kernel, CUTS)}")

    known, unknown = results(guest, "run send_lat,reg_lat -n 10", 3)
    assert (known["messages"], lacks(unknown)) == (10, "the test reg_lat")

    found = results(guest, "compare send_bw --backend kernel --vary poll=softirq,workqueue "
                           "-n 10 --rounds 1", 3)
    assert (found[0]["messages"], lacks(found[1])) == (10, "--poll workqueue")

    # Only the server uses the module.
    ended = guest.run("rdmakperf serve --once 2>/tmp/log & "
                      "until grep -qs listening /tmp/log; do sleep 0.1; done; "
                      "rdmakperf run io_read_lat 127.0.0.1 --backend verbs:kernel --srq "
                      "--breakdown --format json")
    [result] = document(ended, 3)["results"]
    assert lacks(result) == "--srq, --breakdown" and "at the server" in result["reason"]

    guest.check(f"rmmod rdmakperf; insmod {build_older(kernel, NO_LIMITS)}")
    [refused] = results(guest, "run send_lat -n 10", 3)
    assert "older than this rdmakperf; unload it" in refused["reason"]
