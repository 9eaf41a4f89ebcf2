# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Programs that sleep until a completion event, beside pipes and TCP."""
import csv
import re
import subprocess
from typing import Iterator

import valkey
from harness import PATIENCE, run_pair
from rig import Command, Result, Rig

TRIPS = 30_000
# Clients, bytes of a value, and requests.
LOADS = (1, 32, 20_000), (30, 32, 100_000), (4, 65536, 10_000)


def ping_pong(rig: Rig) -> Iterator[Result]:
    def round_trip() -> float:
        program = ["ibv_rc_pingpong", "-e", "-s", "8", "-n", str(TRIPS)]
        output = run_pair(rig.mfhca + rig.pins[0] + program,
                          rig.mfhca + rig.pins[1] + program)
        return float(re.findall(r"([\d.]+) usec/iter", output)[-1])

    yield rig.ratio("ibv_rc_pingpong -e, 8 B, to a ping-pong over pipes",
                    round_trip, lambda: rig.floor("pipe-ping-pong", 8, TRIPS),
                    "us", at_most=1.15)


def requests_a_second(command: Command) -> float:
    output = subprocess.check_output(command + ["--csv"], text=True,
                                     stderr=subprocess.DEVNULL,
                                     timeout=PATIENCE)
    return float(next(csv.DictReader(output.splitlines()))["rps"])


def valkey_over_rdma(rig: Rig) -> Iterator[Result]:
    """Each SET leaves the value that the next GETs fetch."""
    with valkey.server(rig.mfhca + rig.pins[0]) as where:
        for clients, size, count in LOADS:
            for test in "SET", "GET":
                client = [*rig.pins[1], valkey.program("benchmark"), *where,
                          "-t", test, "-c", str(clients), "-d", str(size),
                          "-n", str(count)]
                yield rig.ratio(
                    f"Valkey {test}, {size} B, {clients} at once, to TCP",
                    lambda: requests_a_second(rig.mfhca + client + ["--rdma"]),
                    lambda: requests_a_second(client), "a second",
                    at_least=1.3)
