# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The selftest in a guest, held against the manual's list of the bugs of real drivers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from fnmatch import fnmatch
from typing import Any

from lab import REPO, Guest
from product import BACKENDS, SLACK
from schema import validated

PAGE = REPO / "Documentation/selftest.md"
HEADINGS = {"rxe": "Soft-RoCE", "siw": "siw"}
LINUX = {"newest": "7.3", "debug": "6.12"}
SILENCE = "nothing"
# The case must fail, but a race decides at which step.
ANY_FAILURE = "varies"


@dataclass(frozen=True)
class Bug:
    cases: list[str]
    kernels: list[str]
    backends: list[str]
    got: str

    def fails(self, name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in self.cases)


def known_bugs(driver: str) -> list[Bug]:
    section = PAGE.read_text().split(f"\n### {HEADINGS[driver]}\n")[1].split("\n#")[0]
    rows = [line.split(" | ") for line in section.splitlines() if line.startswith("| `")]
    return [Bug(re.findall("`(.*?)`", cases), kernels.split(", "),
                BACKENDS if backends == "both" else [backends], got.strip("`"))
            for cases, kernels, backends, got, _ in rows]


def run_cases(guest: Guest, arguments: str, environment: str = "") -> list[dict[str, Any]]:
    ended = guest.run(f"{environment} rdmakperf selftest {arguments} --format json",
                      timeout=60 * SLACK)
    assert ended.stdout, ended.stderr
    cases: list[dict[str, Any]] = validated(ended.stdout)["cases"]
    assert ended.status == any(case["status"] == "failed" for case in cases), ended.stderr
    return cases


def run_silent_cases(guest: Guest, backend: str, names: str, tries: int) -> list[dict[str, Any]]:
    """A work item that runs late hides a missing wake-up, so a case that passes is run again."""
    cases = run_cases(guest, f"--backend {backend} --timeout 0.3 --only '{names}'")
    passed = [case["name"] for case in cases if case["status"] == "ok"]
    if not passed or tries == 1:
        return cases
    return ([case for case in cases if case["name"] not in passed]
            + run_silent_cases(guest, backend, ",".join(passed), tries - 1))


def check_backend(guest: Guest, backend: str, bugs: list[Bug]) -> int:
    """Return how many cases passed. Only those that are known to wait in vain have little time."""
    silent = ",".join(name for bug in bugs if bug.got == SILENCE for name in bug.cases)
    cases = run_cases(guest, f"--backend {backend} --timeout {SLACK} --skip '{silent}'")
    cases += run_silent_cases(guest, backend, silent, tries=3)
    surprises = []
    for case in cases:
        got = ["got " if bug.got == ANY_FAILURE else f"got {bug.got}"
               for bug in bugs if bug.fails(case["name"])]
        if got:
            as_listed = case["status"] == "failed" and any(text in case["reason"] for text in got)
        else:
            as_listed = case["status"] in ("ok", "unsupported")
        if not as_listed:
            surprises.append(f"{case['name']} on {backend}: {case['status']} {case.get('reason')}")
    assert not surprises, "\n".join(surprises)
    return sum(case["status"] == "ok" for case in cases)


def check_known_bugs(guest: Guest, driver: str) -> dict[str, int]:
    """Exactly the cases that the manual lists fail, and in the way that it says."""
    linux = LINUX.get(guest.kernel, guest.kernel)
    bugs = [bug for bug in known_bugs(driver) if linux in bug.kernels]
    return {backend: check_backend(guest, backend, [b for b in bugs if backend in b.backends])
            for backend in BACKENDS}
