"""--save and `pausesample report`."""

import gzip
import json
import os
import resource
import shutil
import subprocess
import zlib

import pytest

from harness import (PAUSESAMPLE, ROOT, arguments, frames_of, has_helper, report, run, sample,
                     threads, wait_until)

KEPT = ROOT / "tests" / "recordings" / "version1.txt"
TEXT = KEPT.read_bytes()
KEPT_2 = KEPT.with_name("version2.txt")  # made by make_version2.py


def sealed(text):
    """The same lines with their checksums mended."""
    lines, crc = [], 0
    for line in text.splitlines(keepends=True):
        lines.append(b"check %08x\n" % crc if line.startswith(b"check") else line)
        crc = zlib.crc32(lines[-1], crc)
    return b"".join(lines)


def loaded(*args, **options):
    return json.loads(run("report", "-f", "json", *args, **options).stdout)


@pytest.fixture
def file_of(tmp_path):
    def write(data):
        (tmp_path / "given").write_bytes(data)
        return tmp_path / "given"
    return write


@pytest.fixture
def busy(build, start):
    return start(build("planted/strlen_loop.c", "-O0", "-g"))


@pytest.mark.parametrize("options", [
    [], ["-f", "json"], ["--view", "tree"], ["--view", "pauses"], ["--view", "pause=2"]])
def test_same_report_without_process_binary_or_source(start, tmp_path, options):
    folder, saved = tmp_path / "gone", tmp_path / "run.pause"
    folder.mkdir()
    source = shutil.copy(ROOT / "tests/targets/planted/lock_holder.c", folder)
    subprocess.run(["gcc", "-g", "-pthread", source, "-o", folder / "app"], check=True)
    process = start(folder / "app")
    live = report(process, "-s", saved, *options)
    process.kill()
    shutil.rmtree(folder)
    assert run("report", saved, *options).stdout == live
    with saved.open("rb") as stream:
        assert run(*options, "report", "-", stdin=stream).stdout == live
    assert saved.stat().st_mode & 0o777 == 0o600


def test_python_imports_survive(tmp_path):
    saved, live = tmp_path / "run.pause", tmp_path / "live.txt"
    run("-s", saved, "-o", live, "--view", "imports", "--", "/usr/bin/python3", "-c",
        "import asyncio, unittest, decimal")
    assert "asyncio" in live.read_text()
    assert run("report", "--view", "imports", saved).stdout == live.read_text()


def records_in(text):
    """Arguments go by name and lateness, since each format has its own way to hold a value."""
    records = [(kind, json.loads(rest)) for kind, _, rest in
               (line.partition(b" ") for line in text.splitlines()) if rest.startswith(b"{")]
    for _, fields in records:
        fields["args"] = [(arg["name"], arg.get("late")) for arg in fields.get("args", [])]
        if fields.get("language") in (1, 2):
            fields["language"] = ["python", "jit"][fields["language"] - 1]
    return records


def test_version_1_opens_whole(tmp_path):
    result = loaded(KEPT, "-s", tmp_path / "again")
    assert [len(pause["threads"]) for pause in result["pauses"]] == [2, 2, 1, 3]
    assert threads(result)[1]["wait"]["holder"] == 41
    assert arguments(frames_of(result, "store_record")[0]) == {"table": '"orders"', "flags": None}
    assert result["findings"][0]["source"] == "    fdatasync(fd);"
    assert result["notes"] == ["The command ran with a cold cache."]
    # It holds every field, so this shows that none is lost in reading or in writing.
    again = gzip.decompress((tmp_path / "again").read_bytes())
    written = records_in(again)
    for kind, fields in records_in(TEXT):
        assert any(kind == other and fields.items() <= more.items() for other, more in written)


def numbered(text, kind):
    return [None] + [json.loads(line.partition(b" ")[2]) for line in text.splitlines()
                     if line.startswith(kind + b" ")]


def machine_stacks(path):
    """For each thread, its machine frames, each with the functions that it accounts for."""
    text = path.read_bytes() if path == KEPT_2 else gzip.decompress(path.read_bytes())
    locations, frames, stacks, machine_frames, machines, samples = (
        numbered(text, kind) for kind in
        b"location frame stack machine_frame machine_stack thread".split())
    for thread in samples[1:]:
        names = [locations[frames[number]["location"]].get("function")
                 for number in stacks[thread["stack"]]["frames"]]
        stack, end = [], 0
        for frame in (machine_frames[n] for n in machines[thread["machine"]]["frames"]):
            start = end + frame.get("skipped", 0)
            end = start + frame.get("frame_count", 0)
            stack.append({**frame, "functions": names[start:end], "skips": names[
                start - frame.get("skipped", 0):start]})
        yield stack


