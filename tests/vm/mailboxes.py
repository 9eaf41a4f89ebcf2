# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Reads the log of `mfhca serve --log-commands` into named fields."""
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Union

HEADERS = Path(__file__).resolve().parents[2] / "include/mfhca/hw"
SOURCE = "".join(path.read_text() for path in sorted(HEADERS.glob("*.h"))
                 ).replace("\\\n", "")
OPCODES = {int(value, 16): name for name, value
           in re.findall(r"MFHCA_CMD_(\w+) =\s+(0x\w+)", SOURCE)}
FIELD = re.compile(r"#define (\w+)\s+\((\w+), (0x\w+)(?:, (\d+), (\d+))?\)")
FIELDS = sorted(FIELD.findall(SOURCE), key=lambda field: not field[3])
# Of the fields that give no bits, these have 64. The rest are runs of bytes.
WIDE = re.compile("_(BASE|START|LENGTH|ADDRESS|RECORD)$")

Value = Union[int, str]
Fields = dict[str, Value]

# For each part of a mailbox: its layout, its offset, and a prefix for names.
PARTS = {
    "INIT_HCA": [("mfhca_init_hca", 0, "")],
    "SET_IB": [("mfhca_set_port", 0, "")],
    "MAD_IFC": [("mfhca_mad_origin", 0x100, "")],
    "SW2HW_MPT": [("mfhca_mpt", 0, "")],
}
INFINIHOST_PARTS = {
    **PARTS,
    "QP": [("mfhca_qpc", 0x08, ""), ("mfhca_qp_path", 0x28, ""),
           ("mfhca_qp_path", 0x48, "alternate ")],
    "INIT_IB": [("ih_init_port", 0, "")],
    "SW2HW_EQ": [("mfhca_eqc", 0, "")],
    "SW2HW_CQ": [("mfhca_cqc", 0, "")],
    "RESIZE_CQ": [("mfhca_cqc", 0, "")],
    "SW2HW_SRQ": [("arbel_srqc", 0, ""), ("tavor_srqc", 0, "")],
}
CONNECTX_PARTS = {
    **PARTS,
    "QP": [("mfhca_qpc", 0x08, ""), ("cx_pages", 0xd0, ""),
           ("mfhca_qp_path", 0x20, ""), ("cx_schedule", 0x40, ""),
           ("mfhca_qp_path", 0x4c, "alternate "),
           ("cx_schedule", 0x6c, "alternate ")],
    "MOD_STAT_CFG": [("cx_configuration", 0, "")],
    "SW2HW_EQ": [("mfhca_eqc", 0, ""), ("cx_pages", 0x18, "")],
    "SW2HW_CQ": [("mfhca_cqc", 0, ""), ("cx_pages", 0x18, "")],
    "RESIZE_CQ": [("mfhca_cqc", 0, ""), ("cx_pages", 0x18, "")],
    "SW2HW_SRQ": [("cx_srqc", 0, ""), ("cx_pages", 0x10, "")],
}
# A layout has the fields of all chips. Their names tell whose each is.
DIALECTS = {"connectx": (CONNECTX_PARTS, ("MFHCA_", "CX_")),
            "arbel": (INFINIHOST_PARTS, ("MFHCA_", "IH_", "ARBEL_")),
            "tavor": (INFINIHOST_PARTS, ("MFHCA_", "IH_", "TAVOR_"))}


@dataclass
class Command:
    name: str
    box: bytes
    fields: Fields


def declared(chip: str, command: str) -> Iterator[tuple[str, int, int]]:
    """Gives each field's name, first bit and width, the narrow ones first."""
    all_parts, prefixes = DIALECTS[chip]
    parts = all_parts.get("QP" if command.endswith("_QP") else command, [])
    found = [field for field in FIELDS if field[0].startswith(prefixes)]
    for name, layout, offset, high, low in found:
        for wanted, start, prefix in parts:
            bit = 8 * (start + int(offset, 16))
            if layout == wanted and high:
                yield (prefix + name, bit + 31 - int(high),
                       int(high) - int(low) + 1)
            elif layout == wanted and WIDE.search(name):
                yield prefix + name, bit, 64


def split(chip: str, command: str, box: bytes) -> Fields:
    """Every bit ends up in just one field: if in no other, in its word's."""
    size = 8 * len(box)
    rest = int.from_bytes(box, "big")
    words = [(f"word {bit // 8:#x}", bit, 32) for bit in range(0, size, 32)]
    fields: Fields = {}
    for name, first, width in *declared(chip, command), *words:
        shift = size - first - width
        if shift >= 0:
            value = rest >> shift & (1 << width) - 1
            rest ^= value << shift
            fields[name] = value
    assert not rest
    return fields


def names(log: str) -> list[str]:
    return [OPCODES[int(opcode, 16)]
            for opcode in re.findall(r" op=(\w+)", log)]


def parse(chip: str, log: str) -> Iterator[Command]:
    for line in log.splitlines():
        words = dict(word.split("=") for word in line.split())
        name = OPCODES[int(words["op"], 16)]
        box = bytes.fromhex(words["box"])
        fields = split(chip, name, box)
        for word in "opmod", "inmod", "status":
            fields[word] = int(words[word], 0)
        # With a mailbox, this is no more than its address.
        if not box:
            fields["in"] = int(words["in"], 0)
        yield Command(name, box, fields)
