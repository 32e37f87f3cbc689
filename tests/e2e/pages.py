"""Opening and reading the HTML pages."""

import json
import re

from harness import functions, run

VIEWS = ["findings", "flame", "tree", "bottom-up", "callers", "graph", "map", "source", "timeline"]


def written(recording, kind, *options):
    path = recording.with_suffix(f".{len(options)}.{kind}")
    if not path.exists():
        run("report", recording, "-o", path, *options)
    return path


def open_page(browser, recording, place=""):
    browser.open(written(recording, "html"), place)


def show(browser, recording, *options, place=""):
    """Opens the page of a recording, and gives its JSON report."""
    browser.open(written(recording, "html", *options), place)
    return json.loads(written(recording, "json", *options).read_text())


def pauses_in(result, function):
    return sum(any(function in functions(thread) and thread["state"] != "idle"
                   for thread in pause["threads"]) for pause in result["pauses"])


def visit_every_view(browser):
    """Selects something in each view. Gives the views' names."""
    views = browser.each("[role=tab]", "e.id.slice(4)")
    for view in views:
        browser.press("Escape")
        assert browser.texts("aside .pause") == []
        browser.click(f"#tab-{view}")
        browser.click("main button[data-fn]")
        assert browser.texts("aside .stack li"), view
        assert browser.texts("main .chosen"), view
        our_words = re.sub('mentions ".*?"\\)', "", browser.texts("main")[0])
        assert not re.search(r"\b(undefined|NaN)\b|\[object ", our_words), view
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), view
    return views


def show_all(browser, selector="main .more"):
    while browser.each(selector, "1"):
        browser.click(selector)


def rows(browser):
    """The pauses and self pauses of the first function in each row of a tree."""
    return {name: (int(seen or 0), int(own or 0)) for name, seen, own in browser.each(
        "main .row",
        "[e.querySelector('.link'), ...e.children].slice(0, 3).map(cell => cell.textContent)")}


def pick(browser, function):
    browser.each("#picker", f"""(e.selectedIndex = [...e.options].findIndex(option =>
        option.textContent.startsWith({json.dumps(function + "  (")})),
        e.dispatchEvent(new Event('change')))""")
