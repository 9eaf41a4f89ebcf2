# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""mfhca selftest on software cards: sound ones, and ones with a fault."""
import os
import re
import subprocess
import unittest

import selftest_report as report
from command import MFHCA, Case, holding, mfhca

FULL = bool(os.environ.get("MFHCA_TEST_FULL"))


def selftest(options="", *arguments):
    return mfhca("run", *options.split(), MFHCA, "selftest", *arguments)


def ports_of(done):
    return re.findall(r"^(\w+): vendor|^port (\d+): ", done.stdout, re.M)


class Sound(Case):
    def check(self, options, expected):
        done = selftest(options)
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        self.assertEqual(report.passed(done.stdout) - report.NEWER_OPCODES,
                         expected)
        return done.stdout

    def test_connectx(self):
        text = self.check("", report.OF_CHIP["connectx"])
        self.assertRegex(text, r"\Amfhca \d.*, Linux .*, libibverbs\.so\.1\.")
        self.assertRegex(text, r"\nmfhca0: vendor 0x2c9, part 0x1003, .*"
                               r"provider libmfhca-rdmav")
        self.assertIn("\nport 1: InfiniBand, MTU 4096, LID 1\n", text)
        self.assertRegex(text, rf"\n{len(report.passed(text))} passed, 0 fail")
        self.assertIn("XRC atomic_write", report.passed(text))
        self.assertLess(text.count("\n"), 20)

    def test_arbel(self):
        text = self.check("--card arbel", report.OF_CHIP["arbel"])
        self.assertIn("  XRC not offered\n", text)
        self.assertRegex(text, "  UC  not offered: bind_mw1 bind_mw2\n")

    def test_tavor(self):
        self.check("--card tavor", report.OF_CHIP["tavor"])

    def test_ethernet(self):
        self.assertRegex(
            self.check("--link ethernet", report.OF_CHIP["connectx"]),
            r"port 1: Ethernet, MTU \d+, GID \d+ \(RoCE v2")

    def test_a_card_that_takes_its_time(self):
        self.check("--card tavor --late-dma --private-memory",
                   report.OF_CHIP["tavor"])

    def test_it_leaves_nothing_behind(self):
        self.check("--leaks", report.OF_CHIP["connectx"])

    def test_the_command_itself_needs_no_libibverbs(self):
        self.assertNotIn(b"libibverbs",
                         subprocess.check_output(["ldd", MFHCA]))


class Faulty(Case):
    def failures(self, rule, options="--card arbel"):
        done = selftest(f"{options} --quiet --fault {rule}")
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        failed = report.failed(done.stdout)
        self.assertRegex(done.stdout, rf" passed, {len(failed)} failed\n\Z")
        self.assertFalse(report.passed(done.stdout) & set(failed))
        return failed

    def test_a_request_that_fails(self):
        failed = self.failures("op=read,nth=2,status=rem_access_err", "")
        self.assertEqual(set(failed), {"RC read", "XRC read"})
        self.assertRegex(failed["RC read"],
                         r"send completion with 'remote access error', "
                         r"vendor error \w+ \(length 4096\)")

    def test_data_that_is_lost_without_a_word(self):
        """Only the lists have so many WRITEs, and RC sends its own again."""
        failed = self.failures("op=write,nth=100,drop")
        self.assertEqual(set(failed), {"UC lists"})
        self.assertRegex(failed["UC lists"],
                         "wrong data in 107 bytes; the responder has 0x")

    def test_a_verb_that_fails(self):
        self.assertEqual(
            self.failures("verb=ibv_create_srq,errno=ENOMEM"),
            dict.fromkeys(["RC srq", "UD srq"],
                          "ibv_create_srq: Cannot allocate memory"))

    def test_an_object_that_cannot_be_destroyed(self):
        self.assertEqual(self.failures("verb=ibv_dealloc_pd,nth=1,errno=EIO"),
                         {"RC send": "ibv_dealloc_pd: Input/output error"})

    def test_what_is_advertised_must_work(self):
        self.assertIn("UC bind_mw1",
                      self.failures("verb=ibv_alloc_mw,errno=EOPNOTSUPP", ""))

    def test_a_device_that_cannot_be_opened(self):
        done = selftest("--quiet --fault verb=ibv_open_device,errno=EACCES")
        self.assertEqual(done.returncode, 1)
        self.assertIn("mfhca0: FAILED: ibv_open_device: Permission denied",
                      done.stdout)

    def test_a_port_that_cannot_be_queried(self):
        for verb in "ibv_query_port", "ibv_query_pkey":
            done = selftest("--card tavor --ports 2 --quiet "
                            f"--fault verb={verb},nth=1,errno=EIO")
            self.assertEqual(done.returncode, 1)
            self.assertIn(f"port 1: FAILED: {verb}: Input/output error",
                          done.stdout)
            self.assertRegex(done.stdout, r"\n[1-9]\d* passed, 1 failed\n\Z")

    if FULL:
        def test_a_completion_that_never_comes(self):
            self.assertEqual(
                self.failures("op=send,nth=300,drop"),
                {"UD lists": "no receive completion in 10 s"})


