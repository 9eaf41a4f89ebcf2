# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A `mfhca serve` for guests to take their cards from."""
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
                 log_commands: Optional[Path] = None, ports: int = 2) -> None:
        """It has a card of each of the chips, in their order."""
        self.chips = chips
        self.options: list[Word] = ["--card", ",".join(chips),
                                    "--ports", str(ports)]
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
        # It prints once it listens.
        if not self.process.stdout.readline():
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
        return Plug(self.socket(card), self.chips[card] != "tavor")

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
