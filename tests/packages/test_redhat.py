# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""redhat/ takes every installed file, into packages whose payload works."""
import re
import unittest

from checks import FULL
from guest.host import TOP, output_of
from trees import BUILD, NAME, PACKAGES, VERSION, FromSource


def configured(name):
    return re.search(rf"^CMAKE_INSTALL_{name}:PATH=(.*)",
                     (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


class Redhat(FromSource):
    def test_the_lists_match_an_installation(self):
        """The present build stands in for the package's own."""
        def rpmbuild(*step):
            output_of("rpmbuild", *step, "--nodeps",
                      f"--dbpath={self.work}/database",
                      f"--define=_topdir {self.work}",
                      f"--define=_sourcedir {self.work}",
                      f"--define=_prefix {configured('PREFIX')}",
                      f"--define=_libdir %_prefix/{configured('LIBDIR')}",
                      "--define=_datadir %_prefix/share",
                      TOP / "redhat/mfhca.spec")

        rpmbuild("-bp")
        (self.work / "BUILD" / NAME / "build").symlink_to(BUILD)
        rpmbuild("-bi", "--short-circuit")

    if FULL:
        def test_payload(self):
            self.package("rpm")
            root = self.work / "root"
            root.mkdir()
            for name in PACKAGES:
                [path] = (set(self.work.glob(f"{name}-{VERSION}-*.rpm"))
                          - set(self.work.glob("*.src.rpm")))
                output_of("bash", "-o", "pipefail", "-c",
                          'rpm2archive - <"$0" | tar -xz', path, cwd=root)
            self.check_payload(root, "usr/lib64")


if __name__ == "__main__":
    unittest.main()
