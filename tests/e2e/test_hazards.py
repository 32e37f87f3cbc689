"""The target must not notice. targets/hazards.c fails with a reason if it does."""

import json
import os
import subprocess

import pytest

from harness import IS_ARM, PAUSESAMPLE, needs_perf, needs_root, rates_in, run, threads

WAITS = """epoll_wait epoll_pwait epoll_pwait2 sigtimedwait semtimedop recv_timeout read_tcp_timeout
    send_timeout accept_timeout connect_unix_timeout connect_tcp_timeout close_linger tty_timeout
    nanosleep poll ppoll select futex_wait io_getevents io_uring_wait io_uring_submit_wait
    seccomp_sleep epoll_forever sigwaitinfo semop pipe_read inotify_read recv_waitall recvmmsg
    pipe_write socket_write pause sigsuspend wait4 waitid many_groups ppoll_const select_const
    sticky_timeouts nanosleep_reused nanosleep_const_remainder futex_word_changed poll_closed
    select_closed""".split()
BUSY = """read_file pipe_stream epoll_race seccomp_race queued_signals self_signals own_sigtrap
    real_eintr stopped stop_continue heartbeat thread_churn exec exec_from_thread zombie_leader
    vfork_parent already_traced read_zero read_urandom getrandom brief_random_reads
    sendfile copy_file_range""".split()
# Where perf is refused, a stop can disturb these; docs/safety.md says why.
NEED_PERF = "ignored_signal signal_thread timer_thread child_signal".split()
UNAVAILABLE = {"io_uring_wait", "io_uring_submit_wait", *(["many_groups"] if os.geteuid() else [])}

CPUS = sorted(os.sched_getaffinity(0))
MODES = [pytest.param([], id="default"),
         pytest.param(["--no-stop"], id="no-stop", marks=needs_perf)]


class Hazards:
    """Cases go on until they have been sampled, however late the sampler starts.
    The races need the two on different CPUs."""

    def __init__(self, program, start, hold):
        self.program, self.start_process, self.hold = program, start, hold
        hold.write(b"\1")

    def start(self, case, seconds, as_user=lambda program: [program]):
        process = self.start_process(
            "taskset", "-c", CPUS[0], *as_user(self.program), case, seconds, ready=False,
            stdin=self.hold, env={**os.environ, "HAZARD_SLACK_MS": "700"})
        return process if process.stdout.readline() == b"ready\n" else None

    def pause_often(self, pids, mode, seconds, pauses, status=0, command=(PAUSESAMPLE,)):
        result = run("-p", ",".join(map(str, pids)), "-n", pauses, "-d", seconds, "-f", "json",
                     *mode, command=["taskset", "-c", str(CPUS[-1]), *command], status=status)
        self.release()
        return result

    def release(self):
        os.pwrite(self.hold.fileno(), b"\0", 0)


@pytest.fixture
def hazards(build, start, tmp_path):
    with open(tmp_path / "hold", "w+b", buffering=0) as hold:
        yield Hazards(build("hazards.c", "-O2", "-g"), start, hold)


def verdict(process):
    return process.communicate(timeout=30)[0].decode().strip()


def test_every_case_is_listed(build):
    listed = subprocess.check_output([build("hazards.c", "-O2", "-g"), "--list"], text=True)
    assert sorted(listed.split()) == sorted(WAITS + BUSY + NEED_PERF)


@pytest.mark.parametrize("mode", MODES)
def test_waits_end_as_they_would_have(hazards, mode):
    cases = {case: hazards.start(case, 3) for case in WAITS}
    assert {case for case in cases if not cases[case]} <= UNAVAILABLE
    cases = {case: process for case, process in cases.items() if process}
    result = hazards.pause_often([process.pid for process in cases.values()], mode, 2, 100)
    verdicts = {case: verdict(process) for case, process in cases.items()}
    assert {case: text for case, text in verdicts.items() if not text.startswith("ok")} == {}
    read = {thread["pid"] for thread in threads(json.loads(result.stdout)) if thread["complete"]}
    assert read == {process.pid for process in cases.values()}


def check_busy_case(hazards, case, mode=(), as_user=lambda program: [program], **options):
    process = hazards.start(case, 0.5, as_user)
    refused = case == "already_traced" and not mode
    result = hazards.pause_often([process.pid], mode, 0.5, 400, status=int(refused), **options)
    assert verdict(process).startswith("ok")
    if refused:
        assert "traced by" in result.stderr
        return None
    report = json.loads(result.stdout)
    assert report["ended_by"] == "schedule"
    assert not (mode and report["stopped_us"])
    assert all(thread["frames"] or thread["cut"] for thread in threads(report))
    return threads(report)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", [*BUSY, *(pytest.param(c, marks=needs_perf) for c in NEED_PERF)])
def test_busy_target_notices_nothing(hazards, case, mode):
    seen = check_busy_case(hazards, case, mode)
    if seen and os.geteuid() == 0:  # others may not see the kernel, where some cases always are
        assert any(thread["frames"] for thread in seen)


# Their own code loops often enough for breakpoints to be hit. The others are looked at in vain.
LOOPING = """epoll_race seccomp_race queued_signals self_signals own_sigtrap real_eintr heartbeat
    thread_churn pipe_stream read_file brief_random_reads""".split() + NEED_PERF


@needs_perf
@pytest.mark.parametrize("case", LOOPING)
def test_nor_does_it_notice_the_second_look(hazards, case, tmp_path):
    process = hazards.start(case, 0.1)
    for _ in range(10):
        run("-p", process.pid, "-n", 40, "-d", "400ms", "-s", tmp_path / "saved")
        if hit := rates_in(tmp_path / "saved") or process.poll() is not None:
            break
    hazards.release()
    assert verdict(process).startswith("ok")
    # It is nearly always in the kernel, where only root's pauses find its loop.
    assert hit or (case == "pipe_stream" and os.geteuid() != 0)


TRANSFERS = "read_zero read_urandom getrandom brief_random_reads sendfile copy_file_range".split()


@needs_root
@needs_perf
@pytest.mark.parametrize("case", TRANSFERS + NEED_PERF)
def test_nor_does_an_ordinary_users_target(hazards, unprivileged, case):
    seen = check_busy_case(hazards, case, as_user=unprivileged, command=unprivileged())
    assert case in TRANSFERS or any(thread["frames"] for thread in seen)


@pytest.mark.parametrize("case", TRANSFERS)
def test_transfers_stay_whole_without_perf(build, hazards, case):
    if IS_ARM and case == "getrandom":
        pytest.skip("it cannot be made again there, as docs/safety.md says")
    check_busy_case(hazards, case, command=[build("deny.c"), "perf", PAUSESAMPLE])
