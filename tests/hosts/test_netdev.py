# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""--netdev: what it takes, which fabric it names, and its port."""
import json
import subprocess
import sys
import unittest

from hosts import TwoHosts
from network import NO_CAPABILITIES

HOLD_THE_PORT = """import socket, sys
held = socket.socket(type=socket.SOCK_DGRAM)
held.setsockopt(socket.IPPROTO_IP, 15, True)  # IP_FREEBIND
held.bind((sys.argv[1], 4791))
print(flush=True)
sys.stdin.read()"""


class Option(TwoHosts):
    def test_the_programs_have_no_capability(self):
        done = self.first.run("run", "--netdev", "eth0", "grep", "^Cap[EP]",
                              "/proc/self/status")
        self.assertRegex(done.stdout, r"\A(Cap...:\t0+\n){2}\Z")

    def test_bad_values_get_one_line(self):
        self.first.ip("link add bare type veth peer name other")
        for options, cause in (
                (["eth7"], "'eth7' is neither an interface nor an IP address"),
                ([""], "neither an interface nor"),
                (["a\nb"], "'a?b' is neither"),
                (["x" * 200], "neither an interface nor"),
                (["bare"], "the interface has no IP address"),
                (["10.0.0.2"], "no interface has that address"),
                (["0.0.0.0"], "no interface has that address"),
                (["fe80::1%bare"], "no interface has that address"),
                (["fe80::1%eth7"], "names no interface"),
                (["eth0", "--card", "arbel"], "no other chip has Ethernet"),
                (["eth0", "--link", "ib"], "contradicts --link infiniband")):
            with self.subTest(options=options):
                self.first.assert_refused(
                    ["run", "--netdev", *options, "true"], cause)
                self.first.assert_refused(
                    ["daemon", "--netdev", *options], cause)

    def test_spellings_name_one_fabric(self):
        self.first.ip("link property add dev eth0 altname uplink")
        for clean, *others in (
                ("eth0", " eth0 ", "ETH0", "eth0@if2", "uplink"),
                ("10.0.0.1", "10.0.0.1/24", "::ffff:10.0.0.1"),
                ("fd00::1", "[FD00:0::1]")):
            holder = self.first.puppet("--netdev", clean)
            for other in others:
                done = self.first.run("run", "--netdev", other, "true")
                self.assertEqual((done.returncode, done.stderr), (0, ""))
            holder.end()

    def test_a_fabric_in_use_keeps_its_options(self):
        holder = self.first.puppet("--link", "ethernet")
        self.first.assert_refused(["run", "--netdev", "eth0", "true"],
                                  "--link ethernet --name")
        holder.end()
        holder = self.first.puppet("--netdev", "eth0")
        for options in ["--netdev", "lo"], ["--link", "infiniband"]:
            self.first.assert_refused(["run", *options, "true"],
                                      "--link ethernet --netdev eth0 --name")
        self.assertEqual(self.first.puppet().gids(), holder.gids())
        self.assertTrue(json.loads(self.first.run("show", "--json").stdout))

    def test_a_fabric_that_lingers_makes_way(self):
        for options in ["--fabric", "other"], [], ["--cards", "2"]:
            done = self.first.run("run", "--netdev", "eth0", *options, "true")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
        plain = self.first.puppet("--link", "ethernet", "--cards", "2")
        self.assertEqual(plain.gids()[3], "127.0.0.1@lo")

    def test_each_namespace_has_its_own_fabric_of_a_name(self):
        plain = self.first.puppet("--fabric", "mixed")
        wired = self.second.puppet("--fabric", "mixed", "--netdev", "eth1")
        self.assertEqual(plain.gids(), {})
        self.assertEqual(wired.gids()[3], "10.0.0.2@eth1")
        wired.end()
        first = self.first.puppet("--netdev", "eth0")
        second = self.second.puppet("--netdev", "eth1")
        self.assertEqual(first.gids()[3], "10.0.0.1@eth0")
        self.assertEqual(second.gids()[3], "10.0.0.2@eth1")

    def hold_the_port(self, address):
        self.start([*self.first.enter, *NO_CAPABILITIES, sys.executable, "-c",
                    HOLD_THE_PORT, address]).stdout.readline()

    def test_a_port_that_is_taken(self):
        self.first.puppet("--netdev", "eth0")
        self.first.assert_refused(
            ["run", "--fabric", "other", "--netdev", "10.0.0.1", "true"],
            "UDP port 4791 of 10.0.0.1 is taken, by another fabric")
        self.hold_the_port("127.0.0.2")
        self.first.assert_refused(
            ["daemon", "--fabric", "other", "--netdev", "127.0.0.2"],
            "rmmod rdma_rxe")

    def test_a_later_address_whose_port_is_taken(self):
        puppets = [self.first.puppet("--netdev", "eth0") for _ in range(2)]
        before = puppets[0].gids()
        self.hold_the_port("10.0.0.8")
        self.first.ip("address add 10.0.0.8/24 dev eth0",
                      "address add 10.0.0.9/24 dev eth0")
        for puppet in puppets:
            puppet.await_gids({**before, 7: "10.0.0.9@eth0"})
            self.assertEqual(puppet.log().count("4791 of 10.0.0.8 is taken"),
                             1)


