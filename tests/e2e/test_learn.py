"""The course, through a real pseudo-terminal and without one."""

import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PAUSESAMPLE, children_of, is_alive, judges_shares, run, sample, wait_until

LESSONS = Path(PAUSESAMPLE).parent / "lessons"
STEPS = sorted(int(path.stem.removeprefix("step")) for path in LESSONS.glob("step*.patch"))


class Learner:
    def __init__(self, start, *args, **env):
        self.terminal, theirs = pty.openpty()
        self.process = start("setsid", "--ctty", "--wait", PAUSESAMPLE, "learn", *args,
                             ready=False, stdin=theirs, stdout=theirs, stderr=theirs,
                             env={**os.environ, "NO_COLOR": "1", **env})
        os.close(theirs)
        self.seen = ""

    def next_prompt(self):
        """None once the lesson is over."""
        text = ""
        while not text.endswith("(q leaves) "):
            assert select.select([self.terminal], [], [], 200)[0], self.seen + text
            try:
                text += os.read(self.terminal, 65536).decode()
            except OSError:
                self.seen += text
                return None
        self.seen += text
        return text.splitlines()[-1]

    def type(self, text):
        os.write(self.terminal, text.encode())

    def finish(self, guess=""):
        while prompt := self.next_prompt():
            self.type((guess if "Which line" in prompt else "") + "\n")
        assert self.process.wait() == 0, self.seen
        return " ".join(self.seen.split())


def line_of(name, text):
    return next(n for n, line in enumerate((LESSONS / name).read_text().splitlines(), 1)
                if text in line)


def test_the_list():
    names = [line.split()[1] for line in run("learn", "--list").stdout.splitlines()]
    assert names == ["stacks", "malloc", "constructor", "waiting", "chance", "imports", "staircase",
                     "library", "peers"]
    assert "--list" in run("learn", "nonesuch", status=2).stderr


def test_each_press_is_one_pause_and_a_right_guess_is_praised(start):
    learner = Learner(start, "stacks")
    for count in range(3):
        assert "pause the program" in learner.next_prompt()
        assert len(re.findall(r"Pause \d", learner.seen)) == count
        learner.type("\n")
    line = line_of("orders.c", "strcmp(")
    text = learner.finish(str(line))
    assert f"Yes, line {line}." in text and "So far" in text and 'name="customer-' in text


@pytest.mark.parametrize("lesson, words", [
    ("malloc", ["do not point at line 1.", "snprintf(message", "xclusive"]),
    ("constructor", ["Buffer", "--count brightness"]),
    ("waiting", ["usleep(20000)", "cache_lock"]),
    ("chance", ["Pause 10", "--until-sure"]),
    ("imports", [f"postcodes.py:{line_of('postcodes.py', 're.compile')}"]),
])
def test_lessons(start, lesson, words):
    text = Learner(start, lesson).finish(guess="1")
    assert [word for word in words if word not in text] == []


def test_the_staircase(start):
    text = Learner(start, "7").finish()
    assert len(re.findall(r"Predicted: \S+ to \S+ faster\. Measured: ", text)) == len(STEPS) >= 6
    summaries = re.findall(r"\d+ vertices, .*? checksum \w+", text)
    assert len(summaries) == len(STEPS) + 1 and len(set(summaries)) == 1
    assert re.search(r"From .* to .*: \d+ times faster", text)


@judges_shares
@pytest.mark.parametrize("step", STEPS)
def test_the_first_finding_is_what_the_next_step_changes(start, step):
    """The step changes the blamed line, or the inner loop that the line starts. The bug has over
    twice the share of any other line: 300 pauses miss that once in 1e8."""
    stage = LESSONS / f"stage{step - 1}"
    target = start(stage / "importer", "scene.obj", "scene.mtl", 10 ** 9, cwd=LESSONS, ready=False,
                   stdout=subprocess.DEVNULL)
    top = sample(target, n=300, duration="3s" if step < 4 else "1s")["findings"][0]
    source = (stage / "importer.c").read_text().splitlines()
    named = {"-" + source[place["line"] - 1] for place in [top, *top["loops"][-1:]]}
    assert named & set((LESSONS / f"step{step}.patch").read_text().splitlines())


def test_the_learners_own_fix_is_measured(start, tmp_path):
    """The bug takes over 80% of the time, so 30 pauses miss `less` under once in 1e8 runs."""
    learner = Learner(start, "library", TMPDIR=str(tmp_path), PATH="/usr/bin:/bin")
    while "saved" not in learner.next_prompt():
        learner.type("\n")
    assert "Manager._clear_cache" in learner.seen and "For each of about 6,000" in learner.seen
    script, = tmp_path.glob("*/sensors.py")
    slow = script.read_text()
    for wrong, complaint in ("pass", "should print: 6000"), ("oops", "fails"):
        script.write_text(slow.replace("log.setLevel(logging.INFO)", wrong))
        learner.type("\n")
        assert "saved" in learner.next_prompt() and f"version {complaint}" in learner.seen
    script.write_text(slow.replace("log.setLevel(logging.INFO)", "log.level = logging.INFO"))
    learner.type("\n")
    text = learner.finish()
    assert re.search(r"x faster.* less \d+/\d+ -> \d+/\d+ sensors.py:8", text), text
    assert "log.level = " in script.read_text() and f"stay in {script.parent}" in text


def test_unattended_our_fix_is_measured_and_nothing_is_left(tmp_path):
    text = run("learn", "library", stdin=subprocess.DEVNULL,
               env={"TMPDIR": str(tmp_path), "PATH": "/usr/bin:/bin"}).stdout
    assert 'getLogger("plant")' in text and re.search(r"^less .*sensors.py:8", text, re.M)
    assert list(tmp_path.iterdir()) == []


def test_without_a_terminal_a_lesson_plays_by_itself():
    text = run("learn", "1", stdin=subprocess.DEVNULL).stdout
    assert "pausesample names line" in text and "q leaves" not in text and "\x1b" not in text


def test_without_python_that_lesson_says_so():
    assert "needs python3" in run("learn", "imports", env={"PATH": "/nowhere"}).stdout


@pytest.mark.parametrize("way", ["q\n", "\x04", "\x03", "hang up", "kill"])
def test_leaving_leaves_no_process(start, way):
    learner = Learner(start, "stacks")
    learner.next_prompt()
    course, = children_of(learner.process.pid)
    program, = children_of(course)
    if way == "kill":
        os.kill(course, signal.SIGKILL)
    elif way == "hang up":
        os.close(learner.terminal)
    else:
        learner.type(way)
    wait_until(lambda: not is_alive(course) and not is_alive(program))


def test_copy_builds_and_overwrites_nothing(tmp_path):
    run("learn", "--copy", tmp_path / "mine")
    subprocess.run(["make", "-s", "importer", "scene.obj", "orders"], cwd=tmp_path / "mine",
                   check=True, env={"PATH": os.environ["PATH"]})
    subprocess.run(["patch", "-s", "importer.c", "step1.patch"], cwd=tmp_path / "mine", check=True)
    changed = (tmp_path / "mine" / "importer.c").read_text()
    (tmp_path / "mine" / "Makefile").unlink()
    assert "nothing was written" in run("learn", "--copy", tmp_path / "mine", status=1).stderr
    assert (tmp_path / "mine" / "importer.c").read_text() == changed
    assert not (tmp_path / "mine" / "Makefile").exists()
