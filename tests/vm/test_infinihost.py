# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""InfiniHost's variants, under Linux's driver and ours. One guest has all."""
import unittest
from typing import Iterator

import built
import selftest_report
import test_mailboxes
from checks import KERNELS, Shared, check_pingpong, variants
from guest.drivers import SIDES
from mailboxes import Command
from renaming import MTT_ENTRY, PAGE

HIDDEN, COMPATIBLE, ARBEL = range(3)
PRESENT = 1
WIPES = "/sys/module/tavor_bridge/parameters/wipes"


class Case(Shared):
    kernel = KERNELS[-1]
    kinds_of_card = ["tavor+hidden-memory+wiped-config", "tavor+compatible",
                     "arbel+kept-records"]
    has_root_ports = True
    logs_commands = True
    needs_two_processors = False
    chip = "tavor"

    @classmethod
    def boot(cls):
        built.module("tavor_bridge", cls.kernel)
        super().boot()

    @classmethod
    def furnish(cls, enter):
        cls.guest.run("insmod " + built.install(
            cls.guest, built.module("tavor_bridge", cls.kernel)))
        Case.bridge_at_boot = cls.bridge_config()

    @classmethod
    def bridge_config(cls):
        """The header, and the split transaction controls."""
        return cls.guest.run(f"""
            cd -P {cls.guest.cards[HIDDEN].sysfs}/..
            od -Ax -tx4 -N64 config
            od -Ax -tx4 -j232 -N8 config""")

    @classmethod
    def cards(cls):
        return cls.guest.cards


class Mix(Case):
    @classmethod
    def setUpClass(cls):
        cls.boot()
        cls.earlier_wipes = int(cls.guest.run(f"cat {WIPES}"))
        super().setUpClass()

    def test_the_bridge_was_wiped_and_is_as_before(self):
        self.assertEqual(int(self.guest.run(f"cat {WIPES}")),
                         self.earlier_wipes + 1)
        self.assertEqual(self.bridge_config(), Case.bridge_at_boot)

    def test_identities(self):
        for number, part, has_memory in ((HIDDEN, 0x5a44, False),
                                         (COMPATIBLE, 0x6278, True)):
            self.assertRegex(
                self.guest.run(f"ibv_devinfo -d {self.guest.devices[number]}"),
                rf"vendor_part_id:\s+{part}\n")
            files = self.guest.run(f"ls {self.guest.cards[number].sysfs}")
            self.assertEqual("resource4" in files.split(), has_memory)

    def test_selftest(self):
        for device in self.guest.devices:
            report = self.guest.run(f"mfhca selftest {device}:1")
            self.assertEqual(selftest_report.passed(report),
                             selftest_report.BASIC, report)

    def test_a_region_that_takes_several_commands(self):
        check_pingpong(self.guest, "ibv_rc_pingpong -e -s 3000000", 2,
                       devices=self.guest.devices[:2])

    def test_an_inner_page_of_records_stays(self):
        self.guest.run(f"{built.program(self.guest, 'vm_many_cqs')} "
                       + self.guest.devices[ARBEL])
        self.assertNotIn("below doorbell records", self.guest.server.log)


def without_translations(commands: list[Command]) -> Iterator[Command]:
    """Checks that each region's were written first, in whole pairs.

    They name the pages that a driver happened to get, so no two are equal.
    """
    written: dict[int, int] = {}
    for command in commands:
        fields = command.fields
        if command.name == "WRITE_MTT":
            address, reserved, *entries = (
                int.from_bytes(command.box[at:at + MTT_ENTRY], "big") for at
                in range(0, (2 + int(fields["inmod"])) * MTT_ENTRY, MTT_ENTRY))
            assert not (reserved or len(entries) % 2 or fields["opmod"])
            written.update((address + i * MTT_ENTRY, entry)
                           for i, entry in enumerate(entries))
            continue
        if first := int(fields.get("MFHCA_MPT_MTT_ADDRESS", 0)):
            page = PAGE << int(fields["IH_MPT_LOG_PAGES"])
            size = (int(fields["MFHCA_MPT_START"]) % page
                    + int(fields["MFHCA_MPT_LENGTH"]))
            for i in range(-(-size // page)):
                assert written.pop(first + i * MTT_ENTRY) % page == PRESENT
        yield command


class Mailboxes(Case, test_mailboxes.Mailboxes):
    """A variant has no differences but those of its chip."""
    number = COMPATIBLE

    @classmethod
    def cards(cls):
        return [cls.guest.cards[cls.number]]

    def record(self, driver, *arguments):
        commands = super().record(driver, *arguments)
        if self.number == HIDDEN:
            return list(without_translations(commands))
        return commands


def load_tests(loader, tests, pattern):
    return unittest.TestSuite([
        variants(Mix, driver=SIDES, provider=SIDES),
        variants(Mailboxes, chip=["tavor"], number=[HIDDEN, COMPATIBLE]),
        variants(Mailboxes, chip=["arbel"], number=[ARBEL])])


if __name__ == "__main__":
    unittest.main()
