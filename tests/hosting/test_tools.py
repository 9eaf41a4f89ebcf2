# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Programs under debugging tools, without their daemon, or watched."""
import os
import signal
import subprocess
import unittest

from command import MFHCA, TROUBLE, Case, await_exit, holding, mfhca
from harness import PATIENCE, daemon_pid, run_pair, wait_until

TRAFFIC = "hosting/hosting_traffic"
PASSED = "[  PASSED  ] 1 test"

BY_DLOPEN = """
from ctypes import CDLL, POINTER, RTLD_LOCAL, c_void_p
assert "libibverbs" not in open("/proc/self/maps").read()
verbs = CDLL("libibverbs.so.1", RTLD_LOCAL)
verbs.ibv_get_device_list.restype = POINTER(c_void_p)
verbs.ibv_open_device.restype = verbs.ibv_create_cq.restype = c_void_p
context = verbs.ibv_open_device(c_void_p(verbs.ibv_get_device_list(None)[0]))
assert verbs.ibv_create_cq(c_void_p(context), 1, None, None, 0)
"""

DAEMONIZING = """
import os, time
if not os.fork():
    os.closerange(3, 1024)
    time.sleep(1.5)
    os.execvpe("ibv_devinfo", ["ibv_devinfo"], {})
"""

# Real-time signals are queued, so each one counts.
COUNTING = """
import signal
counted, last = signal.SIGRTMIN, signal.SIGRTMIN + 1
signal.pthread_sigmask(signal.SIG_BLOCK, [counted, last])
print(flush=True)
while True:
    count = 0
    while signal.sigwaitinfo([counted, last]).si_signo == counted:
        count += 1
    print(count, flush=True)
"""


class Tools(Case):
    def assert_traffic(self, *command):
        done = mfhca("run", "--cards", "2", "--require-traffic=600000",
                     *command)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn(PASSED, done.stdout + done.stderr)

    def test_address_sanitizer(self):
        self.assert_traffic(TRAFFIC + "_asan")

    def test_address_sanitizer_with_options_of_its_own(self):
        self.assert_traffic("env", "ASAN_OPTIONS=detect_leaks=1",
                            TRAFFIC + "_asan")

    def test_valgrind(self):
        self.assert_traffic("valgrind", "-q", "--error-exitcode=1",
                            "--exit-on-first-error=yes", TRAFFIC)

    def test_gdb(self):
        self.assert_traffic(
            "gdb", "-nx", "-batch", "-return-child-result", "--readnever",
            "-ex", "break expect_exchange", "-ex", "run", "-ex", "continue",
            "-ex", "continue", TRAFFIC)

    def test_libibverbs_by_dlopen(self):
        done = mfhca("run", "python3", "-c", BY_DLOPEN)
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_a_daemon_that_is_slow_to_open_the_device(self):
        self.assertIn("PORT_ACTIVE",
                      mfhca("run", "python3", "-c", DAEMONIZING).stdout)

    def test_shell_tools_read_sysfs(self):
        done = mfhca("run", "bash", "-ec", """
            cat /sys/class/infiniband/*/ports/1/state
            readlink -f /sys/class/infiniband/mfhca0/device
            find /dev/infiniband/ -name 'uv*' -exec stat -c '%F %Hr:%Lr' {} +
            ls /sys/class/infiniband/mfhca0/device/net
            grep -rl InfiniBand /sys/class/infiniband/mfhca0/ports | wc -l""")
        self.assertEqual(done.stdout.splitlines(), [
            "4: ACTIVE", "/sys/devices/pci6d66:00/6d66:00:01.0",
            "character special file 231:192", "lo", "1"], done.stderr)


class Orphans(Case):
    def start(self, *arguments):
        program = self.enterContext(subprocess.Popen(
            [MFHCA, "run", "hosting/hosting_paused", *arguments], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT))
        self.assertIn("connected\n", program.stdout)
        return program

    def test_the_next_daemons_processes_are_not_taken_for_peers(self):
        orphan = self.start("orphan")
        daemon = os.pidfd_open(daemon_pid("default"))
        signal.pidfd_send_signal(daemon, signal.SIGKILL)
        await_exit(daemon)
        for program in orphan, self.start():
            output = program.communicate(timeout=PATIENCE)[0]
            self.assertEqual(program.returncode, 0, output)