def test_version_2_opens_whole(tmp_path):
    result = loaded(KEPT_2, "--native", "-s", tmp_path / "again")
    assert arguments(frames_of(result, "serve")[0]) == {
        "queue": '"orders"', "job": "&{id=7, weight=0.5}"}
    assert arguments(frames_of(result, "wait")[0]) == {"name": '"orders"', "rows": "list(len=3)"}
    assert [thread["wait"]["detail"] for thread in threads(result)] == (
        2 * ["for 900 ms"] + 2 * ["for at most 900 ms"])
    again = gzip.decompress((tmp_path / "again").read_bytes())
    for kind in b"location frame stack machine_frame machine_stack call process source".split():
        assert numbered(again, kind) == numbered(KEPT_2.read_bytes(), kind)


def test_version_2_keeps_its_loops_and_rates(tmp_path):
    kept = KEPT.with_name("version2_loops.txt")
    finding, = loaded(kept, "-s", tmp_path / "again")["findings"]
    assert [(loop["line"], loop["iterations"]) for loop in finding["loops"]] == [
        (7, 400000), (3, 3000)]
    again = gzip.decompress((tmp_path / "again").read_bytes())
    for kind in b"loop", b"rate":
        assert numbered(again, kind) == numbered(kept.read_bytes(), kind) != [None]


def test_machine_frames_survive_merging_without_values(tmp_path):
    result = loaded("--no-args", KEPT_2, KEPT_2, "-s", tmp_path / "bare")
    kept = list(machine_stacks(KEPT_2))
    assert list(machine_stacks(tmp_path / "bare")) == 2 * kept
    serve, = (frame for frame in kept[0] if frame["functions"] == ["rest", "serve"])
    assert (serve["module"], serve["build_id"]) == ("/opt/demo/serve", "0123456789abcdef")
    assert [name for frame in kept[-1] for name in frame["skips"]] == ["wait", "<module>"]
    assert {thread["wait"]["detail"] for thread in threads(result)} == {None}


def test_a_timing_of_a_later_release_is_left_out(file_of):
    later = sealed(KEPT_2.read_bytes().replace(b'"timing":', b'"timing":9'))
    assert {thread["wait"]["detail"] for thread in threads(loaded(file_of(later)))} == {None}


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"], ["-fuse-ld=gold"]])
def test_offsets_of_a_stripped_program_fit_its_debug_file(build, start, tmp_path, flags):
    full = build("planted/strlen_loop.c", "-O0", "-g", "-Wl,--build-id", *flags)
    subprocess.run(["strip", full, "-o", tmp_path / "app"], check=True)
    report(start(tmp_path / "app"), "-s", tmp_path / "run")
    notes = subprocess.check_output(["readelf", "-n", full], text=True)
    for stack in machine_stacks(tmp_path / "run"):
        own = [frame for frame in stack if frame.get("module") == str(tmp_path / "app")]
        assert "is_return" not in stack[0] and all(frame["is_return"] for frame in stack[1:])
        assert all(f"Build ID: {frame['build_id']}\n" in notes for frame in own)
        addresses = [hex(frame["offset"] - frame.get("is_return", 0)) for frame in own]
        names = subprocess.check_output(["addr2line", "-fe", full, *addresses], text=True)
        assert names.splitlines()[::2][-2:] == ["main", "_start"]


def test_fields_and_kinds_of_later_releases_are_skipped(file_of):
    later = TEXT.replace(b'pause {', b'weather {"sky":1}\npause {"tide":[2],')
    assert loaded(file_of(sealed(later))) == loaded(KEPT)


def test_a_language_of_a_later_release_is_shown_plainly(file_of, tmp_path):
    later = TEXT.replace(b'"language":1', b'"language":"cobol"')
    result = loaded(file_of(sealed(later)), "-s", tmp_path / "again")
    frames = [frame for thread in threads(result) for frame in thread["frames"]]
    assert {frame["language"] for frame in frames} == {"native", "cobol", "jit"}
    assert frames_of(result, "<module>")[0]["line"] == 1
    assert frames_of(result, "_PyEval_EvalFrameDefault")
    assert all(frame["function"] != "_PyEval_EvalFrameDefault"
               for thread in threads(loaded(KEPT)) for frame in thread["frames"])
    assert loaded(tmp_path / "again") == result


