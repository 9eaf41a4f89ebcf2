# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Stock programs, on each mix of our module and provider with Linux's."""
import re
import unittest

from checks import (FULL, KERNELS, booted, check_kernel_log, check_pingpong,
                    run_pair)

ITERATIONS = 1000 if FULL else 50

guests = {}


def guest_for(kernel):
    """The mixes take turns in one guest."""
    if kernel not in guests:
        guests[kernel] = unittest.enterModuleContext(
            booted(kernel=kernel, load=False))
    return guests[kernel]


class Mix:
    kernel = KERNELS[0]

    @classmethod
    def setUpClass(cls):
        cls.guest = guest_for(cls.kernel)
        cls.guest.choose(cls.driver, cls.provider)
        cls.addClassCleanup(check_kernel_log, cls.guest)
        cls.addClassCleanup(cls.guest.unload)
        cls.guest.load()

    def test_what_is_bound(self):
        [device] = self.guest.devices
        self.assertRegex(
            self.guest.run(
                f"readlink /sys/class/infiniband/{device}/device/driver"),
            f"/{self.module}\n")
        self.assertRegex(self.guest.providers(),
                         f"^{device} .*/{self.library}-rdmav")

    def test_ibv_devinfo(self):
        text = self.guest.run("ibv_devinfo -v")
        self.assertRegex(text, rf"^hca_id:\s+{self.guest.devices[0]}\n")
        self.assertRegex(text, rf"vendor_part_id:\s+{0x6282}\n")
        self.assertEqual(text.count("PORT_ACTIVE (4)"), 2)
        self.assertEqual(re.findall(r"port_lid:\s+(\d+)", text), ["1", "2"])
        self.assertRegex(text, r"GID\[\s*0\]:\s+fe80:")

    def test_pingpongs(self):
        for kind in "rc", "uc", "ud", "srq":
            with self.subTest(kind=kind):
                check_pingpong(self.guest, f"ibv_{kind}_pingpong", ITERATIONS)

    def test_pingpong_on_events(self):
        check_pingpong(self.guest, "ibv_rc_pingpong -e", ITERATIONS)

    def check_perftest(self, command, size):
        text = run_pair(self.guest, f"{command} -F -n {ITERATIONS}")
        self.assertRegex(text, rf"\n {size}\s+{ITERATIONS}\s+\d")

    def test_perftest(self):
        for operation in "send", "write", "read":
            for measure, size in ("lat", 64), ("bw", 65536):
                with self.subTest(operation=operation, measure=measure):
                    self.check_perftest(
                        f"ib_{operation}_{measure} -s {size}", size)

    def test_perftest_atomics(self):
        self.check_perftest("ib_atomic_lat -A CMP_AND_SWAP", 8)
        self.check_perftest("ib_atomic_bw -A FETCH_AND_ADD", 8)


def load_tests(loader, tests, pattern):
    for kernel in KERNELS if FULL else KERNELS[:1]:
        for driver, module in ("stock", "ib_mthca"), ("mfhca", "ib_mfhca"):
            for provider, library in (("stock", "libmthca"),
                                      ("mfhca", "libmfhca")):
                tests.addTests(loader.loadTestsFromTestCase(type(
                    f"{module}_{library}_{kernel}", (Mix, unittest.TestCase),
                    dict(kernel=kernel, driver=driver, module=module,
                         provider=provider, library=library))))
    return tests


if __name__ == "__main__":
    unittest.main()
