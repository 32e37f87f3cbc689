"""Argument values: whatever instruction a pause lands on, a value that is shown is right."""

import re
import shutil
import subprocess

import pytest

from harness import IS_ARM, arguments, frames_of, functions, needs_perf, report, sample, threads
from runtimes import FOLDER
from test_frames import HARDENED

NAMED = {
    "minus12": "-12", "u13": "13", "letter": "'q'", "yes": "true", "most": str(2**64 - 1),
    "tenth": "0.1", "third": "0.33333334", "half": "0.5", "hello": r'"hello \"you\"\n"',
    "null": "NULL", "callback": "scribble", "to21": "&21", "blue": "BLUE",
    "pair": "{x=22, y=2.5}", "to_pair": "&{x=22, y=2.5}", "big": "{a=23, b=24, c=25}",
    "bits": "{low=5, middle=-9, high=true}",
}
LIBRARY_CPP = {
    "text": '"castle.obj"', "view": '"view"', "empty": '""', "numbers": "{size=3}",
    "tree": "{size=2}", "table": "{size=1}", "none": "NULL",
    "picture": '{id=7, width_=512, height_=256, tag="raw", ...}', "mode": "Exact",
    "wide": '"widé"', "huge": str(-2**100), "precise": "1.25",
}
MORE_CPP = {
    "blocks": "{size=1001}", "unused": "{size=0}", "line": "{size=2}", "three": "{4, 5, 6}",
    "some": "7", "nothing": "nullopt", "name": '"named"', "wide": '"widér"', "utf16": '"sixteen"',
    "with_nul": "{text=?, size=3}", "shared": "&8",
}
LIBRARY_RUST = {
    "text": '"castle"', "owned": '"owned"', "slice": "{size=3}", "list": "{size=2}",
    "point": "{x=3, y=-4}", "small": "-5",
    "some": "Some(5)", "none": "None", "word": 'Some("word")', "no_word": "None",
    "name": 'Some("owned")', "no_name": "None", "empty": "Empty", "line": "Line(1, 2)",
    "rect": "Rect{w=3, h=4}", "nested": "Some(None)", "failed": "Err(-1)", "pair": "(1, 'z')",
    "boxed": "&6", "counted": "&{x=7, y=8}", "atomic": "&9", "label": '"label"',
    "sign": "Some(Below)", "no_sign": "None",
}
# What is left when optimised code has dropped a part.
PARTLY_RUST = {
    ("text", "{text=?, size=6}"), ("owned", "{text=?, size=5}"), ("label", "{text=?, size=5}"),
    ("word", "Some({text=?, size=4})"), ("word", "Some(?)"), ("some", "Some(?)"),
    ("failed", "Err(?)"), ("pair", "(1, ?)"), ("pair", "(?, 'z')"),
}
RUST_COMPILERS = sorted({"/usr/bin/rustc", shutil.which("rustc") or "/usr/bin/rustc"})
SPIN_BUILDS = [
    "gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4", "gcc -Og", "gcc -O0 -fstack-protector-all",
    "clang -O0", "clang -O2", "clang -O2 -gdwarf-4", "clang -O2 -fno-omit-frame-pointer",
    "clang -O0 -fomit-frame-pointer", f"gcc -O2 {HARDENED}",
]


def agrees(shown, expected):
    """A "?" stands for a field that is not known."""
    return re.fullmatch(re.escape(shown).replace(r"=\?", "=[^,}]+"), expected)


def spin_values(thread, frame, name):
    if name == "turn":
        second = functions(thread)[0] == "scribble" and frame is thread["frames"][1]
        return ["83"] if second else ["81", "83"]
    return [NAMED.get(name, name[1:])]


