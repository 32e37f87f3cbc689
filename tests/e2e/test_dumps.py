"""`report` on the text of gdb and eu-stack, and what holds for all kinds of dump."""

import json
import re
import subprocess
import textwrap

import pytest

from dumps import names_and_lines, read
from harness import arguments, frames_of, functions, marked_lines, run, threads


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


@pytest.mark.parametrize("options", ["", "-s", "-v", "-s -m", "-s -d -r", "-s -i -m -a -b -l"])
def test_eu_stack(build, start, tmp_path, options):
    target = start(build("threads.c", "-O2", "-g"), "sleepers")
    text = b"".join(subprocess.check_output(["eu-stack", *options.split(), "-p", str(target.pid)])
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
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").encode(),
    "those in Latin-1": lambda text: text.replace(" ", "\xa0").encode("latin-1"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "late in a log": lambda text: ("12:00:01 INFO served a page\n" * 5000 + text).encode(),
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
    ("\0".join("a;b 5\n"), "UTF-16"), ("PERFILE2h\0\0", "perf script"),
    ("goroutine profile: total 1\n1 @ 0x43\n#\t0x42\tmain.f+0x1\t/a.go:3\n", "debug=2")])
def test_refusals(text, words):
    assert words in run("report", "-", input=text, status=1).stderr


def test_a_frame_that_was_cut_out_loses_no_others(tmp_path):
    _, app = threads(read(tmp_path, re.sub(r"#2 .*\n", "", SESSION)))
    assert functions(app) == ["Row::size", "load", "run<void (*)(int)>"]


def test_a_core_is_one_pause_whatever_gdb_is_asked(build, start, tmp_path):
    program = build("threads.c", "-O2", "-g")
    gdb(start(program, "sleepers"), f"gcore {tmp_path}/core")
    text = subprocess.check_output(
        ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex=bt", "-ex=thread 2",
         "-ex=bt", "-ex=thread apply all bt", "-ex=frame 0", program, tmp_path / "core"],
        stderr=subprocess.DEVNULL)
    result = read(tmp_path, text * 2)
    assert [len(pause["threads"]) for pause in result["pauses"]] == [4, 4]
    assert all(len(thread["frames"]) > 1 for thread in threads(result))


TOP, CALLER = "#0  0x1 in f () from /lib/a.so\n", "#1  0x2 in main () at a.c:9\n"


@pytest.mark.parametrize("text, depths", [
    (TOP + TOP + CALLER, [2]),
    (TOP + "Thread 1 (process 4):\n" + TOP + CALLER, [2]),
    ("Core was generated by `a'.\n" + TOP + TOP + CALLER, [2]),
    (TOP + CALLER + "#0  g () at a.c:3\n3\t  i++;\n", [2]),
    (TOP * 3, [1, 1, 1])])
def test_the_current_frame_is_no_pause(tmp_path, text, depths):
    assert [len(thread["frames"]) for thread in threads(read(tmp_path, text))] == depths


@pytest.mark.parametrize("text", [
    "TID 4:\n#0  0x01 poll\npoll.c:29:10\n#1  0x02 serve(int)\na.c:7:1\n",
    "TID 4:\n#0  0x01 __GI___poll at poll.c:29:10\n#1  0x02 serve(int) - /bin/a a.c:7\n",
    "TID 4:\n#0  0x01     __poll - /lib/libc.so.6 [initial]\n    poll.c:29\n"
    "#1  0x02 - 1 serve - /bin/a [eh_frame]\n    a.c:7\n",
    "Thread 4 (LWP 4):\n#0 0x01 in __GI___poll at poll.c:29:10\n#1 0x02 in serve(int) at a.c:7:1\n",
], ids=["not indented", "joined", "-c", "as gdb's"])
def test_other_layouts_of_eu_stack(tmp_path, text):
    thread, = threads(read(tmp_path, text))
    assert (thread["tid"], thread["state"], thread["wait"]["call"]) == (4, "idle", "poll")
    assert [(name.strip("_"), line) for name, line in names_and_lines(thread)] == [
        ("poll", 29), ("serve", 7)]


def test_a_wait_under_the_unnamed_frames_of_a_stripped_libc(tmp_path):
    thread, = threads(read(tmp_path, "Stack trace of thread 4:\n#0  0x01 n/a (libc.so.6 + 0x8f)\n"
                           "#1  0x02 __poll (libc.so.6 + 0x10)\n#2  0x03 main (app + 0x11)\n"))
    assert functions(thread) == [None, "__poll", "main"] and thread["state"] == "idle"


@pytest.mark.parametrize("form", ["text", "json", "html"])
def test_a_diff_of_dumps_has_no_names_or_times(tmp_path, form):
    (tmp_path / "a").write_text("main;f 40\nmain;g 2\n")
    (tmp_path / "b").write_text("main;f 2\nmain;g 40\n")
    text = run("diff", "-f", form, tmp_path / "a", tmp_path / "b").stdout
    assert "less" in text and not re.search(r"sampled for|\b0 us|\?, 42 pauses", text)
    assert form == "html" or "?" not in text
