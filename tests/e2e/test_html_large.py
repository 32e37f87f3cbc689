"""The page on larger programs. What each test expects comes from the recording's JSON report."""

import itertools
import json
import re
from collections import Counter

import pytest

from harness import report, run
from pages import VIEWS, open_page, pauses_in, pick, rows, show, show_all, visit_every_view

SOURCE = "many_busy_threads.cpp"
each_recording = pytest.mark.parametrize("name", ["pandas", "three", "forty"])


@pytest.fixture(scope="module")
def recordings(build, tmp_path_factory):
    """The C++ program compiles regexes for two seconds, then queues for one lock for four."""
    folder, program = tmp_path_factory.mktemp("recordings"), build(SOURCE, "-O1", "-g")
    commands = {"pandas": ["-n", 200, "--", "/usr/bin/python3", "-c", "import pandas"],
                "three": ["-n", 200, "--", program, 3],
                "forty": ["-n", 1000, "--delay", "2.2s", "-d", "3s", "--", program, 40]}
    for name, command in commands.items():
        run("-s", folder / f"{name}.pause", *command)
    return {name: folder / f"{name}.pause" for name in commands}


def dump(tmp_path, *stacks):
    """A pause for each list of gdb's frames, innermost first."""
    path = tmp_path / "stacks.txt"
    path.write_text("\n".join(
        "".join(f"#{depth}  0x00005555{depth + 1:08x} in {frame}\n"
                for depth, frame in enumerate(stack)) for stack in stacks))
    return path


def seen(browser):
    return [int(count) for count in re.findall(r"(\d+) of", browser.texts("aside .seen")[0])]


def open_pause(browser):
    return int(browser.texts("aside .pause[open] > summary b")[0].split()[1])


def place(browser):
    return browser.evaluate("""[location.hash, document.querySelector('main').textContent,
        document.querySelector('aside').textContent, document.querySelector('#search')?.value]""")


@each_recording
@pytest.mark.parametrize("width", [1280, 390])
def test_every_view_leads_to_pauses(browser, recordings, name, width):
    browser.appearance(width=width)
    open_page(browser, recordings[name])
    assert visit_every_view(browser)[:len(VIEWS)] == VIEWS


def test_a_diff_of_two_folders_is_one_tower_and_its_cards_open_what_they_count(browser, tmp_path):
    """`load` is on every pause of both runs, but only the first spends its time in it."""
    for folder, own, inner in ("a", 0.5, 0), ("b", 0, 0.5):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "job.py").write_text(
            f"import time\ndef read():\n    time.sleep({inner})\n    return 0\n"
            f"def load():\n    time.sleep(read() + {own})\nload()\n")
        run("-n", 40, "-s", tmp_path / f"{folder}.pause", "--", "/usr/bin/python3",
            f"{folder}/job.py", cwd=tmp_path)
    recordings = [tmp_path / "a.pause", tmp_path / "b.pause"]
    run("diff", *recordings, "-o", tmp_path / "diff.html")
    changes = json.loads(run("diff", *recordings, "-f", "json").stdout)["changes"]
    browser.open(tmp_path / "diff.html")
    assert changes
    for index, change in enumerate(changes):
        browser.click(f"[data-query=change_{index}]")
        assert seen(browser) == [change["before"]["seen"], change["after"]["seen"]]
    browser.click("#tab-flame")
    browser.click("#unfolded")
    boxes = browser.texts(".flame .box")
    assert boxes.count("job.py") == boxes.count("load") == 1


def test_a_change_in_own_time_opens_only_those_pauses(browser, tmp_path):
    inner, outer = ["parse () at a.c:5", "main () at a.c:20"], ["main () at a.c:20"]
    for name, stacks in ("before", [inner] * 200), ("after", [inner] * 185 + [outer] * 15):
        dump(tmp_path, *stacks).rename(tmp_path / name)
    run("diff", tmp_path / "before", tmp_path / "after", "-o", tmp_path / "diff.html")
    browser.open(tmp_path / "diff.html")
    browser.click(".finding h2 button", "a.c:20")
    assert seen(browser) == [0, 15] and "own time" in browser.texts(".finding .tag")


def test_search_matches_what_is_shown_and_tells_of_hits_outside_the_zoom(browser, recordings):
    result = show(browser, recordings["three"])
    assert "tuple<void" in str(result["pauses"])
    browser.press("/", *"tuple<void")
    assert browser.texts("#matches")[0].startswith("Found in 0 of")
    open_page(browser, recordings["three"])
    browser.press("/", *" POST ")
    posting = pauses_in(result, "post")
    assert browser.texts("#matches")[0].startswith(f"Found in {posting} of")
    assert "outside" not in browser.texts("#matches")[0]
    browser.click(".flame .box", "parse")
    assert f"{posting} pauses lie outside the zoom" in browser.texts("#matches")[0]


