# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Replaces what two drivers may choose differently with what must agree.

Both hand out the same PDs, UARs, EQs, CQs, QPs and doorbell records, so those
are compared as they are. Keys, translation entries and SRQs do differ.
"""
from mailboxes import Command, Fields, Value

PAGE = 4096
MTT_ENTRY = 8
MTT_SEGMENT = 64
TRANSACTION_ID = "word 0x8", "word 0xc"


class Renaming:
    """Names each region and SRQ by its place in the order of their making."""

    def __init__(self) -> None:
        self.made = 0
        self.hca: Fields = {}
        self.srqs: dict[Value, str] = {}
        # Of the live regions, by their index in the table.
        self.names: dict[int, str] = {}
        self.keys: dict[int, int] = {}
        self.translations: dict[int, range] = {}

    def apply(self, command: Command) -> None:
        fields = command.fields
        if command.name == "INIT_HCA":
            self.hca = fields
        elif command.name == "SW2HW_MPT":
            self.add_region(fields)
        elif command.name == "HW2SW_MPT":
            index = int(fields["inmod"])
            fields["inmod"] = self.names.pop(index)
            self.translations.pop(index, None)
        elif command.name == "SW2HW_SRQ":
            self.add_srq(fields)
        elif command.name.endswith("_SRQ"):
            fields["inmod"] = self.srqs[fields["inmod"]]
        elif fields.get("MFHCA_QPC_HAS_SRQ"):
            fields["MFHCA_QPC_SRQ"] = self.srqs[fields["MFHCA_QPC_SRQ"]]
        elif command.name == "MAD_IFC":
            # Programs choose these at random.
            fields.update(dict.fromkeys(TRANSACTION_ID, 0))
        elif command.name in ("MAP_FA", "MAP_ICM_AUX", "MAP_ICM"):
            command.fields = self.mapping(command)
        for name, value in fields.items():
            if name.endswith("_LKEY"):
                fields[name] = self.region_of(int(value))

    def index_of(self, number: int) -> int:
        return number % (1 << int(self.hca["MFHCA_INIT_LOG_MPTS"]))

    def region_of(self, key: int) -> str:
        index = self.index_of(key >> 8)
        assert self.keys[index] == key, f"{key:#x} is stale"
        return self.names[index]

    def add_srq(self, fields: Fields) -> None:
        number = fields["inmod"]
        assert fields["ARBEL_SRQC_NUMBER"] == number
        self.made += 1
        self.srqs[number] = f"SRQ {self.made}"
        fields["inmod"] = fields["ARBEL_SRQC_NUMBER"] = self.srqs[number]

    def add_region(self, fields: Fields) -> None:
        number = int(fields["MFHCA_MPT_INDEX"])
        index = self.index_of(number)
        assert fields["inmod"] == index and index not in self.names
        self.made += 1
        self.names[index] = f"region {self.made}"
        self.keys[index] = (number << 8 | number >> 24) % (1 << 32)
        fields["inmod"] = fields["MFHCA_MPT_INDEX"] = self.names[index]
        if not fields["MFHCA_MPT_PHYSICAL"]:
            self.add_translation(index, fields)

    def add_translation(self, index: int, fields: Fields) -> None:
        """Any aligned run of the table will do, if no other region has it."""
        page = PAGE << int(fields["IH_MPT_LOG_PAGES"])
        offset = int(fields["MFHCA_MPT_START"]) % page
        size = offset + int(fields["MFHCA_MPT_LENGTH"])
        first = int(fields["MFHCA_MPT_MTT_ADDRESS"])
        run = range(first, first + -(-size // page) * MTT_ENTRY)
        base = int(self.hca["MFHCA_INIT_MTT_BASE"])
        end = min(int(value) for name, value in self.hca.items()
                  if name.endswith("_BASE") and int(value) > base)
        assert base < run.start and run.stop <= end and not first % MTT_SEGMENT
        assert all(run.stop <= other.start or other.stop <= run.start
                   for other in self.translations.values())
        self.translations[index] = run
        fields["MFHCA_MPT_MTT_ADDRESS"] = "its own run"

    @staticmethod
    def mapping(command: Command) -> Fields:
        """The host's allocator decides where the blocks are, and how many."""
        box = command.box
        blocks = [(int.from_bytes(box[at:at + 8], "big"),
                   PAGE << int.from_bytes(box[at + 8:at + 16], "big") % PAGE)
                  for at in range(0, len(box), 16)]
        assert len(blocks) == command.fields["inmod"]
        fields = {name: command.fields[name] for name in ("opmod", "status")}
        fields["size"] = sum(size for _, size in blocks)
        if command.name == "MAP_ICM":
            fields["address"] = blocks[0][0]
            assert all(address + size == following for (address, size),
                       (following, _) in zip(blocks, blocks[1:]))
        return fields
