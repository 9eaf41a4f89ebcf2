# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Hosts on a network of their own, made of namespaces with no need for root.

Host N has an interface eth0, with 192.0.2.N, 2001:db8::N and fe80::N.
"""
import contextlib
import itertools
import json
import subprocess
import tempfile
from collections import Counter
from typing import Iterator

from harness import run_pair, wait_until

Command = list[str]
INTERFACE = "eth0"
# The indexes of the RoCE v2 GIDs, under --netdev.
LINK_LOCAL_GID, IPV4_GID, IPV6_GID = 1, 3, 5
NO_CAPABILITIES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all",
                   "--no-new-privs"]
# The drops that no sound peer causes, however many packets are lost.
UNSOUND_PACKETS = {"malformed", "bad_icrc", "wrong_address"}

ports = itertools.count(18515)


@contextlib.contextmanager
def held(command: Command) -> Iterator[int]:
    """Keeps what a command sets up for the program that it runs. Gives a pid.

    That program reads from a pipe, so it cannot outlive this process.
    """
    with subprocess.Popen(command + ["sh", "-c", "echo; exec cat"],
                          stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        assert holder.stdout
        if not holder.stdout.readline():
            raise RuntimeError(f"{' '.join(command)} failed")
        yield holder.pid


class Namespace:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.as_root = ["nsenter", f"--target={pid}", "--user", "--net",
                        "--uts", "--preserve-credentials"]

    def ip(self, *lines: str) -> None:
        subprocess.run(self.as_root + ["ip", "-batch", "-"], check=True,
                       input="\n".join(lines), text=True)


class Host(Namespace):
    """It shares files with the others, but no runtime directory."""

    def __init__(self, pid: int, number: int, runtime: str) -> None:
        super().__init__(pid)
        self.number = number
        self.address = f"192.0.2.{number}"
        self.address6 = f"2001:db8::{number}"
        self.mac = f"02:00:00:00:00:{number:02x}"
        self.runtime = runtime
        self.as_user = [*self.as_root, *NO_CAPABILITIES, "env",
                        f"MFHCA_RUNTIME_DIR={runtime}"]

    def bring_up(self, mtu: int) -> None:
        subprocess.run(self.as_root + ["hostname", f"host{self.number}"],
                       check=True)
        self.ip(f"link set {INTERFACE} mtu {mtu} address {self.mac}",
                f"link set {INTERFACE} addrgenmode none",
                f"address add {self.address}/24 dev {INTERFACE}",
                f"address add {self.address6}/64 dev {INTERFACE} nodad",
                f"address add fe80::{self.number}/64 dev {INTERFACE} nodad",
                "link set lo up", f"link set {INTERFACE} up")

    def await_carrier(self) -> None:
        wait_until(lambda: b"state UP" in subprocess.check_output(
            self.as_root + ["ip", "link", "show", INTERFACE]), "the carrier")

    def on_wire(self, mfhca: str, *options: str) -> Command:
        """What goes before a program, for it to run on this host's fabric."""
        return self.as_user + [mfhca, "run", "--netdev", INTERFACE, *options]

    def counters(self, mfhca: str) -> Counter[str]:
        """The wire's, with its drops. The fabric must be in use."""
        card = json.loads(subprocess.check_output(
            self.as_user + [mfhca, "show", "--json"]))["cards"][0]
        return Counter({row.get("counter") or row["cause"]: row["count"]
                        for row in card["wire"] + card["drops"]})


class Network(contextlib.ExitStack):
    """Its hosts last until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self.hub = Namespace(self.enter_context(
            held(["unshare", "--map-root-user", "--net", "--uts"])))
        self.numbers = itertools.count(1)

    def add_host(self) -> Host:
        """It has no interface yet."""
        runtime = self.enter_context(
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        pid = self.enter_context(
            held(self.hub.as_root + ["unshare", "--net", "--uts"]))
        return Host(pid, next(self.numbers), runtime)

    def pair(self, mtu: int = 1500) -> list[Host]:
        """Two hosts at the ends of a veth pair."""
        hosts = [self.add_host(), self.add_host()]
        self.hub.ip(f"link add {INTERFACE} netns {hosts[0].pid} type veth "
                    f"peer name {INTERFACE} netns {hosts[1].pid}")
        return brought_up(hosts, mtu)

    def bridged(self, count: int, mtu: int = 1500) -> list[Host]:
        """The hub is on the bridge too, as 192.0.2.254."""
        hosts = [self.add_host() for _ in range(count)]
        self.hub.ip("link set lo up", "link add switch up type bridge",
                    "address add 192.0.2.254/24 dev switch")
        self.hub.ip(*(
            f"link add to{host.number} up mtu {mtu} master switch type veth "
            f"peer name {INTERFACE} netns {host.pid}" for host in hosts))
        brought_up(hosts, mtu)
        # Linux learns only 1,024 neighbours, for all namespaces together.
        for host in hosts:
            host.ip(*(f"neighbour add {other.address} lladdr {other.mac} "
                      f"dev {INTERFACE}" for other in hosts if other != host))
        return hosts


def brought_up(hosts: list[Host], mtu: int) -> list[Host]:
    for host in hosts:
        host.bring_up(mtu)
    for host in hosts:
        host.await_carrier()
    return hosts


def run_between(host: Host, server: Command, client: Command) -> str:
    """The server runs on that host."""
    return run_pair(server, client, next(ports), host.address, host.pid)
