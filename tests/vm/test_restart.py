# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Cards of every chip, through a kexec, PCI errors and a reset of the bus."""
import contextlib
import dataclasses
import struct
import unittest

from checks import (CHIPS, KERNELS, cards_of, check_kernel_log, check_pingpong,
                    wait_until)
from guest import cache, kvm
from guest.drivers import Guest
from guest.machine import PATIENCE
from guest.server import Server
from traffic import FATAL, SLEEPING, Traffic

OWNER_REGISTER = 0x8069c
# Bits of AER's uncorrectable errors. By default only the first is fatal.
LINK_PROTOCOL = 1 << 4
COMPLETER_ABORT = 1 << 15


class Restart(unittest.TestCase):
    """The guest has each card behind a root port, and no driver loaded."""

    @classmethod
    def setUpClass(cls):
        stack = cls.enterClassContext(contextlib.ExitStack())
        cls.server = stack.enter_context(Server(CHIPS, strict=True))
        cls.guest = stack.enter_context(Guest(
            [dataclasses.replace(plug, has_root_port=True)
             for plug in cls.server.plugs], KERNELS[-1], load=False,
            processors=1, kvm=kvm.works(KERNELS[-1])))

    def setUp(self):
        self.guest.run("dmesg --clear")

    def connectx(self):
        return cards_of(self.guest, "connectx")[0]

    def load(self, driver, cards=()):
        self.guest.choose(driver, "mfhca")
        self.guest.load(cards)

    def check_working(self):
        self.guest.check_module()
        self.guest.wait_for_ports()
        for device in self.guest.devices:
            check_pingpong(self.guest, "ibv_rc_pingpong -e",
                           devices=[device] * 2)

    def test_neither_driver_takes_a_card_that_is_left_claimed(self):
        guest = self.guest
        card = self.connectx()
        owner = (f"read start _ <{card.sysfs}/resource; "
                 f"{cache.tools()}/bin/busybox devmem "
                 f"$((start + {OWNER_REGISTER})) 32")
        self.assertEqual(int(guest.run(owner), 0), 0)
        log = guest.run(f"""
            insmod $MFHCA_MODULE; modprobe mlx4_core
            mfhca bind {card.function} || [ ! -e {card.sysfs}/driver ]
            rmmod ib_mfhca mlx4_core; dmesg""")
        self.assertIn("Multiple PFs not yet supported", log)
        self.assertIn("has left it claimed", log)
        guest.run(f"echo 1 >{card.sysfs}/reset")
        self.load("mfhca", [card])
        guest.unload()

    def test_to_linux_s_drivers_and_back(self):
        guest = self.guest
        self.load("mfhca")
        Traffic(guest, [SLEEPING])
        reported = len(self.server.log)
        guest.kexec()
        self.load("stock")
        self.check_working()
        # A card warns of what is still mapped when its next driver resets it.
        self.assertNotIn("reset with", self.server.log[reported:])
        guest.kexec()
        self.load("mfhca")
        self.check_working()
        guest.unload()

    def inject(self, card, error):
        """At the card's root port. Returns once Linux has recovered."""
        port = self.guest.run(f"realpath {card.sysfs}/..").strip()
        slot, function = port.rsplit(":", 1)[1].split(".")
        request = struct.pack("=3BxI24x", 0, int(slot, 16), int(function),
                              error)
        escapes = "".join(f"\\x{byte:02x}" for byte in request)
        self.guest.run(f"""
            modprobe aer_inject; dmesg --clear
            printf '{escapes}' | dd bs={len(request)} iflag=fullblock \
                of=/dev/aer_inject""")
        log = wait_until(
            lambda: self.guest.run("dmesg | grep 'device recovery' || :"),
            "the recovery")
        self.assertIn("successful", log)

    def check_recovery(self, cards, action):
        guest = self.guest
        self.load("mfhca", cards)
        for card, device in zip(cards, guest.devices):
            traffic = Traffic(guest, [SLEEPING], device)
            action(card)
            traffic.events.wait_for_output(FATAL, PATIENCE)
            traffic.stop()
            check_kernel_log(guest, "pcieport|the PCI bus reports an error")
        self.check_working()
        guest.unload()
        check_kernel_log(guest)

    def test_a_fatal_error(self):
        self.check_recovery(self.guest.cards,
                            lambda card: self.inject(card, LINK_PROTOCOL))

    def test_an_error_that_resets_nothing(self):
        self.check_recovery([self.connectx()],
                            lambda card: self.inject(card, COMPLETER_ABORT))

    def test_a_reset_through_sysfs(self):
        self.check_recovery(
            [self.connectx()],
            lambda card: self.guest.run(f"echo 1 >{card.sysfs}/reset"))

    def test_linux_s_driver_recovers_too(self):
        card = self.connectx()
        self.load("stock", [card])
        self.inject(card, LINK_PROTOCOL)
        self.check_working()
        self.guest.unload()


if __name__ == "__main__":
    unittest.main()
