# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The behaviour suite on our module, and embedded mode under Yama."""
import shlex
import unittest

import built
from checks import FULL, KERNELS, Shared, chips_on, or_all, variants
from guest import build
from releases import debian_13


class Case(Shared):
    cards_per_chip = 2


class Verbs(Case):
    def test_behaviour(self):
        built.check_suite(self, "tests/verbs/verbs_*",
                          without=or_all(["verbs_model"], []))


class ConnectX(Verbs):
    def test_its_own_verbs(self):
        built.check_suite(self, "tests/verbs/connectx_*")

    if FULL:
        def test_flush(self):
            """Linux 6.1 has none, and no module flushes to persistence."""
            command = shlex.join(debian_13().command(
                build.directory() / "tests/verbs/flush/flush", "*persistent*"))
            if self.kernel != KERNELS[0]:
                self.assertIn("[  PASSED  ]", self.guest.run(command))

    def test_the_model_of_pinning(self):
        """Linux pins here, so this checks what those tests expect."""
        built.check_suite(self, "tests/memory/memory_*",
                          f"MFHCA_STEPS={or_all(500, 5000)}",
                          without=["memory_shared", "memory_shortage",
                                   "memory_stale"])


# The last resort of registration's probe, which docs/memory.md tells of.
PROBE_IN_LOG = "attempted to duplicate a private mapping"


class Embedded(Case):
    expected_log = PROBE_IN_LOG

    def test_beside_a_device_and_under_yama(self):
        output = self.guest.run(
            f"tests/hosting/in-guest {shlex.quote(str(build.directory()))}",
            built.SUITE_PATIENCE)
        for scope in 1, 2:
            self.assertIn(f"Yama scope {scope}: passed", output)


class EmbeddedMemory(Case):
    expected_log = PROBE_IN_LOG

    def test_the_model_of_pinning(self):
        """Keeping pages rests on mremap(), which has changed over time."""
        command = shlex.quote(str(build.directory() / "bin/mfhca"))
        built.check_suite(
            self, "tests/memory/memory_*",
            f"MFHCA_STEPS=1000 MFHCA_RUNTIME_DIR=$(mktemp -d) {command} run "
            "--quiet --name soft0", without=["memory_stale"])


def load_tests(loader, tests, pattern):
    suite = unittest.TestSuite()
    for kernel in or_all(KERNELS[-1:], KERNELS):
        suite.addTests([
            variants(ConnectX, kernel=[kernel], chip=["connectx"]),
            variants(Verbs, kernel=[kernel], chip=[
                chip for chip in chips_on(kernel) if chip != "connectx"]),
            variants(Embedded, kernel=[kernel]),
            variants(EmbeddedMemory, kernel=or_all([], [kernel]))])
    return suite


if __name__ == "__main__":
    unittest.main()
