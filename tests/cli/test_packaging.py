# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""What is installed, and builds for other machines. None of it needs a guest."""

import json
import re
import subprocess

import pytest

from commands import make, output
from lab import REPO, SCRIPTS

# These build the module in one tree, so they must not run side by side.
installs = pytest.mark.xdist_group("install")


def lab_headers():
    return f"KDIR={output(SCRIPTS / 'kernel', 'headers', '6.1')}"


def files_in(root):
    return sorted(str(path.relative_to(root)) for path in root.rglob("*")
                  if path.is_symlink() or path.is_file())


def modinfo(field, module):
    return output("/sbin/modinfo", "-F", field, module)


def commands(program):
    listing = output(program, "--help").split("\nExample")[0]
    return re.findall(r"^  ([a-z_]+) ", listing, re.M)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("a root")
    make("install", f"DESTDIR={root}", "PREFIX=/opt/x", lab_headers())
    return root


@installs
def test_installed_program_answers_to_each_name(installed):
    prefix = installed / "opt/x"
    assert output(prefix / "bin/rdmakperf", "--version").startswith("rdmakperf ")
    links = [path for path in (prefix / "libexec/rdmakperf").iterdir() if path.is_symlink()]
    assert len(links) == 9
    for link in links:
        assert link.name in output(link, "--help").splitlines()[0]


@installs
def test_installed_program_finds_its_helper(installed, tmp_path):
    program, saved = installed / "opt/x/bin/rdmakperf", tmp_path / "saved.json"
    output(program, "run", "send_lat", "--backend", "null", "-n", "100", "--output", saved)
    output(program, "report", saved, "--html", tmp_path / "page.html")
    assert "<svg" in (tmp_path / "page.html").read_text()


@installs
def test_installed_plans_are_whole(installed):
    assert files_in(installed / "opt/x/share/rdmakperf/plans") == files_in(REPO / "plans")


@installs
def test_installed_module_has_the_version_and_the_alias_that_netlink_asks_for(installed, program):
    [module] = installed.glob("lib/modules/6.1.*/extra/rdmakperf.ko")
    assert modinfo("alias", module) == "net-pf-16-proto-16-family-rdmakperf"
    assert modinfo("version", module) == output(program, "--version").split()[1]


@installs
def test_installed_unit_names_the_prefix(installed):
    unit = (installed / "opt/x/lib/systemd/system/rdmakperf.service").read_text()
    assert "\nExecStart=/opt/x/bin/rdmakperf serve" in unit


@installs
def test_uninstall_leaves_only_what_is_the_users(tmp_path):
    make("install", f"DESTDIR={tmp_path}", lab_headers())
    own = "usr/local/share/rdmakperf/plans/own"
    (tmp_path / own).touch()
    make("uninstall", f"DESTDIR={tmp_path}", lab_headers())
    assert files_in(tmp_path) == [own]


def test_the_dkms_source_is_whole_and_is_removed_with_its_hooks(tmp_path):
    make("install-dkms", f"DESTDIR={tmp_path}")
    [source] = tmp_path.glob("usr/src/*")
    for folder in ("kmod", "uapi"):
        assert files_in(source / folder) == files_in(REPO / folder)
    hooks = [path.resolve() for path in tmp_path.rglob("*") if path.is_symlink()]
    assert hooks == [source / "kernel-hook"] * 3
    make("uninstall-dkms", f"DESTDIR={tmp_path}")
    assert files_in(tmp_path) == []


@installs
def test_man_pages_are_sound_and_lose_no_word(installed):
    pages = list(installed.glob("opt/x/share/man/man?/*"))
    assert {"rdmakperf.1", "rdmakperf-install.7"} <= {page.name for page in pages}
    output("mandoc", "-Tlint", "-Wwarning", *pages)
    for page in pages:
        text = re.sub(".\b", "", output("mandoc", "-Tutf8", "-Owidth=1000", page))
        source = REPO / "Documentation" / f"{page.stem.partition('-')[2] or 'usage'}.md"
        # Less headings, tables' headers, links' targets, fences and comments.
        body = re.sub(r"^#.*|^\|.*\n(?=\|-)|(?<=\])\([^)]*\)|```.*|<!--.*-->", "",
                      source.read_text(), flags=re.M)
        assert set(re.findall(r"\w+", body)) - set(re.findall(r"\w+", text)) == set(), page.name
        assert "](" not in text and "|--" not in text, page.name


@installs
def test_the_man_page_has_every_option_and_no_developers_page_is_installed(installed, cli):
    pages = installed / "opt/x/share/man"
    text = re.sub(".\b", "", output("mandoc", "-Tutf8", "-Owidth=1000", pages / "man1/rdmakperf.1"))
    described = set(re.findall(r"^ +(?:-., )?(--[\w-]+)", text, re.M))
    for command in "compare run serve report plan devices list ib_write_bw perf_test".split():
        options = re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)", cli(f"{command} --help").stdout, re.M)
        assert options and set(options) - described == set(), command
    assert not (pages / "man7/rdmakperf-protocol.7").exists()


