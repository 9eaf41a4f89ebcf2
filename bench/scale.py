# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What a fabric costs: to start, when idle, and as it grows."""
import contextlib
import itertools
import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import daemon_pid
from rig import MIB, Command, Result, Rig, numbers

IDLE_SECONDS = 3
GIB = 1 << 30
fabric_names = (f"new{number}" for number in itertools.count())


def nanoseconds_run(process: Path) -> int:
    return sum(int(path.read_text().split()[0])
               for path in process.glob("task/*/schedstat"))


def shared_memory(fabric: str) -> float:
    """In MiB, all that anybody has touched: ICM, rings and the card."""
    for fd in Path(f"/proc/{daemon_pid(fabric)}").glob("fd/*"):
        # The connection that asked for the pid is just being closed.
        with contextlib.suppress(FileNotFoundError):
            if "mfhca-fabric" in os.readlink(fd):
                return fd.stat().st_blocks * 512 / MIB
    raise RuntimeError("the daemon has no shared memory")


def own_memory(process: Path) -> float:
    sizes = re.findall(r"^(?:RssAnon|RssFile|VmPTE):\s*(\d+)",
                       (process / "status").read_text(), re.MULTILINE)
    return sum(map(int, sizes)) / 1024


def idle(rig: Rig) -> Iterator[Result]:
    """Looks at a new daemon, kept by a program that sleeps."""
    fabric = next(fabric_names)
    command = rig.mfhca + ["--fabric", fabric, "sh", "-c",
                           "ibv_devinfo >/dev/null; echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        holder.stdout.readline()
        daemon = Path(f"/proc/{daemon_pid(fabric)}")
        time.sleep(0.5)
        before = nanoseconds_run(daemon)
        time.sleep(IDLE_SECONDS)
        used = nanoseconds_run(daemon) - before
        size = own_memory(daemon) + shared_memory(fabric)
    yield Result(f"Idle fabric, CPU in {IDLE_SECONDS} s", used, "ns",
                 at_most=0)
    yield Result("Idle fabric, memory", size, "MiB", at_most=32)


def start_up(rig: Rig) -> Iterator[Result]:
    def milliseconds(prefix: Command) -> float:
        start = time.monotonic()
        # On its own it may find no device, which is no failure here.
        subprocess.run(prefix + ["ibv_devinfo"], capture_output=True,
                       check=bool(prefix))
        return (time.monotonic() - start) * 1e3

    ours, bare = rig.alternate(
        "start-up",
        lambda: milliseconds(rig.mfhca + ["--fabric", next(fabric_names)]),
        lambda: milliseconds([]))
    yield Result("Start-up of a new fabric, over bare ibv_devinfo",
                 ours - bare, f"ms ({ours:.3g} to {bare:.3g})", at_most=100)


def icm(rig: Rig, fabric: str) -> float:
    shown = json.loads(subprocess.check_output(
        [rig.mfhca[0], "show", "--json", "--fabric", fabric]))
    return float(sum(table["mapped_bytes"]
                     for table in shown["cards"][0]["icm"]) / MIB)


def alone(rig: Rig, fabric: str) -> Command:
    """Shares a core with a new daemon: the time to wake another varies."""
    return rig.pins[0] + rig.mfhca + ["--fabric", fabric]


def many_qps(rig: Rig) -> Iterator[Result]:
    # In MiB: before the QPs, with them, and after them.
    mapped: dict[int, list[float]] = {}
    shared: dict[int, list[float]] = {}

    def cycle(count: int) -> float:
        fabric = next(fabric_names)
        mapped[count], shared[count] = [], []
        with subprocess.Popen(
                alone(rig, fabric) + rig.program("growth", "qps", count, 1),
                stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                text=True) as program:
            assert program.stdin and program.stdout
            while (line := program.stdout.readline()) == "resting\n":
                shared[count].append(shared_memory(fabric))
                mapped[count].append(icm(rig, fabric))
                print(file=program.stdin, flush=True)
        return float(line)

    yield rig.ratio("Time for each of 60,000 QPs, to each of 6,000",
                    lambda: cycle(60_000), lambda: cycle(6_000), "us",
                    at_most=1.25)
    before, peak, after = mapped[60_000]
    smaller = mapped[6_000][1] - mapped[6_000][0]
    yield Result("ICM for each of 60,000 QPs, to each of 6,000",
                 (peak - before) / smaller / 10,
                 f"{peak - before:.1f} and {smaller:.1f} MiB", at_most=1.25)
    yield Result("ICM left when they are destroyed", after - before, "MiB",
                 at_most=0)
    before, peak, after = shared[60_000]
    yield Result("Shared memory left when they are destroyed", after - before,
                 f"MiB, of {peak - before:.0f}")


def growth(rig: Rig) -> Iterator[Result]:
    def run(mode: str, size: int, count: int) -> list[float]:
        return numbers(rig.mfhca + rig.program("growth", mode, size, count))

    def among(mode: str, size: int, count: int) -> float:
        return numbers(alone(rig, next(fabric_names)) + ["--quiet"] +
                       rig.program("growth", mode, size, count))[0]

    yield rig.ratio("Latency among 60,000 idle QPs, to among 6,000",
                    lambda: among("idle", 60_000, 10_000_000),
                    lambda: among("idle", 6_000, 10_000_000), "us",
                    at_most=1.1)
    yield rig.ratio("An event while 10,000 QPs wait on RNR, to while none do",
                    lambda: among("waiting", 10_000, 100_000),
                    lambda: among("waiting", 0, 100_000), "us", at_most=1.5)
    yield rig.ratio("A region of 8 QPs among 25,000, to among 250",
                    lambda: among("among-qps", 25_000, 10_000),
                    lambda: among("among-qps", 250, 10_000), "us",
                    at_most=1.25)
    yield rig.ratio("A region with a window among 100,000, to among 100",
                    lambda: among("among-regions", 100_000, 10_000),
                    lambda: among("among-regions", 100, 10_000), "us",
                    at_most=1.25)
    yield rig.ratio("Registering 10 GiB, to 1 GiB, for each byte",
                    lambda: run("register", 10 * GIB, 10)[0],
                    lambda: run("register", GIB, 100)[0], "ms a GiB",
                    at_most=1.1)
    yield Result("Pages touched by registering 10 GiB",
                 run("register", 10 * GIB, 1)[1], "", at_most=0)
    yield rig.ratio("Two threads' message rate, to one's",
                    lambda: run("threads", 2, 3_000_000)[0],
                    lambda: run("threads", 1, 3_000_000)[0], "a second",
                    at_least=1.7)
    many, few = rig.alternate("long posts",
                              lambda: run("crowd", 20, 20_000)[0],
                              lambda: run("crowd", 2, 200_000)[0])
    yield Result("Posts in a million that spin 1 ms, with 20 senders", many,
                 f"{few:g} with 2", at_most=10)
