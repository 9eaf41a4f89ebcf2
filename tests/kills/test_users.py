# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Two users who share the place of their runtime directories, as in /tmp."""
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from command import MFHCA, TROUBLE
from harness import PATIENCE

OWNER, OTHER = 60001, 60002
OPEN_DEVICE = "exec 5<>/dev/infiniband/uverbs0"

# Prints the length of the first request that comes, and its descriptors.
LISTENER = """
import os, socket, sys
os.umask(0)
os.makedirs(sys.argv[1])
listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
listener.bind(sys.argv[1] + "/socket")
listener.listen()
print(flush=True)
data, descriptors, _, _ = socket.recv_fds(listener.accept()[0], 4096, 2)
print(len(data), len(descriptors))
"""

# Prints the errno of the answer to a request, and its descriptors.
CALLER = """
import socket, struct, sys
daemon = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
daemon.connect(sys.argv[1])
data, descriptors, _, _ = socket.recv_fds(daemon, 4096, 2)
print(struct.unpack_from("i", data, 12)[0], len(descriptors), daemon.recv(1))
"""


class Users(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # The build may be where these users cannot go.
        copy = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for part in "bin", "lib":
            shutil.copytree(Path(MFHCA).parent.parent / part, copy / part)
        subprocess.run(["chmod", "-R", "a+rX", copy], check=True)
        cls.mfhca = copy / "bin/mfhca"
        [cls.preload] = copy.glob("**/libmfhca-preload.so")

    def setUp(self):
        self.place = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.place, ignore_errors=True)
        self.place.chmod(0o1777)
        self.runtime = self.place / f"mfhca-{OWNER}"
        self.fabric = self.runtime / "default"

    def start(self, user, *command):
        process = self.enterContext(subprocess.Popen(
            command, user=user, group=user, extra_groups=[], umask=0, cwd="/",
            env={"PATH": "/usr/bin:/bin", "MFHCA_RUNTIME_DIR": self.place},
            text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT))
        self.addCleanup(process.kill)
        return process

    def expect(self, user, command, status, text):
        process = self.start(user, *command)
        output = process.communicate(timeout=PATIENCE)[0]
        self.assertIn(text, output)
        self.assertEqual(process.returncode, status, output)

    def hold(self, script="cat"):
        holder = self.start(OWNER, self.mfhca, "run", "--name", "owned", "sh",
                            "-ec", f"echo; {script}")
        self.assertEqual(holder.stdout.readline(), "\n")
        return holder

    def as_root(self, *command):
        process = self.start(0, self.mfhca, "run", *command)
        output = process.communicate(timeout=PATIENCE)[0]
        self.assertEqual(process.returncode, 0, output)
        return output

    def joining(self):
        return ["env", f"LD_PRELOAD={self.preload}",
                f"MFHCA_FABRIC_DIR={self.fabric}", "sh", "-ec", OPEN_DEVICE]

    def test_the_same_name_is_another_fabric(self):
        self.hold()
        self.expect(OTHER, [self.mfhca, "run", "ibv_devices"], 0, "mfhca0")
        self.expect(OWNER, [self.mfhca, "run", "ibv_devices"], 0, "owned")

    def test_its_files_are_out_of_reach(self):
        self.hold()
        self.expect(OWNER, self.joining(), 0, "")
        self.expect(OTHER, self.joining(), 2, "may not enter the fabric")
        self.expect(OTHER, ["env", f"MFHCA_FABRIC_DIR={self.fabric}",
                            self.mfhca, "show"], TROUBLE, "Permission denied")
        self.expect(OTHER, ["ls", self.runtime], 2, "Permission denied")
        self.expect(OTHER, ["mkdir", self.runtime / "next"], 1,
                    "Permission denied")

    def test_the_daemon_refuses_whom_the_files_let_through(self):
        self.hold()
        subprocess.run(["chmod", "-R", "a+rwX", self.runtime], check=True)
        self.expect(OTHER, self.joining(), 2, "belongs to another user")
        self.expect(OTHER, ["python3", "-c", CALLER, self.fabric / "socket"],
                    0, "1 0 b''")

    def test_a_program_may_change_user_once_it_has_a_device(self):
        self.as_root(Path(os.environ["PROGRAMS"]) / "kills_identity")

    def test_one_that_changes_first_is_told_what_to_do(self):
        output = self.as_root(
            "setpriv", f"--reuid={OTHER}", "sh", "-c", "ibv_devinfo; true")
        [line] = [line for line in output.splitlines() if "mfhca:" in line]
        self.assertRegex(
            line, f"ibv_devinfo has no devices, as user {OTHER} may not .*; "
            "open a device before changing user, or start mfhca run as")

    def test_nothing_that_was_there_first_is_used(self):
        private = self.place / "private"
        self.expect(OWNER, ["mkdir", "-m", "700", private], 0, "")
        for planting, cause in (
                (["mkdir", "-m", "777"], "it belongs to another user"),
                (["mkdir", "-m", "700"], "it belongs to another user"),
                (["touch"], "it is not a directory"),
                (["ln", "-s", private], "it is not a directory"),
                (["ln", "-s", private / "new"], "it is not a directory")):
            self.expect(OTHER, [*planting, self.runtime], 0, "")
            for command in ["run", "true"], ["daemon"], ["show"]:
                self.expect(OWNER, [self.mfhca, *command], TROUBLE, cause)
            self.assertEqual(list(self.place.glob("*/*")), [])
            self.expect(OTHER, ["rm", "-d", self.runtime], 0, "")

    def test_a_program_tells_nothing_to_anothers_socket(self):
        # Without the sticky bit, the directory can be swapped after its check.
        self.place.chmod(0o777)
        program = self.hold(f"read _; {OPEN_DEVICE}")
        moved = self.place / "moved"
        self.expect(OTHER, ["mv", self.runtime, moved], 0, "")
        listener = self.start(OTHER, "python3", "-c", LISTENER, self.fabric)
        listener.stdout.readline()
        subprocess.run(["cp", "-a", moved / "default/dev", self.fabric],
                       check=True)
        output = program.communicate("\n", timeout=PATIENCE)[0]
        self.assertEqual(listener.stdout.readline(), "0 0\n")
        self.assertIn("belongs to another user", output)

    def test_a_link_in_place_of_a_fabric_is_not_followed(self):
        kept = self.place / "kept"
        self.expect(OWNER, ["sh", "-ec", f"""mkdir -m 700 {self.runtime} {kept}
            touch {kept}/file; ln -s {kept} {self.fabric}"""], 0, "")
        self.expect(OWNER, [self.mfhca, "run", "true"], TROUBLE,
                    "Not a directory")
        self.assertEqual(os.listdir(kept), ["file"])

    def test_a_name_cannot_leave_the_runtime_directory(self):
        for name in ("..", ".", "", "../up", "a/../../up", "a/b", "/",
                     str(self.place / "up"), "a\nb", "x" * 65, "x" * 5000):
            for command, rest in (("run", ["true"]), ("daemon", []),
                                  ("show", []), ("fault", ["list"])):
                self.expect(OWNER,
                            [self.mfhca, command, f"--fabric={name}", *rest],
                            TROUBLE, "bad fabric name")
        self.assertEqual(os.listdir(self.place), [])


if __name__ == "__main__":
    if os.geteuid():
        # The user's subordinate ids stand for the other users.
        os.execvp("unshare", ["unshare", "--map-auto", "--map-root-user",
                              *sys.orig_argv])
    unittest.main()
