"""Shows the changes to the first file of a large repository."""
import time

import repository
from repository import git

SIZE = 30000
repository.create()
blob = git("hash-object", "-w", "--stdin", feed="Hello.\n")
paths = [".ci/owners", *(f"src/part{i // 100}/file{i}.c" for i in range(SIZE))]
git("update-index", "--index-info", feed="".join(f"100644 {blob}\t{path}\n" for path in paths))
git("commit", "-q", "-m", "Add the sources")


def work():
    git("diff", "HEAD", "--", paths[0])


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
