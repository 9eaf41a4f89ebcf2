# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Latency and bandwidth against size, and their plot."""
from pathlib import Path

from matplotlib import rcParams  # type: ignore
from matplotlib.figure import Figure  # type: ignore

from rig import MIB, Rig

SIZES = [8 << shift for shift in range(0, 19, 2)]
Curves = dict[str, dict[str, list[float]]]
LATENCY, BANDWIDTH = "Latency (µs)", "Bandwidth (MiB/s)"


def measure(rig: Rig) -> Curves:
    curves: Curves = {LATENCY: {}, BANDWIDTH: {}}
    for size in SIZES:
        count = min(50_000, 1000 * MIB // size)
        latencies = rig.alternate(
            f"latency of {size} B",
            lambda: rig.perftest(rig.mfhca, "send_lat", size, count),
            lambda: rig.perftest(rig.mfhca, "write_lat", size, count),
            lambda: rig.perftest(rig.private, "write_lat", size, count),
            lambda: rig.ucx("tag_lat", size, count))
        rates = rig.alternate(
            f"rate of {size} B",
            lambda: rig.perftest(rig.mfhca, "send_bw", size, count),
            lambda: rig.perftest(rig.mfhca, "write_bw", size, count),
            lambda: rig.perftest(rig.private, "write_bw", size, count),
            lambda: rig.ucx("tag_bw", size, count),
            lambda: rig.floor("writev", size, count))
        names = ("mfhca SEND", "mfhca WRITE", "mfhca WRITE, private memory",
                 "UCX over shared memory", "bare process_vm_writev")
        for name, latency in zip(names, latencies):
            curves[LATENCY].setdefault(name, []).append(latency)
        for name, rate in zip(names, rates):
            curves[BANDWIDTH].setdefault(name, []).append(rate * size / MIB)
    return curves


def plot(curves: Curves, path: Path) -> None:
    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, 2), curves.items()):
        for name, values in lines.items():
            axes.loglog(SIZES, values, label=name,
                        linestyle="-" if name.startswith("mfhca") else "--")
        axes.minorticks_off()
        axes.set(title=title, xlabel="Message size (bytes)")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, metadata={"Creator": None, "Date": None})
