"""--count gives real numbers of calls; --until-sure knows when to stop."""

import json

import pytest

from harness import PAUSESAMPLE, WITHOUT_LSAN, needs_perf, run, sample


@pytest.fixture
def program(build):
    return build("counted.cpp", "-O2", "-g")


def counting(*names):
    return [word for name in names for word in ("--count", name)]


def whole_run(names, *command, **options):
    result = run(*counting(*names), "-f", "json", "--", *command, status=3, **options)
    assert result.stdout == "ready\n"
    return json.loads(result.stderr)


def counts(result):
    return {call["function"]: call["count"] for call in result["calls"]}


@needs_perf
def test_exact_for_a_command_its_threads_and_a_late_library(build, program):
    library = build("counted.cpp", "-O2", "-shared", "-fPIC", "-DLIBRARY")
    expected = {"shop::tick": 10000, "add(int)": 20, "in_library": 777, "pthread_create": 5}
    assert counts(whole_run(expected, program, "once", library)) == expected


@needs_perf
def test_through_a_wrapper_and_without_root(program, unprivileged):
    script = f"{unprivileged(program)[-1]} once; exit $?"
    result = whole_run(["tick"], "sh", "-c", script, command=unprivileged())
    assert counts(result) == {"tick": 10000}


@needs_perf
def test_a_function_chosen_at_load_time(program):
    assert counts(whole_run(["strcmp"], program, "once"))["strcmp"] >= 2


PROBLEMS = [("melted", "inlined wherever"), ("nonesuch", "no function called nonesuch"),
            ("add", "shop::add(char const*)")]


@needs_perf
@pytest.mark.parametrize("name, words", PROBLEMS)
def test_what_cannot_be_counted_is_explained(program, start, name, words):
    result = whole_run([name, "tick"], program, "once")
    assert counts(result) == {"tick": 10000} and any(words in note for note in result["notes"])
    assert words in run("--count", name, "-p", start(program, "hot").pid, status=1).stderr


@needs_perf
def test_window_of_a_running_process(program, start):
    call, = sample(start(program, "steady"), "--count", "tick", duration="500ms")["calls"]
    assert not call["whole_run"] and call["seconds"] >= 0.5
    assert 0 < call["count"] <= call["seconds"] * 1000 + 1


@needs_perf
def test_cost_to_a_running_process_is_capped(program, start):
    result = sample(start(program, "hot"), "--count", "tick", duration="1s")
    call, = result["calls"]
    assert call["count"] > 0 and call["cost_seconds"] < 0.5
    assert any("ended early" in note for note in result["notes"])


def test_refusals(build, program, start):
    assert "at most four" in run(*counting(*"abcde"), "-p", 1, status=2).stderr
    result = run("--count", "tick", "-p", start(program, "hot").pid, status=1, env=WITHOUT_LSAN,
                 command=[build("deny.c"), "perf", PAUSESAMPLE])
    assert "hardware breakpoint" in result.stderr and "perf_event_paranoid" in result.stderr


def test_until_sure_adds_pauses_until_it_is(build, start):
    result = sample(start(build("planted/strlen_loop.c", "-O2", "-g")), "--until-sure", n=2,
                    duration="50ms")
    assert result["findings"][0]["confidence"] == "sure"
    assert len(result["pauses"]) in [2 ** rounds for rounds in range(2, 10)]


def test_until_sure_gives_up_on_a_flat_program(build, start):
    result = sample(start(build("flat.cpp", "-O2", "-g")), "--until-sure", n=20)
    top = result["findings"][:1]
    capped = any("reached its cap" in note for note in result["notes"])
    assert len(result["pauses"]) == 1280 if capped else len(result["pauses"]) <= 1280
    assert capped or all(f["share"]["high"] <= 0.1 or f["confidence"] == "sure" for f in top)
    assert len(result["pauses"]) >= 80 or top[0]["confidence"] == "sure"
