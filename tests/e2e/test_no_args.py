"""--no-args removes values and changes nothing else.

The programs that are busy in a call spend over three quarters of their time in it. Then 100 pauses
fall to a half less than once in a million runs."""

import json
import shutil

import pytest

from harness import each_python, judges_shares, marked_lines, run, sample, threads, wait_until

VALUES = {"args", "on", "detail", "command", "repeated", "objects", "progress", "bytes"}


def without_values(item):
    if isinstance(item, dict):
        return {key: without_values(value) for key, value in item.items() if key not in VALUES}
    return [without_values(value) for value in item] if isinstance(item, list) else item


def both_ways(process, folder, **options):
    """The findings of one run, after checking that its report and a saved copy agree."""
    whole, bare = folder / "whole.pause", folder / "bare.pause"
    result = sample(process, "-s", whole, **options)
    assert any(thread["frames"] for thread in threads(result))
    for args in ["--no-args", whole, "-s", bare], [bare]:
        other = json.loads(run("report", "-f", "json", *args).stdout)
        assert without_values(other) == without_values(result)
    return result["findings"]


@pytest.fixture
def program(build):
    return build("no_args.c", "-O1", "-g")


def test_a_client_that_polls_its_server(program, start, tmp_path):
    process = start(program, "poll")
    for findings in both_ways(process, tmp_path, n=30), sample(process, "--no-args")["findings"]:
        assert [findings[0]["line"]] == marked_lines("no_args.c", "POLL")


@judges_shares
@pytest.mark.parametrize("mode, activity, expected", [
    ("tiny", "tiny", True), ("eventfd", "tiny", False), ("reopen", "reopening", True),
    ("long_path", "reopening", False), ("two_folders", "reopening", False)])
def test_hints_on_calls(program, start, tmp_path, mode, activity, expected):
    process = start(program, mode, tmp_path / "file" if mode == "tiny" else tmp_path)
    live = sample(process, "--no-args", n=100)
    for findings in both_ways(process, tmp_path, n=100), live["findings"]:
        assert (activity in (findings[0]["activity"] or "")) == expected
    assert str(tmp_path / "file") not in json.dumps(live) and "././" not in json.dumps(live)


def test_a_library_named_on_the_heap(build, program, start, tmp_path):
    shutil.copy(build("no_args.c", "-shared", "-fPIC", "-DLIBRARY"), tmp_path / "libslow.so")
    process = start(program, "dlopen", "./libslow.so", cwd=tmp_path)
    wait_until(lambda: threads(sample(process, n=1, duration="10ms"))[0]["loading"] == "libslow.so")
    assert {thread["loading"] for thread in threads(sample(process, "--no-args"))} == {"libslow.so"}


@pytest.mark.parametrize("mode", ["again", "by_pointer"])
def test_native_findings(build, start, tmp_path, mode):
    assert both_ways(start(build("reasons.c", "-O1", "-g"), mode), tmp_path, n=30)


@each_python
def test_python_typed_on_the_command_line(python, start, tmp_path):
    code = ("class Job:\n def __call__(self, secret):\n  print('ready', flush=True)\n"
            "  while True: pass\nJob()('hunter2')")
    process = start(python, "-c", code)
    live = sample(process, "--no-args")
    for findings in both_ways(process, tmp_path), live["findings"]:
        assert findings[0]["function"].endswith("__call__")
    assert "hunter2" not in json.dumps(live)


@each_python
def test_python_imports(python, tmp_path):
    whole = tmp_path / "whole.pause"
    run("-n", 100, "-s", whole, "--", python, "-c", "import asyncio, decimal, sqlite3, ssl")
    first, second = (json.loads(run("report", "-f", "json", *args, whole).stdout)
                     for args in ([], ["--no-args"]))
    assert "import asyncio" in json.dumps(second["findings"])
    assert without_values(first) == without_values(second)
