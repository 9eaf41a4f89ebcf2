# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""One workload gives the card the same commands under ib_mthca and under us.

The card ignores many fields that silicon may not, so this is the best
evidence that the module would drive a real adapter. docs/module.md has the
same list of differences as this file.
"""
import unittest
from collections import Counter
from typing import Iterable, Iterator, Optional

import built
import mailboxes
from checks import KERNELS, Shared, or_all, variants
from mailboxes import Command
from renaming import Renaming

# The sizes of our tables.
STOCK_ARGUMENTS = ("rdb_per_qp=16", "num_mpt=262144")
WORKLOAD = """
    {workload}
    insmod {kernel_user} portable=1; rmmod kernel_user
    smpquery -D nodeinfo 0,1,{lid} </dev/infiniband/issm0
    perfquery {lid} 2"""
NEVER_SENT = {
    # It follows a failed send, and has the mailbox of the other transitions.
    "SQE2RTS_QP",
    # It is for a card with memory of its own, and has no mailbox.
    "SYS_DIS", "SYS_EN", "QUERY_DDR", "QUERY_HCA", "WRITE_MTT", "SYNC_TPT",
    "MOD_STAT_CFG", "QUERY_PORT",
}

# How often a field has the one value under ib_mthca and the other under us.
EXPLAINED = {
    # ib_mthca sets a page aside for Tavor's address vectors.
    ("SET_ICM_SIZE", "in", 0x28c14000, 0x28c13000): 1,
    # Our asynchronous EQ has room for an event from every queue.
    ("SW2HW_EQ", "MFHCA_EQC_LOG_SIZE", 8, 17): 1,
    ("SW2HW_MPT", "MFHCA_MPT_LENGTH", 1 << 13, 1 << 22): 1,
    # Our command EQ is one block, as other small rings are under both.
    ("SW2HW_MPT", "IH_MPT_LOG_PAGES", 0, 1): 1,
    # ib_mthca gives its own index for the EQ, and we give the EQ's number.
    ("SW2HW_SRQ", "ARBEL_SRQC_EQ", 1, 2): 2,
    # ib_mthca remembers across a reset that a QP served READs.
    ("RST2INIT_QP", "MFHCA_QPC_REMOTE_READ", 1, 0): 1,
    ("RST2INIT_QP", "MFHCA_QPC_REMOTE_ATOMIC", 1, 0): 1,
    # In destroying a QP, ib_mthca asks for the context, for its debug log.
    ("2RST_QP", "opmod", 2, 3): 9,
}


def without_stock_extras(commands: Iterable[Command]) -> Iterator[Command]:
    """Leaves out two things that ib_mthca does and we have no need of."""
    served_pds, private_regions = set(), set()
    for command in commands:
        fields = command.fields
        # It makes a physical region with each kernel PD, beside the core's.
        if fields.get("MFHCA_MPT_PHYSICAL") and (
                fields["MFHCA_MPT_PD"] not in served_pds):
            served_pds.add(fields["MFHCA_MPT_PD"])
            private_regions.add(fields["inmod"])
        elif command.name == "HW2SW_MPT" and (
                fields["inmod"] in private_regions):
            private_regions.remove(fields["inmod"])
        # It writes a group without its last member before it erases it.
        elif not (command.name == "WRITE_MGM" and fields["word 0x10"]
                  and not fields["word 0x20"]):
            yield command


def summary(command: Command) -> str:
    return " ".join([command.name, *(f"{name}={value!r}" for name, value
                                     in command.fields.items() if value)])


class Run:
    """One driver's commands, apart by how much their order means."""

    def __init__(self, commands: Iterable[Command]) -> None:
        self.ordered: list[Command] = []
        self.unordered: Counter[str] = Counter()
        self.packets: set[str] = set()
        self.names = set()
        renaming = Renaming()
        for command in commands:
            renaming.apply(command)
            self.names.add(command.name)
            # The drivers ask the agent the same things, but not as often.
            if command.name == "MAD_IFC":
                self.packets.add(summary(command))
            elif self.has_no_fixed_place(command):
                self.unordered[summary(command)] += 1
            else:
                self.ordered.append(command)

    @staticmethod
    def has_no_fixed_place(command: Command) -> bool:
        """ICM comes on demand, and the drivers give things up in any order."""
        return (command.name.startswith(("HW2SW_", "UNMAP_"))
                or command.name in ("MAP_ICM", "MAP_EQ", "CLOSE_IB",
                                    "CONF_SPECIAL_QP"))


class Mailboxes(Shared):
    maxDiff: Optional[int] = None
    logs_commands = True
    provider = "stock"
    expected_log = "ib_mthca "

    @classmethod
    def setUpClass(cls) -> None:
        cls.kernel_user = built.kernel_user(cls.kernel)
        cls.boot()
        cls.addClassCleanup(cls.leave)

    def record(self, driver: str, *arguments: str) -> Iterator[Command]:
        guest = self.guest
        [card] = self.cards()
        guest.choose(driver, "stock", arguments)
        self.commands.read()
        guest.load([card])
        guest.run(WORKLOAD.format(
            workload=built.program(guest, "vm_workload"),
            kernel_user=built.install(guest, self.kernel_user),
            lid=2 * card.number + 2))
        guest.unload()
        return mailboxes.parse(self.chip, self.commands.read())

    def compare(self, stock: Run, ours: Run) -> None:
        self.assertEqual(set(mailboxes.OPCODES.values()) - ours.names,
                         NEVER_SENT)
        self.assertEqual([command.name for command in stock.ordered],
                         [command.name for command in ours.ordered])
        differences = Counter(
            (theirs.name, field, value, mine.fields[field])
            for theirs, mine in zip(stock.ordered, ours.ordered)
            for field, value in theirs.fields.items()
            if value != mine.fields[field])
        self.assertEqual(dict(differences), EXPLAINED)
        self.assertEqual(sorted(stock.unordered.elements()),
                         sorted(ours.unordered.elements()))
        self.assertEqual(stock.packets, ours.packets)

    def test_both_drivers_send_the_same(self) -> None:
        self.compare(
            Run(without_stock_extras(self.record("stock", *STOCK_ARGUMENTS))),
            Run(self.record("mfhca")))


def load_tests(loader, tests, pattern):
    return variants(Mailboxes, kernel=or_all(KERNELS[-1:], KERNELS),
                    chip=["arbel"])


if __name__ == "__main__":
    unittest.main()
