# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A port follows its addresses, and with --netdev its carrier and MTU too."""
import time
import unittest

from harness import wait_until
from hosts import TwoHosts

GID_CHANGE = "GID table change"
PORT = "/sys/class/infiniband/mfhca0/ports/1"


class Following(TwoHosts):
    def read(self, name):
        return self.first.run("run", "cat", f"{PORT}/{name}").stdout.strip()

    def check_addresses(self, *options):
        self.strict_daemon(self.first, *options)
        puppet = self.first.puppet()
        before = puppet.gids()
        index = max(before) + 2

        self.first.ip("address add 10.1.0.1/24 dev eth0")
        puppet.expect("async", GID_CHANGE)
        self.assertEqual(puppet.gids(), {**before, index: "10.1.0.1@eth0"})
        self.assertEqual(self.read(f"gid_attrs/types/{index}"), "RoCE v2")
        self.first.ip("address add fd01::1/64 dev eth0 nodad")
        puppet.expect("async", GID_CHANGE)
        before[index + 2] = "fd01::1@eth0"
        puppet.listen("10.1.0.1")
        puppet.expect(f"reach {index} ::ffff:10.1.0.1")

        self.first.ip("address del 10.1.0.1/24 dev eth0")
        puppet.expect("async", GID_CHANGE)
        puppet.expect("event", "ADDR_CHANGE")
        self.assertEqual(puppet.gids(), before)
        self.assertEqual(self.read(f"gids/{index}"), ":".join(["0000"] * 8))
        self.assertEqual(self.read(f"gid_attrs/ndevs/{index}"), "")
        puppet.expect(f"reach {index} ::ffff:10.1.0.1", "ENODATA")

        # Past the gap the CM still finds its GID, and the gap is used again.
        server = self.first.puppet()
        server.listen("fd01::1")
        puppet.connect(server, "fd01::1")
        self.first.ip("address add 10.2.0.1/24 dev eth0")
        puppet.expect("async", GID_CHANGE)
        self.assertEqual(puppet.gids(), {**before, index: "10.2.0.1@eth0"})
        puppet.expect("pending", "0")

    def test_addresses_on_the_wire(self):
        self.check_addresses("--netdev", "eth0")

    def test_addresses_with_no_wire(self):
        self.check_addresses("--link", "ethernet")

    def test_rdma_cm_has_an_address_at_once(self):
        for link in "infiniband", "ethernet":
            puppet = self.first.puppet("--link", link)
            self.first.ip("address add 10.1.0.1/32 dev lo")
            puppet.listen("10.1.0.1")
            self.first.ip("address del 10.1.0.1/32 dev lo")
            puppet.listen("10.1.0.1", answer="EADDRNOTAVAIL")
            puppet.expect("event", "ADDR_CHANGE")
            puppet.end()

    def test_a_listener_outlasts_its_address(self):
        server = self.first.puppet("--netdev", "eth0")
        server.listen("10.0.0.1")
        self.first.ip("address del 10.0.0.1/24 dev eth0")
        server.expect("event", "ADDR_CHANGE")
        self.first.ip("address add 10.1.0.1/24 dev eth0")
        wait_until(lambda: 3 in server.gids(), "the gap to be filled")
        self.first.ip("address add 10.0.0.1/24 dev eth0")
        wait_until(lambda: 7 in server.gids(), "the address's return")
        self.second.puppet("--netdev", "eth1").connect(server, "10.0.0.1")

    def test_the_link_local_address_keeps_its_place(self):
        self.first.ip("address del fe80::1/64 dev eth0")
        puppet = self.first.puppet("--netdev", "eth0")
        before = puppet.gids()
        self.assertRegex(before[1], "^fe80::202:c9ff:fe")
        self.first.ip("address add fe80::7/64 dev eth0")
        puppet.await_gids({**before, 1: "fe80::7@eth0"})
        self.first.ip("address del fe80::7/64 dev eth0")
        puppet.await_gids(before)

    def test_a_full_table_gives_up_link_local_addresses(self):
        self.first.ip(*(f"address add fe80::1:{n}/64 dev eth0 nodad"
                        for n in range(70)))
        puppet = self.first.puppet("--link", "ethernet")
        before = puppet.gids()
        self.assertEqual(len(before), 64)
        self.first.ip("address add 10.1.0.1/24 dev eth0")
        puppet.await_gids({**before, 127: "10.1.0.1@eth0"})

    def test_carrier(self):
        self.second.ip("link set eth1 down")
        puppet = self.first.puppet("--netdev", "eth0")
        puppet.expect("port", "down 1024")
        self.second.ip("link set eth1 up")
        while puppet.ask("async") != "port active":
            pass
        self.assertEqual(self.read("state"), "4: ACTIVE")
        self.second.ip("link set eth1 down")
        puppet.expect("async", "port error")
        puppet.was_told("its network interface has no carrier")
        self.assertEqual(self.read("state"), "1: DOWN")
        self.first.run("link", "up")
        puppet.expect("port", "down 1024")

    def test_mtu(self):
        puppet = self.first.puppet("--netdev", "eth0")
        for mtu, active in ((4192, 4096), (4191, 2048), (1120, 1024),
                            (1119, 512), (9000, 4096), (300, 256)):
            self.first.ip(f"link set eth0 mtu {mtu}")
            wait_until(lambda: puppet.ask("port") == f"active {active}",
                       f"an active MTU of {active}")

    def test_an_interface_that_is_made_anew(self):
        server = self.first.puppet("--netdev", "eth0")
        before = server.gids()
        server.listen("::")
        self.first.ip("link del eth0")
        wait_until(lambda: len(server.gids()) == 1, "the GIDs to go")
        server.expect("port", "down 256")
        self.first.cable("eth0", self.second, "eth1")
        self.first.set_up("eth0", 1)
        self.second.set_up("eth1", 2)
        server.await_gids(before)
        wait_until(lambda: server.ask("port") == "active 1024", "the port")
        client = self.second.puppet("--netdev", "eth1")
        for address in "10.0.0.1", "fe80::1%eth1":
            client.connect(server, address)

    def test_an_idle_daemon_sleeps(self):
        def switches():
            return [line for status in daemon.glob("task/*/status")
                    for line in status.read_text().splitlines()
                    if "ctxt_switches" in line or "(running)" in line]

        def is_still():
            before = switches()
            time.sleep(1.1)
            return before == switches() and "(running)" not in str(before)

        daemon = self.strict_daemon(self.first, "--netdev", "eth0")
        puppet = self.first.puppet()
        self.first.ip("address add 10.1.0.1/24 dev eth0")
        puppet.expect("reach 3 ::ffff:10.0.0.2")
        wait_until(is_still, "a second in which no thread runs")


if __name__ == "__main__":
    unittest.main()
