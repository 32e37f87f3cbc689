"""Quotes the header's imports from a long module, as a linter does in its messages."""
import ast
import time

SIZE = 1000
source = "".join(f"import package{i}\n" for i in range(20))
source += "".join(f"\n\ndef step{i}(value):\n    return value + {i}\n" for i in range(SIZE))
imports = [node for node in ast.parse(source).body if isinstance(node, ast.Import)]


def work():
    return [ast.get_source_segment(source, node) for node in imports]


if __name__ == "__main__":
    print("ready", flush=True)
    stop = time.monotonic() + 60
    while time.monotonic() < stop:
        work()
