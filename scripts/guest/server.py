# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A `mfhca serve` for guests to take their cards from."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Optional, Sequence

from . import build
from .host import Failure, Word, spawn, tail
from .machine import Plug

PATIENCE = 30


class Server:
    """A context manager. Leaving it fails if the server has failed."""

    def __init__(self, chips: Sequence[str], strict: bool = False,
                 log_commands: Optional[Path] = None, ports: int = 1,
                 cards: Optional[int] = None) -> None:
        """It has a card of each of the chips, or that many of the one."""
        self.options: list[Word] = ["--card", ",".join(chips),
                                    "--ports", str(ports)]
        if cards:
            self.options += ["--cards", str(cards)]
        if strict:
            self.options.append("--strict")
        if log_commands:
            self.options += ["--log-commands", log_commands]
        self.killed = False

    def __enter__(self) -> "Server":
        command = build.command()
        self.directory = Path(tempfile.mkdtemp(prefix="mfhca-server-"))
        with open(self.directory / "log", "wb") as log:
            self.process = spawn(command, "serve", *self.options,
                                 self.directory, stdout=subprocess.PIPE,
                                 stderr=log)
        assert self.process.stdout
        # Once it listens, it prints QEMU's arguments in one write.
        arguments = os.read(self.process.stdout.fileno(), 65536).splitlines()
        self.plugs = [
            Plug(self.socket(card), b"x-no-posted-writes" not in line)
            for card, line in enumerate(
                line for line in arguments if line.startswith(b"-device"))]
        if not self.plugs:
            self.kill()
            complaint = tail(self.log).removeprefix("mfhca: ")
            self.__exit__()
            raise Failure(f"the server did not start: {complaint}")
        return self

    @property
    def log(self) -> str:
        return (self.directory / "log").read_text(errors="replace")

    def socket(self, card: int) -> Path:
        return self.directory / f"card{card}.sock"

    def plug(self, card: int) -> Plug:
        return self.plugs[card]

    def kill(self) -> None:
        """Ends it as a crash would."""
        self.killed = True
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()
        log = self.log
        shutil.rmtree(self.directory)
        if self.process.returncode and not self.killed:
            raise Failure(f"mfhca serve ended with status "
                          f"{self.process.returncode}:\n{tail(log)}")
