# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The kernel's own NVMe over RDMA in a guest, under fio, to hold the io tests against."""

import contextlib
from collections.abc import Iterator

from lab import Guest

NAME = "rdmakperf"
CONFIG = "/sys/kernel/config/nvmet"

# What makes our I/O that of nvme-rdma. plans/nvme-of has the same.
OPTIONS = "--backend kernel -R --lkey dma --poll softirq --cq-pool --in-capsule 4k"

# The target has a disk that does nothing, and the host sends no keep-alives.
CONNECT = f"""set -e
modprobe -a nvmet-rdma nvme-rdma
modprobe null_blk nr_devices=1 gb=1 irqmode=0
mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
cd {CONFIG}
mkdir subsystems/{NAME} subsystems/{NAME}/namespaces/1 ports/1
echo 1 >subsystems/{NAME}/attr_allow_any_host
echo -n /dev/nullb0 >subsystems/{NAME}/namespaces/1/device_path
echo 1 >subsystems/{NAME}/namespaces/1/enable
echo rdma >ports/1/addr_trtype
echo ipv4 >ports/1/addr_adrfam
echo $address >ports/1/addr_traddr
echo 4420 >ports/1/addr_trsvcid
ln -s {CONFIG}/subsystems/{NAME} ports/1/subsystems/
echo transport=rdma,traddr=$address,trsvcid=4420,nqn={NAME},nr_io_queues=1,keep_alive_tmo=0 \\
    >/dev/nvme-fabrics
"""

DISCONNECT = f"""cd {CONFIG}
echo 1 >/sys/class/nvme/nvme0/delete_controller
rm ports/1/subsystems/{NAME}
rmdir ports/1 subsystems/{NAME}/namespaces/1 subsystems/{NAME}
modprobe -r nvme-rdma nvmet-rdma null_blk
"""


@contextlib.contextmanager
def connected(guest: Guest, interface: str) -> Iterator[None]:
    """Host and target are both on the RDMA device of that interface."""
    address = guest.check(f"ip -4 -br address show {interface}").split()[2].split("/")[0]
    try:
        guest.check(f"address={address}\n{CONNECT}")
        guest.wait_until("[ -b /dev/nvme0n1 ]")
        yield
    finally:
        guest.run(DISCONNECT)


def fio(direction: str, size: str, count: int, depth: int = 1) -> str:
    return (f"fio --name=io --filename=/dev/nvme0n1 --direct=1 --ioengine=libaio --thread "
            f"--rw={direction} --bs={size} --iodepth={depth} --number_ios={count} "
            "--output-format=json")
