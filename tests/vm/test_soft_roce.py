# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Stock programs between a fabric on the host and Soft-RoCE in a guest.

A tap joins the two. Each program runs twice, with its server at either end.
"""
import contextlib
import os
import re
import shlex
import subprocess
import tempfile
import unittest

import selftest_report
from built import SUITE_PATIENCE
from checks import (FULL, KERNELS, check_kernel_log, or_all, tcp_ports,
                    variants, wait_until)
from guest import build, cache, kvm
from guest.host import TOP
from guest.machine import Machine, Tap
from network import (INTERFACE, IPV4_GID, IPV6_GID, LINK_LOCAL_GID,
                     UNSOUND_PACKETS, Network, held)
from releases import whole_debian_13

MFHCA = str(build.command())
# How the clients say that nobody listens yet.
TOO_EARLY = re.compile(r"Couldn't connect to|EVENT_REJECTED, error:? 8\b"
                       r"|EVENT_UNREACHABLE, error: 1\b"
                       "|Unexpected CM event bl blka 8")
# With -R, perftest's server listens anew once both are ready. A client that is
# quicker is rejected, and crashes as it tries again.
LOST_RACE = "RDMA_CM_EVENT_REJECTED; error: 8"
# About one packet in 40, at uneven steps: Soft-RoCE may send the same 40 again
# for ever, if it is always the first that is lost.
LOST = {20 + 40 * step + step ** 2 % 13 for step in range(25)}
# QP1 is spared, as Linux does not repeat the DREQ of a program that has ended.
LOSS = f"""
    table inet loss {{
        chain input {{
            type filter hook input priority 0
            udp dport 4791 @th,104,24 != 1 numgen inc mod 1000 {LOST} drop
        }}
    }}"""
NO_LOSS = "delete table inet loss"
SHIP_LOG = build.directory() / "tests/verbs/flush/ship_log"
# Soft-RoCE has no ATOMIC WRITE or FLUSH before Linux 6.2.
WITH_EXTENSIONS = KERNELS[1:]


class Process:
    """Looks like a guest's job."""

    def __init__(self, command, cleanup):
        self.log = cleanup.enter_context(tempfile.NamedTemporaryFile("r"))
        self.process = subprocess.Popen(command, stdout=self.log,
                                        stderr=subprocess.STDOUT)
        cleanup.callback(self.process.wait)
        cleanup.callback(self.process.terminate)

    @property
    def status(self):
        return self.process.poll()

    @property
    def output(self):
        with open(self.log.name) as log:
            return log.read()


class Ours:
    name = "mfhca"
    provider = None  # the run's
    gids = {"link-local": LINK_LOCAL_GID, "IPv4": IPV4_GID, "IPv6": IPV6_GID}

    def __init__(self, host):
        self.host = host
        self.addresses = {"IPv4": host.address, "IPv6": host.address6}

    def start(self, command, cleanup):
        return Process(self.host.on_wire(MFHCA) + command.split(), cleanup)

    def nft(self, rules):
        subprocess.run(self.host.as_root + ["nft", rules], check=True)


class Theirs:
    name = "Soft-RoCE"
    provider = "rxe"
    addresses = {"IPv4": "192.0.2.2", "IPv6": "2001:db8::2"}

    def __init__(self, guest, mtu):
        self.guest = guest
        guest.run(f"""
            modprobe --all virtio_net crc32_generic rdma_rxe rdma_ucm
            echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
            ip link set eth0 mtu {mtu} up
            ip address add {self.addresses["IPv4"]}/24 dev eth0
            ip address add {self.addresses["IPv6"]}/64 dev eth0
            rdma link add rxe0 type rxe netdev eth0""")
        self.gids = {kind: self.find_gid(pattern) for kind, pattern in (
            ("link-local", "^fe80"), ("IPv4", "ffff:c0"), ("IPv6", "^2001"))}

    def find_gid(self, pattern):
        return int(self.guest.run(f"""
            cd /sys/class/infiniband/rxe0/ports/1/gids
            until grep -l {pattern} ?; do sleep 0.1; done""").split()[0])

    def start(self, command, cleanup):
        job = self.guest.start(f"exec {command}")
        cleanup.callback(self.guest.stop, job)
        return job

    def nft(self, rules):
        self.guest.run(f"nft '{rules}'")


def run_both(server, server_command, client, client_command):
    """Returns the output of both, the client's last. Fails if either does.

    Returns None if the two have to start again.
    """
    def client_has_run():
        jobs[1:] = [client.start(client_command, cleanup)]
        wait_until(lambda: jobs[1].status is not None or jobs[0].status,
                   "the client")
        return jobs[0].status is not None or not (
            jobs[1].status and TOO_EARLY.search(jobs[1].output))

    def output():
        return "".join(job.output for job in jobs)

    with contextlib.ExitStack() as cleanup:
        jobs = [server.start(server_command, cleanup)]
        try:
            wait_until(client_has_run, "the server to accept")
            if jobs[1].status and LOST_RACE in jobs[1].output:
                return None
            wait_until(lambda: jobs[0].status is not None or jobs[1].status,
                       "the server")
            statuses = [job.status for job in jobs]
            assert statuses == [0, 0], f"statuses {statuses}"
        except AssertionError as failure:
            raise AssertionError(
                f"{client_command}: {failure}\n{output()}") from None
        return output()


