# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""ib_mfhca for a guest's kernel, built in the cache under W=1 and sparse.

Kbuild goes by time stamps, so it works on a copy of the sources in which a
file is written only if its content differs. All clones share the objects.
"""
import filecmp
import functools
import shutil
import subprocess
from pathlib import Path

from . import build, cache
from .host import TOP, Failure, locked, tail

SOURCES = ("include", "kernel")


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


def directory(version: str) -> Path:
    return cache.directory() / f"module-{cache.kernel(version).release}"


def make(version: str) -> str:
    """Returns all that Kbuild has said since the objects were last removed."""
    work = directory(version)
    copy_changes(TOP, work / "source")
    log = work / "objects/log"
    log.parent.mkdir(exist_ok=True)
    with log.open("a") as output:
        status = subprocess.call(
            [work / "source/kernel/build-module",
             cache.kernel(version).headers, log.parent,
             "W=1", "C=1", "CF=-D__CHECK_ENDIAN__"],
            stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    said = log.read_text(errors="replace")
    if status:
        raise Failure(f"the module does not build:\n{tail(said)}")
    return said


def warnings(version: str) -> str:
    with locked(directory(version)):
        if not make(version):
            return ""
        # They may be about earlier sources, and only a new build can tell.
        shutil.rmtree(directory(version) / "objects")
        return make(version)


@functools.cache
def path(version: str) -> Path:
    """A copy that no other clone's build will replace."""
    ours = build.directory() / f"vm/module-{version}/ib_mfhca.ko"
    built = directory(version) / "objects" / ours.name
    with locked(directory(version)):
        make(version)
        if not ours.exists() or not filecmp.cmp(built, ours, shallow=False):
            ours.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(built, ours)
    return ours
