"""`pausesample diff`."""

import json
import math
import random
import subprocess
import tempfile
import zlib

import pytest

from harness import ROOT, judges_shares, run

PROGRAM = """#include <unistd.h>
{above}
int main(void)
{{
    {inside}
    for (int i = 0; i < 4; i++) {{
        {needless}
        usleep(30000); // needed
    }}
}}
"""


def diff(*args):
    return json.loads(run("diff", "-f", "json", *args).stdout)


def verdicts(result):
    return {(c["before"]["line"], c["after"]["line"]): c["verdict"] for c in result["changes"]}


def record_program(folder, **parts):
    folder.mkdir()
    (folder / "app.c").write_text(PROGRAM.format(**{"above": "", "inside": "", **parts}))
    subprocess.run(["gcc", "-g", "app.c", "-o", "app"], check=True, cwd=folder)
    run("-n", 40, "-s", folder / "run", "--", folder / "app")
    return folder / "run"


@pytest.fixture
def sketch(tmp_path):
    """sketch({line: pauses}) writes a recording of main() with known counts."""
    def write(counts, seconds=0, source=None, start=1, called=False):
        """If `called`, the lines are those of work(), under main()."""
        records = [("run", {"whole_command": seconds > 0, "command_seconds": seconds,
                            "seconds": seconds}), ("process", {"pid": 1, "name": "app"})]
        for line, text in enumerate(source or [], start):
            records.append(("source", {"file": "/a.c", "line": line, "text": text}))
        records += [("location", {"function": "main", "file": "/b.c", "line": 1}),
                    ("frame", {"location": 1})]
        for n, (line, count) in enumerate(counts.items(), 1):
            records += [("location", {"function": "work" if called else "main", "file": "/a.c",
                                      "line": line, "function_line": start}),
                        ("frame", {"location": n + 1}),
                        ("stack", {"frames": [n + 1] + [1] * called})]
            records += [("pause", {}), ("thread", {"process": 1, "tid": 1, "stack": n})] * count
        text = "pausesample recording 1\n" + "".join(f"{k} {json.dumps(v)}\n" for k, v in records)
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_text(f"{text}check {zlib.crc32(text.encode()):08x}\nend\n")
        return path
    return write


@judges_shares
def test_a_fix_among_moved_lines(tmp_path):
    """Chance moves the counts, 34 and 0 of 40, by at most 8 slices that span two sleeps."""
    before = record_program(tmp_path / "old", needless="usleep(170000);")
    after = record_program(tmp_path / "new", needless="", above="\n" * 5, inside="\n" * 2)
    result = diff(before, after)
    assert verdicts(result)[7, None] == "less"
    assert verdicts(result)[8, 15] == "unclear"
    assert result["speedup"] > 1.5 and result["next"]["line"] == 15
    text = run("diff", before, after).stdout
    assert "x faster" in text and "was 7 | usleep(170000);" in text and "(was line 8)" in text
    assert verdicts(diff(after, before))[None, 7] == "more"


@judges_shares
def test_two_runs_of_one_program_show_no_change(tmp_path):
    """Only the slices that span two sleeps are left to chance: too few to make a verdict."""
    runs = [record_program(tmp_path / name, needless="usleep(90000);") for name in "ab"]
    assert {change["verdict"] for change in diff(*runs)["changes"]} == {"unclear"}
    assert "No change" in run("diff", *runs).stdout


@judges_shares
def test_sqlite_with_a_transaction():
    """Commits take over 90% of the first run and only one is left. Of 40 pauses, fewer than 24
    see them less than once in a million runs."""
    # Each row takes some work, so that the fixed run lasts long enough to be paused.
    rows = "".join(f"insert into t values({i} + 0 * length(hex(randomblob(4000))));\n"
                   for i in range(1000))
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        for name, script in ("a", rows), ("b", f"begin;\n{rows}commit;\n"):
            run("-n", 40, "-s", name, "--", "sqlite3", f"{name}.db", cwd=folder,
                input=f"create table t(x);\n{script}")
        result = diff(f"{folder}/a", f"{folder}/b")
    assert result["speedup"] > 2 and result["changes"][0]["verdict"] == "less"
    assert "more" not in [change["verdict"] for change in result["changes"]]


