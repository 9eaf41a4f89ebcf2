# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The suites that need IP addresses, on our module and provider over IPoIB.

Linux's own rdma_cm serves them here, so this is embedded mode's reference.
"""
import unittest

import built
import ipoib
from checks import FULL, KERNELS, Shared, chips_on, or_all, variants


class Connections(Shared):
    # As in test_verbs.py, whose guest this shares.
    cards_per_chip = 2
    # Linux says this once, of the child that cm_channel forks.
    expected_log = r"\(cm_channel\) changed security contexts"

    @classmethod
    def cards(cls):
        return super().cards()[:1]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.addClassCleanup(cls.guest.stop, ipoib.start_manager(cls.guest))
        ipoib.add_addresses(cls.guest, 1)
        ipoib.bring_up(cls.guest)

    def test_pyverbs(self):
        # The runner holds a guest to the same passes as embedded mode, but
        # for on-demand paging.
        self.assertRegex(
            self.guest.run("/usr/bin/python3 tests/programs/run_pyverbs.py "
                           + self.device, built.SUITE_PATIENCE),
            r"pyverbs: \d+ passed, 0 failed")

    def test_rdma_cm(self):
        built.check_suite(self, "tests/cm/cm_*",
                          f"MFHCA_TEST_CYCLES={200 if FULL else 20} "
                          f"MFHCA_TEST_ADDRESS={self.guest.address} "
                          f"MFHCA_TEST_ADDRESS6={self.guest.address6}")


def load_tests(loader, tests, pattern):
    return unittest.TestSuite(
        variants(Connections, kernel=[kernel], chip=chips_on(kernel))
        for kernel in or_all(KERNELS[-1:], KERNELS))


if __name__ == "__main__":
    unittest.main()
