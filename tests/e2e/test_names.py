"""--name. Each test's names are its own, so that no stranger's process can match."""

import json
import shutil
import subprocess
import uuid

import pytest

from harness import PAUSESAMPLE, run, threads

WAITS = "import time; print('ready', flush=True); time.sleep(600)\n"


@pytest.fixture
def name():
    return "x" + uuid.uuid4().hex[:9]


@pytest.fixture
def start_as(build, start, tmp_path):
    def start_copy(file, *args):
        return start(shutil.copy(build("phases.c", "-O0", "-g"), tmp_path / file), *args)

    return start_copy


def sampled(pattern, *args, **options):
    result = run("-n", 1, "-d", "10ms", "-f", "json", "--name", pattern, *args, **options)
    return {thread["pid"] for thread in threads(json.loads(result.stdout))}


def test_a_part_or_a_regular_expression_matches_as_for_pgrep(name, start_as, start, tmp_path):
    target = start_as(f"{name}-db")
    start("sh", "-c", "echo ready; read line", f"{name}-db", stdin=subprocess.PIPE)
    for pattern in f"{name}-db", name[1:], f"^{name}-(db|web)$":
        assert subprocess.check_output(["pgrep", pattern], text=True) == f"{target.pid}\n"
        assert sampled(pattern) == {target.pid}
    assert sampled(str(tmp_path / name)) == {target.pid}


def test_a_long_name_is_told_from_one_that_the_kernel_cuts_to_the_same(name, start_as):
    reader, _ = (start_as(f"{name}-service-{job}") for job in ("reader", "writer"))
    assert sampled(f"{name}-service-reader") == {reader.pid}


@pytest.mark.parametrize("options", [[], ["-u", "-X", "dev", "-Wignore"]])
def test_a_script_is_found_and_a_pager_that_shows_it_is_not(name, options, start, tmp_path):
    script = tmp_path / f"{name}_with_a_long_name.py"
    script.write_text(WAITS)
    target = start("/usr/bin/python3", *options, script, "--port", 80)
    start("tail", "-f", script, "python", script.name, ready=False, stderr=subprocess.DEVNULL)
    start("/usr/bin/python3", "-c", WAITS, "python", script.name)
    for pattern in (name, script.name, f"python {script.name}", f"python3 {script.name}",
                    f"{script.name} --port 80"):
        assert sampled(pattern) == {target.pid}, pattern


def test_a_module_and_other_interpreters_scripts_are_found(name, start, tmp_path):
    (tmp_path / f"{name}_module.py").write_text(WAITS)
    (tmp_path / f"{name}.sh").write_text("echo ready; read line")
    module = start("/usr/bin/python3", "-m", f"{name}_module", cwd=tmp_path)
    shell = start("bash", "-e", tmp_path / f"{name}.sh", stdin=subprocess.PIPE)
    assert sampled(f"{name}_module") == {module.pid} and sampled(f"{name}.sh") == {shell.pid}


def test_several_matches_are_listed_and_need_all(name, start_as):
    pids = {start_as(name).pid, start_as(f"{name}2", "\x1b[2J").pid}
    refusal = run("--name", name, status=1)
    assert {int(line.split()[0]) for line in refusal.stderr.splitlines()[:-1]} == pids
    assert "--all" in refusal.stderr and r"\x1b[2J" in refusal.stderr and not refusal.stdout
    assert sampled(name, "--all") == pids


def test_long_commands_are_listed_with_the_ends_that_tell_them_apart(name, start_as):
    ports = {start_as(f"{name}{n}", "界" * 60, "--port", n).pid: n for n in (8001, 8002)}
    listed = run("--name", name, status=1, env={"COLUMNS": "60"}).stderr.splitlines()[:-1]
    assert {int(line.split()[0]): int(line.split()[-1]) for line in listed} == ports
    assert all("...界" in line and len(line) + line.count("界") <= 60 for line in listed)


def test_it_never_picks_itself_or_what_ran_it(name, start_as, tmp_path):
    shell = shutil.copy("/bin/sh", tmp_path / f"{name}-sh")
    itself = shutil.copy(PAUSESAMPLE, tmp_path / f"{name}-self")
    command = (shell, "-c", '"$0" "$@"; exit $?', itself)
    assert "no running process is named" in run("--name", name, command=command, status=1).stderr
    target = start_as(name)
    assert sampled(name, command=command) == {target.pid}


@pytest.mark.parametrize("args, words", [
    (["--name", "a("], "regular expression"),
    (["--name", ""], "takes a name"),
    (["--name", "a", "--name", "b"], "'a|b'"),
    (["--name", "a", "-p", 1], "cannot go together"),
    (["--name", "a", "--", "true"], "cannot go together"),
    (["--all", "-p", 1], "--name"),
    (["report", "--name", "a", "file"], "is for sampling"),
])
def test_bad_usage(args, words):
    assert words in run(*args, status=2).stderr
