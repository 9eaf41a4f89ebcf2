# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The distribution's own programs, each under a `mfhca run` of its own."""
import os
import re
import subprocess
import unittest

from harness import run_pair

RUN = [os.environ["MFHCA"], "run"]
CARD = os.environ["MFHCA_TEST_CARD"]
PART, NAME = {"connectx": (0x1003, "MT4099"), "arbel": (0x6282, "MT25208"),
              "tavor": (0x5a44, "MT23108")}[CARD]
# perftest times the clock anew for each size, which takes minutes in all.
SIZE_OPTIONS, SIZES = (
    (["-a"], [2 ** n for n in range(1, 24)])
    if CARD == "connectx" or os.environ.get("MFHCA_TEST_FULL") else
    (["-s", "8192"], [8192]))


def output_of(*command):
    return subprocess.check_output(RUN + list(command), text=True,
                                   stderr=subprocess.STDOUT)


def pair(*command):
    return run_pair(RUN + list(command), RUN + list(command))


class Queries(unittest.TestCase):
    def test_ibv_devinfo(self):
        text = output_of("ibv_devinfo", "-v", "-d", "mfhca0")
        self.assertRegex(text, r"^hca_id:\s+mfhca0\n")
        self.assertRegex(text, rf"vendor_part_id:\s+{PART}\n")
        self.assertEqual(text.count("PORT_ACTIVE (4)"), 2)
        self.assertEqual(re.findall(r"port_lid:\s+(\d+)", text), ["1", "2"])
        self.assertRegex(text, r"GID\[\s*0\]:\s+fe80:")

    def test_ibstat(self):
        text = output_of("ibstat", "mfhca1")
        self.assertIn(f"CA type: {NAME}", text)
        self.assertEqual(text.count("State: Active"), 2)
        self.assertEqual(text.count("Physical state: LinkUp"), 2)
        self.assertEqual(re.findall(r"Base lid: (\d+)", text), ["3", "4"])

    def test_shell_tools_see_sysfs(self):
        self.assertEqual(output_of("ls", "/sys/class/infiniband").split(),
                         ["mfhca0", "mfhca1"])
        self.assertEqual(
            output_of("cat", "/sys/class/infiniband/mfhca0/ports/1/state"),
            "4: ACTIVE\n")


class Pingpongs(unittest.TestCase):
    def check(self, text):
        self.assertEqual(text.count("1000 iters in"), 2, text)
        # With -c, damage is printed but does not change the status.
        self.assertNotIn("invalid data", text)

    def test_each_transport(self):
        for kind in "rc", "uc", "ud", "srq":
            for option in "-c", "-e":
                with self.subTest(kind=kind, option=option):
                    self.check(pair(f"ibv_{kind}_pingpong", option))

    def test_xrc_where_the_chip_has_it(self):
        if CARD == "connectx":
            self.assertIn("success", pair("ibv_xsrq_pingpong"))
        else:
            with self.assertRaisesRegex(RuntimeError, "Couldn't Open the XRC"):
                pair("ibv_xsrq_pingpong")

    def test_messages_too_long_to_stage(self):
        self.check(pair("ibv_rc_pingpong", "-c", "-s", "100000"))

    def test_new_send_interface(self):
        self.check(pair("ibv_rc_pingpong", "-c", "-N"))

    def test_global_routing(self):
        for kind in "rc", "ud":
            with self.subTest(kind=kind):
                self.check(pair(f"ibv_{kind}_pingpong", "-c", "-g", "0"))

    def test_between_cards(self):
        program = RUN + ["ibv_rc_pingpong", "-c"]
        self.check(run_pair(program + ["-d", "mfhca0"],
                            program + ["-d", "mfhca1", "-i", "2"]))


class Perftest(unittest.TestCase):
    def check(self, program, options, sizes):
        text = pair(program, "-F", "-n", "200", *options)
        rows = re.findall(r"^ (\d+)\s+200\s+\d", text, re.MULTILINE)
        self.assertEqual([int(size) for size in rows[-len(sizes):]], sizes,
                         text)

    def test_sizes(self):
        for operation in "send", "write", "read":
            for measure in "lat", "bw":
                with self.subTest(operation=operation, measure=measure):
                    self.check(f"ib_{operation}_{measure}", SIZE_OPTIONS,
                               SIZES)

    def test_atomics(self):
        for kind in "FETCH_AND_ADD", "CMP_AND_SWAP":
            for measure in "lat", "bw":
                with self.subTest(kind=kind, measure=measure):
                    self.check(f"ib_atomic_{measure}", ["-A", kind], [8])

    def test_other_ways_to_send(self):
        for options in (["-c", "UC"], ["-c", "UD"], ["-e"], ["-I", "64"],
                        ["--use-srq"]):
            with self.subTest(options=options):
                self.check("ib_send_lat", ["-s", "64", *options], [64])


if __name__ == "__main__":
    unittest.main()
