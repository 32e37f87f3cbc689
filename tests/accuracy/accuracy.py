"""Scores pausesample on real speed bugs. See docs/accuracy.md."""

import argparse
from pathlib import Path

from cases import ROOT, load_cases
from record import prepare, record_case
from score import print_misses, print_table, score_case


def folder(text):
    return Path(text).resolve()


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["record", "score"])
    parser.add_argument("sets", nargs="+", type=folder, help="folders that hold a cases.json")
    parser.add_argument("--builds", type=folder, default=ROOT / "build/accuracy/builds",
                        help="where Debian's sources are built, or were")
    parser.add_argument("--recordings", type=folder, default=ROOT / "build/accuracy/recordings")
    parser.add_argument("--only", action="append", metavar="CASE")
    parser.add_argument("--no-peers", action="store_true", help="keep the peers' last results")
    parser.add_argument("--verbose", action="store_true", help="list each miss")
    options = parser.parse_args()

    if len({path.name for path in options.sets}) < len(options.sets):
        parser.error("the sets' folders need different names")
    sets = {path.name: load_cases(path, options.recordings) for path in options.sets}
    if options.only:
        sets = {name: [case for case in cases if case.name in options.only]
                for name, cases in sets.items()}
        found = {case.name for cases in sets.values() for case in cases}
        if unknown := set(options.only) - found:
            parser.error(f"no such case: {', '.join(sorted(unknown))}")
    options.sets = {name: cases for name, cases in sets.items() if cases}
    return options


def record(options):
    cases = [case for cases in options.sets.values() for case in cases]
    prepare(cases, options.builds)
    for case in cases:
        record_case(case, options.builds, not options.no_peers)


def score(options):
    for name, cases in options.sets.items():
        scores = [score_case(case) for case in cases]
        print(f"### {name}\n")
        print_table(scores)
        if options.verbose:
            for case_score in scores:
                print_misses(case_score)
        print()


if __name__ == "__main__":
    options = parse_options()
    {"record": record, "score": score}[options.step](options)
