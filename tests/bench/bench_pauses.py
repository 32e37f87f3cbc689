"""What a pause costs the target, and a run costs the user."""

import json
import os
import subprocess
import time
from statistics import median

from tools import PAUSESAMPLE, build, measure, running

DEPTH = 30
ROUNDS = 5
STOP_ROUNDS = 9


def stallmeter(idle=0, depth=DEPTH):
    return running(build("stallmeter"), idle, depth)


def stops(target):
    """The stops that the target felt, in microseconds. This ends it."""
    target.terminate()
    return [float(line) for line in target.stdout]


def stops_under(tool, idle=0, runs=1):
    with stallmeter(idle) as target:
        for _ in range(runs):
            measure(*tool(target.pid))
        return stops(target)


def floor(pid):
    return [build("floor"), pid, 20, 50000]


def ours(pid):
    return [PAUSESAMPLE, "-n", 20, "-d", 1, "-p", pid]


def eu_stack(pid):
    return ["eu-stack", "-i", "-s", "-p", pid]


def gdb(pid):
    return ["gdb", "-nx", "-batch", "-ex", "thread apply all bt", "-p", pid]


def bench_stop(table):
    """Median stop of the working thread, 30 calls deep, as it measures it"""
    cases = {"floor": (floor, 64), 64: (ours, 64), 0: (ours, 0), 1000: (ours, 1000)}
    # In turns, so that a change in the machine hits all alike.
    rounds = [{name: median(stops_under(*case)) for name, case in cases.items()}
              for _ in range(STOP_ROUNDS)]
    us = {name: median(each[name] for each in rounds) for name in cases}
    us["eu-stack"] = median(stops_under(eu_stack, runs=15))
    us["gdb"] = median(sum(stops_under(gdb)) for _ in range(3))
    for name, value in us.items():
        table.figure(name if isinstance(name, str) else f"pausesample, {name} idle", value, "us")
    ratios = sorted(each[64] / each["floor"] for each in rounds)
    table.target(f"64 idle / floor ({STOP_ROUNDS} runs: {ratios[0]:.2f} to {ratios[-1]:.2f})",
                 median(ratios), "x", 1.3)
    table.target("pausesample / eu-stack", us[0] / us["eu-stack"], "x", 1 / 3)
    for idle in (64, 1000):
        table.target(f"{idle} idle / none (a tenth is noise)", us[idle] / us[0], "x", 1.1)


def bench_second_look(table):
    """What the second look adds to -n 10 -d 600ms, on a nest of eight loops"""
    def cost(*flags):
        with running(build("hitmeter")) as target:
            seconds, _ = measure(PAUSESAMPLE, "-n", 10, "-d", "600ms", "-p", target.pid, *flags)
            return float(target.stdout.readline()), seconds

    rounds = [(cost(), cost("--no-second-look")) for _ in range(STOP_ROUNDS)]
    lost, longer = (median(on[i] - off[i] for on, off in rounds) for i in (0, 1))
    table.target("time lost by the target, as it measures it / -d", 100 * lost / 0.6, "%", 1)
    table.target("a longer run / -d", 100 * longer / 0.6, "%", 20)


def bench_overload(table):
    """40 busy threads on two cores"""
    two = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    modes = {"default": [PAUSESAMPLE], "--no-stop": [PAUSESAMPLE, "--no-stop"],
             "perf refused": [build("deny"), "perf", PAUSESAMPLE]}
    with running(*two, build("crowd"), 40) as target:
        for name, command in modes.items():
            seconds = median(measure(*two, *command, "-n", 10, "-d", "500ms", "-p", target.pid)[0]
                             for _ in range(3))
            table.target(f"-n 10 -d 500ms, {name}: whole run / -d", seconds / 0.5, "x", 2)
    launched = subprocess.run([*two, PAUSESAMPLE, "-n2000", "-fjson", "--",
                               build("many_busy_threads", "cpp", "-O1"), "40"], capture_output=True)
    pauses = json.loads(launched.stderr)["pauses"]
    parsing = sum(any(frame["function"] == "parse" for thread in pause["threads"]
                      for frame in thread["frames"]) for pause in pauses)
    table.target("a command with two phases, -n 2000: pauses kept", len(pauses), "", least=200)
    table.target("its first third: error of its share", abs(100 * parsing / len(pauses) - 33.3),
                 "%", 5)


def bench_thousand_threads(table):
    """Whole run on 1,000 threads"""
    with stallmeter(1000) as target:
        peer, _ = measure(*eu_stack(target.pid))
        seconds, megabytes = measure(PAUSESAMPLE, "-n", 10, "-d", "500ms", "-p", target.pid)
    table.figure("eu-stack -i -s, one pause", peer, "s")
    table.figure("pausesample -n 10 -d 500ms", seconds, "s")
    table.target("pausesample / eu-stack", seconds / peer, "x", 1)
    table.target("memory, counting both processes at the larger's peak", 2 * megabytes, "MB", 150)


def bench_report_delay(table):
    """From the last pause to the report; one pause, so that all debug info is still to be read"""
    with running(build("demo")) as target:
        seconds = [measure(PAUSESAMPLE, "-n", 3, "-d", "1ms", "-p", target.pid)[0]
                   for _ in range(ROUNDS)]
    table.target("whole run, start-up included", median(seconds), "s", 0.2)


def cpu_seconds(pid):
    with open(f"/proc/{pid}/schedstat") as file:
        return int(file.read().split()[0]) / 1e9


def bench_rate(table):
    """1,000 pauses a second of one thread, for 3 seconds"""
    count = 3000
    with stallmeter() as target:
        began, ran = time.monotonic(), cpu_seconds(target.pid)
        sampler = subprocess.Popen(
            [PAUSESAMPLE, "-n", str(count), "-d", "3", "-f", "json", "-p", str(target.pid)],
            stdout=subprocess.PIPE)
        time.sleep(3)
        off_cpu = 1 - (cpu_seconds(target.pid) - ran) / (time.monotonic() - began)
        result = json.load(sampler.stdout)
        sampler.wait()
        felt = sum(stops(target))
    late = sum(pause["time"] > (i + 2) / 1000 for i, pause in enumerate(result["pauses"]))
    told = sum(pause["threads"][0]["stopped_us"] for pause in result["pauses"])
    table.target("pauses over 1 ms past their slice", 100 * late / count, "%", 2)
    table.target("target's time lost, stopped or off its CPU",
                 100 * max(off_cpu, felt / 3e6), "%", 15)
    table.figure("time stopped: reported / felt by the target", told / felt, "x")


def bench_scaling(table):
    """Ten times the work, flat out"""
    def cost(pauses, idle, depth):
        with stallmeter(idle, depth) as target:
            return measure(PAUSESAMPLE, "-n", pauses, "-d", "1ms", "-p", target.pid)

    for name, small, large in (("pauses, 2,000 to 20,000", (2000, 0, 30), (20000, 0, 30)),
                               ("threads, 100 to 1,000", (100, 100, 30), (100, 1000, 30)),
                               ("depth, 1,000 to 10,000", (100, 0, 1000), (100, 0, 10000))):
        (seconds, megabytes), (more_seconds, more_megabytes) = cost(*small), cost(*large)
        table.target(f"{name}: time", more_seconds / seconds, "x", 11)
        table.target(f"{name}: memory", more_megabytes / megabytes, "x", 11)
