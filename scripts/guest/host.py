# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running programs on the host, and saying what went wrong."""
import contextlib
import fcntl
import subprocess
from pathlib import Path
from typing import Any, Iterator, Union

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent

Word = Union[str, Path]


class Failure(Exception):
    """Its text is all that the user needs to see."""


def tail(text: str, lines: int = 40) -> str:
    return "\n".join(text.splitlines()[-lines:])


def output_of(*command: Word, **options: Any) -> str:
    options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise Failure(f"{Path(command[0]).name} failed:\n"
                      + tail(done.stdout + done.stderr))
    return str(done.stdout)


def spawn(*command: Word, **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process that ends with this one, however this one ends.

    It has a session of its own, so that ^C leaves the order of ending to us.
    """
    return subprocess.Popen(["setpriv", "--pdeathsig", "KILL", *command],
                            stdin=subprocess.DEVNULL, start_new_session=True,
                            **options)


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Makes other runs wait their turn to work on a directory."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{directory}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
