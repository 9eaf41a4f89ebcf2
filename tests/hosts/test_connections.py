# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""rdma_cm across the wire."""
import socket
import struct
import unittest

from hosts import PORT, Host, TwoHosts


class Wired(TwoHosts):
    def setUp(self):
        super().setUp()
        self.strict_daemon(self.first, "--netdev", "eth0")
        self.strict_daemon(self.second, "--netdev", "eth1")
        self.server, self.client = self.first.puppet(), self.second.puppet()

    def test_a_wildcard_listener_takes_each_address(self):
        for space, mtu in ("tcp", 1024), ("udp", 0):
            self.server.listen("::", space)
            for address, view in (
                    ("10.0.0.1", "10.0.0.1 10.0.0.2"),
                    ("fd00::1", "fd00::1 fd00::2"),
                    ("fe80::1%eth1", "fe80::1%eth0 fe80::2%eth0")):
                self.assertEqual(
                    self.client.connect(self.server, address, space=space),
                    f"{view} {mtu}")
        self.assertEqual(self.server.log() + self.client.log(), "")

    def test_each_end_is_told_what_it_can_know_of_a_rejection(self):
        self.server.listen("10.0.0.1", "udp")
        self.client.dial("10.0.0.1")
        self.client.expect("event", "REJECTED 8")
        self.client.was_told(f"status 8: 10.0.0.1:{PORT} has no listener")
        self.server.was_told(f"a request from 10.0.0.2 for port {PORT} is "
                             "refused: id ")
        self.server.was_told("listens on that port of RDMA_PS_UDP")

    def test_the_source_is_the_routes_or_the_programs(self):
        self.second.ip("address add 10.0.0.9/24 dev eth1")
        self.server.listen("10.0.0.1")
        self.assertEqual(
            self.client.connect(self.server, "10.0.0.1", "10.0.0.9"),
            "10.0.0.1 10.0.0.9 1024")
        self.second.ip("route add 10.0.0.1 dev eth1 src 10.0.0.9 mtu 1000")
        self.assertEqual(self.client.connect(self.server, "10.0.0.1"),
                         "10.0.0.1 10.0.0.9 512")

    def test_a_gateway(self):
        third = Host(self)
        third.cable("eth0", self.second, "eth2")
        third.set_up("eth0", 3, subnet=1)
        self.second.set_up("eth2", 2, subnet=1)
        self.start([*self.second.enter, "sh", "-c",
                    "echo 1 >/proc/sys/net/ipv4/ip_forward"]).wait()
        client = third.puppet("--netdev", "eth0")
        self.assertEqual(client.resolve("10.0.0.1"), "ENETUNREACH")
        client.was_told("cannot reach 10.0.0.1: this host has no route to it")
        third.ip("route add default via 10.0.1.2")
        self.first.ip("route add default via 10.0.0.2")
        self.server.listen("0.0.0.0")
        self.assertEqual(client.connect(self.server, "10.0.0.1"),
                         "10.0.0.1 10.0.1.3 1024")

        # The router's own fabric is on its other interface.
        self.assertEqual(self.client.resolve("10.0.1.3"), "ADDR_ERROR ENODEV")
        self.client.was_told("starts at 10.0.1.2, which --netdev has not")
        self.client.listen("10.0.1.2", answer="ENODEV")

    def test_a_silent_neighbour(self):
        for address in "10.0.0.77", "fd00::77":
            self.assertEqual(self.client.resolve(address, ms=20),
                             "ADDR_ERROR ETIMEDOUT")
            self.client.was_told(f"{address}: neither it nor a gateway has")

    def test_loopback_stays_at_home(self):
        for address, other in ("127.0.0.1", "10.0.0.1"), ("::1", "fd00::1"):
            server = self.first.puppet()
            server.listen(address)
            self.assertEqual(self.first.puppet().connect(server, address),
                             f"{address} {address} 1024")
            self.client.dial(address)
            self.client.expect("event", "REJECTED 8")
            self.client.dial(other)
            self.client.expect("event", "REJECTED 28")
            server.end()
        self.assertEqual(self.client.resolve("10.0.0.1", "127.0.0.1"),
                         "EINVAL")

    def test_a_path_mtu_above_the_listeners(self):
        self.second.ip("link set eth1 mtu 9000")
        self.server.listen("10.0.0.1")
        self.client.dial("10.0.0.1")
        self.client.expect("event", "REJECTED 26")
        self.client.was_told("10.0.0.1 has rejected the path MTU")
        self.server.was_told("path MTU of 4096 is above this port's 1024")
        self.first.ip("link set eth0 mtu 9000")
        self.assertEqual(self.client.connect(self.server, "10.0.0.1"),
                         "10.0.0.1 10.0.0.2 4096")

    def test_a_group_is_joined_from_the_interface(self):
        for group, source in (("239.1.2.3", "10.0.0.2"),
                              ("ff0e::5", "fd00::2")):
            self.assertEqual(self.client.resolve(group, space="udp"),
                             "ADDR_RESOLVED")
            self.client.expect("describe", f"{source} {group} 0")
            self.client.expect("join")
            self.client.expect("event", "MULTICAST_JOIN")

    def test_stock_programs(self):
        for address in "10.0.0.1", "fd00::1":
            options = ["-V", "-C", "3", "-S", "5000", "-a", address]
            self.assert_pair_passes((self.first, "rping", "-s", *options),
                                    (self.second, "rping", "-c", *options))
        for program in "ucmatose", "udaddy":
            self.assert_pair_passes((self.first, program),
                                    (self.second, program, "-s", "10.0.0.1"))

    def send_request(self, local_id, source, destination):
        """A REQ from 10.0.0.2, whose IP CM header has these addresses."""
        def gid(address):
            return socket.inet_pton(socket.AF_INET6, f"::ffff:{address}")

        req = bytearray(232)
        struct.pack_into("!I4xQQ8xI", req, 0, local_id, 0x01060000 + PORT,
                         1, local_id << 8)
        req[47], req[50] = 20 << 3, 1 << 4
        req[56:88] = gid("10.0.0.2") + gid("10.0.0.1")
        struct.pack_into("!xB14x4s12x4s", req, 140, 0x40,
                         socket.inet_aton(source),
                         socket.inet_aton(destination))
        mad = struct.pack("!4B12xH6x", 1, 7, 2, 3, 0x10) + req
        self.forger.expect(f"send 3 ::ffff:10.0.0.1 {mad.hex()}")

    def test_a_header_must_name_the_addresses_of_its_packet(self):
        self.server.listen("0.0.0.0")
        self.forger = self.second.forger()
        self.send_request(1, "127.0.0.1", "10.0.0.1")
        self.send_request(2, "10.0.0.2", "127.0.0.1")
        self.send_request(3, "10.0.0.3", "10.0.0.1")
        self.send_request(4, "10.0.0.2", "10.0.0.1")
        self.server.expect("event", "CONNECT_REQUEST")
        self.server.expect("describe", "10.0.0.1 10.0.0.2 256")
        self.server.expect("pending", "0")


class OneNamespace(TwoHosts):
    def test_fabrics_share_an_interface(self):
        self.first.ip("address add 10.0.0.9/24 dev eth0")
        for one, other, mtu in (("127.0.0.2", "127.0.0.3", 4096),
                                ("10.0.0.1", "10.0.0.9", 1024)):
            server, client = (
                self.first.puppet("--fabric", address, "--netdev", address)
                for address in (one, other))
            server.listen("0.0.0.0")
            self.assertEqual(client.connect(server, one),
                             f"{one} {other} {mtu}")
            self.first.puppet("--fabric", one).connect(server, "127.0.0.1")


if __name__ == "__main__":
    unittest.main()
