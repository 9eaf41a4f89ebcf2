# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What the module shows of itself, how it is bound, and its kernel verbs."""
import json
import os
import re
import shlex
import signal
import time
import unittest

import built
import debugfs
from checks import (AS_NOBODY, CHIPS, KERNELS, PATIENT, SLUB_DEBUG, Shared,
                    check_slabs, chips_on, or_all, variants)
from guest import build
from guest.host import output_of
from guest.machine import PATIENCE
from traffic import FATAL, SLEEPING, Traffic

TROUBLE = 125
CHUNK = 256 * 1024
PAGE = 4096
FLUSHED = "kernel_user: 5 flushed"
# The module reads each card's error buffer once a second.
UNTIL_A_READ = 1.5

IDENTITIES = {"connectx": "MT4099 MFHCA_CONNECTX 1 2.42.5000",
              "arbel": "MT25208 MFHCA_ARBEL a0 5.3.0",
              "tavor": "MT23108 MFHCA_TAVOR a1 3.5.0"}
# The bytes that an idle module has mapped, of QP contexts and of records.
IDLE = {"connectx": (CHUNK, PAGE), "arbel": (CHUNK, 2 * PAGE), "tavor": (0, 0)}
# What ibv_srq_pingpong adds. On InfiniHost the provider has a PD of its own,
# and a region for each queue.
GROWTH = {"connectx": {"pd used": 1, "mr used": 1, "records mapped": PAGE},
          "arbel": {"pd used": 2, "mr used": 13, "records mapped": 2 * PAGE},
          "tavor": {"pd used": 2, "mr used": 13}}
# What one context has doorbell records for.
ARBEL_QUEUES = {"cq": 16384, "qp": 16383, "srq": 32768}


class Module(Shared):
    """Each test leaves the card on our module."""
    kernel_arguments = (SLUB_DEBUG,)

    @classmethod
    def boot(cls) -> None:
        cls.kernel_user = built.kernel_user(cls.kernel)
        super().boot()

    @classmethod
    def cards(cls):
        """Keeps Linux's drivers from the other cards."""
        cards = super().cards()
        for other in set(cls.guest.cards) - set(cards):
            cls.guest.run(f"echo none >{other.sysfs}/driver_override")
        return cards

    @property
    def function(self) -> str:
        return self.card.function

    def tearDown(self) -> None:
        self.assertEqual(self.binding(), "ib_mfhca ib_mfhca")
        super().tearDown()

    def binding(self) -> str:
        """The driver, and the override."""
        driver, override = self.guest.run(f"""
            cd /sys/bus/pci/devices/{self.function}
            readlink driver || echo none; cat driver_override""").split()
        return f"{os.path.basename(driver)} {override}"

    def check_refusal(self, command: str, message: str) -> None:
        job = self.guest.start(command)
        self.assertEqual(job.wait(PATIENCE), TROUBLE, job.output)
        self.assertRegex(job.output, rf"\Amfhca: .*{message}.*\n\Z")


