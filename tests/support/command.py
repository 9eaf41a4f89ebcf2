# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Running the command that $MFHCA names, in a runtime directory of its own."""
import contextlib
import os
import re
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import PATIENCE

MFHCA = os.environ["MFHCA"]
TROUBLE = 125


def mfhca(*arguments, command=MFHCA, **options):
    return subprocess.run([command, *arguments], text=True, timeout=PATIENCE,
                          capture_output=True, **options)


def devices(*options, command=MFHCA):
    done = mfhca("run", *options, "ibv_devinfo", "-l", command=command)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return sorted(re.findall(r"^\t(\S+)", done.stdout, re.MULTILINE))


@contextlib.contextmanager
def holding(*options):
    """Keeps a fabric in use."""
    with subprocess.Popen([MFHCA, "run", *options, "sh", "-c", "echo; cat"],
                          stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        yield


def await_exit(pidfd):
    ended = select.select([pidfd], [], [], PATIENCE)[0]
    os.close(pidfd)
    assert ended, "the daemon is still there"


class Case(unittest.TestCase):
    def setUp(self):
        self.runtime = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.runtime, ignore_errors=True)
        os.environ["MFHCA_RUNTIME_DIR"] = str(self.runtime)

    def assert_refused(self, arguments, cause, status=TROUBLE, **options):
        done = mfhca(*arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertRegex(done.stderr, r"\Amfhca: [^\n]+\n\Z")
        self.assertIn(cause, done.stderr)
