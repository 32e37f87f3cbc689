"""The first finding is the line to change, on planted bugs and on Debian's own programs."""

import subprocess

import pytest

from harness import (TARGETS, functions, judges_shares, marked_lines, report, sample, threads,
                     wait_until)

PLANTED = sorted(path.name for path in (TARGETS / "planted").iterdir())


def build_planted(build, name):
    compiler, *flags = (TARGETS / "planted" / name).read_text().splitlines()[0].split()[2:]
    return build(f"planted/{name}", *flags, cc=compiler)


def share(result, function):
    seen = [any(function in functions(t) for t in pause["threads"]) for pause in result["pauses"]]
    return sum(seen) / len(seen)


@judges_shares
@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_line_comes_first(build, start, name):
    """A bug of 45% loses to honest work of 20% in 300 pauses less than once in a million runs:
    the bound is exp(-300 (sqrt(.45) - sqrt(.2))^2). The programs' margins are wider."""
    result = sample(start(build_planted(build, name)), n=300, duration="600ms")
    first = result["findings"][0]
    assert first["file"].endswith(name)
    assert first["line"] in marked_lines(f"planted/{name}", "BLAME")
    assert first["confidence"] == "sure"
    assert first["seen"] == len(first["pauses"]) <= first["of"]


@judges_shares
def test_a_fifth_reads_as_a_fifth(build, start):
    """Half of 0.12 is for a loaded machine, where a thread that waits for a CPU is behind the
    clock. The other half is 5.2 standard errors, which chance passes 2 times in 10 million."""
    result = sample(start(build("fifth.c", "-O2", "-g")), n=1200, duration="2s")
    assert share(result, "short_part") == pytest.approx(0.2, abs=0.12)


@judges_shares
def test_equal_activities_are_only_leads(build, start):
    """Each run claims more at most 1 time in 100, so 5 of 8 do less than once in 100 million."""
    process = start(build("flat.cpp", "-O2", "-g"))
    runs = [sample(process, n=10, duration="300ms")["findings"] for _ in range(8)]
    assert sum(any(f["confidence"] != "lead" for f in findings) for findings in runs) < 5


@judges_shares
def test_waiting_for_work_is_not_blamed(build, start):
    """housekeeping works well under 1% of the time. It would count if 11 of 100 pauses saw that,
    which happens less than once in 10 million runs."""
    process = start(build_planted(build, "event_loop.c"))
    result = sample(process, n=100, duration="500ms")
    for function in ("housekeeping", "epoll_wait"):
        states = {t["state"] for t in threads(result) if function in functions(t)}
        assert "idle" in states and "waiting" not in states
    assert "housekeeping" not in [finding["function"] for finding in result["findings"]]


def test_options_correct_the_analysis(build, start):
    process = start(build_planted(build, "idle_pool.c"))
    assert sample(process, "--idle")["findings"][0]["function"] == "worker"
    assert sample(process, "--not-mine", "store_*")["findings"][0]["function"] == "main"
    assert {t["tid"] for t in threads(sample(process, "--thread", process.pid))} == {process.pid}


# The programs below spend far more than a fifth of their time where the tests look, and 0.8^100
# is 2e-10.

def check_complete(result):
    taken = [thread for thread in threads(result) if thread["frames"]]
    assert taken and all(thread["complete"] for thread in taken)


def test_sqlite_importing_a_csv(start, tmp_path):
    rows = start("seq", "-f", "%.0f,widget,4.5", "1e9", ready=False)
    database = tmp_path / "shop.db"
    process = start("sqlite3", database, "create table t(a, b, c)", "create index i on t(b, a)",
                    ".import --csv /dev/stdin t", stdin=rows.stdout, ready=False)
    wait_until(lambda: database.exists() and database.stat().st_size > 1e6)
    check_complete(sample(process))
    text = report(process, n=100, duration="500ms")
    assert "sqlite3_step" in text and "sqlite3Btree" in text


@judges_shares
@pytest.mark.parametrize("workers", [1, 2])
def test_xz(start, workers):
    noise = start("cat", "/dev/urandom", ready=False)
    with open("/dev/null", "wb") as nowhere:
        process = start("xz", "-1", f"-T{workers}", stdin=noise.stdout, stdout=nowhere, ready=False)
    wait_until(lambda: "liblzma" in str(sample(process, n=2, duration="20ms")["findings"]))
    result = sample(process, n=100, duration="500ms")
    check_complete(result)
    assert "liblzma" in result["findings"][0]["module"]
    assert (result["findings"][0]["speedup"] is None) == (workers > 1)


@judges_shares
def test_busy_redis(start, tmp_path):
    socket = tmp_path / "s"
    server = start("redis-server", "--port", 0, "--unixsocket", socket, "--save", "",
                   cwd=tmp_path, ready=False)
    wait_until(socket.exists)
    subprocess.run(["redis-cli", "-s", socket, "mset", *map(str, range(40000))], check=True,
                   stdout=subprocess.DEVNULL)
    start("redis-cli", "-s", socket, "-r", -1, "keys", "*none*", ready=False,
          stdout=subprocess.DEVNULL)
    result = sample(server, n=100, duration="500ms")
    check_complete(result)
    first = result["findings"][0]
    assert "keysCommand" in [step["function"] for step in [first, *first["chain"]]]
    assert "idle" in {t["state"] for t in threads(result) if t["name"].startswith("bio_")}
    assert not any(f["function"].startswith(("bioProcess", "aeMain")) for f in result["findings"])
