# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""scripts/vm: its streams and status, bad input, and guests that fail."""
import os
import random
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from checks import or_all, wait_until
from guest import cache
from guest.host import TOP, Failure

TROUBLE = 125
PATIENCE = 900
# The quickest guest, for tests that do not care about its card.
BARE = ("--driver", "stock", "--no-load")


class Case(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.temporary = self.work / "temporary"
        self.temporary.mkdir()
        self.environment = {**os.environ, "TMPDIR": str(self.temporary)}

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [TOP / "scripts/vm", *arguments], env=self.environment,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, **options)

    def vm(self, *arguments, input=b"", **options):
        with self.start(*arguments, **options) as script:
            output, errors = script.communicate(input, PATIENCE)
        self.assertEqual(self.processes(), [])
        self.assertEqual(list(self.temporary.iterdir()), [])
        return script.returncode, output, errors.decode()

    def processes(self):
        """QEMU, the server and its keeper name the directory."""
        return subprocess.run(["pgrep", "-f", self.temporary],
                              capture_output=True).stdout.split()


class BadInput(Case):
    def assert_refused(self, arguments, cause, **options):
        status, output, errors = self.vm(*arguments, **options)
        self.assertEqual((status, output), (TROUBLE, b""), errors)
        self.assertRegex(errors, r"\Avm: [^\n]+\n\Z")
        self.assertIn(cause, errors)

    def test_command_lines(self):
        for arguments, cause in (
                ([], "no command"),
                (["--"], "no command"),
                (["--fast", "--", "true"], "--fast"),
                (["--kernel"], "expected one argument"),
                (["--kernel", "5.4", "--", "true"], "'6.1', '6.12'"),
                (["--card", "hermon", "--", "true"], "'hermon'"),
                (["--card", ",", "--", "true"], "unknown card ''"),
                (["--card", ",".join(9 * ["arbel"]), "true"], "more than 8"),
                (["--card", "tavor,arbel", "--cards", "3", "true"], "2 cards"),
                (["--driver", "a\nb", "--", "true"], "'mfhca', 'stock'"),
                (["--provider", "", "--", "true"], "'mfhca', 'stock'"),
                (["--cards", "0", "--", "true"], "--cards"),
                (["--ports", "3", "--", "true"], "--ports"),
                (["--timeout", "nan", "--", "true"], "--timeout"),
                (["--socket", self.work, "--", "true"], "is not a socket"),
                (["--socket", "x", "--strict", "--", "true"], "mfhca serve")):
            with self.subTest(arguments=arguments):
                self.assert_refused(arguments, cause)

    def test_empty_build_directory(self):
        self.environment["MFHCA_BUILD"] = str(self.work)
        self.assert_refused(["true"], "has no bin/mfhca")

    def test_directory_that_a_guest_cannot_see(self):
        self.assert_refused(["true"], "its own /proc", cwd="/proc/sys")

    def test_log_that_cannot_be_written(self):
        self.assert_refused(["--log-commands", self.work / "no/log", "true"],
                            "No such file")


class Cache(Case):
    def test_a_failed_fetch_leaves_no_entry(self):
        def fetch(work, root):
            root.mkdir(parents=True)
            (root / "half").touch()
            raise Failure("no network")

        self.enterContext(mock.patch.dict(os.environ,
                                          XDG_CACHE_HOME=str(self.work)))
        self.assertRaises(Failure, cache.entry, "part", fetch)
        entry = cache.entry("part", lambda _, root: root.mkdir(parents=True))
        self.assertEqual(list(entry.iterdir()), [])
        self.assertEqual(cache.entry("part", fetch), entry)


class Guests(Case):
    def test_streams_status_and_files(self):
        data = random.randbytes(300_000)
        here = self.work / "it's here"
        here.mkdir()
        (here / "given").write_text("seen\n")
        status, output, errors = self.vm("--strict", "--", "sh", "-c", """
            cat
            exec >&2
            cat given /sys/class/infiniband/mfhca0/ports/*/state
            echo "$0"
            touch /tmp/made && rm given
            touch /etc/made
            exit 42""", "a 'b' $c", input=data, cwd=here)
        self.assertEqual(status, 42, errors)
        self.assertTrue(output == data, "the bytes differ")
        self.assertRegex(errors, r"seen\n4: ACTIVE\na 'b' \$c\n"
                                 r"touch: .*/etc/made.*Read-only.*\n\Z")
        self.assertTrue((here / "given").exists())

    def test_panic(self):
        status, _, errors = self.vm(*BARE, "--kernel", "6.12", "--", "sh",
                                    "-c", "echo c >/proc/sysrq-trigger")
        self.assertEqual(status, TROUBLE)
        self.assertRegex(errors, "(?s)the guest has stopped.*Kernel panic")

    def test_timeout(self):
        status, _, errors = self.vm(*BARE, "--kernel-argument", "loglevel=7",
                                    "--timeout", "0.5", "--", "sleep", "600")
        self.assertEqual(status, TROUBLE)
        self.assertRegex(errors, "(?s)no result after 0.5 s; the console .*"
                                 "Run /init as init process.*sleep 600")

    def test_signals_leave_nothing_running(self):
        for number, status in ((signal.SIGTERM, 128 + signal.SIGTERM),
                               (signal.SIGKILL, -signal.SIGKILL)):
            with self.subTest(signal=number), self.start(
                    *BARE, "--", "sleep", "600") as script:
                wait_until(lambda: len(self.processes()) == 3, "QEMU to start")
                script.send_signal(number)
                self.assertEqual(script.wait(PATIENCE), status)
                wait_until(lambda: not self.processes(), "the guest to end")


class Hang(Case):
    def test_silent_guest(self):
        with self.start(*BARE, "--", "sh", "-c", "echo; sleep 600") as script:
            script.stdout.readline()
            qemu = subprocess.check_output(
                ["pgrep", "-P", str(script.pid), "-f", "qemu-system"])
            os.kill(int(qemu), signal.SIGSTOP)
            errors = script.communicate(timeout=PATIENCE)[1]
        self.assertEqual(script.returncode, TROUBLE)
        self.assertIn(b"the guest has hung", errors)
        self.assertEqual(self.processes(), [])


def load_tests(loader, tests, pattern):
    cases = [BadInput, Cache, Guests, *or_all([], [Hang])]
    return unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))


if __name__ == "__main__":
    unittest.main()
