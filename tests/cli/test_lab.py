# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The options of scripts/lab."""

from __future__ import annotations

import subprocess

import pytest

from lab import SCRIPTS

LAB = str(SCRIPTS / "lab")


@pytest.mark.parametrize("arguments", [
    ["--kernel", "5.4"], ["--cpus", "0"], ["--net"], ["--colour"],
    ["--exact", "--cpus", "2"]])
def test_lab_refuses_bad_options(arguments: list[str]) -> None:
    lab = subprocess.run([LAB, *arguments], capture_output=True, text=True)
    assert (lab.returncode, lab.stdout) == (125, "")
    assert arguments[0] in lab.stderr


def test_lab_names_the_options_that_a_kernel_tree_lacks(tmp_path):
    required = (SCRIPTS / "guest/required.config").read_text()
    (tmp_path / ".config").write_text(
        required.replace("CONFIG_9P_FS=y", "CONFIG_9P_FS=m").replace("CONFIG_DUMMY=y", "")
        .replace("CONFIG_RDMA_RXE=y", "# CONFIG_RDMA_RXE is not set"))
    ended = subprocess.run([SCRIPTS / "kernel", "image", tmp_path], capture_output=True, text=True)
    assert ended.returncode == 1 and ended.stderr.endswith(": CONFIG_DUMMY CONFIG_RDMA_RXE\n")
