"""--help, the manual page and the completions tell of the same options."""

import os
import re
import subprocess

import pytest

from harness import PAUSESAMPLE, ROOT, run

INSTALL = ROOT / "src" / "install"
MANUAL = ROOT / "docs" / "pausesample.1"
ENVIRONMENT = {"PATH": f"{os.path.dirname(PAUSESAMPLE)}:/usr/bin:/bin", "HOME": "/nonexistent"}


def output(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, check=True,
                          env={**ENVIRONMENT, **environment}).stdout


def long_options(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def bash(line):
    words = line.split(" ")
    script = (f'source "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(words) - 1}; '
              '_pausesample pausesample; printf "%s\\n" "${COMPREPLY[@]}"')
    return output("bash", "-c", script, INSTALL / "completion.bash", *words).split()


def fish(line):
    text = output("fish", "-c", "source $argv[1]; complete -C $argv[2]",
                  INSTALL / "completion.fish", line)
    return [row.split("\t")[0] for row in text.splitlines()]


def test_help_fits_a_screen_and_leads_with_examples():
    lines = run("--help").stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert lines[2].startswith("  pausesample -n 10 -p")


def test_all_tell_of_the_same_options():
    options = long_options(run("--help").stdout)
    assert len(options) > 20
    assert long_options(output("man", "-l", MANUAL, MANWIDTH="2000", LC_ALL="C")) == options
    assert set(bash("pausesample --")) == options
    assert set(fish("pausesample --")) == options
    output("zsh", "-n", INSTALL / "completion.zsh")
    assert long_options((INSTALL / "completion.zsh").read_text()) == options


@pytest.mark.parametrize("option", ["--format", "--view"])
def test_all_tell_of_the_same_choices(option):
    listed = run("-p", 1, option, "?", status=2).stderr.partition("Choose from: ")[2]
    choices = {re.sub("=.*", "=", word) for word in re.findall(r"[\w=-]+", listed)}
    assert set(bash(f"pausesample {option} ")) == set(fish(f"pausesample {option} ")) == choices
    for text in (run("--help").stdout, MANUAL.read_text().replace("\\-", "-"),
                 (INSTALL / "completion.zsh").read_text()):
        assert [choice for choice in choices if choice not in text] == []


@pytest.mark.parametrize("shell", [bash, fish])
def test_completion_of_process_ids_and_lessons(shell):
    assert str(os.getpid()) in shell(f"pausesample -p {str(os.getpid())[:-1]}")
    assert shell("pausesample learn stair") == ["staircase"]


@pytest.mark.parametrize("slip, meant", [
    ("--pasues", "--pauses"), ("--fromat=json", "--format"), ("--nostop", "--no-stop"),
    ("reprot", "pausesample report"), ("dif", "pausesample diff"), ("lern", "pausesample learn")])
def test_a_slip_gets_a_suggestion(slip, meant):
    assert re.search(f"Did you mean .?{meant}", run(slip, status=2).stderr)
