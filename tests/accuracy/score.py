"""Judges saved recordings, and prints the table."""

import json
import sys
from pathlib import PurePath
from typing import NamedTuple, Optional

from cases import PAUSESAMPLE, Case, json_report, output_of
from names import TEMPLATE, components, is_one_of, names_one_of, without


class Verdict(NamedTuple):
    hit: bool
    shown: str


class Score(NamedTuple):
    case: Case
    maintainer: dict  # A Verdict for each recording.
    user: dict
    peer: Optional[Verdict]


def first_paragraph(report):
    """That of finding 1. The table above it has a row "1.", but starts with its heading."""
    return next((text for text in report.split("\n\n") if text.startswith("1. ")), "")


def as_maintainer(case, recording):
    findings = json_report(recording, "--mine", case.mine)["findings"]
    if not findings:
        return Verdict(False, "no finding")
    first = findings[0]
    place = f" ({PurePath(first['file']).name}:{first['line']})" if first["file"] else ""
    return Verdict(is_one_of(first["function"], case.functions), f"{first['function']}{place}")


def as_user(case, recording):
    paragraph = first_paragraph(output_of(PAUSESAMPLE, "report", recording))
    return Verdict(names_one_of(paragraph, case.functions),
                   paragraph.partition("\n")[0].removeprefix("1. ") or "no finding")


def judge_peer(case, entry):
    labels = case.functions
    if entry["file"]:  # py-spy prints no class, so the file must agree instead.
        same_file = PurePath(entry["file"]).name == PurePath(case.file_fixed).name
        labels = [components(label)[-1] for label in labels if same_file]
    name = entry["function"] or "nothing"
    return Verdict(is_one_of(entry["function"], labels), without(TEMPLATE, name))


def score_case(case):
    recordings = case.recordings()
    if not recordings:
        sys.exit(f"{case.name} has no recordings in {case.results}; record it first.")
    has_peer = case.peer_result.exists()
    return Score(case, {path: as_maintainer(case, path) for path in recordings},
                 {path: as_user(case, path) for path in recordings},
                 judge_peer(case, json.loads(case.peer_result.read_text())) if has_peer else None)


def tally(verdicts):
    hits = [verdict.hit for verdict in verdicts]
    return f"{sum(hits)} of {len(hits)}"


def print_row(*cells):
    print("|", " | ".join(cells), "|")


def peer_cell(score):
    if not score.peer:
        return f"{score.case.peer} gave no result"
    return f"{'yes' if score.peer.hit else 'no'}: {score.case.peer}, `{score.peer.shown}`"


def print_table(scores):
    print_row("Case", "As the maintainer", "As a user", "Peer's top entry")
    print("|---|---|---|---|")
    for score in scores:
        print_row(score.case.name, tally(score.maintainer.values()), tally(score.user.values()),
                  peer_cell(score))
    peers = sorted({score.case.peer for score in scores if score.peer})
    print_row("**All**",
              tally(verdict for score in scores for verdict in score.maintainer.values()),
              tally(verdict for score in scores for verdict in score.user.values()),
              ", ".join(f"{peer} {tally(s.peer for s in scores if s.peer and s.case.peer == peer)}"
                        for peer in peers))


def print_misses(score):
    misses = [f"- {role}, {recording}: {verdict.shown}"
              for role, verdicts in (("maintainer", score.maintainer), ("user", score.user))
              for recording, verdict in verdicts.items() if not verdict.hit]
    if misses:
        case = score.case
        print(f"\n{case.name} (--mine {case.mine}) wants {', '.join(case.functions)}:",
              *misses, sep="\n")
