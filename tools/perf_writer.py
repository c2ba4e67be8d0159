"""Writes the perf.data that perf would, for one process on a Neoverse V2 with SPE or BRBE."""

import itertools
import os
import struct
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

PID = 4242
SPE_PMU_TYPE = 8
MIDR_NEOVERSE_V2 = 0x410FD4F1
SPE_RECORD_BYTES = 64
CHUNK_SAMPLES = 8192
TICKS_PER_SAMPLE = 50
SAMPLER_IDS, TRACKER_IDS = 100, 200
COMM, EXIT, SAMPLE, MMAP2, AUX = 3, 4, 9, 10, 11
FINISHED_ROUND, ID_INDEX, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 68, 69, 70, 71, 79


@dataclass(frozen=True)
class Segment:
    address: int
    offset: int
    code: bytes


@dataclass(frozen=True)
class Setup:
    program: str
    segments: Sequence[Segment]
    period: int
    cpus: int
    brbe: bool
    branches_only: bool


def padded(data: bytes, multiple: int = 8) -> bytes:
    return data + bytes(-len(data) % multiple)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(padded(body))) + padded(body)


def kernel_record(kind: int, body: bytes, time: int, cpu: int, misc: int = 0) -> bytes:
    """With the sample id of the tracking event: tid, time, cpu, identifier."""
    return record(
        kind, padded(body) + struct.pack("<IIQIIQ", PID, PID, time, cpu, 0, TRACKER_IDS + cpu), misc
    )


def attribute(kind: int, config: int, period: int, flags: int, branches: bool = False) -> bytes:
    sample_type = 0x1 | 0x2 | 0x4 | 0x80 | 0x10000 | 0x800 * branches
    head = struct.pack("<IIQQQQQ", kind, 128, config, period, sample_type, 4, flags).ljust(72, b"\0")
    return (head + struct.pack("<Q", 9 * branches)).ljust(128, b"\0")


def string(text: str) -> bytes:
    data = padded(text.encode() + b"\0", 64)
    return struct.pack("<I", len(data)) + data


def spe_description(cpus: int) -> Iterator[bytes]:
    yield record(TIME_CONV, struct.pack("<5QBB", 0, 1, 0, 0, (1 << 64) - 1, 1, 0))
    blocks = (
        struct.pack("<6Q", 0x1010101010101010, cpu, 3, MIDR_NEOVERSE_V2, SPE_PMU_TYPE, 256)
        for cpu in range(cpus)
    )
    yield record(AUXTRACE_INFO, struct.pack("<II4Q", 4, 0, 2, 4, SPE_PMU_TYPE, cpus) + b"".join(blocks))


