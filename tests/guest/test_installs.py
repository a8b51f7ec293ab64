# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Each way to install, from HEAD, in a guest that has its own Debian and no checkout."""

import io
import re
import subprocess
import tarfile

import pytest

from commands import make, output
from lab import REPO, SCRIPTS, booted
from product import document
from trees import clean_tree, documented_commands

# These choose their own kernels; the marker keeps them out of "make test-debug".
pytestmark = [pytest.mark.slow, pytest.mark.kernels("6.12")]

APT = "sudo DEBIAN_FRONTEND=noninteractive INITRD=No apt-get -qq --no-install-recommends"
# An emulated CPU takes minutes to compile the module.
BUILD_TIMEOUT = 3600
LOADED = "test -d /sys/module/rdmakperf"


def release(kernel):
    return output(SCRIPTS / "kernel", "release", kernel)


def make_disk(directory, kernels, files, script):
    """Debian with these kernels, and these files in /var/tmp, after a user's script."""
    packages = " ".join(f"linux-{part}-{release(kernel)}" for kernel in kernels
                        for part in ("image", "headers"))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for file in files:
            tar.add(file, file.name)
    disk = directory / "disk"
    subprocess.run([SCRIPTS / "fresh", "--user", "--image", disk, "bash", "-ec",
                    f"""tar -C /var/tmp -x; {APT} update
                        {APT} install systemd iproute2 openssl {packages}; {script}"""],
                   input=archive.getvalue(), check=True)
    return disk


def compare(guest, arguments=""):
    ended = guest.run(f"rdmakperf compare {arguments} --backend verbs,kernel --rounds 1 -n 20 "
                      "--timeout 60 --format json", timeout=600)
    results = document(ended)["results"]
    assert {(r["backend"], r["status"]) for r in results} == {("verbs", "ok"), ("kernel", "ok")}


def check_first_use(guest):
    guest.check(f"! {LOADED} && ! find /home /var/tmp -name Makefile | grep . && ! ls {REPO}")
    compare(guest)
    guest.check(f"{LOADED} && rmmod rdmakperf")


def check_service(guest):
    guest.check("! systemctl is-enabled rdmakperf && ! systemctl is-active rdmakperf")
    assert guest.check("systemd-analyze verify --man=no rdmakperf.service 2>&1") == ""
    guest.check("systemd-analyze security --threshold 20 rdmakperf.service")
    guest.check("echo 'OPTIONS=\"--port 18600\"' >/etc/default/rdmakperf")
    guest.check("systemctl start rdmakperf")
    guest.wait_until("ss -Hltn sport = 18600 | grep .")
    pid = guest.check("systemctl show --value -p MainPID rdmakperf").strip()
    status = dict(re.findall(r"(\w+):\s+(\S+)", guest.check(f"cat /proc/{pid}/status")))
    assert status["Uid"] != "0" and status["Seccomp"] == "2"
    assert int(status["CapBnd"], 16) == 1 << 12

    # Only the server's end is in the kernel, so it is the server that has the module loaded.
    guest.check(f"! {LOADED} && rdmakperf run send_lat localhost -p 18600 -n 20 --timeout 60 "
                f"--backend verbs:kernel && {LOADED}")
    compare(guest, "send_lat,read_bw localhost -p 18600 -R")
    # More than the 8 MiB that a service may lock by default.
    guest.check("rdmakperf run write_bw localhost -p 18600 --backend verbs -s 8M -q 2 -n 1 "
                "--warmup 0 --timeout 60", timeout=600)
    guest.check("systemctl stop rdmakperf && ! systemctl is-failed rdmakperf")
    guest.check("rm /etc/default/rdmakperf && rmmod rdmakperf")


def check_nothing_is_left(guest):
    assert guest.check("find /usr /etc /var/lib/dkms -name '*rdmakperf*' 2>/dev/null; "
                       "grep -l rdmakperf /lib/modules/*/modules.dep; true", timeout=600) == ""


def test_debian_packages(tmp_path):
    make("deb")
    debs = list(REPO.glob("build/deb/rdmakperf*_*.deb"))
    # A guest has no network, so it gets beforehand what the packages declare, and no more.
    needs = ", ".join(output("dpkg-deb", "-f", deb, "Depends") for deb in debs
                      if "dbgsym" not in deb.name)
    disk = make_disk(tmp_path, ["6.1", "6.12"], debs, f"{APT} satisfy '{needs}'; rm -r $PWD")

    # DKMS builds for every kernel that has headers.
    with booted("6.1", "--disk", str(disk)) as guest:
        guest.check("dpkg -i /var/tmp/rdmakperf{,-dkms}_*.deb", timeout=2 * BUILD_TIMEOUT)
        assert guest.check("dkms status rdmakperf").count(": installed") == 2
        assert "DKMS" in guest.check("modinfo -F signer rdmakperf")
        check_first_use(guest)
    with booted("6.12", "--disk", str(disk)) as guest:
        check_first_use(guest)
        guest.check("rdmakperf plan --check /usr/share/rdmakperf/plans/smoke")
        check_service(guest)
        guest.check("dpkg --purge rdmakperf rdmakperf-dkms", timeout=BUILD_TIMEOUT)
        check_nothing_is_left(guest)


def test_make_install_from_a_clone_and_from_the_tarball(tmp_path):
    make("dist", f"BUILD={tmp_path}")
    kernels = {"rdmakperf": "6.12", "tarball": "6.1"}
    # Compiled outside the guest, many times faster; there, make has only to install.
    disk = make_disk(tmp_path, kernels.values(), tmp_path.glob("*.tar.gz"), """
        mkdir ~/tarball; tar -C ~/tarball --strip-components 1 -xf /var/tmp/*.tar.gz
        """ + "".join(f"""
        cd ~/{tree}; scripts/setup; make -j"$(nproc)" KDIR=/lib/modules/{release(kernel)}/build
        tar -C ~ -cf /var/tmp/{tree}.tar --format posix {tree}; cd; rm -r {tree}
        """ for tree, kernel in kernels.items()))

    for tree, kernel in kernels.items():
        def as_root_make(target):
            guest.check(f"cd /home/user && tar -xf /var/tmp/{tree}.tar && "
                        f"make -C {tree} {target} && rm -r {tree}", timeout=BUILD_TIMEOUT)

        with booted(kernel, "--disk", str(disk)) as guest:
            as_root_make("install")
            check_first_use(guest)
            check_service(guest)
            as_root_make("uninstall")
            check_nothing_is_left(guest)


def test_the_stock_kunit_py_runs_the_suites_in_a_clean_tree(tmp_path):
    report = output("sh", "-ec", documented_commands(clean_tree(tmp_path)),
                    stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT)
    assert int(re.search(r"Testing complete\..* passed: (\d+)", report)[1]) > 100
    # UML warns by itself while it boots, before the first test.
    log = (tmp_path / ".kunit/test.log").read_text().partition("KTAP version")[2]
    assert subprocess.run([SCRIPTS / "guest/warnings"], input=log, text=True).returncode == 1
