# make            build build/pausesample      make test       run all tests
# make deps       install what is missing      make sanitize   the tests under ASan and UBSan
# make demo       sample a small slow program  make lint       format, lint and layering
# make bench      speed beside peers           make fuzz       libFuzzer; FUZZ=name picks one
# make install    or uninstall, under PREFIX   make deb, dist  a package, a source tarball
# make accuracy   score on real speed bugs     make portable   one file that needs no library
# make test-aarch64, test-debian13, test-newest-libraries: see docs/platforms.md

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Debian's pytest belongs to the system's Python, which need not be the first on PATH.
PYTHON ?= /usr/bin/python3

# Capstone is needed too, but is loaded at run time.
LIBRARIES := libdw libelf libunwind-ptrace libunwind-generic glib-2.0 jansson zlib libzstd ncursesw
BUILD_PACKAGES := build-essential pkgconf libdw-dev libunwind-dev libglib2.0-dev libjansson-dev \
	zlib1g-dev libzstd-dev libiberty-dev libcapstone-dev libncurses-dev node-dagre-layout
TEST_PACKAGES := python3-pytest clang llvm lld mold rustc gcc-multilib musl-tools dwz libc6-dbg \
	python3-dbg python3-dev python3-venv python3-pandas python3-scipy nodejs \
	uwsgi-core uwsgi-plugin-python3 \
	gdb elfutils debuginfod strace sqlite3 xz-utils redis-server iproute2 time util-linux \
	graphviz golang-go valgrind python3-jsonschema $(if $(shell command -v npm),,npm) chromium \
	man-db zsh fish git python3-gevent libboost-context-dev \
	procps python3-pyte firefox-esr python3-websocket \
	curl gunicorn uvicorn python3-aiohttp python3-uvloop default-jdk-headless cython3 lua5.4 \
	linux-perf node-typescript $(if $(wildcard /usr/bin/ld.gold),,binutils-gold)
LINT_PACKAGES := clang-format clang-tidy flake8 eslint node-typescript

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla
# Expanded when first used, which is after `make deps` has run.
LIBRARY_FLAGS = $(eval LIBRARY_FLAGS := \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))))$(LIBRARY_FLAGS)
COMPILE_FLAGS = -std=gnu11 -D_GNU_SOURCE -Iinclude -Isrc $(LIBRARY_FLAGS) $(WARNINGS) \
	-DLAYOUT_LIBRARY='"$(BUILD)/dagre.js"'
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -ldl -lm -pthread

SOURCES := $(sort $(shell find src -name "*.c" -not -path "src/learn/lessons/*"))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN := $(BUILD)/src/cli/main.o
ARCHIVE := $(BUILD)/libpausesample.a
PROGRAM := $(BUILD)/pausesample
# Two of them read their own x86-64 registers.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter-out \
	$(if $(filter x86_64,$(shell uname -m)),,tests/unit/test_unwind.c tests/unit/test_unwind_steps.c), \
	$(wildcard tests/unit/test_*.c)))

.PHONY: all deps libraries demo test unit e2e pythons servers runtimes test-runtimes bench sanitize lint format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAM) lessons

$(PROGRAM): $(MAIN) $(ARCHIVE)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

