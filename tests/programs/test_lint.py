# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The record of clean linter runs saves work, and hides no finding."""
import shutil
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import lint

SETTINGS = """
Checks: -*,clang-analyzer-core.*,{}
WarningsAsErrors: '*'
"""


class Records(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tree = self.work / "a tree"
        self.tree.mkdir()
        self.write(".clang-tidy", SETTINGS.format(""))
        self.write("unit.h", "#define DIVISOR (2 - FLAG)\n")
        self.write("unit.c", '#include <unit.h>\nint main(void)\n'
                             '{ int d = DIVISOR; return 77 / d; }\n')
        self.assertEqual(self.lint(), (True, ["clang-tidy", "sparse"]))

    def write(self, name, text):
        (self.tree / name).write_text(text)

    def lint(self, flag=0):
        """Gives the verdict, and the linters that had to run."""
        lint.digest.cache_clear()
        spy = mock.Mock(wraps=lint.passes)
        with mock.patch.multiple(lint, TOP=self.tree, CLEAN_RUNS=self.work,
                                 passes=spy):
            clean = lint.unit_passes("unit.c",
                                     [f"-I{self.tree}", f"-DFLAG={flag}"])
        return clean, [call.args[0][0] for call in spy.call_args_list]

    def test_a_copy_of_the_tree_is_not_linted_again(self):
        self.tree = shutil.copytree(self.tree, self.work / "copy")
        self.assertEqual(self.lint(), (True, []))

    def test_a_header_counts_and_a_finding_stays(self):
        self.write("unit.h", "#define DIVISOR 0\n")
        for _ in range(2):
            self.assertFalse(self.lint()[0])

    def test_a_flag_counts(self):
        self.assertFalse(self.lint(flag=2)[0])

    def test_the_settings_count(self):
        self.write(".clang-tidy", SETTINGS.format("readability-magic-numbers"))
        self.assertFalse(self.lint()[0])


if __name__ == "__main__":
    unittest.main(buffer=True)
