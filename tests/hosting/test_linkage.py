# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A verbs program gets the devices, or else one line that says why not."""
import os
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

USER, OTHER = 60001, 60002
# Revision 2 of the attribute: CAP_IPC_LOCK is permitted and effective.
IPC_LOCK = struct.pack("<5I", 0x02000001, 1 << 14, 0, 0, 0)
ARCHIVE = ["-l:libibverbs.a", "-lnl-route-3", "-lnl-3"]

# Looks twice, and prints how many of the fabric's devices there are.
COUNTER = r"""
#include <infiniband/verbs.h>
#include <stdio.h>
int main(void)
{
    struct ibv_device **list = ibv_get_device_list(0);
    int count = 0;

    for (list = ibv_get_device_list(0); list && *list; list++)
        count += !strcmp((*list)->name, "ours");
    printf("%d\n", count);
}
"""
PLAIN = 'int puts(const char *); int main(void) { puts("0"); }'

STARTERS = {
    "execv": "os.execv('./static', ['static'])",
    "fexecve": "os.execve(os.open('static', os.O_RDONLY), ['static'], {})",
    "execveat": "ctypes.CDLL(None).execveat(os.open('.', os.O_RDONLY),"
                "b'static', (ctypes.c_char_p * 2)(b'static'), None, 0)",
    "spawn": "os.waitpid(os.posix_spawn('./static', ['static'], {}), 0)",
    "spawnp": "os.waitpid(os.posix_spawnp('static', ['static'], {}), 0)",
    "vfork": "subprocess.run('static')",
    "system": "os.system('static')",
}


class Linkage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # The build may be where the user cannot go, and /tmp may be nosuid.
        cls.place = Path(cls.enterClassContext(
            tempfile.TemporaryDirectory(dir="/var/tmp")))
        for part in "bin", "lib":
            shutil.copytree(Path(os.environ["MFHCA"]).parent.parent / part,
                            cls.place / part, symlinks=True)
        for name, source, words in (
                ("shared", COUNTER, ["-libverbs"]),
                ("static", COUNTER, ["-static", *ARCHIVE]),
                ("archive", COUNTER, ARCHIVE),
                ("both", COUNTER,
                 [*ARCHIVE, "-Wl,--no-as-needed", "-lrdmacm"]),
                ("plain", PLAIN, []),
                ("plain-static", PLAIN, ["-static"])):
            subprocess.run([os.environ["CC"], "-s", "-o", cls.place / name,
                            "-xc", "-", *words], input=source, text=True,
                           capture_output=True, check=True)
        subprocess.run(["chmod", "-R", "a+rX", cls.place], check=True)
        runtime = cls.place / "runtime"
        runtime.mkdir()
        os.chown(runtime, USER, USER)
        cls.user = dict(
            user=USER, group=USER, extra_groups=[], cwd=cls.place, text=True,
            env={"PATH": f"/usr/bin:/bin:{cls.place}:{cls.place}/bin",
                 "MFHCA_RUNTIME_DIR": runtime})

    def run_as_user(self, *command):
        return subprocess.run(command, capture_output=True, timeout=60,
                              **self.user)

    def run_program(self, *command):
        return self.run_as_user("mfhca", "run", "--name", "ours", *command)

    def assert_told(self, command, cause):
        done = self.run_program(*command)
        self.assertEqual((done.returncode, done.stdout), (0, "0\n"))
        self.assertRegex(done.stderr, rf"\Amfhca: '.*' will find none.*{cause}"
                                      r".*; (link|run) .*\n\Z")

    def assert_silent(self, command, output):
        done = self.run_program(*command)
        self.assertEqual((done.stdout, done.stderr), (output, ""))

    def copy(self, program, mode=0o755, owner=OTHER):
        path = self.place / f"{program}-{mode:o}-{owner}"
        shutil.copy(self.place / program, path)
        os.chown(path, owner, owner)
        path.chmod(mode)
        return path

    def test_the_shared_library_needs_no_word(self):
        self.assert_silent(["shared"], "1\n")

    def test_static(self):
        for before in ([], ["env", "-i", "PATH=."], ["sh", "-c"],
                       ["bash", "-c"], ["mfhca", "run", "--fabric", "inner"]):
            with self.subTest(before):
                self.assert_told([*before, "static"], "is static")

    def test_each_way_to_start_a_program(self):
        for way, code in STARTERS.items():
            with self.subTest(way):
                self.assert_told(["/usr/bin/python3", "-c",
                                  f"import ctypes, os, subprocess; {code}"],
                                 "is static")

    def test_archive(self):
        for program in "archive", "both":
            self.assert_told([program], "libibverbs of its own")

    def test_privileges(self):
        capable = self.copy("shared")
        os.setxattr(capable, "security.capability", IPC_LOCK)
        for path, cause in ((self.copy("shared", 0o4755), "is setuid"),
                            (self.copy("shared", 0o2755), "is setgid"),
                            (capable, "has file capabilities")):
            self.assert_told([path], cause)
            self.assert_told(["sh", "-c", path], cause)

    def test_privileges_that_change_nothing(self):
        self.assert_silent([self.copy("shared", 0o6755, USER)], "1\n")
        self.assert_silent(
            ["setpriv", "--no-new-privs", self.copy("shared", 0o4755)], "1\n")

    def test_programs_that_have_nothing_to_do_with_verbs(self):
        self.assert_silent(["plain-static"], "0\n")
        self.assert_silent([self.copy("plain", 0o4755)], "0\n")
        self.assert_silent(["ls", "/sys/class/infiniband_verbs"],
                           "abi_version\nuverbs0\n")

    def test_a_child_that_is_let_out(self):
        self.assert_silent(["env", "MFHCA_FABRIC_DIR=", "static"], "0\n")

    def test_a_name_stays_on_its_line(self):
        (self.place / "a\nb").symlink_to("static")
        self.assert_told(["./a\nb"], "is static")

    def test_damaged_files_are_left_to_the_kernel(self):
        """None is for this machine, and so none runs."""
        whole = (self.place / "static").read_bytes()[:4096]
        damaged = self.place / "damaged"
        damaged.mkdir()
        damaged.chmod(0o755)
        generator = random.Random(1)
        for number in range(100):
            data = bytearray(whole)
            for _ in range(20):
                data[generator.randrange(24, 400)] = generator.randrange(256)
            data[18:20] = b"\xff\xff"
            path = damaged / str(number)
            path.write_bytes(data[:generator.choice((0, 20, 64, 100, 4096))])
            path.chmod(0o755)
        self.assert_silent(["/usr/bin/python3", "-c", """if True:
            import errno, os
            for name in range(100):
                try:
                    os.execv(f"damaged/{name}", ["damaged"])
                except OSError as error:
                    print(errno.errorcode[error.errno])"""], "ENOEXEC\n" * 100)


if __name__ == "__main__":
    if os.geteuid():
        # The user's subordinate ids stand for the other users.
        os.execvp("unshare", ["unshare", "--map-auto", "--map-root-user",
                              *sys.orig_argv])
    unittest.main()
