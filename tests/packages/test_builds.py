# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""User space with no kernel headers, with clang, and for arm64."""
import os
import shutil
import subprocess
import unittest

from checks import FULL
from guest import cache
from guest.archive import Archive
from guest.host import output_of
from trees import FromSource

ARM64 = "aarch64-linux-gnu"
ARM64_BARRIERS = {"udma_to_device_barrier": "dmb\toshst",
                  "udma_from_device_barrier": "dmb\toshld",
                  "mmio_flush_writes": "dsb\tst"}


def arm64_libraries():
    def fetch(work, root):
        archive = Archive(work, *cache.DEBIAN_12, architecture="arm64")
        archive.download_with_dependencies(cache.DEBIAN_12[0],
                                           "libibverbs-dev", "libjansson-dev")
        archive.unpack(root)

    return cache.entry("arm64", fetch)


def instructions_by_line(library):
    """Gives pairs of a source's "path:line" and an instruction made of it."""
    place = None
    for line in output_of(f"{ARM64}-objdump", "--disassemble",
                          "--line-numbers", "--no-addresses",
                          "--no-show-raw-insn", library).splitlines():
        if line.startswith("/"):
            place = os.path.normpath(line.split()[0])
        elif line.startswith("\t"):
            yield place, line.strip()


def barrier_calls(tree):
    for directory in "include", "providers":
        for path in (tree / directory).rglob("*.[ch]"):
            for number, line in enumerate(path.read_text().splitlines(), 1):
                name = line.strip().removesuffix("();")
                if name in ARM64_BARRIERS:
                    yield f"{path}:{number}", ARM64_BARRIERS[name]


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

        def test_arm64_has_each_barrier(self):
            tree, root = self.unpack_source(), arm64_libraries()
            self.configure(
                tree, "-DCMAKE_SYSTEM_NAME=Linux",
                "-DCMAKE_SYSTEM_PROCESSOR=aarch64", f"-DCMAKE_SYSROOT={root}",
                CC=f"{ARM64}-gcc", PKG_CONFIG_SYSROOT_DIR=root,
                PKG_CONFIG_LIBDIR=root / "usr/lib" / ARM64 / "pkgconfig")
            output_of("cmake", "--build", tree / "build")
            self.assertRegex(output_of("readelf", "--file-header",
                                       tree / "build/bin/mfhca"), "AArch64")

            wanted = set(barrier_calls(tree))
            self.assertEqual({instruction for _, instruction in wanted},
                             set(ARM64_BARRIERS.values()))
            [provider] = tree.glob("build/lib*/**/libmfhca-rdmav34.so")
            self.assertEqual(wanted - set(instructions_by_line(provider)),
                             set())


if __name__ == "__main__":
    unittest.main()
