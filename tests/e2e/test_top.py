"""The live view, through a pseudo-terminal. Each test waits for what it expects, so none can fail
by chance."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, TARGETS, arguments, children_of, frames_of, is_alive,
                     marked_lines, run, sleeps, status_field, threads, wait_until)
from terminal import DOWN, ENTER, ESCAPE, LEFT, TAKES_SCREEN, UP, Terminal

FAST = ("-n", 20, "-d", "400ms")
FULL = r": 20 pauses in"


def place(mark):
    return rf"phases\.c:{marked_lines('phases.c', mark)[0]}\b"


def row(number, mark):
    return rf"^[> ] {number}\. {place(mark)}"


@pytest.fixture
def program(build):
    return build("phases.c", "-O0", "-g")


@pytest.fixture
def target(program, start):
    return start(program)


def top(target, *args, **options):
    return Terminal(PAUSESAMPLE, "top", "-p", target.pid, *FAST, *args, **options)


def let_pauses_pass(terminal, pid=None):
    """More than a window's worth."""
    helper, = children_of(pid or terminal.process.pid)
    before = sleeps(helper)
    terminal.until(lambda: sleeps(helper) > before + 300)


def quits_cleanly(terminal):
    terminal.press("q")
    return terminal.status() == 0 and terminal.is_restored()


def test_a_row_has_its_line_share_range_confidence_and_strip(target):
    with top(target) as terminal:
        terminal.shows(row(1, "PARSE") + r" +100% +8\d-100% +sure +#{20}\n +.*in parse")
        terminal.shows(r"\| for \(volatile int i = 0; depth == 0")
        assert quits_cleanly(terminal)
    assert status_field(target.pid, "State") == "R" and status_field(target.pid, "TracerPid") == "0"


def test_the_window_slides_to_a_new_phase(target):
    with top(target) as terminal:
        terminal.shows(row(1, "PARSE"))
        target.send_signal(signal.SIGUSR1)
        terminal.shows(row(1, "RENDER") + r" +100%")
        terminal.until(lambda: "parse" not in terminal.text and re.search(FULL, terminal.text))


def test_a_finding_opens_and_then_its_pauses_with_arguments(target):
    with top(target, rows=60) as terminal:
        terminal.shows(row(1, "PARSE") + r".*#{20}")
        terminal.press(ENTER)
        terminal.shows(r"Its pauses, latest first\n> Pause")
        terminal.press(DOWN)
        number, request = terminal.shows(
            r'^  Pause.*\n> Pause (\d+) +parse\(request=("request \d+").*\n  Pause').groups()
        let_pauses_pass(terminal)
        terminal.press(ENTER)
        terminal.shows(rf"\APause {number} of 20[\s\S]*#\d +parse\(request={request}, depth=")
        terminal.shows(r"Thread \d+ \(phases\), idle in pause")
        terminal.press("p")
        terminal.until(lambda: int(terminal.shows(r"\APause (\d+)")[1]) < int(number))
        terminal.press(LEFT)
        terminal.shows("Its pauses")
        terminal.press(ESCAPE)
        terminal.shows("Where the time goes")


def test_the_last_of_many_pauses_can_be_reached_on_a_small_screen(target):
    with top(target, rows=10) as terminal:
        terminal.shows(row(1, "PARSE") + r".*#{20}")
        terminal.press("f")
        terminal.shows("Frozen")
        seen = terminal.shows(row(1, "PARSE") + r".* ([#.?]{20})$")[1]
        terminal.press(ENTER, DOWN * 80)
        terminal.shows(rf"^> Pause {seen.index('#') + 1} ")
        terminal.press(UP * 80)
        terminal.shows(r"\A1\. ")


def test_freezing_holds_the_view_and_resetting_drops_the_pauses(target):
    with Terminal(PAUSESAMPLE, "top", "-p", target.pid, "-n", 2000, "-d", "20s") as terminal:
        terminal.shows(row(1, "PARSE"))
        terminal.press("f")
        terminal.shows("^Frozen")
        frozen = terminal.text
        target.send_signal(signal.SIGUSR1)
        let_pauses_pass(terminal)
        assert terminal.text.splitlines()[:-1] == frozen.splitlines()[:-1]
        terminal.press("f")
        terminal.shows(row(r"\d", "RENDER"))
        terminal.press("r")
        terminal.until(lambda: "parse" not in terminal.text and "render" in terminal.text, 15)
        assert int(terminal.shows(r": (\d+) pauses in")[1]) < 2000


def test_threads_are_filtered_and_their_names_stay_text(program, start):
    with top(start(program, "two")) as terminal:
        terminal.shows(row(r"\d", "COMPRESS"))
        terminal.press("t")
        terminal.shows(r"Threads: phases \(\d+\), zip\\x1b\[2J日 \(")
        terminal.press("zipq\x7f", ENTER)
        terminal.shows(row(1, "COMPRESS") + r"[\s\S]*^Threads: zip\. q quit")
        assert "parse" not in terminal.text
        terminal.press("t", "nothing", ENTER)
        terminal.shows("No thread matches")
        terminal.press("t", ENTER)
        terminal.shows(row(r"\d", "PARSE"))


