"""When pauses are taken, of whom, and how a run ends."""

import fcntl
import json
import os
import pty
import signal
import struct
import subprocess
import termios

import pytest

from harness import (PAUSESAMPLE, functions, report, run, sample, status_field, threads,
                     wait_for_pauses, wait_until)


@pytest.fixture
def program(build):
    return build("threads.c", "-O2", "-g")


def test_every_thread_is_on_every_pause(program, start):
    target = start(program, "sleepers")
    result = sample(target, n=7)
    tids = sorted(map(int, os.listdir(f"/proc/{target.pid}/task")))
    assert result["version"] == 1 and len(result["pauses"]) == 7
    for pause in result["pauses"]:
        assert [thread["tid"] for thread in pause["threads"]] == tids
        for thread in pause["threads"]:
            main = thread["tid"] == target.pid
            assert thread["complete"] and thread["pid"] == target.pid
            assert thread["state"] == ("running" if main else "idle")
            assert ("spin_for" if main else "sleeper") in functions(thread)
            assert thread["name"] == ("threads" if main else "a) R (b\\n\\x1b[1m\\xff")


def test_no_pause_comes_before_its_slice(program, start):
    times = [pause["time"] for pause in sample(start(program), n=20, duration="1s")["pauses"]]
    assert times == sorted(times) and len(times) == 20
    assert all(moment >= i * 0.05 - 1e-6 for i, moment in enumerate(times))


def test_threads_that_come_and_go(program, start):
    result = sample(start(program, "visitors"), n=30, duration="600ms")
    visitors = {t["tid"] for t in threads(result) if "visitor" in functions(t)}
    assert len(visitors) >= 5


def test_main_thread_that_has_exited(program, start):
    target = start(program, "leaderless")
    wait_until(lambda: status_field(target.pid, "State") == "Z")
    seen = threads(sample(target))
    assert len(seen) == 10 and all(t["complete"] and "survivor" in functions(t) for t in seen)


def test_several_processes(program, start):
    a, b = start(program), start(program)
    output = run("-p", f"{a.pid},{b.pid}", "-p", f"{a.pid}\n", "-n5", "-d", ".1", "-fjson").stdout
    for pause in json.loads(output)["pauses"]:
        assert [thread["pid"] for thread in pause["threads"]] == [a.pid, b.pid]


def test_an_ordinary_user_can_sample_their_own_process(program, start, unprivileged):
    target = start(*unprivileged(program), "sleepers")
    seen = threads(sample(target, command=unprivileged()))
    assert len(seen) == 40 and all(thread["complete"] for thread in seen)


@pytest.mark.parametrize("ending", ["interrupt", "terminate", "target exits"])
def test_early_end_reports_the_pauses_taken(program, start, ending):
    target = start(program)
    sampler = start(PAUSESAMPLE, "-p", target.pid, "-n", 100000, "-d", "1000", "-f", "json",
                    ready=False)
    wait_for_pauses(sampler.pid)
    if ending == "target exits":
        target.kill()
    else:
        os.killpg(sampler.pid, signal.SIGINT if ending == "interrupt" else signal.SIGTERM)
    result = json.loads(sampler.communicate(timeout=60)[0])
    assert sampler.returncode == 0 and 0 < len(result["pauses"]) < 100000
    assert result["findings"][0]["of"] == sum(bool(thread["frames"]) for thread in threads(result))


def test_output_file_follows_links_and_its_ending(program, start, tmp_path):
    link = tmp_path / "link.json"
    link.symlink_to("real")
    assert report(start(program), "-o", link) == ""
    assert link.is_symlink() and len(json.loads(link.read_text())["pauses"]) == 10


def on_terminal(target, columns, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    process = subprocess.Popen(
        [PAUSESAMPLE, "-n", "10", "-d", "200ms", "-p", str(target.pid)], stdout=theirs,
        stderr=theirs, env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment})
    os.close(theirs)
    output = b""
    try:
        while block := os.read(ours, 65536):
            output += block
    except OSError:
        pass
    os.close(ours)
    assert process.wait() == 0
    return output.decode()


def test_terminal_gets_progress_colour_and_its_width(program, start):
    target = start(program)
    assert "\x1b[" in on_terminal(target, 80)
    plain = on_terminal(target, 64, NO_COLOR="1")
    assert "pause 3 of 10" in plain and "\x1b" not in plain
    assert max(map(len, plain.splitlines())) <= 64


def test_pipe_gets_neither(program, start):
    result = run("-n", 3, "-d", "50ms", "-p", start(program).pid)
    assert result.stderr == "" and "\x1b" not in result.stdout and "3 pauses" in result.stdout


def test_help_and_version():
    assert "--pauses" in run("--help").stdout
    assert run("--version").stdout.startswith("pausesample 0.")