class OnEachChip(Module):
    def test_sysfs_describes_the_adapter(self) -> None:
        self.assertEqual(
            self.guest.run("cd /sys/class/infiniband/mfhca0; "
                           "cat hca_type board_id hw_rev fw_ver").split(),
            IDENTITIES[self.chip].split())

    def test_the_agent_reports_the_description_that_was_set(self) -> None:
        self.assertRegex(self.guest.run(f"""
            echo -n 'rack 7' >/sys/class/infiniband/mfhca0/node_desc
            smpquery {PATIENT} -D nodedesc 0,1,{2 * self.card.number + 2}"""),
                         r"\.rack 7\n")

    def test_the_agent_reports_a_subnet_manager(self) -> None:
        query = f"smpquery {PATIENT} -D portinfo 0 1"
        self.assertIn("IsSM",
                      self.guest.run(f"{query} </dev/infiniband/issm0"))
        self.assertNotIn("IsSM", self.guest.run(query))

    def test_what_a_manager_sets_raises_events(self) -> None:
        watcher = self.guest.start("exec ibv_asyncwatch")
        watcher.wait_for_output("async event FD", PATIENCE)
        for setting, event in ("smlid", "SM_CHANGE"), ("lid", "LID_CHANGE"):
            self.assertNotIn(event, watcher.output)
            self.guest.run(
                f"ibportstate {PATIENT} -P 2 -D 0 2 {setting} 77")
            watcher.wait_for_output(f"IBV_EVENT_{event}", PATIENCE)
        self.guest.signal(watcher)
        self.assertEqual(self.guest.run(
            "cd /sys/class/infiniband/mfhca0/ports/2; cat lid sm_lid"),
            "0x4d\n0x4d\n")

    def test_debugfs_follows_what_a_program_makes(self) -> None:
        idle = debugfs.usage(self.guest)
        self.assertEqual((idle["uar used"], idle["qp used"],
                          idle["qp mapped"], idle["records mapped"]),
                         (1, 0, *IDLE[self.chip]))
        job = self.guest.start("exec stdbuf -oL ibv_srq_pingpong -q 10")
        job.wait_for_output("local address", PATIENCE)
        busy = debugfs.usage(self.guest)
        self.guest.signal(job)
        job.wait(PATIENCE)
        self.assertEqual(debugfs.usage(self.guest), idle)

        grown = {name: busy[name] - idle[name]
                 for name in idle if busy[name] != idle[name]}
        self.assertGreaterEqual(grown.pop("mtt_segment used"), 13)
        self.assertEqual(grown, {"uar used": 1, "cq used": 1, "srq used": 1,
                                 "qp used": 10, **GROWTH[self.chip]})

    def test_huge_pages_take_few_translations(self) -> None:
        self.assertIn("[  PASSED  ]", self.guest.run(f"""
            echo 4 >/proc/sys/vm/nr_hugepages
            {built.program(self.guest, "vm_huge_pages")} \
                /sys/kernel/debug/ib_mfhca/{self.function}/allocators
            echo 0 >/proc/sys/vm/nr_hugepages"""))

    def test_show_groups_what_a_program_makes_by_uar(self) -> None:
        job = self.guest.start("exec stdbuf -oL ibv_srq_pingpong -q 3 -r 50")
        self.addCleanup(self.guest.stop, job)
        job.wait_for_output("local address", PATIENCE)
        owners = json.loads(output_of(
            build.command(), "show", "--json", "--server",
            self.guest.server.directory))["owners"]
        [kernel] = [owner for owner in owners
                    if owner["qps"] and not owner["srqs"]]
        [program] = [owner for owner in owners if owner["srqs"]]
        self.assertEqual([qp["type"] for qp in kernel["qps"]], 4 * ["MLX"])
        self.assertEqual([qp["state"] for qp in program["qps"]], 3 * ["INIT"])
        self.assertEqual(program["srqs"][0]["receives"], 50)
        self.assertIn(4096, [mr["length"] for mr in program["mrs"]])

    def test_debugfs_shows_tables_that_do_not_overlap(self) -> None:
        spans = sorted(
            (row["base"], row["base"] + row["entries"] * row["entry_size"])
            for row in debugfs.table(self.guest, "icm").values()
            if row["entries"])
        self.assertGreater(len(spans), 8)
        for (_, end), (start, _) in zip(spans, spans[1:]):
            self.assertLessEqual(end, start)

    def test_the_counts_are_what_the_kernel_has_left(self) -> None:
        reported = dict(re.findall(r"\tmax_(pd|mr|cq|srq|qp):\s+(\d+)",
                                   self.guest.run("ibv_devinfo -v")))
        rows = debugfs.table(self.guest, "allocators")
        left = {name: rows[name]["capacity"] - rows[name]["used"]
                for name in ("pd", "mr", "cq", "srq", "qp")}
        left["pd"] -= GROWTH[self.chip]["pd used"] - 1
        if self.chip == "arbel":
            left.update(ARBEL_QUEUES)
        self.assertEqual({name: int(count)
                          for name, count in reported.items()}, left)

    def test_kernel_verbs(self) -> None:
        idle = debugfs.usage(self.guest)
        reported = len(self.guest.server.log)
        self.assertIn(FLUSHED, self.guest.run(
            f"insmod {built.install(self.guest, self.kernel_user)}; "
            "rmmod kernel_user; dmesg"))
        self.assertEqual(debugfs.usage(self.guest), idle)
        # Five WRITEs to a fast region are meant to fail, on both sides.
        lines = self.guest.server.log[reported:].splitlines()
        self.assertEqual(len(lines), 10 if self.chip == "connectx" else 0,
                         lines)
        for line in lines:
            self.assertRegex(line, "WRITE.* rem_access_err: the responder's")

    def test_bind_to_linux_and_back(self) -> None:
        stock = self.card.chip.stock
        self.guest.run(f"mfhca bind --stock {self.function}")
        self.assertEqual(self.binding(), f"{stock.modules[0]} (null)")
        # Our provider is offered the device first, and says nothing.
        self.assertRegex(self.guest.run(shlex.quote(str(
            build.program("which_provider", "-libverbs")))),
            rf"\A\w+ .*/{stock.provider}-rdmav\d+\.so\n\Z")
        self.guest.run(f"mfhca bind {self.function}; "
                       f"rmmod {' '.join(reversed(stock.modules))}")
        self.guest.wait_for_ports()
        self.guest.check_provider()


