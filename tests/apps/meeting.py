# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running the programs that are built on meeting.c."""
import contextlib
import os
import subprocess
import tempfile

from harness import wait_until
from runs import CAPTURE

MFHCA = os.environ["MFHCA"]


def run_on_each(hosts, program, gid_index, *options):
    """Returns the output of each rank. Fails as soon as one of them does."""
    def is_over():
        statuses = [rank.poll() for rank in ranks]
        return any(statuses) or None not in statuses

    path = f"{os.environ['MFHCA_TEST_PROGRAMS']}/{program}"
    with contextlib.ExitStack() as cleanup:
        board = cleanup.enter_context(tempfile.NamedTemporaryFile())
        ranks = [cleanup.enter_context(subprocess.Popen(
            host.on_wire(MFHCA, *options) +
            [path, board.name, str(rank), str(len(hosts)), str(gid_index)],
            **CAPTURE)) for rank, host in enumerate(hosts)]
        try:
            wait_until(is_over, program)
        finally:
            for rank in ranks:
                rank.terminate()
        outputs = [rank.communicate()[0] for rank in ranks]
    assert not any(rank.returncode for rank in ranks), "".join(outputs)
    return outputs
