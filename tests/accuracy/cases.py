"""A set of labelled speed bugs, and where their recordings are kept."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAUSESAMPLE = os.environ.get("PAUSESAMPLE", str(ROOT / "build" / "pausesample"))


@dataclass(frozen=True)
class Case:
    name: str
    driver: Path
    packages: list
    file_fixed: str
    functions: list
    mine: str
    source_build: str
    children: bool
    results: Path

    @property
    def peer(self):
        return "py-spy" if self.file_fixed.endswith(".py") else "perf"

    @property
    def peer_result(self):
        return self.results / "peer.json"

    def recordings(self):
        return sorted(self.results.glob("*.rec"))


def load_cases(folder, results):
    keys = "name", "packages", "file_fixed", "functions", "mine", "source_build", "children"
    try:
        return [Case(**{key: entry[key] for key in keys}, driver=folder / entry["file"],
                     results=results / folder.name / entry["name"])
                for entry in json.loads((folder / "cases.json").read_text())]
    except KeyError as key:
        sys.exit(f"{folder}/cases.json: a case has no {key}")
    except (OSError, ValueError, TypeError) as error:
        sys.exit(f"{folder}/cases.json: {error}")


def output_of(*command):
    command = list(map(str, command))
    try:
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    return result.stdout


def json_report(recording, *options):
    return json.loads(output_of(PAUSESAMPLE, "report", recording, "--format", "json", *options))
