# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Jobs across many hosts on a bridge, each host with a fabric of its own."""
import os
import re
import shlex
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

import mpi
from harness import PAIR_PATIENCE
from meeting import MFHCA, run_on_each
from network import IPV4_GID, UNSOUND_PACKETS, Network, held
from runs import CAPTURE, compiled, without_remarks

FULL = os.environ.get("MFHCA_TEST_FULL") == "1"
PATH_MTU = 1024
# What mpi.FLUSH_AFTER_EXIT looks like from another host.
FLUSH_AFTER_EXIT = "the peer has stopped answering"


class Cluster(unittest.TestCase):
    def bring_up(self, count):
        self.network = self.enterContext(Network())
        self.hosts = self.network.bridged(count)
        for host in self.hosts:
            self.enterContext(held(host.on_wire(MFHCA)))

    def assert_each_received(self, size):
        total = Counter()
        for host in self.hosts:
            counted = +host.counters(MFHCA)
            self.assertGreaterEqual(counted["received"], size / PATH_MTU)
            self.assertFalse(UNSOUND_PACKETS & set(counted), counted)
            total += counted
        print(f"{len(self.hosts)} hosts: {dict(total)}")

    def remote_shell(self):
        """Stands in for ssh. It starts within the hosts' user namespace."""
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "enter"
        lines = ["#!/bin/sh", "host=$1", "shift"]
        for host in self.hosts:
            enter = [word for word in host.on_wire(MFHCA) if word != "--user"]
            lines.append(f'[ "$host" != {host.address} ] || '
                         f'exec {shlex.join(enter)} sh -c "$*"')
        path.write_text("\n".join(lines) + "\n")
        path.chmod(0o700)
        return path

    def test_open_mpi(self):
        ranks = 8 if FULL else 2
        self.bring_up(ranks)
        addresses = ",".join(host.address for host in self.hosts)
        # Each host believes that it has the processors to itself.
        command = (
            f"{mpi.OPEN_MPIRUN} --host {addresses} --bind-to none "
            "--mca mpi_yield_when_idle 1 --mca plm_rsh_no_tree_spawn 1 "
            f"--mca plm_rsh_agent {self.remote_shell()} --mca btl self "
            f"{mpi.UCX_MESSAGES} {mpi.UCX_WINDOWS} "
            + compiled(self, "mpicc", mpi.JOB))
        job = subprocess.run(self.network.hub.as_root + command.split(),
                             timeout=PAIR_PATIENCE, **CAPTURE)
        self.assertEqual(job.returncode, 0, job.stdout)
        self.assertEqual(job.stdout.count(f"of {ranks} is right"), ranks,
                         job.stdout)
        without_remarks(job.stdout, [FLUSH_AFTER_EXIT, mpi.LATE_DATAGRAM])
        self.assert_each_received(mpi.payload(ranks) / ranks)

    def test_all_to_all(self):
        self.bring_up(32 if FULL else 4)
        outputs = run_on_each(self.hosts, "all_to_all", IPV4_GID)
        for rank, output in enumerate(outputs):
            self.assertRegex(output,
                             rf"\Arank {rank} has checked \d+ bytes\n\Z")
        self.assert_each_received(int(re.findall(r"\d+", outputs[0])[-1]))


if __name__ == "__main__":
    unittest.main()
