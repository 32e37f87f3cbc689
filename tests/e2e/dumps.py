"""What the tests of other tools' text share."""

import json
import os
import shutil

import pytest

from harness import run
from runtimes import FOLDER


def read(tmp_path, data, *args):
    path = tmp_path / "stacks.txt"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return json.loads(run("report", "-f", "json", path, *args).stdout)


def names_and_lines(thread):
    return [(frame["function"], frame["line"]) for frame in thread["frames"]]


def own_frames(thread):
    return [frame for frame in thread["frames"] if frame["mine"]]


def tool(name):
    """From `make pythons`, or the system's."""
    return shutil.which(name, path=f"{FOLDER}/{name}/bin:{os.environ['PATH']}") or pytest.skip(
        f"no {name}")


def check_as_people_have_it(tmp_path, text):
    """Saved by PowerShell from a web page, between prompts and the lines of a log."""
    around = "$ ./take-dump\n2026-01-02 10:00:01 INFO served /a (3 ms)\n"
    changed = (around + text + around).replace(" ", "\xa0").replace("\n", " \r\n")
    assert read(tmp_path, changed.encode("utf-16")) == read(tmp_path, text)
