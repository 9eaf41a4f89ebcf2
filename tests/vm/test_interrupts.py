# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Completion events arrive by MSI-X, or by INTx where there is none."""
import re
import unittest

from checks import FULL, booted, check_kernel_log, check_pingpong

ITERATIONS = 200
DRIVERS = ("mfhca", "stock") if FULL else ("mfhca",)


def interrupts(guest, controller):
    """Counts those of the card's handlers on one kind of controller."""
    rows = re.findall(rf"^ *\d+: +(\d+) +(\d+) .*{controller}.*m[ft]hca",
                      guest.run("cat /proc/interrupts"), re.M)
    return sum(int(count) for row in rows for count in row)


class Interrupts(unittest.TestCase):
    def check(self, used, unused, **options):
        for driver in DRIVERS:
            with (self.subTest(driver=driver),
                  booted(driver=driver, provider=driver, **options) as guest):
                before = interrupts(guest, used)
                check_pingpong(guest, "ibv_rc_pingpong -e", ITERATIONS)
                after = interrupts(guest, used)
                self.assertGreater(after - before, ITERATIONS // 2)
                self.assertEqual(interrupts(guest, unused), 0)
                # A line that stayed raised would go on interrupting.
                self.assertLess(interrupts(guest, used) - after, 10)
                guest.unload()
                check_kernel_log(guest)

    def test_msix(self):
        self.check("PCI-MSI", "IO-APIC", kernel="6.1")

    def test_intx(self):
        self.check("IO-APIC", "PCI-MSI", kernel="6.12",
                   kernel_arguments=["pci=nomsi"])


if __name__ == "__main__":
    unittest.main()
