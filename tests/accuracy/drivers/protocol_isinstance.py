"""Picks out the objects that follow a protocol."""
import time
import typing

SIZE = 2000


@typing.runtime_checkable
class Stream(typing.Protocol):
    def read(self): ...
    def close(self): ...


class Pipe:
    def read(self): ...
    def close(self): ...


things = [Pipe() for _ in range(SIZE)]


def work():
    return [thing for thing in things if isinstance(thing, Stream)]


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
