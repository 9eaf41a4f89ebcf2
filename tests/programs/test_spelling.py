# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Command lines as people type them mean what their plain forms do."""
import json
import os
import re
import shlex
import subprocess
import unittest

from command import MFHCA, Case, devices, holding, mfhca

# Puts one byte through the cards.
TRAFFIC = ("/usr/bin/python3", "-c", """
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR
from pyverbs.enums import IBV_ACCESS_LOCAL_WRITE, IBV_QPT_RC
from pyverbs.mr import MR
context = Context(name="mfhca0")
cq = CQ(context, 4)
pd = PD(context)
mr = MR(pd, 1, IBV_ACCESS_LOCAL_WRITE)
qp = QP(pd, QPInitAttr(IBV_QPT_RC, scq=cq, rcq=cq, cap=QPCap()))
attr = QPAttr()
attr.ah_attr, attr.dest_qp_num = AHAttr(dlid=1), qp.qp_num
qp.to_rts(attr)
qp.post_recv(RecvWR(num_sge=1, sg=[SGE(mr.buf, 1, mr.lkey)]))
qp.post_send(SendWR(num_sge=1, sg=[SGE(mr.buf, 1, mr.lkey)]))
""")


def output(line):
    done = mfhca(*shlex.split(line))
    assert done.returncode == 0 and not done.stderr, (line, done.stderr)
    return done.stdout


def cards(options=""):
    return json.loads(output(f"run {options} {MFHCA} show --json"))["cards"]


def rules(listing):
    return [line.split()[-1] for line in listing.splitlines()[1:]]


class Options(Case):
    def test_chips(self):
        for given, chips in (
                ("ConnectX-3,mlx4,cx3,'connectx 3',MT4099", "connectx " * 5),
                ("' InfiniHost III , MT23108, '", "arbel tavor"),
                ("tavor, arbel, mlx4_ib", "tavor arbel connectx"),
                ("Tavor,", "tavor")):
            self.assertEqual(
                [card["chip"] for card in cards(f"--card {given}")],
                chips.split())

    def test_links(self):
        for link, names in (("infiniband", ("ib", "' InfiniBand '")),
                            ("ethernet", ("roce", "'RoCE v2'", "ETH"))):
            for name in names:
                [card] = cards(f"--link {name}")
                self.assertEqual(card["ports"][0]["link"], link)

    def test_names_of_options_and_spaces_around_values(self):
        self.assertEqual(devices("--CARDS= 2 ", "--late_dma", "--Name", " ib0",
                                 "--fabric", "lab "), ["ib0", "ib1"])

    def test_commands(self):
        self.assertEqual(output("RUN echo --Cards"), "--Cards\n")
        self.assertEqual(output("help"), output("--help"))
        self.assertEqual(output("help run"), output("run --help"))
        self.assertEqual(output("version"), output("--version"))

    def test_sizes(self):
        for given, size in (("1M", 2**20), ("1.5 kib", 1536),
                            ("2GB", 2 * 10**9), ("1,000,000", 10**6),
                            ("010 bytes", 10), ("1e3", 1000), ("0x100", 256),
                            (str(2**64 - 1), 2**64 - 1)):
            self.assert_refused(
                ["run", f"--require-traffic={given}", *TRAFFIC],
                f"only 1 of the {size} bytes")

    def test_intervals(self):
        with holding():
            for words in ["--watch=10 ms"], ["--watch", "0.01"]:
                with subprocess.Popen([MFHCA, "show", *words, "--json"],
                                      stdout=subprocess.PIPE) as watcher:
                    rounds = [watcher.stdout.readline() for _ in range(2)]
                    watcher.terminate()
                self.assertIn(b"sent_per_second", rounds[1])

    def test_what_is_ambiguous_is_named(self):
        for line, cause in (
                ("run --require-traffic 1000 true", "needs an equals sign"),
                ("run --require-traffic 1 MB true", "needs an equals sign"),
                ("run --require-traffic=1.000 true", "whole bytes"),
                ("run --require-traffic=1,500M true", "1.5M, not"),
                ("run --require-traffic=1Q true", "not '1Q'"),
                ("run --require-traffic=1e30 true", "not '1e30'"),
                ("run --fault delay=5 true", "'5' has no unit"),
                ("run --card mthca true", "could be arbel or tavor"),
                ("run --card mlx5 true", "unknown card 'mlx5'"),
                ("run --car 2 true", "could be --card or --cards"),
                ("run --=2 true", "unknown option"),
                ("show --watch=5ms", "from 0.01"),
                ("fault remove", "'clear [ID]'")):
            with self.subTest(line):
                self.assert_refused(shlex.split(line), cause)

    def test_a_program_may_have_the_name_of_a_value(self):
        for name in "1000", "ms", "drop", "tavor":
            (self.runtime / name).symlink_to("/bin/false")
        environment = {**os.environ, "PATH": str(self.runtime)}
        for line in ("--require-traffic 1000", "--fault delay=5s ms",
                     "--fault delay=5s drop", "--card arbel tavor"):
            done = mfhca("run", "--quiet", *line.split(), env=environment)
            self.assertEqual((done.returncode, done.stderr), (1, ""))


class Faults(Case):
    def test_a_rule_that_the_shell_has_split(self):
        for given, rule in (("op=write, nth=3, drop", "op=write,nth=3,drop"),
                            ("drop, nth=3,", "nth=3,drop"),
                            ("op=read delay=5 ms", "op=read,delay=5ms")):
            self.assertEqual(
                rules(output(f"run --quiet --fault {given} {MFHCA} fault ls")),
                [rule])
            with holding():
                output(f"fault ADD {given}")
                self.assertEqual(rules(output("fault ls"))[-1], rule)

    def test_removal(self):
        with holding():
            first, *_ = [output(f"fault add nth={n},drop") for n in (1, 2, 3)]
            output(f"fault remove {first}")
            self.assertEqual(rules(output("fault list")),
                             ["nth=2,drop", "nth=3,drop"])
            output("fault clear all")
            self.assertEqual(rules(output("fault list")), [])


class Links(Case):
    def down_ports(self):
        return [(card["card"], port["port"])
                for card in json.loads(output("show --json"))["cards"]
                for port in card["ports"] if port["state"] == "DOWN"]

    def test_ports(self):
        with holding("--cards", "2", "--ports", "2", "--name", "mlx4_1"):
            for given, port in (("down mlx4_1:2", (0, 2)),
                                ("DOWN MLX4_2", (1, 1)),
                                ("down mlx4_2/2", (1, 2)),
                                ("down mlx4_2 2", (1, 2)),
                                ("down ' 1 : 2 '", (1, 2)),
                                ("down card1", (1, 1)),
                                ("down card 1 port 2", (1, 2)),
                                ("set mlx4_1 down", (0, 1))):
                output(f"link {given}")
                self.assertEqual(self.down_ports(), [port], given)
                output("link " + re.sub("(?i)down", "up", given))
            self.assert_refused(["link", "down", "mfhca0:1"], "'mfhca0'")
            self.assert_refused(["link", "down", "mlx4_2:3"],
                                "no card 1 with a port 3")
            self.assertEqual(self.down_ports(), [])


if __name__ == "__main__":
    unittest.main()
