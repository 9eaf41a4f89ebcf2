# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Puts what is built from programs/ where any user of a guest can run it."""
import functools
import os
import shlex
import time
from pathlib import Path
from typing import Collection

from guest import build, cache
from guest.drivers import Guest
from guest.host import locked, output_of

SOURCES = Path(__file__).resolve().parents[1] / "vm/programs"
SUITE_PATIENCE = 900


def install(guest: Guest, path: Path) -> str:
    guest.run(f"install -m 755 {shlex.quote(str(path))} /run")
    return f"/run/{path.name}"


def program(guest: Guest, name: str) -> str:
    return install(guest, build.directory() / "tests/vm/programs" / name)


def check_suite(case, pattern: str, variables: str = "",
                without: Collection[str] = ()) -> None:
    """Runs each of a suite's cmocka programs in the guest of a test case."""
    programs = sorted(path for path in build.directory().glob(pattern)
                      if path.is_file() and os.access(path, os.X_OK)
                      and path.name not in without)
    case.assertTrue(programs, f"{pattern} has not been built")
    for path in programs:
        start = time.monotonic()
        with case.subTest(program=path.name):
            case.assertIn("[  PASSED  ]", case.guest.run(
                f"{variables} {shlex.quote(str(path))}", SUITE_PATIENCE))
        print(f"{path.name}: {time.monotonic() - start:.1f} s", flush=True)


@functools.cache
def module(name: str, kernel: str) -> Path:
    """Call this before booting, as a guest may not see a newer file."""
    output = build.directory() / f"vm/{name}-{kernel}"
    with locked(output):
        output.mkdir(exist_ok=True)
        source = output / f"{name}.c"
        source.unlink(missing_ok=True)
        source.symlink_to(SOURCES / source.name)
        (output / "Kbuild").write_text(f"obj-m := {name}.o\n")
        output_of("make", "-C", cache.kernel(kernel).headers, f"M={output}",
                  "W=1", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    return output / f"{name}.ko"


def kernel_user(kernel: str) -> Path:
    return module("kernel_user", kernel)
