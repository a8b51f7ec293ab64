# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Every key that userspace/report names is in the schema.

A mistyped key reads as 0, NaN or "", which no compiler notices. In the source, a key is a string
that is passed to a parameter named "key", stands in an array named "keys", or is part of a JSON
pointer.
"""

import json
import re

from lab import REPO
from product import document
from schema import PUBLISHED

SOURCES = sorted((REPO / "userspace/report").glob("*.[ch]"))
STRING = r'"(?:[^"\\]|\\.)*"'
TOKEN = re.compile(rf"/\*.*?\*/|{STRING}|'(?:[^'\\]|\\.)'|\w+|\S", re.S)

# These belong to other JSON than a document: perftest's, a row of its table, and the input of
# pictures/.
FOREIGN = {
    "perftest.c": {"test_info", "CPU_util", "ends", "peak_bytes_per_s"},
    "compare.c": {"value"},
    "pictures.c": {"summaries", "case", "latency_meaning", "has_loopback", "counts_loopback",
                   "merged", "table", "conclusion", "document", "options"},
}


def calls(text):
    """Yield each call or declaration as its name, and the tokens of each of its arguments."""
    stack, previous = [], ""
    for token in TOKEN.findall(text):
        if token in "({[":
            stack.append((previous, [[]]))
        elif token in ")}]":
            yield stack.pop()
        elif stack and token == ",":
            stack[-1][1].append([])
        elif stack:
            stack[-1][1][-1].append(token)
        previous = token


def key_parameters():
    """Return each function that takes a key, with the key's position."""
    paths = [*SOURCES, *(REPO / "userspace/json").glob("*.h")]
    return {("json_object_object_del", 1)} | {
        (name, position) for path in paths for name, arguments in calls(path.read_text())
        for position, tokens in enumerate(arguments) if tokens == ["const", "char", "*", "key"]}


def keys_in(text, parameters):
    strings = [token for name, arguments in calls(text)
               for position, tokens in enumerate(arguments) if (name, position) in parameters
               for token in tokens if token.startswith('"')]
    for initializer in re.findall(r"keys\[\w*] = \{(.*?)}|\.key = (\"\w+\")", text, re.S):
        strings += re.findall(STRING, "".join(initializer))
    pointers = re.findall(r'"(/(?!proc/)[\w/]+)"', text) if "json_pointer.h" in text else []
    return {json.loads(string) for string in strings} | {
        part for pointer in pointers for part in pointer.split("/") if part and not part.isdigit()}


def properties(node):
    if isinstance(node, dict):
        yield from node.get("properties", {})
        node = list(node.values())
    for child in node if isinstance(node, list) else []:
        yield from properties(child)


def test_every_key_in_the_source_is_in_the_schema(cli):
    # The schema leaves the spec's keys open, as they are the names of the options.
    [result] = document(cli("run send_lat --backend null -n 1 --format json"))["results"]
    known = {*properties(PUBLISHED.schema), *result["spec"]}
    parameters = key_parameters()
    found = {path.name: keys_in(path.read_text(), parameters) for path in SOURCES}
    assert {name: keys - known for name, keys in found.items() if keys - known} == FOREIGN
