"""Waits that end in another process: replies, pipes, file locks, children and pools."""

import fcntl
import json
import os
import socket

import pytest

from harness import (TARGETS, children_of, judges_shares, marked_lines, report, run, sample,
                     threads, top_line, wait_until_asleep, words_of)

CALLS = ["poll", "ppoll", "select", "epoll"]
FAMILY = "waiting/family.py"


@pytest.fixture
def client(build, start, slow_server, listener):
    program = build("waiting/client.c", "-g", "-w", "-D_GNU_SOURCE")
    with socket.create_connection(listener.getsockname()) as visitor:
        def start_as(call, role):
            if role == "proxy":
                visitor.send(b"?")
            target = start(program, call, role, slow_server.port, listener.fileno(),
                           pass_fds=[listener.fileno()] * (role != "asks"))
            wait_until_asleep(target)
            wait_until_asleep(slow_server)
            return target

        yield start_as


@pytest.fixture
def family(start):
    def start_as(*args):
        target = start("/usr/bin/python3", TARGETS / FAMILY, *args)
        wait_until_asleep(target)
        return target

    return start_as


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("role", ["asks", "proxy"])
def test_a_wait_for_a_reply_is_a_finding_that_names_the_peer(client, slow_server, call, role):
    result = sample(client(call, role))
    finding, = result["findings"]
    assert [finding["line"]] == marked_lines("waiting/client.c", call.upper())
    assert finding["seen"] == 10 and finding["activity"] == "waiting for the other end"
    assert finding["on"] == [f"tcp 127.0.0.1:{slow_server.port}"]
    assert (finding["peer"]["pid"], finding["peer"]["state"]) == (slow_server.pid, "waiting")
    assert {thread["wait"]["for"] for thread in threads(result)} == {"answer"}


@pytest.mark.parametrize("call", CALLS)
def test_a_server_with_silent_connections_on_both_sides_is_idle(client, call):
    result = sample(client(call, "server"))
    assert result["findings"] == []
    assert {(t["state"], t["wait"]["for"]) for t in threads(result)} == {("idle", "work")}


def test_the_verdict_survives_saving_and_no_args(client, slow_server, tmp_path):
    live = sample(client("epoll", "asks"), "-s", tmp_path / "run")
    assert json.loads(run("report", "-f", "json", tmp_path / "run").stdout) == live
    private = run("report", "--no-args", "-f", "json", tmp_path / "run").stdout
    assert top_line(json.loads(private)) == top_line(live) and "127.0.0.1" not in private
    for format in ("text", "html"):
        assert f"(pid {slow_server.pid})" in run("report", "-f", format, tmp_path / "run").stdout


def test_a_connection_that_was_never_accepted(build, start, listener):
    program = build("waiting/client.c", "-g", "-w", "-D_GNU_SOURCE")
    target = start(program, "poll", "asks", listener.getsockname()[1])
    wait_until_asleep(target)
    peer = sample(target)["findings"][0]["peer"]
    assert (peer["pid"], peer["state"]) == (os.getpid(), "not_accepting")


@pytest.mark.parametrize("args", [(), ("--children",)])
@pytest.mark.parametrize("mode, child, state", [
    ("unread", "seq", "cannot_write"), ("wrong_pipe", "seq", "cannot_write"),
    ("unclosed", "cat", "cannot_read")])
def test_a_parent_that_keeps_its_child_waiting_is_blamed(family, mode, child, state, args):
    finding, = sample(family(mode), *args)["findings"]
    assert [finding["line"]] == marked_lines(FAMILY, mode.upper())
    assert (finding["peer"]["name"], finding["peer"]["state"]) == (child, state)
    assert "each waits for the other" in finding["question"] and finding["speedup"] is None


def test_a_reader_that_is_only_slow_is_no_standoff(family):
    assert "each waits for the other" not in words_of(report(family("slow_reader")))


def test_waiting_for_a_childs_output(family):
    target = family("output")
    finding, = sample(target)["findings"]
    assert [finding["line"]] == marked_lines(FAMILY, "OUTPUT")
    assert [finding["peer"]["pid"]] == children_of(target.pid)


@pytest.mark.parametrize("mode", ["flock", "lockf"])
def test_a_file_lock_names_its_holder(family, tmp_path, mode):
    with open(tmp_path / "lock", "a") as file:
        getattr(fcntl, mode)(file, fcntl.LOCK_EX)
        finding, = sample(family(mode, file.name))["findings"]
    assert [finding["line"]] == marked_lines(FAMILY, mode.upper())
    assert (finding["activity"], finding["on"]) == ("waiting for a lock on a file", [file.name])
    assert finding["peer"]["pid"] == os.getpid()


def test_waiting_for_busy_children_gives_the_command(start):
    target = start("/usr/bin/python3", TARGETS / FAMILY, "busy")
    assert f"pausesample --children -p {target.pid}" in words_of(report(target))
    assert sample(target)["busy_children"]["most"] == 2
    assert sample(target, "--children")["busy_children"] is None


@judges_shares
@pytest.mark.parametrize("args", [(), ("--children",)])
@pytest.mark.parametrize("mode", ["pool", "executor"])
def test_a_pools_pickling_is_charged_to_the_line_that_gave_the_tasks(start, mode, args):
    """The line is on about 80% of pauses, and 90% of its samples pickle. That half of 60 do not
    has a chance below 1e-7."""
    target = start("/usr/bin/python3", TARGETS / FAMILY, mode)
    finding = sample(target, *args, n=60, duration="1500ms")["findings"][0]
    assert [finding["line"]] == marked_lines(FAMILY, "PICKLES")
    assert finding["activity"] == "pickling for another process"
