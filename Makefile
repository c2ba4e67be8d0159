# Each goal installs the Debian packages that it needs (scripts/packages.txt) and then drives CMake.
#
#   make         the optimized program, at build/temper
#   make test    build and run the tests; TEMPER_WERROR=ON makes compiler warnings errors
#   make test-aarch64   cross-build for AArch64 and run the tests under qemu; TESTS=REGEX chooses them
#   make lint    check formatting, and run the static checkers
#   make demo    tune SQLite and print the measured speed-up
#   make bench   measure the rewriter beside BOLT; WORKLOADS="lua sqlite" chooses the programs
#   make bench-recordings   measure convert and dump beside perf2bolt and perf; ROWS="stacks" chooses the rows
#   make bench-report       measure report beside perf; ROWS="spe" chooses the rows
#   make bench-aarch64      count taken branches under qemu and time the rewriter, beside BOLT; ROWS="taken" chooses

.PHONY: all test test-aarch64 lint demo bench bench-recordings bench-report bench-aarch64 clean configure-tests
.NOTPARALLEL:

BUILD = build
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(if $(TEMPER_WERROR),-DTEMPER_WERROR=$(TEMPER_WERROR))

all:
	@scripts/install-packages build
	$(CONFIGURE)
	cmake --build build --target temper

configure-tests:
	@scripts/install-packages build test
	$(CONFIGURE) -DTEMPER_TESTS=ON

test: configure-tests
	cmake --build build
	@scripts/run-tests build

test-aarch64: BUILD = build/aarch64
test-aarch64:
	@scripts/install-packages build test
	@scripts/unpack-arm64 $(BUILD)/arm64 arm64-temper
	$(CONFIGURE) --toolchain scripts/aarch64-toolchain.cmake -DARM64_ROOT="$(CURDIR)/$(BUILD)/arm64/root" \
	  -DCMAKE_BUILD_TYPE=None -DTEMPER_TESTS=ON
	cmake --build $(BUILD)
	@scripts/run-tests $(BUILD) $(if $(TESTS),--tests-regex '$(TESTS)')

lint: configure-tests
	@scripts/lint build

demo: all
	bench/workloads/build build/demo sqlite
	build/temper tune -o build/demo/sqlite.tuned -- build/demo/sqlite < bench/workloads/train/sqlite.sql

bench: all
	@scripts/install-packages bench
	peers=$$(scripts/install-peers) && PATH="$$peers:$$PATH" bench/rewrite $(WORKLOADS)

bench-recordings: all
	@scripts/install-packages bench workload-arm64
	peers=$$(scripts/install-peers) && PATH="$$peers:$$PATH" bench/recordings $(ROWS)

bench-report: all
	@scripts/install-packages bench workload-arm64
	peers=$$(scripts/install-peers) && PATH="$$peers:$$PATH" bench/report $(ROWS)

bench-aarch64: all
	@scripts/install-packages bench workload-arm64
	peers=$$(scripts/install-peers) && PATH="$$peers:$$PATH" bench/aarch64 $(ROWS)

clean:
	rm -rf build
