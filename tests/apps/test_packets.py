# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Every kind of packet that a fabric sends, as tshark and scapy read it.

Both look at one capture, of the traffic between two hosts on a veth pair.
"""
import contextlib
import subprocess
import sys
import tempfile
import unittest

from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Raw
from scapy.utils import rdpcap, wrpcap

from harness import PATIENCE, wait_until
from meeting import MFHCA, run_on_each
from network import INTERFACE, IPV4_GID, IPV6_GID, Network, held
from runs import CAPTURE, TOO_EARLY

UC, UD, XRC = 0x20, 0x60, 0xa0
# The numbers of every_packet.c, as tshark prints them.
PADDED = {"infiniband.bth.padcnt": "3", "data.len": "64"}
FULL = {"infiniband.bth.padcnt": "0", "data.len": "1024"}
SHORT, LONG = ({"infiniband.reth.dmalen": size} for size in ("61", "3133"))
IMMEDIATE = {"infiniband.immdt": "01020304"}
INVALIDATE = {"infiniband.ieth": "0badbeef"}
ACK = {"infiniband.aeth.syndrome": "31"}
QKEY = {"infiniband.deth.q_key": "0x0000000011223344"}
OPERATIONS = {
    0x00: FULL, 0x01: FULL, 0x02: PADDED, 0x03: PADDED | IMMEDIATE,
    0x04: PADDED, 0x05: PADDED | IMMEDIATE,
    0x06: FULL | LONG, 0x07: FULL, 0x08: PADDED, 0x09: PADDED | IMMEDIATE,
    0x0a: PADDED | SHORT, 0x0b: PADDED | SHORT | IMMEDIATE,
    0x0c: LONG, 0x0d: FULL | ACK, 0x0e: FULL, 0x0f: PADDED | ACK,
    0x10: PADDED | ACK, 0x11: ACK,
    0x12: ACK | {"infiniband.atomicacketh.origremdt":
                 str(int.from_bytes(b"x" * 8))},
    0x13: {"infiniband.atomiceth.cmpdt": "1000001",
           "infiniband.atomiceth.swapdt": "1000002"},
    0x14: {"infiniband.atomiceth.swapdt": "1000001"},
    0x16: PADDED | INVALIDATE, 0x17: PADDED | INVALIDATE,
}
RESPONSES = range(0x0d, 0x13)
ACKNOWLEDGE = 0x11
# An RNR NAK with its timer, and the four NAKs.
NAKS = 0x20 | 12, 0x60, 0x61, 0x62, 0x63
MADS = {"REQ": 0x10, "MRA": 0x11, "REJ": 0x12, "REP": 0x13, "RTU": 0x14,
        "DREQ": 0x15, "DREP": 0x16, "SIDR_REQ": 0x17, "SIDR_REP": 0x18}
BTH_SIZE, XRCETH_SIZE = 12, 4

OPCODE = "infiniband.bth.opcode"
FAMILIES = {"IPv4": "0x0800", "IPv6": "0x86dd"}
FIELDS = sorted({OPCODE, "eth.type", "_ws.malformed", "_ws.expert",
                 "infiniband.mad.attributeid", "infiniband.cm.req.ip_cm.dip4",
                 "infiniband.cm.req.ip_cm.dip6", *QKEY}.union(
                     *OPERATIONS.values()))

# It never answers, so its host has to ask the client for more time.
SLOW_LISTENER = """
import sys
from pyverbs.cm_enums import RAI_PASSIVE, RDMA_PS_TCP
from pyverbs.cmid import CMID, AddrInfo, CMEventChannel
channel = CMEventChannel()
listeners = [CMID(creator=channel) for _ in sys.argv[1:]]
for listener, address in zip(listeners, sys.argv[1:]):
    listener.bind_addr(AddrInfo(src=address, src_service="7000",
                                flags=RAI_PASSIVE, port_space=RDMA_PS_TCP))
    listener.listen(1)
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, **CAPTURE, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def keep_waiting_and_reject(server, client):
    addresses = server.address, server.address6
    with contextlib.ExitStack() as cleanup:
        listener = cleanup.enter_context(running(
            server.on_wire(MFHCA) +
            [sys.executable, "-c", SLOW_LISTENER, *addresses],
            stdin=subprocess.PIPE))
        line = listener.stdout.readline()
        assert line == "\n", line + listener.communicate()[0]
        clients = [cleanup.enter_context(running(
            client.on_wire(MFHCA) + f"rping -c -p 7000 -a {address}".split()))
            for address in addresses]
        wait_until(lambda: server.counters(MFHCA)["sent"] >= 2, "the MRAs")
        listener.stdin.close()
        for process in clients:
            process.wait(PATIENCE)


def connect(server, server_command, client, client_command):
    def client_has_run():
        done = subprocess.run(client.on_wire(MFHCA) + client_command.split(),
                              timeout=PATIENCE, **CAPTURE)
        assert not done.returncode or TOO_EARLY.search(done.stdout), done
        return not done.returncode

    with running(server.on_wire(MFHCA) + server_command.split()) as process:
        wait_until(client_has_run, "the server to accept")
        assert not process.wait(PATIENCE), process.stdout.read()


