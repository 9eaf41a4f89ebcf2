# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""RoCE v2 between two namespaces on a veth pair, beside plain sockets."""
import os
import subprocess
import time
from pathlib import Path
from typing import Iterator
from unittest.mock import patch

from harness import daemon_pid
from network import IPV4_GID, Host, Network, held, run_between
from rig import (MIB, Command, Result, Rig, last_numbers, perftest_command,
                 perftest_figure)
from scale import IDLE_SECONDS, nanoseconds_run

SMALL = 10_000
LARGE = 500
LOCAL = 200_000
# The UDP payloads of a SEND and of a WRITE of 8 bytes.
SEND_BYTES, WRITE_BYTES = 24, 40


class Link:
    """Two hosts, whose fabrics stay up for as long as the network."""

    def __init__(self, rig: Rig, network: Network, mtu: int) -> None:
        self.rig = rig
        self.server, self.client = network.pair(mtu)
        for host in self.server, self.client:
            network.enter_context(held(self.on_wire(host)))

    def on_wire(self, host: Host) -> Command:
        return host.on_wire(self.rig.mfhca[0], "--card", self.rig.card)

    def between(self, prefixes: list[Command], name: str, size: int,
                count: int) -> float:
        program = perftest_command(name, size, count, "-x", str(IPV4_GID))
        server, client = (prefix + pin + program
                          for prefix, pin in zip(prefixes, self.rig.pins))
        return perftest_figure(name, size, last_numbers(
            run_between(self.server, server, client)))

    def perftest(self, name: str, size: int, count: int) -> float:
        return self.between([self.on_wire(self.server),
                             self.on_wire(self.client)], name, size, count)

    def sockets(self, mode: str, size: int, count: int) -> float:
        with open(f"/proc/{self.server.pid}/ns/net") as namespace:
            return float(subprocess.check_output(
                self.client.as_root +
                self.rig.program("sockets", mode, size, count),
                stdin=namespace))


def latency(rig: Rig, link: Link) -> Iterator[Result]:
    yield rig.ratio(
        "Wire: ib_send_lat, 8 B, to a polled UDP ping-pong",
        lambda: link.perftest("send_lat", 8, SMALL),
        lambda: link.sockets("polled-ping-pong", SEND_BYTES, SMALL), "us",
        at_most=1.5)
    yield rig.ratio(
        "Wire: ib_write_lat, 8 B, to one with a sleeping thread",
        lambda: link.perftest("write_lat", 8, SMALL // 5),
        lambda: link.sockets("served-ping-pong", WRITE_BYTES, SMALL // 5),
        "us", at_most=1.3)


def bandwidth(rig: Rig, link: Link, mtu: int) -> Iterator[Result]:
    *ours, tcp = rig.alternate(
        f"ib_write_bw, ib_read_bw, TCP, MTU {mtu}",
        lambda: link.perftest("write_bw", MIB, LARGE),
        lambda: link.perftest("read_bw", MIB, LARGE),
        lambda: link.sockets("stream", MIB, LARGE))
    for name, figure in zip(("write_bw", "read_bw"), ours):
        yield Result(f"Wire: ib_{name}, 1 MiB, MTU {mtu}, to a TCP stream",
                     figure / tcp, f"{figure:.4g} to {tcp:.4g} MiB/s",
                     at_least=0.7)


def idle(link: Link) -> Result:
    """Looks at both daemons, once they have carried traffic."""
    daemons = []
    for host in link.server, link.client:
        namespace = os.stat(f"/proc/{host.pid}/ns/net").st_ino
        with patch.dict(os.environ, MFHCA_RUNTIME_DIR=host.runtime):
            pid = daemon_pid(f"default@{namespace}")
        daemons.append(Path(f"/proc/{pid}"))
    time.sleep(1)
    before = sum(map(nanoseconds_run, daemons))
    time.sleep(IDLE_SECONDS)
    return Result(f"Wire: idle fabrics, CPU in {IDLE_SECONDS} s",
                  sum(map(nanoseconds_run, daemons)) - before, "ns", at_most=0)


def local(rig: Rig, link: Link) -> Iterator[Result]:
    """Both ends are on one host. A tenth is allowed for noise."""
    wired = [link.on_wire(link.server)] * 2
    plain = [link.server.as_user + rig.mfhca +
             ["--fabric", "plain", "--link", "ethernet"]] * 2
    yield rig.ratio("Local ib_send_lat, 8 B, with --netdev to without",
                    lambda: link.between(wired, "send_lat", 8, LOCAL),
                    lambda: link.between(plain, "send_lat", 8, LOCAL), "us",
                    at_most=1.1)
    yield rig.ratio("Local ib_write_bw, 1 MiB, with --netdev to without",
                    lambda: link.between(wired, "write_bw", MIB, 10 * LARGE),
                    lambda: link.between(plain, "write_bw", MIB, 10 * LARGE),
                    "MiB/s", at_least=0.9)


def between_namespaces(rig: Rig) -> Iterator[Result]:
    with Network() as network:
        link = Link(rig, network, 1500)
        yield from latency(rig, link)
        yield from bandwidth(rig, link, 1500)
        yield idle(link)
        yield from local(rig, link)
    with Network() as network:
        yield from bandwidth(rig, Link(rig, network, 9000), 9000)
