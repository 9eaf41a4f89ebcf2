# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""debian/ and redhat/ build, from a copy of the tree, packages that work."""
import os
import shutil
import tarfile
import tempfile
import unittest
from pathlib import Path

from checks import FULL, booted
from guest import build, cache
from guest.host import TOP, output_of

VERSION = output_of(build.command(), "--version").split()[1]
NAME = f"mfhca-{VERSION}"
RDMA_CORE = ("rdma-core", "libibverbs1", "ibverbs-providers", "ibverbs-utils")

# What DKMS does with a dkms.conf, short of signing and installing.
DKMS_BUILD = """
    kernel_source_dir=$1 dkms_tree=$PWD/dkms
    . "$0/dkms.conf"
    build=$dkms_tree/$PACKAGE_NAME/$PACKAGE_VERSION/build
    mkdir -p "${build%/*}"
    cp -r "$0" "$build"
    cd "$build"
    ${MAKE[0]} -j"$(nproc)" >&2
    /sbin/modinfo -F name "$BUILT_MODULE_LOCATION/$BUILT_MODULE_NAME.ko"
"""


def files_under(root):
    return {f"/{path.relative_to(root)}" for path in root.rglob("*")
            if not path.is_dir()}


def not_source(directory, names):
    return [name for name in names if Path(directory) == TOP
            and name.startswith(("build", "."))]


class Packages(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tree = shutil.copytree(TOP, self.work / NAME, ignore=not_source)
        self.root = self.work / "root"

    def check_installation(self, libdir):
        installed = files_under(self.root)
        self.assertFalse(
            installed & set(output_of("dpkg", "-L", *RDMA_CORE).split("\n")))
        self.assertEqual(
            (self.root / "etc/libibverbs.d/mfhca.driver").read_text(),
            "driver mfhca\n")
        self.assertTrue(
            (self.root / libdir / "mfhca/libmfhca-rdmav34.so").samefile(
                self.root / libdir / "libibverbs/libmfhca-rdmav34.so"))

        self.assertIn("PORT_ACTIVE", output_of(
            TOP / "tests/in-fabric", self.root / "usr/bin/mfhca",
            "ibv_devinfo"))

        source = self.root / "usr/src" / NAME
        self.assertIn(f'PACKAGE_VERSION="{VERSION}"',
                      (source / "dkms.conf").read_text())
        self.assertLessEqual(
            {"/kernel/Kbuild", "/include/mfhca/abi.h"}, files_under(source))
        if FULL:
            self.assertEqual("ib_mfhca\n", output_of(
                "bash", "-ec", DKMS_BUILD, source,
                cache.kernel("6.12").headers, cwd=self.work))

    def test_debian(self):
        output_of("dpkg-buildpackage", "--build=binary", "--no-sign",
                  cwd=self.tree, env={**os.environ, "DEB_BUILD_OPTIONS":
                                      "" if FULL else "noopt"})
        for package, machine in (("ibverbs-provider-mfhca", "amd64"),
                                 ("mfhca", "amd64"), ("mfhca-dkms", "all")):
            output_of("dpkg-deb", "--extract",
                      self.work / f"{package}_{VERSION}_{machine}.deb",
                      self.root)
        self.check_installation("usr/lib/x86_64-linux-gnu")
        self.check_provider_in_a_guest()

    def check_provider_in_a_guest(self):
        """There, dpkg can install it without touching the host."""
        with booted() as guest:
            guest.run("mount -o remount,bind,rw /; dpkg --install "
                      f"'{self.work}'/ibverbs-provider-mfhca_*.deb")
            del guest.environment["RDMAV_DRIVERS"]
            self.assertRegex(guest.providers(),
                             r"^mfhca0 /usr/lib/.*/libibverbs/libmfhca-rdmav")

    def test_redhat(self):
        with tarfile.open(self.work / f"{NAME}.tar.gz", "w:gz") as archive:
            archive.add(self.tree, NAME)
        # On Debian, rpm's database knows none of the installed packages.
        output_of("rpmbuild", "-bb", "--nodeps",
                  f"--dbpath={self.work}/database",
                  f"--define=_topdir {self.work}",
                  f"--define=_sourcedir {self.work}",
                  *([] if FULL else ["--define=optflags -O0"]),
                  self.tree / "redhat/mfhca.spec")
        self.root.mkdir()
        for package, machine in (("libmfhca", "x86_64"), ("mfhca", "x86_64"),
                                 ("mfhca-dkms", "noarch")):
            [path] = self.work.glob(f"RPMS/{machine}/{package}-{VERSION}-*")
            output_of("bash", "-o", "pipefail", "-c",
                      'rpm2archive - <"$0" | tar -xz', path, cwd=self.root)
        self.check_installation("usr/lib64")


if __name__ == "__main__":
    unittest.main()