def process_records(setup: Setup) -> Iterator[bytes]:
    ids = [
        struct.pack("<4Q", first + cpu, cpu, cpu, PID)
        for first in (SAMPLER_IDS, TRACKER_IDS)
        for cpu in range(setup.cpus)
    ]
    yield record(ID_INDEX, struct.pack("<Q", len(ids)) + b"".join(ids))
    path = os.fsencode(setup.program)
    yield kernel_record(
        COMM, struct.pack("<II", PID, PID) + os.path.basename(path)[:15] + b"\0", 100, 0, 0x2000
    )
    for segment in setup.segments:
        slack = segment.address % 4096
        size = -(-(len(segment.code) + slack) // 4096) * 4096
        place = (segment.address - slack, size, segment.offset - slack)
        mapping = struct.pack("<IIQQQIIQQII", PID, PID, *place, 8, 1, 1, 0, 5, 2)
        yield kernel_record(MMAP2, mapping + path + b"\0", 200, 0, 2)


def write_samples(out: BinaryIO, setup: Setup, samples: Sequence[bytes], repeat: int) -> list[int]:
    """Writes the samples a buffer at a time, and returns the file offsets of the AUXTRACE records."""
    chunks = [samples[first : first + CHUNK_SAMPLES] for first in range(0, len(samples), CHUNK_SAMPLES)]
    time, stream_offsets, traces = 1000, [0] * setup.cpus, []
    for chunk, cpu in zip(chunks * repeat, itertools.cycle(range(setup.cpus))):
        times = range(time, time + TICKS_PER_SAMPLE * len(chunk), TICKS_PER_SAMPLE)
        time = times.stop
        if setup.brbe:
            for at, sample in zip(times, chunk):
                head = struct.pack(
                    "<IHHQ8sIIQQ", SAMPLE, 2, 40 + len(sample), SAMPLER_IDS + cpu, sample, PID, PID, at, cpu
                )
                out.write(head + sample[8:])
        else:
            words = array("Q", b"".join(chunk))
            words[SPE_RECORD_BYTES // 8 - 1 :: SPE_RECORD_BYTES // 8] = array("Q", times)
            size = 8 * len(words)
            out.write(kernel_record(AUX, struct.pack("<3Q", stream_offsets[cpu], size, 0), time, cpu))
            traces.append(out.tell())
            out.write(
                record(AUXTRACE, struct.pack("<3Q4I", size, stream_offsets[cpu], time, cpu, PID, cpu, 0))
            )
            out.write(words.tobytes())
            stream_offsets[cpu] += size
        out.write(record(FINISHED_ROUND, b""))
    out.write(kernel_record(EXIT, struct.pack("<4IQ", PID, 1, PID, 1, time + 1000), time + 1000, 0))
    return traces


def events(setup: Setup) -> list[tuple[str, bytes, bytes]]:
    """The name, attribute and ids of the sampling event and of the tracking one."""
    flags, tracking = 1 << 18 | 0x60, 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24
    if setup.brbe:
        name, sampler = "instructions:u", attribute(0, 1, setup.period, flags, branches=True)
    else:
        name = "arm_spe/branch_filter=1/u" if setup.branches_only else "arm_spe//u"
        sampler = attribute(SPE_PMU_TYPE, 1 | setup.branches_only << 32, setup.period, flags)
    ids = [array("Q", range(first, first + setup.cpus)).tobytes() for first in (SAMPLER_IDS, TRACKER_IDS)]
    return [(name, sampler, ids[0]), ("dummy:u", attribute(1, 9, 1, flags | tracking), ids[1])]


def features(setup: Setup, traces: Sequence[int]) -> dict[int, bytes]:
    described = (
        attr + struct.pack("<I", setup.cpus) + string(name) + ids for name, attr, ids in events(setup)
    )
    common = {
        3: string("synthetic"),
        4: string("6.14.0"),
        6: string("aarch64"),
        7: struct.pack("<II", setup.cpus, setup.cpus),
        9: string(f"{MIDR_NEOVERSE_V2:#018x}"),
        12: struct.pack("<II", 2, 128) + b"".join(described),
    }
    if setup.brbe:
        return common | {15: b""}
    return common | {
        16: struct.pack("<II", 1, SPE_PMU_TYPE) + string("arm_spe_0"),
        18: struct.pack("<Q", len(traces)) + b"".join(struct.pack("<QQ", at, 48) for at in traces),
    }


def write_perf_data(out: BinaryIO, setup: Setup, samples: Sequence[bytes], repeat: int) -> None:
    """A sample is an SPE record that ends in a timestamp to fill in, or an address and a branch stack."""
    out.write(bytes(104) + b"".join(ids for _, _, ids in events(setup)))
    attributes_at = out.tell()
    for index, (_, attr, ids) in enumerate(events(setup)):
        out.write(attr + struct.pack("<QQ", 104 + index * len(ids), len(ids)))
    data_at = out.tell()
    out.writelines([] if setup.brbe else spe_description(setup.cpus))
    out.writelines(process_records(setup))
    sections = features(setup, write_samples(out, setup, samples, repeat))
    data_size = out.tell() - data_at
    section_at = out.tell() + 16 * len(sections)
    for body in sections.values():
        out.write(struct.pack("<QQ", section_at, len(body)))
        section_at += len(body)
    out.writelines(sections.values())
    out.seek(0)
    layout = (104, 144, attributes_at, 288, data_at, data_size, 0, 0)
    out.write(b"PERFILE2" + struct.pack("<12Q", *layout, sum(1 << bit for bit in sections), 0, 0, 0))
