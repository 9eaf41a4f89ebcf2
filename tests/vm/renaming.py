# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Replaces what two drivers may choose differently with what must agree.

An object is named by its place in the order of making, so a field must still
point at the same one. An address must still be valid, and shared with nothing.
"""
import re
from collections import Counter, defaultdict

from mailboxes import Command, Fields, Value

PAGE = 4096
MTT_ENTRY = 8
RDB_ENTRY = 32
SPECIAL_QPS = 4
TRANSACTION_ID = "word 0x8", "word 0xc"
MEMBER_FLAGS = 0xff000000
MEMBERS_AT = 0x20

# The fields that hold the number of an object, by their endings.
REFERENCES = {"cq": ("_SEND_CQ", "_RECEIVE_CQ", "SRQC_CQ", "CQC_NUMBER"),
              "srq": ("QPC_SRQ", "SRQC_NUMBER"),
              "qp": ("QPC_NUMBER", "QPC_REMOTE_QPN", "ORIGIN_QPN")}
# No command makes these, so each is named when it is first seen.
DOMAINS = {"pd": "_PD", "uar": "_UAR", "xrcd": "_XRCD"}


class Renaming:
    def __init__(self, chip: str, init_hca: Command) -> None:
        self.rotates_keys = chip != "tavor"
        self.made: Counter[str] = Counter()
        self.hca = init_hca.fields
        # Of the live objects, by their kind and number.
        self.names: dict[str, dict[Value, str]] = defaultdict(dict)
        self.keys: dict[int, int] = {}
        self.translations: dict[str, range] = {}
        self.records: dict[str, int] = {}
        self.special_qps = range(0)

    def make(self, kind: str, number: Value) -> None:
        assert number not in self.names[kind], f"{kind} {number} is in use"
        self.made[kind] += 1
        self.names[kind][number] = f"{kind} {self.made[kind]}"

    def apply(self, command: Command) -> None:
        fields = command.fields
        if command.name == "CONF_SPECIAL_QP":
            self.place_special_qps(fields)
        elif match := re.search("_(MPT|EQ|CQ|SRQ|QP)$", command.name):
            self.apply_to_object(command.name, match[1].lower(), fields)
        elif command.name == "MAD_IFC":
            # Programs choose these at random.
            fields.update(dict.fromkeys(TRANSACTION_ID, 0))
            self.rename_references(fields)
        elif command.name == "WRITE_MGM":
            self.rename_members(command)
        elif command.name in ("MAP_FA", "MAP_ICM_AUX", "MAP_ICM"):
            command.fields = self.mapping(command)
        elif command.name == "UNMAP_ICM":
            fields["in"] = self.place_of(int(fields["in"]))

    def place_special_qps(self, fields: Fields) -> None:
        if fields["inmod"] and not self.special_qps:
            first = int(fields["inmod"])
            self.special_qps = range(first, first + SPECIAL_QPS)
        if fields["inmod"]:
            fields["inmod"] = f"{self.special_qps.index(fields['inmod'])} on"

    def apply_to_object(self, command: str, kind: str, fields: Fields) -> None:
        if command == "MAP_EQ":
            return
        flags, number = divmod(int(fields["inmod"]), 1 << 24)
        if command.startswith(("SW2HW", "RST2INIT")):
            self.make(kind, number)
        name = self.names[kind][number]
        fields["inmod"] = f"{name}, {flags:#x}"
        if kind == "eq" or number in self.special_qps and kind == "qp":
            fields["inmod"] += f", at {self.fixed_place(kind, number)}"

        if command == "SW2HW_MPT":
            self.add_region(name, number, fields)
        if fields.get("IH_QPC_RDB_ADDRESS"):
            self.rename_rdb(number, fields)
        self.rename_queue_memory(name, fields)
        self.rename_references(fields)
        if command.startswith(("HW2SW", "2RST")):
            del self.names[kind][number]
            self.translations.pop(name, None)
            self.records.pop(name, None)

    def fixed_place(self, kind: str, number: int) -> int:
        return number if kind == "eq" else self.special_qps.index(number)

    def rename_references(self, fields: Fields) -> None:
        for field, value in fields.items():
            if field.endswith("_LKEY") and not field.startswith("CX_"):
                fields[field] = self.region_of(int(value))
            for kind, endings in REFERENCES.items():
                if field.endswith(endings):
                    fields[field] = self.names[kind].get(value, value)
            for kind, ending in DOMAINS.items():
                # Zero is for none, but may be the XRC domain of a plain SRQ.
                if field.endswith(ending) and (value or "SRQC" in field):
                    if value not in self.names[kind]:
                        self.make(kind, value)
                    fields[field] = self.names[kind][value]

    def rename_members(self, command: Command) -> None:
        """The rest of the entry is zero, however long a driver's are."""
        for at in range(MEMBERS_AT, len(command.box), 4):
            word = int(command.fields.pop(f"word {at:#x}"))
            if word:
                command.fields[f"word {at:#x}"] = "{}, {:#x}".format(
                    self.names["qp"][word & ~MEMBER_FLAGS],
                    word & MEMBER_FLAGS)

    def index_of(self, table: str, number: int) -> int:
        return number % (1 << int(self.hca[f"MFHCA_INIT_LOG_{table}"]))

    def rename_rdb(self, number: int, fields: Fields) -> None:
        offset = (int(fields["IH_QPC_RDB_ADDRESS"])
                  - int(self.hca["MFHCA_INIT_RDB_BASE"])) % (1 << 32)
        entries = offset / RDB_ENTRY / self.index_of("QPS", number)
        fields["IH_QPC_RDB_ADDRESS"] = f"after {entries} for each QP before"

    def region_of(self, key: int) -> str:
        index = self.index_of("MPTS", key >> 8 if self.rotates_keys else key)
        assert self.keys[index] == key, f"{key:#x} is stale"
        return self.names["mpt"][index]

    def add_region(self, name: str, index: int, fields: Fields) -> None:
        number = int(fields["MFHCA_MPT_INDEX"])
        assert index == self.index_of("MPTS", number)
        self.keys[index] = ((number << 8 | number >> 24) % (1 << 32)
                            if self.rotates_keys else number)
        fields["MFHCA_MPT_INDEX"] = name
        if not (address := int(fields["MFHCA_MPT_MTT_ADDRESS"])):
            return
        if "CX_MPT_PAGE_SHIFT" in fields:
            page = 1 << int(fields["CX_MPT_PAGE_SHIFT"])
            # mlx4 takes the largest that the process's pages happen to allow.
            fields["CX_MPT_PAGE_SHIFT"] = min(page, PAGE)
        else:
            page = PAGE << int(fields["IH_MPT_LOG_PAGES"])
            # So do we, while ib_mthca never does.
            fields["IH_MPT_LOG_PAGES"] = 0
            address -= int(self.hca["MFHCA_INIT_MTT_BASE"])
        size = (int(fields["MFHCA_MPT_START"]) % page
                + int(fields["MFHCA_MPT_LENGTH"]))
        self.claim_translation(name, address, int(
            fields.get("CX_MPT_MTT_ENTRIES") or -(-size // page)))
        fields["MFHCA_MPT_MTT_ADDRESS"] = "its own run"

    def rename_queue_memory(self, name: str, fields: Fields) -> None:
        """ConnectX has addresses in a queue's context, and no region."""
        if fields.get("CX_PAGES_MTT_LOW"):
            self.claim_translation(name, int(fields["CX_PAGES_MTT_LOW"]), 1)
            fields["CX_PAGES_MTT_LOW"] = "its own run"
            fields["CX_PAGES_LOG_SIZE"] = "as the pages allow"
        for field, address in fields.items():
            if re.fullmatch("CX_.*_RECORD", field) and address:
                assert not int(address) % (8 if "CQC" in field else 4)
                assert address not in self.records.values()
                self.records[name] = int(address)
                fields[field] = "its own record"

    def claim_translation(self, name: str, offset: int, entries: int) -> None:
        """Any run of the table will do, if nothing else has it."""
        run = range(offset, offset + entries * MTT_ENTRY)
        base = int(self.hca["MFHCA_INIT_MTT_BASE"])
        end = min(start for start in self.bases() if start > base)
        assert 0 < run.start and base + run.stop <= end
        assert not offset % MTT_ENTRY
        assert all(run.stop <= other.start or other.stop <= run.start
                   for other in self.translations.values())
        self.translations[name] = run

    def bases(self) -> dict[int, str]:
        """Tables that are not there have the base zero too."""
        return {int(value): field for field, value in self.hca.items()
                if field.endswith("_BASE")} | {0: "the first table"}

    def place_of(self, address: int) -> str:
        bases = self.bases()
        base = max(start for start in bases if start <= address)
        return f"{bases[base]} + {address - base:#x}"

    def mapping(self, command: Command) -> Fields:
        """The host's allocator decides where the blocks are, and how many."""
        box = command.box
        blocks = [(int.from_bytes(box[at:at + 8], "big"),
                   PAGE << int.from_bytes(box[at + 8:at + 16], "big") % PAGE)
                  for at in range(0, len(box), 16)]
        assert len(blocks) == command.fields["inmod"]
        fields = {name: command.fields[name] for name in ("opmod", "status")}
        fields["size"] = sum(size for _, size in blocks)
        if command.name == "MAP_ICM":
            fields["address"] = self.place_of(blocks[0][0])
            assert all(address + size == following for (address, size),
                       (following, _) in zip(blocks, blocks[1:]))
        return fields
