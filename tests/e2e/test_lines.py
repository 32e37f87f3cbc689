"""Lines where the debug info misleads: code that the linker dropped or folded, and line 0."""

import json

import pytest

from harness import arguments, frames_of, functions, marked_lines, run, sample, threads

LINKERS = ["bfd", "gold", "lld", "mold"]
GC = ("-g", "-fPIE", "-pie", "-Wl,--gc-sections")


def check_live_code(process):
    result = sample(process, duration="50ms")
    assert len(threads(result)) == 10
    for thread in threads(result):
        assert thread["complete"] and functions(thread)[:2] == ["hot", "main"]
        hot, main = thread["frames"][:2]
        assert hot["line"] in marked_lines("dropped_code.c", "HOT")
        assert main["line"] in marked_lines("dropped_code.c", "CALL") and not main["approximate"]
        assert arguments(hot) == {"factor": "77"}


@pytest.mark.parametrize("sections", ["-ffunction-sections", "-fno-function-sections"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
@pytest.mark.parametrize("linker", LINKERS)
def test_dropped_code(build, start, linker, version, cc, sections):
    flags = (*GC, "-O1", version, sections, f"-fuse-ld={linker}")
    check_live_code(start(build("dropped_code.c", *flags, cc=cc)))


def tombstone(value):
    return f"-fuse-ld=lld -Wl,-z,dead-reloc-in-nonalloc=.debug_*={value % 2**64:#x}"


@pytest.mark.parametrize("flags", [
    *(f"{tombstone(value)} -gdwarf-{version}" for value in (0, 1, -1, -2) for version in (4, 5)),
    *(f"-fno-asynchronous-unwind-tables -fuse-ld={linker}" for linker in LINKERS),
    "-fno-asynchronous-unwind-tables -fuse-ld=gold -fno-function-sections",
    "-gsplit-dwarf", "-gsplit-dwarf -gdwarf-4 -fuse-ld=gold", "-gdwarf-3", "-gz", "-gz=zlib-gnu",
    "-O0", "-O0 -fuse-ld=gold", "-gdwarf64 -gno-as-loc-support",
    "-m32", "-m32 -fno-asynchronous-unwind-tables",
])
def test_dropped_code_in_other_builds(build, start, flags):
    program = build("dropped_code.c", *GC, "-O1", "-ffunction-sections", *flags.split())
    check_live_code(start(program))


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_dropped_rust(build, start, linker):
    program = build("dropped_code.rs", "-g", "-Clink-dead-code", "-Clink-arg=-Wl,--gc-sections",
                    f"-Clink-arg=-fuse-ld={linker}")
    result = sample(start(program))
    callers = frames_of(result, "dropped_code::main")
    assert [frame["line"] for frame in callers] == marked_lines("dropped_code.rs", "CALL") * 10
    lines = [frame["line"] for frame in frames_of(result, "dropped_code::hot")]
    assert lines == marked_lines("dropped_code.rs", "HOT") * 10


@pytest.mark.parametrize("linker", LINKERS)
def test_call_of_a_dropped_duplicate_leads_to_the_kept_one(build, start, linker):
    caller = build("dropped_copy.cpp", "-O2", "-g", "-c", "-DCALLER")
    result = sample(start(build("dropped_copy.cpp", "-O2", "-g", caller, f"-fuse-ld={linker}")))
    for name, mark in [("jump", "JUMP"), ("main", "CALL")]:
        lines = [frame["line"] for frame in frames_of(result, name)]
        assert lines == marked_lines("dropped_copy.cpp", mark) * 10


def test_dropped_code_does_not_count_as_inlining(build):
    program = build("dropped_code.c", *GC, "-O1", "-ffunction-sections")
    result = run("--count", "stir", "--", "timeout", "0.3", program, status=None)
    assert "no function called stir" in " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("linker", LINKERS[1:])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_folded_functions(build, start, cc, linker):
    program = build("folded_code.c", "-O1", "-g", "-ffunction-sections", f"-fuse-ld={linker}",
                    "-Wl,--icf=all", cc=cc)
    result = sample(start(program))
    for frame in frames_of(result, "first", "second"):
        assert frame["line"] in marked_lines("folded_code.c", frame["function"])
        assert frame["approximate"]
    assert any("--icf=none" in note for note in result["notes"])


def test_merged_calls_get_a_line_of_their_own_function(build, start, tmp_path):
    saved = tmp_path / "run.pauses"
    process = start(build("line_zero.c", "-O2", "-g", cc="clang"))
    run("-n", 5, "-d", "50ms", "-p", process.pid, "--save", saved)
    result = json.loads(run("report", "-f", "json", saved).stdout)
    for name, approximate in [("inner", True), ("label", False), ("main", True)]:
        frames = frames_of(result, name)
        assert len(frames) == 5
        for frame in frames:
            assert frame["line"] in marked_lines("line_zero.c", name.upper())
            assert frame["approximate"] == approximate
    line = frames_of(result, "inner")[0]["line"]
    pauses = run("report", "--view", "pauses", saved).stdout
    assert f"line_zero.c:{line} (approximate) (inlined)" in pauses
    assert f"inner:{line} (approx.)" in run("report", saved).stdout


def test_inlined_call_on_line_zero_and_function_without_lines(build, start):
    source = "line_zero_everywhere.c"
    result = sample(start(build(source, "-O0", "-g", cc="clang")))

    def places(name):
        return {(frame["line"], frame["approximate"]) for frame in frames_of(result, name)}

    assert places("bare") == {(None, False)}
    assert places("inner") == {(marked_lines(source, "INNER")[0], False)}
    assert places("main") == {(marked_lines(source, "MAIN")[0], True)}
    assert (result["findings"][0]["function"], result["findings"][0]["line"]) == ("bare", None)
