# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""The RPM packages, unpacked: their scriptlets and hooks under the real DKMS, and a comparison."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from commands import make, output
from lab import REPO, SCRIPTS, booted
from manual import lines_of
from product import document

# The marker keeps these out of "make test-debug", and the group has them share one build.
pytestmark = [pytest.mark.slow, pytest.mark.kernels("6.12"), pytest.mark.xdist_group("rpm")]

# Not in /tmp, which a guest does not share.
BUILD = REPO / "build/test-rpm"
ROOT = BUILD / "root"

# DKMS and the hooks see the packages' files and our kernels, and can write to nothing else.
MOUNTS = """
    mount -t overlay -o lowerdir=usr:/usr overlay /usr
    mount --bind modules /lib/modules
    for directory in etc/kernel etc/dkms var/lib/dkms; do mount --bind $directory /$directory; done
    cd /
"""


def installed(script):
    """Run a script as the root of a machine that has the packages; return all that it prints."""
    ended = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-ec", MOUNTS + script],
                           cwd=ROOT, env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
                           text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert ended.returncode == 0, ended.stdout
    return ended.stdout


def scriptlet(name):
    [package] = BUILD.glob("rpm/rdmakperf-dkms-*.noarch.rpm")
    return output("rpm", "-qp", "--queryformat", f"%{{{name}}}", package)


def add_kernel(release, headers):
    (ROOT / "modules" / release).mkdir()
    (ROOT / "modules" / release / "build").symlink_to(headers)


def kernel_hooks(release):
    """What Debian's kernel packages and kernel-install run, with DKMS's own hooks among them."""
    return [f"run-parts --exit-on-error --arg={release} --arg=/vmlinuz /etc/kernel/postinst.d",
            f"run-parts --exit-on-error --arg={release} /etc/kernel/header_postinst.d",
            f"/usr/lib/kernel/install.d/45-rdmakperf.install add {release} /entry /vmlinuz"]


def load_as_the_readme_says(guest, module):
    guest.check("modprobe -r rdma_ucm rdma_cm")
    assert "Unknown symbol" in guest.run(f"insmod {module}").stderr
    for line in lines_of(REPO / "README.md"):
        if re.match("sudo (modprobe|insmod) ", line):
            guest.check(re.sub(r"build/.*\.ko", str(module), line.removeprefix("sudo ")))


@pytest.fixture(scope="module")
def packages():
    shutil.rmtree(BUILD, ignore_errors=True)
    make("rpm", f"BUILD={BUILD}", stderr=subprocess.STDOUT)
    for directory in ("modules", "usr/lib/modules", "etc/dkms", "var/lib/dkms"):
        (ROOT / directory).mkdir(parents=True)
    for package in BUILD.glob("rpm/*.rpm"):
        subprocess.run(["cpio", "--quiet", "-idm"], cwd=ROOT, check=True,
                       input=subprocess.check_output(["rpm2cpio", package]))
    for folder in ("postinst.d", "header_postinst.d"):
        shutil.copy(Path("/etc/kernel", folder, "dkms"), ROOT / "etc/kernel" / folder)


@pytest.fixture
def machine(packages):
    """The packages are installed while there is no kernel, and are removed afterwards."""
    installed(scriptlet("POSTTRANS"))
    yield
    installed(scriptlet("PREUN"))
    left = list(ROOT.glob("modules/**/rdmakperf*"))
    output("find", ROOT / "modules", ROOT / "etc/dkms", "-mindepth", "1", "-delete")
    assert left == [] and installed("dkms status") == ""


def test_compare_runs_from_the_packages_with_the_module_that_dkms_built(machine):
    release = output(SCRIPTS / "kernel", "release", "6.12")
    add_kernel(release, output(SCRIPTS / "kernel", "headers", "6.12"))
    first, *others = kernel_hooks(release)
    log = installed(first)
    assert ": installed" in installed(f"dkms status -k {release}"), log
    assert [hook for hook in others if "rdmakperf" in installed(hook)] == []

    [module] = ROOT.glob(f"modules/{release}/**/rdmakperf.ko*")
    with booted("6.12", "--no-module") as guest:
        load_as_the_readme_says(guest, module)
        report = document(guest.run(f"{ROOT}/usr/bin/rdmakperf compare --verify --rounds 1 -n 8 "
                                    "--warmup 1 -u 22 --format json", timeout=600))
        assert guest.check("cat /sys/module/rdmakperf/version").strip() == report["version"]
    assert sorted((r["backend"], r["status"]) for r in report["results"]) == (
        [("kernel", "ok")] * 6 + [("verbs", "ok")] * 6)


def test_a_kernel_that_cannot_have_the_module_still_installs(machine, tmp_path):
    (tmp_path / "include/rdma").mkdir(parents=True)
    for name in (".config", "Module.symvers", "include/rdma/ib_verbs.h", "include/rdma/rdma_cm.h"):
        (tmp_path / name).touch()
    add_kernel("no-rdma", tmp_path)
    add_kernel("no-headers", tmp_path / "absent")
    # Empty headers stand in for old ones, and a missing directory for any other failure.
    for release in ("old", "broken"):
        add_kernel(release, output(SCRIPTS / "kernel", "headers", "6.1"))
    (tmp_path / "old").symlink_to(".")
    (ROOT / "etc/dkms/rdmakperf.conf").write_text(f'MAKE[0]+=" RDMA_STACK={tmp_path}/$kernelver"\n')

    for hook in kernel_hooks("no-rdma"):
        assert "kernel no-rdma has no RDMA" in installed(hook)
    assert "kernel old is too old" in installed(kernel_hooks("old")[0])
    assert "kernel broken gets no module" in installed(kernel_hooks("broken")[0])
    assert "rdmakperf" not in installed(kernel_hooks("no-headers")[0])
    shutil.rmtree(ROOT / "modules/old")
    assert installed(scriptlet("POSTTRANS").replace("dkms add", ":")).count("gets no module") == 2
    (ROOT / "etc/dkms/no-autoinstall").touch()
    assert "rdmakperf" not in installed(kernel_hooks("broken")[0])