def test_the_timeline_shows_the_share_that_waited_and_when(browser, recordings):
    result = show(browser, recordings["three"], place="#timeline")
    states = {(thread["tid"], number): thread["frames"] and thread["state"]
              for number, pause in enumerate(result["pauses"], 1) for thread in pause["threads"]}
    shares = set()
    share = "parseFloat(getComputedStyle(e, '::before').height) / e.offsetHeight"
    for title, hatched in browser.each(".cell", f"[e.title, {share}]"):
        tid, first, last = re.match(r"\S+ (\d+), pauses? (\d+)(?: to (\d+))?", title).groups()
        own = [states[int(tid), number] for number in range(int(first), int(last or first) + 1)
               if (int(tid), number) in states]
        assert hatched == pytest.approx(own.count("waiting") / len(own), abs=0.02)
        assert re.search(r"^[\d. to]+ s$", title, re.M)
        assert ("\nwaiting" in title) == ("waiting" in own)
        shares.add(round(hatched, 1))
    assert len(shares) > 1 and "futex on ledger_lock" in str(browser.each(".cell", "e.title"))
    assert {"0 s", "2 s", "4 s"} <= set(browser.texts(".axis span"))


def test_what_is_left_out_is_counted_and_can_be_opened(browser, tmp_path):
    calls = [["work () at a.c:3", f"main () at a.c:{line}"] for line in range(10, 17)]
    others = [[f"step{number} () at b.c:{number + 1}", "main () at a.c:20"]
              for number in range(600)]
    open_page(browser, dump(tmp_path, *calls, *others), place="#callers")
    assert len(browser.texts("#picker option")) == 602
    pick(browser, "work")
    browser.click(".pair .reveal", "3 more lines")
    assert browser.texts(".site .link") == [f"a.c:{line}" for line in range(10, 17)]
    browser.click("#tab-flame")
    assert "Too thin to draw: 600 calls" in browser.texts("main")[0]
    browser.click("#tab-graph")
    before = len(browser.texts(".vertex"))
    assert f"{before} of 602 functions" in browser.texts("main .hint")[0]
    browser.click("#more-boxes")
    assert len(browser.texts(".vertex")) > before


def test_source_has_the_counts_of_neighbouring_functions(browser, recordings):
    result = show(browser, recordings["three"], place="#source")
    pick(browser, "worker")
    shown = dict(browser.each(".source .row", "[+e.querySelector('.number').textContent, "
                              "+e.children[0].textContent]"))
    counts = Counter(place for pause in result["pauses"] for place in {
        (frame["line"], frame["function"]) for thread in pause["threads"]
        for frame in thread["frames"]
        if thread["state"] != "idle" and (frame["file"] or "").endswith(SOURCE)})
    most = {line: count for (line, _), count in reversed(counts.most_common())}
    assert shown == {line: counts[line, "worker"] or most.get(line, 0) for line in shown}
    assert "in post" in browser.texts(".source .tag")


def test_source_has_a_function_that_only_idle_threads_were_in(browser, build, start, tmp_path):
    report(start(build("phases.c", "-O0", "-g")), "-s", tmp_path / "idle.pause")
    open_page(browser, tmp_path / "idle.pause", place="#timeline")
    browser.click(".lane:last-child .cell:last-child")
    browser.click("aside .link", "rest")
    assert browser.texts("aside .seen")[0].startswith("Not counted: only in idle threads")
    browser.click("#tab-source")
    text = browser.texts("main")[0]
    assert "only in idle threads" in text and "pause();" in text and "debug info" not in text


def test_a_cell_of_a_strip_opens_its_own_pause(browser, tmp_path):
    slow, other = ["slow () at a.c:3", "main () at a.c:9"], ["fast () at a.c:6", "main () at a.c:8"]
    open_page(browser, dump(tmp_path, *[slow] * 30, other, *[slow] * 9))
    for number in 20, 31, 40:
        browser.click(f".strip [title='Pause {number}']")
        assert open_pause(browser) == number


def test_a_direct_call_is_counted_apart_and_a_routine_once(browser, tmp_path):
    libc, main = "from /usr/lib/libc.so.6", "main () at a.c:9"
    crowd = [[f"step{number} () at b.c:{number + 1}", main] for number in range(30)
             for _ in range(2 + number)]
    direct = [[f"{name} () {libc}", "copy () at a.c:3", main]
              for name in ("__memcpy_avx_unaligned", "__memcpy_evex") * 30]
    indirect = [[f"__memcpy_evex () {libc}", "copy () at a.c:3", f"rare{n} () at a.c:5", main]
                for n in range(9)]
    open_page(browser, dump(tmp_path, *crowd, *direct, *indirect), place="#graph")
    assert {"main → copy: 60 pauses", "main → copy: 9 pauses, through others"} <= set(
        browser.texts(".call title"))
    browser.click("#tab-bottom-up")
    assert rows(browser)["memcpy"] == (69, 69)


