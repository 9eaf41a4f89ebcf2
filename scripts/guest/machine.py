# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""A guest under QEMU, which sees the host's files and runs shell scripts."""
import contextlib
import json
import os
import shlex
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from . import build, cache, initramfs
from .channel import Channel, Job
from .host import Failure, Word, spawn, tail

PATIENCE = 180
MEMORY = "2G"
# QEMU drops a card for good after one late reply, and the host may be busy.
CARD_TIMEOUT_MS = 60000

# A guest that panics ends QEMU. Its clock is only as steady as the host is
# idle, and perftest needs it to be the time-stamp counter.
KERNEL_ARGUMENTS = ("console=ttyS0", "loglevel=5", "panic=-1", "oops=panic",
                    "sysctl.kernel.hung_task_panic=1", "mitigations=off",
                    "tsc=reliable", "no_timer_check", "cryptomgr.notests")
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass(frozen=True)
class Plug:
    """A card's socket. A Tavor must not have posted writes: see serve.md."""
    path: Path
    posts_writes: bool
    # Behind one, a card can have PCI errors, and a reset of its bus.
    has_root_port: bool = False


@dataclass(frozen=True)
class Tap:
    """An interface of the host's, whose other end becomes the guest's eth0."""
    name: str
    # What runs a program in the interface's network namespace.
    enter: Sequence[str] = ()


class Machine:
    """A context manager: entering it boots, and leaving it cuts the power."""
    boot_patience = PATIENCE

    def __init__(self, plugs: Sequence[Plug] = (), kernel: str = "6.1",
                 kernel_arguments: Sequence[str] = (),
                 kvm: bool = False, processors: int = 2,
                 tap: Optional[Tap] = None) -> None:
        self.plugs = plugs
        self.kernel = kernel
        self.kernel_arguments = kernel_arguments
        self.kvm = kvm
        self.processors = processors
        self.tap = tap
        self.environment = {"HOME": "/tmp", "LANG": "C.UTF-8",
                            "PYTHONDONTWRITEBYTECODE": "1"}

    def qemu_command(self, agent: int) -> list[Word]:
        kernel = cache.kernel(self.kernel)
        command = cache.qemu() + [
            "-nodefaults", "-no-user-config", "-no-reboot", "-nic", "none",
            "-display", "none", "-serial", "stdio",
            "-accel", "kvm" if self.kvm else "tcg",
            "-cpu", "max,la57=off", "-smp", str(self.processors),
            "-machine", "q35,memory-backend=ram,sata=off,smbus=off,i8042=off",
            "-object", f"memory-backend-memfd,id=ram,size={MEMORY},share=on",
            "-kernel", kernel.image,
            "-initrd", initramfs.make(kernel, self.work),
            "-append", " ".join([*KERNEL_ARGUMENTS, *self.kernel_arguments]),
            "-virtfs", "local,path=/,mount_tag=host,security_model=none,"
                       "readonly=on,multidevs=remap",
            "-chardev", f"socket,id=agent,fd={agent}",
            "-device", "virtio-serial-pci,max_ports=2",
            "-device", "virtserialport,chardev=agent"]
        for slot, plug in enumerate(self.plugs):
            bus = f"port{slot}" if plug.has_root_port else "pcie.0"
            if plug.has_root_port:
                command += ["-device", f"pcie-root-port,id={bus},slot={slot}"]
            command += ["-device", json.dumps({
                "driver": "vfio-user-pci", "x-msg-timeout": CARD_TIMEOUT_MS,
                "x-no-posted-writes": not plug.posts_writes, "bus": bus,
                "socket": {"type": "unix", "path": str(plug.path)}})]
        if not self.tap:
            return command
        # With no virtio header, the host splits what UDP_SEGMENT has joined.
        return [*self.tap.enter, *command,
                "-netdev", f"tap,id=tap,ifname={self.tap.name},vnet_hdr=off,"
                           "script=no,downscript=no",
                "-device", "virtio-net-pci,netdev=tap,romfile="]

    def boot(self, cleanup: contextlib.ExitStack) -> None:
        self.environment["PATH"] = (f"{build.command().parent}:/run/tools:"
                                    f"{SYSTEM_PATH}")
        self.work = Path(cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="mfhca-guest-")))
        ours, theirs = socket.socketpair()
        cleanup.enter_context(ours)
        with theirs, open(self.work / "console", "wb") as console:
            self.qemu = spawn(*self.qemu_command(theirs.fileno()),
                              pass_fds=[theirs.fileno()], stdout=console,
                              stderr=subprocess.STDOUT)
        cleanup.callback(self.power_off)
        self.channel = Channel(ours, lambda: tail(self.console, 60))
        self.channel.wait_for(lambda: self.channel.boots > 0,
                              self.boot_patience)
        self.furnish()

    def kexec(self) -> None:
        """Boots again with no reset of the devices. Every job is lost."""
        boots = self.channel.boots
        job = self.start(shlex.join(map(str, (
            build.program("kexec"), cache.kernel(self.kernel).packed_image,
            self.work / "initramfs.cpio"))) + ' "$(</proc/cmdline)"')
        self.channel.wait_for(
            lambda: self.channel.boots > boots or job.status is not None,
            self.boot_patience)
        if job.status is not None:
            raise Failure(job.output.rstrip())
        self.furnish()

    def furnish(self) -> None:
        """Sets up what a kernel that has just booted lacks."""
        self.add_opensm()

    def add_opensm(self) -> None:
        usr = shlex.quote(str(cache.tools() / "usr"))
        wrapper = ("#!/bin/sh\nOSM_CACHE_DIR=/run OSM_TMP_DIR=/run "
                   f"LD_LIBRARY_PATH={usr}/lib/x86_64-linux-gnu "
                   f'exec {usr}/sbin/opensm --log_file stdout "$@"')
        self.run(f"mkdir /run/tools; echo {shlex.quote(wrapper)} "
                 ">/run/tools/opensm; chmod +x /run/tools/opensm")

    def power_off(self) -> None:
        self.qemu.kill()
        self.qemu.wait()

    def __enter__(self) -> "Machine":
        with contextlib.ExitStack() as cleanup:
            self.boot(cleanup)
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    @property
    def console(self) -> str:
        return (self.work / "console").read_text(errors="replace")

    def job(self, script: str) -> Job:
        """A job that has yet to start, in the host's working directory."""
        variables = shlex.join(f"{name}={value}"
                               for name, value in self.environment.items())
        return Job(self.channel, f"set -e -o pipefail; export {variables}; "
                                 f"cd {shlex.quote(os.getcwd())}; ", script)

    def start(self, script: str) -> Job:
        """Starts a script under `bash -e -o pipefail`, as root."""
        return self.channel.start(self.job(script))

    def run(self, script: str, timeout: float = PATIENCE) -> str:
        """Returns what the script wrote to both streams, or fails with it."""
        job = self.start(script)
        if job.wait(timeout):
            raise Failure(f"'{script}' ended with status {job.status}:\n"
                          f"{tail(job.output)}\n{tail(self.console)}".rstrip())
        return job.output

    def signal(self, job: Job, name: str = "TERM") -> None:
        self.channel.wait_for(lambda: job.pid is not None, PATIENCE)
        self.run(f"kill -s {name} -- -{job.pid}")

    def stop(self, job: Job) -> None:
        """Ends a job, unless it has ended by itself."""
        self.channel.wait_for(lambda: job.pid is not None, PATIENCE)
        if job.status is None:
            self.start(f"kill -KILL -- {job.pid} -{job.pid}")
            job.wait(PATIENCE)
