# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Stock programs, on each mix of our module and provider with Linux's."""
import itertools
import re
import unittest

import selftest_report
from checks import (CHIPS, FULL, KERNELS, Shared, check_pingpong, or_all,
                    run_pair, variants)
from guest.drivers import SIDES

# With the size that each reports. Each spends seconds on timing the clock.
PERFTESTS = [("ib_send_lat -s 64", 64), ("ib_write_bw", 65536),
             ("ib_read_bw", 65536), ("ib_atomic_lat -A CMP_AND_SWAP", 8)]
if FULL:
    PERFTESTS += [("ib_send_bw", 65536), ("ib_write_lat -s 64", 64),
                  ("ib_read_lat -s 64", 64),
                  ("ib_atomic_bw -A FETCH_AND_ADD", 8)]

# The part number, and Linux's own PCI driver and provider.
FACTS = {"connectx": (0x1003, "mlx4_core", "libmlx4"),
         "arbel": (0x6282, "ib_mthca", "libmthca"),
         "tavor": (0x5a44, "ib_mthca", "libmthca")}


class Case(Shared):
    @property
    def iterations(self):
        """On one processor, programs that poll take a tick for each turn."""
        return 1000 if self.processors() > 1 else 50


class Mix(Case):
    def test_what_is_bound(self):
        _, module, library = FACTS[self.chip]
        self.assertRegex(
            self.guest.run(
                f"readlink /sys/class/infiniband/{self.device}/device/driver"),
            "/ib_mfhca\n" if self.driver == "mfhca" else f"/{module}\n")
        if self.provider == "mfhca":
            library = "libmfhca"
        self.assertRegex(self.guest.providers(),
                         f"^{self.device} .*/{library}-rdmav")

    def test_ibv_devinfo(self):
        text = self.guest.run("ibv_devinfo -v")
        self.assertRegex(text, rf"^hca_id:\s+{self.device}\n")
        self.assertRegex(text, rf"vendor_part_id:\s+{FACTS[self.chip][0]}\n")
        self.assertEqual(text.count("PORT_ACTIVE (4)"), 2)
        self.assertEqual(
            re.findall(r"port_lid:\s+(\d+)", text),
            [str(2 * self.card.number + port) for port in (1, 2)])
        self.assertRegex(text, r"GID\[\s*0\]:\s+fe80:")

    def test_pingpongs(self):
        for kind in "rc", "uc", "ud", "srq":
            with self.subTest(kind=kind):
                check_pingpong(self.guest, f"ibv_{kind}_pingpong",
                               self.iterations)

    def test_pingpong_on_events(self):
        check_pingpong(self.guest, "ibv_rc_pingpong -e", self.iterations)


class Perftest(Mix):
    def test_perftest(self):
        for command, size in PERFTESTS:
            with self.subTest(command):
                self.assertRegex(
                    run_pair(self.guest,
                             f"{command} -F -n {self.iterations}"),
                    rf"\n {size}\s+{self.iterations}\s+\d")


class ConnectX(Perftest):
    chip = "connectx"

    def test_xsrq_pingpong(self):
        output = run_pair(self.guest,
                          f"ibv_xsrq_pingpong -n {self.iterations}")
        self.assertEqual(output.count("success"), 2, output)

    def test_mtu_4096(self):
        check_pingpong(self.guest, "ibv_ud_pingpong -s 4096")

    def test_user_abi(self):
        self.assertEqual(user_abi(self.guest),
                         101 if self.driver == self.provider == "mfhca" else 4)


class Selftest(ConnectX):
    def test_selftest(self):
        report = self.guest.run(f"mfhca selftest {self.device}:2")
        self.assertEqual(
            selftest_report.passed(report) - selftest_report.NEWER_OPCODES,
            selftest_report.OF_CHIP[self.chip], report)