def test_an_idle_program_says_so_until_waiting_is_counted(start):
    server = start("/usr/bin/python3", "-c", "import socket\n"
                   "s = socket.create_server(('127.0.0.1', 0))\nprint('ready', flush=True)\n"
                   "s.accept()")
    with top(server) as terminal:
        terminal.shows("Every thread is idle")
        terminal.press("i")
        terminal.shows(r"^> 1\. <string>:4 +100%")


def test_saving_keeps_what_is_shown_and_replaces_nothing(target, tmp_path):
    (tmp_path / "top-1.pause").write_text("precious")
    with top(target, cwd=tmp_path) as terminal:
        terminal.shows(FULL)
        let_pauses_pass(terminal)
        terminal.press("f", ENTER, ENTER)
        request = terminal.shows(r'#\d +parse\(request=("request \d+")')[1]
        terminal.press("s")
        terminal.shows("Saved to top-2.pause")
    assert (tmp_path / "top-1.pause").read_text() == "precious"
    assert (tmp_path / "top-2.pause").stat().st_mode & 0o777 == 0o600
    result = json.loads(run("report", "-f", "json", tmp_path / "top-2.pause").stdout)
    assert len(result["pauses"]) == 20 and result["pauses"][0]["time"] > 0
    assert request in [arguments(frame)["request"] for frame in frames_of(result, "parse")]
    assert all(thread["complete"] for thread in threads(result))
    assert "| for (volatile" in run("report", tmp_path / "top-2.pause").stdout


def test_a_named_file_is_saved_on_quitting_without_values_if_asked(target, tmp_path):
    with top(target, "-s", tmp_path / "last", "--no-args") as terminal:
        terminal.shows(FULL)
        assert quits_cleanly(terminal)
    text = run("report", "--view", "pauses", tmp_path / "last").stdout
    assert "Pause 20 of 20" in text and "request" not in text


def test_a_failure_to_save_is_shown_and_the_view_goes_on(target):
    with top(target, cwd="/proc") as terminal:
        terminal.shows(FULL)
        terminal.press("s")
        terminal.shows("Not saved: cannot write top-1.pause")
        assert quits_cleanly(terminal)


def test_the_keys_are_listed(target):
    with top(target) as terminal:
        terminal.press("?")
        for meaning in "freeze", "reset", "filter threads", "save", r"q +quit":
            terminal.shows(rf"\AKeys\n[\s\S]*{meaning}")
        assert quits_cleanly(terminal)


def test_any_size_is_survived(target):
    with top(target) as terminal:
        terminal.shows(FULL)
        for keys in "", ENTER, ENTER, "?":
            terminal.press(keys)
            for columns, rows in (1, 1), (3, 2), (30, 5), (250, 70):
                terminal.resize(columns, rows)
                drawn = len(terminal.output)
                terminal.until(lambda: len(terminal.output) > drawn)
        terminal.press(LEFT * 3)
        terminal.resize(60, 12)
        terminal.shows(r"\A(.*\n){3}> 1\. " + place("PARSE") + r".*#\n(.*\n){7}q quit")


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                           ({"TERM": "vt100"}, False), ({"LC_ALL": "C"}, True)])
def test_it_reads_the_same_without_colour(target, env, coloured):
    with top(target, env=env) as terminal:
        terminal.shows(r"^> 1\. " + place("PARSE") + ".*#{20}")
        assert bool(re.search(rb"\x1b\[[\d;]*\b3[1-7]m", terminal.output)) == coloured


@pytest.mark.parametrize("amid_drawings", [False, True])
def test_ctrl_z_gives_the_terminal_back_and_leaves_the_target_alone(target, amid_drawings):
    with Terminal("bash", "--norc", "--noediting", env={"PS1": "prompt$ "}) as shell:
        shell.press(f"{PAUSESAMPLE} top -n 20 -d 400ms -p {target.pid}\r")
        shell.shows(row(1, "PARSE"))
        job, = children_of(shell.process.pid)
        try:
            if amid_drawings:
                shell.press("?" * 1000)
                while b"Keys" not in shell.output:  # the other drawings wait for a reader
                    assert shell.read_block(60)
                os.kill(job, signal.SIGTSTP)  # the key would discard those before it
            else:
                shell.press("\x1a")
            shell.until(lambda: b"Stopped  " in shell.output and shell.is_restored())
            target.send_signal(signal.SIGUSR1)
            shell.press("fg; echo status $?\r")
            shell.shows(row(1, "RENDER"))
            assert shell.has_screen()
            shell.press("?")
            shell.shows(r"\AKeys")
            shell.press("q")
            shell.until(lambda: b"status 0" in shell.output)
            assert shell.is_restored()
        finally:
            if is_alive(job):
                os.kill(job, signal.SIGKILL)


def test_the_last_findings_stay_when_the_target_exits(target):
    with top(target) as terminal:
        terminal.shows(FULL)
        target.kill()
        terminal.shows(r"^The program has exited")
        terminal.press("r")
        terminal.shows(row(1, "PARSE") + r"[\s\S]*these are kept")
        terminal.press(ENTER)
        terminal.shows(r"\A1\. ")
        assert quits_cleanly(terminal)


