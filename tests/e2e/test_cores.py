"""`report` on core files."""

import gzip
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cores import by_gcore, by_kernel, each_writer, needs_kernel_cores, wait_for_sleepers
from harness import (arguments, each_python, frames_of, functions, marked_lines, needs_x86,
                     run, threads, threads_in, wait_until_asleep, words_of)
from runtimes import each_node
from test_frames import tool


def install(build, folder, *flags, nap=1000):
    """The program and its library, side by side."""
    folder.mkdir(exist_ok=True)
    library = build("queue.c", "-g", "-shared", "-fPIC", f"-DLIBRARY={nap}",
                    "-Wl,-soname,libfetch.so", *flags)
    shutil.copy(library, folder / "libfetch.so")
    return Path(shutil.copy(build("queue.c", "-g", library, "-Wl,-rpath,$ORIGIN", *flags), folder))


@pytest.fixture
def queue(build, start, tmp_path):
    def start_queue(*args, flags=()):
        program = install(build, tmp_path / "app", *flags)
        return wait_for_sleepers(start(program, *args, cwd=tmp_path), 4)

    return start_queue


def read(*args):
    return json.loads(run("report", "-f", "json", *args).stdout)


def text_of(*args):
    return words_of(run("report", *args).stdout)


def check_queue(result):
    assert len(result["pauses"]) == 1 and not result["notes"]
    assert all(thread["complete"] for thread in threads(result))
    assert not any(frame["guessed"] or any(arg["late"] for arg in frame["args"])
                   for thread in threads(result) for frame in thread["frames"])
    (holder,), (busy,) = threads_in(result, "hold"), threads_in(result, "main")
    fetch, = frames_of(result, "fetch")
    assert arguments(fetch) == {"table": '"orders-7"', "row": "42"}
    assert [fetch["line"]] == marked_lines("queue.c", "FETCH")
    assert holder["wait"]["call"] == "clock_nanosleep" and busy["state"] == "running"
    assert [(t["wait"]["on"], t["wait"]["holder"]) for t in threads_in(result, "queue_up")] == [
        ("cache_lock", holder["tid"])] * 3


@each_writer
@pytest.mark.parametrize("flags", [
    (), ("-fuse-ld=gold",), pytest.param(("-fuse-ld=lld",), marks=needs_x86),
    pytest.param(("-m32",), marks=needs_x86)], ids=" ".join)
def test_frames_arguments_and_holders(queue, write_core, flags):
    check_queue(read(write_core(queue(flags=flags))))


def test_one_core_groups_its_threads(queue):
    text = text_of(by_gcore(queue()))
    holder = text.split("Threads, grouped by their stacks Thread ")[1].split(",")[0]
    assert "holding a lock that is waited for" in text and 'hold(table=' in text
    assert "3 threads (" in text and f"waiting in futex, for a lock held by thread {holder}" in text
    assert "pthread_mutex_lock(&cache_lock); // QUEUE" in text
    assert "Deadlock" not in text and " sure" not in text


def test_each_core_is_a_pause(queue, tmp_path):
    target = queue()
    cores = [by_gcore(target) for _ in range(3)]
    result = read(*cores, "-s", tmp_path / "saved")
    assert len(result["pauses"]) == 3
    assert {(finding["seen"], finding["of"]) for finding in result["findings"]} == {(3, 3)}
    assert read(tmp_path / "saved")["findings"] == result["findings"]
    assert "orders-7" not in run("report", "--no-args", "-f", "json", cores[0]).stdout


@each_writer
def test_a_deadlock_in_one_core(build, start, tmp_path, write_core):
    core = write_core(start(build("waits.c", "-g"), "deadlock", cwd=tmp_path))
    text = text_of(core, "-s", tmp_path / "saved")
    assert "Deadlock: 2 threads wait for each other." in text
    assert "waits for accounts, held by" in text and "waits for ledger, held by" in text
    assert "Deadlock" in text_of(tmp_path / "saved")


@pytest.mark.parametrize("mode, verdict", [
    ("writers", "Deadlock: 2 threads"), ("readers", "This looks like a deadlock"), ("long", None)])
def test_only_what_cannot_end_is_a_deadlock(build, start, tmp_path, mode, verdict):
    target = start(build("waiting/locks.c", "-g"), mode, cwd=tmp_path)
    wait_until_asleep(target)
    text = text_of(by_gcore(target))
    assert verdict in text if verdict else "eadlock" not in text


NAP = "import time\ndef nap(n, who): print('ready', flush=True); time.sleep(n)\nnap(99, 'me')"
CROSSED = """import threading
def stuck(first, second, both_hold):
    with first:
        both_hold.wait()
        with second:
            pass
a, b, barrier = threading.Lock(), threading.Lock(), threading.Barrier(3)
for locks in (a, b), (b, a):
    threading.Thread(target=stuck, args=(*locks, barrier)).start()
barrier.wait()
print("ready", flush=True)
"""