class SmallEntries(Case):
    """CQEs of 32 bytes, for which Linux has the older of its user ABIs."""
    expected_log = "64B EQEs/CQEs supported by the device but not enabled"

    @classmethod
    def setUpClass(cls):
        cls.module_arguments = [
            "cqe_size=32" if cls.driver == "mfhca" else "enable_64b_cqe_eqe=0"]
        super().setUpClass()

    def test_user_abi(self):
        self.assertEqual(user_abi(self.guest),
                         101 if self.driver == self.provider == "mfhca" else 3)

    def test_pingpong(self):
        # Its CQ has 8 or 16 entries, and so goes round many times.
        check_pingpong(self.guest, "ibv_rc_pingpong -e -r 6",
                       self.iterations)


def user_abi(guest):
    return int(guest.run("cat /sys/class/infiniband_verbs/*/abi_version"))


class Interrupts(Shared):
    """Completion events arrive by MSI-X, or by INTx where there is none."""
    controller = "PCI-MSI"

    @classmethod
    def cards(cls):
        [card] = super().cards()
        if cls.controller == "IO-APIC":
            switch = f"{card.sysfs}/msi_bus"
            cls.guest.run(f"echo 0 >{switch}")
            cls.addClassCleanup(cls.guest.run, f"echo 1 >{switch}")
        return [card]

    def interrupts(self, controller=""):
        rows = re.findall(
            rf"^ *\d+:((?: +\d+)+) .*{controller}.*(?:m[ft]hca|mlx4)",
            self.guest.run("cat /proc/interrupts"), re.M)
        return sum(int(count) for row in rows for count in row.split())

    def test_events_come_that_way_alone(self):
        before = self.interrupts(self.controller)
        check_pingpong(self.guest, "ibv_rc_pingpong -e", 200)
        after = self.interrupts(self.controller)
        self.assertGreater(after - before, 100)
        # Nor does a line stay raised, and so go on interrupting.
        self.assertLess(self.interrupts() - after, 10)


class AcrossChips(Case):
    """Cards of different chips talk to each other over the switch."""

    @classmethod
    def cards(cls):
        return cls.guest.cards

    def test_pingpongs(self):
        pairs = itertools.combinations(self.guest.devices, 2)
        for devices, kind in itertools.product(
                pairs, or_all(("rc", "ud"), ("rc", "uc", "ud", "srq"))):
            with self.subTest(devices=devices, kind=kind):
                check_pingpong(self.guest, f"ibv_{kind}_pingpong",
                               self.iterations, devices=devices)


def load_tests(loader, tests, pattern):
    mixes = dict(driver=SIDES, provider=SIDES)
    suite = unittest.TestSuite([
        variants(Selftest, chip=["connectx"], driver=SIDES,
                 provider=["mfhca"]),
        variants(ConnectX, chip=["connectx"], driver=SIDES,
                 provider=["stock"]),
        variants(SmallEntries, chip=["connectx"], **mixes),
        # These two have one ABI, so they share the mixes out.
        variants(Mix, chip=["arbel"], driver=SIDES, provider=["mfhca"]),
        variants(Mix, chip=["tavor"], driver=SIDES, provider=["stock"]),
        variants(Interrupts, chip=CHIPS[:1], controller=["PCI-MSI"]),
        variants(Interrupts, chip=CHIPS, controller=["IO-APIC"]),
        variants(AcrossChips)])
    if FULL:
        on = dict(kernel=KERNELS[-1:])
        suite.addTests([
            variants(Selftest, chip=["connectx"], **mixes, **on),
            variants(SmallEntries, chip=["connectx"], **mixes, **on),
            variants(Perftest, chip=["arbel", "tavor"], **mixes, **on),
            variants(Interrupts, chip=CHIPS, driver=SIDES,
                     controller=["PCI-MSI", "IO-APIC"], **on),
            variants(AcrossChips, driver=SIDES, **on)])
    return suite


if __name__ == "__main__":
    unittest.main()
