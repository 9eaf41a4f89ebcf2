# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A guest's traffic goes on, whatever the server's other clients do."""
import socket
import struct
import unittest

from checks import CHIPS, booted_on, check_kernel_log, leftovers
from guest import cache
from guest.machine import PATIENCE
from guest.server import Server
from traffic import SLEEPING, Traffic

HEADER = struct.Struct("=HHIII")
UNKNOWN_COMMAND = 999
ERROR_FLAG = 0x20

COMMAND_REGISTER = 0x80680
QUERY_FW = 0x004
GO = 1 << 23
# Linux leaves the first megabyte unused.
SPARE_MEMORY = 0x10000
END_OF_MEMORY = 2 << 30
BIOS_ROM = 0xfffc0000


def swapped(word):
    return int.from_bytes(word.to_bytes(4, "big"), "little")


class BareCard:
    """Gives firmware commands from a guest that has no driver."""

    def __init__(self, guest):
        self.guest = guest
        self.registers = int(guest.run(f"""
            cd {guest.cards[0].sysfs}
            printf '\\6' | dd of=config bs=1 seek=4 status=none
            cat resource""").split()[0], 16)

    def query_firmware(self, mailbox):
        """Returns the command's status."""
        devmem = f"'{cache.tools()}/bin/busybox' devmem"
        words = {0x0c: mailbox >> 32, 0x10: mailbox & 0xffffffff,
                 0x18: GO | QUERY_FW}
        base = self.registers + COMMAND_REGISTER
        last = swapped(int(self.guest.run(
            "".join(f"{devmem} {base + offset} 32 {swapped(word)}\n"
                    for offset, word in words.items())
            + f"{devmem} {base + 0x18}"), 16))
        assert not last & GO, "the command has not finished"
        return last >> 24


class Neighbours(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = cls.enterClassContext(Server(CHIPS[:1] * 3))
        cls.guest = cls.enterClassContext(
            booted_on(cls.server, [0], processors=1))
        cls.traffic = Traffic(cls.guest, [SLEEPING])

    def tearDown(self):
        self.traffic.check_flowing()
        self.assertNotIn("event_type", self.traffic.events.output)
        check_kernel_log(self.guest)

    def connect(self, card):
        client = self.enterContext(socket.socket(socket.AF_UNIX))
        client.settimeout(PATIENCE)
        client.connect(str(self.server.socket(card)))
        return client

    def test_malformed_messages(self):
        client = self.connect(1)
        client.sendall(HEADER.pack(1, UNKNOWN_COMMAND, HEADER.size, 0, 0))
        flags = HEADER.unpack(client.recv(HEADER.size))[3]
        self.assertTrue(flags & ERROR_FLAG)

        # Half a message must not make the server wait for the rest.
        impossible = HEADER.pack(2, UNKNOWN_COMMAND, 0xffffffff, 0, 0)
        client.sendall(impossible[:5])
        self.traffic.check_flowing()
        client.sendall(impossible[5:])
        self.assertEqual(client.recv(1), b"")

    def test_a_second_client_of_the_same_card(self):
        self.assertEqual(self.connect(0).recv(1), b"")

    def test_wild_dma_and_a_power_cut(self):
        with booted_on(self.server, [2], load=False, processors=1) as rogue:
            card = BareCard(rogue)
            for mailbox in (END_OF_MEMORY - 8, BIOS_ROM, card.registers,
                            1 << 60, (1 << 64) - 8):
                with self.subTest(mailbox=hex(mailbox)):
                    self.assertNotEqual(card.query_firmware(mailbox), 0)
            self.assertEqual(card.query_firmware(SPARE_MEMORY), 0)

            rogue.load()
            pages, objects = leftovers(rogue, card=2)
            self.assertGreater(pages, 0)
            self.assertGreater(objects, 0)


if __name__ == "__main__":
    unittest.main()