def test_a_share_near_the_whole_is_no_empty_range(browser, tmp_path):
    stacks = dump(tmp_path, *[["slow () at a.c:3", "main () at a.c:9"]] * 1000)
    open_page(browser, stacks)
    for text in browser.texts("main")[0], run("report", stacks).stdout:
        assert "over 99% of the time" in text and "100-100" not in text


@each_recording
@pytest.mark.parametrize("boxes", ["", 60])
def test_nothing_in_the_call_graph_overlaps_or_is_cut(browser, recordings, name, boxes):
    open_page(browser, recordings[name], place=f"#graph?boxes={boxes}")
    rectangle = "(r => [r.left, r.top, r.right, r.bottom])(e.getBoundingClientRect())"
    rectangles = browser.each(".vertex, .graph text", rectangle)
    assert len(rectangles) > 10
    for a, b in itertools.combinations(rectangles, 2):
        assert min(a[2], b[2]) <= max(a[0], b[0]) or min(a[3], b[3]) <= max(a[1], b[1])
    assert not any(browser.each(".vertex", "e.scrollWidth > e.clientWidth"))
    assert browser.evaluate("""(() => {
        const origin = document.querySelector('.graph svg').getBoundingClientRect(), crossed = [];
        const boxes = [...document.querySelectorAll('.vertex')].map(e => e.getBoundingClientRect());
        for (const edge of document.querySelectorAll('.edge')) {
          for (let at = 0, end = edge.getTotalLength(); at < end; at += 10) {
            const point = edge.getPointAtLength(at), x = point.x + origin.x, y = point.y + origin.y;
            if (boxes.some(r => r.left < x && x < r.right && r.top + 1 < y && y < r.bottom - 1))
              crossed.push(edge.parentNode.textContent);
          }
        }
        return crossed;
    })()""") == []


@each_recording
def test_the_hot_part_leaves_out_nothing_hotter_than_what_it_draws(browser, recordings, name):
    open_page(browser, recordings[name], place="#graph")
    show_all(browser, ".vertex .reveal")
    drawn = set(browser.texts(".vertex .link"))
    browser.click("#tab-bottom-up")
    show_all(browser)
    counts = {label: pauses for label, (pauses, _) in rows(browser).items()}
    assert min(counts[label] for label in drawn) >= max(
        [0] + [pauses for label, pauses in counts.items() if label not in drawn])


@pytest.mark.parametrize("place", ["#tree", "#tree?unfolded=1"])
def test_a_callee_stands_in_from_its_caller_and_no_name_is_cut(browser, recordings, place):
    browser.appearance(width=390)
    open_page(browser, recordings["three"], place=place)
    for _ in range(30):
        browser.each(".twisty[aria-expanded=false]", "e.click()")
    found = browser.each(".tree .name", """[+e.style.getPropertyValue('--depth'),
        e.lastChild.getBoundingClientRect().left, e.lastChild.scrollWidth - e.lastChild.clientWidth,
        e.getBoundingClientRect().right, e.textContent]""")
    lefts = sorted({depth: left for depth, left, *_ in found}.items())
    assert len(lefts) > (24 if "unfolded" in place else 3)
    assert all(outer[1] < inner[1] for outer, inner in zip(lefts, lefts[1:]))
    assert not [each for each in found if each[2] > 1 or each[3] > 390]


def test_library_frames_and_chains_start_folded(browser, recordings):
    open_page(browser, recordings["three"], place="#flame")
    depth = "new Set([...document.querySelectorAll('.box')].map(e => e.style.top)).size"
    folded = browser.evaluate(depth)
    browser.click(".box.fold")
    assert browser.evaluate(depth) > folded
    browser.click("#unfolded")
    assert browser.evaluate(depth) > 20 > 10 > folded
    browser.click("#unfolded")
    browser.click("#tab-bottom-up")
    show_all(browser)
    browser.click(".twisty[aria-label='Unfold std::__stable_sort']")
    below = browser.texts("div:has(> .row [aria-expanded=true]) > div .row")[0]
    assert re.match(r".*std::stable_sort.*post", below)


