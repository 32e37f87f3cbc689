"""Each thread is read in the way that cannot harm it, and what that costs is said."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, WITHOUT_LSAN, arguments, children_of, frames_of, functions,
                     has_helper, is_alive, needs_perf, report, run, sample, status_field, threads,
                     threads_in, wait_until)

BUILDS = [("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O2 -fno-omit-frame-pointer"),
          ("clang", "-O0"), ("clang", "-O2 -fno-omit-frame-pointer")]


@pytest.fixture
def program(build):
    return build("blocked.c", "-O2", "-g")


@pytest.mark.parametrize("mode", [[], pytest.param(["--no-stop"], marks=needs_perf)])
@pytest.mark.parametrize("cc, flags", BUILDS)
def test_blocked_threads_keep_whole_stacks(build, start, cc, flags, mode):
    result = sample(start(build("blocked.c", "-g", *flags.split(), cc=cc), "waits"), *mode)
    for function in ("in_epoll", "in_condition", "in_sleep"):
        seen = threads_in(result, function)
        assert len(seen) == 10 and all(t["complete"] and "wait_in" in functions(t) for t in seen)
        ids = {arguments(frame)["id"] for frame in frames_of(result, function)}
        stoppable = function == "in_condition" and not mode
        assert ids == {"4711"} if stoppable else ids <= {"4711", None}


def test_sleepers_are_not_woken_again_and_again(program, start):
    target = start(program, "waits")
    tids = [tid for tid in os.listdir(f"/proc/{target.pid}/task") if tid != str(target.pid)]
    before = {int(tid): int(status_field(tid, "voluntary_ctxt_switches")) for tid in tids}
    result = sample(target, n=100, duration="1s")
    for function, most in (("in_epoll", 0), ("in_condition", 20), ("in_sleep", 0)):
        tid = threads_in(result, function)[0]["tid"]
        assert int(status_field(tid, "voluntary_ctxt_switches")) - before[tid] <= most
    assert {t["wait"]["call"] for t in threads_in(result, "in_sleep")} == {"clock_nanosleep"}


def test_sleepers_argument_follows_what_other_threads_write(program, start):
    result = sample(start(program, "waits"), duration="500ms")
    assert len({arguments(frame)["text"] for frame in frames_of(result, "in_condition")}) > 1


def test_stopped_process_is_read_whole_and_stays_stopped(program, start):
    target = start(program)
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: status_field(target.pid, "State") == "T")
    result = sample(target)
    assert [(t["state"], t["complete"]) for t in threads(result)] == [("stopped", True)] * 10
    assert [arguments(frame)["id"] for frame in frames_of(result, "spin")] == ["4711"] * 10
    wait_until(lambda: status_field(target.pid, "State") == "T")


@pytest.fixture
def streaming(program, start):
    reader = start("cat", ready=False, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    return start(program, "stream", stderr=reader.stdin)


@needs_perf
def test_thread_that_must_not_be_stopped_is_read_by_perf(streaming):
    seen = threads(sample(streaming, n=50))
    assert streaming.poll() is None and len(seen) == 50
    assert not any(thread["stopped_us"] for thread in seen)
    assert all("stream" in functions(thread) for thread in seen if thread["frames"])


def test_without_perf_its_lost_samples_are_shown(build, streaming):
    text = report(streaming, n=400, command=[build("deny.c"), "perf", PAUSESAMPLE])
    assert streaming.poll() is None and "perf is not allowed" in " ".join(text.split())


def test_refused_perf_is_explained(build, program, start):
    result = run("--no-stop", "-p", start(program).pid, status=1, env=WITHOUT_LSAN,
                 command=[build("deny.c"), "perf", PAUSESAMPLE])
    assert "perf_event_paranoid" in result.stderr


@needs_perf
def test_hidden_kernel_time_is_said(program, start, unprivileged):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs perf_event_paranoid 2")
    target = start(*unprivileged(program), "kernel")
    text = report(target, "--no-stop", command=unprivileged())
    assert "perf may not see time in the kernel" in " ".join(text.split())


@needs_perf
def test_stack_too_large_for_perf_is_said(program, start):
    target = start(program, "large-frame")
    assert not any(thread["complete"] for thread in threads(sample(target, "--no-stop")))
    assert "64 KiB" in " ".join(report(target, "--no-stop").split())
    assert all(thread["complete"] for thread in threads(sample(target)))


def test_long_read_is_not_started_over_again_and_again(build, program, start):
    seen = threads(sample(start(program, "kernel"), n=50,
                          command=[build("deny.c"), "perf", PAUSESAMPLE]))
    assert len(seen) == 50 and 0 < sum(thread["stopped_us"] > 0 for thread in seen) < 10


@pytest.mark.parametrize("mode", ["handles-term", "waiter-blocks-signals"])
def test_main_thread_keeps_exact_arguments_where_signals_are_no_risk(program, start, mode):
    frames = frames_of(sample(start(program, mode)), "spin_on")
    assert [(f["args"][0]["value"], f["args"][0]["late"]) for f in frames] == [
        ('"first"', False)] * 10


@needs_perf
def test_main_thread_beside_a_fragile_wait_is_not_stopped(program, start):
    seen = threads_in(sample(start(program, "waiter")), "spin_on")
    assert [(t["complete"], t["stopped_us"]) for t in seen] == [(True, 0)] * 10


@pytest.mark.parametrize("blow", ["SIGKILL", "SIGTERM", "SIGINT", "SIGHUP", "SIGTSTP", "SIGSTOP"])
def test_target_outlives_any_blow_to_the_sampler(build, start, blow):
    """The sampler pauses flat out, so most blows land during a stop."""
    target = start(build("hazards.c", "-O2", "-g"), "epoll_race", 1000)
    delays = random.Random(blow)
    for _ in range(5):
        sampler = subprocess.Popen([PAUSESAMPLE, "-p", str(target.pid), "-n100000", "-d1ms"],
                                   stdout=subprocess.DEVNULL, process_group=0)
        try:
            wait_until(lambda: has_helper(sampler.pid))
            helper, = children_of(sampler.pid)
            time.sleep(delays.uniform(0, 0.02))
            os.killpg(sampler.pid, getattr(signal, blow))
            switches = int(status_field(target.pid, "voluntary_ctxt_switches"))
            wait_until(
                lambda: int(status_field(target.pid, "voluntary_ctxt_switches")) > switches + 100)
        finally:
            sampler.kill()
            sampler.wait()
        wait_until(lambda: not is_alive(helper))
        assert target.poll() is None and status_field(target.pid, "TracerPid") == "0"
