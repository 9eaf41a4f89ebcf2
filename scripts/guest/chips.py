# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The chips that a card can be, and what drives each in stock Linux."""
from dataclasses import dataclass


@dataclass(frozen=True)
class Stack:
    """The first module is the PCI driver."""
    modules: tuple[str, ...]
    provider: str


@dataclass(frozen=True)
class Chip:
    name: str
    pci_device: int
    stock: Stack


OURS = Stack(("ib_mfhca",), "libmfhca")
MLX4 = Stack(("mlx4_core", "mlx4_ib"), "libmlx4")
MTHCA = Stack(("ib_mthca",), "libmthca")

CHIPS = {chip.name: chip for chip in (Chip("connectx", 0x1003, MLX4),
                                      Chip("arbel", 0x6282, MTHCA),
                                      Chip("tavor", 0x5a44, MTHCA))}
# The chip that has each PCI id. A variant may have an id of its own.
PCI_DEVICES = {chip.pci_device: chip for chip in CHIPS.values()}
PCI_DEVICES[0x1007] = CHIPS["connectx"]
PCI_DEVICES[0x6278] = CHIPS["tavor"]
DEFAULT = "connectx"
