# Each goal installs the Debian packages that it needs (scripts/packages.txt) and then drives CMake.
#
#   make         the optimized program, at build/temper
#   make test    build and run the tests; TEMPER_WERROR=ON makes compiler warnings errors
#   make lint    check formatting, and run the static checkers
#   make demo    tune SQLite and print the measured speed-up
#   make bench   measure the rewriter beside BOLT; WORKLOADS="lua sqlite" chooses the programs
#   make bench-recordings   measure convert and dump beside perf2bolt and perf; ROWS="stacks" chooses the rows

.PHONY: all test lint demo bench bench-recordings clean configure-tests
.NOTPARALLEL:

CONFIGURE = cmake -S . -B build -G Ninja --log-level=WARNING $(if $(TEMPER_WERROR),-DTEMPER_WERROR=$(TEMPER_WERROR))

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

clean:
	rm -rf build
