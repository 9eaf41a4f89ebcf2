# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module against real kernel headers, under W=1 and sparse."""
import subprocess
import unittest

from checks import KERNELS
from guest import build, cache


class Warnings(unittest.TestCase):
    def test_neither_the_compiler_nor_sparse_has_any(self) -> None:
        for kernel in KERNELS:
            with self.subTest(kernel=kernel):
                done = subprocess.run(
                    ["kernel/build-module", cache.kernel(kernel).headers,
                     build.directory() / f"vm/warnings-{kernel}", "W=1", "C=2",
                     "KCFLAGS=-Werror", "CF=-D__CHECK_ENDIAN__"],
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    text=True)
                self.assertEqual((done.returncode, done.stdout), (0, ""))


if __name__ == "__main__":
    unittest.main()
