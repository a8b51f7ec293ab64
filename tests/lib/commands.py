# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs make and other commands on the host, in the checkout."""

import os
import subprocess

from lab import REPO


def output(*command, **options):
    ended = subprocess.run(command, cwd=REPO, text=True, stdout=subprocess.PIPE, **options)
    if ended.returncode:
        print(ended.stdout)
    ended.check_returncode()
    return ended.stdout.strip()


def make(*arguments, **options):
    return output("make", "-s", f"-j{len(os.sched_getaffinity(0))}", *arguments, **options)
