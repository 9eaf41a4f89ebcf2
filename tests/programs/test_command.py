# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""`mfhca run`: its options, its failures, and the life of its daemon."""
import os
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from command import MFHCA, Case, await_exit, devices, holding, mfhca
from harness import daemon_pid, fabric_directory, wait_until


class PrivateMemory(Case):
    def value_after(self, *words):
        return mfhca("run", *words, "printenv", "MFHCA_PRIVATE_MEMORY").stdout

    def test_it_is_off_unless_asked_for(self):
        self.assertEqual(self.value_after(), "")
        self.assertEqual(self.value_after("env", "-i"), "")

    def test_every_child_has_it(self):
        for between in [], ["env", "-i"], ["env", "-i", MFHCA, "run"]:
            with self.subTest(between):
                self.assertEqual(
                    self.value_after("--private-memory", *between), "1\n")

    def test_a_child_can_be_let_off(self):
        self.assertEqual(self.value_after(
            "--private-memory", "env", "MFHCA_PRIVATE_MEMORY=0", "env", "-i"),
            "")


class BadInput(Case):
    def test_command_lines(self):
        for arguments, cause in (
                ([], "no command"),
                (["walk"], "unknown command 'walk'"),
                (["run"], "needs a program"),
                (["run", "--"], "needs a program"),
                (["run", "--fast", "true"], "unknown option '--fast'"),
                (["run", "-x", "true"], "unknown option '-x'"),
                (["run", "--strict", "true"], "unknown option '--strict'"),
                (["run", "--trace=1", "true"], "'--trace=1' takes no value"),
                (["show", "-hx"], "'-x'; try 'mfhca show --help'"),
                (["bind"], "needs a PCI address"),
                (["run", "--card"], "'--card' needs a value"),
                (["run", "--card", "hermon", "true"], "unknown card 'hermon'"),
                (["run", "--card", "a\nb", "true"], "unknown card 'a?b'"),
                (["run", "--card", ",", "true"], "unknown card ''"),
                (["run", "--card", "arbel," * 8 + "tavor", "true"],
                 "more than 8"),
                (["run", "--card", "arbel,tavor", "--cards", "3", "true"],
                 "lists 2 cards, but --cards says 3"),
                (["run", "--require-traffic=-1", "true"], "not '-1'"),
                (["run", "--link", "atm", "true"], "unknown link 'atm'"),
                (["run", "--link", "ethernet", "--card", "connectx,arbel",
                  "true"], "needs every card to be a connectx"),
                (["run", "--cards", "0", "true"], "from 1 to 8"),
                (["run", "--cards", "9", "true"], "from 1 to 8"),
                (["run", "--cards", "2x", "true"], "not '2x'"),
                (["run", "--cards", "", "true"], "not ''"),
                (["run", "--ports", "0", "true"], "from 1 to 2"),
                (["serve", "--ports", "3", "x"], "from 1 to 2"),
                (["run", "--fabric", "../up", "true"], "bad fabric name"),
                (["run", "--fabric", "..", "true"], "bad fabric name"),
                (["run", "--fabric", "", "true"], "bad fabric name"),
                (["run", "--name", "a/b", "true"], "bad device name"),
                (["run", "--name", "x" * 48, "true"], "bad device name"),
                (["daemon", "now"], "no operand")):
            with self.subTest(arguments=arguments):
                self.assert_refused(arguments, cause)

    def test_missing_program(self):
        self.assert_refused(["run", "/nonexistent/program"],
                            "'/nonexistent/program': No such file", 127)

    def test_program_that_cannot_run(self):
        self.assert_refused(["run", "/dev/null"], "Permission denied", 126)

    def test_missing_runtime_directory(self):
        self.runtime.rmdir()
        self.assert_refused(["run", "true"], "No such file or directory")

    def test_runtime_directory_open_to_others(self):
        own = fabric_directory("default").parent
        own.mkdir()
        own.chmod(0o777)
        self.assert_refused(["run", "true"], "other users have access")

    def test_runtime_directory_that_is_a_link(self):
        fabric_directory("default").parent.symlink_to(self.runtime)
        self.assert_refused(["run", "true"], "not a directory")

    def test_too_little_address_space(self):
        self.assert_refused(
            ["-c", f'ulimit -v 1000000; exec "{MFHCA}" run true'],
            "address space", command="sh")

    def test_options_that_contradict_a_fabric_in_use(self):
        with holding("--cards", "2"):
            self.assert_refused(["run", "--cards", "3", "true"],
                                "in use with --card connectx --cards 2")
            self.assert_refused(["run", "--card", "tavor", "true"], "in use")
            self.assert_refused(["run", "--link", "ethernet", "true"],
                                "--link infiniband")
            self.assert_refused(["run", "--ports", "2", "true"], "--ports 1")
            self.assertEqual(devices(), ["mfhca0", "mfhca1"])


