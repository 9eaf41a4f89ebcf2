# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Valkey over RDMA. What one transport has stored, the other must find."""
import random
import subprocess
import unittest

import valkey
from harness import PATIENCE, wait_until
from runs import RUN, requiring

# Each side's buffer has 1 MiB, so the longest value goes round it.
SIZES = 1, 32, 1000, 4097, 65536, 3 << 20


class Valkey(unittest.TestCase):
    def setUp(self):
        self.where = self.enterContext(valkey.server(RUN))

    def over_rdma(self, name, *words, traffic=1, given=None):
        return subprocess.run(
            [*RUN, *requiring(traffic).split(), valkey.program(name), "--rdma",
             *self.where, *words], input=given, stdout=subprocess.PIPE,
            timeout=PATIENCE, check=True).stdout

    def over_tcp(self, *words, given=None):
        return subprocess.check_output(
            [valkey.program("cli"), *self.where, *words], input=given,
            timeout=PATIENCE)

    def test_values_keep_every_byte(self):
        chance = random.Random(1)
        for size in SIZES:
            there, back = chance.randbytes(size), chance.randbytes(size)
            self.over_rdma("cli", "-x", "set", "a", traffic=size, given=there)
            self.assertEqual(self.over_tcp("get", "a"), there + b"\n")
            self.over_tcp("-x", "set", "b", given=back)
            self.assertEqual(self.over_rdma("cli", "get", "b", traffic=size),
                             back + b"\n")

    def test_each_request_of_many_clients_counts_once(self):
        for count, options in (1, "-c 1"), (2, "-c 30"), (3, "-c 4 -P 16"):
            self.over_rdma("benchmark", *options.split(), "-n", "9600",
                           "incr", "counter", traffic=9600)
            self.assertEqual(int(self.over_tcp("get", "counter")),
                             9600 * count)

    def test_the_server_outlives_killed_clients_and_its_own_fork(self):
        command = [*RUN, "--quiet", "timeout", "--signal=KILL", "1",
                   valkey.program("benchmark"), "--rdma", *self.where, "-l",
                   "-c", "8", "incr", "counter"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL):
            self.assertIn(b"started", self.over_tcp("bgsave"))
        wait_until(lambda: b"rdb_bgsave_in_progress:0" in self.over_tcp(
            "info", "persistence"), "the snapshot")
        self.assertIn(b"rdb_last_bgsave_status:ok",
                      self.over_tcp("info", "persistence"))
        wait_until(lambda: b"connected_clients:1\r" in self.over_tcp(
            "info", "clients"), "the dead clients to be dropped")
        self.assertEqual(self.over_rdma("cli", "ping"), b"PONG\n")


if __name__ == "__main__":
    unittest.main()
