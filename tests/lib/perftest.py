# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Runs ib_* commands, ours or perftest's, and reads their output as a script would."""

import functools
import re
import shlex
from types import SimpleNamespace

from commands import output
from lab import REPO, SCRIPTS

PROGRAMS = [f"ib_{op}_{kind}" for op in ("send", "write", "read", "atomic")
            for kind in ("lat", "bw")]
HEADING = r"#\w+|tps average|\S[^[]*\[[^]]*\]"
RULE = r"^-{87}\n"


@functools.cache
def stock(debian):
    """The directory of the programs of that Debian release."""
    return output(SCRIPTS / "kernel", "perftest", str(debian))


def parse(text):
    """The one parser, for both tools. Before 2024, perftest called a MiB an MB."""
    *_, table, rest = re.split(RULE, text.replace("[MB/", "[MiB/"), flags=re.M)
    assert rest == ""
    heading, *lines = table.splitlines()
    columns = re.findall(HEADING, heading)
    settings = dict(re.findall(r"(?:^ |\t\t)(\w[\w ]*?)\s*: ([^\t\n]+)", text, re.M))
    return SimpleNamespace(
        title=re.search(r"^ {20}(.*Test)$", text, re.M)[1], settings=settings, columns=columns,
        rows=[dict(zip(columns, map(float, line.split()), strict=True)) for line in lines
              if re.match(r" \d", line)])


def run_pairs(guest, pairs):
    """Runs each command line of a server with that of its client, and returns how both ended."""
    words = shlex.join(f"{server}|{client}" for server, client in pairs)
    fields = guest.check(f"{REPO}/tests/guest/pairs {words}", timeout=900).split("\f")
    ends = [SimpleNamespace(line=line, status=int(status), stdout=stdout, stderr=stderr)
            for line, status, stdout, stderr in
            zip(sum(pairs, ()), fields[:-1:3], fields[1::3], fields[2::3], strict=True)]
    return list(zip(ends[::2], ends[1::2], strict=True))


def check_each(check, cases):
    """A boot is slow, so one failure must not hide the others."""
    failures = []
    for case in cases:
        try:
            check(*case)
        except (AssertionError, ValueError, KeyError, TypeError) as error:
            ends = "".join(f"\n$ {end.line}: {end.status}\n{end.stdout[-400:]}{end.stderr}"
                           for end in case if isinstance(end, SimpleNamespace))
            failures.append(f"{error!r:.300}{ends}")
    assert cases and not failures, "\n\n".join(failures)
