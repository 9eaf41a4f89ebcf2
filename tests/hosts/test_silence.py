# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A peer that never answers, which takes 77 seconds to be sure of."""
import unittest

from harness import wait_until
from hosts import TwoHosts


class Silence(TwoHosts):
    def test_a_host_with_no_roce(self):
        client = self.first.puppet("--netdev", "eth0")
        client.dial("10.0.0.2")
        wait_until(lambda: "10.0.0.2 has not answered yet" in client.log(),
                   "the hint")
        client.expect("event", "UNREACHABLE ETIMEDOUT")
        client.was_told("10.0.0.2 never answered; it needs RoCE v2")

    def test_a_program_that_is_slow_to_accept(self):
        server = self.second.puppet("--netdev", "eth1")
        server.listen("10.0.0.2")
        slow, unheard = (self.first.puppet("--netdev", "eth0") for _ in "12")
        slow.dial("10.0.0.2")
        self.second.ip("address add 10.0.0.9 dev lo")
        unheard.dial("10.0.0.9")
        wait_until(lambda: "has not answered yet" in unheard.log(),
                   "the later request's hint")
        self.assertRegex(slow.log(), r"\A[^\n]* has waited for 2 seconds: "
                         r"that host has neither accepted nor rejected it\n\Z")
        server.was_told("has not got it with rdma_get_cm_event")


if __name__ == "__main__":
    unittest.main()