@pytest.mark.parametrize("name, status", [
    ("SIGINT", 0), ("SIGTERM", 0), ("SIGHUP", 0), ("SIGQUIT", 0), ("SIGABRT", -signal.SIGABRT)])
def test_a_signal_restores_the_terminal(target, name, status, tmp_path):
    with top(target, cwd=tmp_path) as terminal:
        terminal.shows(FULL)
        terminal.process.send_signal(getattr(signal, name))
        assert terminal.status() == status and terminal.is_restored()


def test_it_ends_when_its_terminal_goes(target):
    with Terminal("sh", "-c", 'trap "" HUP; exec "$0" "$@"', PAUSESAMPLE, "top", "-p", target.pid,
                  *FAST) as terminal:
        terminal.shows(FULL)
        terminal.hang_up()
        assert terminal.process.wait(60) == 0


def test_the_death_of_the_helper_is_told_after_the_terminal_is_restored(target):
    with top(target) as terminal:
        terminal.shows(r"pauses? in")
        os.kill(*children_of(terminal.process.pid), signal.SIGKILL)
        assert terminal.status() == 1 and terminal.is_restored()
        assert b"was killed by SIGKILL" in terminal.output.rpartition(b"\x1b")[2]


def test_a_commands_output_comes_after_the_view(tmp_path):
    script = ("import sys, time; print('out', repr(sys.stdin.read()), flush=True)\n"
              "print('err', file=sys.stderr)\nend = time.time() + 0.5\n"
              "while time.time() < end: pass\nsys.exit(3)")
    with Terminal(PAUSESAMPLE, "top", *FAST, "--", "/usr/bin/python3", "-c", script,
                  env={"TMPDIR": str(tmp_path)}) as terminal:
        terminal.shows("The command exited with status 3")
        assert b"out ''" not in terminal.output
        assert quits_cleanly(terminal)
        assert terminal.output.endswith(b"out ''\r\nerr\r\n")
    assert not list(tmp_path.iterdir())


def test_quitting_leaves_a_command_running_and_says_where_its_output_is(program, tmp_path):
    with Terminal("sh", "-c", '"$0" "$@"; echo status $?; read line', PAUSESAMPLE, "top", *FAST,
                  "--", program, env={"TMPDIR": str(tmp_path)}) as terminal:
        terminal.shows(row(1, "PARSE"))
        terminal.press("q")
        pid, path = terminal.until(lambda: re.search(
            rb"the command \(pid (\d+)\) runs on. Its output goes to (.*)\r\nstatus 0",
            terminal.output)).groups()
        assert is_alive(int(pid)) and Path(os.fsdecode(path)).read_text() == "ready\n"
    wait_until(lambda: not is_alive(int(pid)))


def test_ctrl_c_ends_the_command_and_the_view(program):
    with Terminal(PAUSESAMPLE, "top", *FAST, "--", program) as terminal:
        pid = terminal.shows(r"pid (\d+)[\s\S]*" + row(1, "PARSE"))[1]
        terminal.press("\x03")
        assert terminal.status() == 0 and terminal.is_restored()
        assert terminal.output.endswith(b"ready\r\n") and not is_alive(pid)


def test_a_python_target_is_read_through_many_windows(start):
    target = start("/usr/bin/python3", TARGETS / "causes" / "nested.py", "twins")
    with Terminal(PAUSESAMPLE, "top", "-n", 10, "-d", "50ms", "-p", target.pid) as terminal:
        terminal.shows(r"^> 1\. nested\.py:")
        let_pauses_pass(terminal)
        terminal.shows("For each of about 1,500 items")
        assert quits_cleanly(terminal)


@pytest.mark.parametrize("args, env, status, words", [
    (["-p", 2**22 + 1], {}, 1, "no such process"),
    (["--", "no-such-command"], {}, 127, "command not found"),
    (["-s", "/no/such/folder", "--", "true"], {}, 1, "cannot write"),
    (["--", "true"], {"TERM": "dumb"}, 2, "Set TERM"),
    (["--", "true"], {"TERM": "no-such-terminal"}, 2, "Set TERM"),
])
def test_errors_can_be_read(args, env, status, words):
    with Terminal(PAUSESAMPLE, "top", *args, env=env) as terminal:
        assert terminal.status() == status
        assert words.encode() in terminal.output.rpartition(b"\x1b")[2]
        assert TAKES_SCREEN not in terminal.output or terminal.is_restored()


@pytest.mark.parametrize("args, words", [
    (["-p", 1], "top needs a terminal.* `pausesample -n 20 -p PID`"),
    ([], "nothing to sample"),
    (["1234"], "`-p PID`"),
    (["-p", 1, "-o", "x.html"], "top takes no --output"),
    (["-p", 1, "-n", 5000], "at most 2,000"),
])
def test_bad_usage(args, words):
    assert re.search(words, run("top", *args, status=2, stdin=subprocess.DEVNULL).stderr)
