# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Valkey with RDMA, which Debian's binaries lack. Run this file to build it.

It is built from the authors' source as Debian has it, with no change.
"""
import contextlib
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from guest import cache
from guest.archive import Archive
from guest.host import output_of
from harness import PATIENCE, free_port, is_listening, wait_until

Command = list[str]
# Debian 13's valkey-benchmark has no --rdma.
SUITE = "forky"
PROGRAMS = "valkey-server", "valkey-cli", "valkey-benchmark"
ADDRESS = "127.0.0.1"


def build(work: Path, root: Path) -> None:
    source = work / "source"
    for directory in source, root:
        directory.mkdir()
    output_of("tar", "-x", "--strip-components=1", "-C", source, "-f",
              Archive(work, SUITE, kind="deb-src").download_source("valkey"))
    # Debian's level. The default, with LTO, takes three times as long.
    output_of("make", f"-j{os.cpu_count()}", "-C", source / "src",
              "BUILD_RDMA=yes", "OPTIMIZATION=-O2", *PROGRAMS)
    for name in PROGRAMS:
        (source / "src" / name).rename(root / name)


def program(name: str) -> str:
    return str(cache.entry("valkey", build) / f"valkey-{name}")


@contextlib.contextmanager
def server(prefix: Command) -> Iterator[Command]:
    """It has one port number for TCP and RDMA. Gives a client's options."""
    port = free_port()
    command = [program("server"), "--save", "", "--bind", ADDRESS,
               "--port", str(port), "--rdma-bind", ADDRESS,
               "--rdma-port", str(port)]
    where = ["-h", ADDRESS, "-p", str(port)]
    with tempfile.TemporaryDirectory() as home, \
            open(f"{home}/log", "w") as log, \
            subprocess.Popen(prefix + command, cwd=home, stdout=log,
                             stderr=log) as running:
        try:
            wait_until(lambda: is_listening(port)
                       or running.poll() is not None, "Valkey to listen")
            # It answers once all of its listeners are open.
            output_of(program("cli"), *where, "ping")
            yield where
        finally:
            running.terminate()
            if running.wait(PATIENCE):
                raise RuntimeError(Path(log.name).read_text())


if __name__ == "__main__":
    program("server")
