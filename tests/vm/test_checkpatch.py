# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Linux's checkpatch, on the module and on the headers that it shares."""
import subprocess
import tempfile
import unittest
from pathlib import Path

from guest import cache, module
from guest.archive import Archive
from guest.host import TOP, output_of

PACKAGE = "linux-source-6.12"
FILES = ("checkpatch.pl", "spelling.txt", "const_structs.checkpatch")


def fetch(work, root):
    archive = Archive(work, *cache.DEBIAN_12)
    archive.download(PACKAGE)
    archive.unpack(work / "package")
    root.mkdir()
    output_of("tar", "--extract", "--strip-components=2", "--directory", root,
              "--file", work / f"package/usr/src/{PACKAGE}.tar.xz",
              *(f"{PACKAGE}/scripts/{name}" for name in FILES))


def errors(*paths):
    done = subprocess.run(
        ["perl", cache.entry("checkpatch-6.12", fetch) / FILES[0], "--no-tree",
         "--terse", "--file", *paths],
        cwd=TOP, capture_output=True, text=True)
    assert not done.stderr, done.stderr
    return [line for line in done.stdout.splitlines() if ": ERROR: " in line]


class Checkpatch(unittest.TestCase):
    def test_finds_no_error(self):
        self.assertEqual(
            errors(*sorted(path for path in module.files_under(TOP)
                           if path.suffix in (".c", ".h"))), [])

    def test_would_find_one(self):
        with tempfile.TemporaryDirectory() as directory:
            source = Path(directory, "bad.c")
            source.write_text("static int count=1;\n")
            self.assertEqual(len(errors(source)), 1)


if __name__ == "__main__":
    unittest.main()
