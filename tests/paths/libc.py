# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What the C library and the preload library export."""
import os
import subprocess
from collections import defaultdict
from pathlib import Path

BUILD = Path(os.environ["MFHCA_BUILD"])
[PRELOAD] = BUILD.glob("lib*/**/libmfhca-preload.so")
LIBC = subprocess.check_output(["gcc", "-print-file-name=libc.so.6"],
                               text=True).strip()


def functions_of(library):
    """Gives, for each name, the address of each of its public versions."""
    functions = defaultdict(dict)
    for line in subprocess.check_output(
            ["nm", "--dynamic", "--defined-only", library],
            text=True).splitlines():
        address, kind, symbol = line.split()
        name, _, version = symbol.replace("@@", "@").partition("@")
        if kind in "TWi" and version != "GLIBC_PRIVATE":
            functions[name][version] = address
    return dict(functions)
