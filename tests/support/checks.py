# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What the guest tests share: booting, running pairs, and judging logs."""
import contextlib
import dataclasses
import itertools
import os
import re
import tempfile
import time
import unittest
from pathlib import Path

from guest import chips, kvm
from guest.drivers import Guest
from guest.machine import PATIENCE
from guest.server import Server

FULL = bool(os.environ.get("MFHCA_TEST_FULL"))
KERNELS = ("6.1", "6.12")
CHIPS = os.environ.get("MFHCA_TEST_CARD", ",".join(chips.CHIPS)).split(",")
# Without U, whose stack traces are slow under emulation.
SLUB_DEBUG = "slub_debug=FZP"
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs"
LISTENING = "0A"
# The diagnostics give a MAD's reply a second, unless told otherwise.
PATIENT = f"-t {1000 * PATIENCE}"

# What any module from outside the kernel's tree causes.
HARMLESS = re.compile("loading out-of-tree module taints kernel"
                      "|module verification failed"
                      # ib_mthca misses the PCI bridge inside a real Tavor.
                      "|No bridge found for"
                      # What a busy host causes.
                      "|hrtimer: interrupt took|clocksource: Long readout"
                      "|sched: (RT throttling|DL replenish lagged)")

tcp_ports = itertools.count(18515)


@contextlib.contextmanager
def booted(chips=CHIPS[:1], **options):
    """Gives a Guest on a strict server of its own, which is `guest.server`.

    Its kernel log starts just before the module is loaded.
    """
    with Server(chips, strict=True, ports=2) as server:
        with booted_on(server, range(len(chips)), **options) as guest:
            yield guest


@contextlib.contextmanager
def booted_on(server, cards, load=True, kernel=KERNELS[0], **options):
    with Guest([server.plug(card) for card in cards], kernel, load=False,
               kvm=kvm.works(kernel), **options) as guest:
        guest.server = server
        guest.run("dmesg --clear")
        if load:
            guest.load()
        yield guest


def cards_of(guest, chip):
    return [card for card in guest.cards if card.chip.name == chip]


def or_all(usual, everything):
    return everything if FULL else usual


def chips_on(kernel):
    """The long form takes each chip and each kernel, but not each pair."""
    return CHIPS if FULL and kernel == KERNELS[0] else CHIPS[:1]


class Shared(unittest.TestCase):
    """Such classes take turns in one guest, which has cards of every chip.

    A class finds the cards of its chip loaded, and no others. It gets a new
    guest only if it boots in another way than the class before it.
    """
    kernel = KERNELS[0]
    kernel_arguments = ()
    needs_two_processors = False
    # As --card takes each.
    kinds_of_card = CHIPS
    cards_per_chip = 1
    has_root_ports = False
    # The server has a card of each of these too, for another guest.
    spare_chips = ()
    logs_commands = False

    chip = CHIPS[0]
    driver = "mfhca"
    provider = "mfhca"
    module_arguments = ()
    expected_log = None

    _way = None
    _running = contextlib.ExitStack()

    @classmethod
    def processors(cls):
        """Emulating two costs twice as much, in waits for each other."""
        return 2 if cls.needs_two_processors or (
            FULL and cls.kernel == KERNELS[-1]) else 1

    @classmethod
    def boot(cls):
        way = (cls.kernel, cls.kernel_arguments, cls.processors(),
               cls.cards_per_chip, cls.spare_chips, cls.logs_commands,
               cls.kinds_of_card, cls.has_root_ports, cls.furnish.__func__)
        if way == Shared._way:
            return
        Shared.power_off()
        unittest.addModuleCleanup(Shared.power_off)
        enter = Shared._running.enter_context
        log = Path(enter(tempfile.TemporaryDirectory())) / "commands"
        own = cls.kinds_of_card * cls.cards_per_chip
        server = enter(Server([*own, *cls.spare_chips], strict=True, ports=2,
                              log_commands=log if cls.logs_commands else None))
        server.plugs = [
            dataclasses.replace(plug, has_root_port=cls.has_root_ports)
            for plug in server.plugs]
        Shared.guest = enter(booted_on(
            server, range(len(own)), load=False, kernel=cls.kernel,
            kernel_arguments=cls.kernel_arguments,
            processors=cls.processors()))
        if cls.logs_commands:
            Shared.commands = enter(log.open())
        cls.furnish(enter)
        Shared._way = way

    @classmethod
    def furnish(cls, enter):
        """Sets up a new guest. What it enters lasts as long as that does."""

    @staticmethod
    def power_off():
        Shared._way = None
        Shared._running.close()

    @classmethod
    def cards(cls):
        return cards_of(cls.guest, cls.chip)

    @classmethod
    def setUpClass(cls):
        cls.boot()
        cls.addClassCleanup(cls.leave)
        cls.guest.choose(cls.driver, cls.provider, cls.module_arguments)
        cls.guest.load(cls.cards())
        cls.card = cls.guest.loaded[0]
        cls.device = cls.guest.devices[0]

    @classmethod
    def leave(cls):
        """A guest in which this fails is no good to the next class."""
        try:
            if cls.guest.loaded:
                cls.guest.unload()
            check_kernel_log(cls.guest, cls.expected_log)
        except Exception:
            Shared.power_off()
            raise

    def tearDown(self):
        check_kernel_log(self.guest, self.expected_log)


