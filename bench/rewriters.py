"""Temper and BOLT behind one interface, so that the same code measures both."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from measure import Command


class Rewriter(Protocol):
    @property
    def name(self) -> str:
        ...

    def instrument(self, binary: Path, profile: Path, output: Path) -> Command:
        ...

    def optimize(self, binary: Path, profile: Path, output: Path) -> Command:
        ...


@dataclass(frozen=True)
class Temper:
    program: Path
    name: str = "Temper"

    def instrument(self, binary: Path, profile: Path, output: Path) -> Command:
        return [self.program, "instrument", binary, "-o", output, "--counts", profile]

    def optimize(self, binary: Path, profile: Path, output: Path) -> Command:
        return [self.program, "optimize", binary, "-p", profile, "-o", output, "--dyno-stats"]

    def shuffle(self, binary: Path, output: Path) -> Command:
        return [self.program, "optimize", binary, "--shuffle", "1", "-o", output]

    def convert(self, binary: Path, profile: Path, output: Path) -> Command:
        return [self.program, "convert", binary, "-p", profile, "-o", output]


@dataclass(frozen=True)
class Bolt:
    name: str = "BOLT"

    def instrument(self, binary: Path, profile: Path, output: Path) -> Command:
        return ["llvm-bolt", binary, "-instrument", f"-instrumentation-file={profile}", "-o", output]

    def optimize(self, binary: Path, profile: Path, output: Path) -> Command:
        passes = [
            "-reorder-blocks=ext-tsp",
            "-reorder-functions=cdsort",
            "-split-functions",
            "-split-all-cold",
        ]
        return ["llvm-bolt", binary, "-data", profile, "-o", output, *passes, "-dyno-stats"]

    def read_strictly(self, binary: Path, profile: Path) -> Command:
        return ["llvm-bolt", binary, "-data", profile, "-o", "/dev/null", "--stale-threshold=0"]
