# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The behaviour suite of embedded mode, on our module and provider."""
import unittest

import built
from checks import CHIPS, KERNELS, Shared, or_all, variants


class Verbs(Shared):
    cards_per_chip = 2

    def test_behaviour(self):
        built.check_suite(self, "tests/verbs/verbs_*")


def load_tests(loader, tests, pattern):
    return variants(Verbs, kernel=or_all(KERNELS[-1:], KERNELS), chip=CHIPS)


if __name__ == "__main__":
    unittest.main()
