# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""--capture, with tshark and scapy as the witnesses."""
import collections
import os
import resource
import subprocess
import unittest

from command import MFHCA, Case, mfhca
from harness import PATIENCE, free_port, run_pair, wait_until
from network import IPV4_GID, Network, run_between

ROUNDS = 5
MTU = 1024
SEND_FIRST, SEND_MIDDLE, SEND_LAST, SEND_ONLY = 0, 1, 2, 4
WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST = 6, 7, 8
READ, RESPONSE_FIRST, RESPONSE_MIDDLE, RESPONSE_LAST = 12, 13, 14, 15
ACK, ATOMIC_ACK, FETCH_ADD = 17, 18, 20
UC, UD = 0x20, 0x60
TSHARK = ["tshark", "-n", "-o", "ip.check_checksum:TRUE"]
PINGPONG = ["ibv_rc_pingpong", "-e", "-n", str(ROUNDS), "-s", "4000",
            "-m", str(MTU)]
LINKS = {"infiniband": ([], []),
         "infiniband with a GRH": ([], ["-g", "0"]),
         "RoCE v1": (["--link", "ethernet"], ["-g", "0"]),
         "RoCE v2 on IPv6": (["--link", "ethernet"], ["-g", "1"]),
         "RoCE v2 on IPv4": (["--link", "ethernet"], ["-g", "3"])}