class Port(TwoHosts):
    def bound(self):
        lines = subprocess.check_output(
            [*self.first.enter, "ss", "-Hnau"], text=True).splitlines()
        return {line.split()[3] for line in lines}

    def test_gids_lie_as_on_an_adapter(self):
        puppet = self.first.puppet("--netdev", "eth0")
        self.assertEqual(puppet.gids(), {
            1: "fe80::1@eth0", 3: "10.0.0.1@eth0", 5: "fd00::1@eth0"})
        self.assertEqual(self.bound(), {
            "[fe80::1]%eth0:4791", "10.0.0.1:4791", "[fd00::1]:4791"})
        self.assertEqual(self.first.run(
            "run", "ls", "/sys/class/infiniband/mfhca0/device/net").stdout,
            "eth0\n")

    def test_an_address_is_bound_alone(self):
        self.first.ip("address add 10.0.0.9/24 dev eth0")
        self.assertEqual(self.first.puppet("--netdev", "10.0.0.9").gids(),
                         {1: "fe80::1@eth0", 3: "10.0.0.9@eth0"})
        self.assertEqual(self.bound(), {"10.0.0.9:4791"})

    def test_no_two_fabrics_start_from_the_same_numbers(self):
        """Six draws of even a QP's 15 bits are all but sure to give four."""
        draws = []
        for host in range(2, 8):
            puppet = self.first.puppet("--fabric", f"f{host}",
                                       "--netdev", f"127.0.0.{host}")
            gids = puppet.gids()
            self.assertEqual(gids[3], f"127.0.0.{host}@lo")
            self.assertRegex(gids[1], "^fe80::202:c9ff:fe")
            draws.append([gids[1], *puppet.ask("numbers").split()])
        for column in zip(*draws):
            self.assertGreater(len(set(column)), 3, column)

    def test_a_remote_gid_needs_a_route(self):
        puppet = self.first.puppet("--netdev", "eth0")
        for line in "3 ::ffff:10.0.0.77", "5 fd00::77", "1 fe80::77":
            puppet.expect(f"reach {line}")
        self.assertEqual(puppet.log(), "")
        puppet.expect("reach 3 ::ffff:10.9.9.9", "ETIMEDOUT")
        puppet.was_told("10.9.9.9: this host has no route to it")
        puppet.expect("reach 5 fd09::9", "ENETUNREACH")
        puppet.was_told("fd09::9: this host has no route to it")
        puppet.expect("reach 3 fd00::2", "EINVAL")
        puppet.expect("reach 5 ::", "ENETUNREACH")
        puppet.expect("reach 2 ::ffff:10.0.0.2", "ETIMEDOUT")
        puppet.was_told("RoCE v1 does not go on the wire")

        self.first.ip("route add default via 10.0.0.2")
        puppet.expect("reach 3 ::ffff:10.9.9.9")
        self.first.ip("route del default")
        puppet.expect("reach 3 ::ffff:10.9.9.9", "ETIMEDOUT")


if __name__ == "__main__":
    unittest.main()
