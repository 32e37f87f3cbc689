"""What the views and formats say about a real process."""

import json
import os
import re

import pytest

from harness import marked_lines, report, run, sample

SOURCE = "planted/idle_pool.c"


@pytest.fixture
def pool(build, start):
    return start(build(SOURCE, "-O2", "-g"))


def test_the_default_report(pool):
    text = report(pool)
    line, = marked_lines(SOURCE, "BLAME")
    assert f"idle_pool (pid {pool.pid}): 10 pauses" in text
    assert "1 working thread, 32 idle" in text
    assert re.search(rf"^1\. idle_pool\.c:{line} .*/10  [#.]{{10}}  sure$", text, re.M)
    assert f"{line} | usleep(2000);" in text
    assert re.search(r"Called by  main:\d+", text)
    assert "Idle, not counted: 32 threads in worker" in text
    assert "Shared stacks" in text
    assert "\033" not in text


def test_arguments_are_same_or_varied(build, start):
    text = report(start(build(SOURCE, "-O0", "-g")))
    assert re.search(r'Same args  store_record\(table="orders"', text)
    assert re.search(r"Varied     store_record\(id=\d+\*?\|\d+", text)


@pytest.mark.parametrize("columns", [40, 80, 132])
def test_it_fits(build, start, columns):
    process = start(build("planted/copied_config.cpp", "-O0", "-g"))
    lines = report(process, n=200, env={**os.environ, "COLUMNS": str(columns)}).splitlines()
    assert 10 < len(lines) <= 70
    assert max(map(len, lines)) <= columns


def test_colour_on_request(pool):
    assert "\033[1m" in report(pool, "--color", "always")


def test_without_debug_info(build, start):
    text = report(start(build(SOURCE, "-O2")))
    assert re.search(r"^1\. store_record", text, re.M)
    assert "Build with -g" in text


def test_views(pool):
    assert re.search(r"main:\d+.*\n +> store_record:\d+", report(pool, "--view", "tree"))
    pauses = report(pool, "--view", "pauses")
    assert pauses.count("32 idle threads") == 10
    one = report(pool, "--view", "pause=3")
    assert re.findall(r"Pause \d+", one) == ["Pause 3"]
    assert one.count("Thread ") == 33


@pytest.mark.parametrize("option, way_out", [
    ("--view=flame", "findings, tree"), ("--view=pause=21", "1 to 20"), ("--format=xml", "json")])
def test_refusals(pool, option, way_out):
    assert way_out in run("-p", pool.pid, option, status=2).stderr


def test_the_format_follows_the_file_name(pool, tmp_path):
    report(pool, "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["version"] == 1


def test_json(pool):
    result = sample(pool)
    assert result["processes"][0]["pid"] == pool.pid
    worker = next(t for t in result["pauses"][0]["threads"] if t["tid"] != pool.pid)
    assert (worker["state"], worker["complete"]) == ("idle", True)
    assert worker["wait"]["call"] == "futex"
    assert [frame["function"] for frame in worker["frames"] if frame["mine"]] == ["worker"]
    finding = result["findings"][0]
    assert finding["of"] == 10 and 0 < finding["share"]["low"] < finding["share"]["high"] < 1
    for number in finding["pauses"]:
        main = next(t for t in result["pauses"][number - 1]["threads"] if t["tid"] == pool.pid)
        assert finding["line"] in [frame["line"] for frame in main["frames"] if frame["mine"]]
