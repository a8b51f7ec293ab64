# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The CUDA allocator's own tests, on the model of libcuda."""

import subprocess

from lab import REPO


def test_the_allocator_on_the_model():
    subprocess.run(["make", "-s", "-C", REPO, "build/tests/cuda/test",
                    "build/tests/cuda/libcuda.so.1"], check=True)
    ended = subprocess.run([REPO / "build/tests/cuda/test"], capture_output=True, text=True,
                           env={"LD_LIBRARY_PATH": f"{REPO}/build/tests/cuda"})
    assert ended.returncode == 0 and "cuda model:" not in ended.stderr, ended.stderr
