"""32-bit x86 targets. The tests of frames, values, loops and hazards are run again on them."""

import json
import subprocess

import pytest

import test_frames
import test_hazards
import test_loops
import test_values
import test_waits
from harness import (IS_ARM, PAUSESAMPLE, arguments, frames_of, functions, needs_perf, run, sample,
                     threads, threads_in)
from test_hazards import BUSY, MODES, NEED_PERF, Hazards

pytestmark = pytest.mark.skipif(IS_ARM, reason="needs x86")
TIME_64 = ("-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64")


@pytest.fixture(scope="module")
def build32(build):
    try:
        subprocess.run([build("deny.c", "-m32")])
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    return lambda source, *flags, **options: build(source, "-m32", *flags, **options)


@pytest.fixture
def hazards(build32, start, tmp_path):
    with open(tmp_path / "hold", "w+b", buffering=0) as hold:
        yield Hazards(build32("hazards.c", "-O2", "-g"), start, hold)


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -static"), ("clang", "-O2 -fno-pie -no-pie")])
def test_frames_and_lines(build32, start, cc, flags):
    program = build32("frames.c", "-g", *flags.split(), cc=cc)
    test_frames.check_chain(start(program, "spin"))
    test_frames.check_chain(test_frames.asleep(start(program, "block")), "BLOCK")


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "clang -O0", "clang -O2"])
def test_no_value_is_wrong_on_any_instruction(build32, start, command):
    test_values.test_no_value_is_wrong_on_any_instruction(build32, start, command)


@pytest.mark.parametrize("cc, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O2")])
def test_loops_have_their_lines_and_no_wrong_size(build32, start, cc, level):
    names = test_loops.SIZES.keys()
    result = test_loops.sample_until_in_loops(start(build32("loops.c", level, "-g", cc=cc)), names)
    for function, size in test_loops.SIZES.items():
        test_loops.check_lines(result, "loops.c", function)
        test_loops.check_sizes(result, function, size)
    assert {loop["iterations"] for loop in test_loops.loops_of(result, "upward")} == {1003}


@pytest.mark.parametrize("flags", [(), TIME_64], ids=["time32", "time64"])
def test_calls_have_their_usual_names_and_arguments(build32, start, tmp_path, flags):
    test_waits.test_calls_have_their_arguments(build32("waits.c", "-g", *flags), start, tmp_path)


def test_locks_have_their_holders(build32, start):
    test_waits.check_holders(start(build32("waits.c", "-g"), "deadlock"))
    first, second = threads_in(sample(start(build32("waiting/locks.c", "-g"), "writers")),
                               "transfer")[-2:]
    assert (first["wait"]["holder"], second["wait"]["holder"]) == (second["tid"], first["tid"])


@pytest.mark.parametrize("mode", MODES)
def test_waits_end_as_they_would_have(hazards, mode):
    test_hazards.test_waits_end_as_they_would_have(hazards, mode)


@pytest.mark.parametrize("case", [*BUSY, *(pytest.param(c, marks=needs_perf) for c in NEED_PERF)])
def test_busy_target_notices_nothing(hazards, case):
    test_hazards.check_busy_case(hazards, case)


@pytest.mark.parametrize("case", ["epoll_race", "seccomp_race", *test_hazards.TRANSFERS])
def test_nor_without_perf(build, hazards, case):
    test_hazards.check_busy_case(hazards, case, command=[build("deny.c"), "perf", PAUSESAMPLE])


@pytest.mark.parametrize("mode", MODES)
def test_a_command_under_a_64_bit_shell(build32, mode):
    program = build32("demo.c", "-g")
    shown = run("-n", 100, "-f", "json", "-o", "-", *mode, "--", "sh", "-c",
                'sleep 0.1; "$0" 5 >/dev/null', program)
    result = json.loads(shown.stdout)
    assert all(thread["complete"] for thread in threads_in(result, "add_order"))
    assert any("clock_nanosleep" in functions(thread) for thread in threads(result))
    assert {arguments(frame)["argc"] for frame in frames_of(result, "main")
            if frame["file"].endswith("demo.c")} <= {"2", None}


@needs_perf
def test_calls_are_counted(build32):
    shown = run("-f", "json", "-o", "-", "--count", "add_order", "--", "sh", "-c",
                'exec "$0" 1 >/dev/null', build32("demo.c", "-g"))
    assert json.loads(shown.stdout)["calls"][0]["count"] == 20000
