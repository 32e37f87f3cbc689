"""The scorer behind `make accuracy`."""

import json
import sys
from types import SimpleNamespace

import pytest

from harness import ROOT, run

ACCURACY = ROOT / "tests" / "accuracy"
sys.path.append(str(ACCURACY))

import cases  # noqa: E402
import names  # noqa: E402
import peers  # noqa: E402
import score  # noqa: E402
import sources  # noqa: E402

DRIVER = """\
def spin():
    while True:
        pass


def spinner():
    print("ready", flush=True)
    spin()


spinner()
"""


@pytest.mark.parametrize("label, matching, others", [
    ("pool::merge",
     ["pool::merge", "lib::pool<std::pair<int, a::b> >::merge(pool&) const",
      "(anonymous namespace)::pool::merge", "pool::merge(int)::{lambda()#1}::operator()"],
     ["merge", "big_pool::merge", "pool::merge_all", "Pool::merge", "each<pool::merge>"]),
    ("parse",
     ["Reader.parse", "parse.<listcomp>", "parse.<locals>.<genexpr>", "parse.part.0.cold"],
     ["_parse", "parse.<locals>.step", "parse::step", "<module>", "", None]),
])
def test_names_match_by_whole_components(label, matching, others):
    assert [name for name in matching + others if names.is_one_of(name, [label])] == matching


def test_text_names_a_function_only_as_a_name():
    naming = ["in Reader.parse.", "main:3 > parse:7", "parse(text=1)", "in parse.<listcomp>, x",
              "Reader<int>::parse, calling"]
    others = ["parse.py:3", "/src/parse/a.c", "/bin/parse", "read(parse=True)", "reparse parses",
              "parse.<locals>.step", "rev-parse", "parse-1.0"]
    assert [text for text in naming + others if names.names_one_of(text, ["parse"])] == naming


def test_peers_top_entries_go_by_self_time():
    folded = ("<module> (a.py:1);load (a.py:3) 4\n"
              "<module> (a.py:1);load (a.py:3);parse (lib/b.py:5) 3\n"
              "<module> (a.py:1);load (a.py:3);parse (lib/b.py:5);<listcomp> (lib/b.py:6) 2\n")
    entry = peers.py_spy_top(folded)
    assert entry == {"function": "parse", "file": "lib/b.py"}
    for file, hit in ("Lib/b.py", True), ("Lib/a.py", False):
        case = SimpleNamespace(functions=["Reader.parse"], file_fixed=file)
        assert score.judge_peer(case, entry).hit == hit
    report = ("# Overhead  Command  Shared Object  Symbol\n"
              "    60.00%  a        libc.so.6      [.] pool::merge  \n"
              "    40.00%  a        [kernel]       [k] clear_page\n")
    assert peers.perf_top(report)["function"] == "pool::merge"


def test_every_case_has_its_driver_and_recipe(tmp_path):
    ours = cases.load_cases(ACCURACY, tmp_path)
    assert len({case.name for case in ours}) == len(ours) > 0
    for case in ours:
        assert case.driver.exists() and case.source_build in (None, *sources.RECIPES)


def test_records_once_and_scores_by_the_labels(tmp_path):
    def step(name, label, *options, **expected):
        (tmp_path / "cases.json").write_text(json.dumps([{
            "name": "busy", "file": "busy.py", "packages": [], "file_fixed": "busy.py",
            "functions": [label], "mine": "busy.py", "source_build": None, "children": False}]))
        return run(name, tmp_path, "--recordings", tmp_path / "saved", *options, **expected,
                   command=(sys.executable, ACCURACY / "accuracy.py"))

    (tmp_path / "busy.py").write_text(DRIVER)
    assert "record it first" in step("score", "spin", status=1).stderr
    assert "on the stack in" in step("record", "spin", "--no-peers").stderr
    assert "| busy | 5 of 5 | 5 of 5 | py-spy gave no result |" in step("score", "spin").stdout
    # A caller is named in the paragraph, but is not the finding's function.
    output = step("score", "spinner", "--verbose").stdout
    assert "| busy | 0 of 5 | 5 of 5 |" in output and "3.rec: spin (busy.py:" in output
    assert "| busy | 0 of 5 | 0 of 5 |" in step("score", "spi").stdout
