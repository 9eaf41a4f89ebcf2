# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A guest's first file system, which is enough to mount the host's."""
import lzma
import shutil
from pathlib import Path
from typing import Sequence

from . import build, cache
from .host import HERE, output_of

MODULES = ("virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay")


def add_modules(kernel: cache.Kernel, directory: Path,
                modules: Sequence[str]) -> None:
    """Their names sort in the order in which they must be loaded."""
    lines = output_of("/sbin/modprobe", "--config", "/dev/null", "--dirname",
                      kernel.root, "--set-version", kernel.release,
                      "--show-depends", "--all", *modules).splitlines()
    paths = dict.fromkeys(line.removeprefix("insmod ").strip()
                          for line in lines if line.startswith("insmod "))
    directory.mkdir()
    for position, path in enumerate(paths):
        content = Path(path).read_bytes()
        (directory / f"{position:02}.ko").write_bytes(
            lzma.decompress(content) if path.endswith(".xz") else content)


def pack(root: Path) -> Path:
    """Makes an archive of a directory, beside it."""
    archive = root.with_suffix(".cpio")
    output_of("sh", "-c", 'find . | "$0" cpio -o -H newc -R 0:0 >"$1"',
              cache.tools() / "bin/busybox", archive, cwd=root)
    return archive


def make(kernel: cache.Kernel, work: Path) -> Path:
    root = work / "initramfs"
    root.mkdir()
    shutil.copy(cache.tools() / "bin/busybox", root)
    shutil.copy(HERE / "init", root)
    shutil.copy(build.program("agent"), root)
    add_modules(kernel, root / "modules", MODULES)
    (root / "kernel").symlink_to(kernel.root)
    return pack(root)
