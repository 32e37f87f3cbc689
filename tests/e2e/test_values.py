"""Argument values: whatever instruction a pause lands on, a value that is shown is right."""

import re

import pytest

from harness import arguments, frames_of, functions, sample, threads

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
LIBRARY_RUST = {
    "text": '"castle"', "owned": '"owned"', "slice": "{size=3}", "list": "{size=2}",
    "point": "{x=3, y=-4}", "small": "-5",
}
SPIN_BUILDS = [
    "gcc -O0", "gcc -O2", "gcc -O2 -gdwarf-4", "gcc -Og", "gcc -O0 -fstack-protector-all",
    "clang -O0", "clang -O2", "clang -O2 -gdwarf-4", "clang -O2 -fno-omit-frame-pointer",
    "clang -O0 -fomit-frame-pointer",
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
    assert known > total / 2 and total > 1000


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


@pytest.mark.parametrize("command", ["g++", "g++ -gdwarf-4", "clang++ -fstandalone-debug"])
def test_cpp_types(build, start, command):
    compiler, *flags = command.split()
    process = start(build("values_library.cpp", "-std=c++17", "-g", *flags, cc=compiler))
    result = sample(process, n=5)
    frame = frames_of(result, "show")[-1]
    assert arguments(frame) == LIBRARY_CPP
    assert not [arg for arg in frame["args"] if arg["late"]]
    pack = threads(result)[-1]["frames"][0]
    assert [arg["value"] for arg in pack["args"]] == ["1", "2", "3"]


@pytest.mark.parametrize("level", ["0", "2"])
def test_rust_types(build, start, level):
    process = start(build("values_library.rs", "-g", f"-Copt-level={level}"))
    frames = frames_of(sample(process, n=1000, duration="500ms"), "values_library::show")
    shown = {(name, value) for frame in frames for name, value in arguments(frame).items() if value}
    right = set(LIBRARY_RUST.items())
    if level == "0":
        assert shown == right
    else:  # of a string whose address is lost, the size may be left
        assert shown and shown <= right | {("text", "{size=6}"), ("owned", "{size=5}")}
