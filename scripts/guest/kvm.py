# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Whether guests can use KVM.

Some hosts have a /dev/kvm that makes machines but cannot run a stock kernel
in one, so only a boot can tell.
"""
import os
import platform
from pathlib import Path

from . import cache, chips
from .drivers import Guest
from .host import Failure
from .server import Server


class Trial(Guest):
    """Linux's driver needs the card's registers, DMA and interrupts."""
    # Slower than this, KVM would be no gain.
    boot_patience = 30

    def __init__(self, server: Server, kernel: str) -> None:
        super().__init__([server.plug(0)], kernel, driver="stock",
                         provider="stock", kvm=True)


def works(kernel: str) -> bool:
    """Tries that kernel, unless one has been tried on this host."""
    def try_boot(work: Path, root: Path) -> None:
        root.mkdir()
        # A failure to fetch these would say nothing of KVM.
        cache.qemu()
        cache.tools()
        with Server([chips.DEFAULT]) as server:
            try:
                with Trial(server, kernel):
                    pass
            except Failure as failure:
                (root / "failure").write_text(f"{failure}\n")

    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    trial = cache.entry(f"kvm-on-{platform.release()}", try_boot)
    return not (trial / "failure").exists()
