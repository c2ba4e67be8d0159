"""Makes the recordings that the benchmarks read, once each, in one folder."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import TOP, Command, measure
from workload import TRAINING, WORKLOADS

# Small enough to trace instruction by instruction, with nearly all its time in one loop.
ONE_LOOP = TOP / "tests" / "recording" / "programs" / "branches.c"


@dataclass(frozen=True)
class Input:
    binary: Path
    recording: Path


class RecordingInputs:
    """`built` is where the workloads are; missing ones are built."""

    def __init__(self, folder: Path, built: Path) -> None:
        self.folder = folder.absolute()
        self.built = built.absolute()

    def mixed_spe(self, megabytes: int) -> Input:
        """Loads, stores, branches with PBT and other operations, from all over SQLite."""
        return self._walked(f"mixed-spe-{megabytes}", megabytes, "--pbt", "--period=8")

    def branch_spe(self, megabytes: int) -> Input:
        """Branches only, with PBT, from all over SQLite."""
        return self._walked(f"branch-spe-{megabytes}", megabytes, "--pbt", "--branches-only", "--period=2")

    def branch_stacks(self, megabytes: int) -> Input:
        """Stacks of 32 branches, from all over SQLite."""
        return self._walked(f"branch-stacks-{megabytes}", megabytes, "--brbe", "--period=100")

    def loop_spe(self, megabytes: int) -> Input:
        """Branches only, without PBT, from a real run of one small program."""
        return self._traced(f"loop-spe-{megabytes}", megabytes, "--branches-only", "--period=8")

    def loop_branch_stacks(self, megabytes: int) -> Input:
        return self._traced(f"loop-stacks-{megabytes}", megabytes, "--brbe", "--period=100")

    def timer_samples(self, name: str, runs: int) -> Input:
        """A real `perf record` of a workload, at 20,000 samples a second."""
        binary = self._workload(name)
        perf: Command = ["perf", "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-c", "50000", "-o"]
        # perf puts its own folder first on PATH, and the peer's holds programs for another C library.
        own_path: Command = ["/usr/bin/env", f"PATH={os.environ['PATH']}", f"INPUTS={TRAINING}"]
        loop: Command = [*own_path, "sh", "-c", f'for run in $(seq {runs}); do "$@" || exit; done', "sh"]
        job: Command = [WORKLOADS / "run", name, binary]
        return Input(
            binary, self._made(f"timer-{name}-{runs}.data", lambda to: [*perf, to, "--", *loop, *job])
        )

    def _workload(self, name: str) -> Path:
        if not (self.built / name).exists():
            subprocess.run([WORKLOADS / "build", self.built, name], stdout=sys.stderr, check=True)
        return self.built / name

    def _made(self, name: str, command: Callable[[Path], Command]) -> Path:
        path, unfinished = self.folder / name, self.folder / f"{name}.part"
        if not path.exists():
            print(f"making {name}", file=sys.stderr)
            measure(command(unfinished))
            unfinished.rename(path)
            os.sync()  # or the disk would be busy with it during the measurement
        return path

    def _synthetic(self, name: str, binary: Path, megabytes: int, *options: str) -> Input:
        maker: Command = [TOP / "tools" / "make-arm-recording", f"--megabytes={megabytes}", *options]
        return Input(binary, self._made(f"{name}.data", lambda to: [*maker, "-o", to, "--", binary]))

    def _walked(self, name: str, megabytes: int, *options: str) -> Input:
        return self._synthetic(name, self._workload("sqlite-arm64"), megabytes, "--walk=2000000", *options)

    def _traced(self, name: str, megabytes: int, *options: str) -> Input:
        compiler: Command = ["aarch64-linux-gnu-gcc", "-O2", "-static", "-Wl,--emit-relocs", ONE_LOOP, "-o"]
        return self._synthetic(name, self._made("branches", lambda to: [*compiler, to]), megabytes, *options)
