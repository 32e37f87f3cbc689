"""Every export, read by the tool that it is for, against the stacks of the JSON report."""

import base64
import html
import json
import os
import pty
import re
import subprocess
import xml.etree.ElementTree as ElementTree
from collections import Counter

import jsonschema
import pytest

from harness import ROOT, functions, marked_lines, run
from odd_run import ODD_FUNCTION, ODD_THREAD, PAUSES, SHOWN, record_odd_run, record_python_run

SPEEDSCOPE = ROOT / "build/speedscope/node_modules/speedscope/dist/release"
needs_speedscope = pytest.mark.skipif(not SPEEDSCOPE.exists(), reason="run `make speedscope`")
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return record_odd_run(tmp_path_factory.mktemp("odd"))


@pytest.fixture(scope="module", params=["odd", "python"])
def saved(request, tmp_path_factory):
    if request.param == "odd":
        return request.getfixturevalue("odd")
    return record_python_run(tmp_path_factory.mktemp("python"))


def tool(*command, quiet=True, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)
    assert result.returncode == 0 and not (quiet and result.stderr), result.stderr
    return result.stdout


def known(name):
    return None if name.startswith("(unknown code") else name


def stacks(saved):
    """Samples by their functions, outermost first."""
    return Counter(tuple(reversed(functions(thread))) for thread in saved.samples)


def test_folded(saved):
    found = Counter()
    for line in saved.export("out.folded").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        found[tuple(known(name.replace("\\x3b", ";")) for name in stack.split(";"))] += int(count)
    assert found == stacks(saved)


def test_svg_boxes_are_as_wide_as_their_samples_and_rest_on_their_callers(saved):
    root = ElementTree.parse(saved.export("out.svg")).getroot()
    assert {node.tag.removeprefix(SVG) for node in root.iter()} == {
        "svg", "style", "rect", "text", "g", "title"}
    total, boxes = len(saved.samples), []
    for group in root.iter(SVG + "g"):
        samples = int(re.search(r"pauses, (\d+) sample", group.find(SVG + "title").text)[1])
        x, y, width = (float(group.find(SVG + "rect").get(key)) for key in ("x", "y", "width"))
        assert width == pytest.approx(1180 * samples / total, abs=0.01)
        assert not boxes or any(below == y + 18 and left - 0.1 < x and x + width < right + 0.1
                                for below, left, right in boxes)
        boxes.append((y, x, x + width))
    assert boxes[0][1:] == (10, 1190) and len(boxes) > 5


def test_svg_keeps_odd_text(odd):
    tips = [title.text for title in ElementTree.parse(odd.export("out.svg")).iter(SVG + "title")]
    assert tips[0].startswith(f"all\n{PAUSES} of {PAUSES} pauses, {2 * PAUSES} samples")
    assert any(tip.startswith(ODD_FUNCTION + "\n") for tip in tips)
    assert any('text="</script>' in tip and "\\xff.c:1" in tip for tip in tips)


def draw(saved):
    graph = json.loads(tool("dot", "-Tjson", saved.export("out.dot")))
    texts = [[step["text"] for step in node["_ldraw_"] if step["op"] == "T"]
             for node in graph["objects"]]
    return texts, {(texts[edge["tail"]][0], texts[edge["head"]][0]): edge["label"].strip()
                   for edge in graph["edges"]}


def test_dot_counts_pauses(odd):
    nodes, edges = draw(odd)
    counts = {node[0]: node[-1] for node in nodes}
    assert counts["descend"] == counts[ODD_FUNCTION] == f"{PAUSES} pauses, 0 exclusive"
    assert counts["churn"] == f"{PAUSES} pauses, {PAUSES} exclusive"
    assert edges["descend", "descend"] == edges[ODD_FUNCTION, "in_odd_file"] == f"{PAUSES} pauses"
    assert ("spin", "descend") not in edges


def test_dot_has_every_innermost_function(saved):
    exclusive = sum(int(re.search(r"(\d+) exclusive", node[-1])[1]) for node in draw(saved)[0])
    assert exclusive == sum(len({t["frames"][0]["function"] for t in pause["threads"]
                                 if t in saved.samples}) for pause in saved.json["pauses"])


@needs_speedscope
def test_speedscope_fits_its_schema(saved):
    file = json.loads(saved.export("out.speedscope.json").read_text())
    jsonschema.validate(file, json.loads((SPEEDSCOPE / "file-format-schema.json").read_text()))
    names = [known(frame["name"]) for frame in file["shared"]["frames"]]
    assert stacks(saved) == Counter(tuple(names[index] for index in stack)
                                    for thread in file["profiles"] for stack in thread["samples"])
    assert len(file["profiles"]) == len({thread["tid"] for thread in saved.samples})
    for thread in file["profiles"]:
        assert sum(thread["weights"]) == pytest.approx(thread["endValue"])


