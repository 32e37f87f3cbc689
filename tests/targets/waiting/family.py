"""family.py MODE [FILE]: programs that wait for other processes."""
import concurrent.futures
import fcntl
import multiprocessing
import subprocess
import sys
import threading
import time
from subprocess import PIPE


def ready():
    print("ready", flush=True)


def unread():
    child = subprocess.Popen(["sh", "-c", "seq 1000000; true"], stdout=PIPE)
    ready()
    child.wait()  # UNREAD


def wrong_pipe():
    child = subprocess.Popen(["sh", "-c", "exec seq 1000000 3>&1 >&2"], stdout=PIPE, stderr=PIPE)
    ready()
    child.stdout.read()  # WRONG_PIPE


def unclosed():
    child = subprocess.Popen(["cat"], stdin=PIPE)
    ready()
    child.wait()  # UNCLOSED


def slow_reader():
    child = subprocess.Popen(["seq", "1000000"], stdout=PIPE)
    threading.Thread(target=lambda: time.sleep(1000) or child.stdout.read()).start()
    ready()
    child.wait()


def busy():
    children = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2)]
    ready()
    children[0].wait()


def output():
    child = subprocess.Popen(["sleep", "1000"], stdout=PIPE, stderr=PIPE)
    ready()
    child.communicate()  # OUTPUT


def flock():
    with open(sys.argv[2], "a") as file:
        ready()
        fcntl.flock(file, fcntl.LOCK_EX)  # FLOCK


def lockf():
    with open(sys.argv[2], "a") as file:
        ready()
        fcntl.lockf(file, fcntl.LOCK_EX)  # LOCKF


def pickles(pool):
    rows = [{"id": i, "name": str(i)} for i in range(40000)]
    list(pool.map(len, [""]))
    ready()
    while True:
        list(pool.map(len, [rows] * 4))  # PICKLES


def pool():
    pickles(multiprocessing.get_context("fork").Pool(2))


def executor():
    pickles(concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context("spawn")))


if __name__ == "__main__":
    globals()[sys.argv[1]]()
