"""Follows a program under qemu-user, one instruction at a time."""

import itertools
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

Step = tuple[int, int]  # an instruction's address, and that of the next one executed


def executed_steps(
    command: Sequence[str | Path], code_start: int = 0, stdout: IO[str] | int = sys.stderr
) -> Iterator[Step]:
    """The first thread's steps, with addresses as if the program's code were loaded at `code_start`.

    `command` has to start qemu once. Raises CalledProcessError at the end if it fails.
    """
    read_end, write_end = os.pipe()
    tracing = {
        "QEMU_SINGLESTEP": "1",
        "QEMU_LOG": "page,exec,nochain",
        "QEMU_LOG_FILENAME": f"/dev/fd/{write_end}",
    }
    qemu = subprocess.Popen(command, env=os.environ | tracing, pass_fds=[write_end], stdout=stdout)
    os.close(write_end)
    with os.fdopen(read_end, "rb") as log:
        loaded_at = next((int(line.split()[1], 16) for line in log if line.startswith(b"start_code")), 0)
        shift = code_start - loaded_at
        yield from itertools.pairwise(
            int(line.split(b"/", 2)[1], 16) + shift for line in log if line.startswith(b"Trace 0:")
        )
    if qemu.wait() != 0:
        raise subprocess.CalledProcessError(qemu.returncode, command)
