"""Speed and memory beside peers, as ratios within one run. Needs a quiet machine.

    bench.py [NAME...]    run the benchmarks whose names contain a NAME; all by default
"""

import importlib
import sys
from pathlib import Path

from tools import Table


def main():
    table = Table()
    for path in sorted(Path(__file__).parent.glob("bench_*.py")):
        for name, function in vars(importlib.import_module(path.stem)).copy().items():
            if name.startswith("bench_") and any(word in name for word in sys.argv[1:] or [""]):
                print(f"\n{function.__doc__}", flush=True)
                function(table)
    print(f"\n{table.misses} of {table.targets} targets missed")
    return table.misses > 0


if __name__ == "__main__":
    sys.exit(main())
