# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The one provider file under several releases of rdma-core.

Run it inside a fabric. Only with MFHCA_TEST_FULL=1 does it fetch other
releases than the installed one.
"""
import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import run_pair
from releases import Release, conda_forge, debian_13

BUILT = Path(os.environ["MFHCA_BUILD"]) / "tests/verbs"
FULL = os.environ.get("MFHCA_TEST_FULL") == "1"

# Built with the installed headers. Between them they call every verb.
SUITES = ("verbs_arguments", "verbs_cq", "verbs_datagram", "verbs_extended",
          "verbs_srq", "connectx_completions", "connectx_reregistration",
          "connectx_windows", "connectx_xrc", "connectx_atomic_write",
          "connectx_srq_resize", "flush/flush")

# Built with the release's own headers.
PINGPONGS = (["ibv_rc_pingpong", "-c"], ["ibv_rc_pingpong", "-N"],
             ["ibv_rc_pingpong", "-t"], ["ibv_uc_pingpong", "-e"],
             ["ibv_ud_pingpong"], ["ibv_srq_pingpong"])


class Releases(unittest.TestCase):
    def run_program(self, command):
        done = subprocess.run(command, text=True, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def check_loaded(self, release, program, number):
        listing = self.run_program([*release.prefix, "--list",
                                    release.programs / program])
        library = re.search(r"libibverbs\S* => (\S+)", listing)[1]
        self.assertRegex(os.path.realpath(library), rf"\.{number}\.\d+$")

    def check_programs(self, release):
        info = self.run_program(release.command("ibv_devinfo", "-v"))
        self.assertEqual(info.count("PORT_ACTIVE (4)"), 4, info)
        for words in PINGPONGS:
            with self.subTest(program=words):
                command = release.command(*words, "-n", "100")
                output = run_pair(command, command)
                self.assertEqual(output.count("100 iters in"), 2, output)
                self.assertNotIn("invalid data", output)

    def check_release(self, release, number):
        self.check_loaded(release, "ibv_devinfo", number)
        self.check_loaded(release, BUILT / SUITES[0], number)
        self.check_programs(release)
        for suite in SUITES:
            with self.subTest(suite=suite):
                self.run_program(release.command(BUILT / suite))

    def test_installed(self):
        self.check_programs(Release(Path("/usr/bin"), []))

    if FULL:
        def test_56_of_debian_13(self):
            self.check_release(debian_13(), 56)

        def test_65_of_conda_forge(self):
            self.check_release(conda_forge(), 65)


if __name__ == "__main__":
    unittest.main()
