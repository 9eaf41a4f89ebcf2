# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""ATOMIC WRITE and FLUSH in the trace, a capture, fault rules and counters."""
import os
import re
import struct
import unittest

from command import Case, mfhca
from harness import free_port
from releases import debian_13

RECORDS = 3
RECORD = 3000
READ_RESPONSE_ONLY, FLUSH, ATOMIC_WRITE = 0x10, 0x1c, 0x1d
PCAP_HEADER, ETHERNET_IPV4_UDP, BTH, ICRC = 24, 42, 12, 4
# The client tries again while nobody listens.
BOTH_ENDS = f"""
    role=$1 where="127.0.0.1 $2 {RECORDS}"; shift 2
    "$@" server $where &
    while said=$("$@" $role $where 2>&1); echo "$said" | grep -q "n't connect"
    do :; done
    echo "$said" >&2; wait"""


class Tools(Case):
    def ship(self, *options, role="client"):
        done = mfhca("run", *options, "sh", "-c", BOTH_ENDS, "sh", role,
                     str(free_port()),
                     *debian_13().command(os.environ["SHIP_LOG"]))
        return done.stdout + done.stderr

    def assert_shipped(self, output):
        self.assertEqual(output.count(f"{RECORDS} records are in the log"), 2,
                         output)

    def test_trace(self):
        output = self.ship("--trace")
        self.assert_shipped(output)
        for pattern, count in (
                (rf"FLUSH of .* rkey \w+, for {RECORD} bytes, global", 3),
                (r"FLUSH of .*, for the whole region, global, signaled", 3),
                (r"ATOMIC_WRITE of 8 bytes .* rkey \w+, value 0x2,", 1)):
            self.assertEqual(len(re.findall(pattern, output)), count, output)

    def packets(self, path):
        """Gives each one's opcode, its PSN, and what follows its BTH."""
        data = path.read_bytes()[PCAP_HEADER:]
        while data:
            size, = struct.unpack_from("8xI", data)
            packet = data[16 + ETHERNET_IPV4_UDP:16 + size]
            yield packet[0], packet[9:BTH], packet[BTH:-ICRC]
            data = data[16 + size:]

    def test_capture(self):
        """tshark 4.0 does not know these opcodes."""
        path = self.runtime / "traffic.pcap"
        self.assert_shipped(self.ship("--link", "ethernet", "--capture", path))
        packets = list(self.packets(path))
        requests = []
        for (opcode, psn, rest), answer in zip(packets, packets[1:]):
            if opcode in (FLUSH, ATOMIC_WRITE):
                self.assertEqual((*answer[:2], len(answer[2])),
                                 (READ_RESPONSE_ONLY, psn, 4))
                requests.append(struct.unpack(
                    ">I12xI" if opcode == FLUSH else ">12xI8s", rest))
        self.assertEqual(requests, [
            request for count in range(1, RECORDS + 1) for request in (
                (0x01, RECORD), (8, struct.pack("Q", count)), (0x11, 0))])

    def test_fault_rules(self):
        for operation, nth, number in ("flush", 3, 6), ("atomic_write", 2, 7):
            output = self.ship(
                "--fault", f"op={operation},nth={nth},status=rem_op_err")
            self.assertRegex(output, rf"request {number}\b.* "
                             rf"{operation.upper()}\b.*rem_op_err")
        self.assert_shipped(self.ship("--fault",
                                      "op=flush|atomic_write,every=4,drop"))

    def test_counters(self):
        """A FLUSH moves no data."""
        moved = RECORDS * (RECORD + 8)
        self.assertIn(f"only {moved} of the {moved + 1} bytes",
                      self.ship(f"--require-traffic={moved + 1}"))

    def test_refusals(self):
        for role, reason in (
                ("misaligned", "ATOMIC_WRITE.* is not aligned to 8 bytes"),
                ("persistent", "FLUSH.* lacks IBV_ACCESS_FLUSH_PERSISTENT")):
            output = self.ship(role=role)
            self.assert_shipped(output)
            self.assertRegex(output, reason)


if __name__ == "__main__":
    unittest.main()
