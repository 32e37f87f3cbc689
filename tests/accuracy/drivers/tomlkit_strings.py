"""Saves settings that hold long texts."""
import time

import tomlkit

SIZE = 100
settings = {f"notice{i}": "Parcels are kept for two weeks. " * 20 for i in range(SIZE)}


def work():
    return tomlkit.dumps(settings)


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