class Program(Case):
    def test_status_is_passed_on(self):
        self.assertEqual(mfhca("run", "sh", "-c", "exit 42").returncode, 42)

    def test_signal_is_passed_on(self):
        self.assertEqual(mfhca("run", "sh", "-c", "kill -USR1 $$").returncode,
                         -signal.SIGUSR1)

    def test_options_end_at_the_program(self):
        self.assertEqual(mfhca("run", "echo", "--cards", "9").stdout,
                         "--cards 9\n")

    def test_children_see_the_device(self):
        self.assertIn("mfhca0",
                      mfhca("run", "sh", "-c", "ibv_devices | cat").stdout)

    def test_closed_standard_descriptors(self):
        done = mfhca("-c", f'"{MFHCA}" run ibv_devinfo <&- 2>&-', command="sh")
        self.assertIn("PORT_ACTIVE", done.stdout)

    def test_runs_nest(self):
        self.assertEqual(
            devices(MFHCA, "run", "--fabric", "inner", "--name", "x"), ["x"])

    def test_installation_with_a_space_in_its_path(self):
        moved = self.runtime / "my tools"
        shutil.copytree(Path(MFHCA).parent.parent, moved, symlinks=True)
        self.assertEqual(devices(command=moved / "bin/mfhca"), ["mfhca0"])

    def test_long_runtime_directory(self):
        deep = self.runtime / ("d" * 200)
        deep.mkdir()
        os.environ["MFHCA_RUNTIME_DIR"] = str(deep)
        self.assertEqual(devices(), ["mfhca0"])

    def test_libraries_link_and_export_the_minimum(self):
        prefix = Path(MFHCA).parent.parent
        for name, needed in (("preload", {"libc"}),
                             ("rdmav34", {"libc", "libibverbs"})):
            [library] = prefix.glob(f"**/libmfhca-{name}.so")
            text = subprocess.check_output(
                ["readelf", "-dW", "--dyn-syms", library], text=True)
            self.assertEqual(set(re.findall(r"NEEDED.*\[(\w+)", text)), needed)
            self.assertNotRegex(text, r"UND _?(exit|abort|__assert_fail)\b")
            self.assertEqual(
                set(re.findall(r"DEFAULT +\d+ ((?:mfhca|card|bus)_\w+)", text))
                - {"mfhca_host_v7"}, set())


class Fabrics(Case):
    def test_names_count_on(self):
        self.assertEqual(devices("--cards", "3", "--name", "mlx4_9"),
                         ["mlx4_10", "mlx4_11", "mlx4_9"])
        self.assertEqual(devices("--cards", "2", "--name", "ib"),
                         ["ib", "ib1"])

    def test_each_card_has_the_chip_that_is_named(self):
        script = "cat /sys/class/infiniband/*/device/device"
        for options, ids in (
                ([], "0x1003"),
                (["--card", "Arbel", "--cards", "2"], "0x6282 0x6282"),
                (["--card", "tavor,connectx,arbel"], "0x5a44 0x1003 0x6282")):
            done = mfhca("run", *options, "sh", "-c", script)
            self.assertEqual(done.stdout.split(), ids.split(), done.stderr)

    def test_a_card_has_one_port_unless_two_are_asked_for(self):
        """UCX pairs a QP of one port with the LID of the other."""
        script = ("ibv_devinfo | awk '/phys_port_cnt|port_lid/ { print $2 }';"
                  "ls /sys/class/infiniband/mfhca1/ports")
        for chip in "connectx", "arbel", "tavor":
            for options, seen in (([], "1 1  1 3  1"),
                                  (["--ports", "2"], "2 1 2  2 3 4  1 2")):
                done = mfhca("run", "--card", chip, "--cards", "2", *options,
                             "sh", "-c", script)
                self.assertCountEqual(done.stdout.split(), seen.split())

    def test_a_run_gets_the_ports_of_a_fabric_in_use(self):
        with holding("--ports", "2"):
            self.assertRegex(mfhca("run", "ibv_devinfo").stdout,
                             r"phys_port_cnt:\s+2")
            self.assert_refused(["run", "--ports", "1", "true"], "--ports 2")

    def test_a_lingering_daemon_does_not_decide(self):
        self.assertEqual(devices("--cards", "2"), ["mfhca0", "mfhca1"])
        self.assertEqual(devices(), ["mfhca0"])

    def test_other_names_are_other_fabrics(self):
        with holding("--fabric", "a", "--name", "left"), \
                holding("--fabric", "b", "--name", "right"):
            self.assertEqual(devices("--fabric", "a"), ["left"])
            self.assertEqual(devices("--fabric", "b"), ["right"])
            self.assertNotEqual(daemon_pid("a"), daemon_pid("b"))

    def test_daemon_leaves_with_its_files(self):
        with holding():
            daemon = os.pidfd_open(daemon_pid("default"))
        await_exit(daemon)
        self.assertEqual(os.listdir(fabric_directory("default").parent), [])

    def test_daemon_stays_for_a_program_that_closes_everything(self):
        done = mfhca("run", "/usr/bin/python3", "-c",
                     "import os, time; os.closerange(3, 1024); time.sleep(2);"
                     "os.execvp('ibv_devinfo', ['ibv_devinfo'])")
        self.assertIn("PORT_ACTIVE", done.stdout)

    def test_daemon_stays_for_a_child_that_outlives_the_program(self):
        done = mfhca("run", "sh", "-c", "(sleep 2; ibv_devinfo) &")
        self.assertIn("PORT_ACTIVE", done.stdout)

    def test_run_after_a_killed_daemon_starts_clean(self):
        with holding():
            daemon = os.pidfd_open(daemon_pid("default"))
            signal.pidfd_send_signal(daemon, signal.SIGKILL)
            await_exit(daemon)
        self.assertEqual(devices(), ["mfhca0"])

    def test_second_daemon_is_refused(self):
        with subprocess.Popen([MFHCA, "daemon"]) as first:
            try:
                wait_until((fabric_directory("default") / "socket").exists,
                           "the daemon")
                self.assert_refused(["daemon"], "running already")
            finally:
                first.terminate()
        self.assertEqual(first.returncode, 0)


if __name__ == "__main__":
    unittest.main()
