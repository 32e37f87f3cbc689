"""JavaScript on Node, in each of V8's tiers."""

import json
import re
import shutil
import subprocess

import pytest

from harness import (TARGETS, arguments, frames_of, functions, judges_shares, marked_lines, report,
                     run, sample, threads, threads_in, top_line, wait_until_asleep, words_of)
from runtimes import each_node, node_of_unknown_layout, places, without_perf

MODES = TARGETS / "node/modes.js"
TIERS = {"interpreted": ["--max-optimized-bytecode-size=0", "--no-maglev", "--no-sparkplug"],
         "baseline": ["--no-opt", "--no-maglev", "--always-sparkplug"],
         "optimized": ["--no-maglev", "--no-concurrent-recompilation"]}


def line(mark, source="modes.js"):
    number, = marked_lines(f"node/{source}", mark)
    return number


def known_flags(node, flags):
    options = subprocess.check_output([node, "--v8-options"], text=True)
    return [flag for flag in flags if flag != "--no-maglev" or
            re.search(r"--maglev .*\n.*default: --maglev", options)]


@each_node
@pytest.mark.parametrize("tier", TIERS)
def test_the_stack_is_as_in_v8s_own_trace(node, tier, start, tmp_path):
    target = start(node, *known_flags(node, TIERS[tier]), TARGETS / "node/asleep.js",
                   tmp_path / "trace")
    wait_until_asleep(target)
    thread = threads_in(sample(target, n=2), "sleep")[-1]
    ours = [frame for frame in thread["frames"] if frame["line"] and frame["language"] != "native"]
    theirs = re.findall(r"[ (](\S+):(\d+):\d+\)?$", (tmp_path / "trace").read_text(), re.M)
    assert len(theirs) > 10 and thread["complete"]
    assert [(frame["file"], frame["line"]) for frame in ours[1:]] == [
        (file.lstrip("("), int(number)) for file, number in theirs[1:]]
    assert [frame["function"] for frame in ours[:6]] == [
        "sleep", "inner", "scan", "(anonymous)", "handlers.request", "(top level)"]
    assert any(frame["inlined"] for frame in ours) == (tier == "optimized")
    assert [frame["mine"] for frame in ours[:7]] == [True] * 6 + [False]
    if tier != "optimized":
        assert arguments(ours[2]) == {"probe": None, "rows": "4000", "label": '"orders"',
                                      "ratio": "2.5", "items": "Array(len=3)", "flag": "true",
                                      "missing": None}


@each_node
@pytest.mark.parametrize("mode", ["nested", "worker"])
@pytest.mark.parametrize("stops", [False, True], ids=["as it comes", "in a stop"])
@judges_shares
def test_a_loop_in_a_loop(node, mode, stops, build, start):
    target = start(node, *known_flags(node, ["--no-maglev"]), MODES, mode)
    result = sample(target, "--delay", "300ms", n=30, **without_perf(build) if stops else {})
    assert all(("dedupe", line("nested")) in places(thread, "javascript")
               for thread in threads_in(result, "contains")[::10])
    assert [loop["line"] for loop in result["findings"][0]["loops"]][-2:] == [
        line("outer loop"), line("inner loop")]


@each_node
@pytest.mark.parametrize("mode, mark, activity", [("json", "encodes", "reading or writing JSON"),
                                                  ("regex", "matches", "matching a regex"),
                                                  ("search", "searches", "searching a list")])
@judges_shares
def test_built_in_work_goes_to_its_line(node, mode, mark, activity, start):
    target = start(node, *known_flags(node, ["--no-maglev"]), MODES, mode)
    result = sample(target, n=30, duration="500ms")
    assert top_line(result) == line(mark)
    has_names = "Builtins_" in report(target, "--native", "-f", "folded")  # Debian strips them
    assert not has_names or result["findings"][0]["activity"].startswith(activity)


@each_node
@judges_shares
def test_frames_are_read_while_the_collector_moves_them(node, start):
    target = start(node, MODES, "garbage")
    result = sample(target, n=60, duration="1s")
    assert top_line(result) == line("allocates")
    main = [thread for thread in threads(result)
            if thread["tid"] == target.pid and "perf may not see" not in (thread["cut"] or "")]
    assert sum("allocate" in functions(thread) for thread in main) > 0.8 * len(main)


