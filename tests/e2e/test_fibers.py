"""The stacks of fibers and greenlets are whole, and damaged ones still say that they are not."""

import pytest

from harness import IS_ARM, TARGETS, functions, needs_perf, sample, threads_in

METHODS = [(), pytest.param(("--no-stop",), marks=needs_perf, id="no-stop")]


def stacks_in(function, process, *options):
    return threads_in(sample(process, *options, n=5, duration="50ms"), function)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("level, words", [
    ("-O0", "makecontext heap spin"), ("-O0", "makecontext heap sleep"),
    ("-O2", "makecontext mapped spin thread"), ("-O2 -static", "makecontext mapped sleep"),
    ("-O2", "null heap spin"), ("-O0", "null mapped sleep thread"),
    ("-O2", "finish mapped spin"), ("-O2", "call mapped spin"), ("-O0", "call heap spin thread"),
])
def test_hand_made_stack_is_whole(build, start, level, words, options):
    if IS_ARM and options and "mapped spin" in words:
        pytest.skip("perf's copy stops a few words short of an unreadable page")
    process = start(build("fibers.c", "-g", "-w", *level.split()), *words.split())
    for thread in stacks_in("work", process, *options):
        assert thread["complete"], thread["cut"]
        names = functions(thread)
        assert names[names.index("work"):] == ["work", "task"] + ["call_on"] * ("call" in words)


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize("words", [
    "makecontext heap zero", "makecontext mapped junk", "null mapped zero", "call mapped zero",
    "none heap wipe", "none heap wipe thread",
])
def test_damage_is_no_beginning(build, start, words, options):
    process = start(build("fibers.c", "-g", "-w", "-O0"), *words.split())
    for thread in stacks_in("work", process, *options):
        assert "damaged" in thread["cut"]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_boost_fiber(build, start, level):
    process = start(build("fibers_boost.cpp", "-g", level, "-lboost_context"))
    for thread in stacks_in("work", process):
        assert thread["complete"], thread["cut"]
        assert "fiber_entry" in functions(thread)[-1]


@pytest.mark.parametrize("mode, outermost", [
    ("gevent", "gevent_task"), ("fresh", "spin"), ("3", "task"), ("7", "task"),
    ("main", "<module>"),
])
def test_greenlet(start, mode, outermost):
    for thread in stacks_in("spin", start("/usr/bin/python3", TARGETS / "greenlets.py", mode)):
        assert thread["complete"], thread["cut"]
        assert [f["function"] for f in thread["frames"]
                if f["language"] == "python"][-1] == outermost
        assert functions(thread)[-1].endswith("g_initialstub") == (mode != "main")
