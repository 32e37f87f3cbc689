"""A function that jumped to its callee is put back on the stack, if that is certain."""

import pytest

from harness import arguments, functions, sample, threads, threads_in


@pytest.mark.parametrize("cc, dwarf", [("gcc", 4), ("gcc", 5), ("clang", 5)])
def test_the_jumping_function_is_put_back(build, start, cc, dwarf):
    result = sample(start(build("mixed.c", "-O2", f"-gdwarf-{dwarf}", cc=cc)), n=100)
    stacks = [t for t in threads(result) if {"sort_names", "match"} & set(functions(t))]
    assert len(stacks) > 20
    for thread in stacks:
        frames = {frame["function"]: frame for frame in reversed(thread["frames"])}
        assert frames["dispatch"]["tail_call"] and not frames["descend"]["tail_call"]
        assert frames["dispatch"]["line"] == (44 if "sort_names" in frames else 45)
        values = arguments(frames["dispatch"])
        seeds = {arguments(frames[f])["seed"] for f in ("dispatch", "scaled", "descend")} - {None}
        assert len(seeds) <= 1
        if cc == "gcc":
            assert int(values["kind"]) == int(values["seed"]) % 7
            assert int(values["kind"]) % 2 == ("sort_names" in frames)


def test_two_possible_ways_give_no_frame_and_no_value(build, start):
    result = sample(start(build("tail_calls.c", "-O2", "-g")), n=30)
    for thread in threads_in(result, "spin"):
        assert functions(thread)[:2] == ["spin", "main"]
        assert arguments(thread["frames"][0])["tag"] in ("101", None)
