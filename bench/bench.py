# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Measures embedded mode beside its peers, in alternating runs."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable

from harness import daemon_pid, run_pair

MIB = 1 << 20
LATENCY_MESSAGES = 500_000
BANDWIDTH_MESSAGES = 5_000
IDLE_SECONDS = 3


@dataclass
class Result:
    measure: str
    figure: str
    target: str
    met: bool


class Bench:
    def __init__(self, build: Path, runs: int) -> None:
        self.build = build
        self.runs = runs
        self.mfhca = [str(build / "bin/mfhca"), "run"]
        cpus = sorted(os.sched_getaffinity(0))
        if len(cpus) < 2:
            sys.exit("bench: the two sides need a processor each")
        self.pins = [["taskset", "-c", str(cpu)] for cpu in cpus[:2]]

    def pair(self, prefix: list[str], program: list[str]) -> str:
        return run_pair(prefix + self.pins[0] + program,
                        prefix + self.pins[1] + program)

    def perftest(self, program: str, size: int, count: int) -> list[float]:
        """Returns the columns of the line of results."""
        output = self.pair(self.mfhca,
                           [program, "-F", "-s", str(size), "-n", str(count)])
        return last_numbers(output)

    def ucx_latency(self) -> float:
        return last_numbers(self.pair(
            ["env", "UCX_TLS=sm"],
            ["ucx_perftest", "-t", "tag_lat", "-s", "8", "-f",
             "-n", str(LATENCY_MESSAGES)]))[1]

    def bare_write(self) -> float:
        return float(subprocess.check_output(
            self.pins[1] + [str(self.build / "bench/bare_write"), str(MIB),
                            str(BANDWIDTH_MESSAGES)]))

    def alternate(self, label: str, ours: Callable[[], float],
                  peer: Callable[[], float]) -> tuple[float, float]:
        rounds = []
        for number in range(self.runs):
            rounds.append((ours(), peer()))
            print(f"{label} {number + 1}/{self.runs}: {rounds[-1][0]:g} "
                  f"against {rounds[-1][1]:g}", file=sys.stderr)
        return median(r[0] for r in rounds), median(r[1] for r in rounds)

    def send_latency(self) -> list[Result]:
        # Both programs report the median of their samples here.
        ours, peer = self.alternate(
            "latency",
            lambda: self.perftest("ib_send_lat", 8, LATENCY_MESSAGES)[4],
            self.ucx_latency)
        return [Result("ib_send_lat, 8 B, to UCX tag_lat",
                       f"{ours / peer:.2f} ({ours:.2f} to {peer:.3f} us)",
                       "at most 5", ours / peer <= 5)]

    def write_bandwidth(self) -> list[Result]:
        ours, peer = self.alternate(
            "bandwidth",
            lambda: self.perftest("ib_write_bw", MIB, BANDWIDTH_MESSAGES)[3],
            self.bare_write)
        return [Result("ib_write_bw, 1 MiB, to process_vm_writev",
                       f"{ours / peer:.2f} ({ours:.0f} to {peer:.0f} MiB/s)",
                       "at least 0.7", ours / peer >= 0.7)]

    def count_system_calls(self, messages: int) -> int:
        program = ["ib_send_lat", "-F", "-s", "8", "-n", str(messages)]
        with tempfile.NamedTemporaryFile("r") as log:
            run_pair(self.mfhca + self.pins[0] + program,
                     self.mfhca + self.pins[1]
                     + ["strace", "-f", "-o", log.name] + program)
            return len(log.readlines())

    def system_calls(self) -> list[Result]:
        """Set-up costs the same calls however many messages follow."""
        few, many = 1000, 1000 + LATENCY_MESSAGES
        more = self.count_system_calls(many) - self.count_system_calls(few)
        each = max(more, 0) / (many - few)
        return [Result("System calls for each 8 B SEND",
                       f"{each:.4f} ({more:+} in {many - few} more)",
                       "0", round(each, 4) == 0)]

    def idle(self) -> list[Result]:
        """Looks at a new daemon, kept by a program that sleeps."""
        command = self.mfhca + ["--fabric", "idle", "sh", "-c",
                                "ibv_devinfo >/dev/null; echo; exec cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as holder:
            assert holder.stdout
            holder.stdout.readline()
            time.sleep(0.5)
            daemon = Path(f"/proc/{daemon_pid('idle')}")
            before = nanoseconds_run(daemon)
            time.sleep(IDLE_SECONDS)
            used = nanoseconds_run(daemon) - before
            size = memory_used(daemon) / MIB
        return [Result(f"Idle fabric, CPU in {IDLE_SECONDS} s", f"{used} ns",
                       "0", used == 0),
                Result("Idle fabric, memory", f"{size:.1f} MiB",
                       "under 32", size < 32)]


def last_numbers(output: str) -> list[float]:
    rows = re.findall(r"^[ \t]*\d[\d. \t]*$", output, re.MULTILINE)
    return [float(word) for word in rows[-1].split()]


def nanoseconds_run(process: Path) -> int:
    return sum(int(path.read_text().split()[0])
               for path in process.glob("task/*/schedstat"))


def memory_used(process: Path) -> int:
    """Its own pages, and all of the shared memory, whoever touched it."""
    status = (process / "status").read_text()
    own = re.findall(r"^(?:RssAnon|RssFile|VmPTE):\s*(\d+)", status, re.M)
    shared = [fd.stat().st_blocks * 512 for fd in process.glob("fd/*")
              if "mfhca-fabric" in os.readlink(fd)]
    return sum(map(int, own)) * 1024 + shared[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 100),
                        metavar="N", help="runs of each side (default: 5)")
    arguments = parser.parse_args()
    bench = Bench(arguments.build, arguments.runs)

    with tempfile.TemporaryDirectory() as runtime:
        os.environ["MFHCA_RUNTIME_DIR"] = runtime
        results = (bench.send_latency() + bench.system_calls()
                   + bench.write_bandwidth() + bench.idle())
    print()
    for result in results:
        print(f"{result.measure:<42}{result.figure:<32}{result.target:<14}"
              f"{'met' if result.met else 'MISSED'}")
    return 0 if all(result.met for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
