# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""`mfhca serve`, with a small vfio-user client in place of QEMU."""
import errno
import fcntl
import mmap
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import termios
import time
import unittest
from pathlib import Path

MFHCA = sys.argv.pop(1)
HEADER = struct.Struct("=HHIII")
VERSION, DMA_MAP, DMA_UNMAP, REGION_INFO, SET_IRQS = 1, 2, 3, 5, 8
READ, WRITE, RESET, WRITE_MANY = 9, 10, 13, 15
REGS, UARS, MEMORY, CONFIG = 0, 2, 4, 7
READABLE, WRITABLE = 1, 2
NO_REPLY = 0x10

HCR = 0x80680
QUERY_FW, QUERY_DEV_LIM, INIT_HCA = 0x4, 0x3, 0x7
MAP_FA, RUN_FW, SET_ICM_SIZE, MAP_ICM_AUX, MAP_ICM = (
    0xfff, 0xff6, 0xffd, 0xffc, 0xffa)
INTERNAL_ERROR, BAD_PARAMETER, BAD_STATE = 1, 3, 4

RAM, RAM_SIZE = 1 << 32, 1 << 20
MAILBOX = RAM + RAM_SIZE - 4096


class Guest:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(str(path))
        self.fd = os.memfd_create("ram")
        os.ftruncate(self.fd, RAM_SIZE)
        self.ram = mmap.mmap(self.fd, RAM_SIZE)

    def close(self):
        self.socket.close()
        os.close(self.fd)

    def call(self, command, body=b"", fds=()):
        """Returns the error and the reply's body."""
        message = HEADER.pack(7, command, HEADER.size + len(body), 0, 0) + body
        socket.send_fds(self.socket, [message], list(fds))
        return self.reply(command)

    def reply(self, command, expected_number=7):
        number, echoed, size, _, error = HEADER.unpack(
            self.socket.recv(HEADER.size, socket.MSG_WAITALL))
        assert (number, echoed) == (expected_number, command)
        size -= HEADER.size
        return error, size and self.socket.recv(size, socket.MSG_WAITALL)

    def wait_until_read(self):
        deadline = time.monotonic() + 60
        while any(fcntl.ioctl(self.socket, termios.TIOCOUTQ, bytes(4))):
            assert time.monotonic() < deadline, "the server does not read"
            time.sleep(0.001)

    def map(self, bus=RAM, size=RAM_SIZE, offset=0, flags=READABLE | WRITABLE):
        return self.call(DMA_MAP, struct.pack("=IIQQQ", 32, flags, offset, bus,
                                              size), [self.fd])[0]

    def unmap(self, bus, size):
        return self.call(DMA_UNMAP, struct.pack("=IIQQ", 24, 0, bus, size))[0]

    def read(self, region, offset, size=4):
        error, body = self.call(
            READ, struct.pack("=QII", offset, region, size))
        return error or body[16:]

    def write(self, region, offset, data):
        access = struct.pack("=QII", offset, region, len(data))
        return self.call(WRITE, access + data)[0]

    def become_master(self):
        assert self.write(CONFIG, 4, b"\x06\x00") == 0

    def start(self):
        assert self.call(VERSION, struct.pack("=HH", 0, 0))[0] == 0
        assert self.map() == 0
        self.become_master()
        return self

    def command(self, opcode, box=b"", parameter=MAILBOX, modifier=0,
                out=MAILBOX, op_modifier=0):
        self.ram[-4096:] = box.ljust(4096, b"\0")
        self.write(REGS, HCR, struct.pack(
            ">QIQII", parameter, modifier, out, 0,
            1 << 23 | op_modifier << 12 | opcode))
        return self.read(REGS, HCR + 24)[0]

    def lend(self, opcode, bus):
        return self.command(opcode, struct.pack(">QQ", 0, bus), modifier=1)

    def open_adapter(self):
        """All tables lie on top of each other, in 256 KiB of ICM."""
        profile = bytearray(0x200)
        for offset in 0x37, 0x4f, 0x57, 0xfb, 0xdb, 0xd7:
            profile[offset] = 3
        profile[0xd3] = 8
        assert not (self.lend(MAP_FA, RAM | 6) or self.command(RUN_FW)
                    or self.command(SET_ICM_SIZE, parameter=1 << 18)
                    or self.lend(MAP_ICM_AUX, RAM)
                    or self.lend(MAP_ICM, RAM + (1 << 18) | 6)
                    or self.command(INIT_HCA, bytes(profile)))


