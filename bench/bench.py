# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Measures mfhca beside its peers, in alternating runs."""
import argparse
import json
import os
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

import curves
import events
import guests
import memory
import scale
import speed
import wire
from rig import Rig

GROUPS = {
    "sends": speed.sends, "one-sided": speed.one_sided,
    "bandwidth": speed.bandwidth, "unregistered": memory.unregistered,
    "registration": memory.registration,
    "events": events.ping_pong, "valkey": events.valkey_over_rdma,
    "start-up": scale.start_up, "idle": scale.idle, "qps": scale.many_qps,
    "growth": scale.growth, "wire": wire.between_namespaces,
    "soft-roce": guests.soft_roce, "wire-soft-roce": guests.soft_roce_wire,
    "instructions": guests.instructions,
}
EVERYTHING = [*GROUPS, "curves"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--only", nargs="+", metavar="GROUP",
                        choices=EVERYTHING, default=EVERYTHING,
                        help="any of: " + ", ".join(EVERYTHING))
    parser.add_argument("--card", default="connectx",
                        choices=("connectx", "arbel", "tavor"))
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 100),
                        metavar="N", help="runs of each side (default: 5)")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    rig = Rig(arguments.build.resolve(), arguments.runs, arguments.card)
    output = rig.build / "bench/results"

    with tempfile.TemporaryDirectory() as runtime:
        os.environ["MFHCA_RUNTIME_DIR"] = runtime
        results = [result for name, group in GROUPS.items()
                   if name in arguments.only for result in group(rig)]
        lines = curves.measure(rig) if "curves" in arguments.only else {}

    print("", *results, sep="\n")
    output.with_suffix(".json").write_text(json.dumps({
        "card": rig.card, "runs": rig.runs,
        "results": [{**asdict(result), "met": result.met()}
                    for result in results],
        "sizes": curves.SIZES, "curves": lines}, indent=1) + "\n")
    print(f"\nWrote {output}.json")
    if lines:
        curves.plot(lines, output.with_suffix(".svg"))
        print(f"Wrote {output}.svg")
    return 0 if all(result.met() for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
