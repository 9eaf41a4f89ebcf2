# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The daemon's birth and death, and what it keeps of those who use it."""
import fcntl
import os
import random
import select
import shutil
import socket
import subprocess
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from command import MFHCA, TROUBLE, Case, await_exit, devices, holding, mfhca
from harness import PATIENCE, daemon_pid, fabric_directory, wait_until

PROGRAMS = Path(os.environ["PROGRAMS"])
FULL = "MFHCA_TEST_FULL" in os.environ
LINGER = 1.0
OPEN_DEVICE = "exec 5<>/dev/infiniband/uverbs0"


def start(case, script, *options, **streams):
    """Starts a shell in the fabric. It is killed after the test."""
    run = case.enterContext(subprocess.Popen(
        [MFHCA, "run", *options, "sh", "-ec", script], **streams))
    case.addCleanup(run.kill)
    return run


def read_proc(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


class Birth(Case):
    def daemons(self):
        mark = f"MFHCA_RUNTIME_DIR={self.runtime}\0".encode()
        return [int(entry.name) for entry in Path("/proc").glob("[0-9]*")
                if read_proc(entry / "cmdline").startswith(b"mfhca\0daemon\0")
                and mark in read_proc(entry / "environ")]

    def test_fifty_first_runs_make_one_daemon(self):
        gate, opener = os.pipe()
        script = (f'{OPEN_DEVICE}; stat -c %i "$MFHCA_FABRIC_DIR/socket";'
                  "exec cat")
        runs = [self.enterContext(subprocess.Popen(
            ["sh", "-c", f'read _ </dev/fd/{gate}; exec "$@"', "sh", MFHCA,
             "run", "sh", "-ec", script], pass_fds=[gate],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            for _ in range(50)]
        os.write(opener, b"\n" * len(runs))
        self.assertEqual(
            {int(run.stdout.readline()) for run in runs},
            {(fabric_directory("default") / "socket").stat().st_ino})
        wait_until(lambda: self.daemons() == [daemon_pid("default")],
                   "the daemons that lost to leave")
        os.close(gate)
        os.close(opener)

    def test_a_run_that_meets_a_daemon_on_its_way_out(self):
        # The daemon has decided to leave, but its socket is still there.
        with holding():
            leaving = daemon_pid("default")
            lock = os.open(fabric_directory("default").parent, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
        waiter = ["->", "FLOCK", "ADVISORY", "WRITE", str(leaving)]
        wait_until(lambda: any(
            row.split()[1:6] == waiter and f":{os.fstat(lock).st_ino} " in row
            for row in Path("/proc/locks").read_text().splitlines()),
            "the daemon to start leaving")
        run = start(self, "ibv_devices", stdout=subprocess.PIPE)
        wait_until(lambda: b"(mfhca) S" in read_proc(
            Path(f"/proc/{run.pid}/stat")), "the run to wait for its lease")
        os.close(lock)
        self.assertIn(b"mfhca0", run.communicate(timeout=PATIENCE)[0])

    def test_runs_at_about_the_time_of_the_idle_exit(self):
        def race(number):
            chance = random.Random(f"{os.getenv('MFHCA_SEED')} {number}")
            found = devices("--fabric", f"f{number}")
            for _ in range(30 if FULL else 1):
                time.sleep(LINGER + chance.uniform(-.02, .02))
                found += devices("--fabric", f"f{number}")
            return set(found)

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(race, range(4))), [{"mfhca0"}] * 4)

    def test_a_full_runtime_directory(self):
        script = """mount -t tmpfs -o "$1" none "$MFHCA_RUNTIME_DIR"
            "$0" run ibv_devinfo -v >/dev/null && exit
            echo $?; find "$MFHCA_RUNTIME_DIR" -mindepth 2"""
        for limit, first in ("size=%dk", 4), ("nr_inodes=%d", 1):
            amount = first
            while True:
                done = mfhca("-Urm", "sh", "-ec", script, MFHCA,
                             limit % amount, command="unshare")
                if not done.stdout and not done.returncode:
                    break
                self.assertEqual(done.stdout, f"{TROUBLE}\n", done.stderr)
                self.assertRegex(done.stderr,
                                 r"\Amfhca: .*No space left on device.*\n\Z")
                amount += first if FULL else 3 * amount
            self.assertGreater(amount, first)


class Death(Case):
    def test_programs_get_errors_and_the_next_run_starts_clean(self):
        for chip in "connectx", "arbel", "tavor":
            done = mfhca("run", "--card", chip, PROGRAMS / "kills_orphans")
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
            self.assertIn("mfhca: the fabric's daemon has ended", done.stderr)
        self.assertEqual(devices(), ["mfhca0"])

    def test_a_daemon_leaves_the_files_of_its_successor(self):
        first = start(self, "echo; exec cat", stdin=subprocess.PIPE,
                      stdout=subprocess.PIPE)
        first.stdout.readline()
        daemon = os.pidfd_open(daemon_pid("default"))
        shutil.rmtree(fabric_directory("default").parent)
        with holding("--name", "second"):
            first.stdin.close()
            await_exit(daemon)
            self.assertEqual(devices(), ["second"])


class Pipes(Case):
    def assert_ends(self, pipe):
        watch = select.poll()
        watch.register(pipe, 0)
        self.assertTrue(watch.poll(PATIENCE * 1000 / 4), "it is held open")

    def test_the_daemon_holds_none_of_its_starters(self):
        for options in [], ["--leaks"], ["--trace"]:
            fabric = ["--fabric", f"f{''.join(options)}"]
            extra, theirs = os.pipe()
            starter = start(self, f"{OPEN_DEVICE}; echo; read _", *fabric,
                            *options, pass_fds=[theirs], stdin=subprocess.PIPE,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            os.close(theirs)
            starter.stdout.readline()
            with holding(*fabric):
                os.write(starter.stdin.fileno(), b"\n")
                for pipe in (starter.stdin, starter.stdout, starter.stderr,
                             extra):
                    self.assert_ends(pipe)
            os.close(extra)

    def test_a_program_may_let_go_of_its_standard_error_and_live_on(self):
        server = start(self, f"{OPEN_DEVICE}; exec 2>/dev/null; read _",
                       stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        self.assert_ends(server.stderr)
        self.assertIsNone(server.poll())


class OtherBuild(Case):
    def setUp(self):
        """Copies the build, and alters the digest by which it is known."""
        super().setUp()
        self.enterContext(holding())
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as daemon:
            daemon.connect(str(fabric_directory("default") / "socket"))
            daemon.send(b"?")
            digest = daemon.recv(4096)[:8]
        self.other = self.runtime / "other"
        for part in "bin", "lib":
            shutil.copytree(Path(MFHCA).parent.parent / part,
                            self.other / part, symlinks=True)
        [self.preload] = self.other.glob("**/libmfhca-preload.so")
        for file in self.other / "bin/mfhca", self.preload:
            self.assertIn(digest, file.read_bytes())
            file.write_bytes(file.read_bytes().replace(digest, digest[::-1]))

    def test_its_command_is_refused(self):
        for arguments in ["run", "true"], ["show"], ["fault", "list"]:
            self.assert_refused(arguments, "another build of mfhca",
                                command=self.other / "bin/mfhca")
        self.assertEqual(
            devices("--fabric", "own", command=self.other / "bin/mfhca"),
            ["mfhca0"])

    def test_its_library_is_refused(self):
        done = subprocess.run(
            ["sh", "-ec", OPEN_DEVICE], text=True, capture_output=True,
            env={"LD_PRELOAD": self.preload,
                 "MFHCA_FABRIC_DIR": fabric_directory("default")})
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("its daemon is of another build", done.stderr)
        self.assertEqual(devices(), ["mfhca0"])


if __name__ == "__main__":
    unittest.main()
