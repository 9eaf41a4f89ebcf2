# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The suites of embedded mode, on our module and provider."""
import shlex
import unittest

from checks import FULL, KERNELS, booted, check_kernel_log
from guest import build

SUITE_PATIENCE = 900


class Suites:
    @classmethod
    def setUpClass(cls):
        cls.guest = cls.enterClassContext(booted(cards=2, kernel=cls.kernel))

    def tearDown(self):
        check_kernel_log(self.guest)

    def test_pyverbs(self):
        # The runner holds a guest to the same passes as embedded mode.
        self.assertRegex(
            self.guest.run("/usr/bin/python3 tests/programs/run_pyverbs.py "
                           + self.guest.devices[0], SUITE_PATIENCE),
            r"pyverbs: \d+ passed, 0 failed")

    def test_verbs(self):
        programs = sorted(build.directory().glob("tests/verbs/verbs_*"))
        self.assertTrue(programs, "tests/verbs has not been built")
        for program in programs:
            with self.subTest(program=program.name):
                self.assertIn("[  PASSED  ]", self.guest.run(
                    shlex.quote(str(program)), SUITE_PATIENCE))


def load_tests(loader, tests, pattern):
    for kernel in KERNELS:
        case = type(f"Linux_{kernel}", (Suites, unittest.TestCase),
                    dict(kernel=kernel))
        if FULL or kernel == KERNELS[-1]:
            tests.addTests(loader.loadTestsFromTestCase(case))
        else:
            tests.addTest(case("test_pyverbs"))
    return tests


if __name__ == "__main__":
    unittest.main()
