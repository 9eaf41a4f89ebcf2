# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Network namespaces, and programs in them that have no capability."""
import itertools
import os
import select
import signal
import socket
import struct
import subprocess
import tempfile
from pathlib import Path

from command import MFHCA, Case, await_exit
from harness import PATIENCE, wait_until
from network import NO_CAPABILITIES

PUPPET = os.environ["MFHCA_TEST_PUPPET"]
PORT = 7471
INDEXES = itertools.count(100)


class Host:
    def __init__(self, case):
        self.case = case
        self.holder = case.start(
            ["unshare", "--net", "sh", "-c", "echo; exec cat"])
        self.holder.stdout.readline()
        self.enter = ["nsenter", "--target", str(self.holder.pid), "--net"]
        self.mfhca = [*self.enter, *NO_CAPABILITIES, MFHCA]
        self.ip("link set lo up")

    def ip(self, *commands):
        return subprocess.run([*self.enter, "ip", "-batch", "-"], check=True,
                              input="\n".join(commands), text=True,
                              stdout=subprocess.PIPE).stdout

    def set_up(self, interface, number, subnet=0):
        """Gives it 10.0.SUBNET.NUMBER, and likewise two of IPv6."""
        self.ip(f"link set {interface} addrgenmode none",
                f"address add 10.0.{subnet}.{number}/24 dev {interface}",
                f"address add fd0{subnet}::{number}/64 dev {interface} nodad",
                f"address add fe80::{number}/64 dev {interface} nodad",
                f"link set {interface} up")

    def cable(self, interface, other, other_interface):
        """If the ends had one index, their carrier would take a second."""
        self.ip(f"link add {interface} index {next(INDEXES)} type veth peer "
                f"name {other_interface} index {next(INDEXES)} "
                f"netns {other.holder.pid}")

    def run(self, *arguments):
        return subprocess.run([*self.mfhca, *arguments], text=True,
                              timeout=PATIENCE, capture_output=True)

    def assert_refused(self, arguments, cause):
        self.case.assert_refused([*self.mfhca[1:], *arguments], cause,
                                 command=self.mfhca[0])

    def puppet(self, *options):
        return Puppet(self.case, [*self.mfhca, "run", *options, PUPPET])

    def forger(self):
        """A puppet that keeps CAP_NET_RAW, to send with QP1's Q_Key."""
        return Puppet(self.case, [*self.enter, MFHCA, "run", PUPPET])


class Puppet:
    """Drives puppet.c."""

    def __init__(self, case, command):
        self.case = case
        self.errors = tempfile.TemporaryFile("a+")
        case.addCleanup(self.errors.close)
        self.process = case.start(command, stderr=self.errors)
        case.assertEqual(self.read(), "ok", self.log())

    def read(self):
        ready = select.select([self.process.stdout], [], [], PATIENCE)[0]
        self.case.assertTrue(ready, self.log())
        return self.process.stdout.readline().strip()

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.read()

    def expect(self, line, answer="ok"):
        self.case.assertEqual(self.ask(line), answer, self.log())

    def log(self):
        self.errors.seek(0)
        return self.errors.read()

    def was_told(self, words):
        self.case.assertIn(words, self.log())

    def end(self):
        self.process.stdin.close()
        self.process.wait(PATIENCE)

    def gids(self):
        """The RoCE v2 ones, by index, as ADDRESS@INTERFACE; or none."""
        entries = self.ask("gids").replace("::ffff:", "").split()
        return {int(index): gid for index, gid
                in (entry.split("=") for entry in entries if "=" in entry)}

    def await_gids(self, expected):
        wait_until(lambda: self.gids() == expected, f"the GIDs {expected}")

    def listen(self, address, space="tcp", answer="ok"):
        self.expect(f"create {space}")
        self.expect(f"listen {address} {PORT}", answer)

    def resolve(self, address, source="", space="tcp", ms=PATIENCE * 1000):
        """Gives the call's errno, or else its event."""
        self.expect(f"create {space}")
        answer = self.ask(f"resolve {address} {PORT} {ms} {source}")
        return self.ask("event") if answer == "ok" else answer

    def dial(self, address, source="", space="tcp"):
        self.case.assertEqual(self.resolve(address, source, space),
                              "ADDR_RESOLVED", self.log())
        self.expect("route")
        self.expect("event", "ROUTE_RESOLVED")
        self.expect("connect")

    def connect(self, server, address, source="", space="tcp"):
        """Gives the server's view: its address, ours, and the path's MTU."""
        self.dial(address, source, space)
        server.expect("event", "CONNECT_REQUEST")
        view = server.ask("describe")
        server.expect("accept")
        self.expect("event",
                    "CONNECT_RESPONSE" if space == "tcp" else "ESTABLISHED")
        return view


class TwoHosts(Case):
    """A veth pair joins eth0 of the first to eth1 of the second."""

    def setUp(self):
        super().setUp()
        self.addCleanup(self.end_daemons)
        self.first, self.second = Host(self), Host(self)
        self.first.cable("eth0", self.second, "eth1")
        self.first.set_up("eth0", 1)
        self.second.set_up("eth1", 2)
        # Until then the kernel drops what is sent, and IPv6 has no routes.
        for host in self.first, self.second:
            wait_until(lambda: "state UP" in host.ip("link show"), "a carrier")

    def start(self, command, **options):
        process = subprocess.Popen(command, text=True, stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def daemons(self):
        credentials = struct.Struct("iII")
        for path in self.runtime.glob("*/*/socket"):
            with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as end:
                if not end.connect_ex(str(path)):
                    yield credentials.unpack(end.getsockopt(
                        socket.SOL_SOCKET, socket.SO_PEERCRED,
                        credentials.size))[0]

    def end_daemons(self):
        for pid in list(self.daemons()):
            try:
                pidfd = os.pidfd_open(pid)
                signal.pidfd_send_signal(pidfd, signal.SIGTERM)
            except ProcessLookupError:
                continue
            await_exit(pidfd)

    def strict_daemon(self, host, *options):
        """It has to leave nothing behind."""
        def end():
            daemon.terminate()
            self.assertEqual(daemon.wait(PATIENCE), 0)

        before = len(list(self.daemons()))
        daemon = self.start([*host.mfhca, "daemon", "--strict", *options])
        wait_until(lambda: len(list(self.daemons())) > before, "the daemon")
        self.addCleanup(end)
        return Path(f"/proc/{daemon.pid}")

    def assert_pair_passes(self, server, client):
        """Each is a host and the arguments of its `mfhca run`."""
        def client_passes():
            done = client[0].run("run", *client[1:])
            # A server says nothing when it starts to listen.
            if done.returncode and listener.poll() is None and any(
                    refusal in done.stdout + done.stderr
                    for refusal in ("REJECTED", "UNREACHABLE, error: 1")):
                return False
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            return True

        listener = self.start([*server[0].mfhca, "run", *server[1:]],
                              stderr=subprocess.STDOUT)
        wait_until(client_passes, "the server")
        output = listener.communicate(timeout=PATIENCE)[0]
        self.assertEqual(listener.returncode, 0, output)
