# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Newer releases of rdma-core than the installed one.

As a program, it runs its arguments on the libraries of Debian 13's.
"""
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from guest import cache
from guest.archive import Archive

LOADER = "/lib64/ld-linux-x86-64.so.2"


@dataclass
class Release:
    programs: Path
    prefix: list

    def command(self, program, *arguments):
        return [str(word) for word in
                (*self.prefix, self.programs / program, *arguments)]


def debian_13():
    def fetch(work, root):
        archive = Archive(work, "trixie")
        archive.download_with_dependencies("trixie", "ibverbs-utils")
        archive.unpack(root)

    usr = cache.entry("rdma-core-56", fetch) / "usr"
    lib = usr / "lib/x86_64-linux-gnu"
    return Release(usr / "bin",
                   [lib / Path(LOADER).name, "--library-path", lib])


def whole_debian_13(provider=None):
    """With librdmacm, Python, pyverbs and its suite; and a stock provider."""
    def fetch(work, root):
        archive = Archive(work, "trixie")
        archive.download_with_dependencies("trixie", "python3-pyverbs")
        archive.download("rdma-core")
        archive.unpack(root)

    usr = cache.entry("pyverbs-56", fetch) / "usr"
    lib = usr / "lib/x86_64-linux-gnu"
    settings = [f"PYTHONHOME={usr}"]
    if provider:
        settings.append(f"RDMAV_DRIVERS={lib}/libibverbs/lib{provider}")
    return Release(usr / "bin", ["env", *settings, lib / Path(LOADER).name,
                                 "--library-path", lib])


def conda_forge():
    root = cache.conda_forge("rdma-core-65", "rdma-core=65")
    return Release(root / "bin", [LOADER, "--library-path", root / "lib"])


if __name__ == "__main__":
    words = debian_13().command(*sys.argv[1:])
    os.execv(words[0], words)
