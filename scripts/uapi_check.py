#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""uapi_check.py KERNEL_SOURCE SPEC: print C assertions of the numbers in a netlink spec.

The kernel's own parser checks the spec against the kernel's schema and works the numbers out,
so this does not share a mistake with uapi_header.py.
"""

import importlib
import sys
from typing import Any, Iterator

from uapi_header import constant


def numbers(family: Any) -> Iterator[tuple[str, int]]:
    for enum in family.consts.values():
        for entry in enum.entries.values():
            yield constant(enum.name, entry.name), entry.value
    for attributes in family.attr_sets.values():
        for attribute in attributes.attrs.values():
            yield constant("a", attributes.name, attribute.name), attribute.value
    for operation in family.msgs.values():
        yield constant("cmd", operation.name), operation.value


if __name__ == "__main__":
    source, spec = sys.argv[1:]
    sys.path.append(f"{source}/tools/net/ynl/lib")
    schema = f"{source}/Documentation/netlink/genetlink-legacy.yaml"
    for name, number in numbers(importlib.import_module("nlspec").SpecFamily(spec, schema)):
        print(f'_Static_assert({name} == {number}, "{name}");')
