# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Embedded mode beside UCX and the machine's floors."""
import tempfile
from typing import Callable, Iterator

from harness import run_pair
from rig import MIB, Command, Result, Rig, numbers

SMALL = 500_000
LARGE = 5_000


def system_calls(label: str, run: Callable[[Command, int], object]) -> Result:
    """Set-up costs the same calls however many messages follow."""
    counts = []
    for messages in 1000, 1000 + SMALL:
        with tempfile.NamedTemporaryFile("r") as log:
            run(["strace", "-f", "-o", log.name], messages)
            counts.append(len(log.readlines()))
    more = counts[1] - counts[0]
    return Result(label, round(max(more, 0) / SMALL, 3),
                  f"{more:+} in {SMALL} more messages", at_most=0)


def sends(rig: Rig) -> Iterator[Result]:
    def traced(strace: Command, messages: int) -> None:
        program = ["ib_send_lat", "-F", "-s", "8", "-n", str(messages)]
        run_pair(rig.mfhca + rig.pins[0] + program,
                 rig.mfhca + rig.pins[1] + strace + program)

    yield rig.ratio("ib_send_lat, 8 B, to UCX tag_lat",
                    lambda: rig.perftest(rig.mfhca, "send_lat", 8, SMALL),
                    lambda: rig.ucx("tag_lat", 8, SMALL), "us", at_most=2.5)
    yield rig.ratio("ib_send_bw, 8 B, to UCX tag_bw",
                    lambda: rig.perftest(rig.mfhca, "send_bw", 8, 4 * SMALL),
                    lambda: rig.ucx("tag_bw", 8, 4 * SMALL), "a second",
                    at_least=0.3)
    yield system_calls("System calls for each 8 B SEND", traced)


def one_sided(rig: Rig) -> Iterator[Result]:
    count = SMALL // 5
    write, read, *floors = rig.alternate(
        "ib_write_lat, ib_read_lat, pwrite, process_vm_writev",
        lambda: rig.perftest(rig.mfhca, "write_lat", 8, count),
        lambda: rig.perftest(rig.mfhca, "read_lat", 8, count),
        lambda: rig.floor("pwrite-ping-pong", 8, count),
        lambda: rig.floor("writev-ping-pong", 8, count))
    for name, ours in ("write", write), ("read", read):
        yield Result(f"ib_{name}_lat, 8 B, to a bare ping-pong",
                     ours / min(floors), f"{ours:.4g} to {min(floors):.4g} us",
                     at_most=1.3)
    yield rig.ratio(
        "ib_write_bw -l 32, 8 B, to process_vm_writev of 32",
        lambda: rig.perftest(rig.mfhca, "write_bw", 8, 1 << 20, "-l", "32"),
        lambda: rig.floor("writev-batches", 8, 1 << 20), "a second",
        at_least=0.7)


def bandwidth(rig: Rig) -> Iterator[Result]:
    for name in "write_bw", "read_bw", "send_bw":
        yield rig.ratio(f"ib_{name}, 1 MiB, to process_vm_writev",
                        lambda: rig.perftest(rig.mfhca, name, MIB, LARGE),
                        lambda: rig.floor("writev", MIB, LARGE), "MiB/s",
                        at_least=0.9)


def shared(rig: Rig) -> Iterator[Result]:
    def write(mode: str, size: int, count: int, *wrapper: str) -> float:
        return numbers(rig.mfhca + list(wrapper) +
                       rig.program("shared_write", mode, size, count))[0]

    yield rig.ratio("WRITE to a memfd, 1 MiB, to memcpy",
                    lambda: write("stream", MIB, 2 * LARGE),
                    lambda: rig.floor("memcpy", MIB, 2 * LARGE), "MiB/s",
                    at_least=0.8)
    yield rig.ratio("WRITE to a memfd, 8 B, to a shared cache line",
                    lambda: write("ping-pong", 8, SMALL),
                    lambda: rig.floor("store-ping-pong", 8, SMALL), "us")
    yield system_calls(
        "System calls for each 8 B WRITE to a memfd",
        lambda strace, count: write("ping-pong", 8, count, *strace))