@needs_speedscope
def test_speedscope_opens_it(odd, tmp_path):
    encoded = base64.b64encode(odd.report("-f", "speedscope", "--thread", "script").encode())
    loader = tmp_path / "profile.js"
    loader.write_text(f'speedscope.loadFileFromBase64("odd.json", "{encoded.decode()}")')
    page = tool("chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/browser",
                "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                "--use-angle=swiftshader", "--enable-unsafe-swiftshader",
                "--allow-file-access-from-files", "--virtual-time-budget=10000", "--dump-dom",
                f"file://{SPEEDSCOPE}/index.html#localProfilePath={loader}&view=sandwich",
                quiet=False)
    text = html.unescape(re.sub(r"<[^>]*>", "", page))
    assert ODD_THREAD in text and ODD_FUNCTION in text
    whole = r"\((?:100|>99)%\)"  # its sums of floats can fall just short
    total, unit = re.search(rf"([\d.]+)(m?s) {whole}[\d.]+m?s {whole}churn", text).groups()
    seconds = float(total) / (1000 if unit == "ms" else 1)
    assert seconds == pytest.approx(odd.json["seconds"], rel=0.01)


def pprof(saved, *args):
    offline = {**os.environ, "GOPROXY": "off", "GOTOOLCHAIN": "local",
               "HOME": str(saved.path.parent)}
    return tool("go", "tool", "pprof", "-symbolize=none", *args, saved.export("out.pb.gz"),
                env=offline)


def test_pprof_has_every_stack(saved):
    found = Counter()
    for trace in re.split(r"-+\+-+\n", pprof(saved, "-traces", "-sample_index=samples"))[1:-1]:
        count, names = re.search(r"^ +(\d+)   (.*)", trace, re.M | re.S).groups()
        found[tuple(known(name.strip().removesuffix(" (inline)"))
                    for name in reversed(names.splitlines()))] += int(count)
    assert found == stacks(saved)


def test_pprof_has_labels_inlines_lines_and_wall_time(odd):
    raw = pprof(odd, "-raw")
    assert f"thread:[{ODD_THREAD}]" in raw and "process:[views]" in raw and SHOWN + ".c:3" in raw
    assert f"pid:[{odd.samples[0]['pid']}]" in raw and "wall/nanoseconds" in raw
    assert re.search(rf"churn .*\n +spin \S+views.c:{marked_lines('views.c', 'SPIN')[0]}[: ]", raw)
    wall = sum(map(int, re.findall(r"^ +\d+ +(\d+): ", raw, re.M)))
    assert wall / 1e9 == pytest.approx(2 * odd.json["seconds"], rel=0.001)
    merged = pprof(odd, "-top", "-sample_index=samples", "-tagfocus=thread=script",
                   odd.export("again.pprof"))
    assert re.search(rf"accounting for {2 * PAUSES}, .* of {4 * PAUSES} total", merged)


def annotate(saved, *args):
    text = tool("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no", *args,
                saved.export("out.callgrind"), cwd="/")
    return [(name, int(count)) for count, name in re.findall(r"^ *(\d+) +(.*)", text, re.M)]


def test_callgrind_adds_up(saved):
    (title, total), *rows = annotate(saved)
    assert title == "PROGRAM TOTALS" and total == len(saved.samples)
    assert sum(count for _, count in rows) == total
    assert max(count for _, count in annotate(saved, "--inclusive=yes")) == total


def test_callgrind_counts_recursion_once(odd):
    rows = annotate(odd, "--inclusive=yes")
    for function, samples in [("views.c:descend", 2 * PAUSES), ("views.c:main", PAUSES),
                              (ODD_FUNCTION, PAUSES), (SHOWN + ".c:in_odd_file", PAUSES)]:
        assert {count for name, count in rows if function in name} == {samples}, rows


def test_binary_output_to_a_terminal_is_refused(odd):
    leader, terminal = pty.openpty()
    try:
        for where in ([], ["-o", os.ttyname(terminal)]):
            refused = run("report", odd.path, "-f", "pprof", *where, stdout=terminal, status=2)
            assert "-o FILE" in refused.stderr
    finally:
        os.close(leader)
        os.close(terminal)


def test_a_recording_always_gives_the_same_page(saved):
    assert len({run("report", saved.path, "-f", "html").stdout for _ in range(8)}) == 1
