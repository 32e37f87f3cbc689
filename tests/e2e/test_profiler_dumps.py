"""`report` on the text of other profilers. That of bpftrace and DTrace is written here, since they
need privileges."""

import json
import re
import shutil
import subprocess
from collections import Counter

import pytest

from dumps import check_as_people_have_it, names_and_lines, read, tool
from harness import TARGETS, frames_of, functions, run, threads


def shares(result):
    return Counter(functions(thread)[0] for thread in threads(result))


def notes(result):
    return " ".join(result["notes"])


def test_difffolded(tmp_path):
    result = read(tmp_path, "main;load 100 274\nmain;save 7 0\nmain;stage 2 0 3\n")
    assert shares(result) == {"load": 274, "stage 2": 3} and "two counts" in notes(result)


def test_a_name_may_end_in_a_number(tmp_path):
    assert shares(read(tmp_path, "idle 2\nmain;stage 2 30\nmain;b 4.0\n")) == {
        "idle": 2, "stage 2": 30, "b": 4}


@pytest.mark.parametrize("line", [
    "main;b 1,030", "main;b 1.030", "main;b 1\u202f030", "main;b -3", "main;b 3ms", "main;b",
    "main"])
def test_a_line_that_cannot_be_read_is_named(line):
    text = f"main;a 970\r\n\r\nmain;c 4\r\n{line}"
    assert "line 4 of standard input" in run("report", "-", input=text, status=1).stderr


def test_a_line_that_may_be_no_stack_is_named(tmp_path):
    result = read(tmp_path, "main;a 9\n10:01 INFO: took 500\nmain;b 3\nma")
    assert shares(result) == {"a": 9, "b": 3} and re.search("Line 2 of .* 1 more", notes(result))


WEIGHTS = {
    "fractions": "main;a 750.75\nmain;b 250.25\n",
    "cycles": "main;a 3000000001\nmain;b 1e+09\n",
    "periods": "main;a 750000\nmain;b 250000\n",
    "off a CPU": "main;a;schedule;finish_task_switch 751\nmain;b;schedule;finish_task_switch 250\n",
    "Austin's sums": "P4;T4;x.py:main:1;x.py:a:3 75001\nP4;T4;x.py:main:1;x.py:b:5 25000\n",
    "bpftrace's sums": "@usecs[\n  a+1\n  main+2\n]: 751\n@usecs[\n  b+1\n  main+2\n]: 250\n",
}


@pytest.mark.parametrize("kind", WEIGHTS)
def test_weights_give_shares_and_no_confidence(tmp_path, kind):
    result = read(tmp_path, WEIGHTS[kind], "-s", tmp_path / "saved")
    assert len(frames_of(result, "a")) == 75 and "not counts" in notes(result)
    merged = json.loads(run("report", "-f", "json", *[tmp_path / "saved"] * 3).stdout)
    for findings in result["findings"], merged["findings"]:
        assert {finding["confidence"] for finding in findings} == {"lead"}
        assert all(f["share"]["high"] - f["share"]["low"] > 0.5 for f in findings)


def test_weights_give_no_verdict(tmp_path):
    (tmp_path / "a").write_text("main;f 99.5\nmain;g 0.5\n")
    (tmp_path / "b").write_text("main;f 1\nmain;g 99\n")
    result = json.loads(run("diff", "-f", "json", tmp_path / "a", tmp_path / "b").stdout)
    assert {change["verdict"] for change in result["changes"]} == {"unclear"}


AUSTIN = {
    1: "Thread 55b1;<module> (a.py);L3;f (a.py);L2 10111\n",
    2: "P4;T55b1;<module> (a.py);L3;f (a.py);L2 10111 0 0\n",
    3: "P4;T0:4;a.py:<module>:3;a.py:f:2 10090,0,0\n",
}


@pytest.mark.parametrize("version", AUSTIN)
def test_a_line_of_austins_is_one_sample(tmp_path, version):
    result = read(tmp_path, AUSTIN[version] * 2)
    assert list(map(names_and_lines, threads(result))) == [[("f", 2), ("<module>", 3)]] * 2
    assert result["findings"][0]["confidence"] != "sure"


def test_austin(start, tmp_path):
    target = start("/usr/bin/python3", TARGETS / "python/dumped.py", "others")
    path = tmp_path / "austin.txt"
    subprocess.run([tool("austin"), "-i", "20ms", "-x", "1", "-o", path, "-p", str(target.pid)],
                   capture_output=True)
    text = path.read_text() if path.exists() else ""
    if text.count(":spin:") < 3:
        pytest.skip("Austin cannot read this Python")
    result = read(tmp_path, text)
    assert len(frames_of(result, "spin")) == text.count(":spin:")
    assert result["findings"][0]["function"] == "spin"
    check_as_people_have_it(tmp_path, text)


