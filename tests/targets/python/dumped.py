"""A thread that spins and one that waits for work. The argument says who dumps their stacks."""

import faulthandler
import os
import queue
import sys
import threading
import time


def wait_for_work():
    thread = threading.Thread(target=queue.Queue().get, name="pool", daemon=True)
    thread.start()
    while sys._current_frames()[thread.ident].f_code.co_name != "wait":
        time.sleep(0.001)


def spin(table, first):
    while True: first = first and first()  # spins  # noqa: E701


def begin():
    if sys.argv[1] == "timer":
        faulthandler.dump_traceback_later(0.01, repeat=True)
    elif sys.argv[1] == "call":
        for _ in range(3):
            faulthandler.dump_traceback()
        sys.exit()
    elif sys.argv[1] == "crash":
        faulthandler.enable()
        os.abort()
    print("ready", flush=True)


wait_for_work()
spin("orders", begin)
