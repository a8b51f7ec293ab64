# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""scripts/link-tree, and the kernel's own tools on the tree that it leaves.

"make test-install" also builds a whole kernel there, and runs the suites in it.
"""

import subprocess

import pytest

from commands import make, output
from lab import REPO, SCRIPTS
from trees import EDITED, LINKED, clean_tree, documented_commands


def link_tree(*arguments):
    return subprocess.run([SCRIPTS / "link-tree", *arguments], capture_output=True, text=True)


def contents(tree):
    return {path: path.read_text() for path in tree.rglob("*") if path.is_file()}


@pytest.fixture
def sketch(tmp_path):
    """The few files of a kernel that the script looks at."""
    tree = tmp_path / "a tree"
    for name in (*EDITED, "drivers/infiniband/core/verbs.c"):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text("# The kernel's own\n")
    return tree


def test_linking_again_drops_stale_links_and_removing_restores_the_tree(sketch):
    before = contents(sketch)
    assert link_tree(sketch).returncode == 0
    assert (sketch / LINKED / "kmod/main.c").resolve() == REPO / "kmod/main.c"
    assert (sketch / LINKED / "kmod").resolve() != REPO / "kmod"
    linked = contents(sketch)
    (sketch / LINKED / "kmod/deleted.c").symlink_to(REPO / "kmod/main.c")
    assert link_tree(sketch).returncode == 0 and contents(sketch) == linked
    assert link_tree("--remove", sketch).returncode == 0
    assert contents(sketch) == before and not (sketch / LINKED).exists()


def test_a_copy_that_the_user_may_have_edited_is_kept(sketch):
    (sketch / LINKED / "kmod").mkdir(parents=True)
    (sketch / LINKED / "kmod/Kbuild").write_text("edited")
    refused = link_tree(sketch)
    assert refused.returncode == 1 and "holds a copy" in refused.stderr
    assert link_tree("--remove", sketch).returncode == 0
    assert (sketch / LINKED / "kmod/Kbuild").read_text() == "edited"


def test_headers_and_other_directories_are_refused(sketch):
    (sketch / "drivers/infiniband/core/verbs.c").unlink()
    before = contents(sketch)
    for directory in (sketch, sketch / "drivers"):
        refused = link_tree(directory)
        assert refused.returncode == 1 and "source" in refused.stderr
    assert link_tree().returncode == 2 and link_tree("--colour", sketch).returncode == 2
    assert contents(sketch) == before


@pytest.mark.slow
def test_kunitconfig_is_enough_for_the_stock_kunit_py(tmp_path):
    """kunit.py fails if an option of the file does not end up in the configuration."""
    tree = clean_tree(tmp_path)
    output("sh", "-ec", documented_commands(tree).replace("kunit.py run", "kunit.py config"))
    assert "\nCONFIG_RDMAKPERF_KUNIT_TEST=y\n" in (tree / ".kunit/.config").read_text()


@pytest.mark.slow
def test_kconfig_builds_the_module_in_a_separate_directory(tmp_path):
    """On 6.1, where $(src) is a path in that directory and not in the source."""
    tree, build = clean_tree(tmp_path / "linux", "6.1"), tmp_path / "build"
    output(SCRIPTS / "link-tree", tree)
    (tmp_path / "options").write_text("".join(f"CONFIG_{option}\n" for option in (
        "MODULES=y", "NET=y", "INET=y", "INFINIBAND=m", "INFINIBAND_ADDR_TRANS=y",
        "INFINIBAND_RDMAKPERF=m")))
    make("-C", tree, f"O={build}", f"KCONFIG_ALLCONFIG={tmp_path}/options", "allnoconfig")
    objects = [f"{LINKED}/kmod/{name}.o" for name in ("main", "engine/core/job")]
    make("-C", tree, f"O={build}", *objects)
    assert "init_module" in output("nm", build / objects[0])
