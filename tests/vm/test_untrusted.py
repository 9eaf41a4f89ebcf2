# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The module trusts nothing that an unprivileged process tells it."""
import contextlib
import unittest

import built
import debugfs
import mailboxes
from checks import (AS_NOBODY, CHIPS, FULL, SLUB_DEBUG, Shared, or_all,
                    variants)
from guest.machine import PATIENCE

CYCLES = 10_000 if FULL else 200
# Every case has a CQ of its own, with its records in one page.
OWN_PAGES = 1
UNPRIVILEGED = f"prlimit --memlock=unlimited {AS_NOBODY}"


def moves_a_chunk(command: mailboxes.Command) -> bool:
    """A table's chunks come and go with the numbers that are in use.

    Records come one page at a time. A MAP_ICM entry ends in its size's order.
    """
    if command.name not in ("MAP_ICM", "UNMAP_ICM"):
        return False
    return command.fields["inmod"] != 1 or (
        command.name == "MAP_ICM" and command.box[15] != 0)


class Case(Shared):
    kernel_arguments = (SLUB_DEBUG,)
    logs_commands = True

    @classmethod
    def furnish(cls, enter) -> None:
        # One test breaks a rule, which would fail the server's exit.
        enter(contextlib.ExitStack()).callback(cls.guest.server.kill)

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.program = built.program(cls.guest, "vm_untrusted")
        cls.idle = debugfs.usage(cls.guest)

    def attempt(self, case: str, report: str = "") -> list[str]:
        """Gives the commands that it caused, and checks what is left."""
        self.commands.read()
        reported = len(self.guest.server.log)
        output = self.guest.run(f"{UNPRIVILEGED} {self.program} {case}")
        self.assertEqual(debugfs.usage(self.guest), self.idle)
        self.assertRegex(self.guest.server.log[reported:],
                         rf"\A{report.format(output.strip())}\Z")
        return [command.name for command
                in mailboxes.parse(self.chip, self.commands.read())
                if not moves_a_chunk(command)]

    def check_pages(self, case: str, mapped: int) -> None:
        """Only Arbel has its pages of records in ICM."""
        commands = self.attempt(case)
        expected = OWN_PAGES + mapped if self.chip == "arbel" else 0
        self.assertEqual(commands.count("MAP_ICM"), expected)
        self.assertEqual(commands.count("UNMAP_ICM"), expected)

    def check_refused(self, case: str) -> None:
        commands = self.attempt(case)
        self.assertEqual(commands.count("SW2HW_CQ"), 1)
        self.assertFalse({"SW2HW_SRQ", "RESIZE_CQ"} & set(commands))


class Requests(Case):
    def test_a_short_request_is_refused(self) -> None:
        self.check_pages("short_requests", 0)

    def test_queues_that_come_and_go_take_one_page(self) -> None:
        self.check_pages(f"cycles {CYCLES}", 1)

    def test_the_card_sees_what_is_written_after_a_fork(self) -> None:
        self.check_pages("write_after_fork", 1)

    def test_the_card_lets_go_before_records_are_unmapped(self) -> None:
        order = [name for name in self.attempt("abandon") if name in (
            "2RST_QP", "HW2SW_SRQ", "HW2SW_CQ", "UNMAP_ICM")]
        unmaps = ["UNMAP_ICM"] * (4 if self.chip == "arbel" else 0)
        self.assertEqual(order, ["2RST_QP", "HW2SW_SRQ", "HW2SW_CQ",
                                 "HW2SW_CQ", *unmaps])

    def test_a_context_maps_its_own_uar_alone(self) -> None:
        self.check_pages("foreign_uars", 0)

    def test_a_context_cannot_ring_anothers_queue(self) -> None:
        self.attempt("foreign_doorbell",
                     r".*UAR \d+ rang for QP {}, which is not its own\n")
        self.attempt("foreign_arm",
                     r".*UAR \d+ rang for CQ {}, which is not its own\n")

    def test_a_process_cannot_name_anothers_objects(self) -> None:
        self.attempt("foreign_handles")


class Records(Case):
    def test_a_record_needs_a_writable_page(self) -> None:
        self.check_pages("bad_addresses", 0)

    def test_pins_count_against_the_lock_limit(self) -> None:
        self.check_pages("lock_limit", 3)


class RecordsByIndex(Case):
    def test_the_last_index_works(self) -> None:
        self.check_pages("last_index", 1)

    def test_an_index_past_the_end_maps_nothing(self) -> None:
        self.check_pages("bad_indices", 0)

    def test_a_slot_takes_one_aligned_page(self) -> None:
        self.check_pages("bad_slots", 0)


class RingsByKey(Case):
    def test_keys_and_pds_of_others_are_refused(self) -> None:
        self.check_refused("foreign_keys")


class ByAddress(Case):
    def test_a_record_is_naturally_aligned(self) -> None:
        self.assertEqual(
            self.attempt("misaligned_records").count("SW2HW_CQ"), 1)

    def test_a_ring_is_aligned_and_writable_to_its_end(self) -> None:
        self.check_refused("bad_rings")

    def test_a_send_queue_fits_the_chip(self) -> None:
        self.check_refused("bad_strides")

    def test_the_clock_cannot_be_written(self) -> None:
        self.attempt("read_only_clock")


class Exhaustion(Case):
    def test_the_kernel_gets_qps_while_a_process_has_all(self) -> None:
        guest = self.guest
        holder = guest.start(
            f"exec {UNPRIVILEGED} {self.program} hold_every_qp")
        self.addCleanup(guest.stop, holder)
        holder.wait_for_output("ready", 10 * PATIENCE)
        row = debugfs.table(guest, "allocators")["qp"]
        self.assertEqual((holder.output, row["used"]),
                         (f"ready {row['capacity']}\n", row["capacity"]))
        module = built.install(guest, built.kernel_user(self.kernel))
        guest.run(f"insmod {module}; rmmod kernel_user")


class BouncedDma(Case):
    kernel = "6.12"
    # 32 MiB, which holds ConnectX's ICM and which a process can fill.
    kernel_arguments = (SLUB_DEBUG, "swiotlb=16384,force")
    expected_log = "swiotlb buffer is full|callbacks suppressed"

    def test_a_page_that_cannot_be_mapped_is_not_kept(self) -> None:
        self.check_pages("mapping_fails", 0)


def load_tests(loader, tests, pattern):
    if FULL:
        built.kernel_user(Case.kernel)
    return unittest.TestSuite([
        variants(Requests, chip=or_all(["connectx", "arbel"], CHIPS)),
        variants(Records, chip=["arbel", "connectx"]),
        variants(RecordsByIndex, chip=["arbel"]),
        variants(RingsByKey, chip=["arbel", "tavor"]),
        variants(ByAddress, chip=["connectx"]),
        # It takes minutes to make and destroy 65,000 QPs.
        variants(Exhaustion, chip=CHIPS if FULL else []),
        variants(BouncedDma, chip=["arbel", "connectx"])])


if __name__ == "__main__":
    unittest.main()