@each_python
def test_python_frames_and_locks(start, tmp_path, python):
    (tmp_path / "crossed.py").write_text(CROSSED)
    target = start(python, "crossed.py", cwd=tmp_path)
    wait_until_asleep(target)
    core = by_gcore(target)
    result = read(core)
    first, second = threads_in(result, "stuck")
    assert (first["wait"]["holder"], second["wait"]["holder"]) == (second["tid"], first["tid"])
    assert all(frame["language"] == "python" and frame["file"].endswith("crossed.py")
               and len(frame["args"]) == 3 for frame in frames_of(result, "stuck"))
    assert "Deadlock" in text_of(core)
    core.unlink()


@needs_kernel_cores
def test_python_arguments_in_the_kernels_core(start, tmp_path):
    target = start("/usr/bin/python3", "-c", NAP, cwd=tmp_path)
    nap, = frames_of(read(by_kernel(target)), "nap")
    assert arguments(nap) == {"n": "99", "who": '"me"'}


@needs_kernel_cores
@each_node
def test_javascript_frames(start, tmp_path, node):
    script = ("function nap() { require('fs').writeSync(1, 'ready\\n');"
              "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0) }; nap()")
    target = start(node, "-e", script, cwd=tmp_path)
    wait_until_asleep(target)
    core = by_kernel(target)
    assert frames_of(read(core), "nap")[0]["language"] == "javascript"
    core.unlink()


@each_writer
def test_files_that_moved(queue, tmp_path, write_core):
    core = write_core(queue())
    (tmp_path / "app").rename(tmp_path / "kept")
    result = read(core)
    assert not {"fetch", "hold"} & {name for t in threads(result) for name in functions(t)}
    assert "libfetch.so was not found (build id " in " ".join(result["notes"])
    check_queue(read(core, "--debug-dir", tmp_path / "kept"))

    inside = tmp_path / "root" / tmp_path.relative_to("/")
    inside.mkdir(parents=True)
    (tmp_path / "kept").rename(inside / "app")
    check_queue(read(core, "--sysroot", tmp_path / "root"))


def test_a_stripped_copy_and_its_debug_file(build, queue, tmp_path):
    core = by_gcore(queue())
    folder = shutil.copytree(tmp_path / "app", tmp_path / "kept")
    shutil.rmtree(tmp_path / "app")
    for name in ("queue", "libfetch.so"):
        tool("objcopy", "--only-keep-debug", name, f"{name}.debug", cwd=folder)
        tool("strip", name, cwd=folder)
    check_queue(read(core, "--debug-dir", folder))


@each_writer
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_build_gives_no_names(build, queue, tmp_path, write_core, build_id):
    flags = [f"-Wl,--build-id={build_id}"]
    core = write_core(queue(flags=flags))
    library = tmp_path / "app/libfetch.so"
    notes = " ".join(read(core)["notes"])
    assert ("no build id for" in notes) == (build_id == "none")
    library.unlink()
    shutil.copy(install(build, tmp_path / "other", *flags, "-O2").with_name(library.name), library)
    result = read(core)
    assert f"{library} is not the build that the core was running" in " ".join(result["notes"])
    assert all("fetch" not in functions(thread) for thread in threads(result))


@needs_kernel_cores
def test_a_cut_core_gives_what_it_holds(queue):
    core = by_kernel(queue())
    whole = {thread["tid"]: functions(thread) for thread in threads(read(core))}
    size, complete = core.stat().st_size, set()
    for length in (size - 200_000, size // 2, size // 20, 100_000):
        os.truncate(core, length)
        shown = run("report", "-f", "json", core)
        result = json.loads(shown.stdout)
        assert "is cut off" in shown.stderr and "is cut off" in result["notes"][0]
        for thread in threads(result):
            named = [name for name in functions(thread) if name]
            assert named == whole[thread["tid"]][:len(named)]
            assert thread["complete"] == (named == whole[thread["tid"]])
            complete.add(thread["complete"])
    assert complete == {True, False}


@needs_kernel_cores
def test_a_core_of_ten_gigabytes(queue):
    """Nearly all of it is a hole in the file."""
    core = by_kernel(queue(10))
    assert core.stat().st_size > 10 << 30
    check_queue(read(core))
    core.unlink()


def test_what_is_no_whole_core_is_explained(queue, tmp_path):
    def refusal(*args, **options):
        return run("report", *args, status=1, **options).stderr

    core = by_gcore(queue())
    assert "is a program or a library" in refusal(tmp_path / "app/queue", core)
    with gzip.open(tmp_path / "core.gz", "wb") as packed:
        packed.write(core.read_bytes()[:100_000])
    assert "must be a plain file" in refusal(tmp_path / "core.gz")
    with subprocess.Popen(["head", "-c", "1000", core], stdout=subprocess.PIPE) as pipe:
        assert "must be a plain file" in refusal("-", stdin=pipe.stdout)
    with open(core, "rb") as file:
        check_queue(json.loads(run("report", "-f", "json", "-", stdin=file).stdout))
    for length in (core.stat().st_size // 2, 100, 20):
        os.truncate(core, length)
        assert "cut off" in refusal(core)
    assert "--sysroot is for" in run("--sysroot", tmp_path, "--", "true", status=2).stderr
    assert "takes a folder" in run("report", "--sysroot", core, core, status=2).stderr
