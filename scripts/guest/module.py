# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""ib_mfhca for a guest's kernel, built in the cache under W=1 and sparse.

Kbuild goes by time stamps, so it works on a copy of the sources in which a
file is written only if its content differs. All clones share the objects.
Each result is kept too, so that clones that differ do not rebuild by turns.
"""
import filecmp
import functools
import hashlib
import shutil
import subprocess
from pathlib import Path

from . import cache
from .host import TOP, Failure, locked, tail

SOURCES = ("include", "kernel")
ARGUMENTS = ("W=1", "C=1", "CF=-D__CHECK_ENDIAN__")
NAME = "ib_mfhca.ko"


def files_under(root: Path) -> set[Path]:
    return {path.relative_to(root) for name in SOURCES
            for path in (root / name).rglob("*") if path.is_file()}


def copy_changes(source: Path, copy: Path) -> None:
    wanted, present = files_under(source), files_under(copy)
    for path in present - wanted:
        (copy / path).unlink()
    for path in wanted:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        if path not in present or not filecmp.cmp(source / path, copy / path,
                                                  shallow=False):
            shutil.copy(source / path, copy / path)


def make(kernel: cache.Kernel, work: Path) -> str:
    """Returns all that Kbuild has said since the objects were last removed."""
    log = work / "objects/log"
    log.parent.mkdir(exist_ok=True)
    with log.open("a") as output:
        status = subprocess.call(
            [work / "source/kernel/build-module", kernel.headers, log.parent,
             *ARGUMENTS],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    said = log.read_text(errors="replace")
    if status:
        raise Failure(f"the module does not build:\n{tail(said)}")
    return said


@functools.cache
def built(version: str) -> Path:
    """The cache's entry for the present sources."""
    kernel = cache.kernel(version)
    work = cache.directory() / f"module-{kernel.release}"

    def build(_: Path, root: Path) -> None:
        with locked(work):
            copy_changes(TOP, work / "source")
            if said := make(kernel, work):
                # That may be about earlier sources. Only a new build can tell.
                shutil.rmtree(work / "objects")
                said = make(kernel, work)
            root.mkdir()
            (root / "warnings").write_text(said)
            shutil.copy(work / "objects" / NAME, root)

    contents = [(str(path), (TOP / path).read_bytes())
                for path in sorted(files_under(TOP))]
    digest = hashlib.sha256(repr((ARGUMENTS, contents)).encode()).hexdigest()
    return cache.entry(f"modules/{kernel.release}-{digest[:16]}", build)


def path(version: str) -> Path:
    return built(version) / NAME


def warnings(version: str) -> str:
    return (built(version) / "warnings").read_text()