$(ARCHIVE): $(filter-out $(MAIN),$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The compiler's own list of prerequisites misses what .incbin embeds.
$(BUILD)/src/report/html/html_page.o: $(wildcard src/report/html/assets/*) $(BUILD)/dagre.js

# Few distributions have it, and only the page's call graph needs it.
DAGRE ?= /usr/share/nodejs/dagre/dist/dagre.min.js
$(BUILD)/dagre.js: libraries
	@mkdir -p $(@D)
	@if [ -f '$(DAGRE)' ]; then cmp -s '$(DAGRE)' $@ || cp '$(DAGRE)' $@; elif [ ! -f $@ ]; then : >$@; \
		echo 'There is no $(DAGRE), so HTML reports will have no call graph. See README.md.'; fi

CAN_BUILD = { $(PKG_CONFIG) --exists $(LIBRARIES) capstone && \
	{ echo '\#include <libiberty/demangle.h>' | $(CC) -E - || \
		echo '\#include <demangle.h>' | $(CC) -E - ; } ; } >/dev/null 2>&1
NAME_PACKAGES = tests/tools/name-packages $(BUILD_PACKAGES) >&2

libraries: | $(filter deps,$(MAKECMDGOALS))
	@$(CAN_BUILD) || $(NAME_PACKAGES)

# Beside goals that run no test, installs only what building needs.
deps:
	@command -v apt-get >/dev/null || { $(CAN_BUILD) || $(NAME_PACKAGES); exit; }; \
	tests/tools/install-packages $(BUILD_PACKAGES) \
		$(if $(filter-out deps demo all install dist deb portable accuracy%,$(MAKECMDGOALS)),$(TEST_PACKAGES)) \
		$(if $(filter fuzz fuzz-briefly,$(MAKECMDGOALS)),$(FUZZ_PACKAGES)) \
		$(if $(filter lint format,$(MAKECMDGOALS)),$(LINT_PACKAGES))

# As a command, since Yama lets an ordinary user trace only descendants.
demo: $(PROGRAM)
	@$(CC) -O0 -g -o $(BUILD)/demo tests/targets/demo.c
	@echo '$$ pausesample -n 10 -- $(BUILD)/demo 30'
	@$(PROGRAM) -n 10 -- $(BUILD)/demo 30 2>&1

# ---- The course ----

# Its programs are slow on purpose and keep their debug info, whatever CFLAGS says.
LESSONS := $(BUILD)/lessons
LESSON_FILES := $(wildcard src/learn/lessons/*.* src/learn/lessons/Makefile)
STEPS := $(patsubst src/learn/lessons/step%.patch,%,$(filter %.patch,$(LESSON_FILES)))

.PHONY: lessons
lessons: $(LESSONS)/scene.obj

$(LESSONS)/scene.obj: $(LESSON_FILES) | libraries
	@echo "CC src/learn/lessons"
	@rm -rf $(LESSONS) && mkdir -p $(LESSONS)/stage0 && cp $(LESSON_FILES) $(LESSONS)
	@cd $(LESSONS) && cp importer.c stage0 && for step in $(sort $(STEPS)); do \
		mkdir stage$$step && \
		patch -s -o stage$$step/importer.c stage$$((step - 1))/importer.c step$$step.patch || exit; done
	@cd -P $(LESSONS) && $(MAKE) -s CC='$(CC)' PATH_FLAGS="'-fdebug-prefix-map=$$PWD=/pausesample-lessons'" \
		all $(STEPS:%=stage%/importer) stage0/importer
	@rm $(LESSONS)/scene $(LESSONS)/importer

# ---- Installing ----

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define VERSION "\(.*\)"/\1/p' src/cli/main.c)
ROOT = $(DESTDIR)$(PREFIX)
# These would load a library at run time.
PORTABLE_OWN := src/arch/disassembler.c src/base/library.c
# Each is SOURCE:PLACE.
SHARED_FILES := docs/pausesample.1:man/man1/pausesample.1 \
	src/install/completion.bash:bash-completion/completions/pausesample \
	src/install/completion.zsh:zsh/site-functions/_pausesample \
	src/install/completion.fish:fish/vendor_completions.d/pausesample.fish

.PHONY: install uninstall dist deb portable
install: all
	install -D -m 755 $(PROGRAM) "$(ROOT)/bin/pausesample"
	rm -rf "$(ROOT)/lib/pausesample"
	install -d "$(ROOT)/lib/pausesample"
	cp -R $(LESSONS)/. "$(ROOT)/lib/pausesample"
	chmod -R u=rwX,go=rX "$(ROOT)/lib/pausesample"
	for file in $(SHARED_FILES); do \
		install -D -m 644 $${file%:*} "$(ROOT)/share/$${file#*:}" || exit; done

uninstall:
	rm -rf "$(ROOT)/bin/pausesample" "$(ROOT)/lib/pausesample"
	for file in $(SHARED_FILES); do rm -f "$(ROOT)/share/$${file#*:}"; done

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/pausesample-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --transform='s|^|pausesample-$(VERSION)/|' Makefile README.md \
		docs include src tests $(filter-out . .. .git .pytest_cache,$(wildcard .*))

# The linker warns of GLib's functions that look up users and hosts, which are never called.
portable: $(BUILD)/portable/pausesample
	@echo "Built $<. Pass $(BUILD)/portable/NOTICE on with it."

$(BUILD)/portable/pausesample: $(filter-out $(PORTABLE_OWN:%.c=$(BUILD)/%.o),$(OBJECTS)) \
		$(PORTABLE_OWN:%.c=$(BUILD)/portable/%.o) src/install/portable-notice
	$(CC) $(CFLAGS) $(LDFLAGS) -static -s -Wl,--gc-sections -o $@ $(filter %.o,$^) -Wl,--start-group \
		$(shell $(PKG_CONFIG) --static --libs $(LIBRARIES) capstone) -liberty -Wl,--end-group
	cp src/install/portable-notice $(@D)/NOTICE

$(BUILD)/portable/%.o: %.c | libraries
	@mkdir -p $(@D)
	@$(CC) $(COMPILE_FLAGS) $(CPPFLAGS) $(CFLAGS) -DPORTABLE -MMD -MP -c -o $@ $<

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(abspath $(BUILD))/deb/debian/pausesample PREFIX=/usr
	src/install/make-deb $(BUILD)/deb $(VERSION)

# ---- Tests ----

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(ARCHIVE)
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LINK_LIBRARIES)

test: unit e2e

unit: $(UNIT_TESTS)
	prove --exec '' $(UNIT_TESTS)

PYTEST = PAUSESAMPLE=$(abspath $(PROGRAM)) $(PYTHON) -m pytest -q -rsf tests/e2e \
	-o cache_dir=$(abspath $(BUILD))/pytest

# After the unit tests, since many of these tests need a CPU to themselves.
# docs/internals.md says why those marked `statistical`, and no others, get a second try.
e2e: all | speedscope $(if $(filter test,$(MAKECMDGOALS)),unit)
	$(PYTEST) --cache-clear $(PYTEST_FLAGS) $(if $(PYTEST_FLAGS),,|| \
		{ [ $$? = 1 ] && SECOND_TRY=1 $(PYTEST) --last-failed; })

# The viewer that checks our export. Sanitized builds share it.
.PHONY: speedscope
speedscope: build/speedscope/node_modules/speedscope/package.json
build/speedscope/node_modules/speedscope/package.json: | libraries
	npm install --prefix build/speedscope --no-save --no-package-lock --no-audit --no-fund \
		--ignore-scripts speedscope@1.25.0

pythons:
	@tests/tools/install-pythons $(abspath build/pythons) 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.15 \
		3.13t 3.14t py-spy austin

# Debian's would be started as services, on every address.
servers:
	@tests/tools/install-pythons $(abspath build/pythons) nginx postgresql

# The newest, beside Debian's own. Debian's libc++ cannot be installed beside libunwind.
runtimes:
	@tests/tools/install-pythons $(abspath build/pythons) go nodejs openjdk libcxx

OLDER_RUNTIMES := go=1.18 go=1.20 go=1.22 go=1.24 nodejs=18 nodejs=22 nodejs=24 nodejs=25 \
	openjdk=11 openjdk=21 openjdk=22 openjdk=23 openjdk=24
test-runtimes: runtimes
	@tests/tools/install-pythons $(abspath build/pythons) $(OLDER_RUNTIMES)
	ALL_RUNTIMES=1 $(MAKE) e2e PYTEST_FLAGS="-k 'test_go or test_node or test_java or real_runtimes'"

bench: all
	@tests/tools/install-pythons $(abspath build/pythons) py-spy
	PAUSESAMPLE=$(abspath $(PROGRAM)) $(PYTHON) tests/bench/bench.py $(BENCH)

# A second browser runs no more of our C.
UNSANITIZED := firefox
# For CI: Pythons that are read like a neighbour, and Debian's copy of each other runtime.
.PHONY: sanitize-briefly
sanitize-briefly: UNSANITIZED += or 3.9 or 3.11 or 3.13 or \
	(system and (test_go or test_node.py or test_java.py or test_real_runtimes.py))
sanitize sanitize-briefly: | libraries
	PYTEST_ADDOPTS="-k 'not ($(UNSANITIZED))'" G_SLICE=always-malloc $(MAKE) test BUILD=$(BUILD)/sanitize \
		CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

# ---- Other machines; docs/platforms.md explains ----

# Debian's cross gcc cannot be installed beside gcc-multilib.
ARM := $(abspath build/aarch64)
ARM_PACKAGES := clang lld mmdebstrap
ARM_LIBRARIES := libc6-dev libgcc-12-dev $(filter lib%-dev zlib%,$(BUILD_PACKAGES))
ARM_GUEST := base-files bash dash coreutils findutils grep sed util-linux mount iproute2 libdw1 \
	libunwind8 libglib2.0-0 libjansson4 libcapstone4 libncursesw6 gcc g++ libc6-dev libc6-dbg python3 \
	python3-pytest golang-go nodejs openjdk-17-jdk-headless gdb xz-utils gzip sqlite3 musl-tools
ARM_KERNEL ?= linux-image-arm64-16k

.PHONY: aarch64 test-aarch64 test-debian13 test-newest-libraries
aarch64: $(ARM)/sysroot
	PKG_CONFIG_SYSROOT_DIR=$< PKG_CONFIG_LIBDIR=$</usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) $(ARM)/pausesample BUILD=$(ARM) CFLAGS='$(CFLAGS) -Werror' \
		LDFLAGS='-fuse-ld=lld -Wl,--allow-shlib-undefined' \
		CC='clang --target=aarch64-linux-gnu --sysroot=$<'

$(ARM)/sysroot: | libraries
	@tests/tools/install-packages $(ARM_PACKAGES)
	@tests/aarch64/unpack $@ bookworm $(ARM_LIBRARIES)

$(ARM)/root: | $(ARM)/sysroot
	@tests/aarch64/unpack $@ bookworm $(ARM_GUEST)

$(ARM)/$(ARM_KERNEL): | $(ARM)/root
	@tests/tools/install-packages qemu-system-arm cpio e2fsprogs kmod
	@tests/aarch64/unpack $@ trixie $(ARM_KERNEL) busybox-static

test-aarch64: all aarch64 $(ARM)/$(ARM_KERNEL)
	tests/aarch64/boot $(ARM) $(ARM)/$(ARM_KERNEL) tests/aarch64/run-tests $(PYTEST_FLAGS)
	FOREIGN_CORES=$(ARM)/cores $(PYTEST) -k test_read_them_elsewhere

# As an ordinary user. Making the chroot needs root.
test-debian13: speedscope
	@tests/tools/install-packages mmdebstrap
	tests/tools/in-debian trixie make deps speedscope
	tests/tools/in-debian trixie tests/tools/as-nobody make -j$(shell nproc) test PYTEST_FLAGS="$(PYTEST_FLAGS)"

NEWEST := $(abspath build/pythons/libraries)
test-newest-libraries:
	@tests/tools/install-pythons $(dir $(NEWEST)) libraries
	$(MAKE) test BUILD=$(BUILD)/newest CPPFLAGS='-isystem $(NEWEST)/only/include' \
		LDFLAGS='-L$(NEWEST)/only/lib -Wl,-rpath,$(NEWEST)/only/lib'

# ---- Accuracy ----

# docs/accuracy.md explains the variables.
CASES ?= tests/accuracy
ACCURACY = PAUSESAMPLE=$(abspath $(or $(PAUSESAMPLE),$(PROGRAM))) $(PYTHON) tests/accuracy/accuracy.py \
	$(BUILDS:%=--builds=%) $(RECORDINGS:%=--recordings=%) $(ONLY:%=--only=%) \
	$(if $(NO_PEERS),--no-peers) $(if $(VERBOSE),--verbose)

.PHONY: accuracy accuracy-record accuracy-score
accuracy: accuracy-record
	@$(ACCURACY) score $(CASES)

accuracy-record: $(if $(PAUSESAMPLE),,$(PROGRAM))
	@tests/tools/install-packages python3 linux-perf libc6-dbg
	@tests/tools/install-pythons $(abspath build/pythons) py-spy
	@$(ACCURACY) record $(CASES)

accuracy-score: $(if $(PAUSESAMPLE),,$(PROGRAM))
	@$(ACCURACY) score $(CASES)

# ---- Fuzzing ----

FUZZ ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?= -max_total_time=$(FUZZ_SECONDS) -timeout=10 -print_final_stats=1
FUZZ_PACKAGES := libclang-rt-dev

.PHONY: fuzz fuzz-briefly
fuzz: | libraries
	$(MAKE) $(FUZZ:%=fuzz/%) BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

# For CI: a fixed number of runs from a fixed seed, on no corpus but the entries' own.
fuzz-briefly: | libraries
	rm -rf $(FUZZ:%=$(BUILD)/fuzz/%/brief)
	$(MAKE) fuzz FUZZ_FOLDER=brief FUZZ_FLAGS='-seed=1 -runs=5000 -reload=0 -use_cmp=0 -verbosity=0 -print_funcs=0'

$(BUILD)/tests/fuzz/%: $(BUILD)/tests/fuzz/%.o $(ARCHIVE)
	@$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(LINK_LIBRARIES)

# The corpus and any finding stay in build/fuzz/NAME.
fuzz/%: $(BUILD)/tests/fuzz/fuzz_%
	@mkdir -p $(BUILD)/$*/$(FUZZ_FOLDER)/corpus
	cd $(BUILD)/$*/$(FUZZ_FOLDER) && G_SLICE=always-malloc TARGETS=$(abspath tests/targets) \
		$(abspath $<) $(FUZZ_FLAGS) corpus

-include $(wildcard $(BUILD)/tests/fuzz/*.d)

# ---- Lint ----

# Target programs are slow or odd on purpose, and mark lines by comment: they are only formatted.
FORMATTED := $(shell find src include tests -name '*.[ch]' -o -name '*.cpp')
TIDIED := $(filter-out tests/targets/% tests/accuracy/% src/learn/lessons/%,$(filter %.c,$(FORMATTED)))

lint: $(TIDIED:%=tidy/%) lint-scripts
	clang-format --dry-run --Werror $(FORMATTED)
	$(PYTHON) -m flake8 .
	$(PYTHON) tests/tools/check_layers.py
	$(PYTHON) tests/tools/check_links.py

# The scripts share one scope, so it is tsc that checks their names. Debian keeps eslint's modules
# where only its own Node.js looks.
.PHONY: lint-scripts
lint-scripts: | libraries
	NODE_PATH=/usr/share/nodejs eslint -f unix src/report/html/assets
	tsc --allowJs --checkJs --noEmit --strict --target es2020 src/report/html/assets/*.js

tidy/%: | libraries
	@echo "TIDY $*"
	@$(CC) $(COMPILE_FLAGS) -Werror -O2 -S -o /dev/null $*
	@out=$$(clang-tidy --quiet $* -- $(COMPILE_FLAGS) 2>&1) || { echo "$$out"; exit 1; }

format: | libraries
	@clang-format -i $(FORMATTED)

clean:
	rm -rf $(BUILD)

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
