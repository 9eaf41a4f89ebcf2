# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Traffic in memory that comes from other allocators than the C library's."""
import os
import unittest
from unittest import mock

from command import Case, mfhca

PROGRAM = "hosting/hosting_allocations"
JEMALLOC = "libjemalloc.so.2"
TCMALLOC = "libtcmalloc_minimal.so.4"
# With these they give freed pages back at once, under regions that are left.
EAGER = {"MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0",
         "TCMALLOC_AGGRESSIVE_DECOMMIT": "true"}


class Allocators(Case):
    def check(self, *command: str) -> None:
        done = mfhca("run", "--cards", "2", "--require-traffic=18000000",
                     *command)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("[  PASSED  ] 3 test", done.stdout + done.stderr)

    def check_preloaded(self, library: str) -> None:
        for settings in {}, EAGER:
            with self.subTest(settings), mock.patch.dict(os.environ, settings):
                self.check("env", f"LD_PRELOAD={library}", PROGRAM, library)
                with mock.patch.dict(os.environ, LD_PRELOAD=library):
                    self.check(PROGRAM, library)

    def test_the_c_library(self) -> None:
        self.check(PROGRAM, "libc.so")

    def test_jemalloc(self) -> None:
        self.check_preloaded(JEMALLOC)

    def test_tcmalloc(self) -> None:
        self.check_preloaded(TCMALLOC)

    def test_address_sanitizer(self) -> None:
        self.check(PROGRAM + "_asan", "libasan")

    def test_thread_sanitizer(self) -> None:
        # Its runtime fails where addresses have more than 28 random bits.
        self.check("setarch", "-R", PROGRAM + "_tsan", "libtsan")

    def test_valgrind(self) -> None:
        self.check("valgrind", "-q", "--error-exitcode=1",
                   "--exit-on-first-error=yes", PROGRAM, "memcheck")


if __name__ == "__main__":
    unittest.main()