@pytest.mark.parametrize("callers", [[], ["-g"], ["--call-graph", "dwarf"]], ids=str)
def test_perf_script(build, start, tmp_path, callers):
    target = start(build("threads.c", "-O0", "-g"), "sleepers")
    data = tmp_path / "perf.data"
    record = ["perf", "record", "-NB", "-e", "cpu-clock:u", "-F", "200", *callers, "-o", data, "-p",
              str(target.pid), "sleep", "0.1"]
    script = ["perf", "script", "-i", data]
    text = ""
    while not text:  # a target that got no CPU gives no sample
        if not shutil.which("perf") or subprocess.run(record, capture_output=True).returncode != 0:
            pytest.skip("perf cannot record here")
        text = subprocess.run(script, capture_output=True, text=True).stdout
    result = read(tmp_path, text)
    assert len(result["pauses"]) == len(re.findall(r"cpu-clock:u:\s+\w+ \S+ \(", text))
    assert {(thread["tid"], thread["name"], thread["state"], thread["complete"])
            for thread in threads(result)} == {(target.pid, "threads", "running", bool(callers))}
    check_as_people_have_it(tmp_path, text)
    for fields in "+pid", "-period", "comm,tid,time,ip,sym", "comm,ip,sym", "ip,sym,dso":
        other = subprocess.check_output([*script, "--header", "-F", fields] if "+" in fields
                                        else [*script, "-F", fields], stderr=subprocess.DEVNULL)
        assert list(map(functions, threads(read(tmp_path, other)))) == list(
            map(functions, threads(result))), fields


PERF = """Web Content  41/42 [001] 13381.790547:   10101010 page-faults:u:
\tffffffff8a2b3c4d clear_page+0x7 ([kernel.kallsyms])
\t            1179 Grid::at(int) const+0x7
  grid.h:6 (inlined)
\t            11ac main+0x26 (/opt/my app (deleted))
  a.cc:7
\t               0 [unknown] ([unknown])
  ??:0

Web Content  41/42 [001] 13381.790600:          1 context-switches:
\t            11ac main+0x26 (/opt/a)
"""


def test_every_part_of_a_perf_sample(tmp_path):
    result = read(tmp_path, PERF)
    thread, = threads(result)
    assert (thread["tid"], thread["name"]) == (42, "Web Content")
    assert [(f["function"], f["line"], f["inlined"], f["module"]) for f in thread["frames"]] == [
        ("Grid::at", 6, True, None), ("main", 7, False, "/opt/my app (deleted)"),
        (None, None, False, None)]
    assert result["event"]["name"] == "page-faults" and "several events" in notes(result)


COUNTS = {
    "bpftrace": "Attaching 1 probe...\n^C\n\n@[]: 9\n@[\n    read+20\n    main+63\n]: 12\n"
                "@[\n    0x7f3a11\n    main+70\n]: 3\n",
    "with the kernel": "@cpu[\n    vfs_read+9\n    entry_SYSCALL_64_after_hwframe+61\n, \n"
                       "    read+20\n    main+63\n, app]: 12\n@cpu[, \n    0x7f3a11\n    main+70\n"
                       ", app]: 3\n@other[\n    main+70\n]: 50\n",
    "perf mode": "@[\n\t7f01 read+20 (/lib/libc.so.6)\n\t4011 main+63 (/bin/app)\n]: 12\n"
                 "@[\n\t7f3a11 0x7f3a11 ([unknown])\n\t4018 main+70 (/bin/app)\n]: 3\n",
    "DTrace": "CPU     ID                    FUNCTION:NAME\n  0  64091       :tick-60s\n\n"
              "          libc.so.1`read+0x14\n          app`main+0x3f\n           12\n\n"
              "          app`0x4011\n          app`main\n            3\n",
}


@pytest.mark.parametrize("kind", COUNTS)
def test_stack_counts(tmp_path, kind):
    result = read(tmp_path, COUNTS[kind])
    assert list(map(functions, threads(result))) == [["read", "main"]] * 12 + [[None, "main"]] * 3
    assert {thread["state"] for thread in threads(result)} == {"running"}
    check_as_people_have_it(tmp_path, COUNTS[kind])
