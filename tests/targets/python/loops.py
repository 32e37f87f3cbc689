"""loops.py MODE: threads that rest in loops whose counters they know, or that scan or take locks.

A resting thread passes `rest` the size and pass that are to be found for its loop."""

import collections
import queue
import re
import sys
import threading
import time

N = 700
NUMBERS = list(range(N))
TEXT = "x" * N
TABLE = dict.fromkeys(NUMBERS)
IN_ANY_RANGE = (N - 5, 0) if sys.version_info >= (3, 12) else (N, 5)
resting = threading.Semaphore(0)


def rest(size, count):
    resting.release()
    time.sleep(1000)


def go_through(kind, make, size, fifth):
    count = 0
    for _ in make():  # THROUGH
        count += 1
        if count == 5:
            rest(size, fifth)


def started():
    rest_of_them = iter(NUMBERS)
    next(rest_of_them)
    started.kept = rest_of_them
    return rest_of_them


ITERABLES = {
    "list": lambda: NUMBERS, "tuple": lambda: tuple(NUMBERS), "str": lambda: TEXT,
    "wide": lambda: "漢" * N, "bytes": TEXT.encode, "bytearray": lambda: bytearray(N),
    "dict": lambda: TABLE, "values": TABLE.values, "items": TABLE.items,
    "set": lambda: set(NUMBERS), "deque": lambda: collections.deque(NUMBERS),
    "reversed list": lambda: reversed(NUMBERS), "reversed str": lambda: reversed(TEXT),
    "reversed dict": lambda: reversed(TABLE), "enumerate": lambda: enumerate(NUMBERS, 9),
    "reversed deque": lambda: reversed(collections.deque(NUMBERS)),
    "zip": lambda: zip(TEXT * 2, NUMBERS), "map": lambda: map(str, NUMBERS),
    "filter": lambda: filter(None, TEXT), "nested": lambda: enumerate(zip(TABLE, TEXT)),
}
UNKNOWN = {"generator": lambda: (n for n in NUMBERS), "started": started,
           "half known": lambda: zip(NUMBERS, (n for n in range(9)))}


def in_range():
    for i in range(N):
        if i == 4:
            rest(N, 5)


def in_comprehension():
    return [i == 4 and rest(N, 5) for i in range(N)]


def in_generator():
    return any(i == 4 and rest(N, 5) for i in NUMBERS)


def in_handler():
    for i in NUMBERS:
        try:
            1 / (i - 4)
        except ZeroDivisionError:
            rest(N, 5)


def after_another():
    for _ in TEXT * 2:
        pass
    with open(__file__):
        for i in NUMBERS:
            if i == 4:
                rest(N, 5)


def twice():
    while True:  # FOREVER
        for _ in NUMBERS:  # OUTER
            for _ in "ab":
                for i in enumerate(NUMBERS):
                    rest(N, 1)  # LAST


def spawn(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def sizes():
    jobs = [(go_through, kind, make, N, 5) for kind, make in ITERABLES.items()]
    jobs += [(go_through, kind, make, 0, 0) for kind, make in UNKNOWN.items()]
    jobs += [(go_through, "ordered", lambda: collections.OrderedDict(TABLE), N, 0),
             (go_through, "range", lambda: range(3, N + 3), *IN_ANY_RANGE)]
    jobs += [(job,) for job in (in_range, in_comprehension, in_generator, in_handler, after_another,
                                twice)]
    for job in jobs:
        spawn(*job)
        resting.acquire()
    print("ready", flush=True)
    time.sleep(1000)


def traced():
    def trace(*_):
        return trace

    threading.settrace(trace)
    sizes()


def step(size, count):
    return count


def churn(size):
    """Short loops of all lengths, which leave freed iterators in the slots."""
    for count in range(1, size + 1):
        step(size, count)
    for count in list(range(1, size + 1)):
        step(size, count)
    for count, _ in enumerate("x" * size, 1):
        step(size, count)
        if count == 7:
            break


def busy():
    print("ready", flush=True)
    while True:
        for size in range(1, 30):
            churn(size)


def scan(kind, size, work):
    end = time.monotonic() + 0.003
    while time.monotonic() < end:
        work()


def scans():
    many = [0.5] * 100000
    text, words, pattern = "x" * 1000000, ["x"] * 100000, re.compile("x[yz]")
    print("ready", flush=True)
    while True:
        scan("in on a list", 100000, lambda: 1 in many)
        scan("min", 100000, lambda: min(many))
        scan("sorted", 100000, lambda: sorted(many, reverse=True))
        scan("list.count", 100000, lambda: many.count(1))
        scan("list()", 100000, lambda: list(many))
        scan("join", 100000, lambda: "".join(words))
        scan("slicing", 99000, lambda: many[1000:])
        scan("concatenation", 200000, lambda: many + words)
        scan("a regex search", 1000000, lambda: pattern.search(text))


def hold(name, lock):
    with lock:
        resting.release()
        threading.Event().wait()


def enter(name, lock):
    with lock:
        pass


def take(name, lock):
    lock.acquire()


def lend(name, lock):
    condition = threading.Condition(lock)
    with lock:
        resting.release()
        condition.wait()


def idle(name, wait):
    wait()


def locks():
    for name, lock in ("plain", threading.Lock()), ("recursive", threading.RLock()):
        spawn(hold, name, lock)
        resting.acquire()
        spawn(enter, name, lock)
        spawn(take, name, lock)
    lent = threading.Lock()
    spawn(lend, "lent", lent)
    resting.acquire()
    lent.acquire()
    spawn(enter, "lent", lent)
    for wait in (queue.Queue().get, threading.Event().wait, threading.current_thread().join,
                 threading.Semaphore(0).acquire):
        spawn(idle, "idle", wait)
    print("ready", flush=True)
    time.sleep(1000)


def cross(name, mine, other, both, timeout):
    with mine:
        both.wait()
        other.acquire(timeout=timeout)


def deadlocks():
    for name, timeout in ("for ever", -1), ("for a while", 1000):
        one, two, both = threading.Lock(), threading.RLock(), threading.Barrier(2)
        spawn(cross, name, one, two, both, -1)
        spawn(cross, name, two, one, both, timeout)
    print("ready", flush=True)
    time.sleep(1000)


globals()[sys.argv[1]]()
