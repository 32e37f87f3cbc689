"""The GIL, and deadlocks."""

import subprocess

import pytest

from harness import (TARGETS, each_python, judges_shares, marked_lines, report, sample, threads,
                     wait_until_asleep, words_of)

GIL = "waiting/gil.py"


@judges_shares
@each_python
def test_waits_for_the_gil_are_charged_to_its_holder(start, python):
    """The holder is on nine pauses in ten; that it is on under half of 40 has a chance of 1e-10."""
    if subprocess.run([python, "-c", "import sys; sys.exit('t' in sys.abiflags)"]).returncode:
        pytest.skip("no GIL")
    target = start(python, TARGETS / GIL, "busy")
    finding, *others = sample(target, n=40, duration="1s")["findings"]
    assert [other for other in others if other["confidence"] == "sure"] == []
    assert [finding["line"]] == marked_lines(GIL, "HOLDS")
    assert finding["holding"] == {"locks": ["the GIL"], "waiters": 2}


@judges_shares
def test_gil_counts_only_the_holder(start):
    """As above."""
    target = start("/usr/bin/python3", TARGETS / GIL, "busy")
    result = sample(target, "--gil", n=40, duration="1s")
    assert all(t["holds_gil"] or t["state"] == "waiting" for t in threads(result))
    assert [result["findings"][0]["line"]] == marked_lines(GIL, "HOLDS")
    assert "Holding the GIL, while up to 2 other threads waited" in words_of(report(target, n=40))


def test_gil_without_one_says_so(build, start):
    target = start(build("waiting/pages.c", "-g"), "naps")
    assert "No thread was seen holding a GIL" in report(target, "--gil")


def stuck_lines(deadlocks):
    return sorted({thread["line"] for deadlock in deadlocks for thread in deadlock["threads"]})


def test_a_cycle_of_write_locks_is_a_deadlock(build, start):
    target = start(build("waiting/locks.c", "-g"), "writers")
    wait_until_asleep(target)
    result = sample(target)
    a, b = result["deadlocks"][0]["threads"]
    assert (a["holder"], b["holder"]) == (b["tid"], a["tid"])
    assert stuck_lines(result["deadlocks"]) == marked_lines("waiting/locks.c", "STUCK")
    assert result["suspected_deadlocks"] == []


@pytest.mark.parametrize("source, mode", [
    ("waiting/locks.c", "readers"), ("waiting/locks.rs", ""), (GIL, "deadlock")])
def test_without_owners_it_looks_like_a_deadlock(build, start, source, mode):
    command = ["/usr/bin/python3", TARGETS / source] if source == GIL else [build(source, "-g")]
    target = start(*command, mode)
    wait_until_asleep(target)
    result = sample(target)
    assert result["deadlocks"] == [] and len(result["suspected_deadlocks"][0]["threads"]) == 2
    assert stuck_lines(result["suspected_deadlocks"]) == marked_lines(source, "STUCK")
    text = words_of(report(target))
    assert "looks like a deadlock" in text and "no timeout, no wake-ups and no CPU time" in text
    assert "outside the lock" not in text and "faster" not in text


def test_a_lock_that_is_held_for_long_is_none(build, start):
    target = start(build("waiting/locks.c", "-g"), "long")
    wait_until_asleep(target)
    text = report(target)
    assert "waiting for a lock" in text and "deadlock" not in text.lower()
