"""Whole stacks with the right names and lines, from one program built and deployed many ways."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import IS_ARM, TARGETS, functions, marked_lines, report, sample, threads, wait_until

SOURCE = "frames.c"
CHAIN = ["inner", "middle", "outer", "main"]
OPTIMISED = ("-O2", "-g")
# On aarch64 this signs return addresses.
HARDENED = "-mbranch-protection=standard" if IS_ARM else "-fcf-protection=full"
FIRST_FUNCTIONS = ["_start", *(["libc_start_main_stage2"] if IS_ARM else [])]  # that is musl's
EPOLL = ("22",) if IS_ARM else ("232", "281", "256", "319")  # the last two in 32-bit code


def tool(*command, **options):
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout


def stacks(process, n=2):
    return threads(sample(process, n=n, duration=f"{5 * n}ms"))


def asleep(process):
    wait_until(lambda: Path(f"/proc/{process.pid}/syscall").read_text().split()[0] in EPOLL)
    return process


def own_frames(thread, source=SOURCE):
    return [f for f in thread["frames"] if f["file"] == str(TARGETS / source)]


def check_chain(process, mark="SPIN"):
    lines = [marked_lines(SOURCE, name)[0] for name in (mark, "MIDDLE", "OUTER", "MAIN")]
    for thread in stacks(process):
        assert thread["complete"], thread["cut"]
        assert [(f["function"], f["line"], f["inlined"]) for f in own_frames(thread)[-4:]] == list(
            zip(CHAIN, lines, [False, True, False, False]))
        assert functions(thread)[-1] in FIRST_FUNCTIONS
        sure_from = 2 if IS_ARM and mark == "BLOCK" else 0  # a sleeping leaf hides its caller there
        assert not any(frame["guessed"] for frame in thread["frames"][sure_from:])


def words(process, *args, **options):
    """A report with a finding, for which the target must get a CPU between two pauses."""
    def with_finding():
        text = " ".join(report(process, *args, n=4, duration="20ms", **options).split())
        return "Where the time goes" in text and text

    return wait_until(with_finding)


@pytest.fixture
def program(build, tmp_path):
    """A copy that a test may change."""
    return Path(shutil.copy(build(SOURCE, *OPTIMISED), tmp_path))


def split_off(program):
    debug = program.with_suffix(".debug")
    tool("objcopy", "--only-keep-debug", program, debug)
    tool("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    return debug


@pytest.mark.parametrize("cc, flags", [
    ("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2"),
    ("gcc", "-O2 -gdwarf-4 -no-pie"), ("gcc", "-O2 -fuse-ld=gold"), ("clang", "-O2 -fuse-ld=lld"),
    ("gcc", "-O2 -static"), ("gcc", "-O2 -flto"), ("gcc", "-O2 -gz"),
    ("gcc", "-O2 -fno-asynchronous-unwind-tables"), ("clang", "-O2 -flto -fuse-ld=lld"),
    ("gcc", "-O2 -static-pie"), ("musl-gcc", "-O2"), ("musl-gcc", "-O0 -static"),
    ("gcc", f"-O2 {HARDENED}"),
])
def test_builds(build, start, cc, flags):
    check_chain(start(build(SOURCE, *flags.split(), "-g", cc=cc), "spin"))


@pytest.mark.parametrize("cc", ["gcc", "clang", "musl-gcc"])
@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -fno-omit-frame-pointer", f"-O2 {HARDENED}"])
def test_blocked_thread_keeps_its_stack(build, start, cc, flags):
    check_chain(asleep(start(build(SOURCE, *flags.split(), "-g", cc=cc), "block")), "BLOCK")


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_blocked_after_alloca_is_cut_short(build, start, cc):
    for thread in stacks(asleep(start(build(SOURCE, "-O0", "-g", cc=cc), "alloca"))):
        assert functions(thread) == ["epoll_wait", "grown"]
        assert "not fixed" in thread["cut"]


@pytest.mark.parametrize("mode, between", [
    ("signal", ["spin", "handler"]), ("large", ["spin", "large"]),
    ("deep", ["spin"] + ["recurse"] * 10000),
    ("altstack", ["spin", "handler"]),
], ids=["signal", "large", "deep", "altstack"])
@pytest.mark.parametrize("cc", ["gcc", "musl-gcc"])
def test_unusual_stacks(build, start, cc, mode, between):
    for thread in stacks(start(build(SOURCE, *OPTIMISED, cc=cc), mode)):
        assert thread["complete"], thread["cut"]
        own = [f["function"] for f in own_frames(thread) if f["function"] != "ready"]
        assert own == between + CHAIN
        assert mode != "signal" or "raise" in functions(thread)


def test_cold_part(build, start):
    program = build(SOURCE, *OPTIMISED)
    assert "mostly_fine.cold" in tool("nm", program)
    for thread in stacks(start(program, "cold")):
        frames = {frame["function"]: frame["line"] for frame in own_frames(thread)}
        assert thread["complete"] and list(frames)[-5:] == ["mostly_fine"] + CHAIN
        assert [frames["mostly_fine"]] == marked_lines(SOURCE, "COLD")


def test_a_split_function_is_one_call(build, start):
    program = build("split.c", *OPTIMISED, cc="gcc")
    assert "settle.part." in tool("nm", program)
    target = start(program)
    for thread in stacks(target):
        names = [frame["function"] for frame in own_frames(thread, "split.c")]
        assert names[-2:] == ["settle", "main"] and names.count("settle") == 1
    assert "recursive" not in report(target, "--view", "tree")


def test_vdso(build, start):
    """Over half of the time is in the vdso: all 100 pauses miss it less than once in 1e30."""
    seen = stacks(start(build(SOURCE, *OPTIMISED), "vdso"), n=100)
    assert any(thread["frames"][0]["module"] == "[vdso]" for thread in seen)
    for thread in seen:
        assert thread["complete"], thread["cut"]
        assert [f["function"] for f in own_frames(thread)][-5:] == ["ask_time"] + CHAIN


def test_threads_caught_in_clone(build, start):
    seen = [t for t in stacks(start(build(SOURCE, *OPTIMISED), "churn"), n=100) if t["frames"]]
    for thread in seen:
        assert thread["complete"], (thread["cut"], functions(thread))
        assert ("main" in functions(thread)) == (thread["tid"] == thread["pid"])


@pytest.mark.parametrize("mode, reason", [("cycle", "itself"), ("zero", "damaged")])
def test_damaged_stack_is_cut_short(build, start, mode, reason):
    for thread in stacks(start(build(SOURCE, "-O0", "-g", cc="gcc"), mode)):
        assert reason in thread["cut"]
        assert "damage" in functions(thread) and "main" not in functions(thread)


@pytest.mark.parametrize("mode", ["spin", "block"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_unwind_tables_at_all(build, start, mode, level):
    process = start(build(SOURCE, level, "-fno-asynchronous-unwind-tables"), mode)
    for thread in stacks(asleep(process) if mode == "block" else process):
        assert thread["complete"], thread["cut"]
        assert "inner outer main" in " ".join(functions(thread))


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_unnamed_functions_go_by_their_start(build, start, tmp_path, flags):
    whole = build(SOURCE, *OPTIMISED, *flags)
    tool("strip", whole, "-o", tmp_path / "bare")
    starts = {name: int(address, 16)
              for address, name in re.findall(r"^(\w+) [tT] (\w+)", tool("nm", whole), re.M)}
    wanted = [f"bare+{starts[name]:#x}" for name in ("spin", "inner", "outer", "main")]
    for thread in stacks(start(tmp_path / "bare", "spin")):
        assert thread["complete"], thread["cut"]
        assert [name for name in functions(thread) if name in wanted] == wanted


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debuglink(build, start, tmp_path, build_id):
    flags = (*OPTIMISED, f"-Wl,--build-id={build_id}")
    program = Path(shutil.copy(build(SOURCE, *flags), tmp_path))
    debug = split_off(program)
    process = start(program, "spin")
    check_chain(process)

    shutil.copy(build(SOURCE, "-O0", "-g", cc="gcc"), debug)
    assert not any(own_frames(thread) for thread in stacks(process))
    assert "another build" in words(process)

    debug.unlink()
    os.mkfifo(debug)
    assert all(thread["complete"] for thread in stacks(process))


def test_libc_by_build_id_under_its_public_names(build, start):
    for thread in stacks(asleep(start(build(SOURCE, *OPTIMISED), "block"))):
        innermost = thread["frames"][0]
        assert innermost["function"] == "epoll_wait"
        assert innermost["file"].endswith("/epoll_wait.c"), "libc6-dbg is needed"
        assert functions(thread)[-2:] == ["__libc_start_main", "_start"]


def test_dwz(program, start):
    twin = shutil.copy(program, program.with_name("twin"))
    tool("dwz", "-m", "common", "-M", "common", program, twin, cwd=program.parent)
    process = start(program, "spin")
    check_chain(process)
    program.with_name("common").unlink()
    assert "common is missing" in words(process)


def test_zstd_sections(program, start):
    tool("objcopy", "--compress-debug-sections=zstd", program)
    check_chain(start(program, "spin"))


def test_damaged_zstd_sections_are_named(program, start):
    tool("objcopy", "--compress-debug-sections=zstd", program)
    program.write_bytes(program.read_bytes().replace(b"\x28\xb5\x2f\xfd", b"none"))
    assert "is damaged" in words(start(program, "spin"))


def test_mini_debug_info(program, start):
    symbols = program.with_name("symbols")
    tool("objcopy", "--only-keep-debug", program, symbols)
    tool("objcopy", "--strip-debug", symbols)
    tool("xz", symbols)
    tool("objcopy", "--strip-all", f"--add-section=.gnu_debugdata={symbols}.xz", program)
    for thread in stacks(start(program, "spin")):
        assert "spin inner outer main" in " ".join(functions(thread))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_split_dwarf(start, tmp_path, cc):
    tool(cc, *OPTIMISED, "-gsplit-dwarf", "-c", TARGETS / SOURCE, cwd=tmp_path)
    tool(cc, "frames.o", "-o", "frames", "-pthread", cwd=tmp_path)
    process = start(tmp_path / "frames", "spin")
    check_chain(process)
    (tmp_path / "frames.dwo").unlink()
    os.mkfifo(tmp_path / "frames.dwo")
    assert ".dwo files are missing" in words(process)


@pytest.mark.parametrize("cc, version, packer", [
    ("gcc", 4, "dwp"), ("clang", 4, "dwp"), ("gcc", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp")])
def test_dwp_package(start, tmp_path, cc, version, packer):
    """Another unit comes first, so that ours lies at an offset in every section."""
    (tmp_path / "a.c").write_text("int f(int n) { int s = 1; while (n) s += n-- * s; return s; }")
    flags = [*OPTIMISED, f"-gdwarf-{version}", "-gsplit-dwarf"]
    tool(cc, *flags, "-c", "a.c", TARGETS / SOURCE, cwd=tmp_path)
    tool(cc, "a.o", "frames.o", "-o", "frames", "-pthread", cwd=tmp_path)
    process = start(tmp_path / "frames", "spin")
    outer = [f for f in stacks(process)[0]["frames"] if f["function"] in CHAIN]
    assert any(arg["value"] for frame in outer for arg in frame["args"])
    tool(packer, "a.dwo", "frames.dwo", "-o", "frames.dwp", cwd=tmp_path)
    tool(packer, "a.dwo", "-o", "other.dwp", cwd=tmp_path)
    for path in tmp_path.glob("*.dwo"):
        path.unlink()
    check_chain(process)
    assert [f for f in stacks(process)[0]["frames"] if f["function"] in CHAIN][1:] == outer[1:]
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "frames.dwp").rename(tmp_path / "elsewhere" / "any")
    (tmp_path / "other.dwp").rename(tmp_path / "frames.dwp")
    assert "and so is its .dwp package" in words(process)
    assert sample(process, "--debug-dir", tmp_path / "elsewhere")["notes"] == []


def test_program_replaced_on_disk(build, program, start):
    process = start(program, "spin")
    program.unlink()
    shutil.copy(build(SOURCE, "-O0", "-g", cc="gcc"), program)
    check_chain(process)


@pytest.mark.parametrize("cc", ["g++", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cpp_names(build, start, cc, level):
    source = "frames_names.cpp"
    for thread in stacks(start(build(source, level, "-g", cc=cc))):
        destructor, ring, each, *rest = own_frames(thread, source)
        assert destructor["function"] == "shop::(anonymous namespace)::Basket<int>::~Basket"
        assert ring["function"] == "shop::(anonymous namespace)::Till::ring"
        assert [ring["line"]] == marked_lines(source, "DESTROYED")
        assert re.fullmatch(r"shop::serve.*::operator\(\)", each["function"])
        assert [frame["function"] for frame in rest] == ["shop::serve", "shop::open", "main"]


@pytest.mark.parametrize("cc", ["g++", "clang++"])
def test_destructor_is_charged_to_its_object(build, start, cc):
    source = "frames_names.cpp"
    text = words(start(build(source, "-O2", "-g", cc=cc)))
    assert f"ring:{marked_lines(source, 'MADE')[0]}" in text


@pytest.mark.parametrize("flags", [("-O", "-g"), ("-O", "-g", "-Clto", "-Cpanic=abort")])
def test_rust_names(build, start, flags):
    source = "frames_rust.rs"
    for thread in stacks(start(build(source, *flags))):
        assert thread["complete"], thread["cut"]
        count, ring, serve, main = own_frames(thread, source)
        assert [f["function"] for f in (count, serve, main)] == [
            "frames_rust::shop::count", "frames_rust::shop::serve", "frames_rust::main"]
        assert re.fullmatch(r"<?frames_rust::shop::Till>?::ring", ring["function"])
        assert ring["inlined"] and [ring["line"]] == marked_lines(source, "RING")
        assert [serve["line"]] == marked_lines(source, "SERVE")


def test_source_text(start, tmp_path):
    source = tmp_path / "loop.c"
    source.write_bytes(
        b'\xef\xbb\xbfint main(void) { __builtin_puts("ready"); for (;;); }\r\n')
    (tmp_path / "build").mkdir()
    tool("gcc", "-g", "../loop.c", "-o", "../loop", cwd=tmp_path / "build")
    process = start("stdbuf", "-oL", tmp_path / "loop")
    assert all(str(source) in [f["file"] for f in t["frames"]] for t in stacks(process))
    text = words(process)
    assert "| int main(void)" in text and "\\r" not in text and "\\ufeff" not in text

    source.unlink()
    os.mkfifo(source)
    assert "int main(void)" not in words(process)
