# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A hook passes each call on to the version that its caller was built for.

Run it inside a fabric. Only with MFHCA_TEST_FULL=1 does it fetch an old glibc.
"""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from guest import cache
from guest.host import output_of
from libc import BUILD, LIBC, PRELOAD, functions_of

HERE = BUILD / "tests/paths"
FULL = os.environ.get("MFHCA_TEST_FULL") == "1"
OURS, THEIRS = functions_of(PRELOAD), functions_of(LIBC)
# Many functions have a second version only because they moved to this library.
CHANGED = sorted(name for name in OURS
                 if len(set(THEIRS.get(name, {}).values())) > 1)
SYMBOLS = [f"{name}@{version}" for name in CHANGED for version in THEIRS[name]]


def glibc_2_34():
    """That of RHEL 9. Returns the command that runs a program with it."""
    def fetch(work, root):
        output_of("micromamba", "create", "--yes", "--always-copy",
                  "--root-prefix", work / "mamba", "--prefix", root,
                  "--channel", "conda-forge", "sysroot_linux-64=2.34")

    lib = (cache.entry("glibc-2.34", fetch)
           / "x86_64-conda-linux-gnu/sysroot/lib64")
    return [lib / "ld-linux-x86-64.so.2", "--library-path",
            f"{lib}:{Path(LIBC).parent}"]


class Versions(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.work / "script").touch(0o700)
        (self.work / "dangling").symlink_to("nowhere")

    def behaviour(self, *preloads, loader=(), **variables):
        lines = subprocess.check_output(
            [*loader, HERE / "paths_versions", self.work, *SYMBOLS],
            text=True, env={**os.environ, **variables,
                            "MFHCA_FABRIC_DIR": os.environ["MFHCA_FABRIC_DIR"]
                            if preloads else "",
                            "LD_PRELOAD": ":".join(map(str, preloads))})
        return dict(line.split(" ", 1) for line in lines.splitlines())

    def test_each_version_has_a_hook(self):
        self.assertIn("glob", CHANGED)
        for name in CHANGED:
            self.assertEqual(set(OURS[name]), set(THEIRS[name]), name)

    def test_each_version_behaves_as_it_does_alone(self):
        alone = self.behaviour()
        for name in CHANGED:
            results = {alone[f"{name}@{version}"] for version in THEIRS[name]}
            self.assertGreater(len(results), 1, f"{name} shows no difference")
        self.assertEqual(self.behaviour(PRELOAD), alone)

    def test_where_dlsym_gives_the_oldest_version(self):
        [oldest] = THEIRS["open"]
        self.assertEqual(
            self.behaviour(PRELOAD, HERE / "libpaths_old_dlsym.so",
                           OLDEST_VERSION=oldest), self.behaviour())

    def test_a_later_librarys_hook_is_not_passed_over(self):
        script = """if True:
            from ctypes import CDLL, c_char_p
            realpath = CDLL(None).realpath
            realpath.restype = c_char_p
            print(realpath(b"/", None).decode())"""
        self.assertEqual(output_of(
            "env", f"LD_PRELOAD={PRELOAD}:{HERE}/libpaths_later_hook.so",
            "/usr/bin/python3", "-Ic", script).strip(), "/hooked")

    if FULL:
        def test_under_glibc_2_34(self):
            loader = glibc_2_34()
            alone = self.behaviour(loader=loader)
            self.assertEqual(alone["glibc"], "2.34")
            self.assertEqual(self.behaviour(PRELOAD, loader=loader), alone)
            for program in "calls", "listings", "walkers":
                output_of(*loader, HERE / f"paths_{program}")
            self.assertIn("PORT_ACTIVE",
                          output_of(*loader, "/usr/bin/ibv_devinfo"))


if __name__ == "__main__":
    unittest.main()
