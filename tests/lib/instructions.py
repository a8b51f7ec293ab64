# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Instructions for each message on the null back end, counted by callgrind."""

import re
import subprocess
import tempfile
from pathlib import Path

# The null device stands where a provider would, so it does not count. Nor does libc's clock.
OURS = re.compile(r"kmod/engine/|userspace/env/env\.h")
DEVICE = "kmod/engine/null/device.c"
MESSAGES = 200_000


def thread_total(profile: Path) -> int:
    listing = subprocess.check_output(
        ["callgrind_annotate", "--auto=no", "--threshold=100", profile], text=True)
    rows = re.findall(r"^ *([\d,]+) \(.*?\) +(\S+):(\w+)", listing, re.MULTILINE)
    device = {function for _, file, function in rows if file.endswith(DEVICE)}
    return sum(int(count.replace(",", "")) for count, file, function in rows
               if OURS.search(file) and function not in device)


def per_message(program: str, test: str) -> tuple[float, float]:
    """The client's and the server's, set-up included."""
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["valgrind", "-q", "--tool=callgrind", "--separate-threads=yes",
                        f"--callgrind-out-file={directory}/out", program, "run", test,
                        "--backend", "null", "-s", "64", "-n", str(MESSAGES), "--timeout", "300"],
                       check=True, capture_output=True)
        texts = {path: path.read_text() for path in Path(directory).glob("out-*")}
        jobs = [path for path, text in texts.items() if "rkp_loop_run" in text]
        client, server = sorted(jobs, key=lambda path: "send_messages" not in texts[path])
        return thread_total(client) / MESSAGES, thread_total(server) / MESSAGES
