# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The daemon's birth and death, and what it keeps of those who use it."""
import os
import unittest
from pathlib import Path

from test_command import Case, devices, mfhca

PROGRAMS = Path(os.environ["PROGRAMS"])


class Death(Case):
    def test_programs_get_errors_and_the_next_run_starts_clean(self):
        for chip in "connectx", "arbel", "tavor":
            done = mfhca("run", "--card", chip, PROGRAMS / "kills_orphans")
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.assertIn("mfhca: the fabric's daemon has ended", done.stderr)
        self.assertEqual(devices(), ["mfhca0"])


if __name__ == "__main__":
    unittest.main()
