"""The loops of native frames, against programs that know their own lines and passes."""

import gzip
import json
import re

import pytest

from harness import arguments, frames_of, marked_lines, run, sample, threads, wait_until

COUNT, ROWS = 1003, 37
BUILDS = [(cc, level) for cc in ("gcc", "clang") for level in ("-O0", "-O2", "-O3")]
SIZES = {"upward": COUNT, "downward": COUNT, "cursor": COUNT, "leaf": COUNT, "vectors": COUNT,
         "row": COUNT, "nested": ROWS, "cases": COUNT, "meddled": (COUNT + 1) // 2}


def sample_until_in_loops(process, names, *args):
    """A thread that is kept off its CPU may spend a whole run between two loops."""
    result = {"pauses": []}

    def seen_enough():
        result["pauses"] += sample(process, *args, n=100)["pauses"]
        return set(names) <= {frame["function"] for thread in threads(result)
                              for frame in thread["frames"] if frame["loops"]}

    wait_until(seen_enough)
    return result


def loops_of(result, function):
    loops = [frame["loops"] for frame in frames_of(result, function) if frame["loops"]]
    assert loops, f"no pause saw {function} in a loop"
    assert {len(nest) for nest in loops} == {1}, function
    return [nest[0] for nest in loops]


def check_lines(result, source, function):
    mark = function.split("::")[-1]
    lines = (*marked_lines(source, mark), *marked_lines(source, f"{mark}_last"))
    assert {(loop["line"], loop["last_line"]) for loop in loops_of(result, function)} == {lines}


def check_sizes(result, function, size):
    for loop in loops_of(result, function):
        assert (loop["pass"] or 0) <= size and not loop["endless"], function
        if loop["at_least"]:
            assert loop["iterations"] <= size, function
        else:
            assert loop["iterations"] in (None, size), function


def noted_pass(frame):
    """None unless it was copied in the pause."""
    truth = next(arg for arg in frame["args"] if arg["name"] == "truth")
    found = not truth["late"] and re.search(r"pass ?[=:] ?(\d+)", truth["value"] or "")
    return int(found[1]) if found else None


@pytest.mark.parametrize("cc, level", BUILDS)
def test_lines_sizes_and_passes(build, start, cc, level):
    result = sample_until_in_loops(start(build("loops.c", level, "-g", cc=cc)), SIZES)
    for function, size in SIZES.items():
        check_lines(result, "loops.c", function)
        check_sizes(result, function, size)
    for function in ("upward", "downward", "row", "cases"):
        assert all(loop["iterations"] == COUNT for loop in loops_of(result, function)), function
    compared = 0
    for frame in frames_of(result, *(SIZES.keys() - {"vectors", "nested"})):
        noted, found = noted_pass(frame), frame["loops"] and frame["loops"][0]["pass"]
        if noted is not None and found:
            assert found in (noted, noted + 1), frame  # it may be about to note it
            compared += 1
    assert compared
    for thread in threads(result):
        for inner, outer in zip(thread["frames"], thread["frames"][1:]):
            if (inner["function"], outer["function"]) == ("work", "upward"):
                value = arguments(inner)["value"]
                assert value is None or outer["loops"][0]["pass"] in (None, int(value) + 1)


@pytest.mark.parametrize("flags", [("-O2",), ("-O2", "-fno-pie", "-no-pie"), ("-O0",),
                                   ("-O0", "-fno-pie", "-no-pie")])
def test_switch_and_cold_part(build, start, flags):
    result = sample(start(build("loops.c", "-g", *flags), "hold"))
    check_lines(result, "loops.c", "cases")
    counts = {(loop["pass"], loop["iterations"]) for loop in loops_of(result, "cases")}
    assert counts == {(3, COUNT)}
    check_lines(result, "loops.c", "repeat")
    assert all(loop["endless"] for loop in loops_of(result, "repeat"))


def test_stripped_program_has_loops_and_only_bounds(build, start):
    result = sample(start(build("loops.c", "-O2", "-s")), "--no-args")
    loops = [loop for thread in threads(result) for frame in thread["frames"]
             for loop in frame["loops"] if frame["module"].endswith("/loops")]
    assert any(loop["endless"] for loop in loops)
    assert any(loop["iterations"] == COUNT for loop in loops)
    assert all(loop["at_least"] and loop["iterations"] <= COUNT
               for loop in loops if loop["iterations"])
    assert not any(loop["line"] or loop["pass"] for loop in loops)


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_cpp_loops_belong_to_the_frame_that_has_their_source(build, start, cc):
    names = ("over_vector", "over_list", "searches")
    result = sample_until_in_loops(start(build("loops.cpp", "-O2", "-g", cc=cc)), names)
    for function in names:
        check_lines(result, "loops.cpp", function)
    check_sizes(result, "over_vector", COUNT)
    others = {frame["function"].split("<")[0] for thread in threads(result)
              for frame in thread["frames"] if frame["loops"]} - {*names, "main", "work"}
    assert others == {"std::__find_if"}


def test_rust_loops_belong_to_the_frame_that_has_their_source(build, start):
    names = ("loops::over_range", "loops::over_slice", "loops::over_chars")
    result = sample_until_in_loops(start(build("loops.rs", "-O", "-g")), names)
    for function in names:
        check_lines(result, "loops.rs", function)
        check_sizes(result, function, COUNT)
    assert any(loop["iterations"] for loop in loops_of(result, "loops::over_range"))


def test_recording_keeps_loops_and_function_ends(build, start, tmp_path):
    saved = tmp_path / "saved"
    live = sample(start(build("loops.c", "-g", "-O2"), "hold"), "--save", saved)
    again = json.loads(run("report", "-f", "json", saved).stdout)
    assert loops_of(again, "cases") == loops_of(live, "cases")
    with gzip.open(saved, "rt") as lines:
        places = [json.loads(line.split(" ", 1)[1]) for line in lines
                  if line.startswith("location ")]
    assert {place["function_end"] for place in places if place.get("function") == "cases"} == {
        *marked_lines("loops.c", "cases_end")}
