"""The views by function: flat, bottom-up, callers and source."""

import os
import re

import pytest

from harness import functions, marked_lines, run
from odd_run import (ODD_FUNCTION, PAUSES, SHOWN, SYMBOL, record_odd_run,
                     record_python_run)

ALL = rf"{PAUSES} #1-{PAUSES} +"
VIEWS = ["flat", "bottom-up", "callers=descend", "source=descend", "source=in_odd_file"]


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return record_odd_run(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return record_python_run(tmp_path_factory.mktemp("python"))


def view(saved, name, columns=160):
    return saved.report("--view", name, env={**os.environ, "COLUMNS": str(columns)})


def line(mark):
    return marked_lines("views.c", mark)[0]


def has(text, *rows):
    """Whether lines start with these patterns, in this order."""
    return re.search(r"^" + r".*\n(?:.*\n)*?".join(rows), text, re.M)


def test_flat_counts_recursion_and_threads_once(odd):
    text = view(odd, "flat")
    assert len(odd.samples) == 2 * PAUSES
    assert has(text, rf"{ALL}{ALL}churn ", rf"{ALL} 0 +spin .*text=", rf"{ALL} 0 +descend "), text
    assert "Inclusive: pauses" in text and "Exclusive: pauses" in text


def test_flat_agrees_with_the_stacks_of_real_code(python):
    rows = re.findall(r"^ *(\d+) #([-\d,.]+) +(\d+) (?:#\S+)? +(_format|parse|dump|\S+\._format)  "
                      r"ast\.py", view(python, "flat"), re.M)
    assert rows
    for inclusive, listed, exclusive, name in rows:
        stacks = {number: [(f["function"], os.path.basename(f["file"] or ""))
                           for thread in pause["threads"] for f in thread["frames"]]
                  for number, pause in enumerate(python.json["pauses"], 1)}
        seen = [number for number, stack in stacks.items() if (name, "ast.py") in stack]
        assert int(inclusive) == len(seen)
        assert int(exclusive) == sum(stacks[number][0] == (name, "ast.py") for number in seen)
        named = [number for span in re.findall(r"(\d+)(?:-(\d+))?", listed)
                 for number in range(int(span[0]), int(span[1] or span[0]) + 1)]
        assert named == seen[:len(named)] and listed.endswith("...") == (named != seen)


def test_bottom_up_folds_recursion_and_forks_at_the_callers(odd):
    text = view(odd, "bottom-up")
    assert has(text, rf"{ALL}churn ", rf"{ALL}< spin  views.c:{line('SPIN')}",
               rf"{ALL}< descend \(recursive\)  views.c:{line('BOTTOM')}",
               rf"{ALL}\+ main  views.c:{line('FIRST')}", rf"{ALL}\+ in_odd_file"), text
    assert text.count("descend") == 1


def test_callers_stand_above_and_callees_below_each_with_its_arguments(odd):
    text = view(odd, "callers=descend")
    assert has(text, rf'{ALL}main  views.c:{line("FIRST")}  \(left=3, text="plain"',
               rf"{ALL}=> descend", rf"{ALL}line {line('BOTTOM')}: spin",
               r" 0 +\(its own code\)"), text
    assert has(text, rf"{ALL}descend  views.c:{line('DEEPER')}", rf"{ALL}=> ",
               rf"{ALL}line {line('DEEPER')}: descend"), text


def test_source_shows_the_whole_function_with_pauses_beside_its_lines(odd):
    text = view(odd, "source=descend")
    assert has(text, r" +\d+ \| void descend", r" +\d+ \| +if \(left",
               rf"{ALL}{line('DEEPER')} \| +descend\(left - 1",
               rf"{ALL}{line('BOTTOM')} \| +spin.*left=0", r" +\d+ \| }"), text
    assert "optimizer" in text and "void in_odd_file" not in text


def test_source_says_what_it_lacks(odd):
    assert "--source-map" in view(odd, "source=in_odd_file")
    assert "no line numbers" in view(odd, f"source={ODD_FUNCTION}")


@pytest.mark.parametrize("columns", [40, 80, 160])
@pytest.mark.parametrize("name", VIEWS)
def test_views_fit_and_hold_no_control_characters(odd, name, columns):
    text = view(odd, name, columns)
    assert max(map(len, text.splitlines())) <= columns
    assert not re.search(r"[\x00-\x09\x0b-\x1f]", text)
    assert f"#1-{PAUSES}" in text and "Counts are pauses" in text


def test_odd_names_are_shown_and_can_be_asked_for(odd):
    assert ODD_FUNCTION in functions(odd.samples[-1])
    text = view(odd, os.fsdecode(b"callers=" + SYMBOL))
    assert f"=> {ODD_FUNCTION}" in text and SHOWN.partition("/")[2] + ".c" in text
    assert 'text="</script>\\"\';\\n\\x1b[1m\\xff"' in text


def test_an_unknown_function_gets_near_names(odd):
    result = run("report", odd.path, "--view", "callers=decsend", status=1)
    assert "no pause saw" in result.stderr and "Near names: descend (12 pauses)" in result.stderr
    assert result.stdout == "" and "spin" not in result.stderr
    assert "name" in run("report", odd.path, "--view", "source=", status=2).stderr


def test_an_ambiguous_function_gets_names_that_work(python):
    error = run("report", python.path, "--view", "callers=<module>", status=1).stderr
    offered = re.findall(r"(<module>@\S+) \((\d+) pause", error)
    assert len(offered) >= 2, error
    for name, seen in offered:
        assert has(view(python, f"callers={name}"), rf" *{seen} #\S+ +=> ")


def test_deep_recursion_stays_short(tmp_path):
    deep = record_odd_run(tmp_path, "2000")
    for name in VIEWS[:4]:
        text = view(deep, name)
        assert len(text.splitlines()) < 40 and has(text, rf"{ALL}.*descend"), text
    assert deep.report("-f", "svg").count("<g>") < 30


def test_a_python_function_is_found_with_its_module(python):
    text = view(python, "callers=ast.dump")
    assert "=> dump  ast.py" in text and "--native" in text


@pytest.mark.parametrize("name", ["flat", "bottom-up", "callers=f5000", "source=f5000"])
def test_many_pauses_and_deep_stacks(tmp_path, name):
    deep = ";".join(f"f{level}" for level in range(10000))
    (tmp_path / "stacks").write_text(f"{deep} 60\nf0;f5000 99940\n")
    text = run("report", tmp_path / "stacks", "--view", name).stdout
    assert has(text, r" *(100000|99940) #\S+ .*f5000"), text[:2000]
    assert max(map(len, text.splitlines())) <= 100 and len(text.splitlines()) < 10020
