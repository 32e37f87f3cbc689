"""Naming a recording's frames later and elsewhere, by build id."""

import json
import re
import shutil
import socket
import subprocess
from types import SimpleNamespace

import pytest

from harness import (PAUSESAMPLE, TARGETS, marked_lines, needs_root, run, sample, threads,
                     wait_until, words_of)

SOURCE = "stripped.c"


def tool(*command):
    return subprocess.check_output(list(map(str, command)), text=True)


@pytest.fixture
def shop(build, start, tmp_path):
    """A recording of a stripped copy that is gone since, and an empty folder for its debug file."""
    whole = build(SOURCE, "-O2", "-g")
    deployed, folder = tmp_path / "shop", tmp_path / "debug"
    tool("strip", whole, "-o", deployed)
    target = start(deployed, "rank")
    sample(target, "-s", tmp_path / "run", n=30)
    deployed.unlink()
    folder.mkdir()
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", whole))[1]
    return SimpleNamespace(whole=whole, folder=folder, run=tmp_path / "run", id=build_id,
                           target=target, deployed=deployed)


def later(shop, *args, **options):
    return json.loads(run("report", "-f", "json", shop.run, *args, **options).stdout)


def check_named(result, text_found=True):
    inner, outer = marked_lines(SOURCE, "INNER"), marked_lines(SOURCE, "OUTER")
    seen = [t["frames"] for t in threads(result) if t["frames"][0]["function"] == "sum_below"]
    assert seen
    for inlined, caller, main, *_ in seen:
        assert inlined["inlined"] and inlined["args"] == []
        assert inner[0] - 1 <= inlined["line"] <= inner[-1] + 1  # the whole of sum_below
        assert [caller["line"]] == marked_lines(SOURCE, "CALLS") and main["function"] == "main"
        assert [loop["line"] for loop in caller["loops"]] == outer
    assert {loop["line"] for frames in seen for loop in frames[0]["loops"]} == {inner[0]}
    assert bool(result["findings"][0]["source"]) == text_found


@pytest.mark.parametrize("kind", ["binary", "objcopy", "eu-strip", "zstd", "tree"])
def test_any_file_of_that_build_will_do(shop, kind):
    path = shop.folder / "deep" / "any name"
    if kind == "tree":
        path = shop.folder / ".build-id" / shop.id[:2] / f"{shop.id[2:]}.debug"
    path.parent.mkdir(parents=True)
    if kind == "binary":
        shutil.copy(shop.whole, path)
    elif kind == "tree":
        path.symlink_to(shop.whole)
    elif kind == "eu-strip":
        tool("eu-strip", shop.whole, "-f", path, "-o", shop.folder / "stripped again")
    else:
        tool("objcopy", "--only-keep-debug", *["--compress-debug-sections=zstd"] * (kind == "zstd"),
             shop.whole, path)
    (shop.folder / "notes.txt").write_text("no ELF file")
    (shop.folder / "cut").write_bytes(shop.whole.read_bytes()[:700])
    (shop.folder / "loop").symlink_to(shop.folder)
    result = later(shop, "--debug-dir", shop.folder)
    check_named(result)
    assert "Arguments cannot be recovered" in result["notes"][-1]


def test_the_result_can_be_saved_and_agrees_with_a_build_that_has_debug_info(shop, start, tmp_path):
    shutil.copy(shop.whole, shop.folder)
    named = later(shop, "--debug-dir", shop.folder, "-s", tmp_path / "named")
    shutil.rmtree(shop.folder)
    assert json.loads(run("report", "-f", "json", tmp_path / "named").stdout) == named
    direct = sample(start(shop.whole, "rank"), n=30)
    assert named["findings"][0]["function"] == direct["findings"][0]["function"]


def test_another_build_is_never_used(shop, build):
    before = later(shop)
    for path in shop.folder / "shop", shop.deployed, shop.folder / f"{shop.id}.debug":
        shutil.copy(build(SOURCE, "-O1", "-g"), path)
    result = run("report", "-f", "json", "--debug-dir", shop.folder, shop.run)
    assert json.loads(result.stdout) == before and "has added no name" in result.stderr
    assert "takes a folder" in run("report", "--debug-dir", shop.run, shop.run, status=2).stderr


def test_symbols_alone_give_names(shop):
    tool("strip", "--strip-debug", shop.whole, "-o", shop.folder / "symbols")
    finding = later(shop, "--debug-dir", shop.folder)["findings"][0]
    assert (finding["function"], finding["line"], finding["clues"]) == ("rank_prices", None, None)


def test_sources_that_have_moved(shop, tmp_path):
    shutil.copy(shop.whole, shop.folder)
    check_named(later(shop, "--debug-dir", shop.folder, "--source-map", f"{TARGETS}={tmp_path}"),
                text_found=False)
    shutil.copy(TARGETS / SOURCE, tmp_path)
    check_named(later(shop, "--debug-dir", shop.folder, "--source-map", f"{TARGETS}={tmp_path}"))


def test_a_debug_folder_while_sampling_gives_arguments_too(shop):
    tool("objcopy", "--only-keep-debug", shop.whole, shop.folder / "x")
    result = sample(shop.target, "--debug-dir", shop.folder, n=30)
    assert result["findings"][0]["line"] and "Named later" not in words_of(str(result["notes"]))
    assert any(frame["args"] for thread in threads(result) for frame in thread["frames"][:2])


@needs_root
def test_an_installed_debug_package(shop):
    path = shop.folder / ".build-id" / shop.id[:2] / f"{shop.id[2:]}.debug"
    path.parent.mkdir(parents=True)
    tool("objcopy", "--only-keep-debug", shop.whole, path)
    installed = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /usr/lib/debug && exec "$@"',
                 shop.folder, PAUSESAMPLE]
    check_named(later(shop, command=installed))


def test_debuginfod(shop, start, tmp_path):
    path = shop.folder / "buildid" / shop.id / "debuginfo"
    path.parent.mkdir(parents=True)
    shutil.copy(shop.whole, path)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    start("/usr/bin/python3", "-m", "http.server", "-b", "127.0.0.1", "-d", shop.folder, port,
          ready=False, stderr=subprocess.DEVNULL)

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listens)
    check_named(later(shop, env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
                                 "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}))
