"""Java on HotSpot: interpreted, and compiled by C1 and C2."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import (TARGETS, frames_of, functions, judges_shares, marked_lines, report, run,
                     sample, threads, threads_in, top_line, words_of)
from runtimes import each_java, java_build, places, without_perf

TIERS = {"interpreted": ["-Xint"], "C1": ["-Xbatch", "-XX:TieredStopAtLevel=1"],
         "C2": ["-Xbatch", "-XX:-TieredCompilation"]}


def line(mark):
    number, = marked_lines("java/Modes.java", mark)
    return number


@pytest.fixture
def modes(java, built):
    def command(*args, flags=()):
        return [java, "-XX:+UseG1GC", "-XX:-UsePerfData", *flags, "-cp",
                java_build(built, java, "Modes.java"), "Modes", *args]
    return command


@each_java
@pytest.mark.parametrize("tier", TIERS)
def test_every_stack_is_as_in_jstack(java, tier, modes, start):
    target = start(*modes("asleep", flags=TIERS[tier]))
    dump = subprocess.check_output([Path(java).with_name("jstack"), str(target.pid)], text=True)
    result = sample(target, "--idle", n=2)
    ours = {tuple((function, number) for function, number in places(thread, "java")
                  if not re.search(r"\$\$Lambda|LambdaForm|\$Holder", function))
            for thread in result["pauses"][-1]["threads"]}
    theirs = {tuple((function, int(number) if number else None)
                    for function, number in re.findall(r"\tat ([^(]+)\(.*?(?::(\d+))?\)", text)
                    if not re.search(r"\$\$Lambda|LambdaForm|\$Holder", function))
              for text in dump.split("\n\n") if "\tat " in text}
    assert len(theirs) >= 4 and theirs <= ours
    assert threads_in(result, "Modes.pause")[-1]["complete"]
    # C2 may have given its code up at the rare branch.
    assert tier == "C2" or frames_of(result, "Modes.inner")[-1]["inlined"] == (tier == "C1")
    assert top_line(sample(target)) == line("sleeps")


@each_java
@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("stops", [False, True], ids=["as it comes", "in a stop"])
@judges_shares
def test_a_loop_in_a_loop(tier, stops, modes, build, start):
    target = start(*modes("nested", 0 if tier == "interpreted" else 3, flags=TIERS[tier]),
                   cwd=TARGETS / "java")
    result = sample(target, n=40, **without_perf(build) if stops else {})
    busy = [thread for thread in threads(result) if thread["state"] == "running"]
    assert sum(("Modes.dedupe", line("nested")) in places(thread, "java") and thread["complete"]
               for thread in busy) > 0.7 * len(busy)
    finding = result["findings"][0]
    assert finding["file"] == str(TARGETS / "java/Modes.java")
    assert [loop["line"] for loop in finding["loops"]][-2:] == [line("outer loop"),
                                                                line("inner loop")]


@each_java
def test_the_holder_of_a_monitor_is_named(modes, start):
    workers = [thread for thread in sample(start(*modes("monitor")))["pauses"][-1]["threads"]
               if thread["name"].startswith("worker")]
    holder, = [thread for thread in workers if not thread["wait"]]
    assert [thread["wait"]["holder"] for thread in workers if thread["wait"]] == [holder["tid"]] * 2


@each_java
def test_a_deadlock_of_monitors(modes, start):
    assert "deadlock" in report(start(*modes("deadlock"))).lower()


@each_java
def test_a_parked_lock_is_a_lock(modes, start):
    finding = sample(start(*modes("lock")))["findings"][0]
    assert (finding["line"], finding["activity"]) == (line("parks"), "waiting for a lock")


@each_java
@judges_shares
def test_the_collector_is_named_and_tied_to_its_cause(modes, start):
    """It has over a third of the time, so 60 pauses miss it less often than 1 in 10^9."""
    result = sample(start(*modes("garbage", flags=["-Xmx600m"])), n=60, duration="1500ms")
    assert top_line(result) == line("allocates")
    collecting, = [found for found in result["findings"]
                   if found["function"] == "garbage collection"]
    assert collecting["allocators"][0]["line"] == line("allocates")


@each_java
@judges_shares
def test_initializers_and_loaders_are_imports(modes, tmp_path):
    run("-n", 30, "-f", "json", "-o", tmp_path / "out", "--", *modes("start"))
    imports = json.loads((tmp_path / "out").read_text())["imports"]
    assert {entry["module"] for entry in imports[:2]} == {"Modes$Tables", "plugins.Missing"}


@each_java
@judges_shares
def test_a_jar_is_a_library_and_the_jdk_too(java, start, tmp_path):
    tools = Path(java).parent
    (tmp_path / "Search.java").write_text(
        "package shop; public class Search { public static boolean has(java.util.List<?> all) {\n"
        "return all.contains(\"x\"); } }")
    (tmp_path / "App.java").write_text(
        "public class App { public static void main(String[] args) {\n"
        "var all = new java.util.LinkedList<>(java.util.Collections.nCopies(99999, 1));\n"
        "shop.Search.has(all); System.out.println(\"ready\");\n"
        "while (!shop.Search.has(all)); } }")
    for command in (["javac", "-d", ".", "Search.java", "App.java"],
                    ["jar", "cf", "search-2.5.jar", "shop"], ["jar", "cf", "app.jar", "App.class"]):
        subprocess.run([tools / command[0], *command[1:]], cwd=tmp_path, check=True)
    target = start(java, "-cp", "app.jar:search-2.5.jar", "App", cwd=tmp_path)
    result = sample(target, "--delay", "300ms", n=20)
    assert (result["findings"][0]["function"], top_line(result)) == ("App.main", 4)
    assert not any(frame["mine"] for frame in frames_of(result, "shop.Search.has",
                                                        "java.util.LinkedList.contains"))
    assert "search 2.5" in words_of(report(target, n=20))


@each_java
def test_classes_that_are_unloaded_get_no_others_name(java, built, start):
    target = start(java, "-XX:+UseSerialGC", "-cp", java_build(built, java, "Churn.java"), "Churn")
    result = sample(target, n=400, duration="2s")
    pairs = [re.findall(r"(inner|outer)(\d+)", " ".join(frame["function"] or ""
                                                        for frame in thread["frames"]
                                                        if not frame["guessed"]))
             for thread in threads(result) if "Churn.main" in functions(thread)]
    pairs = [pair for pair in pairs if len(pair) > 1]
    assert len({pair[0][1] for pair in pairs}) > 5
    for (inner, inner_number), (outer, outer_number) in pairs:
        assert (inner, outer, inner_number) == ("inner", "outer", outer_number)
