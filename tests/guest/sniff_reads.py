# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Run a command in a guest, and print the sink address of each iWARP read request on lo."""

import contextlib
import re
import socket
import subprocess
import sys

ETH_P_IP = 0x800
SO_RCVBUFFORCE = 33

# The MPA length and the control bytes; then up to the sink's STag; then its address.
READ_REQUEST = re.compile(rb"\x00\x2e\x41\x41.{20}(.{8})", re.DOTALL)

with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as capture:
    capture.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 25)
    capture.bind(("lo", ETH_P_IP))
    subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
    capture.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            for address in READ_REQUEST.findall(capture.recv(1 << 17)):
                print(address.hex())
