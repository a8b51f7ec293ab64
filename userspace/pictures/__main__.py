# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The part of "rdmakperf report" that draws, and the only one that needs Python.

Its arguments are the values of --html and --svg, each empty if it was not given.
With neither, it only checks its libraries.
It prints what it draws, and rdmakperf writes the files. Its exit statuses are rdmakperf's.
"""

from __future__ import annotations

import importlib
import json
import logging
import os
import signal
import sys
import tempfile
import traceback
from typing import NoReturn

USAGE, UNSUPPORTED, ERROR = 2, 3, 4


def log(text: str) -> None:
    print("rdmakperf:", "".join(c if c.isprintable() else "?" for c in text), file=sys.stderr)


def fail(status: int, text: str) -> NoReturn:
    log(text)
    sys.exit(status)


def check_libraries() -> None:
    advice = "install python3-matplotlib, or set RDMAKPERF_PYTHON to a Python that has it"
    # matplotlib logs messages about its font cache and its configuration, which is not used.
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    os.environ["MPLBACKEND"] = "svg"
    try:
        version = importlib.import_module("matplotlib").__version__
    except ImportError as error:
        fail(UNSUPPORTED, f"pictures need matplotlib, which {sys.executable} cannot load "
                          f"({error}); {advice}")
    if sys.version_info < (3, 9) or [int(part) for part in version.split(".")[:2]] < [3, 5]:
        fail(UNSUPPORTED, f"pictures need Python 3.9 and matplotlib 3.5, or later; {advice}")


def make_directory(directory: str) -> None:
    """Find a bad directory before the drawing, which is slow."""
    try:
        os.makedirs(directory, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError as error:
        fail(USAGE, f"cannot write '{directory}': {error.strerror}")


def check_plotted(have_values: list[bool], any_plot: bool) -> None:
    """Without --html, nothing else says that a result is missing from the plots."""
    advice = "'report' without --svg says why"
    if not any_plot:
        fail(USAGE, f"no result has a value to plot; {advice}")
    if not all(have_values):
        log(f"warning: {have_values.count(False)} of {len(have_values)} results have no value "
            f"to plot; {advice}")


def main(html: str, svg: str) -> None:
    check_libraries()
    if not html and not svg:
        return
    import gallery
    import page
    import saved

    if svg:
        make_directory(svg)
    sources = [saved.Source(line) for line in sys.stdin.buffer]
    sections = gallery.draw(sources)
    if html:
        print(json.dumps({"text": page.write(sources, sections)}))
    for section in sections:
        for name, text in section.svgs.items() if svg else ():
            print(json.dumps({"name": name, "text": text}))
        if section.left_out:
            log(f"warning: {section.limit_note}")
    if not html:
        check_plotted([result.has_value for result in saved.results_of(sources)], bool(sections))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        main(*sys.argv[1:])
    except Exception:
        # Python's own status, 1, would mean wrong data.
        traceback.print_exc()
        sys.exit(ERROR)
