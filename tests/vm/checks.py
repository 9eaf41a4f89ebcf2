# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""What the guest tests share: booting, running pairs, and judging logs."""
import contextlib
import itertools
import os
import re
import time

from guest.drivers import Guest
from guest.machine import PATIENCE
from guest.server import Server

FULL = bool(os.environ.get("MFHCA_TEST_FULL"))
KERNELS = ("6.1", "6.12")
SLUB_DEBUG = "slub_debug=FZPU"
AS_NOBODY = "setpriv --reuid 65534 --regid 65534 --clear-groups --no-new-privs"
LISTENING = "0A"

# What any module from outside the kernel's tree causes.
HARMLESS = re.compile("loading out-of-tree module taints kernel"
                      "|module verification failed"
                      # What a busy host causes.
                      "|hrtimer: interrupt took|clocksource: Long readout"
                      "|sched: (RT throttling|DL replenish lagged)")

tcp_ports = itertools.count(18515)


@contextlib.contextmanager
def booted(cards=1, log_commands=None, **options):
    """Gives a Guest on a strict server of its own, which is `guest.server`.

    Its kernel log starts just before the module is loaded.
    """
    with Server(cards, strict=True, log_commands=log_commands) as server:
        with booted_on(server, range(cards), **options) as guest:
            yield guest


@contextlib.contextmanager
def booted_on(server, cards, load=True, **options):
    with Guest([server.socket(card) for card in cards], load=False,
               **options) as guest:
        guest.server = server
        guest.run("dmesg --clear")
        if load:
            guest.load()
        yield guest


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.1)
    return result


def start_pair(guest, command, client=None, address="127.0.0.1"):
    """Starts a server and its client, which meet over TCP. Gives both jobs."""
    port = next(tcp_ports)
    first = guest.start(f"exec {command} -p {port}")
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
        f"exec {command} -p {port} {address}")


def run_pair(guest, command, client=None, address="127.0.0.1"):
    """Returns the output of both, the client's last. Fails if either does."""
    first, second = start_pair(guest, command, client, address)
    if second.wait(PATIENCE):
        guest.start(f"kill -- -{first.pid}")
    first.wait(PATIENCE)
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


def leftovers(guest, card=0):
    """Cuts the power, and gives the pages and objects left in the card."""
    guest.power_off()
    match = wait_until(
        lambda: re.search(rf"card {card}: guest left with (\d+) pages mapped "
                          r"and (\d+) objects", guest.server.log),
        "the server to see the guest leave")
    return int(match[1]), int(match[2])