def make_traffic(server, client):
    keep_waiting_and_reject(server, client)
    for address, gid in ((server.address, IPV4_GID),
                         (server.address6, IPV6_GID)):
        rping, udaddy = f"rping -C 1 -a {address}", "udaddy -C 1"
        connect(server, f"{rping} -s", client, f"{rping} -c")
        connect(server, f"{udaddy} -b {address}",
                client, f"{udaddy} -s {address}")
        run_on_each([server, client], "every_packet", gid)
    run_on_each([client, server], "every_packet", IPV4_GID)


def capture(path):
    """One host sends with UDP_SEGMENT, and the other without."""
    def has_all():
        sent = sum(host.counters(MFHCA)["sent"] for host in hosts)
        return len(rdpcap(path)) == sent

    with Network() as network:
        hosts = network.pair()
        for host, segments in zip(hosts, "10"):
            # So that Linux splits such a send before the capture sees it.
            host.ip(f"link set {INTERFACE} gso_max_segs 1")
            network.enter_context(held(
                ["env", f"MFHCA_UDP_SEGMENT={segments}"] +
                host.on_wire(MFHCA)))
        dumpcap = network.enter_context(running(hosts[0].as_root + [
            "dumpcap", "-q", "-P", "-i", INTERFACE, "-w", path,
            "-f", "udp port 4791"]))
        assert any(line.startswith("File:") for line in dumpcap.stdout)
        make_traffic(*hosts)
        wait_until(has_all, "the capture to have each packet")


def decode(path):
    """Gives the fields that tshark finds in each packet."""
    output = subprocess.run(
        ["tshark", "-n", "-r", path, "-Tfields", "-Eoccurrence=f",
         *(f"-e{field}" for field in FIELDS)],
        capture_output=True, text=True, check=True).stdout
    return [{field: value for field, value in zip(FIELDS, line.split("\t"))
             if value} for line in output.splitlines()]


def as_rc(packet):
    """XRC's packets are RC's, with one more header in the requests."""
    data = bytearray(bytes(packet[UDP].payload))
    data[0] -= XRC
    if data[0] not in RESPONSES:
        del data[BTH_SIZE:BTH_SIZE + XRCETH_SIZE]
    packet = packet.copy()
    packet[UDP].payload = Raw(data)
    del packet[UDP].len, packet[UDP].chksum
    delattr(packet.payload, "len" if IP in packet else "plen")
    return Ether(bytes(packet))


class Packets(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.directory = cls.enterClassContext(tempfile.TemporaryDirectory())
        path = f"{cls.directory}/all.pcap"
        capture(path)
        cls.packets = rdpcap(path)
        cls.rows = decode(path)

    def assert_in_each_family(self, rows, fields):
        for family, ethertype in FAMILIES.items():
            wanted = fields | {"eth.type": ethertype}
            with self.subTest(family, fields=fields):
                self.assertTrue(any(wanted.items() <= row.items()
                                    for row in rows))

    def assert_sound(self, rows):
        for row in rows:
            self.assertIn(OPCODE, row)
            self.assertFalse(row.keys() & {"_ws.malformed", "_ws.expert"}, row)

    def assert_reliable(self, rows):
        for operation, fields in OPERATIONS.items():
            self.assert_in_each_family(rows, {OPCODE: str(operation)} | fields)
        for syndrome in NAKS:
            self.assert_in_each_family(rows, {
                OPCODE: str(ACKNOWLEDGE),
                "infiniband.aeth.syndrome": str(syndrome)})

    def test_no_packet_is_malformed(self):
        self.assert_sound(self.rows)

    def test_rc(self):
        self.assert_reliable(self.rows)

    def test_uc(self):
        for operation in range(0x0c):
            self.assert_in_each_family(self.rows, {
                OPCODE: str(UC | operation)} | OPERATIONS[operation])

    def test_ud(self):
        for operation in 0x04, 0x05:
            self.assert_in_each_family(self.rows, {
                OPCODE: str(UD | operation)} | OPERATIONS[operation] | QKEY)

    def test_xrc(self):
        """tshark 4.0 does not know XRC, and reads no further than its BTH."""
        path = f"{self.directory}/xrc.pcap"
        wrpcap(path, [as_rc(packet) for packet in self.packets
                      if packet[BTH].opcode >= XRC])
        rows = decode(path)
        self.assert_sound(rows)
        self.assert_reliable(rows)

    def test_the_connection_managers_mads(self):
        for name, attribute in MADS.items():
            with self.subTest(name):
                self.assert_in_each_family(self.rows, {
                    "infiniband.mad.attributeid": f"{attribute:#06x}"})
        for field, address in ("dip4", "192.0.2.1"), ("dip6", "2001:db8::1"):
            self.assertIn(address, [
                row.get(f"infiniband.cm.req.ip_cm.{field}")
                for row in self.rows])

    def test_scapy_computes_the_same_icrc(self):
        """It can for IPv4, whose ID counts the packets of a segmented send."""
        packets = [packet for packet in self.packets if IP in packet]
        self.assertLessEqual({0, 1}, {packet[IP].id for packet in packets})
        for packet in packets:
            self.assertEqual(packet[BTH].compute_icrc(b""), bytes(packet)[-4:],
                             repr(packet))


if __name__ == "__main__":
    unittest.main()
