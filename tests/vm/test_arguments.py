# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""scripts/vm takes its options as people type them. No guest is booted."""
import sys
import unittest
from unittest import mock

import vm
from guest.host import Failure


def parse(*words):
    with mock.patch.object(sys, "argv", ["vm", *words]):
        return vm.parse()


def plugs(*words):
    """Those that the guest would get."""
    with mock.patch.multiple(vm, Guest=mock.DEFAULT, kvm=mock.DEFAULT,
                             run_command=mock.DEFAULT) as mocks:
        vm.run(parse(*words, "true"))
    return mocks["Guest"].call_args.args[0]


class Spelling(unittest.TestCase):
    def test_names(self):
        options = parse("--Driver", " Linux", "--PROVIDER=LibMfhca",
                        "--no_load", "--kernel", "v6.12", "ls", "--No_load")
        self.assertEqual(
            (options.driver, options.provider, options.no_load, options.kernel,
             options.command),
            ("stock", "mfhca", True, "6.12", ["ls", "--No_load"]))

    def test_times(self):
        for text, seconds in (("90", 90), ("1e2", 100), (" 2 Min ", 120),
                              ("500ms", 0.5), ("1.5h", 5400), ("3 s", 3)):
            self.assertEqual(parse("--timeout", text, "true").timeout, seconds)
        for text in "", "s", "0s", "5 days", "inf":
            self.assertRaisesRegex(Failure, "--timeout", parse, "--timeout",
                                   text, "true")

    def test_chips(self):
        """Only a Tavor's writes may not be posted."""
        for words, posted in (
                (["--card", "ConnectX-3, MT23108,"], [True, False]),
                (["--card", "Tavor", "--cards", "3"], [False] * 3)):
            self.assertEqual([plug.posts_writes for plug in plugs(*words)],
                             posted)
        self.assertRaisesRegex(Failure, "could be arbel or tavor", plugs,
                               "--card", "mthca")


if __name__ == "__main__":
    unittest.main()
