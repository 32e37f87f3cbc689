"""`report` on the dumps of Java, Go and Python, made by their own tools."""

import os
import resource
import subprocess
from pathlib import Path

import pytest

from dumps import check_as_people_have_it, names_and_lines, own_frames, read, tool
from harness import (TARGETS, arguments, frames_of, functions, marked_lines, python_parameter,
                     threads, threads_in, wait_for_line, wait_until)
from runtimes import each_go, each_java, go_build, java_build

SCRIPT = "python/dumped.py"


def by_name(pause):
    return {thread["name"]: thread for thread in pause["threads"]}


def deadlocked(result):
    return [sorted(thread["name"] for thread in cycle["threads"]) for cycle in result["deadlocks"]]


def without_cores():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@each_java
def test_java(built, start, tmp_path, java):
    target = start(java, "-cp", java_build(built, java, "Dumped.java"), "Dumped")
    tools = Path(java).resolve().parent
    plain, full, by_jcmd = (subprocess.check_output(command, text=True) for command in (
        [tools / "jstack", str(target.pid)], [tools / "jstack", "-l", str(target.pid)],
        [tools / "jcmd", str(target.pid), "Thread.print", "-l"]))
    result = read(tmp_path, plain + full * 2 + by_jcmd * 2)
    assert len(result["pauses"]) == 5
    for pause in result["pauses"]:
        named = by_name(pause)
        assert named["holder"]["state"] == "running"
        assert named['blocked "one"']["wait"]["holder"] == named["holder"]["tid"]
        assert named["stuck-left"]["wait"]["holder"] == named["stuck-right"]["tid"]
        assert {named[name]["state"] for name in (
            "waiter", "acceptor", "pool-1-thread-1", "Reference Handler", "Finalizer")} == {"idle"}
    assert named["patient-left"]["wait"]["holder"] == named["patient-right"]["tid"]
    assert deadlocked(result) == [["stuck-left", "stuck-right"]]
    assert deadlocked(read(tmp_path, plain)) == deadlocked(result)
    assert {(finding["function"], finding["file"]) for finding in result["findings"]} == {
        (f"Dumped.{name}", "Dumped.java") for name in ("hold", "enter", "lockBoth")}
    assert {frame["line"] for frame in frames_of(result, "Dumped.hold")} == {
        *marked_lines("java/Dumped.java", "holds")}
    assert all(frame["language"] == "java" and (frame["function"].startswith("Dumped")
                                                or not frame["mine"])
               for thread in threads(result) for frame in thread["frames"])
    check_as_people_have_it(tmp_path, full)


JAVA_8 = '''Full thread dump Java HotSpot(TM) 64-Bit Server VM (25.201-b09 mixed mode):
"http-1" #12 prio=5 tid=0x00007f01 nid=0x10 runnable [0x00007f02]
   java.lang.Thread.State: RUNNABLE
\tat java.net.SocketInputStream.socketRead0(Native Method)
\tat org.postgresql.jdbc.PgStatement.execute(PgStatement.java:365)
\tat shop.db.Orders.load(Orders.java:31)
\tat shop.db.Orders$$Lambda$7/1831932724.run(Unknown Source)
"listener" #13 prio=5 tid=0x00007f03 nid=0x11 runnable [0x00007f04]
   java.lang.Thread.State: RUNNABLE
\tat sun.nio.ch.EPollArrayWrapper.epollWait(Native Method)
JNI global references: 5
java.lang.IllegalStateException: in the same log
\tat shop.Other.fail(Other.java:3)
'''


def test_java_waiting_for_its_database_is_not_idle(tmp_path):
    result = read(tmp_path, JAVA_8 * 5)
    first, = result["findings"]
    assert (first["file"], first["line"], first["seen"]) == ("shop/db/Orders.java", 31, 5)
    assert functions(by_name(result["pauses"][0])["listener"]) == [
        "sun.nio.ch.EPollArrayWrapper.epollWait"]
    assert frames_of(result, "shop.db.Orders$$Lambda$7.run")


def test_a_dump_that_is_cut_off_names_the_line(tmp_path):
    result = read(tmp_path, JAVA_8[:JAVA_8.index("load(")])
    assert not threads(result)[0]["complete"] and "Line 6 of" in " ".join(result["notes"])


@each_go
@pytest.mark.parametrize("how, traceback", [
    ("stack", "single"), ("pprof", "single"), ("panic", "all"), ("quit", "system")])
