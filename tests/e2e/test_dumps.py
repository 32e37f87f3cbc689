"""`report` on the text of gdb, eu-stack and flame graph tools."""

import json
import re
import subprocess
import textwrap

import pytest

from harness import arguments, frames_of, functions, marked_lines, run, threads


def read(tmp_path, data, *args):
    path = tmp_path / "stacks.txt"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return json.loads(run("report", "-f", "json", path, *args).stdout)


def gdb(target, *commands):
    words = [word for command in commands for word in ("-ex", command)]
    return subprocess.run(["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-p",
                           str(target.pid), *words], capture_output=True, text=True).stdout


@pytest.mark.parametrize("command", ["bt", "bt full", "thread apply all bt"])
def test_a_loop_of_gdb_calls_names_the_line(build, start, command):
    """The line takes over 99% of the time, so it is on two of five stops but once in 1e7."""
    source = "planted/strlen_loop.c"
    target = start(build(source, "-O0", "-g"))
    text = "".join(gdb(target, command) for _ in range(5))
    result = json.loads(run("report", "-f", "json", "-", input=text).stdout)
    assert len(result["pauses"]) == 5
    assert [result["findings"][0]["line"]] == marked_lines(source, "BLAME")
    assert {arguments(frame)["path"] for frame in frames_of(result, "import_mesh")} == {
        '"assets/castle.obj"'}


def test_gdbs_own_wrapping_and_locals_change_nothing(build, start, tmp_path):
    target = start(build("mixed.cpp", "-O2", "-g"))
    text = gdb(target, "bt", "set width 50", "bt full", "set width 0", "set print address on",
               "thread apply all bt full")
    plain, wrapped, full = (thread["frames"] for thread in threads(read(tmp_path, text)))
    assert len(plain) == text.count("\n#") // 3 and plain == full
    assert [(f["function"], f["line"], len(f["args"])) for f in wrapped] == [
        (f["function"], f["line"], len(f["args"])) for f in plain]


@pytest.mark.parametrize("options", [[], ["-s", "-i", "-m", "-a", "-b"]])
def test_eu_stack(build, start, tmp_path, options):
    target = start(build("threads.c", "-O2", "-g"), "sleepers")
    text = b"".join(subprocess.check_output(["eu-stack", *options, "-p", str(target.pid)])
                    for _ in range(3))
    result = read(tmp_path, text)
    assert [len(pause["threads"]) for pause in result["pauses"]] == [4, 4, 4]
    for thread in threads(result):
        main = thread["tid"] == target.pid
        assert ("spin_for" if main else "sleeper") in functions(thread)
        assert thread["state"] == ("running" if main else "idle")
    assert all(bool(frame["line"]) == bool(options) for frame in frames_of(result, "sleeper"))


SESSION = r'''Thread 2 (Thread 0x7f10 (LWP 42) "pool"):
#0  0x00007f01 in pthread_cond_wait@@GLIBC_2.3.2 () from /lib64/libpthread.so.0
#1  0x00004012 in Pool::take(int) const ()
Thread 1 (Thread 0x7f20 (LWP 41) "app"):
#0  0x00004020 in Row::size (this=0x0) at /src/row.h:7
#1  load (path=path@entry=0x4a0 "a, b=) \"c\"", n=<optimized out>, c=41 ')', k=2, k@entry=3) at /src/my app.cc:372
#2  <signal handler called>
#3  0x00004030 in run<void (*)(int)> (f=@0x7ff0: 5, s={a = 1, b = (2)}) at /src/main.cc:19
'''  # noqa: E501


def test_every_part_of_a_frame(tmp_path):
    pool, app = threads(read(tmp_path, SESSION))
    assert (pool["tid"], pool["name"], pool["state"]) == (42, "pool", "idle")
    assert functions(pool) == ["pthread_cond_wait", "Pool::take"]
    assert [(f["function"], f["file"], f["line"], f["inlined"]) for f in app["frames"]] == [
        ("Row::size", "/src/row.h", 7, True), ("load", "/src/my app.cc", 372, False),
        ("<signal handler called>", None, None, False),
        ("run<void (*)(int)>", "/src/main.cc", 19, False)]
    assert list(map(arguments, app["frames"])) == [
        {"this": "NULL"}, {"path": r'"a, b=) \"c\""', "n": None, "c": "41 ')'", "k": "2"}, {},
        {"f": "5", "s": "{a = 1, b = (2)}"}]


FOLDED = "main 1\nmain;load;parse (app.py:12) 3\nmain;libz`inflate 2\n"
AS_SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "title": lambda text: b"Caf\xe9 import; slow run 3\n" + text.encode(),
    "blank lines": lambda text: text.replace("\n", "\n \n\n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}
AS_PASTED = {
    "prompts": lambda text: "GNU gdb 13\n(gdb) thread apply all bt\n" + text + "(gdb) quit\n",
    "pager": lambda text: text.replace(
        "#2", "--Type <RET> for more, q to quit, c to continue without paging--\n#2"),
    "colours": lambda text: re.sub(r"(0x0000\w+)", "\x1b[34m\\1\x1b[m", text),
    "indented": lambda text: textwrap.indent(text, "    "),
    "core": lambda text: "Program terminated with signal 6.\n#0  0x1 in f () at a.c:1\n" + text,
    "wrapped by gdb": lambda text: text.replace(" at /", "\n    at /").replace(", n=", ", \n  n="),
    "wrapped by a terminal": lambda text: re.sub(r"(?m)^(#.{59})(?=.)", "\\1\n", text),
}


@pytest.mark.parametrize("change", AS_SAVED)
@pytest.mark.parametrize("text", [SESSION * 2, FOLDED], ids=["gdb", "folded"])
def test_files_as_people_save_them(tmp_path, text, change):
    assert read(tmp_path, AS_SAVED[change](text)) == read(tmp_path, text)


@pytest.mark.parametrize("change", AS_PASTED)
def test_sessions_as_people_paste_them(tmp_path, change):
    assert read(tmp_path, AS_PASTED[change](SESSION) * 2) == read(tmp_path, SESSION * 2)


def test_folded(tmp_path):
    result = read(tmp_path, FOLDED)
    assert [functions(thread) for thread in threads(result)] == (
        [["main"]] + [["parse", "load", "main"]] * 3 + [["inflate", "main"]] * 2)
    assert frames_of(result, "parse")[0]["line"] == 12


@pytest.mark.parametrize("text, words", [
    ("Dear all,\nit is slow.\n", "thread apply all bt"), ("[New LWP 4]\n", "holds no stacks"),
    ("a;b 0.5\n", "whole numbers"), ("a;b 900000\na;c 900000\n", "1,000,000 pauses")])
def test_refusals(text, words):
    assert words in run("report", "-", input=text, status=1).stderr


def test_a_frame_that_was_cut_out_loses_no_others(tmp_path):
    _, app = threads(read(tmp_path, re.sub(r"#2 .*\n", "", SESSION)))
    assert functions(app) == ["Row::size", "load", "run<void (*)(int)>"]
