# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Faults of requests, cables and firmware commands, through `mfhca serve`."""
import os
import random
import unittest

from checks import check_pingpong, or_all, start_pair, variants
from failures import HANG, REFUSE, Controlled, Sweep
from guest.machine import PATIENCE

PINGPONG = "ibv_rc_pingpong"
FAIL_THIRD = "op=send,nth=3,status=rem_access_err"
FIRST_QUERIES = 10
LAST_QUERIES = 20


def sample(points, count):
    return random.Random(os.environ.get("MFHCA_SEED", 1)).sample(points, count)


class Faults(Controlled):
    def setUp(self):
        self.log_start = len(self.guest.server.log)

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


class Refusals(Sweep):
    def test_through_the_probe(self):
        cards = self.guest.cards
        self.tell_driver("unbind", cards)
        points = self.points_of(lambda: self.tell_driver("bind", cards))
        self.tell_driver("unbind", cards)
        # Most are alike, as the RDMA core reads each GID and each P_Key.
        queries = [point for point in points if point[0][0] == "MAD_IFC"]
        alike = queries[FIRST_QUERIES:-LAST_QUERIES]
        others = [point for point in points if point not in alike]
        for point, struck in or_all(sample(others, 1),
                                    others + sample(alike, 20)):
            self.fail_probe(point, struck, REFUSE)
        self.tell_driver("bind", cards)
        self.check_working()

    def test_through_each_create_and_destroy(self):
        idle = self.usage()
        points = self.points_of(self.check_working)
        for point, struck in or_all(sample(points, 2), points):
            self.fail_verb(point, struck, REFUSE, idle)
        self.check_working()


class Removal(Sweep):
    def test_goes_on(self):
        cards = self.guest.cards
        points = self.points_of(lambda: self.tell_driver("unbind", cards))
        for point, struck in points:
            self.assertFalse(self.tell_driver("bind", cards))
            errors, failed = self.under_fault(
                point, struck, REFUSE,
                lambda: self.tell_driver("unbind", cards))
            self.assertFalse(errors or self.bound(), point)
            self.check_cards_are_empty(failed, point)
        self.tell_driver("bind", cards)
        self.check_working()


class Silence(Sweep):
    module_arguments = ("command_timeout=5",)

    def test_a_verb_gives_up(self):
        cards, idle = self.guest.cards, self.usage()
        for command in "SW2HW_CQ", "HW2SW_CQ":
            self.assertEqual(self.fail_verb((command, 1), cards, HANG, idle),
                             cards)
        self.check_working()

    def test_the_probe_starts_again(self):
        cards = self.guest.cards
        self.tell_driver("unbind", cards)
        # The first is polled, and the second awaits an event.
        for command in "INIT_HCA", "NOP":
            self.assertEqual(self.fail_probe((command, 1), cards, HANG), cards)
        self.tell_driver("bind", cards)
        self.check_working()


def load_tests(loader, tests, pattern):
    cases = [Faults, Refusals, *or_all([], [Removal, Silence])]
    return unittest.TestSuite(map(variants, cases))


if __name__ == "__main__":
    unittest.main()
