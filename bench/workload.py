"""Runs the programs in workloads/, and measures one build of a program against another."""

import argparse
import math
import os
import statistics
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from measure import TOP, Command, Cost, measure

WORKLOADS = TOP / "bench" / "workloads"
TRAINING = WORKLOADS / "train"
HELD_OUT = WORKLOADS / "other"
# The fewest rounds whose range holds their median with 95% confidence.
FEWEST_ROUNDS = 6
# A wrongly rewritten program may never end.
TIME_LIMIT: Command = ["timeout", "--foreground", "--signal=KILL", "300"]


@dataclass(frozen=True)
class Speedup:
    median: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.median:.3f} ({self.low:.3f} to {self.high:.3f})"


def summarize(ratios: Sequence[float]) -> Speedup:
    """The median with the sign test's 95% interval, which assumes nothing about the shape of the noise."""
    ordered = sorted(ratios)
    count = len(ordered)
    dropped = 0
    while sum(math.comb(count, below) for below in range(dropped + 2)) / (1 << count) <= 0.025:
        dropped += 1
    return Speedup(statistics.median(ordered), ordered[dropped], ordered[-1 - dropped])


@dataclass(frozen=True)
class Job:
    """A workload with one folder of inputs, which any build of its program can run."""

    name: str
    inputs: Path

    def command(self, binary: Path) -> Command:
        return ["env", f"INPUTS={self.inputs}", WORKLOADS / "run", self.name, binary.absolute(), *TIME_LIMIT]

    def cost(self, binary: Path) -> Cost:
        return measure(self.command(binary))

    def output(self, binary: Path) -> bytes | None:
        """None if the program fails."""
        done = subprocess.run(
            self.command(binary), stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        return done.stdout if done.returncode == 0 else None

    def speedup(self, original: Path, other: Path, rounds: int, in_turn: bool) -> Speedup:
        """Compares CPU times on one CPU, with the two builds taking turns to start first.

        Time-slicing them cancels a noisy host, but they then share caches. In turn is how users run them,
        and needs more rounds.
        """
        pinned: Command = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]

        def cpu_seconds(binary: Path) -> float:
            return measure([*pinned, *self.command(binary)]).cpu_seconds

        ratios = []
        with ThreadPoolExecutor(max_workers=1 if in_turn else 2) as pool:
            for number in range(rounds):
                step = -1 if number % 2 else 1
                before, after = list(pool.map(cpu_seconds, [original, other][::step]))[::step]
                ratios.append(before / after)
        return summarize(ratios)


def round_count(text: str) -> int:
    """For argparse."""
    if int(text) < FEWEST_ROUNDS:
        raise argparse.ArgumentTypeError(f"an interval needs at least {FEWEST_ROUNDS} rounds")
    return int(text)
