"""Code that was moved to other memory keeps its names, and other code in its place gets none."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, arguments, children_of, functions, has_helper, marked_lines,
                     sample, threads, wait_for_line, wait_until)

SOURCE = "moved.c"


def stacks(process):
    return [t for t in threads(sample(process, n=3, duration="15ms")) if t["frames"]]


def check_named(process, module):
    lines = [marked_lines(SOURCE, mark)[0] for mark in ("SPIN", "MIDDLE", "MAIN")]
    for thread in stacks(process):
        assert thread["complete"], thread["cut"]
        spin, middle, _ = own = thread["frames"][:3]
        assert [(f["function"], f["line"], f["module"]) for f in own] == [
            (name, line, str(module)) for name, line in zip(["spin", "middle", "main"], lines)]
        assert arguments(spin) == {"n": "42"} and '"because"' in arguments(middle)["why"]
        assert not any(frame["guessed"] for frame in thread["frames"])


@pytest.mark.parametrize("flags, memory, extent", [
    ("-O2", "anonymous", "text"), ("-O0", "anonymous", "page"), ("-O2", "memfd", "page"),
    ("-O2", "file", "text"), ("-O2", "anonymous", "all"), ("-O2 -no-pie", "memfd", "all"),
    ("-O2 -no-pie", "anonymous", "text"), ("-O2 -static", "memfd", "text"),
    ("-O2 -fuse-ld=lld", "anonymous", "text"), ("-O2 -Wl,-z,noseparate-code", "memfd", "text"),
])
def test_program(build, start, tmp_path, flags, memory, extent):
    program = build(SOURCE, "-g", "-w", *flags.split())
    check_named(start(program, memory, extent, cwd=tmp_path), program)


@pytest.mark.parametrize("flag, memory, extent", [
    ("-fuse-ld=bfd", "anonymous", "text"), ("-fuse-ld=bfd", "memfd", "page"),
    ("-fuse-ld=lld", "memfd", "text"), ("-fuse-ld=gold", "anonymous", "text"),
    ("-Wl,-z,noseparate-code", "file", "text"),
])
def test_library(build, start, tmp_path, flag, memory, extent):
    library = build(SOURCE, "-g", "-w", "-O2", "-shared", "-fPIC", flag)
    subprocess.run(["gcc", library, "-o", tmp_path / "host"], check=True)
    check_named(start(tmp_path / "host", memory, extent, cwd=tmp_path), library)


@pytest.mark.parametrize("memory, extent, action", [
    ("anonymous", "page", "generate"), ("anonymous", "text", "generate"),
    ("memfd", "text", "generate"), ("anonymous", "text", "patch"),
])
def test_other_code_gets_no_name(build, start, memory, extent, action):
    for thread in stacks(start(build(SOURCE, "-g", "-w", "-O0"), memory, extent, action)):
        assert not thread["frames"][0]["file"]
        assert not {"spin", "victim"} & set(functions(thread))
        assert "main" in functions(thread)


def wait_for_reads(pid, count):
    """A pause takes a few dozen."""
    def reads():
        return int(Path(f"/proc/{pid}/io").read_text().split("syscr:")[1].split()[0])

    goal = reads() + count
    wait_until(lambda: reads() > goal)


def test_code_that_is_rewritten_during_the_run(build, start):
    process = start(build(SOURCE, "-g", "-w", "-O0"), "anonymous", "text", "await")
    assert functions(stacks(process)[0])[0] == "victim"
    sampler = start(PAUSESAMPLE, "-f", "json", "-n", 1000, "-d", "20s", "-p", process.pid,
                    ready=False)
    for step in ("before", "after"):
        wait_until(lambda: has_helper(sampler.pid))
        wait_for_reads(children_of(sampler.pid)[0], 400)
        if step == "before":
            process.send_signal(signal.SIGUSR1)
            assert wait_for_line(process.stdout) == "rewritten"
    sampler.send_signal(signal.SIGINT)
    named = [functions(t)[0] == "victim" for t in threads(json.load(sampler.stdout))
             if t["frames"] and "rewrite" not in functions(t)]
    assert named[0] and not named[-1]


@pytest.mark.skipif(not shutil.which("node"), reason="no node")
def test_node_with_large_pages(start):
    process = start("node", "--use-largepages=silent", "-e",
                    "console.log('ready'); for (;;) JSON.parse('[1]')")
    names = [name for thread in threads(sample(process, "--native")) for name in functions(thread)]
    assert "node::Start" in names
