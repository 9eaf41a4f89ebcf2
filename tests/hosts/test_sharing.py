# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Namespaces that share one fabric are hosts of their own."""
import unittest

from command import MFHCA
from harness import PATIENCE, wait_until
from hosts import PORT, PUPPET, Host, Puppet, TwoHosts
from network import NO_CAPABILITIES


class OnInfiniBand(TwoHosts):
    link = "infiniband"

    def setUp(self):
        super().setUp()
        self.strict_daemon(self.first, "--link", self.link)

    def test_each_has_its_own_loopback(self):
        for address, space in ("127.0.0.1", "tcp"), ("::1", "udp"):
            servers = {host: host.puppet()
                       for host in (self.first, self.second)}
            servers[self.first].listen(address, space)
            stranger = self.second.puppet()
            stranger.dial(address, space=space)
            stranger.expect(
                "event", "REJECTED 8" if space == "tcp" else "UNREACHABLE 1")

            servers[self.second].listen(address, space)
            for host, server in servers.items():
                host.puppet().connect(server, address, space=space)
            for server in servers.values():
                server.expect("pending", "0")

    def test_each_has_its_own_addresses_and_ports(self):
        first, second = self.first.puppet(), self.second.puppet()
        first.listen("10.0.0.2", answer="EADDRNOTAVAIL")
        second.listen("10.0.0.1", answer="EADDRNOTAVAIL")
        first.listen("::")
        second.listen("::")
        self.second.puppet().listen("::", answer="EADDRNOTAVAIL")
        for client, server, address, view in (
                (first, second, "10.0.0.2", "10.0.0.2 10.0.0.1"),
                (second, first, "fd00::1", "fd00::1 fd00::2"),
                (first, second, "fe80::2%eth0", "fe80::2%eth1 fe80::1%eth1")):
            self.assertEqual(client.connect(server, address), f"{view} 4096")

    def test_a_peer_needs_a_route_each_way(self):
        third = Host(self)
        third.cable("eth0", self.second, "eth2")
        third.set_up("eth0", 3, subnet=1)
        self.second.set_up("eth2", 2, subnet=1)
        client, server = self.first.puppet(), third.puppet()
        server.listen("10.0.1.3")
        self.assertEqual(client.resolve("10.0.1.3"), "ENETUNREACH")
        client.was_told("cannot reach 10.0.1.3: this host has no route to it")
        self.first.ip("route add default via 10.0.0.2")
        self.assertEqual(client.resolve("10.0.1.3"), "ENETUNREACH")
        client.was_told("only --netdev reaches other hosts")
        third.ip("route add default via 10.0.1.2")
        client.connect(server, "10.0.1.3")

    def test_a_neighbour_may_join_late_and_leave(self):
        client = self.first.puppet()
        client.expect("create tcp")
        client.expect(f"resolve 10.0.0.2 {PORT} {PATIENCE * 1000}")
        client.expect("pending", "0")
        self.second.run("run", "true")
        client.expect("event", "ADDR_RESOLVED")
        wait_until(lambda: client.resolve("10.0.0.2", ms=1)
                   == "ADDR_ERROR ETIMEDOUT", "the neighbour to leave")

    def test_a_namespace_can_end_once_its_programs_have(self):
        self.second.puppet().end()
        self.second.holder.kill()
        wait_until(lambda: "eth0" not in self.first.ip("link show"),
                   "the veth pair to go")

    def test_a_child_may_move_to_another_namespace(self):
        mover = Puppet(self, [*self.first.enter, MFHCA, "run",
                              *self.second.enter, *NO_CAPABILITIES, PUPPET])
        mover.listen("10.0.0.2")
        self.first.puppet().connect(mover, "10.0.0.2")

    def test_a_gid_is_the_whole_fabrics(self):
        gid = {"infiniband": "gid:fe80::2:c96d:6600:11",
               "ethernet": "gid:::ffff:10.0.0.1"}[self.link]
        server = self.first.puppet()
        server.listen(gid)
        self.second.puppet().connect(server, gid)

    def test_rping(self):
        keeper = self.second.puppet()
        options = ["-V", "-C", "3", "-a", "10.0.0.2"]
        self.assert_pair_passes((self.second, "rping", "-s", *options),
                                (self.first, "rping", "-c", *options))
        keeper.end()


class OnEthernet(OnInfiniBand):
    link = "ethernet"

    def test_gids_come_and_go_with_a_namespace(self):
        first = self.first.puppet()
        alone = first.gids()
        self.assertEqual(alone[5], "10.0.0.1@eth0")
        second = self.second.puppet()
        self.assertEqual(first.gids(), second.gids())
        self.assertEqual(first.gids()[5], "10.0.0.1@lo")
        self.assertIn("10.0.0.2@lo", first.gids().values())
        second.end()
        first.await_gids(alone)


if __name__ == "__main__":
    unittest.main()
