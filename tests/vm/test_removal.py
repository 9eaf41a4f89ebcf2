# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module goes, or is unbound from its card, with SLUB debugging on."""
import contextlib
import re
import unittest

from checks import (FULL, KERNELS, SLUB_DEBUG, Shared, check_pingpong,
                    check_slabs, chips_on, leftovers, or_all, variants)
from guest.machine import PATIENCE
from traffic import FATAL, Traffic

# For each chip and kernel.
CYCLES = 10 if FULL else 2
# QPs go one by one, which on a slow machine outlasts their peers' retries.
PEER_WENT_FIRST = re.compile("fails with retry_exc_err .*: the responder "
                             "does not exist, or is in RESET$")


class Removal(Shared):
    kernel_arguments = (SLUB_DEBUG,)

    @classmethod
    def furnish(cls, enter):
        enter(contextlib.ExitStack()).callback(cls.check_nothing_is_left)

    @classmethod
    def check_nothing_is_left(cls):
        for card in cls.guest.cards:
            assert leftovers(cls.guest, card.number) == (0, 0), card

    def tearDown(self):
        check_slabs(self.guest)
        # A card warns of what is still mapped when its next driver resets it.
        self.assertEqual([line for line in self.guest.server.log.splitlines()
                          if not PEER_WENT_FIRST.search(line)], [])


class Cycles(Removal):
    def test_load_and_unload(self):
        for card in CYCLES * self.guest.cards:
            self.guest.unload()
            self.guest.load([card])
            check_pingpong(self.guest, "ibv_srq_pingpong -e")
        self.guest.unload()


class Unbinding(Removal):
    needs_two_processors = True

    def test_under_traffic(self):
        guest, function = self.guest, self.card.function
        ways = [(f"echo 1 >devices/{function}/remove",
                 f"echo 1 >rescan; mfhca bind {function}"),
                (f"echo {function} >drivers/ib_mfhca/unbind", None)]
        for removal, restoration in ways:
            traffic = Traffic(guest)
            guest.run(f"cd /sys/bus/pci; {removal}")
            self.assertEqual(guest.run("ls /sys/class/infiniband"), "")
            traffic.events.wait_for_output(FATAL, PATIENCE)
            traffic.stop()
            if restoration:
                guest.run(f"cd /sys/bus/pci; {restoration}")
                guest.check_module()
                guest.wait_for_ports()
        guest.unload()


def load_tests(loader, tests, pattern):
    suite = unittest.TestSuite()
    for kernel in or_all(KERNELS[:1], KERNELS):
        suite.addTests([variants(Cycles, kernel=[kernel]),
                        variants(Unbinding, kernel=[kernel],
                                 chip=chips_on(kernel))])
    return suite


if __name__ == "__main__":
    unittest.main()