class Choices(Case):
    def test_every_port_by_default(self):
        done = selftest("--card tavor,arbel --ports 2")
        self.assertEqual(done.returncode, 0)
        self.assertEqual(["".join(each) for each in ports_of(done)],
                         ["mfhca0", "1", "2", "mfhca1", "1", "2"])

    def test_one_port(self):
        options = "--card tavor --cards 2 --ports 2"
        with holding(*options.split()):
            for words in (["mfhca1:2"], [" MFHCA1/2 "], ["mfhca1", "2"],
                          ["mfhca1", "port", "2"]):
                done = selftest("", *words)
                self.assertEqual(done.returncode, 0, done.stderr)
                self.assertEqual(ports_of(done), [("mfhca1", ""), ("", "2")])

    def test_a_gid(self):
        for options, index, kind in (
                ("--fabric a --card tavor", "0", "InfiniBand"),
                ("--fabric b --link ethernet", "0", "RoCE v1")):
            done = selftest(options, "--gid-index", index)
            self.assertEqual(done.returncode, 0, done.stdout)
            self.assertIn(f", GID {index} ({kind})\n", done.stdout)

    def assert_untested(self, done, reason):
        self.assertEqual(done.returncode, 1)
        self.assertIn(f": not tested: {reason}", done.stdout)
        self.assertRegex(done.stdout, r"\nNothing could be tested\n\Z")

    def test_a_gid_that_is_missing(self):
        self.assert_untested(selftest("--link ethernet", "--gid-index=100"),
                             "it has no GID at that index")

    def test_a_port_that_is_missing(self):
        self.assert_untested(selftest("", "mfhca0:2"), "the device has only 1")

    def test_a_port_that_is_down(self):
        with holding("--card", "tavor", "--ports", "2"):
            mfhca("link", "down", check=True)
            self.assert_untested(selftest("", "mfhca0:1"), "it is down")
            done = selftest()
            self.assertEqual(done.returncode, 0)
            self.assertRegex(done.stdout,
                             "port 1: not tested: it is down.*\nport 2: Inf")

    def test_a_port_that_no_manager_has_set_up(self):
        with holding():
            mfhca("run", "ibportstate", "-D", "0", "1", "down", check=True)
            self.assert_untested(selftest(), "it is not active; it needs a "
                                 "subnet manager")

    def test_bad_input(self):
        for words, cause in ((["mfhca0:0"], "from 1 to 255, not '0'"),
                             (["mfhca0", "x"], "not 'x'"),
                             ([":1"], "needs a device's name"),
                             ([""], "needs a device's name"),
                             (["--gid-index=256"], "from 0 to 255"),
                             (["--gid-index=-1"], "not '-1'")):
            self.assert_refused(["selftest", *words], cause)
        self.assert_refused(["run", "--cards=2", MFHCA, "selftest", "mlx5_0"],
                            "no such device; the choices are mfhca")

    def test_no_device(self):
        with holding():
            mfhca("card", "remove", check=True)
            self.assert_refused(["run", MFHCA, "selftest"], "finds no device")


if __name__ == "__main__":
    unittest.main()
