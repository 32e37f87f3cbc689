"""Checks the shape of the source: which folder includes which, who may call what, and names."""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_FILES_IN_FOLDER = 16
MOST_FILES_NAMING_PYTHON = 10

# The interfaces that each folder may use, besides base and its own. docs/internals.md explains.
MAY_INCLUDE = {
    "base": "",
    "model": "value wait",
    "arch": "",
    "snapshot": "arch wait",
    "runtime": "arch code_table model snapshot language",
    "target": "arch snapshot runtime counter spawn find",
    "symbols": "arch code_table dies model snapshot",
    "expression": "arch snapshot",
    "unwind": "arch snapshot symbols expression",
    "values": "arch dies model snapshot symbols expression unwind",
    "flow": "arch model snapshot symbols",
    "resolve": "arch flow model snapshot symbols unwind values runtime language source rename",
    "core": "arch snapshot runtime symbols source",
    "sampler": "arch core flow language model snapshot runtime target symbols resolve source "
               "counter spawn",
    "store": "model language",
    "analysis": "model profile diff language",
    "report": "model analysis profile diff diff_report top",
    "learn": "model spawn sampler store analysis",
    "cli": "model sampler store analysis report diff_report learn rename top find",
}
HEADER_OWNERS = {
    "code_table": "symbols",
    "counter": "target",
    "dies": "symbols",
    "diff": "analysis",
    "diff_report": "report",
    "find": "target",
    "language": "runtime",
    "profile": "analysis",
    "rename": "resolve",
    "source": "resolve",
    "spawn": "target",
    "top": "report",
    "value": "model",
    "wait": "model",
}

# A subfolder may use its parent's private headers, and those of the subfolders named here.
MAY_USE_SIBLINGS = {
    "arch/i386": "x86_64",
    "analysis/classify": "common",
    "analysis/paths": "common classify",
    "analysis/rank": "common classify paths",
    "analysis/explain": "common classify paths rank",
    "analysis/summary": "common classify paths",
    "analysis/profile": "common classify paths",
    "report/export": "words",
    "report/html": "words text",
    "report/live": "words text",
    "report/text": "words",
    "sampler/collect": "look",
    "target/capture": "proc safety",
    "target/count": "proc capture",
    "target/peers": "proc",
    "target/safety": "proc capture",
    "target/spawn": "proc",
}

CONFINED = {
    r"\b(ptrace|fork|waitid|waitpid|process_vm_readv)\(": "target",
    r"#include <elfutils/|#include <(libelf|gelf|dwarf)\.h>":
        "symbols expression unwind values runtime core",
    r"\b(target_read_live|target_socket_name)\(": "target sampler/live",
    r"#include <libunwind": "unwind",
    r"#include <(curses|termcap)": "report/live",
    r"\b(stderr|getenv|g_getenv|exit)\b[(,)]": "cli",
    # What belongs to one CPU: its name, its registers, the kernel's layouts and numbers for it.
    r"(?i:x86|i386|aarch64|arm64)|\bEM_[A-Z0-9]|\bAUDIT_ARCH|\b(REG_)?R([A-D]X|[SD]I|[SBI]P)\b":
        "arch",
    r"\b(user_\w*regs\w*|[um]context_t|PTRACE_[GS]ET(FP)?REGS|PAGE_SIZE)\b|\b__NR_": "arch",
    r"#include <(capstone|asm/|sys/(user|reg|procfs)\.h|(sys/)?ucontext\.h)": "arch",
    r"(?<!syscall\()\bSYS_[a-z]": "arch",  # making a call of our own is no leak
    # Moved code and modules rebuilt from memory are found only in 64-bit processes.
    r"\b[Ee]lf64_|\bELFCLASS": "arch target/proc",
    r"\bWORD = (8|sizeof)": "arch runtime",
}


def folders_of(path):
    """The folders under src that a file belongs to, outermost first."""
    if path.is_relative_to(ROOT / "include"):
        return (HEADER_OWNERS.get(path.stem, path.stem),)
    return path.relative_to(ROOT / "src").parts[:-1]


def may_include(folders, name):
    owner = Path(name).parts[:-1]
    if owner == ("pausesample",):
        return Path(name).stem in {"base", folders[0], *MAY_INCLUDE[folders[0]].split()}
    if not owner or owner[0] != folders[0]:
        return not owner
    if len(owner) == 1 or len(folders) == 1 or owner[1] == folders[1]:
        return True
    return owner[1] in MAY_USE_SIBLINGS.get("/".join(folders[:2]), "").split()


def problems_in(folders, code):
    if folders[0] not in MAY_INCLUDE:
        yield f"the folder {folders[0]} is not in MAY_INCLUDE"
        return
    for name in re.findall(r'#include "(.*?)"', code):
        if not may_include(folders, name):
            yield f"{'/'.join(folders)} may not include {name}"
    code = re.sub(r'"(\\.|[^"\\\n])*"', '""', code)
    for pattern, places in CONFINED.items():
        found = re.search(pattern, code)
        if found and not {folders[0], "/".join(folders[:2])} & set(places.split()):
            yield f"{found.group()} belongs in: {places}"


def crowded_folders(paths):
    for folder, count in Counter(path.parent for path in paths if path.suffix == ".c").items():
        if count > MOST_FILES_IN_FOLDER:
            yield f"{folder.relative_to(ROOT)}: {count} .c files; split it by job"


def reused_type_names(sources):
    places = defaultdict(list)
    for path, code in sources.items():
        for name in re.findall(r"^(?:\}|typedef .*) ([A-Z]\w*[a-z]\w*);", code, flags=re.M):
            places[name].append(str(path.relative_to(ROOT)))
    for name, paths in places.items():
        if len(paths) > 1:
            yield f"the type name {name} has several meanings: {' '.join(paths)}"


def leaks_of_python():
    """Comments, lessons and help count too."""
    paths = [str(path.relative_to(ROOT)) for top in ("src", "include")
             for path in sorted((ROOT / top).rglob("*"))
             if path.is_file() and not path.is_relative_to(ROOT / "src/runtime/python")
             and b"python" in path.read_bytes().lower()]
    if len(paths) > MOST_FILES_NAMING_PYTHON:
        yield f"{len(paths)} files outside src/runtime/python name Python: {' '.join(paths)}"


def main():
    paths = sorted([*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("include/pausesample/*.h")])
    sources = {path: re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
               for path in paths if "lessons" not in path.relative_to(ROOT).parts}
    problems = [f"{path.relative_to(ROOT)}: {problem}" for path, code in sources.items()
                for problem in problems_in(folders_of(path), code)]
    problems += [*crowded_folders(sources), *reused_type_names(sources), *leaks_of_python()]
    print("\n".join(problems) or f"layers: {len(sources)} files in order")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
