"""Targets and machines that are short of CPUs or descriptors. How long it takes is in the bench."""

import json
import os
import resource

import pytest

from harness import (PAUSESAMPLE, WITHOUT_LSAN, arguments, frames_of, functions, needs_perf, report,
                     run, sample, threads, wait_for_line)

ONE_CPU = ["taskset", "-c", min(os.sched_getaffinity(0))]
THREADS = 30


@pytest.fixture
def crowd(build, start):
    return start(*ONE_CPU, build("crowd.c", "-O2", "-g"), THREADS)


def check_every_thread_is_read(result):
    assert result["pauses"]
    for pause in result["pauses"]:
        one = {"pauses": [pause]}
        ids = {name: sorted(int(arguments(frame)["id"]) for frame in frames_of(one, name))
               for name in ("third", "rest")}
        assert ids == {"third": list(range(0, THREADS, 3)),
                       "rest": [n for n in range(THREADS) if n % 3]}


@pytest.mark.statistical("the scheduler decides how many turns the threads get")
@needs_perf
@pytest.mark.parametrize("mode", [[], ["--no-stop"]])
def test_threads_that_queue_for_a_cpu_are_read_without_waiting_for_each(crowd, mode):
    """A turn comes round every 100 ms or so, and the pauses are far closer than that.
    Every pause is checked, wherever it falls, so chance cannot fail this."""
    result = sample(crowd, "--delay", "500ms", *mode, n=50, duration="1s")
    if os.geteuid() == 0:  # otherwise a sample that falls in an interrupt is missed
        check_every_thread_is_read(result)
    assert len(result["pauses"]) > 10
    assert not any(thread["stopped_us"] for thread in threads(result))


def test_without_perf_the_run_is_cut_short_and_says_so(build, crowd):
    result = sample(crowd, "--delay", "500ms", n=2000, duration="200ms",
                    command=[build("deny.c"), "perf", PAUSESAMPLE])
    check_every_thread_is_read(result)
    assert len(result["pauses"]) < 2000
    assert any("schedule could not be kept" in note for note in result["notes"])


@pytest.mark.parametrize("kind, name", [("sqpoll", "io_uring submission poller"),
                                        ("worker", "io_uring worker")])
def test_kernels_io_uring_threads_are_named(build, start, kind, name):
    target = start(build("uring.c", "-O2", "-g"), kind, ready=False)
    if wait_for_line(target.stdout) != "ready":
        pytest.skip("io_uring is refused")
    seen = [t for t in threads(sample(target, n=100)) if t["name"].startswith("iou-")]
    assert [name] in [functions(thread) for thread in seen]
    assert all(t["complete"] and not t["stopped_us"] for t in seen)
    text = report(target, n=100)
    assert name in text and "unknown code" not in text and "-g" not in text


@pytest.mark.parametrize("limit", range(5, 26))
def test_lack_of_descriptors_is_never_blamed_on_the_target(build, start, limit):
    target = start(build("blocked.c", "-O2", "-g"))
    result = run("-n", 5, "-d", "20ms", "-f", "json", "-p", target.pid, status=None,
                 env=WITHOUT_LSAN,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit)))
    if result.returncode == 0:
        seen = threads(json.loads(result.stdout))
        assert len(seen) == 5 and all("main" in functions(thread) for thread in seen)
    else:
        assert result.returncode == 1 and "ulimit -n" in " ".join(result.stderr.split())
