# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The parts of a guest that come from this tree."""
import functools
import os
import subprocess
from pathlib import Path

from . import cache
from .host import HERE, TOP, Failure, Word, locked, output_of


@functools.cache
def directory() -> Path:
    """The build directory, once the host has all that a guest needs."""
    named = os.environ.get("MFHCA_BUILD")
    path = Path(named).resolve() if named else TOP / "build"
    if named and not (path / "bin/mfhca").exists():
        raise Failure(f"MFHCA_BUILD is {named}, which has no bin/mfhca")
    if subprocess.call([HERE / "prepare"], stdin=subprocess.DEVNULL, stdout=2):
        raise Failure("cannot prepare the host")
    return path


def command() -> Path:
    return directory() / "bin/mfhca"


def provider() -> Path:
    """The directory of our provider."""
    return next(directory().glob("lib*/**/libmfhca-rdmav*.so")).parent


def module_directory(version: str) -> Path:
    return directory() / f"vm/module-{version}"


def module_command(version: str) -> list[Word]:
    """It has W=1 so that the test for warnings can share its objects."""
    return [TOP / "kernel/build-module", cache.kernel(version).headers,
            module_directory(version), "W=1"]


@functools.cache
def module(version: str) -> Path:
    with locked(module_directory(version)):
        output_of(*module_command(version))
    return module_directory(version) / "ib_mfhca.ko"


@functools.cache
def program(name: str, *libraries: str) -> Path:
    """Compiles one of the small programs that every guest has."""
    source = HERE / f"{name}.c"
    output = directory() / "vm" / name
    with locked(output):
        if (not output.exists()
                or output.stat().st_mtime < source.stat().st_mtime):
            output_of("gcc", "-O2", "-Wall", "-D_GNU_SOURCE", source, "-o",
                      f"{output}.new", *libraries)
            os.rename(f"{output}.new", output)
    return output
