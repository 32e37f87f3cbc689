"""Checks that the pages, headings and files which docs, comments and messages name exist."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_TEXTS = ["Makefile", ".ci/run", "docs/*.1", "include/**/*", "src/**/*", "tests/**/*.py"]
LINK = r"\]\((?!https?:)([^)\s]+)\)"
PATH = r"(?<![\w/.$)}-])((?:%s)/[\w/.*-]*[\w*](?:#[\w-]+)?)"


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page), flags=re.M)]


def exists(folder, mention, page=None):
    name, _, anchor = mention.partition("#")
    if "*" in name:
        return any(folder.glob(name))
    path = folder / name if name else page
    return path.exists() and (not anchor or anchors_of(path).count(anchor) == 1)


def broken_in_page(page):
    links = re.findall(LINK, prose_of(page))
    paths = re.findall(PATH % "docs|src|include|tests", page.read_text())
    return [*(link for link in links if not exists(page.parent, link, page)),
            *(path for path in paths if not exists(ROOT, path))]


def broken_in_code(path):
    """Tests make up source trees of their own, so there only docs/ is checked."""
    folders = "docs" if path.is_relative_to(ROOT / "tests") else "docs|src"
    mentions = re.findall(PATH % folders, path.read_text(errors="replace"))
    return [mention for mention in mentions
            if not exists(ROOT, mention) and not exists(ROOT, mention + "*")]


def main():
    texts = [path for pattern in OTHER_TEXTS for path in sorted(ROOT.glob(pattern))
             if path.is_file()]
    broken = {**{page: broken_in_page(page) for page in PAGES},
              **{path: broken_in_code(path) for path in texts}}
    problems = [f"{path.relative_to(ROOT)}: {mention} does not exist"
                for path, mentions in broken.items() for mention in mentions]
    print("\n".join(problems) or f"links: {len(broken)} files in order")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
