# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The host's end of the connection to agent.c in a guest."""
import contextlib
import enum
import itertools
import os
import socket
import struct
import threading
from typing import Callable, Optional

from .host import Failure, tail

HEADER = struct.Struct("<III")
MAX_SCRIPT = 131072
# The agent speaks once a second.
LONGEST_SILENCE = 90

Sink = Callable[[bytes], object]


class Kind(enum.IntEnum):
    START = 0
    START_WITH_INPUT = enum.auto()
    INPUT = enum.auto()
    ALIVE = enum.auto()
    STARTED = enum.auto()
    OUTPUT = enum.auto()
    ERRORS = enum.auto()
    ENDED = enum.auto()


class Job:
    """A shell in a guest. Its process group has the number `pid`."""

    def __init__(self, channel: "Channel", prologue: str, script: str) -> None:
        self.channel = channel
        self.prologue = prologue
        self.script = script
        self.pid: Optional[int] = None
        self.status: Optional[int] = None
        self.received = bytearray()
        self.sinks: dict[int, Sink] = {Kind.OUTPUT: self.received.extend,
                                       Kind.ERRORS: self.received.extend}

    @property
    def output(self) -> str:
        """All that it has written so far, to either stream."""
        return self.received.decode(errors="replace")

    def describe(self) -> str:
        return f"It was running: {self.script}\n{tail(self.output)}"

    def wait(self, timeout: Optional[float]) -> int:
        self.channel.wait_for(lambda: self.status is not None, timeout,
                              self.describe)
        assert self.status is not None
        return self.status

    def wait_for_output(self, text: str, timeout: float) -> None:
        self.channel.wait_for(
            lambda: text in self.output or self.status is not None, timeout,
            self.describe)
        if text not in self.output:
            raise Failure(f"'{self.script}' ended with status {self.status} "
                          f"before saying '{text}':\n{tail(self.output)}")


class Channel:
    def __init__(self, connection: socket.socket,
                 console_tail: Callable[[], str]) -> None:
        self.connection = connection
        self.console_tail = console_tail
        self.jobs: dict[int, Job] = {}
        self.numbers = itertools.count()
        self.changed = threading.Condition()
        self.boots = 0
        self.loss: Optional[str] = None
        # A time limit on the socket would apply to sending too.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO,
                              struct.pack("ll", LONGEST_SILENCE, 0))
        threading.Thread(target=self.listen, daemon=True).start()

    def receive(self, length: int) -> bytes:
        data = b""
        while len(data) < length:
            part = self.connection.recv(length - len(data))
            if not part:
                raise EOFError
            data += part
        return data

    def receive_frame(self) -> None:
        number, kind, length = HEADER.unpack(self.receive(HEADER.size))
        data = self.receive(length)
        if kind == Kind.ALIVE:
            self.boots += number == 0
        elif kind == Kind.STARTED:
            self.jobs[number].pid = int.from_bytes(data, "little")
        elif kind == Kind.ENDED:
            self.jobs.pop(number).status = int.from_bytes(data, "little")
        else:
            self.jobs[number].sinks[kind](data)

    def listen(self) -> None:
        while not self.loss:
            try:
                self.receive_frame()
            except BlockingIOError:
                self.loss = f"the guest has hung for {LONGEST_SILENCE} s"
            except (EOFError, OSError):
                self.loss = "the guest has stopped"
            with self.changed:
                self.changed.notify_all()

    def wait_for(self, condition: Callable[[], bool], timeout: Optional[float],
                 detail: Callable[[], str] = str) -> None:
        with self.changed:
            self.changed.wait_for(lambda: condition() or self.loss, timeout)
        if not condition():
            cause = self.loss or f"no result after {timeout:g} s"
            raise Failure(f"{cause}; the console ends with:\n"
                          f"{self.console_tail()}\n{detail()}".rstrip())

    def send(self, number: int, kind: Kind, data: bytes) -> None:
        # If the guest is gone, the listener finds out, and a wait says why.
        with contextlib.suppress(OSError):
            self.connection.sendall(
                HEADER.pack(number, kind, len(data)) + data,
                socket.MSG_NOSIGNAL)

    def start(self, job: Job, kind: Kind = Kind.START) -> Job:
        script = os.fsencode(job.prologue + job.script)
        if len(script) >= MAX_SCRIPT:
            raise Failure("the command is too long")
        number = next(self.numbers)
        self.jobs[number] = job
        self.send(number, kind, script)
        return job
