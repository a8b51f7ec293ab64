# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What "make test-gpu" runs, on the model of libcuda."""

import json
import os
import subprocess

import pytest

from lab import REPO


@pytest.fixture(scope="module")
def with_cuda():
    subprocess.run(["make", "-s", "-C", REPO, "build/tests/cuda/libcuda.so.1",
                    "build/tests/verbs/model.so"], check=True)
    return {**os.environ, "LD_LIBRARY_PATH": f"{REPO}/build/tests/cuda"}


def test_the_allocator_and_the_staged_tests(with_cuda):
    ended = subprocess.run(["make", "-s", "-C", REPO, "test-gpu"], capture_output=True, text=True,
                           env=with_cuda)
    assert ended.returncode == 0 and "cuda model:" not in ended.stderr, ended.stderr
    assert "staged" in ended.stdout


@pytest.mark.parametrize("kind", ["device", "shared"])
def test_memory_that_was_refused_has_no_provider_or_path(program, with_cuda, kind):
    ended = subprocess.run(
        [program, *f"run send_bw --backend verbs --memtype {kind} --gpu 7 --format json".split()],
        capture_output=True, text=True, env={**with_cuda, "VERBS_MODEL": "mlx5",
                                             "LD_PRELOAD": f"{REPO}/build/tests/verbs/model.so"})
    [result] = json.loads(ended.stdout)["results"]
    assert ended.returncode == 3 and "there is no GPU 7" in result["reason"]
    assert not any(end.get("memory") for end in result["endpoints"])
