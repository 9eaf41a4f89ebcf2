# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Embedded mode beside UCX and the machine's floors."""
import tempfile
from typing import Iterator

from harness import run_pair
from rig import DEPTH, MIB, Result, Rig, callgrind

SMALL = 500_000
LARGE = 5_000


def system_calls(rig: Rig, name: str) -> Result:
    """Set-up costs the same calls however many messages follow."""
    counts = []
    for messages in 1000, 1000 + SMALL:
        program = [f"ib_{name}", "-F", "-s", "8", "-n", str(messages)]
        with tempfile.NamedTemporaryFile("r") as log:
            run_pair(rig.mfhca + rig.pins[0] + program,
                     rig.mfhca + rig.pins[1] +
                     ["strace", "-f", "-o", log.name] + program)
            counts.append(len(log.readlines()))
    more = counts[1] - counts[0]
    return Result(f"System calls for each message of ib_{name}",
                  round(max(more, 0) / SMALL, 3),
                  f"{more:+} in {SMALL} more messages", at_most=0)


def instructions(rig: Rig, memory: str) -> Result:
    """In the last of six rounds, when the rings have all been round once."""
    program = rig.program("whole_send", memory, 8, 6)
    return Result(f"Instructions for a signalled SEND, 8 B, {memory}",
                  callgrind(rig.mfhca, program, "sends")["sends"] / DEPTH,
                  "from the post to both CQEs", at_most=1000)


def sends(rig: Rig) -> Iterator[Result]:
    for prefix, kind in (rig.mfhca, "shareable"), (rig.private, "private"):
        yield instructions(rig, kind)
        yield rig.ratio(f"ib_send_lat, 8 B, {kind}, to UCX tag_lat",
                        lambda: rig.perftest(prefix, "send_lat", 8, SMALL),
                        lambda: rig.ucx("tag_lat", 8, SMALL), "us",
                        at_most=1.4 if kind == "shareable" else 2.5)
        yield rig.ratio(f"ib_send_bw, 8 B, {kind}, to UCX tag_bw",
                        lambda: rig.perftest(prefix, "send_bw", 8, 4 * SMALL),
                        lambda: rig.ucx("tag_bw", 8, 4 * SMALL), "a second",
                        at_least=0.7 if kind == "shareable" else 0.3)
    yield system_calls(rig, "send_lat")


def one_sided(rig: Rig) -> Iterator[Result]:
    count = SMALL // 5
    for name in "write_lat", "read_lat", "atomic_lat":
        ours, private, *floors = rig.alternate(
            f"ib_{name}, private, pwrite, process_vm_writev",
            lambda: rig.perftest(rig.mfhca, name, 8, SMALL),
            lambda: rig.perftest(rig.private, name, 8, count),
            lambda: rig.floor("pwrite-ping-pong", 8, count),
            lambda: rig.floor("writev-ping-pong", 8, count))
        yield Result(f"ib_{name}, 8 B, times better than private",
                     private / ours, f"{ours:.4g} to {private:.4g} us",
                     at_least=7)
        yield system_calls(rig, name)
        if name != "atomic_lat":
            yield Result(f"ib_{name}, 8 B, private, to a bare ping-pong",
                         private / min(floors),
                         f"{private:.4g} to {min(floors):.4g} us",
                         at_most=1.2 if name == "write_lat" else 1.3)
    yield rig.ratio("ib_write_lat, 8 B, to UCX ucp_put_lat",
                    lambda: rig.perftest(rig.mfhca, "write_lat", 8, SMALL),
                    lambda: rig.ucx("ucp_put_lat", 8, SMALL), "us", at_most=3)
    yield rig.ratio("ib_write_lat, 8 B, to a shared cache line",
                    lambda: rig.perftest(rig.mfhca, "write_lat", 8, SMALL),
                    lambda: rig.floor("store-ping-pong", 8, SMALL), "us")
    yield rig.ratio(
        "ib_write_bw -l 32, 8 B, private, to process_vm_writev of 32",
        lambda: rig.perftest(rig.private, "write_bw", 8, 1 << 20, "-l", "32"),
        lambda: rig.floor("writev-batches", 8, 1 << 20), "a second",
        at_least=0.7)


def bandwidth(rig: Rig) -> Iterator[Result]:
    for name in "write_bw", "read_bw", "send_bw":
        yield rig.ratio(f"ib_{name}, 1 MiB, to memcpy",
                        lambda: rig.perftest(rig.mfhca, name, MIB, 2 * LARGE),
                        lambda: rig.floor("memcpy", MIB, 2 * LARGE), "MiB/s",
                        at_least=0.75 if name == "write_bw" else 0.7)
        yield rig.ratio(f"ib_{name}, 1 MiB, private, to process_vm_writev",
                        lambda: rig.perftest(rig.private, name, MIB, LARGE),
                        lambda: rig.floor("writev", MIB, LARGE), "MiB/s",
                        at_least=0.9)
    yield rig.ratio("ib_send_bw, 1 MiB, to UCX tag_bw",
                    lambda: rig.perftest(rig.mfhca, "send_bw", MIB, 2 * LARGE),
                    lambda: rig.ucx("tag_bw", MIB, 2 * LARGE), "MiB/s",
                    at_least=2.5)
