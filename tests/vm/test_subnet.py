# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Two guests on one switch, which a real opensm manages."""
import re
import unittest

from checks import (FULL, KERNELS, booted_on, check_kernel_log, check_pingpong,
                    wait_until)
from guest.machine import PATIENCE
from guest.server import Server

PINGS = 200 if FULL else 10
DATAGRAM_MTU = 2044
CONNECTED_MTU = 65520
IP_AND_ICMP_HEADERS = 28
# IPoIB says this of any MTU that only connected mode can carry.
MULTICAST_WARNING = "will cause multicast packet drops"


def port_attribute(guest, name):
    return guest.run(f"cat /sys/class/infiniband/{guest.devices[0]}"
                     f"/ports/1/{name}").strip()


def lid_of(guest):
    return int(port_attribute(guest, "lid"), 16)


class Subnet:
    @classmethod
    def setUpClass(cls):
        server = cls.enterClassContext(Server(cards=2, strict=True))
        cls.guests = cls.manager, cls.other = [
            cls.enterClassContext(booted_on(
                server, [card], kernel=kernel, driver=driver, provider=driver))
            for card, (kernel, driver) in enumerate(zip(KERNELS, cls.drivers))]
        for number, guest in enumerate(cls.guests):
            guest.run(f"printf guest{number} >/sys/class/infiniband/"
                      f"{guest.devices[0]}/node_desc")
        cls.manager.start("stdbuf -oL opensm").wait_for_output(
            "SUBNET UP", PATIENCE)
        for number, guest in enumerate(cls.guests):
            guest.address = f"192.0.2.{number + 1}"
            guest.run(f"modprobe ib_ipoib; "
                      f"ip address add {guest.address}/24 dev ib0")

    def tearDown(self):
        for guest in self.guests:
            check_kernel_log(guest, expected=MULTICAST_WARNING)

    def use_ipoib(self, mode, mtu):
        for guest in self.guests:
            guest.run(f"""
                ip link set ib0 down
                echo {mode} >/sys/class/net/ib0/mode
                ip link set ib0 mtu {mtu} up""")
        for guest in self.guests:
            wait_until(
                lambda: guest.run("cat /sys/class/net/ib0/carrier") == "1\n",
                "IPoIB to join its broadcast group")
        # The first packets wait for a path, and for a connection.
        self.other.run(f"ping -c 1 -w 60 {self.manager.address}")

    def check_ping(self, mtu):
        """Packets fill the MTU, and may not be fragmented."""
        for source, target in self.guests, reversed(self.guests):
            text = source.run(
                f"ping -A -c {PINGS} -W 60 -M do -p a55a "
                f"-s {mtu - IP_AND_ICMP_HEADERS} {target.address}")
            self.assertIn(f"{PINGS} packets transmitted, {PINGS} received, 0%",
                          text)
            self.assertNotIn("wrong data", text)

    def test_opensm_is_the_master(self):
        self.assertRegex(
            self.other.run("sminfo"),
            rf"sm lid {lid_of(self.manager)} .* SMINFO_MASTER")
        self.assertEqual(self.other.run("saquery -N").count("Channel Adapter"),
                         4)

    def test_ibnetdiscover(self):
        text = self.other.run("ibnetdiscover")
        self.assertEqual(len(re.findall(r"^Switch\s", text, re.M)), 1, text)
        self.assertCountEqual(re.findall(r'^Ca\s+2 .*# "(.*)"', text, re.M),
                              ["guest0", "guest1"], text)
        for number, guest in enumerate(self.guests):
            self.assertRegex(
                text, rf'\[1\]\S*\s+# "guest{number}" lid {lid_of(guest)} ')

    def test_perfquery_follows_the_traffic_to_a_remote_port(self):
        def received():
            text = self.other.run(f"perfquery {lid_of(self.manager)} 1")
            return [int(re.search(rf"{name}:\.+(\d+)", text)[1])
                    for name in ("PortRcvPkts", "PortRcvData")]

        self.use_ipoib("datagram", DATAGRAM_MTU)
        packets, words = received()
        self.check_ping(DATAGRAM_MTU)
        more_packets, more_words = received()
        self.assertGreaterEqual(more_packets - packets, 2 * PINGS)
        self.assertGreaterEqual(4 * (more_words - words),
                                2 * PINGS * DATAGRAM_MTU)

    def test_ipoib_datagram_mode(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        self.check_ping(DATAGRAM_MTU)

    def test_ipoib_connected_mode(self):
        self.use_ipoib("connected", CONNECTED_MTU)
        self.check_ping(CONNECTED_MTU)
        for guest in self.guests:
            self.assertRegex(guest.run("rdma resource show qp"),
                             r"type RC state RTS .*\[ib_ipoib\]")

    def test_rping(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        options = f"-a {self.manager.address} -C {PINGS} -S 4000 -V -v"
        server = self.manager.start(f"rping -s {options}")
        wait_until(lambda: "LISTEN" in self.manager.run(
            "rdma resource show cm_id"), "rping to listen")
        self.assertEqual(
            self.other.run(f"rping -c {options}").count("ping data: rdma-"),
            PINGS)
        self.assertEqual(server.wait(PATIENCE), 0, server.output)

    def test_pingpong(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        check_pingpong(self.manager, "ibv_rc_pingpong -e", client=self.other,
                       address=self.manager.address)


def load_tests(loader, tests, pattern):
    pairs = [("mfhca", "mfhca")]
    if FULL:
        pairs += [("stock", "stock"), ("stock", "mfhca"), ("mfhca", "stock")]
    for drivers in pairs:
        tests.addTests(loader.loadTestsFromTestCase(type(
            "_".join(drivers), (Subnet, unittest.TestCase),
            dict(drivers=drivers))))
    return tests


if __name__ == "__main__":
    unittest.main()
