# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The options for logs and faults, and `fault`, `link`, `card`."""
import os
import re
import select
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MFHCA, WRITER = sys.argv.pop(1), sys.argv.pop(1)
FAIL_THIRD = "op=write,nth=3,status=rem_access_err"
HARMLESS = "delay=1us"
TROUBLE = 125


def mfhca(*arguments):
    return subprocess.run([MFHCA, *arguments], capture_output=True, text=True,
                          timeout=60)


def run(*arguments):
    return mfhca("run", "--cards", "2", *arguments)


class Case(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)
        os.environ["MFHCA_RUNTIME_DIR"] = directory.name

    def start(self, *arguments):
        """Returns once the command has printed its first line."""
        process = subprocess.Popen([MFHCA, *arguments], text=True,
                                   stdout=subprocess.PIPE)
        self.addCleanup(process.communicate)
        self.addCleanup(process.terminate)
        self.assertTrue(process.stdout.readline())
        return process

    def hold_fabric(self, *options):
        return self.start("run", "--cards", "2", *options, "sh", "-c",
                          "echo; exec sleep 100")

    def refused(self, result, words):
        self.assertEqual((result.returncode, result.stdout), (TROUBLE, ""))
        self.assertIn(words, result.stderr)


class Log(Case):
    def test_a_rule_says_when_it_fires(self):
        result = run("--fault", FAIL_THIRD.upper(), WRITER, "5")
        self.assertEqual(result.stdout, "remote access error\n")
        self.assertRegex(result.stderr, r"^mfhca: card 0: QP 0x\w+: fault 1 "
                         rf"\({FAIL_THIRD}\) fires on request 3 "
                         r"\(wr_id \w+\), a WRITE\n")

    def test_quiet(self):
        result = run("--quiet", "--fault", FAIL_THIRD, WRITER, "5")
        self.assertEqual((result.returncode, result.stderr), (1, ""))

    def test_standard_error_is_limited_and_a_file_is_not(self):
        lines = run("--fault", HARMLESS, WRITER, "200").stderr
        self.assertTrue(30 <= lines.count("fires") < 100, lines)
        self.assertEqual(lines.count("--log FILE keeps them all"), 1)
        log = self.directory / "log"
        result = run("--log", log, "--fault", HARMLESS, WRITER, "200")
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        self.assertEqual(len(re.findall(r"^mfhca: pid \d+: .* fires ",
                                        log.read_text(), re.M)), 200)

    def test_lines_go_to_the_process_that_they_are_about(self):
        own = self.directory / "own"
        result = run("--fault", FAIL_THIRD, "sh", "-c",
                     f"env -i '{WRITER}' 3 2>'{own}'")
        self.assertEqual(result.stderr, "")
        self.assertIn("fires on request 3", own.read_text())

    def test_a_standard_error_that_nobody_reads_stops_nothing(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        result = subprocess.run([MFHCA, "run", "--trace", WRITER, "500"],
                                stdout=subprocess.PIPE, stderr=writer,
                                timeout=60)
        self.assertEqual(result.stdout, b"0\n")
        self.assertEqual(select.select([], [writer], [], 0)[1], [])
        self.assertTrue(os.get_blocking(writer))

    def test_a_command_that_a_rule_fails_is_traced(self):
        self.assertRegex(run("--trace", "--fault", "cmd=sw2hw_cq,status=busy",
                             WRITER, "1").stderr,
                         r"command SW2HW_CQ 0x\w+: busy\n")

    def test_a_card_that_dies_says_why(self):
        self.assertRegex(
            run("--fault", "cmd=hw2sw_cq,status=busy", WRITER, "1").stderr,
            r"mfhca0 has failed, and stays dead until its fabric ends\n"
            r"(.*\n)*mfhca: device failed: .*0x17")

    def test_a_verb_fails_in_a_stock_program(self):
        result = run("--fault", "verb=ibv_reg_mr,nth=1,errno=ENOMEM",
                     "ibv_rc_pingpong")
        self.assertEqual(result.stderr,
                         "mfhca: fault 1 (verb=ibv_reg_mr,nth=1,errno=ENOMEM) "
                         "fires\nCouldn't register MR\n")

    def test_rules_that_never_fired_are_reported(self):
        rules = ("--fault", FAIL_THIRD, "--fault", "reject", "--fault",
                 "op=write,nth=1,delay=1us")
        result = run(*rules, WRITER, "2")
        self.assertEqual(result.returncode, 0)
        self.assertEqual(result.stderr.splitlines()[1:], [
            f"mfhca: fault 1 ({FAIL_THIRD}) never fired: it had 2 matches in "
            "all",
            "mfhca: fault 2 (op=connect|accept,reject) never fired: nothing "
            "matched it"])
        self.assertEqual(run("--quiet", *rules, "true").stderr, "")
        self.assertEqual(
            run("--log", "/dev/stdout", *rules, "true").stdout.count("never"),
            3)

    def test_a_run_ends_with_its_last_process(self):
        self.assertNotIn("never", run("--fault", FAIL_THIRD, "sh", "-c",
                                      f"'{WRITER}' 3 &").stderr)

    def test_trace(self):
        trace = run("--trace", WRITER, "2").stderr
        for line in (r"command SW2HW_MPT 0x\w+: ok: key 0x\w+, PD \d+, 65536 "
                     r"bytes at 0x\w+, local_read local_write remote_read",
                     r"command RTR2RTS_QP 0x\w+: ok: RC QP in RTS, .* LID 1,",
                     r"request 2 \(wr_id \w+\): WRITE of 1 bytes "
                     r"to QP 0x\w+ at LID 1, PSN "
                     r"\w+, address 0x\w+, rkey 0x\w+, signaled",
                     r"CQ 0x\w+: request 2 \(wr_id \w+\) of "
                     r"QP 0x\w+ completes: success",
                     r"command HW2SW_CQ"):
            self.assertRegex(trace, line)

    def test_late_dma_shows_a_buffer_that_is_reused_early(self):
        self.assertEqual(run(WRITER, "20").stdout, "0\n")
        # The timer wins if the program is descheduled after a post.
        self.assertGreater(int(run("--late-dma", WRITER, "20").stdout), 0)

    def test_bad_options_stop_the_program_from_starting(self):
        for options, words in (
                (["--fault", "op=post,drop"], "'post': the choices are send,"),
                (["--fault", "drop"] * 17, "at most 16"),
                (["--log", "/"], "cannot write /"),
                (["--quiet", "--verbose"], "contradict")):
            self.refused(run(*options, "echo"), words)


class Control(Case):
    def test_the_options_of_a_run_do_not_touch_another(self):
        self.hold_fabric("--fault", FAIL_THIRD, "--late-dma", "--trace")
        result = run(WRITER, "5")
        self.assertEqual((result.stdout, result.stderr), ("0\n", ""))
        self.assertRegex(mfhca("fault", "list").stdout,
                         rf"\n1 +0 +one run +{FAIL_THIRD}\n")

    def test_rules_are_added_counted_and_cleared(self):
        self.hold_fabric()
        self.assertEqual(mfhca("fault", "add", FAIL_THIRD).stdout, "1\n")
        self.assertEqual(run(WRITER, "5").returncode, 1)
        self.assertRegex(mfhca("fault", "list").stdout, r"\n1 +1 +all ")
        self.assertEqual(mfhca("fault", "clear", "1").returncode, 0)
        self.assertEqual(run(WRITER, "5").returncode, 0)
        self.refused(mfhca("fault", "clear", "1"), "no fault rule 1")

    def test_a_fabric_that_lingers_forgets_its_faults(self):
        run("sh", "-c", f"'{MFHCA}' fault add {FAIL_THIRD} && "
            f"'{MFHCA}' link down && '{MFHCA}' card remove").check_returncode()
        self.assertEqual(run(WRITER, "5").stdout, "0\n")

    def test_a_server_takes_the_same_commands(self):
        place = str(self.directory / "server")
        self.start("serve", "--ports", "2", "--fault", "drop", place)
        for _ in range(15):
            mfhca("fault", "add", HARMLESS, "--server", place)
        self.refused(mfhca("fault", "--server", place, "add", "drop"),
                     "16 fault rules already")
        self.assertRegex(mfhca("fault", "--server", place, "list").stdout,
                         r"\n1 +0 +all +drop\n(.*\n){15}$")
        self.refused(mfhca("fault", "--server", place, "add", "reject"),
                     "need 'mfhca run'")
        mfhca("link", "--server", place, "down", "0:2").check_returncode()
        self.refused(mfhca("link", "--server", place, "down", "0:3"),
                     "no card 0 with a port 3")

    def test_a_card_is_removed_and_added(self):
        def tree():
            return sorted(str(path) for top in ("sys", "dev") for path in
                          self.directory.glob(f"*/default/{top}/**/*"))

        self.hold_fabric()
        before = tree()
        self.refused(mfhca("card", "add"), "card 0 has not been removed")
        mfhca("card", "Remove", "MFHCA1").check_returncode()
        self.assertEqual([path for path in tree() if re.search(
            r"mfhca1|(uverbs|umad|issm)1|:02\.0|:193", path)], [])
        self.assertEqual(re.findall(r"mfhca\d", run("ibv_devices").stdout),
                         ["mfhca0"])
        self.assertEqual(re.findall(r"mfhca\d", run("rdma", "dev").stdout),
                         ["mfhca0"])
        self.assertIn("Card 1: connectx, removed\n", mfhca("show").stdout)
        self.refused(mfhca("card", "rm", "1"), "removed already")
        self.refused(mfhca("card", "rm", "2"), "there is no card 2")
        self.refused(mfhca("card", "rm", "eth0"), "known as 'eth0'")
        mfhca("card", "1", "add").check_returncode()
        self.assertEqual(tree(), before)
        self.assertIn("mfhca1/1 state ACTIVE",
                      re.sub(r" subnet.* state", " state",
                             run("rdma", "link").stdout))
        self.assertEqual(
            run("cat", "/sys/class/infiniband/mfhca1/ports/1/counters/"
                "link_downed").stdout, "1\n")

    def test_a_card_that_has_failed_cannot_come_back(self):
        self.hold_fabric()
        run("--fault", "cmd=hw2sw_cq,status=busy", WRITER, "1")
        mfhca("card", "remove").check_returncode()
        self.refused(mfhca("card", "add"), "stays dead")

    def test_a_second_port_must_be_asked_for(self):
        self.hold_fabric()
        self.refused(mfhca("link", "down", "0:2"), "--ports 2")

    def test_bad_commands(self):
        for arguments, words in (
                (["fault", "list"], "fabric 'default' is not running"),
                (["fault", "--server", "/", "list"], "no server answers in /"),
                (["fault"], "'add RULE', 'list' or 'clear [ID]'"),
                (["fault", "add", "nth=1"], "no effect"),
                (["fault", "clear", "x"], "not 'x'"),
                (["fault", "list", "--all"], "unknown option '--all'"),
                (["card", "0"], "'remove' or 'add'"),
                (["serve", "--fault", "reject", "/"], "need 'mfhca run'"),
                (["link", "sideways"], "'down' or 'up'"),
                (["link", "down", "0:"], "CARD[:PORT]")):
            self.refused(mfhca(*arguments), words)


if __name__ == "__main__":
    unittest.main()
