# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The parts of a guest that are fetched once: kernels, QEMU and tools."""
import os
import shutil
import struct
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from .archive import Archive
from .host import Failure, Word, locked, output_of

# Raise this when the content of an entry changes.
LAYOUT = 1

DEBIAN_12 = ("bookworm", "bookworm-security")
DEBIAN_13 = ("trixie", "trixie-backports")
KERNEL_FLAVOURS = {"6.1": "amd64", "6.12": "6.12-amd64"}
# Its headers need Debian 13's compiler, so only a root of that builds for it.
NEWEST_KERNEL = "backports"
QEMU = "qemu-system-x86_64"

# From Linux's x86 boot protocol.
SETUP_SECTORS_AT = 0x1f1
PAYLOAD_AT = 0x248
SECTOR = 512
PAYLOAD_TRAILER = 4


def directory() -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    cache = Path(home) if os.path.isabs(home) else Path.home() / ".cache"
    return cache / "mfhca"


def location(name: str) -> Path:
    return directory() / f"{name}-v{LAYOUT}"


def entry(name: str, fetch: Callable[[Path, Path], None]) -> Path:
    """Calls fetch(work, root) if need be. An entry appears whole."""
    path = location(name)
    if path.exists():
        return path
    with locked(path):
        if not path.exists():
            print(f"vm: preparing {path}", file=sys.stderr)
            # The children of a killed run may still be writing in its place.
            prefix = f"{path.name}.partial-"
            for abandoned in path.parent.glob(f"{prefix}*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=prefix,
                                             dir=path.parent) as work:
                fetch(Path(work), Path(work, "root"))
                Path(work, "root").rename(path)
    return path


def conda_forge(name: str, *packages: str) -> Path:
    """The prefix of an environment with those packages."""
    def fetch(work: Path, root: Path) -> None:
        if not shutil.which("micromamba"):
            raise Failure(f"{name} comes through micromamba; "
                          "put that on the PATH")
        # Programs have their prefix written into them, and root will move.
        output_of("micromamba", "create", "--yes", "--always-copy",
                  "--root-prefix", work / "mamba", "--prefix", root,
                  "--relocate-prefix", location(name), "--override-channels",
                  "--channel", "conda-forge", *packages)

    return entry(name, fetch)


@dataclass(frozen=True)
class Kernel:
    root: Path

    @property
    def release(self) -> str:
        return next((self.root / "lib/modules").iterdir()).name

    @property
    def image(self) -> Path:
        return self.root / "boot/vmlinux"

    @property
    def packed_image(self) -> Path:
        return next(self.root.rglob("vmlinuz*"))

    @property
    def headers(self) -> Path:
        return self.root / f"usr/src/linux-headers-{self.release}"


def decompress_image(kernel: Kernel) -> None:
    """An emulated processor would spend seconds of each boot on this."""
    image = kernel.packed_image.read_bytes()
    offset, length = struct.unpack_from("<II", image, PAYLOAD_AT)
    start = (image[SETUP_SECTORS_AT] + 1) * SECTOR + offset
    payload = kernel.root / "boot/payload"
    payload.parent.mkdir(exist_ok=True)
    payload.write_bytes(image[start:start + length - PAYLOAD_TRAILER])
    output_of("zstd", "--decompress", "--rm", payload, "-o", kernel.image)


def relocate_headers(kernel: Kernel) -> None:
    makefile = kernel.headers / "Makefile"
    makefile.write_text(makefile.read_text().replace(
        "/usr/src/", "$(dir $(lastword $(MAKEFILE_LIST)))../"))
    # With this file, Kbuild would want pahole, to add BTF to a module.
    (kernel.headers / "vmlinux").unlink(missing_ok=True)


def kernel(version: str) -> Kernel:
    suites, flavour = ((DEBIAN_13, f"amd64/{DEBIAN_13[-1]}")
                       if version == NEWEST_KERNEL
                       else (DEBIAN_12, KERNEL_FLAVOURS[version]))

    def fetch(work: Path, root: Path) -> None:
        archive = Archive(work, *suites)
        [image] = archive.dependencies(f"linux-image-{flavour}", "linux-image")
        headers = image.replace("image", "headers")
        archive.download(
            image, *archive.dependencies(
                image, r"linux-(?:base|binary|modules)-\d"),
            headers, *archive.dependencies(
                headers, "linux-(?:headers|kbuild)"))
        archive.unpack(root)
        unpacked = Kernel(root)
        output_of("/sbin/depmod", "--basedir", root, unpacked.release)
        decompress_image(unpacked)
        relocate_headers(unpacked)

    return Kernel(entry(f"linux-{version}", fetch))


def tools() -> Path:
    """Installed, busybox would rebuild the host's initrd, and opensm start."""
    def fetch(work: Path, root: Path) -> None:
        archive = Archive(work, *DEBIAN_12)
        archive.download("busybox-static", "opensm", *archive.dependencies(
            "opensm", "lib(?:opensm|osm)"))
        archive.unpack(root)

    return entry("tools", fetch)


def unpacked_qemu(name: str, package: str, program: str) -> list[Word]:
    """The command for a QEMU of Debian 13's backports, with its libraries."""
    def fetch(work: Path, root: Path) -> None:
        archive = Archive(work, *DEBIAN_13)
        archive.download_with_dependencies(DEBIAN_13[-1], package)
        archive.unpack(root)

    usr = entry(name, fetch) / "usr"
    lib = usr / "lib/x86_64-linux-gnu"
    return ["env", f"QEMU_MODULE_DIR={lib}/qemu", lib / "ld-linux-x86-64.so.2",
            "--inhibit-cache", "--library-path", lib, usr / "bin" / program,
            "-L", usr / "share/qemu", "-L", usr / "share/seabios"]


def qemu() -> list[Word]:
    """The command for a QEMU that has vfio-user: the host's, if it does."""
    if shutil.which(QEMU) and "vfio-user-pci" in output_of(QEMU, "-device",
                                                           "help"):
        return [QEMU]
    return unpacked_qemu("qemu", "qemu-system-x86", QEMU)
