"""The HTML pages, in a real browser."""

import json
import re

import pytest

from harness import ROOT, TARGETS, functions, marked_lines, report, run, wait_until
from pages import VIEWS, pauses_in, rows, show, visit_every_view


@pytest.fixture
def record(build, start, tmp_path):
    """record(source, *args) gives a recording of that target."""
    def record_one(source, *args, n=30):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.pause"
        process = start(build(source, "-O0", "-g"), *args)
        report(process, "-s", path, n=n)
        process.kill()
        return path

    return record_one


@pytest.mark.parametrize("width, scheme", [(1280, "light"), (380, "dark")])
def test_every_view_leads_to_pauses(browser, record, width, scheme):
    browser.appearance(width=width, scheme=scheme)
    show(browser, record("planted/lock_holder.c"))
    assert visit_every_view(browser) == VIEWS


def test_it_opens_on_the_findings_of_the_text_report(browser, record):
    result = show(browser, record("planted/copied_config.cpp", n=100))
    first = result["findings"][0]
    assert browser.texts(".finding .seen") == [
        f"{finding['seen']} of {finding['of']} pauses" for finding in result["findings"]]
    assert first["source"].strip() in browser.texts(".finding > .quote")[0]
    assert browser.texts(".finding .ask")[0] == first["question"]
    assert first["activity"] in browser.texts(".finding")[0]
    assert browser.texts(".finding .chain button")[0].startswith("main:")
    browser.click(".finding h2 button")
    listed = [int(text.split()[1]) for text in browser.texts("aside summary b")]
    assert listed == first["pauses"][:25]
    assert 'user="guest"' in browser.texts("aside .args > span")
    browser.click("#tab-source")
    assert first["source"] in browser.texts("main .chosen")[0]


@pytest.mark.parametrize("source", ["recursion.c", "idle_pool.c", "lock_holder.c"])
def test_a_pause_counts_once_and_idle_threads_not_at_all(browser, record, source):
    result = show(browser, record(f"planted/{source}"))
    browser.click("#tab-bottom-up")
    mine = {frame["function"] for pause in result["pauses"] for thread in pause["threads"]
            for frame in thread["frames"] if frame["mine"]}
    shown = rows(browser)
    assert mine & set(shown)
    for function in mine:
        assert shown.get(function, (0, 0))[0] == pauses_in(result, function), function


def test_idle_threads_count_when_asked(browser, record):
    recording = record("planted/idle_pool.c")
    shown = []
    for options in ([], ["--idle"]):
        show(browser, recording, *options)
        browser.click("#tab-bottom-up")
        shown.append(set(rows(browser)))
    assert shown[0] < shown[1]


