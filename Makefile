# Everything is built under build/. `make SANITIZE=address,undefined BUILD=build/asan` builds a checked copy.
VERSION = 1.0
prefix ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

LIBRARIES = libdw libelf liblz4 libxxhash ncursesw json-c capstone
LIBRARY_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)))
FOUND_LIBS := $(shell $(PKG_CONFIG) --libs $(LIBRARIES) 2>/dev/null)
LIBS = $(FOUND_LIBS) -liberty -ldl -lm -pthread
SOURCE_FLAGS = -std=gnu11 -D_GNU_SOURCE -DLEAKTRAIL_VERSION='"$(VERSION)"' -I. -Irecorder/include $(LIBRARY_FLAGS) \
	-Wall -Wextra -Wshadow -Wstrict-prototypes $(WERROR)
# The sanitizers are linked in, as clang does anyway, so that they work whatever LD_PRELOAD holds.
STATIC_SANITIZERS := $(if $(findstring clang,$(shell $(CC) --version 2>&1)),,-static-libasan -static-libubsan)
TOOL_FLAGS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all $(STATIC_SANITIZERS))
# The probe runs inside malloc and under exceptions, and must never bind a symbol lazily. It defines libc's
# functions under their own names and calls C from assembly, so it undoes some of a distribution's flags.
PROBE_FLAGS = -fPIC -fvisibility=hidden -ftls-model=initial-exec -fasynchronous-unwind-tables -fno-plt \
	-Wp,-U_FORTIFY_SOURCE,-U_FILE_OFFSET_BITS,-U_TIME_BITS -fno-stack-protector -fno-lto
PROBE_LINK = -shared -static-libgcc -Wl,-z,now,-z,defs,-z,nodelete,-z,noseparate-code,--as-needed -ldl -pthread

