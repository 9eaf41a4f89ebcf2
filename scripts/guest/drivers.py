# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A guest whose cards have the chosen kernel module and provider."""
import contextlib
import re
import shlex
from pathlib import Path
from typing import Sequence

from . import build
from .host import Failure
from .machine import Machine

MODULES = {"mfhca": "ib_mfhca", "stock": "ib_mthca"}
PROVIDERS = {"mfhca": "libmfhca", "stock": "libmthca"}
PCI_VENDOR = "0x15b3"
PORT_PATIENCE_TENTHS = 300


class Guest(Machine):
    """Unless `load` is false, it boots with every port ACTIVE."""

    def __init__(self, cards: Sequence[Path], kernel: str = "6.1",
                 driver: str = "mfhca", provider: str = "mfhca",
                 kernel_arguments: Sequence[str] = (),
                 module_arguments: Sequence[str] = (),
                 load: bool = True) -> None:
        super().__init__(cards, kernel, kernel_arguments)
        self.driver = driver
        self.provider = provider
        self.module_arguments = module_arguments
        self.load_at_boot = load
        self.devices: list[str] = []

    def __enter__(self) -> "Guest":
        super().__enter__()
        return self

    def boot(self, cleanup: contextlib.ExitStack) -> None:
        if self.driver == "mfhca":
            self.environment["MFHCA_MODULE"] = str(build.module(self.kernel))
        super().boot(cleanup)
        # The copy is there for users who may not read the build directory.
        self.functions = self.run(f"""
            cp -r {shlex.quote(str(build.provider()))} /run/provider
            chmod -R a+rX /run/provider
            modprobe --all ib_uverbs ib_umad rdma_ucm
            for function in /sys/bus/pci/devices/*; do
                read vendor <$function/vendor
                [ $vendor != {PCI_VENDOR} ] || echo ${{function##*/}}
            done""").split()
        self.environment["MFHCA_FUNCTIONS"] = " ".join(self.functions)
        self.choose(self.driver, self.provider)
        if self.load_at_boot:
            self.load()

    def choose(self, driver: str, provider: str) -> None:
        """Sets the mix for the next load()."""
        self.driver = driver
        self.provider = provider
        self.environment.pop("RDMAV_DRIVERS", None)
        self.environment.pop("MFHCA_CLAIM_STOCK", None)
        if provider == "mfhca":
            self.environment["RDMAV_DRIVERS"] = "/run/provider/libmfhca"
            if driver == "stock":
                self.environment["MFHCA_CLAIM_STOCK"] = "1"

    def load(self) -> None:
        arguments = shlex.join(self.module_arguments)
        if self.driver == "stock":
            self.run(f"modprobe ib_mthca {arguments}")
        else:
            if self.provider == "stock":
                arguments += " stock_abi=1"
            module = shlex.quote(str(build.module(self.kernel)))
            self.run(f"insmod {module} {arguments}\n" + "".join(
                f"mfhca bind {function}\n" for function in self.functions))
        self.check_module()
        self.wait_for_ports()
        self.check_provider()

    def unload(self) -> None:
        """Leaves the cards free for either module."""
        self.run(f"rmmod {MODULES[self.driver]}\n" + "".join(
            f"echo >/sys/bus/pci/devices/{function}/driver_override\n"
            for function in self.functions))

    def check_module(self) -> None:
        """Also learns the devices' names, in the order of the cards."""
        self.devices = []
        for function in self.functions:
            found = self.run(f"""
                cd /sys/bus/pci/devices/{function}
                [ ! -e driver ] || readlink driver/module
                [ ! -e infiniband ] || ls infiniband""")
            match = re.fullmatch(rf".*/{MODULES[self.driver]}\n(\S+)\n", found)
            if not match:
                raise Failure(f"{MODULES[self.driver]} did not take the card "
                              f"at {function}:\n{found}"
                              + self.run("dmesg | tail -n 20").rstrip())
            self.devices.append(match[1])

    def wait_for_ports(self) -> None:
        self.run(f"""
            for ((i = 0; i < {PORT_PATIENCE_TENTHS}; i++)); do
                grep -qv ACTIVE /sys/class/infiniband/*/ports/*/state || exit 0
                sleep 0.1
            done
            grep -v ACTIVE /sys/class/infiniband/*/ports/*/state
            false""")

    def providers(self) -> str:
        """A line for each device: its name, and its provider's path."""
        return self.run(shlex.quote(
            str(build.program("which_provider", "-libverbs"))))

    def check_provider(self) -> None:
        found = self.providers()
        wanted = PROVIDERS[self.provider]
        for device in self.devices:
            if not re.search(rf"^{device} .*/{wanted}-rdmav", found, re.M):
                raise Failure(f"{wanted} did not take {device}:\n{found}")