@pytest.mark.parametrize("command", SPIN_BUILDS)
def test_no_value_is_wrong_on_any_instruction(build, start, command):
    compiler, *flags = command.split()
    result = sample(start(build("values_spin.c", "-g", *flags, cc=compiler)), n=2000, duration="1s")
    wrong, known, total = set(), 0, 0
    for thread in threads(result):
        for frame in thread["frames"]:
            if not (frame["file"] or "").endswith("values_spin.c"):
                continue
            for name, value in arguments(frame).items():
                total += 1
                known += value is not None
                if value and not any(agrees(value, v) for v in spin_values(thread, frame, name)):
                    wrong.add((frame["function"], frame["line"], name, value))
    assert not wrong
    assert known > total / 2 and total > (0 if IS_ARM else 1000)  # an emulator gives few pauses


@pytest.mark.parametrize("command", ["gcc -O2", "gcc -O2 -gdwarf-4", "clang -O2"])
def test_entry_values_and_parameter_order(build, start, command):
    """Each case holds over 1% of the pauses, so 3,000 miss one less often than 1 in 10^12."""
    compiler, *flags = command.split()
    result = sample(start(build("values_spin.c", "-g", *flags, cc=compiler)), n=3000, duration="1s")

    def under_scribble(function):
        return [arguments(frame) for thread in threads(result) for frame in thread["frames"]
                if functions(thread)[:1] == ["scribble"] and frame["function"] == function]

    assert {args["i41"] for args in under_scribble("dead_after_call")} == {"41"}
    assert {args["i71"] for args in under_scribble("tail_callee")} == {None}
    assert {args["turn"] for args in under_scribble("again")} == {None}
    assert {tuple(args) for args in under_scribble("inlined")} == {("i91", "i92", "i93")}
    assert {tuple(args) for args in under_scribble("cloned")} == {("i95", "i96", "i97")}
    if compiler == "gcc":
        assert {args["half"] for args in under_scribble("dead_after_call")} == {"0.5"}
        assert {args["i96"] for args in under_scribble("cloned")} == {"96"}


@pytest.mark.parametrize(
    "command", ["g++", "g++ -gdwarf-4", "clang++", "clang++ -fstandalone-debug"])
def test_cpp_types(build, start, command):
    compiler, *flags = command.split()
    process = start(build("values_library.cpp", "-std=c++17", "-g", *flags, cc=compiler))
    result = sample(process, n=5)
    frame = frames_of(result, "show")[-1]
    assert arguments(frame) == LIBRARY_CPP
    assert not [arg for arg in frame["args"] if arg["late"]]
    assert arguments(frames_of(result, "more")[-1]) == MORE_CPP
    pack = threads(result)[-1]["frames"][0]
    assert [arg["value"] for arg in pack["args"]] == ["1", "2", "3"]


LIBCXX = FOLDER / "libcxx"


@pytest.mark.skipif(not LIBCXX.exists(), reason="no libc++ from conda-forge")
@pytest.mark.parametrize("flags", [[], ["-fstandalone-debug"]], ids=["declared", "defined"])
def test_libcxx_types_read_the_same(build, start, flags):
    program = build("values_library.cpp", "-std=c++17", "-g", *flags, "-stdlib=libc++",
                    "-nostdinc++", f"-isystem{LIBCXX}/include/c++/v1", f"-L{LIBCXX}/lib",
                    f"-Wl,-rpath,{LIBCXX}/lib", "-lc++abi", cc="clang++")
    assert "_M_start" not in debug_info(program)
    result = sample(start(program), n=5)
    assert arguments(frames_of(result, "show")[-1]) == LIBRARY_CPP
    assert arguments(frames_of(result, "more")[-1]) == MORE_CPP


def debug_info(program):
    return subprocess.check_output(["readelf", "--debug-dump=info,loc", program], text=True,
                                   stderr=subprocess.DEVNULL)


def test_strings_that_clang_only_declares(build, start):
    program = build("values_declared.cpp", "-g", cc="clang++")
    assert "_M_string_length" not in debug_info(program)
    shown = arguments(frames_of(sample(start(program), n=5), "show")[-1])
    assert shown.pop("impostor").startswith("0x")
    assert shown == {"text": '"a castle on the heap"', "copy": '"castle"', "wide": '&"wide"'}


