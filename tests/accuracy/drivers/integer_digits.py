"""Writes out a large factorial."""
import math
import sys
import time

SIZE = 20000
sys.set_int_max_str_digits(0)
orders = math.factorial(SIZE)


def work():
    return str(orders)


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
