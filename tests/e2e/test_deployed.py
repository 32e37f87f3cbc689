"""Programs as they are deployed: replaced, contained, generated, and far from their sources."""

import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import (PAUSESAMPLE, children_of, functions, needs_root, report, sample, threads,
                     wait_for_line, wait_for_pauses, wait_until, wait_until_settled)
from runtimes import node_of_unknown_layout
from test_frames import OPTIMISED, SOURCE, own_frames, stacks, tool, words


@pytest.fixture
def host(build):
    return build("plugins.c", "-g")


def plugin(build, name):
    return build("plugins.c", "-g", "-shared", "-fPIC", f"-DNAME={name}")


def test_library_replaced_on_disk(build, host, start, tmp_path):
    library = Path(shutil.copy(plugin(build, "alpha"), tmp_path))
    target = start(host, "hold", library)
    library.unlink()
    shutil.copy(plugin(build, "beta"), library)
    seen = stacks(target, n=5)
    assert all(t["complete"] and "beta" not in functions(t) for t in seen)
    if os.geteuid() == 0:  # only root may open a deleted library
        assert "alpha" in functions(seen[-1])


def test_deleted_library_is_unwound_without_root(build, host, start, unprivileged):
    library = unprivileged(build("plugins.c", "-O2", "-shared", "-fPIC", "-DNAME=alpha"))[-1]
    library = library.rename(library.with_name("library.so"))
    target = start(*unprivileged(host), "hold", library)
    library.unlink()
    for thread in threads(sample(target, command=unprivileged())):
        assert thread["complete"] and not any(frame["guessed"] for frame in thread["frames"])
        assert any(name.startswith("library.so+0x") for name in functions(thread) if name)


def callers_and_plugins(build, host, start, seconds, n, skipped=0):
    target = start(host, "swap", plugin(build, "alpha"), plugin(build, "beta"), seconds)
    return {(caller, name) for thread in threads(sample(target, n=n, duration="1s"))[skipped:]
            for caller in ("first", "second") for name in ("alpha", "beta")
            if {caller, name} <= set(functions(thread))}


def test_library_loaded_at_anothers_address(build, host, start):
    assert callers_and_plugins(build, host, start, 0.01, 300) == {
        ("first", "alpha"), ("second", "beta")}


def test_library_swapped_out_and_back_within_a_pause(build, host, start):
    """From the 50th pause on: by then an unloading has been seen."""
    seen = callers_and_plugins(build, host, start, 0.00003, 2000, skipped=50)
    assert seen == {("first", "alpha"), ("second", "beta")}


@pytest.mark.parametrize("then", ["exit", "exec"])
def test_target_is_gone_before_it_is_symbolized(build, host, start, then):
    target = start(host, "once", *([build(SOURCE, *OPTIMISED), "spin"] if then == "exec" else []))
    sampler = start(PAUSESAMPLE, "-p", target.pid, "--delay", "100ms", "-n", 100000, "-d", 500,
                    "-f", "json", ready=False)
    wait_until(lambda: children_of(sampler.pid))
    sampler.send_signal(signal.SIGSTOP)
    wait_for_pauses(sampler.pid)
    target.send_signal(signal.SIGUSR1)
    if then == "exec":
        assert wait_for_line(target.stdout) == "ready"
        wait_until_settled(target)
        wait_for_pauses(sampler.pid)
        target.kill()
    target.wait()
    sampler.send_signal(signal.SIGCONT)
    seen = threads(json.loads(sampler.communicate(timeout=60)[0]))
    early = [thread for thread in seen if "before_exec" in functions(thread)]
    assert early and all(t["complete"] and "outer" not in functions(t) for t in early)
    assert then == "exit" or any("outer" in functions(thread) for thread in seen)


@needs_root
def test_other_namespaces_with_other_files_at_the_same_paths(start, tmp_path):
    for side in ("inside", "outside"):
        (tmp_path / side).mkdir()
        (tmp_path / side / "loop.c").write_text(
            f'void {side}(void) {{ for (;;); }}\n'
            f'int main() {{ write(1, "ready\\n", 6); {side}(); }}')
        tool("gcc", "-g", "-w", f"-fdebug-prefix-map={tmp_path}/inside={tmp_path}/outside",
             "loop.c", "-o", "loop", cwd=tmp_path / side)
        tool("objcopy", "--only-keep-debug", "loop", "loop.debug", cwd=tmp_path / side)
        tool("objcopy", "-S", "--add-gnu-debuglink=loop.debug", "loop", cwd=tmp_path / side)
    box = start("unshare", "--mount", "--pid", "--fork", "sh", "-c",
                "mount --bind inside outside && exec outside/loop", cwd=tmp_path)
    target = SimpleNamespace(pid=children_of(box.pid)[0])
    text, seen = words(target), stacks(target)
    assert "void inside(void)" in text
    assert all(t["complete"] and functions(t)[:2] == ["inside", "main"] for t in seen)


