# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""infiniband-diags and opensm, on two cards of two ports each."""
import contextlib
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import PATIENCE, daemon_pid, run_pair, wait_until

MFHCA = os.environ["MFHCA"]
PORTS = [(card, port) for card in (0, 1) for port in (1, 2)]
SWITCH = "mfhca software switch"
ADAPTERS = ["mfhca software adapter 0", "mfhca software adapter 1"]
# No answer may be late because the machine is busy.
TIMEOUT = ["-t", str(1000 * PATIENCE)]


def attempt(*command):
    return subprocess.run(list(map(str, command)), text=True, timeout=PATIENCE,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def output_of(*command):
    done = attempt(*command)
    assert done.returncode == 0, done.stdout
    return done.stdout


def tool(name, *arguments, card=1):
    return output_of(name, "-C", f"mfhca{card}", "-P", 1, *TIMEOUT, *arguments)


def field(text, name):
    return re.findall(rf"^\s*{name}:?\.+(.*)", text, re.MULTILINE)


def sysfs(card, port, name):
    return Path(f"/sys/class/infiniband/mfhca{card}/ports/{port}/{name}"
                ).read_text().strip()


def lid(card, port=1):
    return int(sysfs(card, port, "lid"), 16)


def guid(card, port=1):
    return "0x" + sysfs(card, port, "gids/0").replace(":", "")[16:]


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def pingpong(*options):
    program = ["ibv_rc_pingpong", "-c", "-e", "-n", "50", *options]
    return run_pair(program + ["-d", "mfhca0"], program + ["-d", "mfhca1"])


def links():
    """The state of each port of the switch, and the LID beyond it."""
    return re.findall(r"(\w+)/ *\w+\)==> +(\d*)",
                      tool("iblinkinfo", "--switches-only"))


class Diagnostics(unittest.TestCase):
    """It must come first, as it finds the fabric as no manager has left it."""

    def test_ibnetdiscover(self):
        text = tool("ibnetdiscover")
        self.assertEqual(
            re.findall(r'^\[(\d)\]\t"H-\w+"\[(\d)\]\((\w+)\).*"(.*)" lid (\d)',
                       text, re.MULTILINE),
            [(str(2 * card + port), str(port), guid(card, port).lstrip("0x"),
              ADAPTERS[card], str(lid(card, port))) for card, port in PORTS])

    def test_ibnodes(self):
        self.assertCountEqual(re.findall('"(.*)"', tool("ibnodes")),
                              [SWITCH, *ADAPTERS])

    def test_iblinkinfo_follows_a_cable(self):
        up = [("Active", str(number)) for number in (1, 2, 3, 4)]
        self.assertEqual(links(), up)
        output_of(MFHCA, "link", "down", "0:2")
        self.assertEqual(links(), [up[0], ("Down", ""), *up[2:]])
        output_of(MFHCA, "link", "up", "0:2")
        self.assertEqual(links(), up)

    def test_smpquery(self):
        for address, name in ((["1"], ADAPTERS[0]), (["17"], SWITCH),
                              (["-D", "0"], ADAPTERS[1]),
                              (["-D", "0,1,2"], ADAPTERS[0]),
                              (["-c", "17", "0,4"], ADAPTERS[1])):
            self.assertEqual(field(tool("smpquery", "nodedesc", *address),
                                   "Node Description"), [name])
        self.assertEqual(field(tool("smpquery", "nodeinfo", 2), "PortGuid"),
                         [guid(0, 2)])

    def test_ibroute_and_ibtracert(self):
        self.assertEqual(
            re.findall(r"^0x00(\w\w) 00(\d)", tool("ibroute", 17), re.M),
            [("01", "1"), ("02", "2"), ("03", "3"), ("04", "4"), ("11", "0")])
        self.assertEqual(re.findall(r"^\[(\d)\] ->", tool("ibtracert", 2, 4),
                                    re.MULTILINE), ["2", "4"])

    def test_ibping(self):
        with running("ibping", "-S", "-C", "mfhca0", "-P", "2"):
            wait_until(lambda: "1 received" in attempt(
                "ibping", "-f", "-c", 1, 2).stdout, "the server")
            self.assertIn("20 packets transmitted, 20 received",
                          tool("ibping", "-f", "-c", 20, 2))
        self.assertIn("2 packets transmitted, 0 received",
                      attempt("ibping", "-f", "-c", 2, "-t", 10, 99).stdout)

    def test_perfquery_counts_what_was_sent(self):
        def packets(*port):
            text = tool("perfquery", "-x", *port, card=0)
            return int(field(text, "PortRcvPkts")[0])

        # The queries are packets too, but as many each time.
        for port in (3, 1), (17, 3):
            counts = [packets(*port), packets(*port)]
            pingpong("-s", "3000", "-m", "1024")
            self.assertEqual(packets(*port) - counts[1],
                             counts[1] - counts[0] + 50 * 3)
        tool("perfquery", "-x", "-R", 3, 1)
        self.assertLess(packets(3, 1), 10)

    def test_the_daemon_sleeps_afterwards(self):
        def switches():
            return [line for task in tasks.iterdir()
                    for line in (task / "status").read_text().splitlines()
                    if "ctxt_switches" in line]

        def is_asleep():
            with contextlib.suppress(OSError):  # a thread has just ended
                before = switches()
                time.sleep(0.2)
                return switches() == before

        tasks = Path(f"/proc/{daemon_pid('default')}/task")
        tool("ibnetdiscover")
        wait_until(is_asleep, "the daemon to sleep")


class Manager(unittest.TestCase):
    @contextlib.contextmanager
    def opensm(self, card, *options, lids=()):
        """Its defaults are in /var, where this user may not write."""
        with tempfile.TemporaryDirectory() as place:
            Path(place, "guid2lid").write_text("".join(
                f"{guid(*port)} {number:#06x} {number:#06x}\n\n"
                for port, number in zip(PORTS, lids)))
            Path(place, "partitions").write_text(
                "Default=0x7fff,ipoib:ALL=full;\nother=0x5:ALL=full;\n")
            log = Path(place, "log")
            with running("opensm", "-g", guid(card), "-f", log, "-d2",
                         "-P", f"{place}/partitions", *TIMEOUT, *options,
                         env=dict(os.environ, OSM_CACHE_DIR=place,
                                  OSM_TMP_DIR=place)) as process:
                wait_until(lambda: process.poll() is not None or log.exists()
                           and "SUBNET UP" in log.read_text(), "the subnet")
                self.assertIsNone(process.poll(), log.read_text())
                self.assertNotIn("ERR", log.read_text())
                yield

    def check_traffic(self):
        """Verbs between the cards, and rdma_cm within the first port."""
        self.assertEqual(pingpong("-g", "0").count("50 iters in"), 2)
        rping = ["rping", "-a", "127.0.0.1", "-C", "3", "-V", "-v"]
        with running(*rping, "-s") as server:
            wait_until(lambda: attempt(*rping, "-c").stdout.count(
                "ping data") == 3, "rping")
            self.assertEqual(server.wait(PATIENCE), 0)

    def test_traffic_flows_before_and_under_a_manager_and_after_it(self):
        self.check_traffic()
        with self.opensm(0, lids=[0x21, 0x22, 0x23, 0x24]):
            self.assertEqual([lid(*port) for port in PORTS],
                             [0x21, 0x22, 0x23, 0x24])
            self.assertEqual(sysfs(1, 2, "pkeys/1"), "0x8005")
            self.assertRegex(output_of("ibstat", "mfhca1", 1),
                             r"Base lid: 35\s+LMC: 0\s+SM lid: 33")
            self.check_traffic()
        self.assertNotEqual(attempt("sminfo").returncode, 0)
        self.check_traffic()

    def test_sminfo_and_saquery(self):
        with self.opensm(1, "-p", "7"):
            for card in 0, 1:
                self.assertRegex(
                    tool("sminfo", card=card),
                    rf"sm lid {lid(1)} sm guid {int(guid(1), 16):#x},"
                    ".* priority 7 state 3 SMINFO_MASTER")
                self.assertCountEqual(
                    field(tool("saquery", card=card), "NodeDescription"),
                    [SWITCH, *ADAPTERS, *ADAPTERS])
            # From each of five ports to each, in several segments.
            text = tool("saquery", "-p", card=0)
            self.assertEqual(
                len(set(zip(field(text, "slid"), field(text, "dlid")))), 25)
            self.assertEqual(
                field(tool("smpquery", "-G", "portinfo", guid(0, 2)), "Lid"),
                [str(lid(0, 2))])

    def test_a_trap_tells_the_manager_of_a_link(self):
        def count_nodes():
            return attempt("saquery", "-C", "mfhca0", "-P", 1).stdout.count(
                "NodeRecord dump")

        with self.opensm(0, "--sweep", "0"):
            output_of(MFHCA, "link", "down", "1:2")
            wait_until(lambda: count_nodes() == 4, "the port to go")
            output_of(MFHCA, "link", "up", "1:2")
            wait_until(lambda: count_nodes() == 5, "the port to return")

            # This leaves the link for the manager to raise.
            tool("ibportstate", "-D", "0,1", 4, "down", card=0)
            wait_until(lambda: [state for state, _ in links()]
                       == 4 * ["Active"], "the link")
            wait_until(lambda: sysfs(1, 2, "state") == "4: ACTIVE", "sysfs")


if __name__ == "__main__":
    unittest.main()
