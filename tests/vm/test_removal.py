# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module goes, or its card does, with SLUB debugging on."""
import contextlib
import re
import signal
import time
import unittest

from checks import (FULL, KERNELS, SLUB_DEBUG, booted, check_kernel_log,
                    check_pingpong, leftovers, wait_until)
from guest.host import output_of
from guest.machine import PATIENCE
from traffic import Traffic

CYCLES = 20
NOTHING = (0, 0)
FATAL = "IBV_EVENT_DEVICE_FATAL"


def stop_with_unread_request(server):
    """Tries once. QEMU sends no more while it awaits a reply."""
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(0.2)
    # The third column is the length of the socket's receive queue.
    unread = int(output_of("ss", "--no-header", "--unix", "src",
                           server.socket(0)).split()[2])
    if not unread:
        server.process.send_signal(signal.SIGCONT)
    return unread


class Removal:
    @contextlib.contextmanager
    def guest(self, **options):
        with booted(kernel=self.kernel, kernel_arguments=[SLUB_DEBUG],
                    **options) as guest:
            self.assertEqual(
                guest.run("cd /sys/kernel/slab/kmalloc-64; "
                          "cat sanity_checks red_zone poison"), "1\n1\n1\n")
            yield guest

    def check_slabs(self, guest):
        """SLUB looks at a free object only when asked to, or on reuse."""
        guest.run("for cache in /sys/kernel/slab/kmalloc-*; do "
                  "echo 1 >$cache/validate; done")


class Cycles(Removal):
    def test_load_and_unload(self):
        with self.guest(load=False) as guest:
            for cycle in range(CYCLES):
                guest.load()
                if FULL or cycle in (0, CYCLES - 1):
                    check_pingpong(guest, "ibv_srq_pingpong -e")
                guest.unload()
            self.check_slabs(guest)
            check_kernel_log(guest)
            self.assertEqual(leftovers(guest), NOTHING)


class Surprises(Removal):
    def test_unbind_under_traffic(self):
        with self.guest() as guest:
            [function] = guest.functions
            for removal, restoration in (
                    (f"echo 1 >devices/{function}/remove",
                     f"echo 1 >rescan; mfhca bind {function}"),
                    (f"echo {function} >drivers/ib_mfhca/unbind", None)):
                traffic = Traffic(guest)
                guest.run(f"cd /sys/bus/pci; {removal}")
                self.assertEqual(guest.run("ls /sys/class/infiniband"), "")
                traffic.events.wait_for_output(FATAL, PATIENCE)
                traffic.stop()
                if restoration:
                    guest.run(f"cd /sys/bus/pci; {restoration}")
                    guest.check_module()
                    guest.wait_for_ports()
            guest.unload()
            self.check_slabs(guest)
            check_kernel_log(guest)
            self.assertEqual(leftovers(guest), NOTHING)

    def test_server_dies(self):
        with self.guest() as guest:
            traffic = Traffic(guest)
            asker = guest.start("while :; do ibv_devinfo || exit; done")
            asker.wait_for_output("PORT_ACTIVE", PATIENCE)
            self.assertIsNone(asker.status, asker.output)
            # The worst case: it dies with a request unread and unanswered.
            wait_until(lambda: stop_with_unread_request(guest.server),
                       "a request")
            guest.server.kill()
            traffic.events.wait_for_output(FATAL, PATIENCE)
            traffic.stop()
            self.assertNotEqual(asker.wait(PATIENCE), 0, asker.output)
            guest.unload()
            self.assertNotIn("ib_mfhca", guest.run("cat /proc/modules"))
            # QEMU says this when it has waited in vain for a reply.
            self.assertNotIn("timed out", guest.console)
            self.check_slabs(guest)
            check_kernel_log(guest, expected=re.escape(guest.functions[0]))


def load_tests(loader, tests, pattern):
    for kernel, usual in zip(KERNELS, (Cycles, Surprises)):
        for case in (Cycles, Surprises) if FULL else (usual,):
            tests.addTests(loader.loadTestsFromTestCase(type(
                f"{case.__name__}_{kernel}", (case, unittest.TestCase),
                dict(kernel=kernel))))
    return tests


if __name__ == "__main__":
    unittest.main()
