# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""ConnectX's variants, under Linux's driver and ours. One guest has all."""
import re
import unittest
from pathlib import Path

import differences
import test_mailboxes
from checks import (KERNELS, PATIENT, Shared, check_pingpong, variants,
                    wait_until)
from guest.drivers import SIDES
from guest.machine import PATIENCE

TROUBLE = 125
# For each card: its variants, its InfiniBand ports, and their rate.
CARDS = (
    ("pro+vpi+fdr+lanes+secure-host+congestion+sys-eqs+sideband+dirty-errors"
     "+whole-mailboxes", (1, 2), "56 Gb/sec (4X FDR)"),
    ("sensing+ethernet2+fdr10+lanes", (1,), "40 Gb/sec (4X FDR10)"),
    ("vpi+ethernet1+lanes+port-events", (2,), "40 Gb/sec (4X QDR)"))
ETHERNET_ONLY = "ethernet1+ethernet2"
# Linux polls a ConnectX's error buffer every five seconds.
UNTIL_A_POLL = 6


class Case(Shared):
    kernel = KERNELS[-1]
    kinds_of_card = [f"connectx+{names}" for names
                     in (*(card[0] for card in CARDS), ETHERNET_ONLY)]
    logs_commands = True
    needs_two_processors = True
    expected_log = "is Ethernet, and stays down|SMP firewall activated"

    @classmethod
    def cards(cls):
        return cls.guest.cards[:len(CARDS)]


class Mix(Case):
    def each_port(self):
        for device, (_, ports, rate) in zip(self.guest.devices, CARDS):
            for port in ports:
                yield device, port, rate

    def read(self, device, *names):
        return self.guest.run(f"cd /sys/class/infiniband/{device}; "
                              f"cat {' '.join(names)}").splitlines()

    def test_identity(self):
        self.assertEqual(self.read(self.device, "hca_type"), ["MT4103"])
        self.assertRegex(self.guest.run(f"ibv_devinfo -d {self.device}"),
                         r"vendor_part_id:\s+4103\n")

    def test_ports(self):
        for device, (_, ports, rate) in zip(self.guest.devices, CARDS):
            for port in 1, 2:
                found = self.read(f"{device}/ports/{port}",
                                  "link_layer", "state", "rate")
                if port in ports:
                    self.assertEqual(found, ["InfiniBand", "4: ACTIVE", rate])
                else:
                    self.assertEqual(found[:2], ["Ethernet", "1: DOWN"])

    def test_pingpongs(self):
        for device, port, _ in self.each_port():
            for kind in "rc", "ud":
                with self.subTest(device=device, port=port, kind=kind):
                    check_pingpong(
                        self.guest, f"ibv_{kind}_pingpong -e -i {port}",
                        devices=[device] * 2)


class Management(Mix):
    """The provider has no part in these, so they need not run on each mix."""

    def check_qp1(self):
        """The card reports a MAD that is on the wrong lane."""
        [target] = self.read(self.device, "ports/2/lid")
        for device, port, _ in self.each_port():
            self.assertIn("PortXmitData", self.guest.run(
                f"perfquery {PATIENT} -C {device} -P {port} {target} 2"))
        self.assertNotIn("does not map", self.guest.server.log)

    def lanes(self, device, port):
        return re.findall(r"\| ?(\d+)", self.guest.run(
            f"smpquery {PATIENT} -C {device} -P {port} -D sl2vl 0"
        ).splitlines()[-1])

    def test_congestion_control(self):
        [target] = self.read(self.device, "ports/2/lid")
        self.assertIn("ControlTableCap", self.guest.run(
            f"ibccquery {PATIENT} -C {self.device} CongestionInfo {target}"))

    def test_what_a_subnet_manager_sets_is_followed(self):
        guest = self.guest
        self.assertEqual(self.lanes(self.device, 1), 4 * list("1230"))
        self.check_qp1()
        watchers = [guest.start(f"exec ibv_asyncwatch -d {device}")
                    for device in guest.devices]
        for watcher in watchers:
            self.addCleanup(guest.stop, watcher)
            watcher.wait_for_output("async event FD", PATIENCE)
        guest.run("opensm --once --qos")
        for watcher in watchers:
            watcher.wait_for_output("IBV_EVENT_CLIENT_REREGISTER", PATIENCE)
        for device, port, _ in self.each_port():
            self.assertEqual(self.lanes(device, port), 4 * list("0123"))
        # A secure host's lanes are read again in the background.
        guest.run(f"sleep {UNTIL_A_POLL}")
        self.check_qp1()


class Binding(Case):
    driver = "stock"
    expected_log = Case.expected_log + "|every port is Ethernet|mlx4_en"

    def bind(self, card, options=""):
        job = self.guest.start(f"mfhca bind {options} {card.function}")
        job.wait(PATIENCE)
        return job, Path(self.guest.run(
            f"readlink {card.sysfs}/driver").strip()).name

    def test_an_ethernet_port_is_given_up_only_by_force(self):
        guest = self.guest
        plain, mixed, _, ethernet = guest.cards
        guest.run(f"""
            mfhca bind --stock {ethernet.function}
            modprobe mlx4_en
            insmod $MFHCA_MODULE""")
        for card, ports in (mixed, ["2"]), (ethernet, ["1", "2"]):
            interfaces = guest.run(f"ls {card.sysfs}/net").split()
            job, driver = self.bind(card)
            self.assertEqual((job.status, driver), (TROUBLE, "mlx4_core"))
            self.assertEqual(
                re.findall(r"port (\d) of \S+ is Ethernet", job.output), ports)
            self.assertEqual(
                re.findall(r"the interface (\w+) would go", job.output),
                interfaces)
            self.assertEqual(len(interfaces), len(ports))
            self.assertIn(f"mfhca bind --force {card.function}", job.output)
            self.assertEqual("no InfiniBand port" in job.output,
                             card is ethernet)

        for card, options, outcome in (
                (plain, "", (0, "ib_mfhca")),
                (mixed, "--force", (0, "ib_mfhca")),
                (ethernet, "--force", (TROUBLE, "mlx4_core"))):
            job, driver = self.bind(card, options)
            self.assertEqual((job.status, driver), outcome, job.output)
        guest.run(f"[ ! -e {mixed.sysfs}/net/* ]; rmmod ib_mfhca mlx4_en")


class Mailboxes(Case, test_mailboxes.Mailboxes):
    number = 0

    @classmethod
    def cards(cls):
        return [cls.guest.cards[cls.number]]

    @property
    def ports(self):
        return CARDS[self.number][1]

    @property
    def explained(self):
        return (differences.ONE_ETHERNET_PORT if len(self.ports) == 1
                else differences.SYSTEM_EQS)

    @property
    def extra_commands(self):
        return ({"QUERY_FUNC", "MAD_DEMUX", "GET_OP_REQ"}, {"SENSE_PORT"},
                set())[self.number]

    def let_requests_end(self):
        """The firmware makes one for each port, and the answer is its last."""
        if "GET_OP_REQ" in self.extra_commands:
            start = self.commands.tell()
            wait_until(lambda: Path(self.commands.name).read_text()[
                start:].count("op=0x059 opmod=1") == 2, "the answers")


def load_tests(loader, tests, pattern):
    return unittest.TestSuite([
        variants(Management, driver=SIDES, provider=["mfhca"]),
        variants(Mix, driver=SIDES, provider=["stock"]),
        variants(Mailboxes, number=range(len(CARDS))),
        variants(Binding)])


if __name__ == "__main__":
    unittest.main()
