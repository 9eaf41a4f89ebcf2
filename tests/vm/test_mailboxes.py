# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""One workload gives the card the same commands under Linux's driver and ours.

The card ignores many fields that silicon may not, so this is the best
evidence that the module would drive a real adapter.
"""
import re
import unittest
from collections import Counter
from typing import Collection, Iterable, Iterator, Optional

import built
import mailboxes
from checks import CHIPS, KERNELS, PATIENT, Shared, or_all, variants
from differences import EXPLAINED
from mailboxes import Command, Value
from renaming import Renaming

# The sizes of our tables.
MTHCA_ARGUMENTS = ("rdb_per_qp=16", "num_mpt=262144")
MLX4_ARGUMENTS = ("log_num_mgm_entry_size=8",)
WORKLOAD = """
    setarch --addr-no-randomize {workload}
    insmod {kernel_user} portable=1; rmmod kernel_user
    echo rack 7 >/sys/class/infiniband/{device}/node_desc
    set /dev/infiniband/issm*
    smpquery {patient} -P {first} -D nodeinfo 0,{first},{lid} <$1
    perfquery {patient} -P {first} {lid} {last}"""

MEMORY_FREE = {"RUN_FW", "SET_ICM_SIZE", "MAP_FA", "MAP_ICM", "MAP_ICM_AUX",
               "UNMAP_FA", "UNMAP_ICM", "UNMAP_ICM_AUX"}
OWN_COMMANDS = {
    "connectx": MEMORY_FREE | {"MOD_STAT_CFG", "QUERY_PORT", "QUERY_HCA",
                               "SET_NODE"},
    "arbel": MEMORY_FREE | {"ENABLE_LAM"},
    "tavor": {"SYS_EN", "SYS_DIS", "QUERY_DDR"}}
NEVER_SENT = {
    # It follows a failed send, and has the mailbox of the other transitions.
    "SQE2RTS_QP",
    # It is for a Tavor that hides its memory.
    "WRITE_MTT",
    # Only mlx4 has a use for these.
    "SYNC_TPT", "DIAG_RPRT",
    # They are for variants of ConnectX.
    "SENSE_PORT", "QUERY_FUNC", "MAD_DEMUX", "GET_OP_REQ",
    # It is an extension of the software card's, which mlx4 does not know.
    "RESIZE_SRQ",
}


def without_private_regions(commands: Iterable[Command]) -> Iterator[Command]:
    """ib_mthca gives each kernel PD a physical region, beside the core's."""
    served_pds, private_regions = set(), set()
    for command in commands:
        fields = command.fields
        if fields.get("MFHCA_MPT_PHYSICAL") and (
                fields["MFHCA_MPT_PD"] not in served_pds):
            served_pds.add(fields["MFHCA_MPT_PD"])
            private_regions.add(fields["inmod"])
        elif command.name == "HW2SW_MPT" and (
                fields["inmod"] in private_regions):
            private_regions.remove(fields["inmod"])
        else:
            yield command


def without_ethernet(commands: list[Command],
                     ports: Collection[int]) -> Iterator[Command]:
    """mlx4 gives any other port a QP1 with its CQ, and asks for its link."""
    others = {1, 2}.difference(ports)
    start = next(at for at, command in enumerate(commands)
                 if command.name == "CONF_SPECIAL_QP")
    qps = {int(commands[start].fields["inmod"]) + 1 + port for port in others}
    cqs = {command.fields["MFHCA_QPC_SEND_CQ"] for command in commands
           if command.name == "RST2INIT_QP" and command.fields["inmod"] in qps}
    numbers = {"QP": qps, "CQ": cqs, "PORT": others}
    yield from commands[:start]
    for command in commands[start:]:
        kind = command.name.split("_")[-1]
        if command.fields["inmod"] not in numbers.get(kind, ()):
            yield command


def without_reregistration(commands: list[Command]) -> Iterator[Command]:
    """mlx4 edits the entry in ICM, where the log has nothing to compare."""
    handed_over = set()
    skip = False
    for command, following in zip(commands, [*commands[1:], commands[0]]):
        handed_over.add(command.fields.get("MFHCA_MPT_INDEX", "none"))
        if command.name == "HW2SW_MPT" and (
                following.name == "SYNC_TPT"
                or following.fields.get("MFHCA_MPT_INDEX") in handed_over):
            skip = True
        elif skip:
            skip = False
        else:
            yield command


def text(value: Value) -> str:
    return hex(value) if isinstance(value, int) else repr(value)


