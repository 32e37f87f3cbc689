"""Programs that wait for a CPU. tests/unit/test_stalls.c has the statistics.

Chance cannot fail these tests. Shares and causes come from the kernel's counters, not from where
pauses fall, and a target with fewer turns than there are pauses must give echoes."""

import json
import os
from pathlib import Path

import pytest

from harness import needs_perf, run, wait_until

pytestmark = pytest.mark.statistical("other load adds to the waiting, and changes its causes")

CPU = str(max(os.sched_getaffinity(0)))
PINNED = ["taskset", "-c", CPU]


@pytest.fixture
def stages(build):
    return build("equal_stages.c", "-O1", "-g")


@pytest.fixture
def record(tmp_path):
    """record(target, *args) gives the JSON report, and the text and HTML of the saved pauses."""
    def record_one(target, *args):
        saved = tmp_path / "saved.pause"
        live = json.loads(run("-p", target.pid, "-f", "json", "-s", saved, *args).stdout)
        assert json.loads(run("report", "-f", "json", saved).stdout) == live
        text = " ".join(run("report", saved).stdout.split())
        return live, text, run("report", "-f", "html", "-o", "-", saved).stdout

    return record_one


@pytest.fixture
def limited_group():
    """A cgroup without a limit, below one with a twentieth of a CPU, both below our own."""
    own = {controller: line.split(":", 2)[2]
           for line in Path("/proc/self/cgroup").read_text().splitlines()
           for controller in line.split(":")[1].split(",")}
    old = "cpu" in own
    home = Path("/sys/fs/cgroup/cpu" + own["cpu"] if old else "/sys/fs/cgroup" + own.get("", "/"))
    outer = home / f"pausesample-test-{os.getpid()}"
    limits = ({"cpu.cfs_period_us": "50000", "cpu.cfs_quota_us": "2500"} if old
              else {"cpu.max": "2500 50000"})
    try:
        try:
            outer.mkdir()
            (outer / "inner").mkdir()
            for name, value in limits.items():
                with open(outer / name, "r+") as file:
                    file.write(value)
        except OSError as error:
            pytest.skip(f"cannot make a cgroup with a CPU limit: {error}")
        yield outer / "inner"
    finally:
        for group in (outer / "inner", outer):
            if group.exists():
                wait_until(lambda: not (group / "cgroup.procs").read_text())
                group.rmdir()


def start_starved(start, stages):
    """One session, since the kernel may share a CPU between sessions before it looks at nice."""
    target = start(*PINNED, "sh", "-c", f"{stages} >/dev/null & exec {stages}")
    os.setpriority(os.PRIO_PROCESS, target.pid, 15)
    return target


@pytest.mark.parametrize("method", [(), pytest.param(("--no-stop",), marks=needs_perf)])
def test_other_load_is_named(start, stages, record, method):
    """The target gets a thirtieth of its CPU at most."""
    result, text, html = record(start_starved(start, stages), "-n", 40, "-d", "1s", *method)
    wait = result["cpu_wait"]
    assert wait["waiting_for_cpu"] and wait["share"] > 0.4 and wait["cpus"] == 1
    assert "own_threads" not in wait["causes"]
    assert "waiting for a CPU" in text and "waiting for a CPU" in html
    if wait["cgroup"] is None:
        assert wait["causes"] == ["other_load"] and "other load" in text


def test_pauses_of_one_instant_make_no_finding(start, stages, record):
    """The scheduler gives the target a few turns a second, and there are 400 pauses."""
    result, text, _ = record(start_starved(start, stages), "-n", 400, "-d", "2s")
    echoes = {n for n, pause in enumerate(result["pauses"], 1) if pause["threads"][0]["echo"]}
    assert echoes and result["cpu_wait"]["effective_pauses"] < len(result["pauses"])
    assert "count as one" in text
    for finding in result["findings"]:
        least = {"lead": 2, "likely": 3, "sure": 4}[finding["confidence"]]
        assert len(set(finding["pauses"]) - echoes) >= least


def test_its_own_threads_are_named(start, stages, record):
    result, text, _ = record(start(*PINNED, stages, 4), "-n", 10, "-d", "500ms")
    assert "own_threads" in result["cpu_wait"]["causes"] and result["cpu_wait"]["share"] > 0.5
    assert "its own threads outnumber its 1 CPU " in text


def test_the_limit_of_an_ancestor_cgroup_is_named(limited_group, start, stages, record):
    target = start(*PINNED, stages)
    (limited_group / "cgroup.procs").write_text(str(target.pid))
    result, text, _ = record(target, "-n", 200, "-d", "1s")
    wait = result["cpu_wait"]
    assert "throttled" in wait["causes"] and wait["share"] > 0.6
    assert wait["cgroup"]["name"].endswith(limited_group.parent.name)
    assert wait["cgroup"]["cpus"] == 0.05 and "limited to 0.05 CPUs, and was throttled" in text
