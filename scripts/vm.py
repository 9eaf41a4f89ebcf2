# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs COMMAND in a guest that has the card, and returns its status."""
import argparse
import contextlib
import os
import platform
import re
import shlex
import signal
import string
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

from guest import build, cache, chips, kvm
from guest.channel import Kind, Sink
from guest.drivers import SIDES, Guest
from guest.host import Failure
from guest.machine import Plug
from guest.server import Server

# As in `mfhca run`, apart from the statuses that programs use.
TROUBLE = 125
SIGNAL_STATUS = 128
MOST_CARDS = 8
INPUT_CHUNK = 16384
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGPIPE, signal.SIGTERM)
GUEST_MOUNTS = ("/dev", "/proc", "/run", "/sys")
SECONDS = {r"ms|msecs?|milliseconds?": 0.001, r"|s|secs?|seconds?": 1,
           r"m|mins?|minutes?": 60, r"h|hr|hours?": 3600}
OTHER_NAMES = {"ib_mfhca": "mfhca", "libmfhca": "mfhca", "linux": "stock",
               "upstream": "stock", "inbox": "stock", "rdma-core": "stock"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Failure(f"{message}; try 'scripts/vm --help'".replace("\n", "?"))


def seconds(text: str) -> float:
    number = text.lower().rstrip(string.ascii_lowercase + string.whitespace)
    for unit, scale in SECONDS.items():
        if (re.fullmatch(unit, text[len(number):].strip().lower())
                and 0 < float(number) * scale < threading.TIMEOUT_MAX):
            return float(number) * scale
    raise ValueError


def side(text: str) -> str:
    name = text.strip().lower()
    return OTHER_NAMES.get(name, name)


def kernel_version(text: str) -> str:
    return re.sub(r"^(linux)?[ -]*v?", "", text.strip().lower())


def respell(words: list[str], options: list[argparse.Action]) -> list[str]:
    """Makes --no-load of --NO_LOAD, and leaves values and COMMAND alone."""
    takes_value = {name: option.nargs != 0 for option in options
                   for name in option.option_strings}
    words, at = list(words), 0
    while at < len(words):
        name, equals, value = words[at].partition("=")
        name = name.lower().replace("_", "-")
        if name not in takes_value:
            break
        words[at] = name + equals + value
        at += 2 if takes_value[name] and not equals else 1
    return words


def parse() -> argparse.Namespace:
    parser = Parser(prog="scripts/vm", description=__doc__, allow_abbrev=False,
                    usage="%(prog)s [OPTION]... -- COMMAND [ARGUMENT]...")
    known: list[argparse.Action] = []

    def add(name: str, **details: Any) -> None:
        known.append(parser.add_argument(name, **details))

    add("--card", metavar="CHIP[,CHIP]...",
        help=f"{', '.join(chips.CHIPS)} (default: {chips.DEFAULT}); "
             "a list gives each card its own, and CHIP+NAME a variant")
    add("--driver", type=side, choices=SIDES, default="mfhca",
        help="the kernel module (default: mfhca)")
    add("--provider", type=side, choices=SIDES, default="mfhca",
        help="the libibverbs provider (default: mfhca)")
    add("--kernel", type=kernel_version, choices=cache.KERNEL_FLAVOURS,
        default="6.1", help="the version of Linux (default: 6.1)")
    add("--cards", type=int, choices=range(1, MOST_CARDS + 1), metavar="N",
        help="how many cards the guest has (default: 1)")
    add("--ports", type=int, choices=(1, 2), metavar="N",
        help="ports on each card: 1 (the default) or 2")
    add("--socket", type=Path, action="append", metavar="PATH",
        help="take a card from a running 'mfhca serve'; may be repeated")
    add("--strict", action="store_true",
        help="fail if the driver breaks one of the card's rules")
    add("--log-commands", type=Path, metavar="FILE",
        help="write each firmware command to FILE")
    add("--kernel-argument", action="append", default=[], metavar="WORD",
        help="add to the kernel's command line, as in slub_debug or pci=nomsi")
    add("--module-argument", action="append", default=[], metavar="NAME=VALUE",
        help="set a parameter of the module")
    add("--no-load", action="store_true", help="leave the module unloaded")
    add("--no-kvm", action="store_true",
        help="emulate the processors, even where KVM works")
    add("--timeout", type=seconds, metavar="SECONDS",
        help="fail if COMMAND takes longer")
    add("--print-headers", action="store_true",
        help="run nothing, but print the kernel's build directory")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)

    options = parser.parse_args(respell(sys.argv[1:], known))
    if options.command[:1] == ["--"]:
        del options.command[0]
    if not options.command and not options.print_headers:
        parser.error("no command given")
    if options.socket and (options.strict or options.log_commands
                           or options.card or options.cards or options.ports):
        parser.error("with --socket, give --card, --cards, --ports, --strict "
                     "and --log-commands to 'mfhca serve'")
    for path in options.socket or []:
        if not path.is_socket():
            raise Failure(f"{path} is not a socket")
    return options