def summary(command: Command) -> str:
    return " ".join([command.name, *(f"{name}={text(value)}" for name, value
                                     in command.fields.items() if value)])


class Run:
    """One driver's commands, apart by how much their order means."""

    def __init__(self, chip: str, commands: list[Command]) -> None:
        self.ordered: list[Command] = []
        self.unordered: Counter[str] = Counter()
        self.names = set()
        renaming = Renaming(chip, next(
            command for command in commands if command.name == "INIT_HCA"))
        for command in without_reregistration(commands):
            renaming.apply(command)
            self.names.add(command.name)
            # The drivers ask the same things, but not as often.
            if command.name in ("MAD_IFC", "QUERY_HCA", "MOD_STAT_CFG",
                                "DIAG_RPRT", "SENSE_PORT"):
                self.unordered[summary(command)] = 1
            elif self.has_no_fixed_place(command):
                self.unordered[summary(command)] += 1
            else:
                self.ordered.append(command)

    @staticmethod
    def has_no_fixed_place(command: Command) -> bool:
        """ICM comes on demand, and the drivers give things up in any order."""
        return (command.name.startswith(("HW2SW_", "UNMAP_"))
                or command.name in ("MAP_ICM", "MAP_EQ", "CLOSE_IB",
                                    "CONF_SPECIAL_QP", "GET_OP_REQ",
                                    "QUERY_FUNC"))


def differences(stock: Run, ours: Run) -> Iterator[str]:
    for theirs, mine in zip(stock.ordered, ours.ordered, strict=True):
        for field in theirs.fields | mine.fields:
            values = [each.fields.get(field, 0) for each in (theirs, mine)]
            if values[0] != values[1]:
                yield " ".join([mine.name, field, *map(text, values)])
    for side, one, other in ("stock", stock, ours), ("mfhca", ours, stock):
        for command in (one.unordered - other.unordered).elements():
            yield f"only {side}: {command}"


class Mailboxes(Shared):
    maxDiff: Optional[int] = None
    logs_commands = True
    # With one, mlx4 makes fewer EQs than we do.
    needs_two_processors = True
    provider = "stock"
    expected_log = "ib_mthca .* full"
    # Those that are InfiniBand.
    ports = (1, 2)
    # What a variant adds to the commands of its chip.
    extra_commands: set[str] = set()

    @property
    def explained(self) -> dict[str, int]:
        return EXPLAINED[self.chip]

    def let_requests_end(self) -> None:
        """Waits for what the driver does in the background."""

    @classmethod
    def setUpClass(cls) -> None:
        cls.kernel_user = built.kernel_user(cls.kernel)
        cls.boot()
        cls.addClassCleanup(cls.leave)

    def record(self, driver: str, *arguments: str) -> list[Command]:
        guest = self.guest
        [card] = self.cards()
        guest.choose(driver, "stock", arguments)
        self.commands.read()
        guest.load([card])
        guest.run(WORKLOAD.format(
            workload=built.program(guest, "vm_workload"),
            kernel_user=built.install(guest, self.kernel_user),
            patient=PATIENT, device=guest.devices[0], first=self.ports[0],
            last=self.ports[-1], lid=2 * card.number + self.ports[-1]))
        self.let_requests_end()
        guest.unload()
        return list(mailboxes.parse(self.chip, self.commands.read()))

    def record_stock(self) -> list[Command]:
        if self.chip == "connectx":
            return list(without_ethernet(
                self.record("stock", *MLX4_ARGUMENTS), self.ports))
        return list(without_private_regions(
            self.record("stock", *MTHCA_ARGUMENTS)))

    def test_both_drivers_send_the_same(self) -> None:
        stock = Run(self.chip, self.record_stock())
        ours = Run(self.chip, self.record("mfhca"))
        self.assertEqual(
            set(mailboxes.OPCODES.values()) - ours.names,
            NEVER_SENT.union(*OWN_COMMANDS.values()) - OWN_COMMANDS[self.chip]
            - self.extra_commands)
        self.assertEqual([command.name for command in stock.ordered],
                         [command.name for command in ours.ordered])
        explained = self.explained
        found = Counter(
            next((pattern for pattern in explained
                  if re.fullmatch(pattern, difference)), difference)
            for difference in differences(stock, ours))
        self.assertEqual(dict(found), explained)


def load_tests(loader, tests, pattern):
    return variants(Mailboxes, kernel=or_all(KERNELS[-1:], KERNELS),
                    chip=CHIPS)


if __name__ == "__main__":
    unittest.main()
