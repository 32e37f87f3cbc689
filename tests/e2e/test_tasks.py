"""asyncio's suspended tasks, and calls that stall its loop."""

import json
import subprocess

import pytest

from harness import (TARGETS, each_python, functions, judges_shares, marked_lines, report, run,
                     sample, threads, top_line, wait_until_asleep, words_of)

SCRIPT = "waiting/tasks.py"


def own_frames(task):
    return [frame["function"] for frame in task["frames"] if frame["mine"]]


def tasks_of(result):
    return [task for pause in result["pauses"] for task in pause["tasks"]]


@judges_shares
@each_python
def test_awaits_in_a_loop_go_one_at_a_time(start, python, slow_server):
    """The task is suspended 99% of the time: 9 of 40 pauses elsewhere have a chance of 1e-9."""
    target = start(python, TARGETS / SCRIPT, "serial", slow_server.port)
    result = sample(target, n=40, duration="500ms")
    finding = result["findings"][0]
    assert [finding["line"]] == marked_lines(SCRIPT, "SERIAL")
    assert finding["activity"] == "awaiting one at a time" and finding["tasks"]["serial"]
    assert finding["peer"]["pid"] == slow_server.pid
    for task in tasks_of(result):
        ask, serial = [frame for frame in task["frames"] if frame["mine"]]
        number, = ask["args"]
        assert number["late"] and int(number["value"]) + 1 == serial["loops"][0]["pass"]


@each_python
@pytest.mark.parametrize("mode, count, chain", [
    ("together", 7, ["ask", "together"]),
    ("nested", 1, ["ask", "answers", "through_generator", "nested"]),
    ("grouped", 1, ["ask", "grouped"])])
def test_a_task_that_awaits_others_is_their_caller(start, python, slow_server, mode, count, chain):
    if mode == "grouped" and subprocess.run([python, "-c", "from asyncio import TaskGroup"],
                                            stderr=subprocess.DEVNULL).returncode:
        pytest.skip("no TaskGroup")
    target = start(python, TARGETS / SCRIPT, mode, slow_server.port)
    wait_until_asleep(target)
    result = sample(target)
    assert [(t["count"], own_frames(t)) for t in tasks_of(result)] == [(count, chain)] * 10
    finding, = result["findings"]
    assert [finding["line"]] == marked_lines(SCRIPT, "REPLY")
    assert (finding["tasks"]["awaiting"], finding["tasks"]["serial"]) == (count, False)


@each_python
def test_ten_thousand_idle_tasks_are_one_group_and_no_finding(start, python):
    target = start(python, TARGETS / SCRIPT, "idle")
    wait_until_asleep(target)
    result = sample(target)
    assert result["findings"] == [] and len(threads(result)) == 10
    asleep = [p for p in result["pauses"] if p["threads"][0]["state"] == "idle"]
    assert asleep and all(p["threads"][0]["stopped_us"] == 0 for p in asleep)
    assert {(t["count"], own_frames(t)[0], t["state"]) for t in tasks_of(result)} == {
        (10000, "consume", "idle"), (1, "heartbeat", "idle"), (1, "idle", "idle")}
    assert "10000 tasks in consume" in words_of(report(target))


@each_python
def test_a_blocking_call_is_named_with_the_tasks_behind_it(start, python):
    target = start(python, TARGETS / SCRIPT, "blocking")
    wait_until_asleep(target)
    result = sample(target)
    finding, = result["findings"]
    assert [finding["line"]] == marked_lines(SCRIPT, "BLOCKS")
    assert (finding["activity"], finding["tasks"]["ready"]) == ("blocking the event loop", 5)
    assert all("blocking" in functions(t) and t["ready_tasks"] == 5 for t in threads(result))


def test_tasks_are_saved_and_shown_everywhere(start, slow_server, tmp_path):
    target = start("/usr/bin/python3", TARGETS / SCRIPT, "together", slow_server.port)
    wait_until_asleep(target)
    live = sample(target, "-s", tmp_path / "run")
    assert json.loads(run("report", "-f", "json", tmp_path / "run").stdout) == live
    private = json.loads(run("report", "-f", "json", "--no-args", tmp_path / "run").stdout)
    assert top_line(private) == top_line(live)
    assert "7 tasks of thread" in run("report", "--view", "pause=1", tmp_path / "run").stdout
    assert "Up to 7 tasks wait here" in run("report", "-f", "html", tmp_path / "run").stdout
    assert ";ask" in run("report", "-f", "folded", tmp_path / "run").stdout
