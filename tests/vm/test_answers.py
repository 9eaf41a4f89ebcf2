# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Embedded mode answers the observer as Linux's drivers and providers do."""
import re
import shlex
import subprocess
import tempfile
import unittest

import answers
import built
import ipoib
from checks import (AS_NOBODY, CHIPS, KERNELS, Shared, or_all, variants,
                    wait_until)
from guest import build
from guest.machine import PATIENCE

OBSERVER = "tests/observer/observer"
ALL_CARDS = ["--card", ",".join(CHIPS), "--ports", "2"]
# What names the device or its machine, and so is bound to differ.
NAMES = {"CPUS": r"(?<=local_cpus: ).+|(?<=local_cpulist: ).+",
         "DEVICE": r"\b(mfhca|mlx4_|mthca)\d\b",
         "DRIVER": r"\b(ib_mfhca|mlx4_core|ib_mthca)\b",
         "NODE": r"uverbs\d|231:19\d|MINOR=\d+|(?<=: )10:\d+",
         "SLOT": r"\b\w{4}:00:\w\w\.0\b"}


def parse(output):
    for name, pattern in NAMES.items():
        output = re.sub(pattern, name, output)
    lines = [line.split(": ", 1) for line in output.splitlines()]
    found = dict(lines)
    assert len(found) == len(lines), "a question is asked twice"
    return found


def agree(linux, ours):
    """A program cannot rely on an errno that Linux does not set."""
    result, unset, _ = linux.partition(", errno unset")
    return ours.split(",")[0] == result if unset else ours == linux


def differences(linux, ours):
    for question in {**linux, **ours}:
        pair = linux.get(question, "none"), ours.get(question, "none")
        if not agree(*pair):
            yield f"{question}: {pair[0]} | {pair[1]}"


class Case(Shared):
    # As in test_verbs.py, whose guest this shares.
    kernel = KERNELS[-1]
    cards_per_chip = 2
    driver = provider = "stock"
    expected_log = (r"path MTU \(\d\) is invalid|changed security contexts"
                    r"|netlink: .*observer")

    @classmethod
    def cards(cls):
        return super().cards()[:1]

    def on_linux(self, device, topics):
        observer = built.install(self.guest, build.directory() / OBSERVER)
        return self.guest.run(f"ulimit -l unlimited\n{AS_NOBODY} {observer} "
                              f"{device} {topics}", built.SUITE_PATIENCE)

    def embedded(self, options, topics):
        """The card has the same place, and the user no privilege either."""
        with tempfile.TemporaryDirectory() as runtime:
            return subprocess.run(
                ["tests/support/in-network", "unshare", "--map-user=65534",
                 "--map-group=65534", "env", f"MFHCA_RUNTIME_DIR={runtime}",
                 build.directory() / "bin/mfhca", "run", "--quiet", *options,
                 build.directory() / OBSERVER, f"mfhca{self.card.number}",
                 *topics.split()],
                stdout=subprocess.PIPE, text=True, check=True,
                timeout=PATIENCE).stdout

    def compare(self, topics, explained, device=None, options=()):
        self.judge(self.on_linux(device or self.device, topics),
                   self.embedded(options or ALL_CARDS, topics), explained)

    def judge(self, linux, ours, explained):
        linux, ours = parse(linux), parse(ours)
        found = list(differences(linux, ours))
        print(f"{len(linux)} answers, {len(found)} differences", flush=True)
        complaints = [
            f"not explained: {line}" for line in found
            if not any(re.fullmatch(pattern, line) for pattern in explained)
        ] + [
            f"no longer occurs: {pattern}" for pattern in explained
            if not any(re.fullmatch(pattern, line) for line in found)]
        if complaints:
            self.fail("\n".join(["Linux | ours", *complaints]))


class Verbs(Case):
    def test_verbs_and_sysfs(self):
        self.compare("device memory cq srq qp xrc transitions work addresses "
                     "sysfs counters netlink ioctl",
                     answers.VERBS[self.chip])


class Ethernet(Case):
    """No guest's card has an Ethernet port, so Soft-RoCE is the reference."""
    expected_log = Case.expected_log + "|link0 speed is unknown"

    def test_addresses_and_rdma_cm(self):
        self.guest.run("modprobe --all dummy rdma_rxe\n"
                       "ip link add link0 type dummy")
        self.addCleanup(self.guest.run, "ip link delete link0")
        self.guest.run("""
            ip link set link0 arp on up
            ip address add 192.0.2.1/24 dev link0
            ip address add 2001:db8::1/64 dev link0 nodad
            rdma link add rxe0 type rxe netdev link0""")
        self.addCleanup(self.guest.run, "rdma link delete rxe0")
        wait_until(lambda: "2001:0db8" in self.guest.run(
            "cat /sys/class/infiniband/rxe0/ports/1/gids/?"), "the GIDs")
        self.compare("addresses cm", answers.CONNECTIONS, "rxe0",
                     ["--link", "ethernet"])


class Connections(Case):
    # IPoIB outlives the subnet manager of the removal.
    expected_log = Case.expected_log + "|multicast join failed"

    def test_rdma_cm(self):
        manager = ipoib.start_manager(self.guest)
        self.addCleanup(self.guest.stop, manager)
        ipoib.add_addresses(self.guest, 1)
        ipoib.bring_up(self.guest)
        self.compare("cm", answers.CONNECTIONS)
        self.compare_removal(manager)

    def compare_removal(self, manager):
        """`mfhca card remove` and `add` against an unbind and a bind."""
        mfhca = shlex.quote(str(build.directory() / "bin/mfhca"))
        driver = "/sys/bus/pci/drivers/mlx4_core"
        unbind = f"""
            kill -KILL {manager.pid}
            echo {self.card.function} >{driver}/unbind"""
        # The switch has had a manager, so a new port waits for one.
        rebind = f"""
            echo {self.card.function} >{driver}/bind
            opensm --once >/dev/null
            ip address add {self.guest.address}/24 dev ib0
            ip link set ib0 up"""
        observer = built.install(self.guest, build.directory() / OBSERVER)
        linux = self.guest.run(shlex.join([
            "env", f"OBSERVER_REMOVE={unbind}", f"OBSERVER_ADD={rebind}",
            observer, self.device, "removal"]), built.SUITE_PATIENCE)
        ours = self.embedded(
            [*ALL_CARDS, "env", f"OBSERVER_REMOVE={mfhca} card remove",
             f"OBSERVER_ADD={mfhca} card add"], "removal")
        self.judge(linux, ours, answers.REMOVAL)


def load_tests(loader, tests, pattern):
    # The subnet manager comes last, as the switch keeps what it has set.
    return unittest.TestSuite([
        variants(Verbs, chip=or_all(CHIPS[:1], CHIPS)),
        variants(Ethernet, chip=or_all([], CHIPS[:1])),
        variants(Connections, chip=CHIPS[:1])])


if __name__ == "__main__":
    unittest.main()
