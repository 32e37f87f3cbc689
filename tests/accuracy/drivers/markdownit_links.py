"""Renders a change log that ends in a long block of link definitions."""
import time

import markdown_it

SIZE = 300
page = "See [1].\n\n" + "".join(f"[{i}]: https://example.invalid/pull/{i}\n" for i in range(SIZE))
renderer = markdown_it.MarkdownIt()


def work():
    return renderer.render(page)


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
