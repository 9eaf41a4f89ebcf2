# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module against real kernel headers, under W=1 and sparse."""
import unittest

from checks import KERNELS
from guest import module


class Warnings(unittest.TestCase):
    def test_neither_the_compiler_nor_sparse_has_any(self) -> None:
        for kernel in KERNELS:
            with self.subTest(kernel=kernel):
                self.assertEqual(module.warnings(kernel), "")


if __name__ == "__main__":
    unittest.main()