def variants(case, **choices):
    """The tests of a class, for each combination of those attributes."""
    suite = unittest.TestSuite()
    for values in itertools.product(*choices.values()):
        # While the module stays the same, unittest leaves the guest running.
        attributes = dict(zip(choices, values), __module__=__name__)
        if attributes.get("chip", CHIPS[0]) in CHIPS:
            name = "_".join([case.__name__, *map(str, values)])
            suite.addTests(unittest.defaultTestLoader.loadTestsFromTestCase(
                type(name, (case,), attributes)))
    return suite


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)
    return result


def start_pair(guest, command, client=None, address="127.0.0.1", devices=()):
    """Starts a server and its client, which meet over TCP. Gives both jobs."""
    port = next(tcp_ports)
    sides = [f"-d {device}" for device in devices] or ["", ""]
    first = guest.start(f"exec {command} {sides[0]} -p {port}")
    waiter = guest.start(f"""
        until [[ $(</proc/net/tcp)$(</proc/net/tcp6) =~ \
                :{port:04X}\\ [0:]+\\ {LISTENING} ]]; do
            sleep 0.05
        done""")
    guest.channel.wait_for(
        lambda: first.status is not None or waiter.status is not None,
        PATIENCE)
    if first.status is not None:
        guest.signal(waiter)
        raise AssertionError(f"{command} did not listen:\n{first.output}")
    return first, (client or guest).start(
        f"exec {command} {sides[1]} -p {port} {address}")


def run_pair(guest, command, **where):
    """Returns the output of both, the client's last. Fails if either does."""
    first, second = start_pair(guest, command, **where)
    try:
        if not second.wait(PATIENCE):
            first.wait(PATIENCE)
    finally:
        guest.stop(first)
        (where.get("client") or guest).stop(second)
    output = first.output + second.output
    assert not first.status and not second.status, (
        f"{command}: statuses {first.status} and {second.status}\n{output}")
    return output


def check_pingpong(guest, command, iterations=50, **where):
    output = run_pair(guest, f"{command} -c -n {iterations}", **where)
    assert output.count(f"{iterations} iters in") == 2, output
    # With -c, damage is printed but does not change the status.
    assert "invalid data" not in output, output


def check_kernel_log(guest, expected=None):
    """Fails on any warning since the last check, but for those expected."""
    lines = guest.run("dmesg --read-clear --level emerg,alert,crit,err,warn")
    complaints = [line for line in lines.splitlines()
                  if not HARMLESS.search(line)
                  and not (expected and re.search(expected, line))]
    assert not complaints, "the kernel says:\n" + "\n".join(complaints)
    return lines


def check_slabs(guest):
    """SLUB looks at a free object only when asked to, or on reuse."""
    assert guest.run("""
        cd /sys/kernel/slab
        for cache in kmalloc-*; do echo 1 >$cache/validate; done
        cat kmalloc-64/{sanity_checks,red_zone,poison}""") == "1\n1\n1\n"


def leftovers(guest, card=0):
    """Cuts the power, and gives the pages and objects left in the card."""
    guest.power_off()
    match = wait_until(
        lambda: re.search(rf"card {card}: guest left with (\d+) pages mapped "
                          r"and (\d+) objects", guest.server.log),
        "the server to see the guest leave")
    return int(match[1]), int(match[2])