def test_flame_graph_zooms_searches_and_inverts_by_keyboard(browser, record):
    """find_customer takes over a tenth of the time: 300 pauses miss it once in 1e13."""
    result = show(browser, record("demo.c", n=300))
    browser.press("/", *"find_cus")
    assert set(browser.texts(".flame .match")) == {"find_customer"}
    assert browser.texts("#matches")[0].startswith(
        f"Found in {pauses_in(result, 'find_customer')} of ")
    browser.press("Tab", "Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "Enter")
    assert len(browser.texts(".flame .outer")) == 2
    assert browser.texts(".flame .zoomed")[0].endswith(browser.texts("aside h2")[0])
    browser.click(".flame .box", "find_customer")
    assert browser.each(".flame .zoomed", "e.style.width") == ["100%"]
    browser.click("#inverted")
    assert "_start" not in browser.texts(".flame .box")[:2]
    browser.press("Escape")
    browser.press("5")
    assert browser.texts(".subject h2") == ["find_customer"]
    assert browser.texts(".pair .link")[0] == "add_order"


def test_a_targets_text_stays_text(browser, record):
    recording = record("markup.c", n=5)
    result = show(browser, recording)
    thread = result["pauses"][-1]["threads"][0]
    frame = next(frame for frame in thread["frames"] if frame["function"] == "spin")
    value = frame["args"][0]["value"]
    assert all("</script>" in text for text in (value, frame["file"], thread["name"]))
    visit_every_view(browser)
    assert value in browser.texts("aside .value")
    assert thread["name"] in browser.texts("aside summary")[0]
    browser.click("#tab-source")
    assert frame["file"] in browser.texts(".source .titles")[0]
    assert browser.each("script, img", "e.tagName") == ["SCRIPT"] * 3


def test_the_page_admits_no_other_script(browser, record):
    show(browser, record("markup.c", n=2))
    browser.evaluate("""document.body.append(Object.assign(document.createElement('script'),
                                                           {textContent: 'window.ran = true'}))""")
    assert browser.evaluate("window.ran") is None
    assert re.search("Content.Security.Policy", str(wait_until(browser.take_problems)))


def test_deep_recursion(browser, record):
    result = show(browser, record("markup.c", 10000, n=3))
    assert len(result["pauses"][0]["threads"][0]["frames"]) > 1000
    visit_every_view(browser)
    browser.click("#tab-bottom-up")
    assert rows(browser)["ping"] == (pauses_in(result, "ping"), 0)


def test_import_tree(browser, tmp_path):
    (tmp_path / "outer.py").write_text("import inner\n")
    (tmp_path / "inner.py").write_text("import time\ntime.sleep(0.5)\n")
    recording = tmp_path / "python.pause"
    run("-n", 20, "-s", recording, "--", "/usr/bin/python3", "-c", "import outer", cwd=tmp_path)
    result = show(browser, recording)
    assert visit_every_view(browser) == [*VIEWS, "imports"]
    shown = rows(browser)
    for entry in result["imports"]:
        if entry["module"] in ("outer", "inner"):
            assert shown.pop(f"import {entry['module']}") == (entry["seen"], entry["self"])
    assert {"outer", "inner"} <= {entry["module"] for entry in result["imports"]}


def test_each_finding_lists_its_pauses(browser, tmp_path):
    recording = tmp_path / "pandas.pause"
    run("-n", 60, "-s", recording, "--", "/usr/bin/python3", "-c", "import pandas")
    findings = show(browser, recording)["findings"]
    assert findings
    assert browser.each(".finding h2 button",
                        "(e.click(), document.querySelector('aside .seen').textContent)") == [
        f"{finding['seen']} of {finding['of']} pauses" for finding in findings]


@pytest.mark.parametrize("width", [1280, 380])
def test_loops_are_in_the_finding_and_the_views(browser, start, tmp_path, width):
    browser.appearance(width=width)
    recording = tmp_path / "twins.pause"
    report(start("/usr/bin/python3", TARGETS / "causes" / "nested.py", "twins"), "-s", recording,
           n=40)
    result = show(browser, recording)
    (outer,), (inner,) = (marked_lines("causes/nested.py", mark) for mark in ("OUTER", "INNER"))
    assert "For each of about 1,500 items" in browser.texts(".finding")[0]
    for line, function in (outer, "twins"), (inner, "count_twins"):
        browser.click(".finding dd button", f"nested.py:{line}")
        seen = sum(function in functions(result["pauses"][number - 1]["threads"][0])
                   for number in result["findings"][0]["pauses"])
        assert browser.texts("aside .seen")[0].startswith(f"{seen} of ")
        assert any(re.search(rf"line {line}: pass [\d,]+ of 1,500", position)
                   for position in browser.texts("aside .position"))
    browser.click(".finding h2 button")
    for view in "tree", "callers", "source":
        browser.click(f"#tab-{view}")
        assert "loop of ~1,500" in browser.texts("main .mark"), view
    assert browser.each("main .bars .large.opens", "1")
    assert visit_every_view(browser) == VIEWS


def test_a_change_of_several_lines_opens_all_their_pauses(browser, record, tmp_path):
    before, after = (record("causes/nested.c", "picture") for _ in range(2))
    run("diff", before, after, "-o", tmp_path / "diff.html")
    change = json.loads(run("diff", before, after, "-f", "json").stdout)["changes"][0]
    browser.open(tmp_path / "diff.html")
    browser.click(".finding h2 button")
    assert change["merged"]
    assert [int(seen) for seen in re.findall(r"(\d+) of", browser.texts("aside .seen")[0])] == [
        change["before"]["seen"], change["after"]["seen"]]


def test_every_field_of_a_recording(browser, tmp_path):
    recording = tmp_path / "version1.pause"
    recording.write_bytes((ROOT / "tests" / "recordings" / "version1.txt").read_bytes())
    result = show(browser, recording)
    text = browser.texts("main")[0]
    assert result["notes"][0] in text
    assert "Real calls" in text
    for view in browser.each("[role=tab]", "e.id"):
        browser.click(f"#{view}")


def test_deadlock(browser, record):
    show(browser, record("waits.c", "deadlock", n=5))
    assert "Deadlock: 2 threads wait for each other" in browser.texts(".alarm")[0]


def test_diff(browser, record, tmp_path):
    before, after = record("demo.c", n=300), record("planted/recursion.c")
    run("diff", before, after, "-o", tmp_path / "diff.html")
    changes = json.loads(run("diff", before, after, "-f", "json").stdout)["changes"]
    browser.open(tmp_path / "diff.html")
    assert changes and browser.texts(".badge") == [change["verdict"] for change in changes]
    assert visit_every_view(browser) == ["changes", "flame"]
    assert "find_customer" in browser.texts(".flame .shrank")
    assert browser.texts(".flame .grew")
