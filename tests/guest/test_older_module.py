# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""A module that loads on first use, and one that is older than the CLI."""

import pytest
import yaml

from commands import output
from lab import REPO
from product import document, results

UAPI = yaml.safe_load((REPO / "uapi/rdmakperf.yaml").read_text())
TYPES = {f"{group['name']}.{attribute['name']}": number
         for group in UAPI["attribute-sets"]
         for number, attribute in enumerate(group["attributes"], 1)}
VALUES = {f"{enum['name']}.{entry}": number for enum in UAPI["definitions"]
          for number, entry in enumerate(enum.get("entries", []))}
UNKNOWN = 999
PRELOAD = "build/edit_netlink.so"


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


@pytest.fixture(scope="module")
def preload():
    output("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", PRELOAD,
           "tests/guest/preload/edit_netlink.c")
    return PRELOAD


@pytest.mark.parametrize("arguments, direction, edit, ending", [
    ("io_read_lat --srq", "SENT", (TYPES["spec.srq"], 1, UNKNOWN, 1), ", and lacks --srq;"),
    ("reg_lat", "SENT", (TYPES["spec.test"], VALUES["test.reg-lat"], TYPES["spec.test"], UNKNOWN),
     ", and lacks the test reg_lat;"),
    ("send_lat", "RECEIVED", (TYPES["caps.max-jobs"], 128, UNKNOWN, 128), "; unload it"),
], ids=["attribute", "value", "limits"])
def test_an_older_module_is_refused_by_name(guest, preload, arguments, direction, edit, ending):
    ended = guest.run(f"LD_PRELOAD={preload} EDIT_{direction}='{' '.join(map(str, edit))}' "
                      f"rdmakperf run {arguments} -n 10 --backend kernel --format json")
    [result] = document(ended, 3)["results"]
    assert result["status"] == "unsupported"
    assert f"the loaded module is older than this rdmakperf{ending}" in result["reason"]


@pytest.mark.parametrize("attribute, words", [
    ("gid-index", "no GID at that gid-index"), ("pkey-index", "no P_Key at that pkey-index"),
    ("port", "no such port")])
def test_a_bad_place_is_refused_by_its_attribute(guest, preload, attribute, words):
    """The CLI checks these itself, so the request is changed on its way."""
    edit = f"{TYPES['place.gid-index']} 2 {TYPES[f'place.{attribute}']} 200"
    ended = guest.run(f"LD_PRELOAD={preload} EDIT_SENT='{edit}' "
                      "rdmakperf run send_lat -x 2 -n 1 --format json")
    assert words in document(ended, 4)["reason"]
