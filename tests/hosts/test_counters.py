# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What the wire loses, repeats and damages shows in rdma(8) and in sysfs."""
import json
import subprocess
import unittest

from harness import PATIENCE, wait_until
from hosts import TwoHosts

RCV_ERRORS = "/sys/class/infiniband/mfhca0/ports/1/counters/port_rcv_errors"
PINGPONG = ["ibv_rc_pingpong", "-g", "3", "-s", "8192", "-n", "20", "-e"]


def ask(host, *command):
    return json.loads(host.run("run", *command).stdout)


class Counters(TwoHosts):
    def setUp(self):
        super().setUp()
        self.strict_daemon(self.first, "--netdev", "eth0")
        self.strict_daemon(self.second, "--netdev", "eth1")

    def test_the_link_names_its_interface(self):
        [link] = ask(self.second, "rdma", "-j", "link")
        self.assertEqual((link["netdev"], link["state"]), ("eth1", "ACTIVE"))

    def test_a_malformed_packet(self):
        self.assertEqual(ask(self.second, "cat", RCV_ERRORS), 0)
        subprocess.run([*self.first.enter, "bash", "-c",
                        "echo short > /dev/udp/10.0.0.2/4791"], check=True)
        wait_until(lambda: ask(self.second, "cat", RCV_ERRORS) == 1,
                   "the count")

    def test_a_lost_packet_and_a_repeated_one(self):
        server = self.start([*self.second.mfhca, "run",
                             "--fault", "op=packet,nth=2,drop",
                             "--fault", "op=packet,every=5,repeat", *PINGPONG])
        wait_until(lambda: not self.first.run(
            "run", *PINGPONG, "10.0.0.2").returncode, "the client to pass")
        self.assertEqual(server.wait(PATIENCE), 0)

        [client], [server] = (ask(host, "rdma", "-j", "statistic", "show")
                              for host in (self.first, self.second))
        self.assertGreater(server["rq_num_oos"], 0)
        self.assertGreater(server["rq_num_dup"], 0)
        wire = {row["counter"]: row["count"] for row in json.loads(
            self.first.run("show", "--json").stdout)["cards"][0]["wire"]}
        self.assertGreater(client["sq_num_oos"], 0)
        self.assertEqual(
            (client["sq_num_oos"], client["sq_num_to"]),
            (wire["sequence_naks_received"], wire["timeouts"]))


if __name__ == "__main__":
    unittest.main()
