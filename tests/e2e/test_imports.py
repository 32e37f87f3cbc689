"""Slow imports on real interpreters, and commands that import files or start other programs."""

import json
import os
import re
import subprocess
import sysconfig

import pytest

from harness import TARGETS, each_python, judges_shares, run, threads

IMPORTS = TARGETS / "imports"
DEBIAN_PYTHON = "/usr/bin/python3"


@pytest.fixture
def profile(tmp_path):
    """profile(*command) gives the JSON report, with the command's stderr added."""
    def profile_one(*command, n=40, path=IMPORTS, **variables):
        report = tmp_path / "report.json"
        env = {**os.environ, "PYTHONPATH": str(path),
               "PYTHONDONTWRITEBYTECODE": "1", **variables}
        result = run("-n", n, "-o", report, "--", *command, env=env, cwd=tmp_path)
        return {**json.loads(report.read_text()), "stderr": result.stderr}

    return profile_one


def blamed_line(path):
    return 1 + [line.endswith("# BLAME") for line in path.read_text().splitlines()].index(True)


def place(entry):
    return entry["file"], entry["line"]


def imports(result):
    by_name = {entry["module"]: entry for entry in result["imports"]}
    assert len(by_name) == len(result["imports"])
    return by_name


def main_activity(entry):
    return max(entry["activities"], key=entry["activities"].get)


# In the tests with a planted cost, it takes over 80% of the run. The chance that it is on no more
# than half of 40 pauses, one in each fortieth of the run, is below one in a million.
@judges_shares
@each_python
def test_slow_module_comes_first(profile, python):
    result = profile(python, IMPORTS / "main.py")
    prices = IMPORTS / "shop" / "prices.py"
    first = result["findings"][0]
    assert place(first) == (str(prices), blamed_line(prices))
    assert first["chain"][0]["function"] == "import shop.prices"
    entry = imports(result)["shop.prices"]
    assert entry["importer"] == "shop"
    assert place(entry) == (str(IMPORTS / "shop" / "__init__.py"), 1)
    assert main_activity(entry) == "running"
    assert imports(result)["shop"]["seen"] >= entry["seen"] >= first["seen"]
    importing = [t["frames"] for t in threads(result)
                 if any(f["function"] == "import shop" for f in t["frames"])]
    assert importing
    assert not [f for frames in importing for f in frames
                if "importlib" in (f["file"] or "") or "_PyEval" in (f["function"] or "")]


@judges_shares
@each_python
def test_sleep_counts_and_a_pool_does_not(profile, python):
    result = profile(python, "-c", "import retrying")
    source = IMPORTS / "retrying.py"
    assert place(result["findings"][0]) == (str(source), blamed_line(source))
    pool = [t["state"] for t in threads(result) if t["tid"] != t["pid"]]
    assert pool.count("idle") > len(pool) / 2


@judges_shares
def test_two_libraries_on_one_line(profile, tmp_path):
    packages = tmp_path / "site-packages"
    packages.mkdir()
    for name in ("first", "second"):
        (packages / f"{name}.py").write_text("import time\ntime.sleep(0.4)\n")
    result = profile(DEBIAN_PYTHON, "-c", "import first, second", path=packages)
    assert {(f["function"], *place(f)) for f in result["findings"][:2]} == {
        ("import first", "<string>", 1), ("import second", "<string>", 1)}


@judges_shares
@each_python
def test_compiling(profile, python, tmp_path):
    (tmp_path / "huge.py").write_text(
        "".join(f"def f{i}(a, b):\n    return a * {i} + b\n" for i in range(15000)))
    result = profile(python, "-c", "import huge", path=tmp_path)
    assert result["findings"][0]["function"] == "import huge"
    assert main_activity(imports(result)["huge"]) == "compiling"


@judges_shares
def test_reading(profile, tmp_path):
    (tmp_path / "table.py").write_text("def table():\n    return 1\n")
    (tmp_path / "make_pyc.py").write_text(
        "import marshal, py_compile\n"
        "path = py_compile.compile('table.py')\n"
        "data = open(path, 'rb').read()\n"
        "code = marshal.loads(data[16:])\n"
        "code = code.replace(co_consts=code.co_consts + (frozenset(map(str, range(900000))),))\n"
        "open(path, 'wb').write(data[:16] + marshal.dumps(code, 2))\n")
    subprocess.run([DEBIAN_PYTHON, "make_pyc.py"], cwd=tmp_path, check=True)
    result = profile(DEBIAN_PYTHON, "-c", "import table, os; os._exit(0)", path=tmp_path)
    assert main_activity(imports(result)["table"]) == "reading"


