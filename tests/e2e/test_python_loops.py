"""Python's loops, their sizes, and its locks, against programs that know their own counters."""

import json
import subprocess

import pytest

from harness import (ROOT, TARGETS, arguments, each_python, functions, marked_lines, needs_perf,
                     sample, threads, threads_in, wait_until)

SOURCE = "python/loops.py"
SCRIPT = TARGETS / SOURCE
N = 700


def frame_in(thread, function):
    return next(frame for frame in thread["frames"] if frame["function"] == function)


def counters(loop):
    return loop["iterations"] or 0, loop["pass"] or 0


def told_and_found(thread, callee):
    """The counters that `callee` was given, and the innermost loop around that call."""
    own = [frame for frame in thread["frames"] if frame["file"] == str(SCRIPT)]
    assert own[0]["function"] == callee
    told = arguments(own[0])
    return (int(told["size"]), int(told["count"])), own[1]["loops"][-1]


@pytest.fixture(scope="module")
def bytecode_reader(tmp_path_factory):
    library = tmp_path_factory.mktemp("bytecode") / "bytecode.so"
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True)
    subprocess.run(["gcc", "-shared", "-fPIC", "-Iinclude", "-Isrc", TARGETS / "python/bytecode.c",
                    *ROOT.glob("src/runtime/python/bytecode/*.c"), "src/runtime/python/lines.c",
                    "src/base/cursor.c", *glib.split(), "-o", library], cwd=ROOT, check=True)
    return library


@each_python
def test_loops_are_those_of_the_syntax_tree(python, bytecode_reader):
    counts = json.loads(subprocess.check_output(
        [python, TARGETS / "python/bytecode.py", bytecode_reader, "20"]))
    assert counts["loop"] > 50 and "wrong code" not in counts
    # The compiler gives some different statements the same code.
    assert sum(n for what, n in counts.items() if "wrong" in what) <= counts["loop"] / 30, counts


@each_python
@pytest.mark.parametrize("mode", ["sizes", "traced"])
def test_sizes_and_passes(python, mode, start):
    seen = threads_in(sample(start(python, SCRIPT, mode), n=2, duration="20ms"), "rest")
    last = {thread["tid"]: thread for thread in seen}
    assert len(last) == 31
    for thread in last.values():
        told, loop = told_and_found(thread, "rest")
        if mode == "traced" and not loop["iterations"] and "<" in "".join(functions(thread)):
            continue  # before 3.11, a tracer keeps a comprehension's iterator among the locals
        kind = "go_through" in functions(thread) and arguments(frame_in(thread, "go_through"))
        assert counters(loop) == told, (kind, functions(thread))
        assert loop["at_least"] == (told[0] == N - 5)


@each_python
def test_a_nest_without_values(python, start):
    result = sample(start(python, SCRIPT, "sizes"), "--no-args", n=1, duration="10ms")
    forever, outer, short, inner = frame_in(threads_in(result, "twice")[0], "twice")["loops"]
    assert forever["endless"] and not outer["endless"]
    assert [outer["line"]] == marked_lines(SOURCE, "OUTER")
    assert [outer["last_line"]] == marked_lines(SOURCE, "LAST")
    assert [(loop["iterations"], loop["again"]) for loop in (outer, short, inner)] == [
        (N, False), (2, False), (N, True)]


@each_python
def test_a_busy_thread_never_shows_a_stale_iterator(python, start):
    result = sample(start(python, SCRIPT, "busy"), n=300, duration="300ms")
    checked = 0
    for thread in threads_in(result, "churn"):
        churn = frame_in(thread, "churn")
        for loop in churn["loops"]:
            if loop["iterations"] and not loop["at_least"]:
                assert loop["iterations"] == int(arguments(churn)["size"])
                checked += 1
            if loop["pass"] and "step" in functions(thread):
                told = arguments(frame_in(thread, "step"))["count"]
                assert told is None or loop["pass"] == int(told)
    assert checked > 0


@needs_perf
def test_what_is_read_without_a_stop_has_loops_but_no_sizes(start):
    result = sample(start("/usr/bin/python3", SCRIPT, "busy"), "--no-stop", n=50, duration="100ms")
    loops = [loop for thread in threads(result) for frame in thread["frames"]
             if frame["language"] == "python" and frame["guessed"] for loop in frame["loops"]]
    assert loops and {counters(loop) for loop in loops} == {(0, 0)}


@each_python
def test_operations_that_go_through_their_input(python, start):
    target, sized = start(python, SCRIPT, "scans"), set()

    def all_were_seen():
        for thread in threads_in(sample(target, n=100, duration="200ms"), "scan"):
            told = arguments(frame_in(thread, "scan"))
            for loop in (loop for frame in thread["frames"] for loop in frame["loops"]
                         if frame["language"] == "python" and loop["scan"]):
                assert f'"{loop["scan"]}"' == told["kind"]
                assert loop["iterations"] in (None, int(told["size"]))
                sized.update([loop["scan"]] if loop["iterations"] else [])
        return len(sized) == 9

    wait_until(all_were_seen)


@each_python
def test_waiters_name_the_holder_of_their_lock(python, start):
    target = start(python, SCRIPT, "locks")
    seen = {}

    def all_wait():
        for thread in threads(sample(target, n=1, duration="10ms")):
            for role in {"hold", "enter", "take", "lend", "idle"} & set(functions(thread)):
                name = arguments(frame_in(thread, role))["name"]
                seen[thread["tid"]] = role, name, thread["wait"]
        return sum(bool(wait and wait["on"] != "the GIL") for *_, wait in seen.values()) == 12

    wait_until(all_wait)
    holders = {name: tid for tid, (role, name, _) in seen.items() if role == "hold"}
    for role, name, wait in seen.values():
        assert wait["holder"] == (None if role == "hold" else holders.get(name)), (role, name)


@each_python
def test_a_deadlock_is_found_unless_a_wait_times_out(python, start):
    target = start(python, SCRIPT, "deadlocks")
    result = {}

    def all_wait():
        result.update(sample(target, n=3, duration="30ms"))
        return sum(bool(t["wait"] and t["wait"]["holder"]) for t in threads(result)) == 3 * 3

    wait_until(all_wait)
    stuck = {thread["tid"] for thread in threads_in(result, "cross")
             if arguments(frame_in(thread, "cross"))["name"] == '"for ever"'}
    assert [{t["tid"] for t in cycle["threads"]} for cycle in result["deadlocks"]] == [stuck]
