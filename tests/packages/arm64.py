# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A cross build for arm64, and an emulated machine that runs it."""
import os
import shutil
from pathlib import Path

from guest import cache, initramfs
from guest.archive import Archive
from guest.host import HERE, TOP, output_of
from guest.machine import Machine
from trees import BUILD

TRIPLET = "aarch64-linux-gnu"
CROSS_BUILD = BUILD / "arm64"
PACKAGES = ("bash", "busybox-static", "coreutils", "ibverbs-utils", "libc-bin",
            "libcmocka-dev", "libdeflate-dev", "libibverbs-dev",
            "libjansson-dev", "librdmacm-dev", "python3", "util-linux")
# Debian has no kernel with pages of 64 KiB.
KERNELS = {4096: (cache.DEBIAN_12, "arm64"),
           16384: (cache.DEBIAN_13[:1], "arm64-16k")}
MODULES = "virtio_mmio", "virtio_console"
# Only the compiler needs these.
FOR_BUILDING = shutil.ignore_patterns("*.a", "include", "share")


def system():
    """Debian 12, both to build against and to run in."""
    def fetch(work, root):
        archive = Archive(work, *cache.DEBIAN_12, architecture="arm64")
        archive.download_with_dependencies(cache.DEBIAN_12[0], *PACKAGES)
        archive.unpack(root)

    return cache.entry("arm64-system", fetch)


def kernel(page_size):
    """Its image, and the few modules that lead to the host."""
    suites, flavour = KERNELS[page_size]

    def fetch(work, root):
        archive = Archive(work, *suites, architecture="arm64")
        archive.download(*archive.dependencies(f"linux-image-{flavour}",
                                               "linux-image"))
        whole = cache.Kernel(work / "whole")
        archive.unpack(whole.root)
        output_of("/sbin/depmod", "--basedir", whole.root, whole.release)
        root.mkdir()
        initramfs.add_modules(whole, root / "modules", MODULES)
        shutil.copy(*whole.root.glob("boot/vmlinuz*"), root / "image")

    return cache.entry(f"linux-{flavour}", fetch)


def configure():
    root = system()
    output_of("cmake", "-S", TOP, "-B", CROSS_BUILD, "-G", "Ninja",
              "-DMFHCA_WERROR=ON", "-DCMAKE_SYSTEM_NAME=Linux",
              "-DCMAKE_SYSTEM_PROCESSOR=aarch64", f"-DCMAKE_SYSROOT={root}",
              f"-DCMAKE_C_COMPILER={TRIPLET}-gcc",
              env={**os.environ, "PKG_CONFIG_SYSROOT_DIR": root,
                   "PKG_CONFIG_LIBDIR": root / f"usr/lib/{TRIPLET}/pkgconfig"})


class Guest(Machine):
    """It lives in its memory, and has the named files at the host's paths."""

    def __init__(self, page_size, files, processors):
        super().__init__(processors=processors)
        self.parts = kernel(page_size)
        self.files = files

    def make_root(self):
        root = self.work / "root"
        shutil.copytree(system(), root, symlinks=True, ignore=FOR_BUILDING)
        shutil.copytree(self.parts / "modules", root / "modules")
        shutil.copy(Path(__file__).with_name("arm64-init"), root / "init")
        output_of(f"{TRIPLET}-gcc", "-O2", "-D_GNU_SOURCE", HERE / "agent.c",
                  "-o", root / "agent")
        Path(f"{root}{Path.cwd()}").mkdir(parents=True, exist_ok=True)
        for path in self.files:
            copy = Path(f"{root}{path}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        return root

    def qemu_command(self, agent):
        qemu = cache.unpacked_qemu("qemu-arm", "qemu-system-arm",
                                   "qemu-system-aarch64")
        return [*qemu, "-nodefaults", "-no-user-config", "-no-reboot",
                "-nic", "none", "-display", "none", "-serial", "stdio",
                "-machine", "virt", "-accel", "tcg", "-cpu", "neoverse-n1",
                "-smp", str(self.processors), "-m", "4G",
                "-kernel", self.parts / "image",
                "-initrd", initramfs.pack(self.make_root()),
                "-append", "loglevel=5 panic=-1 oops=panic mitigations=off "
                           "cryptomgr.notests",
                "-chardev", f"socket,id=agent,fd={agent}",
                "-device", "virtio-serial-device,max_ports=2",
                "-device", "virtserialport,chardev=agent"]

    def furnish(self):
        """It has no adapter, and so needs no opensm."""
