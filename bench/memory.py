# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What shareable blocks and registration cost a program."""
from statistics import median
from typing import Iterator

from rig import MIB, Command, Result, Rig, numbers
from scale import alone, fabric_names

BLOCKS = (("4 KiB", 4096, 20_000_000), ("64 KiB", 65536, 4_000_000),
          ("4 MiB", 4 * MIB, 2000), ("1 GiB", 1024 * MIB, 1))


def unregistered(rig: Rig) -> Iterator[Result]:
    for name, size, count in BLOCKS:
        peaks: dict[int, list[float]] = {}

        def run(prefix: Command) -> float:
            taken, peak = numbers(
                prefix + rig.program("memory", "unregistered", size, count))
            peaks.setdefault(len(prefix), []).append(peak / 1024)
            return taken

        label = f"Unregistered {name} blocks, to private memory"
        yield rig.ratio(f"{label}: time", lambda: run(rig.mfhca),
                        lambda: run(rig.private), "us", at_most=1.1)
        ours, private = (median(sizes) for sizes in peaks.values())
        yield Result(f"{label}: memory", ours / private,
                     f"{ours:.4g} to {private:.4g} MiB", at_most=1.1)


def registration(rig: Rig) -> Iterator[Result]:
    def among(mappings: int) -> float:
        return numbers(
            alone(rig, next(fabric_names)) +
            rig.program("memory", "among-mappings", mappings, 10_000))[0]

    yield rig.ratio("Registration among 30,000 mappings, to among few",
                    lambda: among(30_000), lambda: among(0), "us",
                    at_most=1.25)
