# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The suites that need IP addresses, on our module and provider over IPoIB.

Linux's own rdma_cm serves them here, so this is embedded mode's reference.
"""
import unittest

import built
import ipoib
from checks import CHIPS, FULL, KERNELS, Shared, variants


class Pyverbs(Shared):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.addClassCleanup(cls.guest.stop, ipoib.start_manager(cls.guest))
        ipoib.add_addresses(cls.guest, 1)
        ipoib.bring_up(cls.guest)

    def test_pyverbs(self):
        # The runner holds a guest to the same passes as embedded mode.
        self.assertRegex(
            self.guest.run("/usr/bin/python3 tests/programs/run_pyverbs.py "
                           + self.device, built.SUITE_PATIENCE),
            r"pyverbs: \d+ passed, 0 failed")


class Connections(Pyverbs):
    def test_rdma_cm(self):
        built.check_suite(self, "tests/cm/cm_*",
                          f"MFHCA_TEST_CYCLES={200 if FULL else 20} "
                          f"MFHCA_TEST_ADDRESS={self.guest.address} "
                          f"MFHCA_TEST_ADDRESS6={self.guest.address6}")


def load_tests(loader, tests, pattern):
    if FULL:
        return variants(Connections, kernel=KERNELS, chip=CHIPS)
    return unittest.TestSuite([
        variants(Pyverbs, kernel=KERNELS[:1], chip=CHIPS[:1]),
        variants(Connections, kernel=KERNELS[-1:], chip=CHIPS[:1])])


if __name__ == "__main__":
    unittest.main()
