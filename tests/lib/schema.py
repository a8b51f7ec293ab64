# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Holding rdmakperf's JSON to its published schema."""

import json
import re

from jsonschema import Draft202012Validator

from lab import REPO

PATH = "Documentation/results.schema.json"


def close(node):
    """The schema lets a later release add keys. This release's must all be in it."""
    if node.get("type") == "object":
        node.setdefault("additionalProperties", False)
    return node


PUBLISHED = Draft202012Validator(json.loads((REPO / PATH).read_text()))
STRICT = Draft202012Validator(json.loads((REPO / PATH).read_text(), object_hook=close))


def mismatches(parsed, validator=STRICT):
    """Each once, however many elements of an array have it."""
    return sorted({re.sub(r"\[\d+]", "[]", error.json_path) + f": {error.message[-200:]}"
                   for error in validator.iter_errors(parsed)})


def validated(text):
    parsed = json.loads(text)
    found = mismatches(parsed)
    assert not found, "\n".join([f"the JSON does not match {PATH}:", *found])
    return parsed