def test_states_and_endings_of_later_releases_are_unknown(file_of, tmp_path):
    later = TEXT.replace(b'"state":2', b'"state":40').replace(b'"ending":2', b'"ending":9')
    result = loaded(file_of(sealed(later)), "-s", tmp_path / "again")
    thread = threads(result)[-1]
    assert (thread["frames"], thread["wait"], thread["busy_in"]) == ([], None, None)
    assert "newer pausesample" in thread["cut"] and result["ended_by"] == "unknown"
    assert loaded(tmp_path / "again") == result


@pytest.mark.parametrize("value, shown", [
    (b'"kind":99,"text":"7","whole":true', None),
    (b'"kind":99,"text":"7","whole":true,"spelled":true', None),
    (b'"kind":10,"whole":true,"parts":[{"name":"x","kind":99,"text":"7","whole":true}]', "{x=?}"),
])
def test_values_of_later_releases_are_unknown(file_of, value, shown):
    later = TEXT.replace(b'{"name":"flags"}', b'{"name":"flags",%s}' % value)
    flags = frames_of(loaded(file_of(sealed(later))), "store_record")[0]["args"][1]
    assert (flags["value"], flags["whole"]) == (shown, False)


@pytest.mark.parametrize("written, shown", [(b"77", "unknown"), (b'"cobol"', "cobol")])
def test_languages_of_later_releases_are_not_mistaken(file_of, written, shown):
    later = sealed(TEXT.replace(b'"language":2', b'"language":' + written))
    assert frames_of(loaded(file_of(later)), "JS:parse")[0]["language"] == shown


def test_merge(busy, tmp_path):
    first = sample(busy, "-s", tmp_path / "a")
    merged = loaded(tmp_path / "a", KEPT, tmp_path / "a", "-s", tmp_path / "all")
    times = [pause["time"] for pause in merged["pauses"]]
    assert len(times) == 24 and times == sorted(set(times))
    assert merged["findings"][0]["seen"] == 2 * first["findings"][0]["seen"]
    assert loaded(tmp_path / "all") == merged


def test_merge_keeps_programs_with_one_pid_apart(file_of):
    other = file_of(sealed(TEXT.replace(b"importer", b"exporter").replace(b"(fd)", b"(out)")))
    merged = loaded(KEPT, other)
    assert {p["name"] for p in merged["processes"] if p["pid"] == 41} == {"importer", "exporter"}
    assert merged["findings"][0]["source"] is None
    assert any("/src/db.c differs" in note for note in merged["notes"])


