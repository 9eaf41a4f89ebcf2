# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Faults, explanations and pulled cables, through `mfhca serve`."""
import subprocess
import unittest

from checks import Shared, check_pingpong, start_pair
from guest import build
from guest.machine import PATIENCE

PINGPONG = "ibv_rc_pingpong"
FAIL_THIRD = "op=send,nth=3,status=rem_access_err"


class Faults(Shared):
    def setUp(self):
        self.log_start = len(self.guest.server.log)

    def control(self, command, *operands):
        return subprocess.check_output(
            [build.command(), command, "--server",
             self.guest.server.directory, *operands],
            text=True, timeout=PATIENCE)

    def check_client_fails(self, status):
        server, client = start_pair(self.guest, PINGPONG)
        self.assertEqual(client.wait(PATIENCE), 1, client.output)
        self.assertIn(status, client.output)
        self.guest.stop(server)

    def check_explained(self, pattern):
        self.assertRegex(self.guest.server.log[self.log_start:],
                         rf"mfhca: card {self.card.number}: UAR \d+: "
                         rf"QP 0x\w+: {pattern}")

    def test_a_rule_fires_until_it_is_cleared(self):
        rule = self.control("fault", "add", FAIL_THIRD).strip()
        self.addCleanup(self.control, "fault", "clear")
        self.check_client_fails("remote access error")
        self.check_explained(rf"fault {rule} \({FAIL_THIRD}\) fires on "
                             "request 3")
        self.assertRegex(self.control("fault", "list"), rf"\n{rule} +1 +all ")
        self.control("fault", "clear", rule)
        check_pingpong(self.guest, PINGPONG)

    def test_a_pulled_cable_uses_up_the_retries(self):
        events = self.guest.start(f"exec ibv_asyncwatch -d {self.device}")
        self.addCleanup(self.guest.stop, events)
        events.wait_for_output("async event FD", PATIENCE)
        self.control("link", "down", str(self.card.number))
        try:
            events.wait_for_output("IBV_EVENT_PORT_ERR", PATIENCE)
            self.check_client_fails("transport retry counter exceeded")
        finally:
            self.control("link", "up", str(self.card.number))
        self.check_explained("request 1, a SEND .* fails with retry_exc_err .*"
                             ": the requester's port is not active")
        events.wait_for_output("IBV_EVENT_PORT_ACTIVE", PATIENCE)
        check_pingpong(self.guest, PINGPONG)


if __name__ == "__main__":
    unittest.main()