@pytest.mark.parametrize("compiler", RUST_COMPILERS)
@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_types(build, start, level, compiler):
    """Each body holds over 2% of the pauses, so 2,000 miss one less often than 1 in 10^15."""
    process = start(build("values_library.rs", "-g", f"-Copt-level={level}", cc=compiler))
    result = sample(process, n=2000, duration="500ms")
    bodies = [f"values_library::{name}" for name in ("show", "enums", "owners")]
    shown = {(name, value) for frame in frames_of(result, *bodies)
             for name, value in arguments(frame).items() if value}
    right = set(LIBRARY_RUST.items())
    assert shown - PARTLY_RUST <= right
    assert shown >= right if level == "0" else shown & right


@pytest.mark.parametrize("compiler", [*RUST_COMPILERS, "clang++", "g++"])
def test_a_hidden_pointer_is_not_shown_as_the_value(build, start, compiler):
    if compiler in RUST_COMPILERS:
        program = build("values_by_pointer.rs", "-g", "-Copt-level=2", cc=compiler)
    else:
        program = build("values_by_pointer.cpp", "-g", "-O2", cc=compiler)
    result = sample(start(program))
    for frame in frames_of(result, "values_by_pointer::seventh"):
        assert arguments(frame)["large"] in (None, "{a=1, b=2, c=3}")
        assert arguments(frame).get("text") in (None, '"castle"')


@pytest.mark.parametrize("version", ["-gdwarf-4", "-gdwarf-5"])
def test_implicit_pointers(build, start, version):
    program = build("values_implicit.c", "-O2", version)
    assert "implicit_pointer" in debug_info(program)
    result = sample(start(program), n=20)
    shown = [arguments(thread["frames"][1]) for thread in threads(result)
             if functions(thread)[:2] == ["spin", "add"]]
    assert shown
    for args in shown:
        assert args == {"number": "&21", "pair": "&{x=31, y=32}", "second": "&32"}


def rewritten_texts(result):
    """Each `text` of hold(), and what it was at the pause."""
    pairs = [frame["args"] for frame in frames_of(result, "hold")]
    assert len(pairs) > 100
    assert not [serial for _, serial in pairs if serial["late"]]
    return [(text, f'"item {serial["value"]}"') for text, serial in pairs if serial["value"]]


@pytest.mark.parametrize("command", ["gcc -O0", "gcc -O2", "clang -O2"])
def test_a_string_that_is_rewritten_every_microsecond(build, start, command):
    """Over 98% are exact, so under 90% of 100 or more are less often than 1 in a million."""
    compiler, level = command.split()
    result = sample(start(build("values_rewrite.c", "-g", level, cc=compiler)), n=1000)
    texts = rewritten_texts(result)
    exact = [(text["value"], right) for text, right in texts if text["value"] and not text["late"]]
    assert [pair for pair in exact if pair[0] != pair[1]] == []
    assert len(exact) >= 0.9 * len(frames_of(result, "hold"))


@needs_perf
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_without_stops_a_stale_string_is_late(build, start, level):
    process = start(build("values_rewrite.c", "-g", level))
    result = sample(process, "--no-stop", n=400, duration="1s")
    stale = [text for text, right in rewritten_texts(result) if text["value"] not in (None, right)]
    assert stale and all(text["late"] for text in stale)


@needs_perf
def test_without_stops_a_slot_that_was_not_copied_is_unknown(build, start):
    """perf copies from the stack pointer up, and so misses the red zone."""
    process = start(build("values_rewrite.c", "-g", "-O0"))

    def serials(*options):
        return {arguments(frame)["serial"]
                for frame in frames_of(sample(process, *options, n=100), "leaf")}

    assert serials("--no-stop") == {None}
    assert serials() - {None}


def test_no_args_records_no_value(build, start):
    process = start(build("values_library.cpp", "-std=c++17", "-g", cc="g++"))
    result = sample(process, "--no-args")
    frames = [frame for thread in threads(result) for frame in thread["frames"]]
    assert frames and not any(frame["args"] for frame in frames)
    for options in (["-f", "json"], ["--view", "pauses"]):
        assert str(-2**100) in report(process, *options)
        assert str(-2**100) not in report(process, "--no-args", *options)
