"""The second look, on programs whose counts are known. Its times leave out waits for a CPU, so
load can cost a figure, but not falsify one: tests look again until they have all that they want,
and every figure on the way must be right."""

import contextlib
import ctypes
import os
import signal
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (PAUSESAMPLE, marked_lines, needs_perf, needs_root, rates_in, run,
                     running_threads, sleeps, status_field, wait_until)

pytestmark = needs_perf
LIBC = ctypes.CDLL(None)
TRIES = 10
LARGE = 64
NEST = {"check_name": 5, "scan_all": 300, "retry": 3, "nest": 2000}
# So that the line that calls them is the finding.
NOT_MINE = ["--not-mine", "spend", "--not-mine", "cpu_seconds"]


@pytest.fixture
def trips(build):
    return build("trips.c", "-O2", "-g")


@pytest.fixture
def look():
    def look_once(*args, **options):
        saved = Path(folder) / "saved"
        saved.unlink(missing_ok=True)
        run("-n", 30, "-s", saved, *args, **options)
        return rates_in(saved)

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)  # for an ordinary user too
        yield look_once


def check_passes(rate, passes):
    if rate.get("at_least"):
        assert rate["passes"] <= passes + 1, rate
    else:  # at -O0 the header is the test, which runs once more
        assert passes / 2 <= rate["passes"] <= (passes + 1) * (2 if passes >= LARGE else 1), rate


def check_nest(look_once):
    """Until each level was told to be small or large."""
    told = set()
    for _ in range(TRIES):
        for rate in look_once():
            if rate["function"] in NEST and "passes" in rate:
                check_passes(rate, NEST[rate["function"]])
                if rate["passes"] >= LARGE or not rate.get("at_least"):
                    told.add(rate["function"])
        if told == set(NEST):
            return
    pytest.fail(f"nothing was told of {set(NEST) - told}")


def figures(look_once, wanted):
    """Of the first look that has any that are wanted."""
    for _ in range(TRIES):
        if found := list(filter(wanted, look_once())):
            return found
    pytest.fail("no look had the figure")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_each_level_of_a_nest_is_small_or_large(build, start, look, cc, level):
    target = start(build("trips.c", level, "-g", cc=cc), "nest")
    check_nest(lambda: look("-d", "600ms", "-p", target.pid))


@pytest.mark.parametrize("where", ["thread", "workers"])
def test_in_a_thread_or_in_workers_that_come_and_go(trips, start, look, where):
    target = start(trips, "nest", where)
    check_nest(lambda: look("-d", "600ms", "--children", "-p", target.pid))


@pytest.mark.parametrize("timing", [[], ["-d", "500ms"]])
def test_of_a_command_while_it_runs(trips, look, timing):
    check_nest(lambda: look(*timing, "--", trips, "nest", 1.2))


@needs_root
def test_without_root(trips, start, look, unprivileged):
    target = start(*unprivileged(trips), "nest")
    check_nest(lambda: look("-d", "600ms", "-p", target.pid, command=unprivileged()))


def test_a_large_loop_of_slow_passes_is_timed(trips, start, look):
    target = start(trips, "slow_passes")
    rate, = figures(lambda: look(*NOT_MINE, "-d", 1.5, "-p", target.pid),
                    lambda rate: rate["function"] == "slow_passes" and "loop" in rate
                    and "per_second" in rate and not rate.get("at_least"))
    check_passes(rate, 300)
    assert 10000 <= rate["per_second"] <= 40000


def calls_on(mark):
    line, = marked_lines("trips.c", mark)
    return lambda rate: "loop" not in rate and rate["line"] == line


def test_a_slow_call_has_a_rate(trips, start, look):
    target = start(trips, "slow_calls")
    rate, = figures(lambda: look("-d", "600ms", "-p", target.pid, *NOT_MINE),
                    lambda rate: calls_on("slow")(rate) and not rate.get("at_least"))
    assert 500 <= rate["per_second"] <= 2000


def test_a_call_that_is_faster_than_a_hit_has_a_bound(trips, start, look):
    target = start(trips, "fast_calls")
    rate, = figures(lambda: look("-d", "400ms", "-p", target.pid), calls_on("fast"))
    assert rate["at_least"] and 1000 < rate["per_second"] < 5e6


def test_an_unrolled_loop_has_only_a_bound(build, start, look):
    target = start(build("trips.c", "-O3", "-g", "-funroll-loops"), "sums")
    rate, = figures(lambda: look("-d", "400ms", "-p", target.pid),
                    lambda rate: rate["function"] == "sum" and "loop" in rate)
    assert rate["at_least"] and rate["passes"] <= 100 and "per_second" not in rate


