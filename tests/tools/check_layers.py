"""Checks that data flows one way: which folder includes which, and who may call what."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# Every folder may also use base and its own header. docs/architecture.md explains the order.
MAY_INCLUDE = {
    "base": "",
    "model": "value",
    "arch": "prologue",
    "snapshot": "arch",
    "python": "arch snapshot value",
    "target": "arch snapshot python",
    "symbols": "arch prologue model snapshot",
    "expression": "arch snapshot",
    "unwind": "arch prologue snapshot symbols expression",
    "values": "arch model snapshot symbols expression unwind",
    "resolve": "arch model snapshot symbols unwind values python",
    "sampler": "arch model snapshot python target symbols resolve",
    "store": "model",
    "analysis": "model profile diff",
    "report": "model analysis profile diff diff_report",
    "learn": "model target sampler store analysis",
    "cli": "model sampler store analysis report diff_report learn",
}
HEADER_OWNERS = {"profile": "analysis", "value": "model",
                 "prologue": "arch", "diff": "analysis", "diff_report": "report"}

CONFINED = {
    r"\b(ptrace|fork|waitid|waitpid|process_vm_readv)\(": "target",
    r"#include <elfutils/|#include <(libelf|gelf|dwarf)\.h>":
        "symbols expression unwind values python",
    r"#include <libunwind": "unwind",
    r"\b(stderr|getenv|g_getenv|exit)\b[(,)]": "cli",
    r"__x86_64__|\bREG_R[A-Z]+\b|[.>]orig_rax\b": "arch",
}


def problems_in(path, folder):
    if folder not in MAY_INCLUDE:
        yield f"the folder {folder} is not in MAY_INCLUDE"
        return
    code = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
    allowed = {"base", folder, *MAY_INCLUDE[folder].split()}
    for name in re.findall(r'#include "(.*?)"', code):
        if "/" in name and name.removeprefix("pausesample/").removesuffix(".h") not in allowed:
            yield f"{folder} may not include {name}"
    code = re.sub(r'"(\\.|[^"\\\n])*"', '""', code)
    for pattern, folders in CONFINED.items():
        found = re.search(pattern, code)
        if found and folder not in folders.split():
            yield f"{found.group()} belongs in: {folders}"


def main():
    files = [(path, path.parent.name) for path in ROOT.glob("src/*/*.[ch]")]
    files += [(path, HEADER_OWNERS.get(path.stem, path.stem))
              for path in ROOT.glob("include/pausesample/*.h")]
    problems = [f"{path.relative_to(ROOT)}: {problem}"
                for path, folder in sorted(files) for problem in problems_in(path, folder)]
    print("\n".join(problems) or f"layers: {len(files)} files in order")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