class Serve(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.enterContext(tempfile.TemporaryFile("w+"))
        self.server = subprocess.Popen(
            [MFHCA, "serve", "--card", "arbel", "--cards", "2",
             self.directory], text=True,
            stdout=subprocess.PIPE, stderr=self.log)
        self.addCleanup(self.server.kill)
        self.arguments = [self.server.stdout.readline() for _ in range(5)]
        self.guest = self.connect(0).start()
        self.neighbour = self.connect(1).start()

    def tearDown(self):
        self.assertEqual(self.neighbour.command(QUERY_FW), 0)
        self.server.terminate()
        self.server.communicate()
        self.assertEqual(self.server.returncode, 0, self.logged())
        self.assertEqual(list(self.directory.iterdir()), [])

    def connect(self, card):
        guest = Guest(self.directory / f"card{card}.sock")
        self.addCleanup(guest.close)
        return guest

    def logged(self):
        return os.pread(self.log.fileno(), 1 << 20, 0).decode()

    def test_prints_the_arguments(self):
        self.assertIn("share=on", self.arguments[1])
        self.assertIn(f'"path":"{self.directory}/card1.sock"',
                      self.arguments[4])

    def test_looks_like_an_arbel(self):
        self.assertEqual(self.guest.read(CONFIG, 0), b"\xb3\x15\x82\x62")
        self.assertEqual(self.guest.command(QUERY_FW), 0)
        self.assertEqual(self.guest.ram[-4094:-4088], b"\0\5\0\0\0\3")

    def test_bad_messages_get_errors(self):
        guest = self.guest
        for command, body, error in (
                (99, b"", errno.ENOTSUP),
                (VERSION, b"\0" * 4, errno.EINVAL),
                (DMA_MAP, b"\0" * 8, errno.EINVAL),
                (REGION_INFO, struct.pack("=III20x", 32, 0, 9), errno.EINVAL),
                (WRITE, struct.pack("=QII", 0, REGS, 64), errno.EINVAL),
                (WRITE_MANY, struct.pack("=Q", 1 << 61), errno.EINVAL),
                (SET_IRQS, struct.pack("=5I", 20, 0x24, 2, 31, 2),
                 errno.EINVAL),
                (SET_IRQS, struct.pack("=5I", 20, 0x24, 2, 1, 0xffffffff),
                 errno.EINVAL)):
            self.assertEqual(guest.call(command, body)[0], error, command)
        for region, offset, size in ((REGS, 1 << 20, 4), (REGS, 0, 1 << 19),
                                     (CONFIG, 255, 2), (REGS, 2 ** 64 - 4, 8),
                                     (1, 0, 4), (2 ** 32 - 1, 0, 4)):
            self.assertEqual(guest.read(region, offset, size), errno.EINVAL)
        self.assertEqual(guest.command(QUERY_FW), 0)

    def test_bad_mappings_are_refused(self):
        self.assertEqual(self.guest.map(0, RAM_SIZE + 4096), errno.EINVAL)
        self.assertEqual(self.guest.map(0, 4096, RAM_SIZE), errno.EINVAL)
        self.assertEqual(self.guest.map(2 ** 64 - 4096, 8192), errno.EINVAL)
        self.assertEqual(self.guest.map(RAM - 4096, 8192), errno.EEXIST)
        self.assertEqual(self.guest.unmap(RAM, 4096), errno.EINVAL)
        self.assertEqual(self.guest.command(QUERY_FW), 0)

    def test_wild_addresses_fail_the_command(self):
        guest = self.guest
        self.assertEqual(guest.map(0, 4096, flags=READABLE), 0)
        for address in 0, RAM - 8, RAM + RAM_SIZE - 8, 2 ** 64 - 8:
            self.assertEqual(guest.command(QUERY_FW, out=address),
                             INTERNAL_ERROR)
        self.assertEqual(guest.lend(MAP_FA, RAM + RAM_SIZE), BAD_PARAMETER)
        self.assertEqual(guest.unmap(0, 2 ** 64 - 4096), 0)
        self.assertEqual(guest.command(QUERY_FW), INTERNAL_ERROR)

    def test_memory_that_shrinks_harms_only_its_guest(self):
        os.ftruncate(self.guest.fd, 0)
        self.guest.write(REGS, HCR, struct.pack(">QIQII", 0, 0, RAM, 0,
                                                1 << 23 | QUERY_FW))
        self.assertEqual(self.neighbour.command(QUERY_FW), 0)

    def test_only_an_eventfd_can_stand_for_an_interrupt(self):
        reader, writer = os.pipe()
        os.close(reader)
        event = os.eventfd(0)
        trigger_intx = struct.pack("=5I", 20, 1 << 2 | 1 << 5, 0, 0, 1)
        for fd, error in (writer, errno.EINVAL), (event, 0):
            self.assertEqual(
                self.guest.call(SET_IRQS, trigger_intx, [fd])[0], error)
            os.close(fd)

    def test_a_guest_cannot_take_all_address_space(self):
        os.ftruncate(self.guest.fd, 1 << 41)
        self.assertEqual(self.guest.map(1 << 50, 1 << 41), 0)
        self.assertEqual(self.guest.map(1 << 51, 1 << 41), errno.ENOSPC)
        self.assertEqual(self.guest.unmap(1 << 50, 1 << 41), 0)
        self.assertEqual(self.guest.map(1 << 51, 1 << 41), 0)

    def test_reset_stops_the_firmware_and_dma(self):
        self.guest.open_adapter()
        self.assertEqual(self.guest.call(RESET)[0], 0)
        self.assertEqual(self.guest.command(QUERY_FW), INTERNAL_ERROR)
        self.guest.become_master()
        self.assertEqual(self.guest.command(QUERY_DEV_LIM), BAD_STATE)
        self.guest.open_adapter()

    def test_a_wild_size_ends_only_that_connection(self):
        self.guest.open_adapter()
        self.guest.socket.send(HEADER.pack(1, READ, 1 << 31, 0, 0))
        self.assertEqual(self.guest.socket.recv(1), b"")
        self.assertIn("card 0: guest left with 129 pages mapped",
                      self.logged())
        self.connect(0).start().open_adapter()

    def test_half_a_message_holds_nobody_up(self):
        self.guest.socket.send(HEADER.pack(1, READ, 32, 0, 0)[:9])
        self.assertEqual(self.neighbour.command(QUERY_FW), 0)

    def test_a_guest_that_never_reads_is_dropped(self):
        message = (HEADER.pack(1, READ, 32, 0, 0)
                   + struct.pack("=QII", 0, REGS, 4096))
        with self.assertRaises(ConnectionError):
            for _ in range(100_000):
                self.guest.socket.send(message)

    def test_a_second_guest_is_refused(self):
        self.assertEqual(self.connect(0).socket.recv(1), b"")
        self.assertEqual(self.guest.command(QUERY_FW), 0)

    def test_private_guest_memory_is_explained(self):
        self.assertEqual(self.guest.unmap(RAM, RAM_SIZE), 0)
        self.guest.call(DMA_MAP, struct.pack("=IIQQQ", 32, 3, 0, 0, 1 << 30))
        self.assertIn("memory is not shared", self.logged())

    def test_random_commands_and_doorbells_do_no_harm(self):
        draw = random.Random(1)
        self.guest.open_adapter()
        statuses = set()
        for _ in range(5000):
            box = bytes(draw.choice((0, 0, 0, 0, 1, 3, draw.randrange(256)))
                        for _ in range(0x110))
            statuses.add(self.guest.command(
                draw.randrange(0x9, 0x41), box, modifier=draw.randrange(9),
                op_modifier=draw.randrange(4)))
            self.guest.write(UARS, draw.choice((0x10, 0x20)), box[:8])
        self.assertGreater(len(statuses), 5)

    def test_bad_command_lines(self):
        for arguments, cause in (
                ([], "one directory"),
                ([self.directory], "another server"),
                (["/nonexistent/cards"], "No such file"),
                (["--fabric", "x", "d"], "unknown option")):
            done = subprocess.run([MFHCA, "serve", *arguments], text=True,
                                  capture_output=True)
            self.assertEqual(done.returncode, 125)
            self.assertRegex(done.stderr, rf"\Amfhca: .*{cause}.*\n\Z")


class Chips(unittest.TestCase):
    def serve(self, *options, cards=1):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        server = self.enterContext(subprocess.Popen(
            [MFHCA, "serve", *options, directory], stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL))
        self.addCleanup(server.terminate)
        self.devices = [server.stdout.readline() for _ in range(3 + cards)][3:]
        guests = [Guest(directory / f"card{card}.sock").start()
                  for card in range(cards)]
        for guest in guests:
            self.addCleanup(guest.close)
        return guests

    @staticmethod
    def describe(guest):
        """The PCI device, and the MiB in each of the three BARs."""
        sizes = [guest.call(REGION_INFO, struct.pack("=III20x", 32, 0, bar))[1]
                 for bar in (REGS, UARS, MEMORY)]
        return (*struct.unpack("<H", guest.read(CONFIG, 2, 2)),
                *(struct.unpack_from("=Q", info, 16)[0] >> 20
                  for info in sizes))

    def test_the_default_is_connectx(self):
        self.assertEqual(self.describe(*self.serve())[0], 0x1003)

    def test_each_card_has_its_own(self):
        guests = self.serve("--card", "tavor,connectx,arbel", cards=3)
        self.assertEqual(
            list(map(self.describe, guests)),
            [(0x5a44, 1, 8, 256), (0x1003, 1, 16, 0), (0x6282, 1, 8, 0)])
        self.assertEqual([b'"x-no-posted-writes":true}' in line
                          for line in self.devices], [True, False, False])
        self.assertEqual(guests[1].read(MEMORY, 0), errno.EINVAL)

    def test_each_card_has_its_own_variants(self):
        guests = self.serve("--card", "CX3", "+", "Pro,", "connectx+,",
                            "mlx4+pro+pro", cards=3)
        self.assertEqual([self.describe(guest)[0] for guest in guests],
                         [0x1007, 0x1003, 0x1007])

    def test_one_chip_gives_its_variants_to_every_card(self):
        guests = self.serve("--card", "connectx+pro", "--cards", "2", cards=2)
        self.assertEqual(self.describe(guests[1])[0], 0x1007)

    def test_variants_that_cannot_be_had(self):
        for command, card, cause in (
                ("serve", "tavor+pro", "tavor has no variant 'pro'"),
                ("serve", "connectx+x", "'x': the choices are pro"),
                ("run", "connectx+pro", "need 'mfhca serve'")):
            done = subprocess.run([MFHCA, command, "--card", card, "/none"],
                                  capture_output=True, text=True)
            self.assertEqual(done.returncode, 125)
            self.assertIn(cause, done.stderr)

    def test_a_tavor_has_memory_of_its_own(self):
        one, other = self.serve("--card", "tavor,tavor", cards=2)
        end = 256 << 20
        self.assertEqual(one.write(MEMORY, end - 7, b"7 bytes"), 0)
        self.assertEqual(one.read(MEMORY, end - 8, 8), b"\0007 bytes")
        self.assertEqual(one.write(MEMORY, end - 6, b"7 bytes"), errno.EINVAL)
        self.assertEqual(other.read(MEMORY, end - 8, 8), bytes(8))
        # QEMU resets a card before its next guest, who must see none of it.
        self.assertEqual(one.call(RESET)[0], 0)
        self.assertEqual(one.read(MEMORY, end - 8, 8), bytes(8))


class Death(unittest.TestCase):
    """However the server ends, each request gets just one reply."""

    def setUp(self):
        directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.server = self.enterContext(subprocess.Popen(
            [MFHCA, "serve", directory], stdout=subprocess.PIPE,
            stderr=subprocess.PIPE))
        self.addCleanup(self.server.kill)
        self.server.stdout.readline()
        self.guest = Guest(directory / "card0.sock").start()
        self.addCleanup(self.guest.close)

    @staticmethod
    def request(number, flags=0):
        return (HEADER.pack(number, READ, 32, flags, 0)
                + struct.pack("=QII", 0, REGS, 4))

    def end(self, number=signal.SIGKILL):
        self.server.send_signal(number)
        self.server.wait()

    def check_refused(self, command, *numbers):
        for number in numbers:
            self.assertEqual(self.guest.reply(command, number)[0],
                             errno.ENODEV)
        self.assertEqual(self.guest.map(), errno.ENODEV)
        self.guest.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.guest.socket.recv(1), b"")

    def test_with_all_answered(self):
        self.end()
        self.check_refused(READ)

    def test_by_request(self):
        self.end(signal.SIGTERM)
        self.check_refused(READ)

    def test_with_requests_unread(self):
        self.server.send_signal(signal.SIGSTOP)
        os.waitpid(self.server.pid, os.WUNTRACED)
        self.guest.socket.send(self.request(1) + self.request(2, NO_REPLY)
                               + self.request(3))
        self.end()
        self.check_refused(READ, 1, 3)

    def check_with_a_part_read(self, size):
        self.guest.socket.send(self.request(1)[:size])
        self.guest.wait_until_read()
        self.end()
        self.guest.socket.send(self.request(1)[size:])
        self.check_refused(READ, 1)

    def test_within_a_header(self):
        self.check_with_a_part_read(9)

    def test_within_a_body(self):
        self.check_with_a_part_read(20)

    def test_between_reading_and_answering(self):
        # It logs a refusal before it answers, and the log has no room.
        with open(f"/proc/{self.server.pid}/fd/2", "wb") as log:
            log.write(bytes(fcntl.fcntl(log, fcntl.F_GETPIPE_SZ)))
        self.guest.socket.send(HEADER.pack(1, 99, HEADER.size, 0, 0))
        self.guest.wait_until_read()
        self.end()
        self.check_refused(99, 1)

    def test_amid_a_flood(self):
        numbers = range(100, 200)
        self.guest.socket.send(b"".join(map(self.request, numbers)))
        self.assertEqual(self.guest.reply(READ, numbers[0])[0], 0)
        self.end()
        for number in numbers[1:]:
            self.assertIn(self.guest.reply(READ, number)[0], (0, errno.ENODEV))
        self.check_refused(READ)


if __name__ == "__main__":
    unittest.main()