LOOP = 'int main(void) { write(1, "ready\\n", 6); for (;;); } // the secret\n'


def build_loop(folder, name=b"loop"):
    folder.mkdir(exist_ok=True)
    program = Path(os.fsdecode(bytes(folder) + b"/" + name))
    Path(f"{program}.c").write_text(LOOP)
    tool("gcc", "-g", "-w", "-include", "unistd.h", f"{program}.c", "-o", program)
    return program


def test_odd_paths(start, tmp_path):
    target = start(build_loop(tmp_path / "a b (c)\n\x1b[31m", b"x\xff) (deleted"))
    text = report(target)
    assert "the secret" in text and "\x1b" not in text
    for thread in stacks(target):
        assert thread["complete"]
        assert thread["frames"][0]["file"].endswith("a b (c)\\n\\x1b[31m/x\\xff) (deleted.c")


def test_moved_and_changed_sources(start, tmp_path):
    target = start(build_loop(tmp_path / "old"))
    assert "newer than" not in words(target)
    (tmp_path / "new").mkdir()
    moved = (tmp_path / "old" / "loop.c").rename(tmp_path / "new" / "loop.c")
    option = ("--source-map", f"{tmp_path}/old/=new")
    assert "the secret" not in words(target)
    assert "the secret" in words(target, *option, cwd=tmp_path)
    os.utime(moved, (time.time() + 60,) * 2)
    assert "loop.c is newer than" in words(target, *option, cwd=tmp_path)


@needs_root
def test_root_quotes_only_what_the_targets_user_may_read(start, unprivileged):
    folder = Path(unprivileged()[-1]).parent / "private"
    target = start(*unprivileged(build_loop(folder)))
    assert "the secret" in words(target)
    (folder / "loop.c").chmod(0o640)
    assert "the secret" not in words(target, extra_groups=[0])


@pytest.fixture
def node(start, tmp_path):
    (tmp_path / "fib.js").write_text(
        "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
        "fib(32); console.log('ready');\nfor (;;) fib(30);\n")
    process = start(node_of_unknown_layout(tmp_path), "--perf-basic-prof", "fib.js", cwd=tmp_path)
    yield process
    Path(f"/tmp/perf-{process.pid}.map").unlink()


def test_jit_code_is_named_and_walked(node, tmp_path):
    result = sample(node, n=30)
    in_fib = [thread for thread in threads(result) if "fib" in functions(thread)]
    assert len(in_fib) > 10 and all("node::Start" in functions(thread) for thread in in_fib)
    frame = next(frame for frame in in_fib[0]["frames"] if frame["function"] == "fib")
    assert (frame["language"], frame["file"]) == ("jit", str(tmp_path / "fib.js"))
    assert any(frame["guessed"] for frame in in_fib[0]["frames"])
    assert result["findings"][0]["function"] == "fib"


@needs_root
def test_a_strangers_perf_map_is_not_trusted(node):
    os.chown(f"/tmp/perf-{node.pid}.map", 65534, 65534)
    result = sample(node)
    assert not any("fib" in functions(thread) for thread in threads(result))
    assert any("neither the target's user nor root" in note for note in result["notes"])


@needs_root
def test_debuginfod(build, start, tmp_path):
    """This debuginfod cannot be told to listen on loopback, so it gets a network with no other."""
    served, bare = tmp_path / "served", tmp_path / "bare"
    served.mkdir()
    program = build(SOURCE, *OPTIMISED)
    tool("objcopy", "--only-keep-debug", program, served / "frames.debug")
    tool("strip", program, "-o", bare)
    server = start("unshare", "--net", "sh", "-c", "ip link set lo up && echo ready && exec "
                   "debuginfod -F -p 8002 -d db served 2>log", cwd=tmp_path)
    inside = ["nsenter", f"--net=/proc/{server.pid}/ns/net", PAUSESAMPLE]
    target = start(bare, "spin")

    def found(urls):
        environment = {"DEBUGINFOD_URLS": urls, "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        result = sample(target, n=2, duration="10ms", command=inside, env=environment)
        return all(own_frames(thread) for thread in threads(result))

    wait_until(lambda: found("http://127.0.0.1:8002"))
    assert not found("") and not (tmp_path / "cache").exists()


def test_stalled_download_holds_up_no_pause(build, start, tmp_path):
    tool("strip", build(SOURCE, *OPTIMISED), "-o", tmp_path / "bare")
    target = start(tmp_path / "bare", "spin")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = sample(target, env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "DEBUGINFOD_CACHE_PATH": tmp_path, "DEBUGINFOD_TIMEOUT": "3",
            "DEBUGINFOD_RETRY_LIMIT": "0"})
    assert len(result["pauses"]) == 10 and result["seconds"] < 3
    assert any("could not be downloaded" in note for note in result["notes"])
