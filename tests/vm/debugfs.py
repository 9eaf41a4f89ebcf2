# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Reads the module's tables in debugfs."""
from guest.drivers import Guest


def table(guest: Guest, name: str) -> dict[str, dict[str, int]]:
    """By the name of the row, and then by that of the column."""
    text = guest.run(
        f"cat /sys/kernel/debug/ib_mfhca/{guest.loaded[0].function}/{name}")
    header, *rows = (line.split() for line in text.splitlines())
    return {row[0]: {column: int(value, 0)
                     for column, value in zip(header[1:], row[1:])}
            for row in rows}


def usage(guest: Guest) -> dict[str, int]:
    """What is in use of each allocator, and mapped of each table."""
    return {f"{row} {column}": values[column]
            for name, column in (("allocators", "used"), ("icm", "mapped"))
            for row, values in table(guest, name).items()}