@judges_shares
def test_searching(profile):
    result = profile(DEBIAN_PYTHON, "-c",
                     "import sys; sys.path[:0] = ['/usr/bin'] * 100000; import colorsys")
    assert main_activity(imports(result)["colorsys"]) == "searching"


@judges_shares
def test_loading_an_extension(profile, tmp_path):
    subprocess.run(["gcc", "-g", "-shared", "-fPIC", "-I", sysconfig.get_path("include"),
                    IMPORTS / "slow_init.c", "-o", tmp_path / "slow_init.so"], check=True)
    result = profile(DEBIAN_PYTHON, "-c", "import slow_init", path=tmp_path)
    assert main_activity(imports(result)["slow_init"]) == "extension"
    assert result["findings"][0]["function"] == "PyInit_slow_init"


def test_text_views():
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    command = ["--", DEBIAN_PYTHON, IMPORTS / "main.py"]
    text = run(*command, env=env).stderr
    assert "4 | TABLE = [sum(" in text and "import shop.prices" in text
    assert "Build with -g" not in text
    tree = run("--view", "imports", *command, env=env).stderr
    assert re.search(r"\d+ +\d+ +shop\.prices +shop/__init__\.py:1 +\d+x running", tree), tree


@judges_shares
def test_shares_agree_with_importtime(profile):
    """An import is one stretch of time, and no stretch has over 8.5 of 200 pauses more or fewer
    than its due, so chance cannot fail this. A build or a machine too slow for 200 even pauses
    must say so, and be as even as promised for the rest."""
    result = profile(DEBIAN_PYTHON, "-X", "importtime", "-c", "import pandas, scipy.stats", n=200)
    kept = len(result["pauses"])
    assert kept == 200 or any(f"Only {kept} are kept" in note for note in result["notes"])
    lines = re.findall(r"import time: +\d+ \| +(\d+) \| +(\S+)", result["stderr"])
    for module in ("pandas", "numpy", "scipy.stats"):
        timed = max(int(us) for us, name in lines if name == module) / 1e6 / result["seconds"]
        sampled = imports(result)[module]["seen"] / kept
        print(f"{module}: {sampled:.1%} of pauses, {timed:.1%} by -X importtime")
        assert abs(sampled - timed) <= 10 / kept
    assert {f["function"] for f in result["findings"][:2]} == {
        "import pandas", "import scipy.stats"}


def test_sqlite_import(profile, tmp_path):
    rows = "".join(f"{i},name{i},{i * 3.5}\n" for i in range(400_000))
    (tmp_path / "big.csv").write_text("a,b,c\n" + rows)
    result = profile("sqlite3", "shop.db", ".import --csv big.csv t", n=100)
    named = [step["function"] for f in result["findings"] for step in (f, *f["chain"])]
    assert "sqlite3_step" in named


@judges_shares
def test_make(profile, tmp_path):
    """cc1 runs in four stretches, so chance moves its count of about 90 by at most 8."""
    (tmp_path / "a.c").write_text(
        "".join(f"int f{i}(int a) {{ return a * {i} % 7; }}\n" for i in range(300)))
    (tmp_path / "Makefile").write_text(
        ".PHONY: all\nall: 1.o 2.o 3.o 4.o\n%.o:\n\tgcc -O2 -c a.c -o $@\n")
    result = profile("make", "-s", n=100, MAKEFLAGS="")
    top = result["programs"][0]
    assert (top["name"], top["processes"]) == ("cc1", 4) and top["seen"] > 50
    assert result["findings"][0]["process"] == "cc1"
    make = [t["state"] for t in threads(result) if t["name"] == "make"]
    assert make.count("idle") > len(make) / 2


@judges_shares
def test_shell_waits_for_its_substitution(profile):
    result = profile("sh", "-c", "x=$(sleep 0.5); echo $x")
    assert result["findings"][0]["process"] == "sleep"
    assert result["findings"][0]["seen"] > 20
