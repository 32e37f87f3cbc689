"""Programs without debug info: clues, values at well-known calls, and how to get the names."""

import gzip
import json
import os
import re
import shutil
import subprocess
import zlib

import pytest

from harness import (IS_ARM, PAUSESAMPLE, arguments, frames_of, judges_shares, needs_root, report,
                     run, sample, threads, wait_until_asleep, words_of)

SOURCE = "stripped.c"
# On aarch64, -fno-plt calls through registers, which name nothing.
NO_PLT = () if IS_ARM else ("-fno-plt",)
BUILDS = [("-O2",), ("-O2", "-no-pie", "-fno-pie"), ("-O2", *NO_PLT), ("-O0",)]


def own_clues(result):
    return {f["clues"] for t in threads(result) for f in t["frames"][:2]}


@pytest.mark.parametrize("flags", BUILDS)
def test_a_function_is_described_by_its_calls_and_texts(build, start, flags):
    result = sample(start(build(SOURCE, "-s", *flags), "rank"))
    clues, = [text for text in own_clues(result) if text and "dprintf" in text]
    calls, texts = clues.split("; ")
    assert sorted(calls.removeprefix("calls ").split(", ")) == ["dprintf", "getenv"]
    assert texts.startswith("mentions ") and '"rank_prices"' in texts
    assert all(re.fullmatch(r"stripped\+0x[0-9a-f]+", f["function"]) for f in result["findings"])


def test_a_system_call_is_a_clue(build, start):
    target = start(build(SOURCE, "-s", "-O2"), "raw")
    wait_until_asleep(target)
    result = sample(target)
    assert {t["frames"][0]["clues"] for t in threads(result)} == {"calls system call pause"}


def test_clues_are_saved_and_in_every_view(build, start, tmp_path):
    name = sample(start(build(SOURCE, "-s", "-O2"), "rank"), "-s", tmp_path / "run")[
        "findings"][0]["function"]
    views = ["findings", "tree", "flat", "bottom-up", "pauses", "pause=1", f"callers={name}"]
    for args in [*(("--view", view) for view in views),
                 *(("-f", format) for format in ("html", "svg", "dot", "json"))]:
        text = run("report", tmp_path / "run", *args, env={"COLUMNS": "160"}).stdout
        assert re.search(r"calls (dprintf|getenv)", text), args
    assert f"{name}, a function with no name" in run("report", tmp_path / "run").stdout


@judges_shares
def test_loops_and_the_second_look_need_no_names(build, start):
    """The second look needs a quiet moment."""
    finding = sample(start(build(SOURCE, "-s", "-O2"), "rank"), n=20, duration="1s")["findings"][0]
    assert len(finding["loops"]) >= 2 and any(loop["per_second"] for loop in finding["loops"])
    assert all((loop["at_least"] or 0) <= 3000 for loop in finding["loops"][-2:])


@pytest.mark.parametrize("cc, flags", [*(("gcc", flags) for flags in BUILDS[:3]),
                                       *(("clang", flags) for flags in BUILDS[:2])])
def test_the_strings_that_are_compared(build, start, cc, flags):
    """Nearly all of the time is in strcmp: 50 pauses all miss it once in 1e50."""
    result = sample(start(build(SOURCE, "-s", "-w", *flags, cc=cc), "compare"), n=50)
    seen = [arguments(t["frames"][0]) for t in threads(result) if t["frames"][0]["args"]]
    assert seen
    for values in seen:
        assert values["s1"] == values["s2"] and re.fullmatch(r'"[ab]x+"\.\.\.', values["s1"])


