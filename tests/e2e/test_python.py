"""Python frames, read from real interpreters of every supported version."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (ROOT, TARGETS, arguments, each_python, functions, marked_lines, needs_perf,
                     report, sample, threads, wait_until)

sys.path.insert(0, str(ROOT / "tests" / "tools"))
import python_layouts  # noqa: E402

SOURCE = "python/frames.py"
SCRIPT = TARGETS / SOURCE


def line(mark):
    return marked_lines(SOURCE, mark)[0]


def own_frames(thread):
    return [frame for frame in thread["frames"] if frame["file"] == str(SCRIPT)]


def places(thread):
    return [(f["function"].rpartition(".")[2], f["line"]) for f in own_frames(thread)]


def briefly(target, *args, n=3):
    return sample(target, *args, n=n, duration=f"{10 * n}ms")


def has_gil(python):
    return b"free-threading" not in subprocess.check_output([python, "-VV"])


def check_values(target, *args):
    for thread in threads(briefly(target, *args)):
        if "perf may not see" in (thread["cut"] or ""):
            continue
        assert thread["complete"], thread["cut"]
        assert places(thread)[:3] == [
            ("größe", line("SPIN")), ("total", line("TOTAL")), ("values", line("VALUES"))]
        assert places(thread)[-1] == ("<module>", line("MAIN"))
        _, total, values, *_ = own_frames(thread)
        assert total["language"] == "python"
        assert arguments(total) == {"self": "Order", "rate": "0.5", "cached": "True",
                                    "extras": "tuple(len=2)", "options": "dict(len=0)"}
        assert arguments(values) == {
            "text": r'"a\"\n"', "wide": '"é漢🙂"', "data": r'b"\x00z"', "number": "-42",
            "big": str(2 ** 100), "real": "0.1", "flag": "True", "nothing": "None",
            "items": "list(len=3)", "table": "dict(len=1)", "group": "set(len=2)",
            "order": "Order", "shared": '"in a cell"'}
        assert {arg["late"] for arg in values["args"]} == {"--no-stop" in args}


@each_python
def test_frames_lines_and_values(python, start):
    check_values(start(python, SCRIPT, "values"))


@each_python
def test_the_table_is_what_the_headers_say(python):
    if not (python_layouts.include_folder(python) / "Python.h").exists():
        pytest.skip("no headers")
    # Patch releases add members to a thread's state. Its size only says where a search begins.
    row, table = (re.sub(r"thread\.size = \d+", "", text) for text in (
        python_layouts.row(python), (ROOT / "src/runtime/python/layouts.inc").read_text()))
    assert row in table


@each_python
def test_the_opcodes_are_those_of_the_interpreter(python):
    table = python_layouts.FOLDER / "bytecode/opcodes.inc"
    assert python_layouts.opcode_row(python) in table.read_text()


@pytest.fixture(scope="module")
def line_reader(tmp_path_factory):
    library = tmp_path_factory.mktemp("lines") / "lines.so"
    glib = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    subprocess.run(["gcc", "-shared", "-fPIC", "-Iinclude", *glib, "src/runtime/python/lines.c",
                    "src/base/cursor.c", "-o", library], cwd=ROOT, check=True)
    return library


@each_python
def test_every_instruction_has_the_line_that_python_gives_it(python, line_reader):
    compared = subprocess.check_output([python, TARGETS / "python" / "lines.py", line_reader])
    assert int(compared) > 5000


@each_python
def test_generators_and_coroutines(python, start):
    for thread in threads(briefly(start(python, SCRIPT, "coroutine"))):
        assert places(thread)[1:4] == [
            ("numbers", line("YIELD")), ("fetch", line("FETCH")), ("serve", line("SERVE"))]
        assert arguments(own_frames(thread)[2]) == {"url": '"/cart"'}


@each_python
def test_threads_and_the_gil(python, start):
    target = start(python, SCRIPT, "threads")
    wait_until(lambda: sum(bool(own_frames(t)) for t in threads(briefly(target, n=1))
                           if not {"main", "<module>"} & set(functions(t))) == 3)
    seen = threads(briefly(target, n=20))
    names = {(t["tid"], arguments(own_frames(t)[0])["name"])
             for t in seen if "crunch" in functions(t)}
    assert sorted(name for _, name in names) == ['"one"', '"two"']
    waiting = [t for t in seen if t["wait"] and t["wait"]["on"] == "the GIL"]
    assert bool(waiting) == has_gil(python)
    assert all("crunch" in functions(thread) for thread in waiting)
    assert [places(t) for t in seen if "nap" in functions(t)] == [[("nap", line("NAP"))]] * 20


@each_python
def test_order_among_c_frames(python, build, start):
    library = build("python/call_back.c", "-O2", "-g", "-shared", "-fPIC")
    target = start(python, SCRIPT, "callback", library)
    for thread in threads(briefly(target)):
        mine = [f["function"] for f in thread["frames"] if str(TARGETS) in (f["file"] or "")]
        assert mine == ["größe", "callback", "call_back", "main", "<module>"]
        assert "_PyEval_EvalFrameDefault" not in functions(thread)
    for thread in threads(briefly(target, "--native")):
        names = functions(thread)
        assert "_PyEval_EvalFrameDefault" in names[names.index("callback"):names.index("call_back")]


@each_python
def test_no_frame_is_wrong_on_any_instruction(python, start):
    seen = threads(sample(start(python, SCRIPT, "churn"), n=1000, duration="300ms"))
    callers = {"small": {line("SMALL"), line("MAPPED")}, "generated": {line("GENERATED")}}
    # While the target is kept off its CPU, hundreds of pauses share one sample, and no stop.
    stopped = [thread for thread in seen if thread["stopped_us"]]
    assert sum(thread["complete"] for thread in stopped) > 0.9 * len(stopped)
    assert {"small", "generated"} <= {name for thread in seen for name in functions(thread)}
    for thread in (thread for thread in seen if thread["frames"]):
        frames = own_frames(thread)
        if frames and frames[0]["function"] in callers:
            assert set(arguments(frames[0]).values()) <= {"11", '"eleven"', "12", None}
            expected = callers[frames.pop(0)["function"]]
            assert not frames or frames[0]["line"] in expected
        assert [f["function"] for f in frames] == ["churn", "main", "<module>"] or (
            "half-built" in thread["cut"])


@needs_perf
def test_without_a_stop_values_are_late(start):
    check_values(start("/usr/bin/python3", SCRIPT, "values"), "--no-stop")


def test_debug_build(start):
    check_values(start("python3-dbg", SCRIPT, "values"))


def test_naming_the_interpreters_source_shows_its_builtin(start):
    target = start("python3-dbg", "-c", "print('ready', flush=True); 7 ** 10 ** 9")
    assert "long_pow" not in functions(threads(briefly(target))[0])
    for thread in threads(briefly(target, "--mine", "Objects/longobject.c")):
        assert "long_pow" in functions(thread) and "PyNumber_Power" not in functions(thread)


def test_virtual_environment(start, tmp_path):
    subprocess.run(["/usr/bin/python3", "-m", "venv", "--without-pip", "--copies", tmp_path],
                   check=True)
    check_values(start(tmp_path / "bin" / "python", SCRIPT, "values"))


def test_libpython(start, tmp_path):
    (tmp_path / "host.c").write_text("#include <Python.h>\n"
                                     "int main(int n, char **v) { return Py_BytesMain(n, v); }")
    flags = subprocess.check_output(["/usr/bin/python3-config", "--includes", "--ldflags",
                                     "--embed"], text=True).split()
    subprocess.run(["gcc", "host.c", "-o", "host", *flags], cwd=tmp_path, check=True)
    check_values(start(tmp_path / "host", SCRIPT, "values", env={"PATH": "/usr/bin"}))


def test_no_args_keeps_values_out(start):
    text = report(start("/usr/bin/python3", SCRIPT, "values"), "--no-args", "-f", "json")
    assert "größe" in text or "gr\\u00" in text
    assert "in a cell" not in text


def test_unknown_version_gives_native_stacks_and_a_note(start, tmp_path):
    """A copy of a real interpreter that claims to be 3.99."""
    real = os.path.realpath("/usr/bin/python3")
    symbols = subprocess.check_output(["nm", "-D", real], text=True)
    address = re.search(r"^(\w+) . Py_Version$", symbols, re.M).group(1)
    dump = subprocess.check_output(["objdump", "-sF", f"--start-address=0x{address}",
                                    f"--stop-address={int(address, 16) + 4}", real], text=True)
    program = bytearray(Path(real).read_bytes())
    place = int(re.search(r"file offset: (\w+)", dump).group(1), 16)
    described = b"xdebugpy" + program[place:place + 4]  # from 3.13 on, it is said twice
    program = program.replace(described, described[:10] + bytes([99]) + described[11:])
    program[place + 2] = 99
    copy = Path(shutil.copy(real, tmp_path / "python"))
    copy.write_bytes(program)
    result = briefly(start(copy, SCRIPT, "values", env={"PYTHONHOME": "/usr"}))
    assert any("Python 3.99" in note for note in result["notes"])
    assert all(t["complete"] and "_PyEval_EvalFrameDefault" in functions(t) and not own_frames(t)
               for t in threads(result))