class Binding(Module):
    def test_bind_refuses_bad_input(self) -> None:
        self.guest.run("install -m 755 $(command -v mfhca) /run")
        for arguments, message in (
                ("", "needs a PCI address"),
                ("--fast 00:03.0", "unknown option"),
                ("00:03.0 00:04.0", "one PCI address"),
                ("../../00:03.0", "not a PCI address"),
                ("00:20.0", "not a PCI address"),
                ("7f:00.0", "no PCI function 0000:7f:00.0"),
                ("0:0.0", "0000:00:00.0 is 8086:.*does not drive")):
            self.check_refusal(f"mfhca bind {arguments}", message)
        self.check_refusal(
            f"{AS_NOBODY} /run/mfhca bind --stock {self.function}", "root")

    def test_the_module_refuses_a_function_that_is_no_adapter(self) -> None:
        self.assertIn("No such device", self.guest.run("""
            cd /sys/bus/pci
            echo ib_mfhca >devices/0000:00:00.0/driver_override
            ! echo 0000:00:00.0 >drivers/ib_mfhca/bind"""))

    def test_a_failed_bind_puts_the_function_back(self) -> None:
        # No card has room for that many.
        self.guest.run("modprobe ib_mthca num_mtt=1073741824 "
                       "log_mtts_per_seg=5")
        self.check_refusal(f"mfhca bind --stock {self.function}",
                           "ib_mthca did not take")
        self.guest.run("rmmod ib_mthca; dmesg --clear")

    def test_loading_the_module_takes_nothing(self) -> None:
        guest = self.guest
        guest.run(f"mfhca bind --stock {self.function}; rmmod ib_mfhca")
        self.check_refusal(f"mfhca bind {self.function}",
                           "cannot load ib_mfhca")
        guest.run("insmod $MFHCA_MODULE")
        self.assertEqual(self.binding(), "ib_mthca (null)")
        guest.run("rmmod ib_mthca ib_mfhca; insmod $MFHCA_MODULE")
        self.assertEqual(self.binding(), "none (null)")

        # Once it is installed, bind loads the module too.
        guest.run(f"""
            rmmod ib_mfhca
            cd /etc/modprobe.d
            echo "install ib_mfhca insmod $MFHCA_MODULE" >mfhca.conf
            mfhca bind {self.function.removeprefix("0000:")}
            mfhca bind {self.function}
            rm mfhca.conf""")
        guest.wait_for_ports()
        guest.check_provider()


class Death(Shared):
    """Every chip's card dies at once, under programs and kernel users."""
    kernel_arguments = (SLUB_DEBUG,)
    needs_two_processors = True

    @classmethod
    def cards(cls):
        cls.expected_log = "|".join(card.function for card in cls.guest.cards)
        return sorted(cls.guest.cards,
                      key=lambda card: card.chip.name != cls.chip)

    @classmethod
    def leave(cls) -> None:
        super().leave()
        cls.power_off()

    def test_of_the_server(self) -> None:
        guest = self.guest
        # IPoIB waits for its receives to be flushed, as the drain does.
        guest.run(f"""
            insmod {built.install(guest, built.kernel_user(self.kernel))}
            modprobe ib_ipoib
            for link in /sys/class/net/ib*; do
                ip link set ${{link##*/}} up
            done""")
        user = guest.start(f"{AS_NOBODY} "
                           f"{built.program(guest, 'vm_untrusted')} "
                           "outlive_device")
        user.wait_for_output("ready", PATIENCE)
        asker = guest.start("while :; do ibv_devinfo || exit; done")
        asker.wait_for_output("PORT_ACTIVE", PATIENCE)
        traffics = [Traffic(guest, [SLEEPING], device)
                    for device in guest.devices]
        self.assertIsNone(asker.status, asker.output)

        # The worst case: it dies while QEMU awaits a reply.
        guest.server.process.send_signal(signal.SIGSTOP)
        time.sleep(UNTIL_A_READ)
        guest.server.kill()
        for traffic in traffics:
            traffic.events.wait_for_output(FATAL, PATIENCE)
            traffic.stop()
        self.assertNotIn("timed out", guest.console)
        self.assertNotEqual(asker.wait(PATIENCE), 0, asker.output)
        self.assertEqual(user.wait(PATIENCE), 0, user.output)
        guest.unload()
        self.assertIn(FLUSHED, guest.run("dmesg"))
        check_slabs(guest)


def load_tests(loader, tests, pattern):
    suite = unittest.TestSuite()
    for kernel in or_all(KERNELS[-1:], KERNELS):
        suite.addTests([
            variants(OnEachChip, kernel=[kernel], chip=CHIPS),
            variants(Binding, kernel=[kernel], chip=["arbel"]),
            variants(Death, kernel=[kernel], chip=chips_on(kernel))])
    return suite


if __name__ == "__main__":
    unittest.main()
