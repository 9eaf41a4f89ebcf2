# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Each function of the C library that may take a path is hooked, or excused.

The functions come from the library's headers and exports. One counts if it
has any string among its parameters, or if no header tells. So a new one fails
until unhooked.txt says why it needs no hook.
"""
import re
import subprocess
import unittest
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from libc import LIBC, PRELOAD, functions_of

# Internal, for other machines or languages, or withdrawn.
NOT_TO_INCLUDE = re.compile(
    r"bits/|gnu/(stubs|lib-names-)|finclude/|regexp\.h|sys/(elf|vm86)\.h")
FILE_AND_TEXT = re.compile(r'^# \d+ "(.*)".*\n((?:[^#\n].*\n|\n)*)', re.M)
CALL = re.compile(r"(\w+)\s*\(((?:[^(){};]|\([^(){};]*\))*)\)")
STRING = re.compile(r"(?<!signed )\bchar\b(?:\s|\*|const|__restrict)*_*(\w*)")


def below_include(path):
    return re.sub(r"^/usr/include/(\w+-linux-\w+/)?", "", path)


def declarations():
    """Gives, for each function, its headers and the names of its strings."""
    headers = [below_include(path) for path in subprocess.check_output(
        ["dpkg", "--listfiles", "libc6-dev"], text=True).split()
        if path.endswith(".h") and not NOT_TO_INCLUDE.search(path)]
    source = subprocess.check_output(
        ["gcc", "-E", "-O2", "-D_GNU_SOURCE", "-D_FORTIFY_SOURCE=2", "-xc",
         "-"], text=True,
        input="".join(f"#include <{header}>\n" for header in headers))
    texts = defaultdict(str)
    for path, text in FILE_AND_TEXT.findall(source):
        texts[below_include(path)] += text
    found = defaultdict(lambda: (set(), set()))
    for header, text in texts.items():
        for name, parameters in CALL.findall(text):
            found[name][0].add(header)
            found[name][1].update(STRING.findall(parameters))
    return dict(found)


def read_excuses():
    """Gives the words of unhooked.txt. Each must stand below a reason."""
    text = Path(__file__).with_name("unhooked.txt").read_text()
    words = []
    for paragraph in text.split("\n\n")[1:]:
        assert paragraph.startswith("# "), f"no reason for {paragraph}"
        words += re.sub(r"(?m)^#.*", "", paragraph).split()
    return set(words)


def stem(name):
    """Without what aliases, large files, checks and old ABIs add."""
    return re.sub(r"^_IO_|^__(?:libc_)?|^_|64|_chk$|_2$", "",
                  re.sub(r"^__([lf]?)x", r"\1", name))


class EntryPoints(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.exported = functions_of(LIBC)
        cls.hooked = set(functions_of(PRELOAD))
        cls.excuses = read_excuses()
        declared = declarations()
        cls.candidates = {}
        for name in cls.exported:
            # No header declares an alias, or what only old programs call.
            declaration = declared.get(name, declared.get(stem(name)))
            if not declaration or declaration[1]:
                cls.candidates[name] = declaration

    def excuses_of(self, name):
        if not self.candidates[name]:
            return {word for word in self.excuses
                    if "*" in word and fnmatchcase(name, word)}
        headers, strings = self.candidates[name]
        parameters = {f"({string})" for string in strings}
        if parameters <= self.excuses:
            return parameters
        return self.excuses & {name, stem(name), *headers}

    def test_the_search_finds_each_kind_of_name(self):
        for name in ("open", "scandirat64", "fts_open", "__readlinkat_chk",
                     "__open_2", "__lxstat64", "inotify_add_watch", "mkdir"):
            self.assertTrue(self.candidates[name], name)
        self.assertIsNone(self.candidates["pivot_root"])

    def test_no_excuse_would_hide_the_loss_of_a_hook(self):
        self.assertEqual(
            [name for name in sorted(self.hooked & set(self.candidates))
             if self.excuses_of(name)], ["__getcwd_chk", "getcwd"])

    def test_each_is_hooked_or_excused(self):
        self.assertEqual(
            [name for name in sorted(self.candidates)
             if name not in self.hooked and not self.excuses_of(name)], [])

    def test_each_excuse_is_needed(self):
        used = set().union(*map(self.excuses_of, self.candidates))
        self.assertEqual(self.excuses - used, set())


if __name__ == "__main__":
    unittest.main()
