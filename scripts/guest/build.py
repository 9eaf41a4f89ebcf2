# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The parts of a guest that come from this tree."""
import functools
import os
import subprocess
from pathlib import Path

from .host import HERE, TOP, Failure, locked, output_of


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
