"""Cython, and interpreters that are only named."""

import shutil
import subprocess

import pytest

from harness import (TARGETS, arguments, frames_of, judges_shares, marked_lines, report, sample,
                     words_of)


@pytest.mark.parametrize("command, title, tool", [
    (["perl", "-e", "$| = 1; print qq(ready\\n); $n++ while 1"], "Perl", "Devel::NYTProf"),
    (["bash", "-c", "echo ready; while :; do :; done"], "bash", "bash -x"),
    (["lua5.4", "-e", "print('ready') io.flush() while true do end"], "Lua", "debug.sethook")])
def test_another_interpreter_is_named(command, title, tool, start):
    text = words_of(report(start(*command)))
    assert f"This is {title}, whose script frames pausesample cannot read" in text and tool in text
    assert "with -g" not in text and "dbgsym" not in text


def test_a_shell_that_only_waits_is_not_named(build, start):
    target = start("bash", "-c", '"$0"; true', build("planted/strlen_loop.c", "-O1", "-g"))
    assert "This is bash" not in words_of(report(target, "--children"))


@judges_shares
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cython_frames_are_in_the_pyx(level, start, tmp_path):
    source = shutil.copy(TARGETS / "python/sums.pyx", tmp_path)
    flags = subprocess.check_output(["/usr/bin/python3-config", "--includes"], text=True).split()
    subprocess.run(["cython3", "-3", "sums.pyx"], cwd=tmp_path, check=True)
    subprocess.run(["gcc", "-g", level, "-shared", "-fPIC", *flags, "sums.c", "-o", "sums.so"],
                   cwd=tmp_path, check=True)
    target = start("/usr/bin/python3", "-uc", "import sums\nprint('ready')\nsums.total(10 ** 15)",
                   cwd=tmp_path)
    result = sample(target, n=20)
    loop, sums, calls = (marked_lines("python/sums.pyx", mark)[0]
                         for mark in ("loop", "sums", "calls"))
    assert {(frame["file"], frame["line"]) for frame in frames_of(result, "total")} == {
        (source, calls)}
    assert {frame["line"] for frame in frames_of(result, "remainders")} <= {loop, sums}
    assert arguments(frames_of(result, "remainders")[0])["rows"] in (
        ["1000000000000000"] if level == "-O0" else ["1000000000000000", None])
    assert result["findings"][0]["file"] == source
    text = report(target, "--view", "pause=1")
    assert "| return remainders(rows)" in text and "sums.c" not in text
