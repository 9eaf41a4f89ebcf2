# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""debian/ takes every installed file, into packages that work and purge."""
import contextlib
import os
import re
import shutil
import unittest

import built
import roots
from checks import (AS_NOBODY, CHIPS, FULL, booted, check_kernel_log,
                    check_pingpong)
from guest import cache
from guest.host import TOP, output_of
from roots import HOME, USER
from trees import BUILD, NAME, PACKAGES, VERSION, FromSource

LIBDIR = "usr/lib/x86_64-linux-gnu"
# What apt, dpkg and the test itself keep.
NOT_OURS = ("/dev", "/proc", HOME, "/var/cache", "/var/lib/apt",
            "/var/lib/dpkg", "/var/log")


def stage(root):
    """Installs the present build as a package's own would be installed.

    Returns where, under a root, its command looks for the libraries.
    """
    output_of("cmake", "--install", BUILD, "--prefix", "/usr",
              env={**os.environ, "DESTDIR": root})
    [preload] = root.rglob("libmfhca-preload.so")
    (root / LIBDIR).mkdir(exist_ok=True)
    preload.parent.rename(root / LIBDIR / "mfhca")
    output_of("debian/stage", root, f"/{LIBDIR}", VERSION, cwd=TOP)
    return preload.parent.relative_to(root)


def files_of(root):
    pruned = " -o ".join(f"-path {path}" for path in NOT_OURS)
    return set(root.run(rf"find / \( {pruned} \) -prune -o -print")
               .splitlines())


class Here(FromSource):
    def test_the_lists_match_an_installation(self):
        tree = self.unpack_source()
        self.assertEqual(output_of("dpkg-parsechangelog", "-SVersion",
                                   cwd=tree).strip(), VERSION)
        expected = self.work / "root" / stage(tree / "debian/tmp")
        output_of("sh", "-ec", "dh_install; dh_installdocs; "
                  f"dh_dkms -V {VERSION}; dh_missing", cwd=tree)
        if not expected.match(f"{LIBDIR}/mfhca"):
            expected.parent.mkdir(parents=True)
            expected.symlink_to(self.work / "root" / LIBDIR / "mfhca")
        self.check_packages(f"{tree}/debian/{name}" for name in PACKAGES)

    def check_packages(self, directories):
        root = self.work / "root"
        for directory in directories:
            shutil.copytree(directory, root, symlinks=True, dirs_exist_ok=True)
        self.check_payload(root, LIBDIR)

    if FULL:
        def test_the_script(self):
            self.package("deb")
            for name in PACKAGES:
                [path] = self.work.glob(f"{name}_{VERSION}_*.deb")
                output_of("dpkg-deb", "--extract", path, self.work / name)
            self.check_packages(self.work / name for name in PACKAGES)


class InMinimalRoots(FromSource):
    """Each step has a new root, so that none leans on another's packages."""

    def build(self, release):
        with roots.minimal(release) as root:
            self.unpack_in(root)
            root.apt("build-dep", f"./{NAME}")
            root.run(f"cd {NAME}; dpkg-buildpackage --no-sign", USER)
            return [shutil.copy(*root.home.glob(f"{name}_*.deb"), self.work)
                    for name in PACKAGES]

    def unpack_in(self, root):
        root.run(f"tar -xf {root.receive(self.tarball)[0]}", USER)
        root.apt("update")

    def check_autopkgtest(self, release, debs):
        with roots.minimal(release) as root:
            self.unpack_in(root)
            root.apt("install", "autopkgtest", *root.receive(*debs))
            log = root.run(f"autopkgtest --no-built-binaries --user {USER} "
                           f"./{NAME} -- null")
            self.assertEqual(re.findall(r"^(\w+) +PASS$", log, re.M)[-2:],
                             ["pingpongs", "pyverbs"], log)
            self.assertFalse((root.path / "usr/sbin/dkms").exists())

    def check_dkms_and_purge(self, release, debs, kernels):
        with roots.minimal(release) as root:
            root.apt("update")
            debs = root.receive(*debs)
            others = set(re.findall(r"^Inst (\S+)", root.apt(
                "install", "--simulate", *debs), re.M)) - set(PACKAGES)
            root.apt("install", "ibverbs-utils", *others)
            first, *later = map(cache.kernel, kernels)
            root.add_kernel(first)
            before = files_of(root)

            root.apt("install", *debs)
            # A kernel that comes later gets its module too.
            for kernel in later:
                without = files_of(root)
                root.add_kernel(kernel)
                before |= {path for path in files_of(root) - without
                           if not re.search("mfhca|/updates", path)}
            for kernel in kernels:
                with self.subTest(kernel=kernel):
                    self.check_traffic(root, kernel)

            root.apt("purge", *PACKAGES)
            self.assertEqual(files_of(root) ^ before, set())

    @contextlib.contextmanager
    def guest_with_module(self, root, kernel, chips):
        # Told to use the stock driver, a guest builds no module of its own.
        with booted(chips, kernel=kernel, driver="stock", load=False) as guest:
            guest.choose("mfhca", "stock")
            guest.run(f"""
                for name in dev proc sys; do
                    mount --rbind /$name {root.path}/$name
                done
                chroot {root.path} modprobe ib_mfhca""")
            self.assertEqual(guest.run("ls /sys/class/infiniband"), "")
            for card in guest.cards:
                guest.run(f"chroot {root.path} mfhca bind {card.function}")
            guest.wait_for_ports()
            yield guest
            guest.run("rmmod ib_mfhca")
            check_kernel_log(guest)

    def check_traffic(self, root, kernel):
        with self.guest_with_module(root, kernel, CHIPS) as guest:
            for card in guest.cards:
                check_pingpong(
                    guest, f"chroot {root.path} {AS_NOBODY} ibv_rc_pingpong",
                    devices=[f"mfhca{card.number}"] * 2)
        if kernel != cache.NEWEST_KERNEL:
            return
        # tests/vm does this for the other kernels.
        with self.guest_with_module(root, kernel,
                                    ["connectx"] * 2) as self.guest:
            self.guest.choose("mfhca", "mfhca")
            built.check_suite(self, "tests/verbs/connectx_*")
            built.check_suite(self, "tests/verbs/verbs_*",
                              without=["verbs_model"])

    def check_release(self, release, kernels):
        debs = self.build(release)
        with self.subTest("autopkgtest"):
            self.check_autopkgtest(release, debs[:-1])
        self.check_dkms_and_purge(release, debs, kernels)

    if FULL:
        def test_debian_12(self):
            self.check_release(12, list(cache.KERNEL_FLAVOURS))

        def test_debian_13(self):
            self.check_release(13, [cache.NEWEST_KERNEL])


if __name__ == "__main__":
    unittest.main()
