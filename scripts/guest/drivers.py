# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A guest whose cards have the chosen kernel module and provider."""
import contextlib
import re
import shlex
from dataclasses import dataclass
from typing import Optional, Sequence

from . import build, module
from .chips import OURS, PCI_DEVICES, Chip, Stack
from .host import Failure
from .machine import Machine, Plug

SIDES = ("mfhca", "stock")
PCI_VENDOR = "0x15b3"
PORT_PATIENCE_TENTHS = 300


@dataclass(frozen=True)
class Card:
    number: int
    function: str
    chip: Chip

    def stack(self, side: str) -> Stack:
        return self.chip.stock if side == "stock" else OURS

    @property
    def sysfs(self) -> str:
        return f"/sys/bus/pci/devices/{self.function}"


class Guest(Machine):
    """Unless `load` is false, it boots with every port ACTIVE.

    Of its `cards`, those in `loaded` have a driver, and are its `devices`.
    """

    def __init__(self, plugs: Sequence[Plug], kernel: str = "6.1",
                 driver: str = "mfhca", provider: str = "mfhca",
                 kernel_arguments: Sequence[str] = (),
                 module_arguments: Sequence[str] = (),
                 load: bool = True, kvm: bool = False,
                 processors: int = 2) -> None:
        super().__init__(plugs, kernel, kernel_arguments, kvm, processors)
        self.driver = driver
        self.provider = provider
        self.module_arguments = module_arguments
        self.load_at_boot = load
        self.loaded: Sequence[Card] = ()
        self.devices: list[str] = []

    def __enter__(self) -> "Guest":
        super().__enter__()
        return self

    def boot(self, cleanup: contextlib.ExitStack) -> None:
        if self.driver == "mfhca":
            self.environment["MFHCA_MODULE"] = str(module.path(self.kernel))
        super().boot(cleanup)

    def furnish(self) -> None:
        super().furnish()
        self.loaded = ()
        self.devices = []
        # The copy is there for users who may not read the build directory.
        found = self.run(f"""
            cp -r {shlex.quote(str(build.provider()))} /run/provider
            chmod -R a+rX /run/provider
            modprobe --all ib_uverbs ib_umad rdma_ucm
            for function in /sys/bus/pci/devices/*; do
                read vendor <$function/vendor
                read device <$function/device
                [ $vendor != {PCI_VENDOR} ] || echo ${{function##*/}} $device
            done""")
        self.cards = [Card(number, function, PCI_DEVICES[int(device, 16)])
                      for number, (function, device)
                      in enumerate(map(str.split, found.splitlines()))]
        self.environment["MFHCA_FUNCTIONS"] = " ".join(
            card.function for card in self.cards)
        self.choose(self.driver, self.provider)
        if self.load_at_boot:
            self.load()

    def choose(self, driver: str, provider: str,
               module_arguments: Optional[Sequence[str]] = None) -> None:
        """Sets the mix for the next load()."""
        self.driver = driver
        self.provider = provider
        if module_arguments is not None:
            self.module_arguments = module_arguments
        self.environment.pop("RDMAV_DRIVERS", None)
        self.environment.pop("MFHCA_CLAIM_STOCK", None)
        if provider == "mfhca":
            self.environment["RDMAV_DRIVERS"] = "/run/provider/libmfhca"
            if driver == "stock":
                self.environment["MFHCA_CLAIM_STOCK"] = "1"

    def stacks(self) -> list[Stack]:
        return list(dict.fromkeys(card.stack(self.driver)
                                  for card in self.loaded))

    def load(self, cards: Sequence[Card] = ()) -> None:
        """Gives a driver to those cards alone, or else to all."""
        self.loaded = cards or self.cards
        arguments = shlex.join(self.module_arguments)
        if self.driver == "stock":
            lines = [f"echo none >{card.sysfs}/driver_override"
                     for card in self.cards if card not in self.loaded]
            for first, *others in (stack.modules for stack in self.stacks()):
                lines.append(f"modprobe {first} {arguments}")
                lines += [f"modprobe {other}" for other in others]
        else:
            if self.provider == "stock":
                arguments += " stock_abi=1"
            path = shlex.quote(str(module.path(self.kernel)))
            lines = [f"insmod {path} {arguments}"]
            lines += [f"mfhca bind {card.function}" for card in self.loaded]
        self.run("\n".join(lines))
        self.check_module()
        self.wait_for_ports()
        self.check_provider()

    def unload(self) -> None:
        """Leaves the cards free for either module."""
        self.run("\n".join(
            [f"rmmod {' '.join(reversed(stack.modules))}"
             for stack in self.stacks()]
            + [f"echo >{card.sysfs}/driver_override" for card in self.cards]))
        self.loaded = ()
        self.devices = []

    def check_module(self) -> None:
        """Also learns the devices' names, in the order of the cards."""
        self.devices = []
        for card in self.loaded:
            found = self.run(f"""
                cd {card.sysfs}
                [ ! -e driver ] || readlink driver/module
                [ ! -e infiniband ] || echo infiniband/*""")
            wanted = card.stack(self.driver).modules[0]
            match = re.fullmatch(rf".*/{wanted}\ninfiniband/(\w+)\n", found)
            if not match:
                raise Failure(f"{wanted} did not take the card at "
                              f"{card.function}:\n{found}"
                              + self.run("dmesg | tail -n 20").rstrip())
            self.devices.append(match[1])

    def wait_for_ports(self) -> None:
        """An Ethernet port has no link in a guest."""
        self.run(f"""
            layers=$(grep -l InfiniBand \
                /sys/class/infiniband/*/ports/*/link_layer)
            states=${{layers//link_layer/state}}
            for ((i = 0; i < {PORT_PATIENCE_TENTHS}; i++)); do
                grep -qv ACTIVE $states || exit 0
                sleep 0.1
            done
            grep -v ACTIVE $states
            false""")

    def providers(self) -> str:
        """A line for each device: its name, and its provider's path."""
        return self.run(shlex.quote(
            str(build.program("which_provider", "-libverbs"))))

    def check_provider(self) -> None:
        found = self.providers()
        for card, device in zip(self.loaded, self.devices):
            wanted = card.stack(self.provider).provider
            if not re.search(rf"^{device} .*/{wanted}-rdmav", found, re.M):
                raise Failure(f"{wanted} did not take {device}:\n{found}")
