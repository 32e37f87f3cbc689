"""Only a value that is whole and not late is called the same, or repeated.

The programs spend over 90% of their time in the function that is looked at."""

import json
import re

import pytest

from harness import ROOT, frames_of, run, sample

SPELLED = {
    "bytes": 'b"AB"...', "opaque": "0x", "sized": 'b"AB"...', "size_first": 'b"AB"...',
    "counted": '"AB"', "range": '"AB"', "binary": r'"\x01"', "slice": '{start=b"AB"..., size=16}',
    "packet": '{bytes="AB"}', "wide": "{a=1, b=2, c=3, d=4, ...}", "array": "&1",
    "derived": "{kind=7}", "container": "{size=1}", "long_text": '"xxx', "string": '"AB"',
    "record": '{bytes="AB"}'}


def row(text, label):
    found = re.search(rf"^   {label} +(.*(\n {{14}}.*)?)", text, re.M)
    return found.group(1) if found else ""


def check(process, folder, function, spelled, whole):
    saved = folder / "run.pause"
    result = sample(process, "-s", saved, n=60)
    assert json.loads(run("report", "-f", "json", saved).stdout) == result
    seen = [arg for frame in frames_of(result, function) for arg in frame["args"]
            if arg["name"] == "data" and arg["value"]]
    assert any(arg["value"].startswith(spelled) for arg in seen)
    assert any(arg["whole"] for arg in seen) == whole
    text = run("report", saved).stdout
    assert ("data=" in row(text, "Same args")) == whole
    return result["findings"][0], text


@pytest.mark.parametrize("mode", SPELLED)
def test_native(build, start, tmp_path, mode):
    whole = mode in ("string", "record")
    finding, text = check(start(build("buffers.cpp", "-O0", "-g"), mode), tmp_path, mode,
                          SPELLED[mode], whole)
    assert finding["function"] == mode and bool(finding["repeated"]) == whole
    assert ("data=" in row(text, "Seen as")) == (not whole and mode != "opaque")


@pytest.mark.parametrize("expression, spelled, whole", [
    ("[n]", "list(len=1)", False), ("'x' * 200 + str(n)", '"xxx', False),
    ("2**200 + n", "int(huge)", False), ("range(n)", "range", False),
    ("b'a\\0b'", r'b"a\x00b"', True), ("0.1", "0.1", True)])
def test_python(start, tmp_path, expression, spelled, whole):
    script = tmp_path / "job.py"
    script.write_text("def work(data):\n    for _ in range(20000): pass\n"
                      "print('ready', flush=True)\n"
                      f"for n in range(10**9):\n    work({expression})\n")
    finding, _ = check(start("/usr/bin/python3", script), tmp_path, "work", spelled, whole)
    assert whole or finding["repeated"] is None


@pytest.mark.parametrize("arguments, same", [
    ('data=0x10 "AB", len=2', True), ('data=0x10 "AB", len=64', False),
    (r'data=0x10 "\001"', False), ('data=0x10 "abc"...', False), ("data={a = 1, b = 2}", True),
    ("data={a = 1, b = 0x10}", False), ("data=std::vector of length 3, capacity 4", False)])
def test_stack_dumps(tmp_path, arguments, same):
    dump = tmp_path / "dump.txt"
    dump.write_text(f"#0  work ({arguments}) at a.c:3\n#1  0x1 in main () at a.c:9\n" * 5)
    text = run("report", dump).stdout
    assert "data=" in row(text, "Same args" if same else "Seen as")
    assert "data=" not in row(text, "Seen as" if same else "Same args")


def test_format_1_keeps_its_values_in_format_2(tmp_path):
    old, new = ROOT / "tests" / "recordings" / "version1.txt", tmp_path / "new.pause"
    text = run("report", old, "-s", new).stdout
    assert 'table="orders"*' in row(text, "Seen as") and not row(text, "Same args")
    assert run("report", "-f", "json", new).stdout == run("report", "-f", "json", old).stdout