class SoftRoce(unittest.TestCase):
    kernel = KERNELS[0]
    expected_log = "eth0 speed is unknown"

    @classmethod
    def setUpClass(cls):
        # Each kernel has another path MTU: 1024, and 4096.
        mtu = 1500 if cls.kernel == KERNELS[0] else 9000
        network = cls.enterClassContext(Network())
        cls.host = network.add_host()
        cls.host.ip(f"tuntap add {INTERFACE} mode tap")
        cls.host.bring_up(mtu)
        cls.guest = cls.enterClassContext(Machine(
            kernel=cls.kernel, kvm=kvm.works(cls.kernel), processors=1,
            tap=Tap(INTERFACE, cls.host.as_root)))
        cls.guest.run("dmesg --clear")
        cls.ends = Ours(cls.host), Theirs(cls.guest, mtu)
        cls.host.await_carrier()
        cls.enterClassContext(held(cls.host.on_wire(MFHCA)))

    def tearDown(self):
        check_kernel_log(self.guest, self.expected_log)

    def in_both_roles(self, label, commands, expected, packets, reports=2,
                      explained=()):
        """`commands` makes a server's and a client's. Between them, they must
        say `expected` so many times, and our end must receive the packets. It
        must explain nothing but a failure with one of the `explained` words.
        """
        def attempt():
            first, second = commands(server, client)
            return run_both(server, first, client, second)

        for server, client in self.ends, reversed(self.ends):
            with self.subTest(label, server=server.name):
                before = self.host.counters(MFHCA)
                output = wait_until(attempt, "the server to be in time")
                counted = self.host.counters(MFHCA) - before
                self.assertEqual(len(re.findall(expected, output)), reports,
                                 output)
                self.assertNotRegex(output, "invalid data|mismatch")
                for line in re.findall("mfhca: .*", output):
                    self.assertTrue(any(word in line for word in explained),
                                    line)
                self.assertGreaterEqual(counted["received"], packets)
                self.assertFalse(UNSOUND_PACKETS & set(counted), counted)

    def by_tcp(self, command, gid_option, family, *outcome, **options):
        def commands(server, client):
            common = f"{command} -p {next(tcp_ports)} {gid_option}"
            return (f"{common} {server.gids[family]}",
                    f"{common} {client.gids[family]} "
                    + server.addresses["IPv4"])

        self.in_both_roles(f"{command}, {family}", commands, *outcome,
                           **options)

    def pingpong(self, kind, family, size, iterations=20):
        self.by_tcp(f"ibv_{kind}_pingpong -c -e -s {size} -n {iterations}",
                    "-g", family, f"{iterations} iters in", iterations)

    def perftest(self, program, options=""):
        size = 8 if "atomic" in program else 10000
        if "atomic" not in program:
            options += f" -s {size}"
        is_fetch = "read" in program or "atomic" in program
        # Each end would take the other's limit, and Soft-RoCE's is 128.
        if is_fetch:
            options += " -o 16"
        # By default it would give up on a guest that stalls for half a second.
        self.by_tcp(f"{program} -F -n 50 -u 18 {options}", "-x", "IPv4",
                    rf"\n {size} +50 ", 1,
                    reports=1 if is_fetch and "lat" in program else 2)

    def rping(self, family, size, count):
        def commands(server, client):
            common = (f"rping -V -v -C {count} -S {size} -p {next(tcp_ports)} "
                      f"-a {server.addresses[family]}")
            return f"{common} -s", f"{common} -c"

        self.in_both_roles(f"rping, {family}", commands,
                           f"ping data: rdma-ping-{count - 1}:", 2 * count)

    def cm_example(self, command, packets):
        def commands(server, client):
            return command, f"{command} -s {server.addresses['IPv4']}"

        self.in_both_roles(command, commands, "return status 0", packets)

    def ship_log(self, records, role="client", explained=()):
        def commands(server, client):
            where = server.addresses["IPv4"], next(tcp_ports), records
            return (" ".join(whole_debian_13(end.provider).command(
                SHIP_LOG, part, *where))
                for end, part in ((server, "server"), (client, role)))

        self.in_both_roles(f"ship_log {role}", commands,
                           f"{records} records are in the log", 3 * records,
                           explained=explained)

    def test_pingpongs(self):
        for kind, family in or_all(
                [("rc", "IPv4"), ("uc", "IPv6")],
                [(kind, family) for kind in ("rc", "uc", "ud", "srq")
                 for family in Ours.gids]):
            self.pingpong(kind, family, 1000 if kind == "ud" else 10001)

    def test_perftest(self):
        for program in or_all(
                ["ib_atomic_bw"],
                [f"ib_{verb}_{measure}" for measure in ("bw", "lat")
                 for verb in ("send", "write", "read", "atomic")]):
            for options in or_all([""], ["", "-R"]):
                self.perftest(program, options)

    def test_rping(self):
        for family in or_all(["IPv6"], ["IPv4", "IPv6"]):
            self.rping(family, 10001, 5)

    def test_udaddy(self):
        self.cm_example("udaddy -C 10 -S 1000", 10)

    if FULL:
        def test_ucmatose(self):
            self.cm_example("ucmatose -c 4 -C 10 -S 1000", 40)

    def selftest(self, environment=""):
        report = self.guest.run(f"{environment} {MFHCA} selftest")
        self.assertRegex(report, r"port 1: Ethernet, .*\(RoCE v2, IPv4\)")
        return selftest_report.passed(report)

    def test_selftest(self):
        expected = selftest_report.BASIC | selftest_report.WINDOWS
        self.assertEqual(self.selftest() - {"RC atomic_write"}, expected)
        # Linux 6.1 has neither opcode, and rdma-core 44 has no FLUSH.
        if self.kernel != KERNELS[0]:
            newest = cache.conda_forge("rdma-core-65", "rdma-core=65")
            self.assertEqual(self.selftest(f"LD_LIBRARY_PATH={newest}/lib"),
                             expected | {"RC atomic_write", "RC flush"})

    def test_loss(self):
        """Each end loses some of the packets that reach it."""
        for end in self.ends:
            end.nft(LOSS)
            self.addCleanup(end.nft, NO_LOSS)
        before = self.host.counters(MFHCA)
        # At a path MTU of 1024 this spans the longest step between losses. So
        # each WRITE has a gap, whatever has been repeated before it.
        self.rping("IPv4", 60001, or_all(3, 10))
        # No pingpong: it does not stay to repeat an ACK that was lost.
        if FULL:
            self.rping("IPv6", 30001, 10)
            for verb in "send", "write", "read", "atomic":
                self.perftest(f"ib_{verb}_bw")
        counted = self.host.counters(MFHCA) - before
        for counter in ("retransmitted", "sequence_naks_sent",
                        "sequence_naks_received"):
            self.assertIn(counter, counted)


