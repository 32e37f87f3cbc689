"""Every refusal names its cause and the way out."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PAUSESAMPLE, WITHOUT_LSAN, needs_root, run, status_field, wait_until


@pytest.fixture
def busy(build, start):
    return start(build("threads.c", "-O2", "-g"), "sleepers")


def refusal(*args, status=1, **options):
    result = run(*args, status=status, **options)
    assert not result.stdout
    assert result.stderr.startswith("pausesample: ") and result.stderr.count("\n") == 1
    return result.stderr


@pytest.mark.parametrize("args, words", [
    ([], "-p PID"),
    (["-p"], "needs a value"),
    (["-p", "abc"], "'abc'"),
    (["-p", "0"], "'0'"),
    (["-p", "-4"], "'-4'"),
    (["-p", ""], "no process id"),
    (["-p", "99999999999"], "'99999999999'"),
    (["-n", "0"], "from 1 to 100,000"),
    (["-n", "100001"], "from 1 to 100,000"),
    (["-n", "1e3"], "'1e3'"),
    (["-n", "ten\x1b[2J"], "'ten\\x1b[2J'"),
    (["-d", "0"], "above zero"),
    (["-d", "-1"], "500ms"),
    (["-d", "nan"], "500ms"),
    (["-d", "1.2.3"], "500ms"),
    (["-d", "2 weeks"], "500ms"),
    (["-d", "9999h"], "30 days"),
    (["--delay", "soon"], "--delay"),
    (["--seed", "x"], "--seed"),
    (["--color", "red"], "auto, always or never"),
    (["--bogus"], "unknown option --bogus"),
    (["-Z"], "unknown option -Z"),
])
def test_bad_usage(args, words):
    assert words in refusal(*args, status=2)


@pytest.mark.parametrize("option, words", [("--format", "json"), ("--view", "tree")])
def test_bad_choice_is_refused_before_sampling(busy, option, words):
    assert words in refusal("-p", busy.pid, "-d", "1h", option, "bogus", status=2)


def test_no_such_process():
    beyond_any_pid = 2 ** 22 + 1
    assert f"no such process: {beyond_any_pid}" in refusal("-p", beyond_any_pid)


def test_thread_id(busy):
    tid = next(t for t in os.listdir(f"/proc/{busy.pid}/task") if t != str(busy.pid))
    assert f"-p {busy.pid}" in refusal("-p", tid)


def test_kernel_thread():
    if not Path("/proc/2/comm").exists() or Path("/proc/2/comm").read_text() != "kthreadd\n":
        pytest.skip("no kernel thread is visible")
    assert "kernel thread" in refusal("-p", 2)


def test_zombie(start):
    zombie = start("true", ready=False)
    wait_until(lambda: status_field(zombie.pid, "State") == "Z")
    message = refusal("-p", zombie.pid)
    assert "zombie" in message and f"pid {os.getpid()}" in message


@needs_root
def test_another_users_process(busy, unprivileged):
    message = refusal("-p", busy.pid, command=unprivileged())
    assert "another user (root" in message and "sudo" in message


def test_protected_process(build, start, unprivileged):
    target = start(*unprivileged(build("threads.c", "-O2", "-g")), "protected")
    assert "not dumpable" in refusal("-p", target.pid, command=unprivileged())


@needs_root
def test_root_without_the_capability(busy):
    command = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace", PAUSESAMPLE]
    assert "--cap-add SYS_PTRACE" in refusal("-p", busy.pid, command=command, env=WITHOUT_LSAN)


def test_container_that_filters_ptrace(build, busy):
    command = [build("deny.c"), "ptrace", PAUSESAMPLE]
    assert "--cap-add SYS_PTRACE" in refusal("-p", busy.pid, command=command, env=WITHOUT_LSAN)


def test_another_tracer_is_named(busy, start):
    tracer = start("strace", "-o", "/dev/null", "-p", busy.pid, ready=False,
                   stderr=subprocess.DEVNULL)
    wait_until(lambda: status_field(busy.pid, "TracerPid") != "0")
    assert f"traced by strace (pid {tracer.pid})" in refusal("-p", busy.pid)


@pytest.mark.parametrize("name, words", [("none/report.txt", "folder"), (".", "name of a file")])
def test_unwritable_output_is_refused_before_sampling(busy, tmp_path, name, words):
    message = refusal("-p", busy.pid, "-d", "1h", "-o", tmp_path / name)
    assert str(tmp_path) in message and words in message


def test_full_disk(busy):
    quick = ["-p", busy.pid, "-n", 2, "-d", "20ms"]
    assert "disk is full" in refusal(*quick, "-o", "/dev/full")
    with open("/dev/full", "w") as full:
        assert "disk is full" in refusal(*quick, stdout=full)


def test_failed_write_keeps_the_older_file(busy, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    path = tmp_path / "report.txt"
    path.write_text("older")
    assert "cannot write" in refusal(
        "-p", busy.pid, "-n", 2, "-d", "20ms", "-o", path, preexec_fn=limit_file_size)
    assert path.read_text() == "older" and os.listdir(tmp_path) == ["report.txt"]


def test_exit_before_the_first_pause(start):
    target = start("sleep", "1", ready=False)
    assert "exited before the first pause" in refusal("-p", target.pid, "--delay", "1m")