def test_go(built, tmp_path, go, how, traceback):
    text = subprocess.run([go_build(built, go, "dumped.go"), how], capture_output=True, text=True,
                          env={**os.environ, "GOTRACEBACK": traceback}).stderr
    survives = how in ("stack", "pprof")
    result = read(tmp_path, text * (1 if survives else 3))
    assert len(result["pauses"]) == 3
    for name, count, state in ("receive", 3, "idle"), ("lock", 1, "waiting"), ("nap", 1, "idle"):
        seen = threads_in(result, f"main.{name}")
        assert [thread["state"] for thread in seen] == [state] * count * 3
        assert len({thread["tid"] for thread in seen}) == count
    assert all(frame["function"].startswith("main.") and frame["language"] == "go"
               for thread in threads(result) for frame in own_frames(thread))
    assert [frames_of(result, "main.lock")[0]["line"]] == marked_lines("go/dumped.go", "locks")
    if survives:  # the goroutine that wrote the dumps is no finding
        assert {finding["function"] for finding in result["findings"]} == {"main.spin", "main.lock"}
    check_as_people_have_it(tmp_path, text)


def test_goroutines_whose_stacks_go_left_out_are_mentioned(tmp_path):
    result = read(tmp_path, "SIGQUIT: quit\ngoroutine 1 [sleep]:\nmain.main()\n\t/a.go:3 +0x1\n"
                  "goroutine 7 [running]:\n\tgoroutine running on other thread; stack unavailable\n"
                  "goroutine 8 [select]:\nmain.f(...)\n\t/a.go:9\n")
    assert len(result["pauses"]) == 1 and "debug=2" in " ".join(result["notes"])


@pytest.mark.parametrize("options", [[], ["--locals"], ["--native"], ["--full-filenames"]])
def test_py_spy(start, tmp_path, options):
    command = [tool("py-spy"), "dump", *options, "-p"]
    target = start("/usr/bin/python3", TARGETS / SCRIPT, "others")
    if subprocess.run([*command, str(target.pid)], capture_output=True).returncode != 0:
        pytest.skip("py-spy cannot read this Python")

    def dump_at_work():
        text = subprocess.run([*command, str(target.pid)], capture_output=True, text=True).stdout
        return "spin (" in text and "begin (" not in text and '(idle): "pool"' in text and text

    text = wait_until(dump_at_work)
    result = read(tmp_path, text * 3)
    assert [len(pause["threads"]) for pause in result["pauses"]] == [2, 2, 2]
    assert [finding["function"] for finding in result["findings"]] == ["spin"]
    pool = by_name(result["pauses"][0])["pool"]
    assert pool["state"] == "idle" and not own_frames(pool)
    frame = frames_of(result, "spin")[0]
    assert frame["language"] == "python" and f"dumped.py:{frame['line']})" in text
    assert arguments(frame).get("table") == ('"orders"' if "--locals" in options else None)
    check_as_people_have_it(tmp_path, text)


@pytest.mark.parametrize("python", ["/usr/bin/python3", *map(python_parameter, ["3.8", "3.14"])])
@pytest.mark.parametrize("how", ["call", "crash"])
def test_faulthandler(tmp_path, python, how):
    text = subprocess.run([python, TARGETS / SCRIPT, how], capture_output=True, text=True,
                          preexec_fn=without_cores).stderr
    result = read(tmp_path, text * (3 if how == "crash" else 1))
    assert [[thread["state"] for thread in pause["threads"]] for pause in result["pauses"]] == [
        ["idle", "running"]] * 3
    assert functions(threads(result)[1]) == ["begin", "spin", "<module>"]
    assert names_and_lines(threads(result)[1])[1] == ("spin", *marked_lines(SCRIPT, "spins"))
    check_as_people_have_it(tmp_path, text)


def test_faulthandler_on_a_timer(start, tmp_path):
    """It reads frames while they change, so only the number of dumps is certain."""
    target = start("/usr/bin/python3", TARGETS / SCRIPT, "timer", stderr=subprocess.PIPE)
    lines = []
    while sum(line.startswith("Timeout") for line in lines) < 6:
        lines.append(wait_for_line(target.stderr))
    assert len(read(tmp_path, "\n".join(lines))["pauses"]) == 5


def test_faulthandlers_dumps_are_apart_when_a_thread_is_new(tmp_path):
    main = 'Thread 0x01 (most recent call first):\n  File "/caf\\xe9.py", line 3 in <module>\n'
    new = 'Thread 0x02 (most recent call first):\n  File "/a.py", line 9 in work\n'
    result = read(tmp_path, main + new + main)
    assert [len(pause["threads"]) for pause in result["pauses"]] == [1, 2]
    assert frames_of(result, "<module>")[0]["file"] == "/café.py"