def test_the_test_is_fishers(sketch):
    result = diff(sketch({2: 15, 3: 5}), sketch({2: 2, 3: 28}))
    tail = sum(math.comb(20, k) * math.comb(30, 17 - k) for k in range(15, 18)) / math.comb(50, 17)
    change = next(c for c in result["changes"] if c["verdict"] == "less")
    assert change["p_value"] == pytest.approx(2 * tail, rel=1e-4)
    assert (change["function"], change["file"], result["version"]) == ("main", "/a.c", 1)
    assert [change[side][key] for side in ("before", "after") for key in ("seen", "of")] == [
        15, 20, 2, 30]
    assert result["speedup"] is None


def test_many_sites_raise_no_false_alarms(sketch):
    """Seeded. Each pair gives 60 sites their chance."""
    draw, source = random.Random(1), [f"f{line}();" for line in range(60)]

    def one_run():
        lines = draw.choices(range(1, 61), k=900)
        return sketch({line: lines.count(line) for line in set(lines)}, source=source)

    runs = [one_run() for _ in range(41)]
    alarms = [set(verdicts(diff(a, b)).values()) - {"unclear"} for a, b in zip(runs, runs[1:])]
    assert sum(map(bool, alarms)) <= 2


@pytest.mark.parametrize("seconds, verdict, basis", [
    (0, "more", "share"), (1, "unclear", "displaced"), (9, "more", "share"),
    (0.05, "less", "time")])
def test_a_share_that_grew_is_judged_by_its_time(sketch, seconds, verdict, basis):
    source = ["main() {", "a();", "b();"]
    result = diff(sketch({2: 36, 3: 4}, 10, source), sketch({3: 40}, seconds, source))
    change = next(c for c in result["changes"] if c["after"]["line"] == 3)
    assert (change["verdict"], change["basis"]) == (verdict, basis)


@pytest.mark.parametrize("old, new, matched_by", [
    (["main() {", "a(1);", "b();"], ["main() {", "a(2);", "b();"], "function"),
    (["main() {", "a();", "a();"], ["main() {", "  a();", "  a();"], "source"),
    (None, ["main() {", "a();", "b();"], "offset")])
def test_matching(sketch, old, new, matched_by):
    # Busy lines next to each other would be one finding.
    old, new = (lines and [*lines[:2], *[""] * 5, lines[2]] for lines in (old, new))
    result = diff(sketch({2: 30, 8: 10}, source=old), sketch({12: 30, 18: 10}, 0, new, start=11))
    assert verdicts(result) == {(2, 12): "unclear", (8, 18): "unclear"}
    assert result["changes"][0]["matched_by"] == matched_by


def test_the_lines_of_one_finding_are_compared_together(sketch):
    def spread(*lines):
        return sketch(dict.fromkeys(lines, 2), called=True)

    gone = diff(spread(*range(10, 20)), sketch({2: 20}))["changes"]
    assert [(c["before"]["seen"], c["after"]["seen"], c["verdict"]) for c in gone
            if c["merged"]] == [(20, 0, "less")]
    # Two runs of one long loop may see none of the same lines.
    same, = diff(spread(*range(10, 30, 2)), spread(*range(11, 31, 2)))["changes"]
    assert (same["before"]["seen"], same["after"]["seen"], same["verdict"]) == (20, 20, "unclear")


def test_merged_runs_are_compared_by_their_mean(sketch, tmp_path):
    run("report", "-s", tmp_path / "two", sketch({2: 9}, 2), sketch({2: 9}, 4))
    run("report", "-s", tmp_path / "three", tmp_path / "two", sketch({2: 9}, 6))
    assert diff(tmp_path / "three", sketch({2: 9}, 2))["speedup"] == pytest.approx(2)


@pytest.mark.parametrize("name, start", [
    ("d.html", "<!"), ("d.htm", "<!"), ("d.json", "{"), ("d.speedscope.json", "{")])
def test_the_ending_chooses_the_format(sketch, tmp_path, name, start):
    run("diff", sketch({2: 9}), sketch({2: 5}), "-o", tmp_path / name)
    assert (tmp_path / name).read_text().startswith(start)
