# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Fabrics in containers, which bubblewrap makes."""
import os
import subprocess
import unittest

from command import MFHCA, Case, mfhca
from harness import fabric_directory, run_pair, wait_until

TRAFFIC = [MFHCA, "run", "--cards", "2", "--require-traffic",
           "hosting/hosting_traffic"]
SMALL_SHM = ["--size", str(64 << 20), "--tmpfs", "/dev/shm"]


def container(*options):
    """No capabilities, a pid namespace, and nowhere to write."""
    return ["bwrap", "--unshare-user", "--unshare-pid", "--unshare-ipc",
            "--cap-drop", "ALL", "--die-with-parent", "--ro-bind", "/", "/",
            "--proc", "/proc", "--dev", "/dev", *options,
            "--remount-ro", "/dev"]


class Containers(Case):
    def writable(self):
        return ["--bind", str(self.runtime), str(self.runtime)]

    def assert_passes(self, command):
        done = mfhca(*command[1:], command=command[0])
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_one_writable_directory(self):
        self.assertNotEqual(os.geteuid(), 0)
        self.assert_passes(container(*self.writable()) + TRAFFIC)

    def test_the_directory_may_be_that_for_temporary_files(self):
        os.environ.pop("MFHCA_RUNTIME_DIR")
        self.assert_passes(container(*self.writable(), "--setenv", "TMPDIR",
                                     str(self.runtime)) + TRAFFIC)

    def test_a_small_dev_shm_is_enough(self):
        os.environ.pop("MFHCA_RUNTIME_DIR")
        self.assert_passes(container(*SMALL_SHM) + TRAFFIC)

    def test_nowhere_to_write(self):
        os.environ.pop("MFHCA_RUNTIME_DIR")
        self.assert_refused(
            container()[1:] + [MFHCA, "run", "true"],
            "Read-only file system (MFHCA_RUNTIME_DIR names another place",
            command="bwrap")

    def test_pid_namespaces_that_share_the_directory(self):
        # Each sees the directory by another name, and all have the same pid.
        def inside(place, *command):
            return container(*SMALL_SHM, "--bind", str(self.runtime), place,
                             "--setenv", "MFHCA_RUNTIME_DIR", place
                             ) + [MFHCA, *command]

        with subprocess.Popen(inside("/dev/shm/d", "daemon")) as daemon:
            try:
                wait_until((fabric_directory("default") / "socket").exists,
                           "the daemon")
                for program in (["ibv_rc_pingpong", "-c", "-e", "-s", "70000"],
                                ["ibv_ud_pingpong", "-c", "-e"],
                                ["ib_read_lat", "-F"],
                                ["ib_write_lat", "-F"],
                                ["ib_write_lat", "-F", "--odp"],
                                ["ib_atomic_lat", "-F"]):
                    with self.subTest(program=program[0]):
                        run = ["run", "--require-traffic", *program, "-n20"]
                        self.assertNotIn("invalid data", run_pair(
                            inside("/dev/shm/a", *run),
                            inside("/dev/shm/b", *run)))
            finally:
                daemon.kill()


if __name__ == "__main__":
    unittest.main()