def complete(program, line, cwd=REPO):
    script = """
        . /usr/share/bash-completion/bash_completion; . "$0"
        compopt() { :; }
        COMP_LINE="$1 $2" COMP_POINT=$((${#1} + 1 + ${#2})) COMP_WORDS=("$1" "${@:3}")
        COMP_CWORD=$(($# - 2))
        _rdmakperf "$1"
        printf '%s\\n' "${COMPREPLY[@]}"
    """
    # As readline splits a line.
    words = [word for word in re.split(r" |([=:])", line) if word is not None]
    ended = subprocess.run(["bash", "-c", script, REPO / "packaging/completion.bash", program,
                            line, *words], cwd=cwd, text=True, capture_output=True)
    assert ended.stderr == ""
    return sorted(ended.stdout.split())


def test_completion_offers_every_command_and_option(program):
    names = commands(program)
    assert {"compare", "serve", "plan"} <= set(names) <= set(complete(program, ""))
    for name in names:
        options = re.findall(r"^ {2,6}(?:-., )?(--[\w-]+)", output(program, name, "--help"), re.M)
        assert options and set(complete(program, f"{name} --")) == {"--help", *options}


@pytest.mark.parametrize("line, offers", [
    ("comp", ["compare"]),
    ("run send_imm_", ["send_imm_bw", "send_imm_lat"]),
    ("compare -n 5 --verify read_lat,cor", ["read_lat,core"]),
    ("run send_lat send_imm_", []),
    ("run --format ", ["csv", "json", "markdown", "table"]),
    ("run --format=j", ["json"]),
    ("run -c U", ["UC", "UD"]),
    ("run --backend kernel:ver", ["verbs"]),
    ("run -n ", []),
    ("run --inject ", []),
    ("report REA", ["README.md"]),
    ("run --output REA", ["README.md"]),
    ("frobnicate --", []),
])
def test_completion(program, line, offers):
    assert complete(program, line) == offers


def test_versions_agree(program):
    version = output(program, "--version").split()[1]
    assert f'PACKAGE_VERSION="{version}"' in (REPO / "dkms.conf").read_text()
    assert (REPO / "debian/changelog").read_text().startswith(f"rdmakperf ({version})")


def test_another_stack_must_be_whole_and_comes_first(tmp_path):
    def complaint():
        with pytest.raises(subprocess.CalledProcessError) as failure:
            make("module", lab_headers(), f"BUILD={tmp_path}/build", f"RDMA_STACK={tmp_path}",
                 stderr=subprocess.PIPE)
        return failure.value.stderr

    assert "has no include/rdma/ib_verbs.h" in complaint()
    (tmp_path / "include/rdma").mkdir(parents=True)
    (tmp_path / "include/rdma/ib_verbs.h").write_text("#include <the-other-stack>\n")
    assert "has no Module.symvers" in complaint()
    (tmp_path / "Module.symvers").touch()
    assert "the-other-stack: No such file" in complaint()


@pytest.mark.slow
def test_module_takes_the_symbol_versions_of_another_stack(tmp_path):
    headers = lab_headers()
    (tmp_path / "include/rdma").mkdir(parents=True)
    (tmp_path / "include/linux").mkdir()
    (tmp_path / "include/linux/compat-2.6.h").write_text("#define STACK_COMPAT\n")
    (tmp_path / "include/rdma/ib_verbs.h").write_text(
        "#ifndef STACK_COMPAT\n#error\n#endif\n#include_next <rdma/ib_verbs.h>\n")
    (tmp_path / "Module.symvers").write_text(
        "0x12345678\tib_register_client\tvendor/ib_core\tEXPORT_SYMBOL\t\n")
    make("module", headers, f"BUILD={tmp_path}/build", f"RDMA_STACK={tmp_path}")
    [module] = tmp_path.glob("build/kmod/*/rdmakperf.ko")
    versions = output("/sbin/modprobe", "--dump-modversions", module)
    assert "0x12345678\tib_register_client" in versions


@pytest.mark.slow
def test_a_kernel_that_is_too_old_gets_one_line(tmp_path):
    """An empty header stands in for one that lacks an interface."""
    (tmp_path / "include/rdma").mkdir(parents=True)
    for name in ("include/rdma/ib_verbs.h", "include/rdma/rdma_cm.h", "Module.symvers"):
        (tmp_path / name).touch()
    with pytest.raises(subprocess.CalledProcessError) as failure:
        make("module", lab_headers(), f"BUILD={tmp_path}/build", f"RDMA_STACK={tmp_path}",
             stderr=subprocess.PIPE)
    [line] = (line for line in failure.value.stderr.splitlines() if not line.startswith("make"))
    assert "is too old" in line and "Linux 5.10" in line


def test_arm64_builds_without_a_warning_and_runs():
    """scripts/lint builds the module for it."""
    make("cli-arm64")
    document = json.loads(output(
        "qemu-aarch64", "-L", output(SCRIPTS / "kernel", "arm64-root"),
        "build/arm64/rdmakperf", "run", "send_lat,write_bw", "--backend", "null", "-n", "100",
        "--format", "json"))
    assert [result["status"] for result in document["results"]] == ["ok", "ok"]