class LaterSoftRoce(SoftRoce):
    def test_atomic_write_and_flush(self):
        """Without loss, which Soft-RoCE's own do not survive."""
        self.expected_log += "|non-flush error status = (9|10)"
        self.ship_log(100)
        self.ship_log(1, "misaligned", ["rem_inv_req_err"])
        self.ship_log(1, "persistent", ["rem_access_err"])


class Abilities(unittest.TestCase):
    """What works on the newest Soft-RoCE works here, on one link or both."""
    kernel = cache.NEWEST_KERNEL
    # These show that the suite works in the guest.
    samples = {"test_qpex.QpExTestCase.test_qp_ex_rc_flush",
               "test_odp.OdpTestCase.test_odp_rc_rdma_write",
               "test_srq.SrqTestCase.test_resize_srq"}

    def listing(self, device, provider=None):
        release = whole_debian_13(provider)
        return release.command(
            "python3", "-B", TOP / "tests/programs/list_abilities.py", device,
            release.programs / "../share/doc/rdma-core/tests")

    def theirs(self, tests):
        command = shlex.join([*self.listing("rxe0", "rxe"), *tests])
        with Machine(kernel=self.kernel, kvm=kvm.works(self.kernel),
                     processors=1) as guest:
            return guest.run(f"""
                modprobe --all dummy rdma_rxe rdma_ucm
                ip link add eth0 up type dummy
                ip address add 192.0.2.2/24 dev eth0
                rdma link add rxe0 type rxe netdev eth0
                {command}""", SUITE_PATIENCE)

    def ours(self, link):
        return subprocess.run(
            [TOP / "tests/in-fabric", MFHCA, *self.listing("mfhca0")],
            env={**os.environ, "MFHCA_TEST_LINK": link}, text=True, check=True,
            capture_output=True, timeout=SUITE_PATIENCE).stdout

    def test_none_is_lost(self):
        """An emulated guest is slow, so it tries only what might be lost."""
        def listed(word, output):
            return set(re.findall(f"^{word} (.*)", output, re.MULTILINE))

        output = self.ours("infiniband") + self.ours("ethernet")
        ours = listed("has", output)
        doubtful = listed("lacks", output) - ours
        output = self.theirs(doubtful | self.samples)
        theirs = listed("has", output)
        self.assertLessEqual(self.samples, theirs, output)
        self.assertLessEqual(doubtful, theirs | listed("lacks", output))
        self.assertEqual(theirs - ours, set())


def load_tests(loader, tests, pattern):
    return unittest.TestSuite([
        variants(SoftRoce, kernel=KERNELS[:1]),
        variants(LaterSoftRoce, kernel=or_all([], WITH_EXTENSIONS)),
        variants(Abilities, kernel=or_all([], [cache.NEWEST_KERNEL]))])


if __name__ == "__main__":
    unittest.main()