def check_host() -> None:
    if platform.machine() != "x86_64":
        raise Failure("guests run the host's programs, so it must be x86_64")
    for mount in GUEST_MOUNTS:
        if Path.cwd().is_relative_to(mount):
            raise Failure(f"a guest has its own {mount}; "
                          "run this from another directory")


def writer(descriptor: int) -> Sink:
    def write(data: bytes) -> None:
        try:
            while data:
                data = data[os.write(descriptor, data):]
        except OSError:
            os.kill(os.getpid(), signal.SIGPIPE)

    return write


def forward_input(guest: Guest) -> None:
    with contextlib.suppress(OSError):
        while data := os.read(0, INPUT_CHUNK):
            guest.channel.send(0, Kind.INPUT, data)
    guest.channel.send(0, Kind.INPUT, b"")


def run_command(guest: Guest, options: argparse.Namespace) -> int:
    job = guest.job(f"exec -- {shlex.join(options.command)}")
    job.sinks = {Kind.OUTPUT: writer(1), Kind.ERRORS: writer(2)}
    guest.channel.start(job, Kind.START_WITH_INPUT)
    threading.Thread(target=forward_input, args=[guest], daemon=True).start()
    return job.wait(options.timeout)


def run(options: argparse.Namespace) -> int:
    check_host()
    build.directory()
    if options.print_headers:
        print(cache.kernel(options.kernel).headers)
        return 0
    with contextlib.ExitStack() as stack:
        if options.socket:
            # Any of them may be a Tavor.
            plugs = [Plug(path, posts_writes=len(options.socket) == 1)
                     for path in options.socket]
        else:
            # The server reads the chips' names, in all their spellings.
            plugs = stack.enter_context(Server(
                [chips.DEFAULT if options.card is None else options.card],
                options.strict, options.log_commands, options.ports or 1,
                options.cards)).plugs
        guest = stack.enter_context(Guest(
            plugs, options.kernel, options.driver, options.provider,
            options.kernel_argument, options.module_argument,
            load=not options.no_load,
            kvm=not options.no_kvm and kvm.works(options.kernel)))
        status = run_command(guest, options)
    return status


def leave(number: int, _: object) -> NoReturn:
    """The exception ends the guest and removes its files, undisturbed."""
    for other in ENDING_SIGNALS:
        signal.signal(other, signal.SIG_IGN)
    sys.exit(SIGNAL_STATUS + number)


def report(failure: BaseException) -> None:
    """The server may fail because the guest has, or the other way round."""
    if isinstance(failure.__context__, Failure):
        report(failure.__context__)
    print(f"vm: {failure}", file=sys.stderr)


def main() -> int:
    # Otherwise a socket of ours could take the place of a closed stream.
    while os.open(os.devnull, os.O_RDWR) <= 2:
        pass
    for number in ENDING_SIGNALS:
        signal.signal(number, leave)
    try:
        return run(parse())
    except (Failure, OSError) as failure:
        report(failure)
        return TROUBLE


if __name__ == "__main__":
    sys.exit(main())
