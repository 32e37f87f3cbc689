"""What a new user runs first: `make deps`, `make demo` and the course."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PAUSESAMPLE, ROOT, run


@pytest.fixture
def yama(build, tmp_path):
    """An environment in which Yama's default rule holds, also for root."""
    return {**os.environ, "LD_PRELOAD": str(build("yama.c", "-shared", "-fPIC")),
            "YAMA": str(tmp_path), "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0",
            "MAKEFLAGS": ""}


def verdicts(folder):
    return {path.name for path in folder.iterdir()} & {"allowed", "refused"}


def test_the_rule_refuses_a_sibling(build, start, yama, tmp_path):
    target = start(build("demo.c"))
    run("-n", 2, "-d", "10ms", "-p", target.pid, env=yama, status=None)
    assert verdicts(tmp_path) == {"refused"}


def test_demo_works_under_yama(yama, tmp_path):
    shown = subprocess.run(
        ["make", "-s", "-o", PAUSESAMPLE, "demo", f"PROGRAM={PAUSESAMPLE}", f"BUILD={tmp_path}"],
        cwd=ROOT, env=yama, check=True, stdout=subprocess.PIPE, text=True).stdout
    assert verdicts(tmp_path) == {"allowed"}
    assert "demo.c:" in shown


def test_course_works_under_yama(yama, tmp_path):
    shown = run("learn", "stacks", env=yama, stdin=subprocess.DEVNULL).stdout
    assert verdicts(tmp_path) == {"allowed"}
    assert "find_customer" in shown


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def install(tmp_path):
    """Runs the real apt-get on a made-up system, whose dpkg only notes what it is asked."""
    for folder in ("repo", "bin", "etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/log/apt",
                   "var/lib/apt/lists/partial", "var/cache/apt/archives/partial", "dpkg"):
        (tmp_path / folder).mkdir(parents=True)
    entry = "Package: {}\nVersion: 1\nArchitecture: all\nMaintainer: x\nDescription: x\n{}\n".format
    installed = "Status: install ok installed\n"
    (tmp_path / "dpkg/status").write_text(
        entry("their-unwinder", installed) + entry("their-library",
                                                   installed + "Depends: their-unwinder\n"))
    (tmp_path / "repo/x.deb").write_text("x")
    offered = f"Filename: ./x.deb\nSize: 1\nSHA256: {hashlib.sha256(b'x').hexdigest()}\n"
    (tmp_path / "repo/Packages").write_text(
        entry("harmless", offered) + entry("rival", offered + "Conflicts: their-unwinder\n"))
    (tmp_path / "etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{tmp_path}/repo ./\n")
    (tmp_path / "apt.conf").write_text(
        f'Dir "{tmp_path}"; Dir::State::status "{tmp_path}/dpkg/status";'
        f'Dir::Bin::dpkg "{tmp_path}/dpkg.sh"; APT::Sandbox::User "root";'
        'APT::Architectures { "amd64"; };\n')
    script(tmp_path / "dpkg.sh", f'echo "$@" >>{tmp_path}/asked')
    script(tmp_path / "bin/sudo", 'exec "$@"')
    (tmp_path / "asked").touch()

    def install_packages(*packages):
        result = subprocess.run(
            [ROOT / "tests/tools/install-packages", *packages], capture_output=True, text=True,
            env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}",
                 "APT_CONFIG": str(tmp_path / "apt.conf"), "DPKG_ADMINDIR": str(tmp_path / "dpkg")})
        return result, Path(tmp_path / "asked").read_text()

    return install_packages


def test_deps_installs_what_is_missing(install):
    result, asked = install("harmless", "their-library")
    assert result.returncode == 0, result.stderr
    assert "Installing harmless\n" in result.stdout and "--unpack" in asked


def test_deps_removes_nothing(install):
    result, asked = install("harmless", "rival")
    assert result.returncode == 1
    assert "--remove" not in asked and "--unpack" not in asked
    assert "their-library their-unwinder" in result.stderr
    assert "apt-get install --no-install-recommends harmless rival" in result.stderr


@pytest.mark.parametrize("manager, package", [
    ("dnf", "elfutils-devel"), ("pacman", "libelf"), ("apk", "elfutils-dev")])
def test_deps_without_apt_names_the_packages(tmp_path, manager, package):
    """On a system with no compiler, whose package manager must not be run."""
    for name in ("make", "find", "sed", "uname"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / manager).write_text(f"#!/bin/sh\n: >{tmp_path}/ran\n")
    (tmp_path / manager).chmod(0o755)
    result = subprocess.run([tmp_path / "make", "deps"], cwd=ROOT, env={"PATH": str(tmp_path)},
                            capture_output=True, text=True)
    command, = [line.split() for line in result.stderr.splitlines() if "sudo" in line]
    assert result.returncode and command[1] == manager and package in command
    assert not (tmp_path / "ran").exists()