@each_node
def test_code_that_is_collected_gets_no_others_name(node, start):
    result = sample(start(node, "--expose-gc", MODES, "churn"), n=400, duration="2s")
    pairs = [re.findall(r"(inner|outer)(\d+)", " ".join(frame["function"] or ""
                                                        for frame in thread["frames"]
                                                        if not frame["guessed"]))
             for thread in threads(result)]
    pairs = [pair for pair in pairs if len(pair) > 1]
    assert len({pair[0][1] for pair in pairs}) > 5
    for (inner, inner_number), (outer, outer_number) in pairs:
        assert (inner, outer, inner_number) == ("inner", "outer", outer_number)


@each_node
def test_an_idle_server_has_no_finding(node, start):
    target = start(node, MODES, "server")
    wait_until_asleep(target)
    assert "Every thread was idle" in report(target)


@each_node
@pytest.mark.parametrize("option", ["--sourceMap", "--inlineSourceMap"])
@judges_shares
def test_a_source_map_leads_to_the_typescript(node, option, start, tmp_path):
    shutil.copy(TARGETS / "node/mapped.ts", tmp_path)
    subprocess.run(["tsc", option, "--typeRoots", "none", "--outDir", "dist", "mapped.ts"],
                   cwd=tmp_path, check=True)
    target = start(node, *known_flags(node, ["--no-maglev"]), tmp_path / "dist/mapped.js")
    finding = sample(target, "--delay", "200ms", n=20)["findings"][0]
    assert (finding["file"], finding["line"]) == (str(tmp_path / "mapped.ts"),
                                                  line("sums", "mapped.ts"))
    assert "| for (const row of rows)" in report(target)


def test_a_damaged_source_map_is_named_and_left_alone(start, tmp_path):
    (tmp_path / "a.js").write_text("console.log('ready');\nfor (;;);\n")
    (tmp_path / "a.js.map").write_text('{"version": 3, "sources": ["a.ts"], "mappings": "A!"}')
    text = words_of(report(start("node", tmp_path / "a.js")))
    assert "a.js was not used: it is damaged" in text and "a.js:" in text


SLOW = "for (const end = Date.now() + 500; Date.now() < end;);\n"


def write_package(folder, name, text):
    package = folder / "node_modules" / name
    package.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": name, "version": "1.2.3"}))
    (package / "index.js").write_text(text)


@each_node
@judges_shares
def test_a_package_is_a_library(node, start, tmp_path):
    write_package(tmp_path, "@shop/spin", "exports.spin = function spin() {\n" + SLOW + "};")
    (tmp_path / "app.js").write_text("const {spin} = require('@shop/spin');\n"
                                     "console.log('ready');\nfor (;;) spin();\n")
    target = start(node, tmp_path / "app.js")
    result = sample(target, n=20)
    assert top_line(result) == 3 and not frames_of(result, "spin")[0]["mine"]
    assert "@shop/spin 1.2.3" in words_of(report(target, n=20))


@each_node
@judges_shares
@pytest.mark.parametrize("main, text, importers", [
    ("app.js", "require('outer');\n", {"outer/index.js": None, "slow/index.js": "outer/index.js"}),
    ("app.mjs", "import './table.mjs';\n", {"./table.mjs": None})])
def test_require_and_import_are_imports(node, main, text, importers, tmp_path):
    write_package(tmp_path, "slow", SLOW)
    write_package(tmp_path, "outer", "require('slow');")
    (tmp_path / "table.mjs").write_text(SLOW)
    (tmp_path / main).write_text(text + SLOW)
    run("-n", 40, "-f", "json", "-o", "out", "--", node, main, cwd=tmp_path)
    imports = json.loads((tmp_path / "out").read_text())["imports"]
    # A pause with an unread frame may count for the inner module alone, so the order is open.
    often = [entry for entry in imports if entry["seen"] > 8]
    assert {entry["module"]: entry["importer"] for entry in often} == importers


def test_an_unknown_layout_is_said_plainly(start, tmp_path):
    text = words_of(report(start(node_of_unknown_layout(tmp_path), MODES, "nested")))
    assert "with compressed pointers, so only native frames are shown" in text
    assert "modes.js:" not in text and "Build with -g" not in text
