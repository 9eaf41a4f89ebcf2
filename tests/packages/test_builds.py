# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""User space with no kernel headers, and with clang."""
import os
import shutil
import subprocess
import unittest

from checks import FULL
from guest.host import output_of
from trees import FromSource


class Builds(FromSource):
    def configure(self, tree, *options, **variables):
        done = subprocess.run(
            ["cmake", "-S", tree, "-B", tree / "build", "-G", "Ninja",
             "-DBUILD_TESTING=OFF", "-DMFHCA_WERROR=ON", *options],
            env={**os.environ, **variables}, text=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        return " ".join(done.stdout.split())

    def test_no_kernel_headers(self):
        tree = self.unpack_source()
        for headers in "", self.work:
            self.assertRegex(
                self.configure(tree, f"-DMFHCA_KERNEL_DIR={headers}"),
                f"Leaving the kernel module out: {headers}.* no kernel head")
            targets = output_of("ninja", "-C", tree / "build", "-t", "targets")
            self.assertRegex(targets, r"\bmfhca_provider\b")
            self.assertNotRegex(targets, r"\bib_mfhca\b")

    if FULL:
        def test_clang_from_a_clone_moved(self):
            origin, clone = self.unpack_source(), self.work / "a clone"
            output_of("sh", "-ec", "git init; git add .; git -c user.name=a "
                      "-c user.email=a@localhost commit -m a", cwd=origin)
            output_of("git", "clone", origin.as_uri(), clone)
            self.configure(clone, "-DCMAKE_INSTALL_PREFIX=/opt/a b",
                           "-DCMAKE_INSTALL_LIBDIR=lib64", CC="clang")
            output_of("cmake", "--build", clone / "build")
            output_of("cmake", "--install", clone / "build",
                      env={**os.environ, "DESTDIR": self.work})
            moved = (self.work / "opt/a b").rename(self.work / "moved here")
            shutil.rmtree(origin)
            shutil.rmtree(clone)
            self.check_command(moved / "bin/mfhca")


if __name__ == "__main__":
    unittest.main()
