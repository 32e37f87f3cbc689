"""Running a command: it behaves as it does alone, and its whole run and family are sampled."""

import json
import os
import pty
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, TARGETS, WITHOUT_LSAN, children_of, functions, is_alive,
                     needs_perf, run, sample, threads, wait_for_line, wait_until)

SPIN = "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"


@pytest.fixture(params=["as we are", "unprivileged"])
def tool(request, unprivileged):
    return [PAUSESAMPLE] if request.param == "as we are" else unprivileged()


def record(*words, options=(), **more):
    """The JSON report on a command that prints nothing."""
    return json.loads(run("-f", "json", "-o", "-", *options, "--", *words, **more).stdout)


def names(result):
    return {thread["name"] for thread in threads(result) if thread["frames"]}


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("sleep 0.1; exit 7", 7), ("kill -SEGV $$", 139), ("kill -KILL $$", 137),
    ("(sleep 0.02; exit 9) & exec sleep 0.1", 0), ("( (exit 9) & ); sleep 0.1; exit 4", 4)])
def test_the_status_is_the_commands(tool, script, status):
    assert run("--", "sh", "-c", script, status=status, command=tool).stdout == ""


def test_the_status_survives_an_exit_during_a_stop():
    for _ in range(30):
        run("-n", 1000, "-o", "/dev/null", "--", "sh", "-c", "/bin/true; exit 5", status=5)


def test_commands_that_cannot_run(tmp_path):
    assert "command not found" in run("--", "no-such-program", status=127).stderr
    script = tmp_path / "script"
    script.write_text("#!/no/such/shell\n")
    assert "chmod +x" in run("--", script, status=126).stderr
    script.chmod(0o755)
    assert "interpreter" in run("--", script, status=127).stderr


def test_bad_usage_starts_nothing(tmp_path):
    touch = ["--", "touch", tmp_path / "ran"]
    assert "cannot write" in run("-o", tmp_path / "no" / "report", *touch, status=1).stderr
    assert "-p and a command" in run("-p", os.getpid(), *touch, status=2).stderr
    assert "`--` before a command" in run(*touch[1:], status=2).stderr
    assert "nothing to sample" in run("--", status=2).stderr
    assert not (tmp_path / "ran").exists()


def test_a_failed_report_keeps_the_status():
    script = ["--", "sh", "-c", "sleep 0.1; exit 6"]
    assert "cannot write" in run("-o", "/dev/full", *script, status=6).stderr
    assert "before the first pause" in run("--delay", "1m", *script, status=6).stderr
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run([PAUSESAMPLE, *script], stderr=writer).returncode == 6
    os.close(writer)


def test_input_output_and_arguments_are_the_commands(tool):
    result = run("--", "sh", "-c", 'cat; echo "$@"; echo oops >&2; sleep 0.2', "sh", "-p", "--",
                 "--help", input="typed\n", command=tool)
    assert result.stdout == "typed\n-p -- --help\n"
    assert result.stderr.startswith("oops\n") and re.search(r"\d+ pauses in", result.stderr)


def test_pipes_end_when_the_command_closes_them(start):
    reader, writer = os.pipe()
    front = start(PAUSESAMPLE, "--", "bash", "-c", f"exec <&- >&- {writer}>&-; exec sleep 600",
                  ready=False, stdin=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)
    assert front.stdout.read() == b"" and os.read(reader, 1) == b""
    os.close(reader)
    with pytest.raises(BrokenPipeError):
        while True:
            front.stdin.write(b"x")
    assert front.poll() is None


def unusual_start():
    for number in signal.SIGCHLD, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    os.close(0)


@pytest.mark.parametrize("prepare", [None, unusual_start])
@pytest.mark.parametrize("probe", [
    ["env"], ["ls", "/proc/self/fd"], ["cat", "/proc/self/limits", "/proc/self/timerslack_ns"],
    ["grep", "-E", "^(Sig(Blk|Ign)|Cpus_allowed|Umask|NSpgid|NSsid)", "/proc/self/status"]])