def test_no_args_strips_values(tmp_path):
    shown = run("report", "--no-args", "-f", "json", KEPT, "-s", tmp_path / "bare").stdout
    for text in shown, gzip.decompress((tmp_path / "bare").read_bytes()).decode():
        assert "orders" not in text and "shop.db" not in text and "4096" not in text
        assert "store_record" in text and "db_lock" in text


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_off_file_gives_its_whole_pauses(file_of, pack):
    data, whole, counts = pack(TEXT), loaded(KEPT)["pauses"], set()
    for size in [*range(1, len(data), len(data) // 40), len(data) - 1]:
        result = run("report", "-f", "json", file_of(data[:size]), status=None)
        assert "cut off" in result.stderr or size == 1
        if result.returncode == 0:
            part = json.loads(result.stdout)
            counts.add(len(part["pauses"]))
            assert "cut off" in part["notes"][-1]
            assert ([len(p["threads"]) for p in part["pauses"]] ==
                    [len(p["threads"]) for p in whole[:len(part["pauses"])]])
    assert {1, 3, 4} <= counts


def test_a_flipped_bit_never_changes_a_report_silently(file_of):
    data, whole = gzip.compress(TEXT), run("report", KEPT).stdout
    for at in range(10, len(data), 13):
        result = run("report", file_of(data[:at] + bytes([data[at] ^ 4]) + data[at + 1:]),
                     status=None)
        assert result.returncode == 1 or "cut off" in result.stderr or result.stdout == whole


def repeated_stack():
    head = TEXT[:TEXT.index(b"check")] + b'stack {"frames":[%s1]}\n' % (b"1," * 100000)
    return sealed(head + b'thread {"process":1,"stack":3}\n' * 1000 + b"check\nend\n")


BAD = {
    "empty": (lambda: b"", "is empty"),
    "json": (lambda: b'{"version": 1}', "not a recording"),
    "newer": (lambda: TEXT.replace(b"recording 1", b"recording 3"), "newer pausesample"),
    "edited": (lambda: TEXT.replace(b'"line":88', b'"line":89'), "bad checksum"),
    "twice": (lambda: TEXT + TEXT, "more after its end"),
    "link": (lambda: sealed(TEXT.replace(b'"stack":5', b'"stack":6')), "bad stack"),
    "enum": (lambda: sealed(TEXT.replace(b'"state":2', b'"state":-2')), "bad state"),
    "span": (lambda: sealed(KEPT_2.read_bytes().replace(b'"frame_count":2', b'"frame_count":99')),
             "bad machine stack"),
    "negative": (lambda: sealed(TEXT.replace(b'"line":99', b'"line":-1')), "bad line"),
    "order": (lambda: sealed(TEXT.replace(b'"time":1.25', b'"time":0.1')), "bad time"),
    "bomb": (lambda: gzip.compress(TEXT[:24]) + gzip.compress(b"\n" * 2**20) * 300, "256 MiB"),
    "work": (repeated_stack, "50 million frames"),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_files_are_refused(file_of, kind):
    make, message = BAD[kind]
    result = run("report", file_of(make()), status=1)
    assert message in result.stderr and not result.stdout


def test_text_stays_text(file_of):
    shown = run("report", file_of(sealed(TEXT.replace(b"store_", rb"\u001b[2J")))).stdout
    assert "\x1b" not in shown and r"\x1b[2Jrecord" in shown


@pytest.mark.parametrize("args, message", [
    (["report"], "report takes recordings"),
    (["report", "-n", "5", KEPT], "--pauses is for sampling"),
    (["-p", "1", "report", KEPT], "--pid is for sampling"),
    (["report", "-", "-"], "only once"),
    (["report", KEPT, "-s", "-"], "standard output to itself"),
    (["-s", "x", "-o", "./x", "--", "touch", "ran"], "the same file"),
    (["diff", KEPT], "two recordings"),
    (["diff", KEPT, KEPT, "--view", "tree"], "diff takes no --view"),
    (["diff", KEPT, KEPT, "-f", "folded"], "no format 'folded'"),
])
def test_bad_usage(args, message, tmp_path):
    assert message in run(*args, status=2, cwd=tmp_path).stderr
    assert not os.listdir(tmp_path)


def test_a_report_never_replaces_its_recording(file_of):
    assert "would replace" in run("report", file_of(TEXT), "-o", file_of(TEXT), status=2).stderr


def test_unwritable_place_is_refused_before_the_run(tmp_path):
    result = run("-s", "missing/x", "--", "touch", "ran", status=1, cwd=tmp_path)
    assert "cannot write missing/x" in result.stderr and not os.listdir(tmp_path)


def test_saved_although_the_report_fails(busy, tmp_path):
    report(busy, "-s", tmp_path / "a", "--thread", "no-such-thread", status=1)
    assert len(loaded(tmp_path / "a")["pauses"]) == 10


def test_no_room_keeps_the_older_file_and_gives_the_report(file_of, tmp_path):
    older = file_of(b"older")
    result = run("report", KEPT, "-s", older, status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)))
    assert "cannot write" in result.stderr and "store_record" in result.stdout
    assert older.read_bytes() == b"older" and os.listdir(tmp_path) == [older.name]


def test_killed_run_keeps_the_older_file(busy, start, file_of, tmp_path):
    older = file_of(b"older")
    sampler = start(PAUSESAMPLE, "-d", "60", "-s", older, "-p", busy.pid, ready=False)
    wait_until(lambda: has_helper(sampler.pid))
    sampler.kill()
    sampler.wait()
    assert older.read_bytes() == b"older" and os.listdir(tmp_path) == [older.name]


def test_a_thread_that_is_idle_in_each_run_is_idle_in_the_merger(build, start, tmp_path):
    paths = [tmp_path / name for name in "ab"]
    for path in paths:
        report(start(build("blocked.c", "-O2", "-g"), "waits"), "--save", path)
    states = {thread["state"] for thread in threads(loaded(*paths))
              if any(frame["function"] == "in_sleep" for frame in thread["frames"])}
    assert states == {"idle"}
