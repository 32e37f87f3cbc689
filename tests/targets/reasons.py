"""reasons.py MODE: one slow habit for each mode."""

import contextlib
import copy
import re
import socket
import struct
import sys
import threading
import time


def spin(rounds):
    while_left = rounds
    while while_left:
        while_left -= 1


def rows(rounds):
    while True:
        yield sum(range(rounds))


def size_of(items):
    return sum(range(10000 + len(items)))


def duplicate():
    settings = {str(i): [i] for i in range(200)}
    while True:
        copy.deepcopy(settings)


def compile_again():
    while True:
        re.purge()
        re.compile("^[a-z]+(-[0-9]{1,8})*$")


def wait():
    while True:
        time.sleep(0.001)


def again():
    while True:
        spin(5000)
        spin(5000)


def one_generator():
    source = rows(10000)
    while True:
        next(source)
        next(source)


def same_size():
    while True:
        size_of([1])
        size_of([2])


def share_a_lock():
    lock = threading.Lock()

    def keep():
        with lock:
            threading.Event().wait()

    threading.Thread(target=keep).start()
    while not lock.locked():
        pass
    with lock:  # WAITER
        pass


def ask():
    """A client with a timeout, of the server whose port is given."""
    client = socket.create_connection(("127.0.0.1", int(sys.argv[2])), timeout=float(sys.argv[3]))
    while True:
        try:
            client.recv(1)  # CLIENT
        except socket.timeout:
            pass


def ask_briefly():
    """One connection for each request, closed after 30 ms."""
    while True:
        with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 30000))
            with contextlib.suppress(OSError):
                client.recv(1)


def sleep_once_each():
    while True:
        handler = threading.Thread(target=time.sleep, args=[0.002])
        handler.start()
        handler.join()


def method_of_many():
    class Order:
        def total(self, rounds):
            return sum(range(rounds))

    while True:
        Order().total(100000)


def decorated():
    import pandas

    def join_all(frames):
        return pandas.concat(frames)

    frames = [pandas.DataFrame({"a": [1]})] * 500
    print("loaded", flush=True)
    while True:
        join_all(frames)


print("ready", flush=True)
globals()[sys.argv[1]]()
