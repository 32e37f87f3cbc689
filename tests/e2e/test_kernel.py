"""Time in the kernel, and pauses at perf events."""

import gzip
import json
import resource
import zlib

import pytest

from harness import (judges_shares, marked_lines, needs_perf, needs_root, report, run, sample,
                     threads, top_line, words_of)

SOURCE = "waiting/pages.c"


@pytest.fixture
def pages(build):
    return build(SOURCE, "-g", "-O1", "-fno-inline")


def seen_in(result, function):
    return sum(any(f["function"] == function for f in t["frames"]) for t in threads(result))


@judges_shares
@pytest.mark.parametrize("who", ["root", "ordinary"])
def test_page_faults_are_named_with_their_rate(pages, start, unprivileged, who):
    """The first line has 60% of the time and the next 20%: 200 pauses mix them up once in 1e15."""
    target = start(*([pages] if who == "root" else unprivileged(pages)), "faults")
    options = {} if who == "root" else {"command": unprivileged()}
    finding = sample(target, n=200, duration="3s", **options)["findings"][0]
    assert finding["function"] == "touch_most" and finding["activity"] == "taking page faults"
    kernel = finding["kernel"]
    assert kernel["minor_faults_per_second"] > 10000 and kernel["major_faults_per_second"] < 10
    assert kernel["system_share"] > 0.5 and "minor page faults a second" in kernel["why"]


@needs_root
@needs_perf
@judges_shares
def test_kernel_frames_are_shown(pages, start):
    """Most pauses have them: that none of 40 does has a chance below 1e-12."""
    result = sample(start(pages, "faults"), n=40, duration="1s")
    assert any("handle_mm_fault" in thread["kernel"] for thread in threads(result))


@judges_shares
def test_a_line_that_computes_beside_faults_is_not_said_to_fault(pages, start):
    """It has a third of the time or more: it is on under 2 of 60 pauses once in 1e9."""
    findings = sample(start(pages, "mixed"), n=60, duration="1500ms")["findings"]
    assert [f["activity"] for f in findings if f["function"] == "compute"] == [None]


def recording_of(path, frame, **thread):
    """Ten pauses of a thread that sleeps in the kernel, at 100 major faults a second."""
    lines = ["pausesample recording 2", 'run {"seconds":1.0}',
             'location {"function":"scan","file":"/a.c","line":3,"module":"/a"}',
             f'location {{"function":"{frame}","module":"[kernel]"}}',
             'frame {"location":1}', 'frame {"location":2}', 'stack {"frames":[1]}',
             'stack {"frames":[2]}', 'call {"name":"pread64","on":"/data"}', 'process {"pid":7}']
    for i in range(1, 11):
        lines += [f'pause {{"time":{i / 10}}}', "thread " + json.dumps({
            "process": 1, "tid": 7, "state": 1, "stack": 1, "kernel": 2, "uninterruptible": True,
            "counts.minor_faults": 5, "counts.major_faults": 10 * i, **thread})]
    text = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(text + b"check %08x\nend\n" % zlib.crc32(text)))
    return path


@pytest.mark.parametrize("frame, thread, expected", [
    ("do_swap_page", {"counts.swapped_kb": 2000},
     ["Doing swapping", "100 major page faults a second", "2.0 MB of the process is swapped out"]),
    ("filemap_fault", {}, ["waiting for the disk in page faults", "10x in filemap_fault"]),
    ("do_page_fault", {"state": 0, "uninterruptible": False}, ["the disk in page faults (10 of"]),
    ("io_schedule", {"call": 1}, ["It waited for a disk on 10 of its 10 samples"])])
def test_disk_waits_and_swapping(tmp_path, frame, thread, expected):
    """No test may turn swap on, or count on a slow disk."""
    text = words_of(run("report", recording_of(tmp_path / "run", frame, **thread)).stdout)
    assert [words for words in expected if words not in text] == []


@needs_perf
@judges_shares
def test_pauses_at_page_faults_follow_the_faults_and_not_the_time(pages, start, tmp_path):
    """One line has 3/4 of them. 300 pauses are 0.15 off that once in 1e8."""
    result = sample(start(pages, "mixed"), "--event", "page-faults", "-s", tmp_path / "run",
                    n=300, duration="3s")
    count = len(result["pauses"])
    assert count > 200 and abs(seen_in(result, "touch_most") / count - 0.75) < 0.15
    assert seen_in(result, "compute") == 0 and result["stopped_us"] == 0
    assert [f["speedup"] for f in result["findings"]] == [None, None]
    assert json.loads(run("report", "-f", "json", tmp_path / "run").stdout) == result
    text = words_of(run("report", tmp_path / "run").stdout)
    assert "% of the page faults" in text and "of the time" not in text and "faster" not in text
    assert '"seconds"' not in run("report", "-f", "speedscope", tmp_path / "run").stdout


@needs_perf
def test_the_events_of_a_whole_command_are_counted(pages, tmp_path):
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt
    run("--event", "page-faults", "-f", "json", "-o", tmp_path / "out", "--", pages, "brief")
    at_most = resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt - before
    event = json.loads((tmp_path / "out").read_text())["event"]
    assert event["name"] == "page-faults" and 10 * 4 * 4096 < event["count"] <= at_most


@needs_root
@needs_perf
@judges_shares
def test_pauses_at_context_switches(pages, start):
    """Unless it is preempted, every switch is the nap's."""
    result = sample(start(pages, "naps"), "--event", "context-switches", n=40, duration="1s")
    assert [top_line(result)] == marked_lines(SOURCE, "NAP")


@needs_perf
def test_an_event_that_cannot_be_had(pages, start):
    target = start(pages, "faults")
    assert "page-faults, major-faults" in run("--event", "x", "-p", target.pid, status=2).stderr
    assert "cannot go together" in run(
        "--event", "page-faults", "--until-sure", "-p", target.pid, status=2).stderr
    assert "no page-faults could be caught" in run(
        "--event", "page-faults", "-d", "50ms", "-p", start(pages, "naps").pid, status=1).stderr
    counted = run("--event", "cache-misses", "-d", "200ms", "-p", target.pid, status=None)
    assert ("cannot count cache-misses" in counted.stderr if counted.returncode
            else "the cache misses" in words_of(counted.stdout))


@needs_perf
def test_events_do_not_mix_with_time(pages, start, tmp_path):
    target = start(pages, "faults")
    report(target, "-s", tmp_path / "time")
    report(target, "-s", tmp_path / "faults", "--event", "page-faults", duration="1s")
    for action, words in ("report", "cannot be merged"), ("diff", "diff compares time"):
        assert words in run(action, tmp_path / "time", tmp_path / "faults", status=1).stderr
