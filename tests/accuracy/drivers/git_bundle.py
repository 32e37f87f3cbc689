"""Backs up a repository that has a tag for every build."""
import time

import repository

SIZE = 20000
repository.add_refs(repository.create(), "refs/tags/build-", SIZE)


def work():
    repository.git("bundle", "create", "-q", "backup.bundle", "--all")


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