@pytest.mark.parametrize("flag", ["--no-second-look", "--no-stop"])
def test_it_can_be_turned_off(trips, start, look, flag):
    assert look("-d", "300ms", "-p", start(trips, "nest").pid, flag) == []


def test_it_is_silently_absent_where_perf_is_refused(build, trips, start):
    result = run("-d", "300ms", "-p", start(trips, "nest").pid,
                 command=[build("deny.c"), "perf", PAUSESAMPLE])
    assert "check_name" in result.stdout and not result.stderr


def open_breakpoint(pid):
    perf_event_open, breakpoint_event, user_code_only, execute = 298, 5, 0b1100000, 4
    attr = struct.pack("IIQQQQQIIQQ", breakpoint_event, 72, 0, 0, 0, 0, user_code_only, 0, execute,
                       0x1000, 8)
    fd = LIBC.syscall(perf_event_open, attr, pid, -1, -1, ctypes.c_long(0))
    assert fd >= 0
    return open(fd, "rb")


def test_not_while_a_debug_register_is_in_use(trips, start, look):
    target = start(trips, "nest")
    with open_breakpoint(target.pid):
        assert look("-d", "300ms", "-p", target.pid) == []
    assert figures(lambda: look("-d", "300ms", "-p", target.pid), bool)


def test_not_if_the_target_holds_a_perf_event(trips, start, look):
    with open_breakpoint(0) as event:
        target = start(trips, "nest", pass_fds=[event.fileno()])
    assert look("-d", "300ms", "-p", target.pid) == []


def test_not_once_a_debugger_has_come(trips, start, tmp_path):
    seize = 0x4206
    target = start(trips, "nest")
    sampler = start(PAUSESAMPLE, "-n", 20, "-d", 1.5, "-s", tmp_path / "saved", "-p", target.pid,
                    ready=False)
    before = sleeps(target.pid)
    wait_until(lambda: sleeps(target.pid) > before + 3)
    wait_until(lambda: LIBC.ptrace(seize, target.pid, 0, 0) == 0)
    assert b"check_name" in sampler.communicate()[0]
    assert rates_in(tmp_path / "saved") == []


@needs_root
def test_not_on_a_real_time_thread(trips, start, look):
    target = start(trips, "bursts")
    try:
        os.sched_setscheduler(target.pid, os.SCHED_FIFO, os.sched_param(1))
    except PermissionError:
        pytest.skip("real-time priority is refused")
    assert look("-d", "400ms", "-p", target.pid) == []


def breakpoints_of(pid):
    """Its descriptors for them. Its first perf event is none."""
    found = []
    with contextlib.suppress(OSError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            if os.readlink(link) == "anon_inode:[perf_event]":
                found.append(int(link.name))
    return sorted(found)[1:]


def hits_of(pid):
    pidfd_getfd, total = 438, 0
    process = os.pidfd_open(pid)
    for fd in breakpoints_of(pid):
        with open(LIBC.syscall(pidfd_getfd, process, fd, 0), "rb", 0) as event:
            total += struct.unpack_from("Q", event.read(64))[0]
    os.close(process)
    return total


def work_on(target, ns=100_000_000):
    def ran():
        return sum(running_threads(target.pid).values())

    until = wait_until(ran) + ns
    wait_until(lambda: ran() > until)


def stopped_in_mid_look(start, target):
    """A pausesample that stands still with breakpoints that the target has hit."""
    for _ in range(10 * TRIES):
        sampler = start(PAUSESAMPLE, "-n", 10, "-d", "500ms", "-p", target.pid, ready=False,
                        stdout=subprocess.DEVNULL)
        while sampler.poll() is None:
            if len(breakpoints_of(sampler.pid)) != 2:
                continue
            sampler.send_signal(signal.SIGSTOP)
            wait_until(lambda: status_field(sampler.pid, "State") in "TZ")
            work_on(target, 20_000_000)
            if len(breakpoints_of(sampler.pid)) == 2 and hits_of(sampler.pid):
                return sampler
            sampler.send_signal(signal.SIGCONT)
    pytest.fail("no look was caught")


def test_breakpoints_disarm_themselves_and_die_with_us(trips, start):
    target = start(trips, "slow_passes")
    sampler = stopped_in_mid_look(start, target)

    def hits_have_ended():
        before = hits_of(sampler.pid)
        work_on(target)
        return hits_of(sampler.pid) == before

    wait_until(hits_have_ended)
    sampler.kill()
    sampler.wait()
    work_on(target)
    with contextlib.ExitStack() as all_four_registers:
        for _ in range(4):
            all_four_registers.enter_context(open_breakpoint(target.pid))
