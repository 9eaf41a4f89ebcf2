# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Guests under QEMU, with cards from `mfhca serve`."""
