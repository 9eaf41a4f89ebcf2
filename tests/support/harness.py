# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running stock programs in pairs, for the tests and the benchmarks."""
import os
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Callable

PATIENCE = 120
# Two programs that spin on a busy machine take a time slice for each message.
PAIR_PATIENCE = 900
LISTENING = "0A"


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting for {what}")
        time.sleep(0.005)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int, pid: int | str = "self") -> bool:
    """In the network namespace of that process."""
    rows = [line.split() for table in Path(f"/proc/{pid}/net").glob("tcp*")
            for line in table.read_text().splitlines()]
    return any(row[1].endswith(f":{port:04X}") and row[3] == LISTENING
               for row in rows)


def run_pair(server: list[str], client: list[str], port: int = 0,
             address: str = "127.0.0.1", host: int | str = "self") -> str:
    """Returns the output of both, the client's last. Raises if either fails.

    Each is given "-p PORT", and the client the server's address too. The
    server listens in the network namespace of the process `host`.
    """
    port = port or free_port()
    with subprocess.Popen(server + ["-p", str(port)], text=True,
                          stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as first:
        try:
            wait_until(lambda: is_listening(port, host)
                       or first.poll() is not None, "the server to listen")
            second = subprocess.run(
                client + ["-p", str(port), address], text=True,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                timeout=PAIR_PATIENCE)
            if second.returncode:
                first.terminate()
            output = first.communicate(timeout=PATIENCE)[0] + second.stdout
        finally:
            first.kill()
    if first.returncode or second.returncode:
        raise RuntimeError(f"{' '.join(client)}: statuses {first.returncode} "
                           f"and {second.returncode}\n{output}")
    return output


def fabric_directory(fabric: str) -> Path:
    runtime = Path(os.environ["MFHCA_RUNTIME_DIR"])
    return runtime / f"mfhca-{os.geteuid()}" / fabric


def daemon_pid(fabric: str) -> int:
    credentials = struct.Struct("iII")
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.connect(str(fabric_directory(fabric) / "socket"))
        return int(credentials.unpack(connection.getsockopt(
            socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size))[0])