class RequiredTraffic(Case):
    def test_opening_a_device_is_not_enough(self):
        self.assert_refused(
            ["run", "--require-traffic", "sh", "-c", "ibv_devinfo >/dev/null"],
            "nothing crossed the cards while 'sh' ran")

    def test_too_few_bytes(self):
        done = mfhca("run", "--cards", "2", "--require-traffic=700000",
                     TRAFFIC)
        self.assertEqual(done.returncode, TROUBLE)
        self.assertRegex(done.stderr, r"only 600\d{3} of the 700000 bytes")

    def test_earlier_traffic_does_not_count(self):
        pingpong = [MFHCA, "run", "--require-traffic", "ibv_rc_pingpong",
                    "-n", "10"]
        with holding():
            run_pair(pingpong, pingpong)
            self.assert_refused(["run", "--require-traffic", "true"],
                                "nothing crossed")

    def test_a_failure_is_passed_on(self):
        for script, status in (("exit 42", 42),
                               ("kill -USR1 $$", -signal.SIGUSR1)):
            done = mfhca("run", "--require-traffic", "sh", "-c", script)
            self.assertEqual((done.returncode, done.stderr), (status, ""))
        self.assert_refused(["run", "--require-traffic", "/nonexistent"],
                            "No such file", 127)

    def test_signals_reach_the_program(self):
        script = "trap 'exit 7' TERM; echo $$; while :; do sleep .1; done"
        for number, status in ((signal.SIGTERM, 7),
                               (signal.SIGKILL, -signal.SIGKILL)):
            with subprocess.Popen(
                    [MFHCA, "run", "--require-traffic", "sh", "-c", script],
                    stdout=subprocess.PIPE) as run:
                program = os.pidfd_open(int(run.stdout.readline()))
                run.send_signal(number)
                self.assertEqual(run.wait(PATIENCE), status)
                await_exit(program)

    def test_a_signal_arrives_once_whomever_it_is_sent_to(self):
        with subprocess.Popen(
                [MFHCA, "run", "--require-traffic", "python3", "-c", COUNTING],
                stdout=subprocess.PIPE, process_group=0) as run:
            try:
                run.stdout.readline()
                for send in os.kill, os.killpg, os.kill, os.killpg:
                    send(run.pid, signal.SIGRTMIN)
                    run.send_signal(signal.SIGRTMIN + 1)
                    self.assertEqual(int(run.stdout.readline()), 1)
            finally:
                run.kill()

    def test_a_stopped_job_can_be_ended_through_its_leader(self):
        with subprocess.Popen(
                [MFHCA, "run", "--require-traffic", "sh", "-c",
                 "echo; exec sleep 600"],
                stdout=subprocess.PIPE, process_group=0) as run:
            def states():
                return [line[0] for line in subprocess.check_output(
                    ["ps", "-o", "stat=", "--pid", str(run.pid), "--ppid",
                     str(run.pid)], text=True).split()]

            try:
                run.stdout.readline()
                wait_until(lambda: len(states()) == 3, "the witness")
                os.killpg(run.pid, signal.SIGSTOP)
                wait_until(lambda: set(states()) == {"T"}, "the job to stop")
                run.send_signal(signal.SIGTERM)
                run.send_signal(signal.SIGCONT)
                self.assertEqual(run.wait(PATIENCE), -signal.SIGTERM)
            finally:
                if run.poll() is None:
                    os.killpg(run.pid, signal.SIGKILL)

    def test_a_hang_up_reaches_the_program(self):
        terminal, line = os.openpty()
        with subprocess.Popen(
                ["setsid", "--ctty", MFHCA, "run", "--require-traffic", "sh",
                 "-c", "echo; exec sleep 600"],
                stdin=line, stdout=subprocess.PIPE) as run:
            os.close(line)
            run.stdout.readline()
            os.close(terminal)
            try:
                self.assertEqual(run.wait(PATIENCE), -signal.SIGHUP)
            finally:
                run.kill()


if __name__ == "__main__":
    unittest.main()
