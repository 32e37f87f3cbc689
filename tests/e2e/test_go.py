"""Go programs, as they are built by default and stripped."""

import json
import re
import shutil
import socket
import threading
from collections import Counter

import pytest

from harness import (functions, judges_shares, marked_lines, report, run, sample, threads,
                     threads_in, top_line, words_of)
from runtimes import each_go, go_build, places, without_perf

STRIPPED = ("-ldflags=-s -w", "-buildmode=pie")
each_build = pytest.mark.parametrize("flags", [(), STRIPPED], ids=["default", "stripped"])


def line(mark, source="modes.go"):
    number, = marked_lines(f"go/{source}", mark)
    return number


def tasks(result):
    return [task for pause in result["pauses"] for task in pause.get("tasks", [])]


@each_go
@each_build
def test_names_lines_inlining_and_loops(go, flags, built, start):
    """The inlined call holds over half of the time, so 60 pauses miss it once in 10^18."""
    target = start(go_build(built, go, "modes.go", *flags), "nested")
    result = sample(target, n=60, duration="600ms")
    inlined = threads_in(result, "main.matches")[0]
    assert inlined["complete"] and inlined["frames"][0]["inlined"]
    assert places(inlined, "go")[:3] == [("main.matches", line("inlined")),
                                         ("main.contains", line("inner loop") + 1),
                                         ("main.dedupe", line("nested"))]
    assert functions(inlined)[3:] == ["main.main", "runtime.main", "runtime.goexit"]
    finding, = [found for found in result["findings"] if found["confidence"] == "sure"]
    assert [loop["line"] for loop in finding["loops"]][-2:] == [line("outer loop"),
                                                                line("inner loop")]
    assert "-g" not in report(target).split()


@each_go
@each_build
def test_goroutines_are_as_in_the_runtimes_own_dump(go, flags, built, start, tmp_path):
    target = start(go_build(built, go, "modes.go", *flags), "blocked", tmp_path / "dump")
    ours = Counter()
    for task in sample(target, n=2)["pauses"][-1]["tasks"]:
        ours[tuple(place for place in places(task, "go")
                   if not re.match(r"runtime\.|main\.block\.", place[0]))] += task["count"]
    theirs = Counter(
        tuple((function, int(number))
              for function, number in
              re.findall(r"^(?!created)(\S+)\(.*\)\n\t.*:(\d+)", text, re.M))
        for text in (tmp_path / "dump").read_text().split("\n\n")[1:])
    assert theirs.total() == 7 and not theirs - ours


@each_go
def test_each_wait_has_its_reason(go, built, start, tmp_path):
    target = start(go_build(built, go, "modes.go"), "blocked", tmp_path / "dump")
    reasons = {number: task["wait"]["on"] for task in tasks(sample(target, n=2))
               for function, number in places(task, "go") if function.startswith("main.")}
    marks = ["receives", "sends", "locks", "naps", "accepts"]
    assert [reasons[line(mark)] for mark in marks] == [
        "a channel, to receive", "a channel, to send", "a mutex", "a sleep", "the network"]


@each_go
def test_a_hundred_thousand_goroutines_are_one_group(go, built, start):
    target = start(go_build(built, go, "modes.go"), "crowd", 100_000)
    result = sample(target, n=5, duration="1s")
    assert [task["count"] for task in result["pauses"][0]["tasks"]
            if "main.receive" in functions(task)] == [100_000]
    assert len(tasks(result)) < 50


@each_go
def test_an_idle_server_has_no_finding(go, built, start):
    result = sample(start(go_build(built, go, "modes.go"), "server"))
    assert not result["findings"]
    assert all(thread["complete"] for thread in threads(result) if thread["state"] == "idle")


@each_go
@judges_shares
def test_a_client_waits_at_its_own_line(go, built, start, listener):
    def ignore_requests():
        held.append(listener.accept()[0])

    held = []
    server = threading.Thread(target=ignore_requests)
    server.start()
    target = start(go_build(built, go, "modes.go"), "client",
                   f"http://127.0.0.1:{listener.getsockname()[1]}/")
    server.join()
    with held[0]:
        assert held[0].recv(3, socket.MSG_WAITALL) == b"GET"
        assert top_line(sample(target)) == line("fetches")


@each_go
@judges_shares
def test_a_mutex_and_the_sleep_under_it(go, built, start):
    result = sample(start(go_build(built, go, "modes.go"), "mutex"), n=20)
    assert [found["line"] for found in result["findings"][:2]] == [line("holds"), line("queues")]


@each_go
@judges_shares
def test_garbage_collection_names_the_line_that_allocates(go, built, start):
    """Each is on over 15% of the pauses, so 200 miss one less often than 1 in 10^10."""
    target = start(go_build(built, go, "modes.go"), "garbage")
    result = sample(target, n=200, duration="2s")
    assert top_line(result) == line("allocates")
    collecting, = [found for found in result["findings"]
                   if found["function"] == "garbage collection"]
    assert collecting["allocators"][0]["line"] == line("allocates")


@each_go
@pytest.mark.parametrize("calls_back", [False, True], ids=["C", "C and back"])
@pytest.mark.parametrize("stops", [False, True], ids=["as it comes", "in a stop"])
def test_the_stack_crosses_cgo(go, calls_back, stops, built, build, start):
    target = start(go_build(built, go, "mixed"), *["back"] * calls_back)
    result = sample(target, **without_perf(build) if stops else {})
    thread = max(threads_in(result, "spin"), key=lambda thread: len(thread["frames"]))
    own = [name for name in functions(thread)
           if name in ("main.back", "spin", "in_c", "main.cross", "main.main")]
    assert own == [*["main.back"] * calls_back, "spin", "in_c", "main.cross", "main.main"]
    assert thread["complete"] and ("main.cross", line("crosses", "mixed/main.go")) in places(
        thread, "go")
    assert not stops or not any(frame["guessed"] for frame in thread["frames"])


@each_go
@judges_shares
def test_a_slow_init_is_an_import(go, built, tmp_path):
    run("-f", "json", "-o", tmp_path / "out", "--", go_build(built, go, "startup", *STRIPPED))
    result = json.loads((tmp_path / "out").read_text())
    assert result["imports"][0]["module"] == "example.com/startup/tables"
    assert result["findings"][0]["file"].endswith("tables/tables.go")


def test_an_unknown_version_is_said_plainly(built, start, tmp_path):
    program = tmp_path / "future"
    shutil.copy(go_build(built, "go", "modes.go"), program)
    data = program.read_bytes()
    version = data.index(b"go1.", data.index(b"\xff Go buildinf:"))
    program.write_bytes(data[:version] + b"go1.99" + data[version + 6:])
    target = start(program, "nested")
    assert "This was built with Go 1.99, so only native frames" in words_of(report(target))
    assert {frame["language"] for thread in threads(sample(target))
            for frame in thread["frames"]} == {"native"}
