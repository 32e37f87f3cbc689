"""Programs that nobody here wrote, beside their runtimes' own answers. With -s it prints the
agreement that docs/support.md gives."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness import judges_shares, run, threads
from runtimes import each_go, each_java, each_node, go_build, places


def launch(tmp_path, *command, n=150):
    run("-n", n, "-f", "json", "-o", tmp_path / "out", "--", *command, status=None, cwd=tmp_path)
    return json.loads((tmp_path / "out").read_text())


def calls_in(stacks):
    """Each caller and callee, as often as they were seen."""
    return [pair for stack in stacks for pair in zip(stack[1:], stack)]


def check(title, stacks, agreeing, least):
    whole = sum(thread["complete"] for thread in stacks)
    print(f"\n{title}: {whole} of {len(stacks)} stacks whole, {sum(agreeing)} of {len(agreeing)}")
    assert len(stacks) > 20 and whole > 0.8 * len(stacks) and sum(agreeing) > least * len(agreeing)


def busy_in(result, language):
    return [thread for thread in threads(result) if thread["state"] == "running" and
            any(frame["language"] == language and frame["line"] for frame in thread["frames"])]


@each_go
@judges_shares
def test_gofmt_beside_pprof(go, built, tmp_path):
    root = subprocess.check_output([go, "env", "GOROOT"], text=True).strip()
    gofmt = go_build(built, go, "cmd/gofmt", "-ldflags=-s -w")
    result = launch(tmp_path, gofmt, "-cpuprofile", "profile", "-l",
                    *(f"{root}/src/{folder}/" for folder in ("net", "runtime", "syscall")))
    traces = subprocess.check_output(["go", "tool", "pprof", "-traces", "profile"], cwd=tmp_path,
                                     text=True)
    theirs = set(calls_in(re.findall(r"^.{13}(\S+)", trace, re.M)
                          for trace in re.split(r"-{11}\+-+", traces)[1:]))
    stacks = [thread for thread in busy_in(result, "go")
              if any(name.startswith("go/") for name, _ in places(thread, "go"))]
    ours = calls_in([name for name, _ in places(thread, "go")] for thread in stacks)
    check(f"gofmt, {go}", stacks, [pair in theirs for pair in ours
                                   if all(name.startswith("go/") for name in pair)], 0.8)


@each_node
@judges_shares
def test_tsc_beside_cpu_prof(node, tmp_path):
    (tmp_path / "a.ts").write_text("export const a: number = 1;")
    result = launch(tmp_path, node, "--cpu-prof", "--cpu-prof-interval=200", "--cpu-prof-name=p",
                    os.path.realpath(shutil.which("tsc")), "--noEmit", "--lib", "es2020,dom",
                    "a.ts")
    nodes = {node["id"]: node for node in json.loads((tmp_path / "p").read_text())["nodes"]}

    def name(text):
        return re.split(r"[. ]", text)[-1].replace("(anonymous)", "").replace("level)", "")

    theirs = {(name(node["callFrame"]["functionName"]),
               name(nodes[child]["callFrame"]["functionName"]))
              for node in nodes.values() for child in node.get("children", [])}
    stacks = busy_in(result, "javascript")
    ours = calls_in([frame for frame in thread["frames"] if frame["language"] == "javascript"]
                    for thread in stacks)
    check(f"tsc, {node}", stacks,
          [(name(caller["function"]), name(callee["function"])) in theirs
           for caller, callee in ours
           if all((frame["file"] or "").endswith("tsc.js") and frame["line"]
                  for frame in (caller, callee))], 0.9)


@each_java
@judges_shares
def test_javac_beside_its_line_tables(java, tmp_path):
    """jstack sees other moments, so each line is checked against its method in javap."""
    methods = "".join(f"int m{i}(java.util.List<String> all) {{ return all.stream()"
                      f".map(s -> s + {i}).mapToInt(String::length).sum(); }}\n"
                      for i in range(500))
    (tmp_path / "A.java").write_text(f"class A {{ {methods} }}")
    result = launch(tmp_path, Path(java).with_name("javac"), "A.java")
    assert "the JIT compiler" in [found["function"] for found in result["findings"][1:]]
    stacks = busy_in(result, "java")
    ours = [place for thread in stacks for place in places(thread, "java")
            if place[1] and place[0].startswith("com.sun.tools.") and "<" not in place[0]]
    classes = {function.rpartition(".")[0] for function, _ in ours}
    listing = subprocess.check_output([Path(java).with_name("javap"), "-p", "-c", "-l", *classes],
                                      text=True)
    theirs, owner, method = set(), None, None
    for text in listing.splitlines():
        if found := re.match(r"\S.*?(?:class|interface) ([\w.$]+)|(?:class|interface) ([\w.$]+)",
                             text):
            owner = found[1] or found[2]
        elif found := re.match(r"  \S.*?([\w$]+)\(|  ([\w$]+)\(", text):
            method = found[1] or found[2]
        elif found := re.match(r" +line (\d+):", text):
            theirs.add((f"{owner}.{method}", int(found[1])))
    check(f"javac, {java}", stacks, [place in theirs for place in ours], 0.99)
