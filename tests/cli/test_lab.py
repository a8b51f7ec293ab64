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
