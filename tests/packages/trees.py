# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Source trees to build from, and installed trees to judge."""
import os
import tempfile
import unittest
from pathlib import Path

from guest.host import TOP, output_of

BUILD = Path(os.environ["MFHCA_BUILD"]).resolve()
VERSION = output_of(BUILD / "bin/mfhca", "--version").split()[1]
NAME = f"mfhca-{VERSION}"
PACKAGES = ("ibverbs-provider-mfhca", "mfhca", "mfhca-dkms")
RDMA_CORE = ("libibverbs1", "ibverbs-providers", "ibverbs-utils")


def files_under(root):
    return {f"/{path.relative_to(root)}" for path in root.rglob("*")
            if not path.is_dir()}


class FromSource(unittest.TestCase):
    """Each test has a directory, `work`, with the source tarball in it."""

    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.package("source")
        self.tarball = self.work / f"{NAME}.tar.gz"

    def package(self, kind):
        output_of(TOP / "scripts/package", "--output", self.work, kind)

    def unpack_source(self):
        output_of("tar", "-xf", self.tarball, cwd=self.work)
        return self.work / NAME

    def check_command(self, mfhca):
        self.assertIn("100 iters in", output_of(
            TOP / "tests/in-fabric", mfhca, "/usr/bin/python3", "-Bc",
            "from harness import run_pair\n"
            "print(run_pair(*2 * [['ibv_rc_pingpong', '-n', '100']]))"))
        self.assertIn(" passed, 0 failed", output_of(
            TOP / "tests/in-fabric", mfhca, mfhca, "selftest", "mfhca0"))

    def check_payload(self, root, libdir):
        """What the three packages of either format hold between them."""
        self.assertFalse(files_under(root) & set(
            output_of("dpkg", "-L", *RDMA_CORE).split("\n")))
        self.assertEqual((root / "etc/libibverbs.d/mfhca.driver").read_text(),
                         "driver mfhca\n")
        self.assertTrue((root / libdir / "mfhca/libmfhca-rdmav34.so").samefile(
            root / libdir / "libibverbs/libmfhca-rdmav34.so"))
        source = root / "usr/src" / NAME
        self.assertIn(f'PACKAGE_VERSION="{VERSION}"',
                      (source / "dkms.conf").read_text())
        self.assertLessEqual({"/kernel/Kbuild", "/include/mfhca/abi.h"},
                             files_under(source))
        self.check_command(root / "usr/bin/mfhca")
