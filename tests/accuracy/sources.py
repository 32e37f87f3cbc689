"""Builds Debian 12's source packages with -O2 -g, into a folder's bin and lib."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

ARCHIVE = ("deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
           "http://deb.debian.org/debian bookworm main\n")
FLAGS = "-O2 -g"
CMAKE = "cmake -B out -DCMAKE_BUILD_TYPE=None -DBUILD_SHARED_LIBS=ON -DBUILD_TESTING=OFF"
AUTOTOOLS = ("autoconf", "automake", "libtool")


class Recipe(NamedTuple):
    product: str  # A pattern, under the unpacked source.
    packages: tuple
    script: str


RECIPES = {
    "cmark": Recipe("out/src/libcmark.so*", ("cmake",),
                    f"{CMAKE} -DCMARK_TESTS=OFF -DCMARK_STATIC=OFF && make -C out cmark"),
    # Debian's patches need XML_DTD to have a value.
    "expat": Recipe("out/libexpat.so*", ("cmake",),
                    f"{CMAKE} -S expat && sed -i '/^#define XML_DTD$/s/$/ 1/' out/expat_config.h"
                    " && make -C out expat"),
    "git": Recipe("git", ("zlib1g-dev",),
                  'make git CFLAGS="$CFLAGS" NO_CURL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_OPENSSL=1'),
    "jq": Recipe(".libs/libjq.so*", (*AUTOTOOLS, "bison", "flex", "libonig-dev"),
                 "autoreconf -fi && ./configure --disable-static --disable-docs"
                 " --disable-maintainer-mode && make src/builtin.inc src/version.h"
                 " && make libjq.la"),
    "libxml2": Recipe(".libs/libxml2.so*", (*AUTOTOOLS, "pkgconf"),
                      "autoreconf -fi && ./configure --disable-static --without-python"
                      " --without-lzma --without-http --without-ftp && make libxml2.la"),
    "ninja-build": Recipe("out/ninja", ("cmake",), f"{CMAKE} && make -C out ninja"),
    "pkgconf": Recipe("pkgconf", AUTOTOOLS,
                      "autoreconf -fi && ./configure --disable-shared && make pkgconf"),
    "yaml-cpp": Recipe("out/libyaml-cpp.so*", ("cmake",),
                       f"{CMAKE} -DYAML_BUILD_SHARED_LIBS=ON -DYAML_CPP_BUILD_TESTS=OFF"
                       " && make -C out yaml-cpp"),
}


def recipe_of(name):
    if name not in RECIPES:
        sys.exit(f"There is no recipe for the source package {name}; add one to {__file__}.")
    return RECIPES[name]


def destination(folder, name):
    return folder / ("lib" if ".so" in recipe_of(name).product else "bin")


def is_built(folder, name):
    return any(destination(folder, name).glob(os.path.basename(recipe_of(name).product)))


def apt_get(folder, *words, **options):
    """apt-get with sources and lists of its own, so that the system's stay as they are."""
    state = folder / "source-lists"
    (state / "partial").mkdir(parents=True, exist_ok=True)
    (folder / "sources.list").write_text(ARCHIVE)
    settings = [f"Dir::Etc::SourceList={folder}/sources.list", "Dir::Etc::SourceParts=-",
                f"Dir::State::Lists={state}", "Dir::Cache::pkgcache=", "Dir::Cache::srcpkgcache="]
    subprocess.run(["apt-get", "-qq", *(f"-o{setting}" for setting in settings), *words],
                   check=True, stdout=sys.stderr, **options)


def unpack(folder, name):
    trees = folder / "src"
    trees.mkdir(parents=True, exist_ok=True)
    pattern = f"{name}-[0-9]*/"
    if not any(trees.glob(pattern)):
        apt_get(folder, "update")
        apt_get(folder, "source", name, cwd=trees)
    return max(trees.glob(pattern))


def build(folder, name):
    recipe = recipe_of(name)
    tree = unpack(folder, name)
    log = folder / f"{name}.log"
    print(f"Building {tree.name}", file=sys.stderr)
    environment = {**os.environ, "CFLAGS": FLAGS, "CXXFLAGS": FLAGS,
                   "MAKEFLAGS": f"-j{os.cpu_count()}"}
    with log.open("w") as output:
        if subprocess.run(recipe.script, shell=True, cwd=tree, env=environment, stdout=output,
                          stderr=output).returncode:
            sys.exit(f"{tree.name} did not build; see {log}.")
    destination(folder, name).mkdir(exist_ok=True)
    for product in tree.glob(recipe.product):
        shutil.copy(product, destination(folder, name), follow_symlinks=False)
