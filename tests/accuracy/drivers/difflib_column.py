"""Compares two tables, of which the second has one more column."""
import difflib
import time

SIZE = 60
before = [f"{i:04},Turku,parcel,paid\n" for i in range(SIZE)]
after = [f"{i:04},Turku,parcel,paid,EUR\n" for i in range(SIZE)]


def work():
    return list(difflib.Differ().compare(before, after))


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
