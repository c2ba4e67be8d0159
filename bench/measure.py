"""What the benchmarks share: the cost of a command, and Markdown tables."""

import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path]


class CommandFailed(Exception):
    """A command ended with a status other than 0."""


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: Command, stdout: Path | None = None) -> Cost:
    """Runs a command that has to succeed. Its output goes to the file `stdout`, or nowhere."""
    with (
        open(stdout or os.devnull, "wb") as output,
        tempfile.TemporaryFile("w+", errors="replace") as errors,
        tempfile.NamedTemporaryFile("r") as peak,
    ):
        # A child's peak memory starts at its parent's, so GNU time, which is tiny, stands in between.
        timed: Command = ["time", "--format=%M", f"--output={peak.name}", *command]
        start = time.perf_counter()
        process = subprocess.Popen(timed, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            errors.seek(0)
            last_words = " ".join(errors.read().splitlines()[-3:])
            raise CommandFailed(
                f"{shlex.join(map(str, command))}: status {process.returncode}. {last_words}".strip()
            )
        return Cost(wall_seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) * 1024)


def best_of(run: Callable[[], Cost], times: int = 3, patience_seconds: float = 10) -> Cost:
    """The quickest of a few runs; of fewer, once they have taken `patience_seconds`."""
    costs = [run()]
    while len(costs) < times and sum(cost.wall_seconds for cost in costs) < patience_seconds:
        costs.append(run())
    return min(costs, key=lambda cost: cost.wall_seconds)


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def format_bytes(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if abs(count) >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose columns also line up as plain text."""
    lines = [header, *rows]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
