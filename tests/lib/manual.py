# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The rdmakperf commands of the manual, made fit to run: short, and with no host but this."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab import REPO

PAGES = [REPO / "README.md", *sorted((REPO / "Documentation").glob("*.md"))]
SERVERS = [f"127.0.0.{2 + i}" for i in range(3)]

BLOCK = re.compile(r"^```sh\n(.*?)^```", re.M | re.S)
CELL = re.compile(r"\| `((?:mpirun [^`]*)?rdmakperf (?:run|compare) [^`]*)`")
START = re.compile(r"(sudo )?((mpirun|srun) .*)?(build/)?rdmakperf +[a-z]")
HOST = re.compile(r"HOST\d?|192\.0\.2\.\d+")


@dataclass(frozen=True)
class Command:
    line: str
    words: list[str]  # after the program's name
    ranks: int  # that a launcher starts, or 0
    status: int

    @property
    def measures(self) -> bool:
        return self.words[0] in ("run", "compare")

    def shortened(self, device: str) -> list[str]:
        servers = iter(SERVERS)
        words = [next(servers) if HOST.fullmatch(word) else
                 re.sub(r"mlx5_\d", device, word).replace("P:P", "1:1") for word in self.words]
        if "--precision" in words:
            words += ["--precision", "50%"]
        elif self.measures and "--rounds" not in words:
            words += ["--rounds", "1"]
        if "-D" in words:
            words += ["-D", "0.2"]
        elif self.measures and "-n" not in words:
            words += ["-n", "8"]
        return words + ["--check"] * (words[0] == "plan")


def lines_of(page: Path) -> Iterator[str]:
    text = page.read_text()
    for block in BLOCK.findall(text):
        for name, value in re.findall(r'^(\w+)="(.*)"$', block, re.M):
            block = block.replace(f"${name} ", f"{value} ")
        yield from block.replace("\\\n", "").splitlines()
    yield from CELL.findall(text)


def commands_of(page: Path) -> Iterator[Command]:
    for line in filter(START.match, lines_of(page)):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(itertools.takewhile(lambda word: word[0] not in "|&;>", lexer))
        names = [Path(word).name for word in words]
        ranks = re.match(r"(?:mpirun|srun) .*?-n (\d+) .*rdmakperf ", line)
        status = re.search(r"#.* must exit with (\d)", line)
        yield Command(line, words[names.index("rdmakperf") + 1:], int(ranks[1]) if ranks else 0,
                      int(status[1]) if status else 0)


WITH_COMMANDS = [page for page in PAGES if any(commands_of(page))]
