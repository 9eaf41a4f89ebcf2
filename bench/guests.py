# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The figures that need a kernel of our own, from emulated guests.

Run as a program, this is the half that works inside the guest.
"""
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Iterator

import wire
from harness import run_pair
from network import Network
from rig import (DEPTH, Result, Rig, callgrind, last_numbers, perftest_command,
                 perftest_figure)

TOP = Path(__file__).resolve().parent.parent
KERNELS = "6.1", "6.12"
Figures = dict[str, list[float]]

# Each perftest with its size and count, and how many times better to be.
AGAINST_SOFT_ROCE = (("send_lat", 8, 5000, 8), ("write_lat", 8, 5000, 8),
                     ("write_bw", 65536, 1000, 30))
ON_THE_WIRE = (("send_lat", 8, 2000, 1), ("write_lat", 8, 2000, 1),
               ("write_bw", 65536, 300, 3))
Races = tuple[tuple[str, int, int, float], ...]


def in_guest(rig: Rig, task: str, *options: str) -> Figures:
    output = subprocess.check_output(
        [str(TOP / "scripts/vm"), "--no-kvm", *options, "--", "env",
         f"PYTHONPATH={TOP}/tests/support", sys.executable, "-B", __file__,
         task, str(rig.build), str(rig.runs), rig.card],
        text=True, env={**os.environ, "MFHCA_BUILD": str(rig.build)})
    *progress, last = output.splitlines()
    print(*progress, sep="\n", file=sys.stderr)
    figures: Figures = json.loads(last)
    return figures


def race_soft_roce(rig: Rig) -> Figures:
    subprocess.run("modprobe -a dummy rdma_rxe; ip link add d0 type dummy; "
                   "ip address add 192.0.2.1/24 dev d0; ip link set d0 up; "
                   "rdma link add rxe0 type rxe netdev d0",
                   shell=True, check=True)
    return {name: rig.alternate(
        name, lambda: rig.perftest(rig.mfhca, name, size, count),
        lambda: rig.perftest([], name, size, count, "-d", "rxe0", "-x", "1"))
        for name, size, count, _ in AGAINST_SOFT_ROCE}


def race_on_the_wire(rig: Rig) -> Figures:
    """Each side has a veth pair, as they cannot share one.

    Soft-RoCE works only in the initial namespace, and takes port 4791 of all
    addresses there. With both ends in it, each must accept a local source.
    """
    subprocess.run("""
        modprobe -a veth rdma_rxe
        ip link add end1 type veth peer name end2
        for n in 1 2; do
            echo 1 >/proc/sys/net/ipv4/conf/end$n/accept_local
            ip address add 192.0.2.$n/24 dev end$n
            ip link set end$n up
            rdma link add rxe$n type rxe netdev end$n
        done""", shell=True, check=True)

    def theirs(name: str, size: int, count: int) -> float:
        command = perftest_command(name, size, count, "-x", "1", "-d")
        return perftest_figure(name, size, last_numbers(run_pair(
            rig.pins[0] + command + ["rxe1"],
            rig.pins[1] + command + ["rxe2"])))

    with Network() as network:
        link = wire.Link(rig, network, 1500)
        figures = {name: rig.alternate(
            name, lambda: link.perftest(name, size, count),
            lambda: theirs(name, size, count))
            for name, size, count, _ in ON_THE_WIRE}
    return figures


def against_soft_roce(rig: Rig, task: str, races: Races,
                      where: str) -> Iterator[Result]:
    runs = {kernel: in_guest(rig, task, "--kernel", kernel)
            for kernel in KERNELS}
    for name, _, _, target in races:
        latency = name.endswith("lat")
        kernel = (min if latency else max)(
            KERNELS, key=lambda kernel: runs[kernel][name][1])
        ours, peer = runs[kernel][name]
        yield Result(f"{where}: ib_{name}, times better than Soft-RoCE",
                     peer / ours if latency else ours / peer,
                     f"{ours:.4g} to {peer:.4g} "
                     f"{'us' if latency else 'a second'} on Linux {kernel}",
                     at_least=target)


def soft_roce(rig: Rig) -> Iterator[Result]:
    return against_soft_roce(rig, "soft-roce", AGAINST_SOFT_ROCE,
                             "Emulated guest")


def soft_roce_wire(rig: Rig) -> Iterator[Result]:
    return against_soft_roce(rig, "wire", ON_THE_WIRE, "Guest's veth")


def count_instructions(rig: Rig, mode: str) -> list[float]:
    """For a send, a receive and a poll, from the last of two rounds."""
    sends = "sends" if mode == "classic" else "new_sends"
    calls = {sends: DEPTH, "receives": DEPTH, "polls": 2 * DEPTH}
    totals = callgrind([], rig.program("instructions", mode, 8, 2), *calls)
    return [totals[name] / count for name, count in calls.items()]


def instructions(rig: Rig) -> Iterator[Result]:
    for card in "connectx", "arbel", "tavor":
        stock = in_guest(rig, "classic", "--card", card,
                         "--provider", "stock")["classic"]
        ours = in_guest(rig, "classic,thread-domain", "--card", card)
        for mode, target in ("classic", 0.75), ("thread-domain", 0.6):
            for verb, mine, theirs in zip(("send", "receive", "poll"),
                                          ours[mode], stock):
                yield Result(f"Instructions, {card}, {mode} {verb}, to stock",
                             mine / theirs, f"{mine:.0f} to {theirs:.0f}",
                             at_most=target)


def main(task: str, build: str, runs: str, card: str) -> None:
    rig = Rig(Path(build), int(runs), card)
    print(json.dumps(race_soft_roce(rig) if task == "soft-roce" else
                     race_on_the_wire(rig) if task == "wire" else
                     {mode: count_instructions(rig, mode)
                      for mode in task.split(",")}))


if __name__ == "__main__":
    main(*sys.argv[1:])