@needs_root
@pytest.mark.parametrize("mode", ["compare", "open"])
def test_values_where_the_c_library_has_no_debug_info(build, start, tmp_path, mode):
    os.mkfifo(tmp_path / "fifo")
    hidden = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none /usr/lib/debug && exec "$@"', "-"]
    target = start(*hidden, build(SOURCE, "-s", "-O2"), mode, tmp_path / "fifo")
    result = sample(target, n=50, command=[*hidden, PAUSESAMPLE])
    if mode == "open":
        assert {arguments(f)["path"] for f in frames_of(result, "open", "open64")} <= {
            f'"{tmp_path}/fifo"', f'"{str(tmp_path / "fifo")[:100]}"...'}
    else:
        assert all(arguments(f)["s1"].startswith(('"ax', '"bx')) for f in frames_of(
            result, "strcmp@plt") if f["tail_call"])
        assert result["findings"][0]["activity"] == "comparing strings"


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_sql_that_is_prepared_or_nothing(build, start, level):
    """Without optimization the values are on the stack, where the callee could change them."""
    target = start(build("prepares.c", "-s", level, "-l:libsqlite3.so.0"))
    calls = frames_of(sample(target, n=100), "sqlite3_prepare_v2")
    seen = {(values.get("sql"), values.get("size")) for values in map(arguments, calls)}
    right = {('"select 1 + 2 as three"', "21"), ("\"select 'four'\"", "-1")}
    assert seen == right if level == "-O2" else seen <= right | {(None, None)}
    assert "select" not in report(target, "--no-args", "-f", "json", n=50)


def dpkg_version(package):
    return subprocess.check_output(["dpkg-query", "-W", "-f${Version}", package], text=True)


@judges_shares
@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="needs Debian's packages")
@pytest.mark.parametrize("command, package, clue", [
    ("yes 'some words' | head -c 40000000 | gzip -9", "gzip", None),
    ("seq 3000000 | sort -r --parallel=1", "coreutils", "memcpy|memcmp|strxfrm")])
def test_debians_own_programs(tmp_path, command, package, clue):
    """One program of the pipe does nearly all of the work."""
    run("-n", 30, "-s", tmp_path / "run", "--", "sh", "-c", f"{command} >/dev/null")
    text = run("report", tmp_path / "run").stdout
    assert f"\n   sudo apt install {package}-dbgsym={dpkg_version(package)}\n" in text
    result = json.loads(run("report", "-f", "json", tmp_path / "run").stdout)
    clues = " ".join(f["clues"] or "" for t in threads(result) for f in t["frames"])
    assert re.search(clue or "mentions", clues)


def recording_on(path, system, module, package=None):
    lines = ["pausesample recording 2", "run " + json.dumps({"seconds": 1.0, "system": system}),
             "location " + json.dumps({"function": "x+0x10", "module": module, "unnamed": True}),
             'frame {"location":1}', 'stack {"frames":[1]}', 'process {"pid":7}',
             *["package " + json.dumps({"path": module, "from_dpkg": True, **(package or {})})]
             * bool(package), *['pause {"time":0.5}', 'thread {"process":1,"stack":1}'] * 3]
    text = "\n".join([*lines, ""]).encode()
    path.write_bytes(gzip.compress(text + b"check %08x\nend\n" % zlib.crc32(text)))
    return path


@pytest.mark.parametrize("system, module, package, expected", [
    ("fedora", "/usr/bin/x", None, "sudo dnf debuginfo-install $(rpm -qf /usr/bin/x)"),
    ("rocky rhel centos fedora", "/usr/bin/$(x)", None, "$(rpm -qf '/usr/bin/$(x)')"),
    ("arch", "/usr/bin/x", None, "export DEBUGINFOD_URLS=https://debuginfod.archlinux.org"),
    ("ubuntu debian", "/bin/x", {"name": "x", "version": "1:2; y"}, "install 'x-dbgsym=1:2; y'"),
    ("debian", "/home/x", None, "Build with -g")])
def test_the_command_that_gets_the_names(tmp_path, system, module, package, expected):
    saved = recording_on(tmp_path / "run", system, module, package)
    assert expected in words_of(run("report", saved).stdout)
    assert "No debug info" in run("report", "-f", "html", saved).stdout