find = $(sort $(shell find $(1) -name '$(2)'))
PROBE_SOURCES := $(filter-out recorder/probe/arch/decode_%,$(call find,recorder/probe recorder/handles,*.c))
TOOL_SOURCES := $(filter-out $(PROBE_SOURCES),$(call find,format recorder viewer,*.c))
PROBE_OBJECTS = $(PROBE_SOURCES:%.c=$(BUILD)/probe/%.o)
TOOL_OBJECTS = $(TOOL_SOURCES:%.c=$(BUILD)/tool/%.o)
MAIN_OBJECT = $(BUILD)/tool/viewer/cli/main.o
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*.c))
SAMPLES = $(patsubst %.c,$(BUILD)/%,$(wildcard samples/*.c))
ALL_CODE := $(foreach pattern,*.c *.h *.cpp,$(call find,format recorder viewer tests samples,$(pattern)))

.PHONY: all samples units demo test lint tidy bench install uninstall deb clean
all: $(BUILD)/leaktrail $(BUILD)/libleaktrail.so
samples: $(SAMPLES)
units: $(UNIT_TESTS)

$(BUILD)/tool/%.o: %.c Makefile
	$(if $(FOUND_LIBS),,$(error $(PKG_CONFIG) does not find all of: $(LIBRARIES). README.md names the packages))
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(TOOL_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/probe/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(PROBE_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/tool/viewer/model/suppressions.o: viewer/model/built-in.supp
$(BUILD)/probe/recorder/handles/mpi/table.o: recorder/handles/mpi/calls.txt

$(BUILD)/tool.a: $(filter-out $(MAIN_OBJECT),$(TOOL_OBJECTS))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/leaktrail: $(TOOL_OBJECTS)
	$(CC) $(TOOL_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libleaktrail.so: $(PROBE_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(PROBE_LINK)

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/tool/tests/unit/%.o $(BUILD)/tool.a
	@mkdir -p $(@D)
	$(CC) $(TOOL_FLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

$(BUILD)/samples/%: samples/%.c recorder/include/leaktrail.h
	@mkdir -p $(@D)
	$(CC) -O2 -g -Wall -Wextra $(WERROR) -Irecorder/include -pthread -o $@ $<

demo:
	@.ci/install-packages build
	@$(MAKE) -s -j$(JOBS) all samples
	$(BUILD)/leaktrail record -o $(BUILD)/demo.trail -- $(BUILD)/samples/webd
	@if [ -t 0 ] && [ -t 1 ]; then $(BUILD)/leaktrail view $(BUILD)/demo.trail; \
	else $(BUILD)/leaktrail report $(BUILD)/demo.trail; fi

test:
	@.ci/install-packages build test
	@$(MAKE) -s -j$(JOBS) all samples units
	@LEAKTRAIL_BUILD='$(BUILD)' $(PYTHON) -B -m pytest -q -n $(JOBS) -p no:cacheprovider \
		$(if $(filter tests/%,$(TESTS)),,tests) $(TESTS)

# Each program prints its figures beside their targets, and fails if it missed one.
bench:
	@.ci/install-packages build test bench
	@$(MAKE) -s -j$(JOBS) all
	@missed=0; for program in $(shell find tests/bench -maxdepth 1 -name '*.py' -perm -u+x | sort); do \
		$(PYTHON) -B $$program --leaktrail $(BUILD)/leaktrail || missed=1; done; exit $$missed

lint:
	@.ci/install-packages build test lint
	clang-format --dry-run --Werror $(ALL_CODE)
	@$(MAKE) -s -j$(JOBS) BUILD=$(BUILD)/lint CFLAGS=-O1 WERROR=-Werror all samples tidy
	$(PYTHON) -m flake8 --max-line-length 120 tests
	$(if $(wildcard tests/bench/*.py),$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy $(wildcard tests/bench/*.py))
	mandoc -T lint -W warning man/*

tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter-out %.h,$(ALL_CODE)))
$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(if $(filter %.cpp,$<),-std=c++17 -fsized-deallocation,$(SOURCE_FLAGS)) \
		$(shell $(PKG_CONFIG) --cflags-only-I mpich | sed 's/-I/-isystem /g') >$@.log 2>&1 || { cat $@.log; false; }
	@mv $@.log $@

install uninstall deb: export VERSION := $(VERSION)
install uninstall: export prefix := $(prefix)
install: all
	@.ci/install add $(BUILD)

uninstall:
	@.ci/install remove

deb:
	@.ci/install-packages build deb
	@eval "$$(DEB_BUILD_MAINT_OPTIONS=hardening=+all dpkg-buildflags --export=sh)" && \
		$(MAKE) -s -j$(JOBS) BUILD=$(BUILD)/deb all
	@.ci/make-deb $(BUILD)/deb $(BUILD)

clean:
	rm -rf $(BUILD)

-include $(PROBE_OBJECTS:.o=.d) $(TOOL_OBJECTS:.o=.d) $(UNIT_TESTS:$(BUILD)/unit/%=$(BUILD)/tool/tests/unit/%.d)

# `make fuzz` runs each libFuzzer program of tests/fuzz, and `make fuzz-NAME` one. A program writes its own seeds to
# the folder named by FUZZ_SEEDS. Inputs that fail are left in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 600
FUZZERS = $(patsubst tests/fuzz/%.c,fuzz-%,$(wildcard tests/fuzz/*.c))
.PHONY: fuzz $(FUZZERS)
fuzz: $(FUZZERS)
$(FUZZERS): fuzz-%:
	@.ci/install-packages build fuzz
	@$(MAKE) -s CC=clang BUILD=$(BUILD)/fuzz SANITIZE=address,undefined,fuzzer-no-link $(BUILD)/fuzz/$*.fuzzer
	@mkdir -p $(BUILD)/fuzz/$*.corpus
	FUZZ_SEEDS=$(BUILD)/fuzz/$*.corpus $(BUILD)/fuzz/$*.fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 \
		-artifact_prefix=$(BUILD)/fuzz/$*- $(BUILD)/fuzz/$*.corpus

.PRECIOUS: $(BUILD)/tool/%.o
$(BUILD)/%.fuzzer: $(BUILD)/tool/tests/fuzz/%.o $(BUILD)/tool.a
	$(CC) $(TOOL_FLAGS) -fsanitize=fuzzer $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)
-include $(FUZZERS:fuzz-%=$(BUILD)/tool/tests/fuzz/%.d)