def test_the_panel_lists_pauses_groups_their_threads_and_jumps(browser, recordings):
    open_page(browser, recordings["forty"], place="#bottom-up")
    show_all(browser)
    browser.click("main .link", "worker")
    numbers = [int(text.split()[1]) for text in browser.texts("aside summary b")]
    assert 1 < len(numbers) <= 25 and numbers == sorted(set(numbers))
    browser.click("#jump")
    browser.press(*str(numbers[-1]), "Enter")
    assert open_pause(browser) == numbers[-1]
    assert f"earlier pauses ({len(numbers) - 1})" in browser.texts("aside .reveal")[0]
    show_all(browser, "aside .pause[open] > div > .more")
    groups = browser.texts("aside .pause[open] .threads > summary") or [
        browser.texts("aside .pause[open] > summary")[0].split(" · ")[1]]
    sizes = [int(re.match(r"(\d+) threads|", text)[1] or 1) for text in groups]
    listing = run("report", recordings["forty"], "--view", f"pause={numbers[-1]}").stdout
    assert sum(sizes) == len(re.findall(r"#\d+ +worker\(", listing)) > len(sizes)


@each_recording
def test_no_two_functions_or_files_read_alike(browser, recordings, name):
    open_page(browser, recordings[name], place="#bottom-up")
    show_all(browser)
    labels = browser.texts(".row .link")
    assert len(labels) == len(set(labels)) and not any(label.endswith("...") for label in labels)
    if name == "pandas":
        browser.click("#tab-imports")
        assert "pandas/__init__.py" in labels
        assert not re.search(r"(?<!/)__init__\.py", " ".join(browser.texts(".row .faint")))


def test_the_tree_map_opens_on_the_whole_program_and_leads_back_up(browser, recordings):
    open_page(browser, recordings["three"])
    browser.click(".finding h2 button")
    browser.click("#tab-map")
    whole = browser.texts(".map .box")
    assert whole[0].startswith("all") and any(text.startswith("post") for text in whole)
    browser.click(".map .box", "parse")
    assert not any(text.startswith("post") for text in browser.texts(".map .box"))
    browser.click("main nav button", "Whole program")
    assert browser.texts(".map .box") == whole


def test_imports_sort_by_their_own_time_and_sure_is_explained(browser, recordings):
    result = show(browser, recordings["pandas"])
    assert "by chance" in browser.texts(".confidences")[0]
    browser.click("#tab-imports")
    browser.click("#sort-self")
    show_all(browser)
    assert [own for _, own in rows(browser).values()] == sorted(
        (entry["self"] for entry in result["imports"]), reverse=True)


def test_the_place_survives_a_reload_a_copied_link_and_back(browser, recordings):
    open_page(browser, recordings["three"])
    steps = [lambda: browser.click(".strip button:nth-child(10)"),
             lambda: browser.click("#tab-flame"),
             lambda: browser.click(".flame .box", "post"),
             lambda: browser.press("/", *"sort"),
             lambda: (browser.click("#jump"), browser.press(*"150", "Enter")),
             lambda: browser.click("#tab-source"),
             lambda: pick(browser, "parse"),
             lambda: browser.click("#tab-callers")]
    places = [place(browser)]
    for step in steps:
        step()
        places.append(place(browser))
    assert len({each[0] for each in places}) == len(places)
    browser.reload()
    for expected in reversed(places[1:]):
        assert place(browser) == expected
        browser.travel(-1)
    assert place(browser) == places[0]
    for expected in places[3:6]:
        open_page(browser, recordings["three"], place=expected[0])
        assert place(browser) == expected


def test_back_and_a_reload_keep_the_scroll(browser, recordings):
    open_page(browser, recordings["pandas"], place="#bottom-up")
    scroll = "document.querySelector('main').scrollTop"
    browser.evaluate(f"{scroll} = 700")
    browser.press("1")
    assert browser.evaluate(scroll) == 0
    browser.travel(-1)
    assert browser.evaluate(scroll) == 700
    browser.reload()
    assert browser.evaluate(scroll) == 700


def test_escape_returns_the_focus(browser, recordings):
    open_page(browser, recordings["three"], place="#tree")
    focused = "document.activeElement.textContent"
    browser.click("main .link", "post")
    browser.press("p", "Tab", "Escape")
    assert browser.evaluate(focused) == "post" and not browser.texts("aside *")
    browser.press("/", "x", "Escape")
    assert browser.evaluate(focused) == "post"
    browser.click("#tab-flame")
    browser.click(".flame .box", "parse")
    browser.press("p", "Escape")
    assert browser.evaluate(focused) == "parse"


@pytest.mark.parametrize("address", [
    "#nowhere?chosen=nothing", "#flame?zoom=branch_-1_1_99999999_3&chosen=finding_99",
    "#map?map=branch_9999_x&chosen=cell_1_5_2&pause=0", "#source?fn=-3&chosen=line_%&pause=x",
    "#graph?boxes=-1&opened=%3C&chosen=pauses_7_3&pause=9", "#callers?fn=length&chosen=call_1_1_1"])
def test_an_address_from_another_report_does_no_harm(browser, recordings, address):
    open_page(browser, recordings["three"], place=address)
    assert browser.texts("main button[data-fn]")
