"""The course's staircase."""

import subprocess
import time
from pathlib import Path

from tools import PAUSESAMPLE

LESSONS = Path(PAUSESAMPLE).parent / "lessons"


def best_seconds(stage, runs):
    best = float("inf")
    for _ in range(runs):
        began = time.perf_counter()
        subprocess.run([stage / "importer", "scene.obj", "scene.mtl"], cwd=LESSONS, check=True,
                       stdout=subprocess.DEVNULL)
        best = min(best, time.perf_counter() - began)
    return best


def bench_staircase(table):
    """One import at each stage, as a whole process; the best of a few runs"""
    stages = sorted(LESSONS.glob("stage*"))
    seconds = [best_seconds(stage, 2 + number ** 2) for number, stage in enumerate(stages)]
    for stage, took in zip(stages, seconds):
        table.figure(stage.name, 1000 * took, "ms")
    table.target("first / last", seconds[0] / seconds[-1], "x", least=1000)
