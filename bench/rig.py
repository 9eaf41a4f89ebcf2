# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running the programs, in turns, and holding figures against targets."""
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

from harness import run_pair

MIB = 1 << 20
DEPTH = 128  # as in endpoint.h
Command = list[str]
Measure = Callable[[], float]


@dataclass
class Result:
    measure: str
    figure: float
    detail: str
    at_least: float | None = None
    at_most: float | None = None

    def met(self) -> bool:
        return ((self.at_least is None or self.figure >= self.at_least) and
                (self.at_most is None or self.figure <= self.at_most))

    def __str__(self) -> str:
        target = (f">= {self.at_least:g}" if self.at_least is not None else
                  f"<= {self.at_most:g}" if self.at_most is not None else "")
        verdict = "MISSED" if not self.met() else "met" if target else ""
        return (f"{self.measure:<58}{self.figure:>7.4g}  {target:<8}"
                f"{verdict:<8}{self.detail}")


def last_numbers(output: str) -> list[float]:
    rows = re.findall(r"^[ \t]*\d[\d. \t]*$", output, re.MULTILINE)
    return [float(word) for word in rows[-1].split()]


def numbers(command: Command) -> list[float]:
    return last_numbers(subprocess.check_output(command, text=True))


def callgrind(prefix: Command, program: Command,
              *names: str) -> dict[str, int]:
    """Gives the instructions in the last call of each counted_NAME()."""
    totals = {}
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(
            [*prefix, "valgrind", "-q", "--tool=callgrind",
             f"--callgrind-out-file={directory}/%p",
             "--toggle-collect=counted_*",
             *(f"--dump-after=counted_{name}" for name in names), *program],
            check=True)
        for dump in sorted(Path(directory).glob("*.*"),
                           key=lambda path: int(path.suffix[1:])):
            found = re.search(r"counted_(\w+).*^totals: (\d+)",
                              dump.read_text(), re.MULTILINE | re.DOTALL)
            assert found
            totals[found[1]] = int(found[2])
    return totals


def perftest_command(name: str, size: int, count: int,
                     *options: str) -> Command:
    return [f"ib_{name}", "-F", "-s", str(size), "-n", str(count), *options]


def perftest_figure(name: str, size: int, columns: list[float]) -> float:
    if name.endswith("lat"):
        return columns[4]
    # Of two rounded columns, use the one that has more digits.
    return columns[3] * MIB / size if size > 1000 else columns[4] * 1e6


class Rig:
    def __init__(self, build: Path, runs: int, card: str) -> None:
        self.build = build
        self.runs = runs
        self.card = card
        self.mfhca = [str(build / "bin/mfhca"), "run", "--card", card]
        self.private = self.mfhca + ["--private-memory"]
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            sys.exit("bench: the two sides need a processor each")
        self.pins = [["taskset", "-c", str(cpu)] for cpu in cpus[:2]]

    def program(self, name: str, mode: str, size: int, count: int) -> Command:
        return [str(self.build / "bench" / name), mode, str(size), str(count)]

    def floor(self, mode: str, size: int, count: int) -> float:
        return numbers(self.program("floor", mode, size, count))[0]

    def pair(self, prefix: Command, program: Command) -> list[float]:
        """Returns the columns of the client's last line of results."""
        return last_numbers(run_pair(prefix + self.pins[0] + program,
                                     prefix + self.pins[1] + program))

    def perftest(self, prefix: Command, name: str, size: int, count: int,
                 *options: str) -> float:
        """Returns the median in microseconds, or messages per second."""
        return perftest_figure(name, size, self.pair(
            prefix, perftest_command(name, size, count, *options)))

    def ucx(self, test: str, size: int, count: int) -> float:
        """In the same units as perftest()."""
        columns = self.pair(["env", "UCX_TLS=sm"],
                            ["ucx_perftest", "-t", test, "-s", str(size),
                             "-n", str(count), "-f"])
        return columns[1] if test.endswith("lat") else columns[-1]

    def alternate(self, label: str, *measures: Measure) -> list[float]:
        """Returns the median of each."""
        rounds = []
        for number in range(self.runs):
            rounds.append([measure() for measure in measures])
            figures = ", ".join(f"{figure:.4g}" for figure in rounds[-1])
            print(f"{label}, {number + 1}/{self.runs}: {figures}",
                  file=sys.stderr)
        return [median(column) for column in zip(*rounds)]

    def ratio(self, label: str, ours: Measure, peer: Measure, unit: str,
              at_least: float | None = None,
              at_most: float | None = None) -> Result:
        mine, theirs = self.alternate(label, ours, peer)
        return Result(label, mine / theirs,
                      f"{mine:.4g} to {theirs:.4g} {unit}", at_least, at_most)
