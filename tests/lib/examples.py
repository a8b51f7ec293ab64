# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Running an example of the help or the manual on the host, where it must find no device."""

import json
import re
import subprocess

from lab import REPO
from servers import LOCAL, serving

NO_DEVICE = re.compile("no RDMA device|no Gaudi|hbldv needs libhbl")


def check_example(program, words, directory):
    """It runs to its end, listens, or stops for want of a device, which is after every check."""
    command, example = words[0], " ".join(words)
    if not (directory / "plans").exists():
        (directory / "plans").symlink_to(REPO / "plans")
    if command == "report":
        saved = json.loads(subprocess.check_output(
            [program, "run", "send_lat", "--backend", "null", "-n", "100", "--format", "json"]))
        # Two equal rounds have no noise, and so pass the regression gate.
        saved["results"][0]["rounds"] *= 2
        for name in (word for word in words if word.endswith(".json")):
            (directory / name).write_text(json.dumps(saved))
    stands_in = command == "perf_test" or command.startswith("ib_")
    # An ib_* server looks for the device that it is given before it listens.
    looks_first = command.startswith("ib_") and "-d" in words
    if command == "serve" or (stands_in and LOCAL not in words and not looks_first):
        with serving(program, example) as server:
            assert server.poll() is None, example
        return

    needs_device = ((stands_in or command in ("run", "compare", "plan", "selftest"))
                    and not {"null", "--check", "--list"} & set(words))
    ended = subprocess.run([program, *words, *["-d", "absent"] * needs_device], cwd=directory,
                           capture_output=True, text=True, timeout=60)
    if needs_device or (command == "devices" and ended.returncode):
        assert ended.returncode == 3 and NO_DEVICE.search(ended.stderr), f"{example}\n{ended}"
    else:
        assert ended.returncode == 0, f"{example}\n{ended}"