def test_the_command_starts_as_it_does_alone(probe, prepare):
    with open("/dev/null") as extra:
        options = {"preexec_fn": prepare, "pass_fds": [extra.fileno()], "env": WITHOUT_LSAN}
        alone = subprocess.check_output(probe, encoding="utf-8", **options)
        assert run("--", *probe, **options).stdout == alone


@pytest.mark.parametrize("script, status", [
    ("exec sleep 600", 130), ("trap 'exit 3' INT; while :; do sleep 0.05; done", 3)])
def test_a_terminal_and_ctrl_c(script, status):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(PAUSESAMPLE, [PAUSESAMPLE, "--", "sh", "-c", "read a </dev/tty; sleep 0.2; "
                               f"(sleep 0.2; echo got $a) & {script}"])
    seen = b""
    with open(terminal, "r+b", buffering=0) as screen:
        screen.write(b"word\n")
        while wait_for_line(screen) != "got word":
            continue
        screen.write(b"\x03")
        with pytest.raises(OSError):
            while True:
                seen += screen.read(4096)
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == status
    assert re.search(rb"\d+ pauses in", seen) and b"Ctrl-C reports now" not in seen


@pytest.mark.parametrize("number, status", [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_ending_pausesample_leaves_the_command(start, tool, number, status):
    front = start(*tool, "--", "sh", "-c", "sleep 0.2; echo ready; exec cat",
                  stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    [helper] = children_of(front.pid)
    front.send_signal(number)
    assert front.wait() == status
    wait_until(lambda: not is_alive(helper))
    front.stdin.write(b"still here\n")
    assert wait_for_line(front.stdout) == "still here"
    front.stdin.close()
    assert (b"left running" in front.stderr.read()) == (number == signal.SIGTERM)


def test_the_tracer_is_an_ancestor_even_of_an_orphan(build):
    program = build("traced_by.c", "-O2")
    result = run("-n", 500, "-o", "/dev/null", "--", "sh", "-c", f"{program} | cat")
    assert result.stdout == "ancestor\n"


@pytest.mark.statistical("pauses come late if the helper gets no CPU")
@pytest.mark.parametrize("seconds", [0.3, 2])
def test_n_pauses_cover_the_run(seconds):
    """Chance moves a pause only within its slice, so it cannot fail this."""
    result = record("sleep", seconds)
    places = [pause["time"] / result["seconds"] for pause in result["pauses"]]
    assert len(places) == 20 and result["seconds"] >= seconds
    assert all(abs(place * 20 - i - 0.5) < 3 for i, place in enumerate(places))


def test_a_short_run_gives_what_it_has():
    assert "too short" in run("-n", 100000, "--", "sleep", "0.2").stderr


def test_dropped_pauses_count_as_time_stopped():
    result = record("sh", "-c", SPIN, options=["-n", 2])
    assert result["stopped_us"] > sum(thread["stopped_us"] for thread in threads(result)) + 1


def test_a_duration_and_a_delay_let_the_command_finish(tmp_path):
    script = f"sleep 1; touch {tmp_path}/done; exit 4"
    result = record("sh", "-c", script, options=["-n", 5, "-d", "50ms"], status=4)
    assert len(result["pauses"]) == 5 and (tmp_path / "done").exists()
    assert names(record("sh", "-c", "exec sleep 0.8", options=["--delay", "400ms"])) == {"sleep"}


def test_pipelines(tool):
    script = "head -c 8M /dev/urandom | gzip | cksum >/dev/null"
    assert names(record("sh", "-c", script, command=tool)) >= {"sh", "head", "gzip", "cksum"}
    assert names(record("sh", "-c", script, command=tool, options=["--no-children"])) == {"sh"}


def test_make(tmp_path):
    (tmp_path / "Makefile").write_text(f"x.o:\n\t@g++ -O2 -c {TARGETS}/values_library.cpp -o $@\n")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
    result = record("make", cwd=tmp_path, env=environment)
    assert names(result) >= {"make", "cc1plus"}
    assert "idle" in {thread["state"] for thread in threads(result) if thread["name"] == "make"}


def test_a_wrapper_takes_each_new_name(tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text(f"#!/bin/sh\n{SPIN}\nprintf renamed >/proc/$$/comm\n{SPIN}\nexec sleep .3\n")
    wrapper.chmod(0o755)
    result = record(wrapper, options=["-n", 100])
    commands = {process["name"]: process["command"] for process in result["processes"]}
    assert commands.keys() >= {"wrapper", "renamed", "sleep"}
    assert {"name": "sleep", "command": "sleep .3"} in [
        {key: process[key] for key in ("name", "command")} for process in result["processes"]]


def test_multiprocessing():
    code = "import multiprocessing as m; m.Pool(2).map(sum, [range(20_000_000)] * 2)"
    assert len({t["pid"] for t in threads(record(sys.executable, "-c", code))}) >= 3


def test_children_of_a_running_process(start):
    shell = start("sh", "-c", "echo ready; while :; do sleep 0.03; done")
    assert names(sample(shell)) == {"sh"}
    result = sample(shell, "--children", n=20, duration="600ms")
    assert len({thread["pid"] for thread in threads(result) if thread["name"] == "sleep"}) > 1


def test_pausesample_leaves_itself_out():
    script = f"{PAUSESAMPLE} -f json -d 200ms --children -p $$; true"
    assert names(json.loads(run("-c", script, command=["sh"]).stdout)) == {"sh"}


def test_many_children_need_few_descriptors():
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    script = "for i in $(seq 1000); do /bin/true; done; tail -f /dev/null & sleep 0.5; kill $!"
    assert "tail" in names(record("sh", "-c", script, options=["-n", 300], preexec_fn=limit))


def test_unreadable_children_are_missed_samples(unprivileged):
    def reasons(*words, **options):
        result = record("sh", "-c", '"$@" && sleep 0.1', "sh", *words, **options)
        return " ".join(str(thread["cut"]) for thread in threads(result))

    secret = Path(unprivileged(shutil.which("sleep"))[-1])
    secret.chmod(0o111)
    assert "only root may read" in reasons(secret, "0.3", command=unprivileged())


@needs_perf
def test_no_stop():
    result = record("sh", "-c", SPIN, options=["--no-stop"])
    assert result["stopped_us"] == 0 and "sh" in names(result)


def library(build, folder, name, kind, cc=None):
    return shutil.copy(build("loads.c", "-shared", "-fPIC", f"-D{kind}", cc=cc), folder / name)


@pytest.mark.parametrize("cc", ["gcc", "musl-gcc"])
def test_loading_at_start_up(build, tmp_path, cc):
    slow = [library(build, tmp_path, f"lib{i}.so", "LIBRARY", cc) for i in range(20)]
    program = build("loads.c", "-Wl,--no-as-needed", *slow, cc=cc)
    loading = {thread["loading"] for thread in threads(record(program, options=["-n", 50]))}
    assert len(loading & {path.name for path in slow}) > 1


def test_a_constructor_is_part_of_loading(build, tmp_path):
    slow = library(build, tmp_path, "libslow.so", "SLOW_START")
    result = record(build("loads.c", "-Wl,--no-as-needed", slow))
    assert {t["loading"] for t in threads(result) if "start" in functions(t)} == {"libslow.so"}


@pytest.mark.parametrize("options", [[], ["--no-args"]])
def test_dlopen_never_gets_the_other_librarys_name(build, tmp_path, options):
    paths = [library(build, tmp_path, name, "LIBRARY") for name in ("first.so", "second.so")]
    result = record(build("loads.c", "-g"), *paths, options=["-n", 200, *options])
    for name in "first", "second":
        loading = {t["loading"] for t in threads(result) if f"load_{name}" in functions(t)}
        assert loading - {None, "libraries"} == {f"{name}.so"}


def test_looking_up_a_symbol_is_not_loading(build):
    result = record(build("loads.c", "-g"), "lookup", options=["-n", 100])
    assert {t["loading"] for t in threads(result) if "main" in functions(t)} == {None}


def test_a_command_too_short_for_any_pause_still_gets_a_report():
    result = json.loads(run("-f", "json", "--", "true").stderr)
    assert len(result["pauses"]) <= 20 and result["ended_by"] == "exit"
