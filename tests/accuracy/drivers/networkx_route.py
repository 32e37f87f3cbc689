"""Finds the way from one end of a long railway line to the other."""
import time

import networkx

SIZE = 4000
line = networkx.path_graph(SIZE)


def work():
    return networkx.dijkstra_path(line, 0, SIZE - 1)


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
