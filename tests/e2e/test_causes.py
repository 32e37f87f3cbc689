"""Loops within loops are blamed where one calls the other, and libraries are looked into.

Each cause here is over 99% of the time, so it is on fewer than 30 of 40 pauses less than once in
a million million runs."""

import json
import os
import sys

import pytest

from harness import TARGETS, judges_shares, marked_lines, run, sample

SCRIPT = TARGETS / "causes" / "nested.py"


def first_finding(process, tmp_path):
    """As JSON and as text, from the saved recording."""
    saved = tmp_path / "run.rec"
    live = sample(process, "-s", saved, n=40, duration="800ms")["findings"][0]
    finding = json.loads(run("report", "-f", "json", saved).stdout)["findings"][0]
    bare = json.loads(run("report", "-f", "json", "--no-args", saved).stdout)["findings"][0]
    assert finding == live
    assert (bare["line"], bare["seen"], bare["why"]) == (live["line"], live["seen"], live["why"])
    assert finding["seen"] >= 30
    return finding, " ".join(run("report", saved).stdout.split())


def sizes(finding):
    return {loop["line"]: loop["iterations"] for loop in finding["loops"]}


@judges_shares
@pytest.mark.parametrize("cc, level", [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0")])
def test_native_loops_three_calls_apart(build, start, tmp_path, cc, level):
    finding, text = first_finding(start(build("causes/nested.c", level, "-g", cc=cc)), tmp_path)
    (blame,), (outer,), (inner,) = (marked_lines("causes/nested.c", mark)
                                    for mark in ("BLAME", "OUTER", "INNER"))
    assert (finding["function"], finding["line"]) == ("prune", blame)
    assert sizes(finding)[outer] == sizes(finding)[inner] == pytest.approx(2000, rel=0.5)
    assert f"items (nested.c:{outer}), it goes through about" in text
    assert f"(nested.c:{inner} in each_name)" in text


@judges_shares
def test_python_loops_over_one_list(start, tmp_path):
    finding, text = first_finding(start(sys.executable, SCRIPT, "twins"), tmp_path)
    (blame,), (outer,), (inner,) = (marked_lines("causes/nested.py", mark)
                                    for mark in ("BLAME", "OUTER", "INNER"))
    assert (finding["function"], finding["line"]) == ("twins", blame)
    assert sizes(finding)[outer] == sizes(finding)[inner] == 1500
    assert finding["grows_faster"] and "grows faster than the input" in text
    assert "For each of about 1,500 items" in text


@judges_shares
@pytest.mark.parametrize("native", [True, False])
def test_a_picture_is_one_cause_and_does_not_grow(build, start, tmp_path, native):
    command = [build("causes/nested.c", "-O0", "-g")] if native else [sys.executable, SCRIPT]
    finding, text = first_finding(start(*command, "picture"), tmp_path)
    assert finding["function"] in ("shade", "picture")
    assert not finding["grows_faster"] and "grows faster" not in text


@judges_shares
def test_a_large_table_of_equal_stages_is_no_cause(build, start):
    """A stage of 1% is on 4 of 10 pauses in 1 run of 5,000, so in 2 of 3 runs once in 8 million."""
    process = start(build("causes/nested.c", "-O2", "-g"), "stages")
    runs = [sample(process, n=10, duration="300ms")["findings"] for _ in range(3)]
    assert sum(any(f["confidence"] != "lead" for f in findings) for findings in runs) < 2


@judges_shares
def test_the_place_inside_a_package(start, tmp_path):
    packages = tmp_path / "site-packages"
    (packages / "ledger").mkdir(parents=True)
    (packages / "ledger" / "__init__.py").write_text(
        "def total(entries):\n"
        "    return sum(entry for entry in entries)\n"
        "\n"
        "def balance(entries):\n"
        "    for count, _ in enumerate(entries):\n"
        "        total(entries)\n")
    (packages / "ledger-1.4.dist-info").mkdir()
    (packages / "ledger-1.4.dist-info" / "METADATA").write_text("Name: ledger\nVersion: 1.4\n")
    (packages / "ledger-1.4.dist-info" / "RECORD").write_text("ledger/__init__.py,,\n")
    process = start(sys.executable, "-B", SCRIPT, "library",
                    env={**os.environ, "PYTHONPATH": str(packages)})
    finding, text = first_finding(process, tmp_path)
    assert [finding["line"]] == marked_lines("causes/nested.py", "CALL")
    inside = finding["inside"]
    assert [inside[key] for key in ("package", "version", "function", "line")] == [
        "ledger", "1.4", "balance", 6]
    assert "Inside ledger 1.4, ledger/__init__.py:6 in balance" in text
    assert "You need not change" not in text
