"""Findings say why: the activity and its question, locks, repeated calls, progress and counts.

Where a test needs most of a line's samples in an activity, the program spends three quarters of
that line's time there or more. Then 100 pauses fall to a half less than once in a million runs."""

import json
import os
import re
import shutil
import signal
import socket
import tempfile
import time
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, TARGETS, children_of, each_python, judges_shares, marked_lines,
                     needs_perf, needs_root, report, run, sample, status_field, threads,
                     wait_for_line, wait_until)

MANY = {"n": 100, "duration": "200ms"}


@pytest.fixture
def c_program(build):
    return build("reasons.c", "-O0", "-g", "-fno-builtin")


@pytest.fixture
def disk():
    """A folder whose syncs take time, which those of a tmpfs do not.
    Ask for it before `start`, so that it outlasts the processes."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.bin"
    path.touch()
    os.truncate(path, 10**9)
    return path


def first(process, *args, **options):
    return sample(process, *args, **MANY, **options)["findings"][0]


def activities(process, **options):
    return [f["activity"] for f in sample(process, **MANY, **options)["findings"]]


def flowing(text):
    return " ".join(text.split())


LIBC = [("allocate", "allocating and freeing memory"), ("format", "formatting text"),
        ("scan", "scanning a string"), ("sort", "sorting"), ("compile", "compiling a regex"),
        ("nibble", "making tiny reads"), ("gulp", "reading"), ("drip", "making tiny writes"),
        ("reopen", "reopening a file"), ("spin", "polling"), ("doze", "sleeping")]


@judges_shares
@pytest.mark.parametrize("mode, activity", LIBC)
def test_c(c_program, start, data, mode, activity):
    assert activity in activities(start(c_program, mode, data))


@judges_shares
@needs_root
@pytest.mark.parametrize("mode, activity", LIBC[:5])
def test_c_without_the_debug_info_of_libc(c_program, start, mode, activity):
    hide = 'mount -t tmpfs none /usr/lib/debug; exec "$@"'
    hidden = ["unshare", "--mount", "sh", "-c", hide, "-"]
    process = start(*hidden, c_program, mode)
    assert activity in activities(process, command=[*hidden, PAUSESAMPLE])


@judges_shares
@pytest.mark.parametrize("mode, activity", [
    ("copy", "copying a container"), ("sort", "sorting"), ("compile", "compiling a regex"),
    ("format", "formatting text"), ("throw", "throwing exceptions"),
    ("temporary", "creating and destroying a Canvas")])
def test_cpp(build, start, mode, activity):
    finding = first(start(build("reasons.cpp", "-O1", "-g"), mode))
    assert finding["activity"] == activity
    assert "?" in finding["question"]


@judges_shares
@pytest.mark.parametrize("mode, activity", [
    ("copy", "copying a container"), ("format", "formatting text")])
def test_rust(build, start, mode, activity):
    assert first(start(build("reasons.rs", "-O", "-g"), mode))["activity"] == activity


@judges_shares
@each_python
def test_python(python, start):
    for mode, activity in [("duplicate", "copying a container"), ("wait", "sleeping in a loop"),
                           ("compile_again", "compiling a regex")]:
        process = start(python, TARGETS / "reasons.py", mode)
        assert sample(process, n=40, duration="80ms")["findings"][0]["activity"] == activity
        process.kill()


@each_python
def test_a_python_lock_counts_and_an_event_does_not(python, start):
    process = start(python, TARGETS / "reasons.py", "share_a_lock")
    wait_until(lambda: "waiting for a lock" in activities(process))
    findings = sample(process, **MANY)["findings"]
    waiting = [f["line"] for f in findings if f["activity"] == "waiting for a lock"]
    assert waiting == marked_lines("reasons.py", "WAITER")


@judges_shares
@pytest.mark.parametrize("timeout, activity", [(0.2, "waiting for the other end"),
                                               (0.002, "polling")])
def test_a_client_that_polls_its_socket(start, timeout, activity):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        process = start("/usr/bin/python3", TARGETS / "reasons.py", "ask", port, timeout)
        with server.accept()[0]:
            finding = first(process)
    assert [finding["line"]] == marked_lines("reasons.py", "CLIENT")
    assert finding["activity"] == activity
    assert activity == "polling" or finding["on"] == [f"tcp 127.0.0.1:{port}"]


def test_a_brief_connection_is_named_while_the_front_process_is_behind(start):
    with socket.create_server(("127.0.0.1", 0), backlog=1000) as server:
        port = server.getsockname()[1]
        process = start("/usr/bin/python3", TARGETS / "reasons.py", "ask_briefly", port)
        sampler = start(PAUSESAMPLE, "-p", process.pid, "-d", 1, "-f", "json", ready=False)
        wait_until(lambda: children_of(sampler.pid))
        sampler.send_signal(signal.SIGSTOP)
        time.sleep(1.2)
        process.kill()
        sampler.send_signal(signal.SIGCONT)
        seen = threads(json.loads(sampler.communicate(timeout=60)[0]))
    assert f"tcp 127.0.0.1:{port}" in [t["wait"]["on"] for t in seen if t["wait"]]


def test_threads_that_sleep_once_are_in_no_loop(start):
    process = start("/usr/bin/python3", TARGETS / "reasons.py", "sleep_once_each")
    assert sample(process, n=30, duration="600ms")["findings"][0]["activity"] == "sleeping"


def test_a_python_type_is_not_the_same_value(start):
    process = start("/usr/bin/python3", TARGETS / "reasons.py", "method_of_many")
    assert re.search(r"Same args +\S*total\(rounds=100000\)", report(process, **MANY))


def test_a_library_call_is_named_through_its_decorator(start):
    process = start("/usr/bin/python3", TARGETS / "reasons.py", "decorated")
    assert wait_for_line(process.stdout) == "loaded"
    text = report(process, **MANY)
    assert "in decorated.join_all" in text and re.search(r"Busy in +(\d+x )?concat\(", text)


def test_plain_computing_has_no_activity(c_program, start):
    finding = first(start(c_program, "once"))
    assert (finding["activity"], finding["question"]) == (None, None)


@judges_shares
def test_sqlite_without_a_transaction(disk, start):
    database = disk / "shop.db"
    rows = start("seq", "-f", "insert into t values(%.0f);", "1e9", ready=False)
    process = start("sqlite3", "-cmd", "create table t(a)", database, stdin=rows.stdout,
                    ready=False)
    wait_until(lambda: database.exists() and database.stat().st_size > 0)
    finding = first(process)
    assert finding["activity"] == "syncing the database's files"
    assert "transaction" in finding["question"]
    assert any(path.startswith(str(database)) for path in finding["on"])
    assert re.search(r"^1\. .*syncing the database", report(process, **MANY), re.M)


@judges_shares
def test_syncing(c_program, disk, start):
    finding = first(start(c_program, "flush", disk / "log"))
    assert (finding["activity"], finding["on"]) == ("syncing to disk", [str(disk / "log")])


def test_calls_are_decoded_and_sizes_do_not_split_a_route(c_program, start, data):
    reader = start(c_program, "nibble", data)
    route = re.compile(rf"system call read on {data}, \d to \d bytes")
    # On a busy machine, a single read can last for a whole report.
    wide = {**os.environ, "COLUMNS": "160"}
    wait_until(lambda: len(route.findall(flowing(report(reader, **MANY, env=wide)))) == 1)
    sleeper = start(c_program, "doze")
    wait_until(lambda: status_field(sleeper.pid, "State") == "S")
    for view in ("findings", "pauses"):
        text = flowing(report(sleeper, "--view", view, "--no-stop"))
        assert "clock_nanosleep for 90.0 s" in text
    resumed = flowing(report(sleeper))
    assert "system call clock_nanosleep" in resumed and "restart_syscall" not in resumed


def test_the_idle_line_names_what_is_awaited(build, start, tmp_path):
    text = flowing(report(start(build("waits.c", "-O1", "-g"), "all", tmp_path / "fifo")))
    assert re.search(r"Idle, not counted: .*in on_fifo, waits.c:\d+ \(read on ", text)


def test_progress_through_a_file(c_program, start, data):
    process = start(c_program, "nibble", data)
    file, = sample(process)["progress"]
    assert (file["path"], file["size"]) == (str(data), 10**9)
    moved = file["last_position"] - file["first_position"]
    assert moved > 0 and file["bytes_per_second"] == pytest.approx(moved / file["seconds"], 0.01)
    assert re.search(rf"Reading {data}: from [\d.]+% to [\d.]+% of 1.0 GB in .*B/s\. At that rate",
                     flowing(report(process)))


@judges_shares
def test_waiters_lead_to_the_sleeping_holder(build, start):
    process = start(build("planted/lock_holder.c", "-O2", "-g"))
    waits, sleeps = marked_lines("planted/lock_holder.c", "BLAME")
    result = sample(process, **MANY)
    holder, waiter = result["findings"][:2]
    assert (holder["line"], holder["activity"]) == (sleeps, "sleeping")
    assert holder["holding"]["locks"] == waiter["on"] == ["cache_lock"]
    assert (waiter["line"], waiter["activity"]) == (waits, "waiting for a lock")
    assert waiter["holders"][0]["line"] == sleeps
    assert holder["speedup"] is None and result["deadlocks"] == []
    assert re.search(rf"Held by thread \d+.* at lock_holder.c:{sleeps} in refresh_entry, waiting "
                     "in clock_nanosleep for 5.0 ms", flowing(report(process, **MANY)))


@judges_shares
def test_a_std_mutex_held_while_computing(build, start):
    process = start(build("reasons.cpp", "-O1", "-g"), "lock")
    wait_until(lambda: "held by" in report(process, "--view", "pauses", n=1, duration="1ms"))
    findings = sample(process, **MANY)["findings"]
    lines = marked_lines("reasons.cpp", "HOLDER")
    assert findings[0]["line"] in lines and findings[0]["holding"]["locks"] == ["index_lock"]
    waiter, = [f for f in findings if f["holders"]]
    assert [waiter["line"]] == marked_lines("reasons.cpp", "WAITER")
    assert waiter["speedup"] is None and findings[0]["thread_share"]["high"] > 0.5
    assert waiter["holders"][0]["line"] in lines and waiter["holders"][0]["tid"] == process.pid


def test_a_holder_is_never_idle(c_program, start):
    finding = first(start(c_program, "hold_while_idle"))
    assert [finding["line"]] == marked_lines("reasons.c", "HOLDER")


def test_deadlock(build, start):
    process = start(build("waits.c", "-O1", "-g"), "deadlock")
    result = sample(process)
    (a, b), = [deadlock["threads"] for deadlock in result["deadlocks"]]
    assert (a["holder"], b["holder"]) == (b["tid"], a["tid"])
    assert {a["lock"], b["lock"]} == {"accounts", "ledger"}
    assert a["function"] == "lock_both" and result["findings"][0]["activity"] == "deadlocked"
    text = report(process)
    assert text.index("Deadlock: 2 threads wait for each other") < text.index("Where the time")
    assert (f"thread {a['tid']} waits for {a['lock']}, held by thread {b['tid']}, "
            f"at waits.c:{a['line']}") in flowing(text)
    assert sample(process, n=1)["deadlocks"] == []


def test_a_thread_that_locks_twice(c_program, start):
    text = report(start(c_program, "relock"))
    assert "waits for journal, held by itself" in text and "faster" not in text


def test_equal_arguments_in_different_calls(c_program, start):
    process = start(c_program, "again")
    repeated = first(process)["repeated"]
    assert (repeated["function"], repeated["arguments"]) == ("price", '(item=7, currency="EUR")')
    assert "Could the result be cached?" in flowing(report(process, **MANY))


@pytest.mark.parametrize("mode", ["once", "by_pointer"])
def test_no_cache_without_proof(c_program, start, mode):
    assert first(start(c_program, mode))["repeated"] is None


@pytest.mark.parametrize("mode, function", [
    ("again", "spin"), ("one_generator", None), ("same_size", None)])
def test_caching_in_python(start, mode, function):
    repeated = first(start(shutil.which("python3"), TARGETS / "reasons.py", mode))["repeated"]
    assert (repeated and repeated["function"]) == function


@needs_perf
def test_real_calls_and_the_time_of_one(c_program, start):
    process = start(c_program, "again")
    result = run("-n", 50, "-d", "200ms", "-p", process.pid, "--count", "price", "-f", "json",
                 status=None)
    if "breakpoint" in result.stderr and result.returncode:
        pytest.skip(result.stderr)
    call, = json.loads(result.stdout)["calls"]
    assert (call["function"], call["whole_run"]) == ("price", False)
    assert call["count"] > 0 and call["cost_seconds"] > 0
    text = flowing(report(process, "--count", "price"))
    assert re.search(r"price: \d+ calls? in a window of .* Counting cost", text)
    if call["count"] >= 10:  # it does nothing else, so a call is the window over the count
        each = call["seconds"] / call["count"]
        assert call["seconds_per_call"]["high"] == pytest.approx(each, rel=0.15)
