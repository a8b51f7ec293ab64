# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""One HTML page that needs no other file and runs no script."""

import html
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import captions
from gallery import Section
from saved import Node, Result, Source, differing_keys, distinct, results_of

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 1280px; margin: 0 auto; padding: 8px 20px 40px; overflow-wrap: anywhere }
h1 { font-size: 24px; margin: 16px 0 4px }
h2 { font-size: 19px; margin: 32px 0 12px; border-bottom: 1px solid #ccc }
h3 { font-size: 15px; margin: 18px 0 6px }
p, ul { margin: 6px 0 }
nav a { color: #005a8e; margin-right: 14px; display: inline-block }
code, pre { font: 13px/1.4 ui-monospace, "DejaVu Sans Mono", monospace }
pre { background: #f6f6f6; padding: 10px; margin: 6px 0 }
pre, .wide { overflow-x: auto; overflow-wrap: normal }
table { border-collapse: collapse; font-size: 13px }
th, td { text-align: left; vertical-align: top; padding: 3px 16px 3px 0;
         border-bottom: 1px solid #e4e4e4 }
summary { cursor: pointer; margin: 6px 0 }
.conclusion { font-size: 17px; margin: 12px 0 16px }
.caveat { background: #fdf3d8; border-left: 4px solid #e69f00; padding: 6px 12px; margin: 12px 0 }
.ok, .bad { color: white; border-radius: 3px; padding: 1px 7px; font-size: 13px }
.ok { background: #00704f }
.bad { background: #a11212 }
.plots { display: grid; gap: 16px; align-items: start;
         grid-template-columns: repeat(auto-fill, minmax(min(520px, 100%), 1fr)) }
figure { margin: 0; max-width: 760px; border: 1px solid #e4e4e4; break-inside: avoid }
figure svg { display: block; width: 100%; height: auto }
li > b:first-child { margin-right: 4px }
.pairs { columns: 230px; list-style: none; padding: 0; font-size: 13px }
"""

HOST_COLUMNS = {"name": "host", "kernel": "Linux", "cpu": "CPU", "clock_source": "clock",
                "governor": "governor", "scheduling": "scheduling", "version": "rdmakperf"}
PORT_COLUMNS = {"device": "device", "port": "port", "link": "link", "gid_index": "GID index",
                "gid": "GID", "netdev": "interface", "active_mtu": "MTU", "link_gbps": "Gb/s"}
DRIVER_COLUMNS = {"name": "driver", "version": "version", "srcversion": "srcversion",
                  "firmware": "firmware"}


class Markup(str):
    """HTML that tag() has made. Any other text is escaped."""


def tag(name: str, *children: object, **attributes: str) -> Markup:
    start = "".join(f' {key.rstrip("_")}="{html.escape(value)}"'
                    for key, value in attributes.items())
    inner = "".join(child if isinstance(child, Markup) else html.escape(str(child))
                    for child in children)
    end = "" if name in ("b", "td", "th") else "\n"
    return Markup(f"<{name}{start}>{inner}</{name}>{end}")


def table(headings: Iterable[str], rows: Iterable[Sequence[str]]) -> Markup:
    return tag("div", tag("table", tag("tr", *(tag("th", heading) for heading in headings)),
                          *(tag("tr", *(tag("td", cell or "-") for cell in row)) for row in rows)),
               class_="wide")


def inline(svg: str) -> Markup:
    """Drop the prologue, and the ids of groups, which every plot repeats."""
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg"):]))


def problems(source: Source) -> Iterator[Markup]:
    """List each reason once, with all that it stopped."""
    document = source.document
    stopped = defaultdict(list)
    named = [(result.label, result.node) for result in source.results]
    named += [(f"line {line['line']}", line) for line in document["lines"]]
    named += [("", each) for each in (*document["requirements"], document)]
    for label, node in named:
        if str(node["status"]) != "ok":
            stopped[str(node["status"]), str(node["reason"])].append(label)
    for (status, reason), labels in stopped.items():
        parts = [captions.some(labels, "; "), "" if reason == status else reason]
        yield tag("li", tag("b", status), " ", ": ".join(filter(None, parts)))
    for warning in document["warnings"]:
        yield tag("li", tag("b", "warning"), f" {warning}")
    for met in document["requirements"]:
        if str(met["status"]) == "ok":
            yield tag("li", tag("b", "ok"), f" the requirement '{met['require']}' is met")


def conclusion(sources: list[Source]) -> Iterator[Markup]:
    """How the files compare comes before what each of them found."""
    for source in sorted(sources, key=lambda source: not source.merged):
        named = [tag("b", source.name), ": "] if sources[1:] and not source.merged else []
        yield from (tag("p", *named, line) for line in source.conclusion)


def summary(source: Source) -> Iterator[Markup]:
    status = str(source.document["status"])
    yield tag("h3", source.name, " ", tag("span", status, class_="ok" if status == "ok" else "bad"))
    origin = [str(source.document[key]) for key in ("label", "date") if source.document[key]]
    if origin:
        yield tag("p", ", ".join(origin))
    yield tag("p", tag("code", shlex.join(map(str, source.document["command"]))))
    yield tag("ul", *problems(source))


def plots(section: Section) -> Iterator[Markup]:
    yield tag("div", *(tag("figure", inline(svg), id=name) for name, svg in section.svgs.items()),
              class_="plots")
    if section.left_out:
        yield tag("p", f"{section.limit_note}.", class_="caveat")


def tables(sources: list[Source]) -> Iterator[Markup]:
    for source in sources:
        yield tag("h3", source.name, f" beside {sources[0].name}" if source.merged else "")
        yield tag("pre", source.table) if source.table else tag("p", "Nothing was measured.")


def machines(files: list[Source]) -> Iterator[Markup]:
    def rows(pairs: Iterable[tuple[Source, list[Node]]]) -> Iterator[list[str]]:
        names = defaultdict(list)
        for source, cells in pairs:
            names[tuple(map(str, cells))].append(source.name)
        return ([*cells, ", ".join(distinct(found))] for cells, found in names.items())

    yield table([*HOST_COLUMNS.values(), "in"],
                rows((source, [host[key] for key in HOST_COLUMNS])
                     for source in files for host in source.document["hosts"]))
    ports = list(rows((source, [host["name"], *(end[key] for key in PORT_COLUMNS),
                                *(end["driver"][key] for key in DRIVER_COLUMNS)])
                      for source in files for end, host in captions.endpoints_of(source.results)
                      if not captions.is_null(end)))
    if ports:
        yield tag("h3", "Ports")
        yield table(["host", *PORT_COLUMNS.values(), *DRIVER_COLUMNS.values(), "in"], ports)


def settings(results: list[Result]) -> Iterator[Markup]:
    specs = [result.node["spec"] for result in results]
    keys = differing_keys(specs)
    common = [tag("li", f"{key} ", tag("b", specs[0][key]))
              for key in sorted(specs[0].keys()) if key not in keys]
    yield tag("ul", *common, class_="pairs")
    keys = [key for key in keys if key not in ("test", "size")]
    if keys:
        rows = ([result.label, *(str(spec[key]) for key in keys)]
                for result, spec in zip(results, specs))
        yield tag("details", tag("summary", f"Differing between results: {', '.join(keys)}"),
                  table(["result", *keys], rows))


def all_settings(files: list[Source]) -> Iterator[Markup]:
    for source in files:
        if source.results:
            yield tag("details", tag("summary", tag("b", source.name)), *settings(source.results),
                      **({} if files[1:] else {"open": ""}))


def write(sources: list[Source], sections: list[Section]) -> str:
    files = [source for source in sources if not source.merged]
    title = f"rdmakperf: {captions.some(source.name for source in files)}"
    parts = {**{section.heading: plots(section) for section in sections},
             "Tables": tables(sources), "Machines": machines(files),
             "Settings": all_settings(files)}
    anchors = {heading: heading.replace(" ", "-") for heading in parts}
    body = tag(
        "body", tag("h1", title),
        tag("div", *conclusion(sources), class_="conclusion"),
        *(tag("p", text, class_="caveat") for text in captions.caveats(results_of(files))),
        tag("nav", *(tag("a", heading, href=f"#{anchors[heading]}") for heading in parts)),
        *(part for source in files for part in summary(source)),
        *(tag("section", tag("h2", heading), *content, id=anchors[heading])
          for heading, content in parts.items()))
    return ('<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"{tag('title', title)}<style>{STYLE}</style>\n</head>\n{body}</html>\n")