class Capture(Case):
    def setUp(self):
        super().setUp()
        self.file = self.runtime / "traffic.pcap"

    def decode(self, *fields):
        """Gives a row for each packet, and holds that all are well formed."""
        fields = ["_ws.malformed", "ip.checksum.status", *fields]
        rows = [line.split("\t") for line in subprocess.run(
            [*TSHARK, "-r", self.file, "-T", "fields",
             *(f"-e{field}" for field in fields)], check=True, text=True,
            capture_output=True, timeout=PATIENCE).stdout.splitlines()]
        self.assertEqual([row for row in rows if row[0] or row[1] == "0"], [])
        return [row[2:] for row in rows]

    def opcodes(self):
        return collections.Counter(
            int(opcode) for opcode, in self.decode("infiniband.bth.opcode"))

    def capture_pair(self, program, *options):
        """The server's run outlasts the client's traffic."""
        run = [MFHCA, "run", *options]
        return run_pair([*run, "--capture", str(self.file), *program],
                        run + program)

    def assert_pingpong(self, opcodes):
        messages = 2 * ROUNDS
        self.assertEqual(opcodes, {SEND_FIRST: messages, SEND_LAST: messages,
                                   SEND_MIDDLE: 2 * messages, ACK: messages})

    def assert_icrcs(self):
        script = """if True:
            import sys
            from scapy.contrib.roce import BTH
            from scapy.layers.l2 import Ether
            from scapy.utils import rdpcap
            for frame in rdpcap(sys.argv[1]):
                again = Ether(bytes(frame))
                del again[BTH].icrc
                print(bytes(again) == bytes(frame))"""
        self.assertEqual(set(subprocess.check_output(
            ["/usr/bin/python3", "-c", script, self.file], text=True,
            timeout=PATIENCE).split()), {"True"})

    def test_each_link(self):
        for name, (options, gid) in LINKS.items():
            with self.subTest(name):
                self.capture_pair(PINGPONG + gid, *options)
                self.assert_pingpong(self.opcodes())
        self.assert_icrcs()

    def test_psns_and_payload(self):
        output = self.capture_pair(PINGPONG)
        rows = self.decode("infiniband.bth.opcode", "infiniband.bth.destqp",
                           "infiniband.bth.psn", "data.data")
        qpn, psn = rows[0][1], int(rows[0][2])
        sent = [row for row in rows if row[1] == qpn and int(row[0]) != ACK]
        self.assertIn(f"QPN {qpn}", output)
        self.assertIn(f"PSN {psn:#08x}", output)
        self.assertEqual([int(row[2]) for row in sent],
                         [(psn + i) % 2**24 for i in range(4 * ROUNDS)])
        self.assertEqual("".join(row[3] for row in sent),
                         "7b" * 4000 * ROUNDS)

    def test_each_operation(self):
        size = ["-s", str(3 * MTU), "-m", str(MTU)]
        for program, opcodes in (
                (["ib_write_bw", *size],
                 [WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, ACK]),
                (["ib_write_bw", "-c", "UC", *size],
                 [UC + WRITE_FIRST, UC + WRITE_MIDDLE, UC + WRITE_LAST]),
                (["ib_read_bw", *size],
                 [READ, RESPONSE_FIRST, RESPONSE_MIDDLE, RESPONSE_LAST]),
                (["ib_atomic_bw"], [FETCH_ADD, ATOMIC_ACK]),
                (["ib_send_bw", "-c", "UD", "-s", "99"], [UD + SEND_ONLY])):
            with self.subTest(program):
                self.capture_pair([*program, "-F", "-n", str(ROUNDS)])
                self.assertEqual(self.opcodes(),
                                 dict.fromkeys(opcodes, ROUNDS))

    def test_a_refusal_is_a_nak(self):
        with self.assertRaises(RuntimeError):
            run_pair([MFHCA, "run", *PINGPONG],
                     [MFHCA, "run", "--capture", str(self.file), "--fault",
                      "status=rem_op_err", *PINGPONG])
        self.assertEqual(
            self.decode("infiniband.aeth.syndrome")[-1], [str(0x63)])

    def test_the_cm(self):
        for link in "infiniband", "ethernet":
            done = mfhca(
                "run", "--link", link, "--capture", self.file, "sh", "-c",
                'rping -s $0 & until rping -c $0; do :; done; wait',
                f"-a 127.0.0.1 -p {free_port()} -C 1")
            self.assertEqual(done.returncode, 0, done.stderr)
            seen = " ".join(info for info, in self.decode("_ws.col.Info"))
            self.assertRegex(seen, "ConnectRequest.*ConnectReply.*ReadyToUse"
                             ".*RDMA Read.*RDMA Write.*DisconnectRequest")

    def test_the_wire(self):
        with Network() as network:
            server, client = network.pair()
            program = [*PINGPONG, "-g", str(IPV4_GID)]
            run_between(server, server.on_wire(MFHCA) + program,
                        client.on_wire(MFHCA, "--capture", str(self.file)) +
                        program)
        # A slow machine has some sent twice.
        packets = {tuple(row) for row in self.decode(
            "infiniband.bth.opcode", "ip.src", "infiniband.bth.psn")}
        self.assert_pingpong(collections.Counter(
            int(opcode) for opcode, _, _ in packets))
        self.assert_icrcs()

    def test_a_pipe_as_it_happens(self):
        os.mkfifo(self.file)
        with subprocess.Popen(
                [*TSHARK, "-l", "-r", self.file, "-T", "fields",
                 "-e", "infiniband.bth.opcode"], text=True,
                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tshark, \
                subprocess.Popen([MFHCA, "daemon", "--capture",
                                  self.file]) as daemon:
            try:
                wait_until(lambda: any(self.runtime.glob("*/*/socket")),
                           "the daemon")
                run_pair([MFHCA, "run", *PINGPONG], [MFHCA, "run", *PINGPONG])
                self.assert_pingpong(collections.Counter(
                    int(tshark.stdout.readline()) for _ in range(10 * ROUNDS)))
            finally:
                daemon.terminate()
            self.assertEqual(tshark.stdout.read(), "")

    def assert_traffic_goes_on(self, cause, *program):
        output = self.capture_pair(list(program or PINGPONG))
        self.assertEqual(output.count("mfhca: "), 1, output)
        self.assertIn(cause, output)

    def test_a_file_that_cannot_be_made(self):
        self.file = self.runtime / "missing" / "traffic.pcap"
        self.assert_traffic_goes_on("No such file or directory")

    def test_a_full_disk(self):
        self.file = "/dev/full"
        self.assert_traffic_goes_on("No space left on device")

    def test_a_file_that_fills_keeps_whole_records(self):
        with subprocess.Popen([MFHCA, "daemon"]) as daemon:
            try:
                wait_until(lambda: any(self.runtime.glob("*/*/socket")),
                           "the daemon")
                resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE,
                                 (30000, 30000))
                self.assert_traffic_goes_on("File too large")
            finally:
                daemon.terminate()
        self.assertLess(sum(self.opcodes().values()), 10 * ROUNDS)

    def test_a_pipe_that_nobody_reads(self):
        os.mkfifo(self.file)
        self.addCleanup(os.close, os.open(self.file, os.O_RDWR))
        self.assert_traffic_goes_on("nobody reads it", "ib_write_bw", "-F",
                                    "-n", "200")

    def test_one_file_for_two_runs(self):
        run = [MFHCA, "run", "--capture", str(self.file), *PINGPONG]
        self.assertIn("another capture is writing it", run_pair(run, run))
        self.assert_pingpong(self.opcodes())


if __name__ == "__main__":
    unittest.main()
