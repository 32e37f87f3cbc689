"""Servers and clients that nobody here wrote: idle they have no finding, and held up the right one.

A server's timers may put a pause in its own housekeeping. That one line is on three of ten pauses
has a chance below 1e-6 while that work takes under a five-hundredth of the time."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (NOBODY, ROOT, TARGETS, children_of, judges_shares, marked_lines, needs_root,
                     sample, top_line, wait_until, wait_until_asleep)

pytestmark = judges_shares
WEB = "waiting/web.py"
SERVERS = {
    "gunicorn": "gunicorn -b fd://{fd} --timeout 0 web:wsgi",
    "gunicorn-threads": "gunicorn -b fd://{fd} --threads 3 web:wsgi",
    "uvicorn": "uvicorn --fd {fd} --loop asyncio --lifespan off web:asgi",
    "uvicorn-uvloop": "uvicorn --fd {fd} --loop uvloop --lifespan off web:asgi",
    "aiohttp": "web.py",
}


def installed(package, program):
    path = shutil.which(ROOT / "build" / "pythons" / package / "bin" / program)
    if not (path := path or shutil.which(program)):
        pytest.skip(f"no {program}; `make servers` gets it")
    return Path(path).resolve()


def is_idle(server):
    result = sample(server, "--children", duration="500ms")
    return [f for f in result["findings"] if f["seen"] > 2] == []


def request(address, path):
    client = socket.create_connection(address)
    client.sendall(f"GET {path} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
    return client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.parametrize("server, path", [
    (server, path) for server in SERVERS for path in ("slow", "peer", "blocks")
    if path != "blocks" or "gunicorn" not in server])
def test_python_web_servers(start, listener, slow_server, server, path):
    fd = listener.fileno()
    command = SERVERS[server].format(fd=fd).split()
    target = start("/usr/bin/python3", *["-m"] * (server != "aiohttp"), *command, ready=False,
                   cwd=TARGETS / "waiting", pass_fds=[fd], stderr=subprocess.DEVNULL,
                   env={"UPSTREAM": str(slow_server.port), "LISTENER": str(fd),
                        "PYTHONDONTWRITEBYTECODE": "1"})
    with socket.create_connection(listener.getsockname()) as first:
        first.sendall(b"nonsense\r\n\r\n")
        first.recv(1)
    wait_until_asleep(target)
    assert is_idle(target)
    with request(listener.getsockname(), f"/{path}"):
        wait_until_asleep(target)
        result = sample(target, "--children")
    mark = f"{'SYNC' if 'gunicorn' in server else 'ASYNC'}_{path.upper()}"
    assert [top_line(result)] == marked_lines(WEB, mark)
    if path == "peer":
        assert result["findings"][0]["peer"]["pid"] == slow_server.pid


def test_nginx_and_curl_before_a_slow_peer(start, slow_server, tmp_path):
    port = free_port()
    folders = "".join(f"{kind}_temp_path {tmp_path};"
                      for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "conf").write_text(f"""daemon off; user root; pid {tmp_path}/pid; events {{}}
        http {{ access_log off; {folders} server {{ listen 127.0.0.1:{port};
            location / {{ proxy_pass http://127.0.0.1:{slow_server.port}; }} }} }}""")
    nginx = start(installed("nginx", "nginx"), "-e", "stderr", "-c", tmp_path / "conf", ready=False)
    wait_until(lambda: accepts(port) and children_of(nginx.pid))
    wait_until_asleep(nginx)
    assert is_idle(nginx)
    curl = start("curl", "-s", "--noproxy", "*", f"http://127.0.0.1:{port}/", ready=False)
    for process in (curl, nginx, slow_server):
        wait_until_asleep(process)
    assert sample(nginx, "--children")["findings"][0]["peer"]["pid"] == slow_server.pid
    finding = sample(curl)["findings"][0]
    assert (finding["on"], finding["peer"]["name"]) == ([f"tcp 127.0.0.1:{port}"], "nginx")


def test_redis_with_a_blocked_client(start, tmp_path):
    port = free_port()
    redis = start("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", ready=False,
                  cwd=tmp_path, stdout=subprocess.DEVNULL)
    wait_until(lambda: accepts(port))
    client = start("redis-cli", "-h", "127.0.0.1", "-p", port, "blpop", "jobs", 0, ready=False)
    wait_until_asleep(client)
    assert is_idle(redis)
    assert sample(client)["findings"][0]["peer"]["pid"] == redis.pid


@needs_root
@pytest.mark.parametrize("over", ["tcp", "unix"])
def test_postgresql_with_a_query_behind_a_lock(start, over):
    programs, port = installed("postgresql", "postgres").parent, free_port()
    if subprocess.run([*NOBODY, "test", "-x", programs / "postgres"]).returncode:
        pytest.skip("an ordinary user cannot reach this folder")
    folder = Path(tempfile.mkdtemp())
    try:
        os.chown(folder, 65534, 65534)
        subprocess.run([*NOBODY, programs / "initdb", "-N", "-U", "me", "-A", "trust", folder],
                       check=True, stdout=subprocess.DEVNULL, cwd="/")
        server = start(*NOBODY, programs / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port,
                       "-k", folder, ready=False, stderr=subprocess.DEVNULL, cwd="/")
        psql = [programs / "psql", "-qAt", "-U", "me", "-p", str(port), "-d", "postgres",
                "-h", "127.0.0.1" if over == "tcp" else folder]

        def query(text):
            return subprocess.run([*psql, "-c", text], capture_output=True, text=True).stdout

        wait_until(lambda: query("select 1"))
        holder = start(*psql, stdin=subprocess.PIPE, ready=False)
        holder.stdin.write(b"select pg_advisory_lock(1);\n")
        wait_until(lambda: query("select pid from pg_locks where locktype = 'advisory'"))
        assert is_idle(server)
        waiter = start(*psql, "-c", "select pg_advisory_lock(1)", ready=False)
        backend = int(wait_until(lambda: query("select pid from pg_locks where not granted")))
        assert sample(waiter)["findings"][0]["peer"]["pid"] == backend
        finding = sample(server, "--children")["findings"][0]
        assert (finding["pid"], finding["activity"]) == (backend, "keeping a client waiting")
        server.terminate()
        holder.kill()
        waiter.kill()
        server.wait()
    finally:
        shutil.rmtree(folder)
