# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module against real kernel headers, under W=1 and sparse."""
import shutil
import subprocess
import unittest

from checks import KERNELS
from guest import build
from guest.host import locked


class Warnings(unittest.TestCase):
    def test_neither_the_compiler_nor_sparse_has_any(self) -> None:
        for kernel in KERNELS:
            directory = build.module_directory(kernel)
            with self.subTest(kernel=kernel), locked(directory):
                shutil.rmtree(directory / "kernel", ignore_errors=True)
                done = subprocess.run(
                    [*build.module_command(kernel), "C=2",
                     "CF=-D__CHECK_ENDIAN__"],
                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                    text=True)
                self.assertEqual((done.returncode, done.stdout), (0, ""))


if __name__ == "__main__":
    unittest.main()
