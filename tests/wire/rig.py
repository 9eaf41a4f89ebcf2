# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs a test program on two strict fabrics, at the ends of a veth pair.

No process of mfhca's has a capability. tests/support/wire/far.h tells what the
two copies of the program do.
"""
import argparse
import collections
import contextlib
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

from harness import wait_until
from network import INTERFACE, Network

MFHCA = os.environ["MFHCA"]
NFT = "/usr/sbin/nft"
ARENA_SIZE = 1 << 30
# Each QP counts its own packets. With these seeds the rules first hit its
# fourth, second and third, so that short tests meet them too.
FAULTS = ["op=packet,prob=1%,seed=15,drop", "repeat,prob=1%,seed=195",
          "reorder,prob=1%,seed=44"]
RULESETS = {b"mend": "flush ruleset", b"cut": """table inet partition {
    chain input { type filter hook input priority 0; udp dport 4791 drop; }
}"""}


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def sanitizer_runtime():
    """In a sanitized build, it has to be loaded before any other library."""
    return "".join(line.split()[2] for line in
                   output("ldd", MFHCA).splitlines() if "libasan" in line)


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Fabric:
    def __init__(self, name, host, stack):
        self.name, self.host = name, host
        self.daemon = stack.enter_context(started(
            *self.preloading(os.environ["STOCK_LIMITS"]),
            MFHCA, "daemon", "--strict", "--netdev", INTERFACE))

    def preloading(self, library=""):
        return [*self.host.as_user, "setpriv", "--pdeathsig=KILL", "env",
                f"LD_PRELOAD={sanitizer_runtime()} {library}".strip()]

    def await_daemon(self):
        wait_until(lambda: any(Path(self.host.runtime).glob("*/*/socket"))
                   or self.daemon.poll() is not None, "the daemon")
        status = Path(f"/proc/{self.daemon.pid}/status").read_text()
        if "CapPrm:\t0000000000000000" not in status:
            sys.exit(f"the {self.name} daemon has a capability")

    def ask(self, *arguments):
        return output(*self.host.as_user, MFHCA, *arguments)

    def counters(self):
        """Those of the wire, and how often each rule has fired."""
        rules = self.ask("fault", "list").splitlines()[1:]
        return self.host.counters(MFHCA) + collections.Counter(
            {rule: int(row.split()[1]) for rule, row in zip(FAULTS, rules)})


def obey(orders, near, far):
    """Until the near copy of the program, and all its children, have ended."""
    while order := orders.recv(16):
        if order == b"pause":
            far.daemon.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, far.daemon.pid,
                      os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        elif order == b"resume":
            far.daemon.send_signal(signal.SIGCONT)
        else:
            for fabric in near, far:
                output(*fabric.host.as_root, NFT, "-f", "-",
                       input=RULESETS[order])
        orders.send(b".")
    far.daemon.send_signal(signal.SIGCONT)


def run_program(options, near, far):
    arena = os.memfd_create("arena")
    os.ftruncate(arena, ARENA_SIZE)
    door = socket.socket(type=socket.SOCK_SEQPACKET, family=socket.AF_UNIX)
    door.bind(f"{far.host.runtime}/door")
    door.listen()
    orders, rig = socket.socketpair(type=socket.SOCK_SEQPACKET)

    def address(fabric):
        return fabric.host.address6 if options.ipv6 else fabric.host.address

    def start(fabric, **more_descriptors):
        descriptors = dict(ARENA=arena, DOOR=door.fileno(), **more_descriptors)
        settings = dict(SIDE=fabric.name, ADDRESS=address(fabric),
                        FAR_ADDRESS=address(far), **descriptors)
        if options.lossy:
            settings["LOSSY"] = 1
        return started(
            *fabric.preloading(),
            *(f"MFHCA_TEST_{key}={value}" for key, value in settings.items()),
            MFHCA, "run", *["--private-memory"] * options.private,
            *options.program, pass_fds=list(descriptors.values()))

    with start(far) as server, start(near, RIG=rig.fileno()) as tests:
        rig.close()
        obey(orders, near, far)
        tests.wait()
        door.shutdown(socket.SHUT_RDWR)
        return tests.returncode or server.wait()


def check_counters(options, fabrics):
    """Yields what is wrong with them."""
    total = collections.Counter()
    for fabric in fabrics:
        counters = fabric.counters()
        print(f"{fabric.name}: {dict(counters)}")
        total += counters
    for name in "received", *options.expect, *FAULTS * options.lossy:
        if not total[name]:
            yield f"no packet counts as {name}"
    for name in "malformed", "bad_icrc":
        if total[name]:
            yield f"a packet counts as {name}"


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, meaning in (("--ipv6", "use IPv6, not IPv4"),
                          ("--jumbo", "an MTU of 9000, not 1500"),
                          ("--private", "run with --private-memory"),
                          ("--lossy", "drop, repeat and reorder 1%% each")):
        parser.add_argument(flag, action="store_true", help=meaning)
    parser.add_argument("--expect", action="append", default=[],
                        metavar="COUNTER", help="it must not stay zero")
    parser.add_argument("program", nargs=argparse.REMAINDER)
    return parser.parse_args()


def main():
    options = parse_options()
    complaints = []
    with Network() as network:
        hosts = network.pair(9000 if options.jumbo else 1500)
        fabrics = [Fabric(name, host, network)
                   for name, host in zip(("near", "far"), hosts)]
        for fabric in fabrics:
            fabric.await_daemon()
            for rule in FAULTS * options.lossy:
                fabric.ask("fault", "add", rule)

        if run_program(options, *fabrics):
            complaints.append("the program has failed")
        complaints += check_counters(options, fabrics)
        for fabric in fabrics:
            fabric.daemon.terminate()
            if fabric.daemon.wait():
                complaints.append(f"the {fabric.name} daemon has failed")
    return "\n".join(complaints) or 0


if __name__ == "__main__":
    sys.exit(main())
