# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""`mfhca show` and --leaks, against objects whose state is known.

Run it under tests/in-fabric, with MFHCA naming the command.
"""
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import pyverbs.cm_enums as ce
import pyverbs.enums as e
from pyverbs.addr import GID, AHAttr, GlobalRoute
from pyverbs.cmid import CMID, AddrInfo, CMEvent, CMEventChannel, ConnParam
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.srq import SRQ, SrqAttr, SrqInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

from harness import wait_until

MFHCA = os.environ["MFHCA"]
CHIP = os.environ.get("MFHCA_TEST_CARD", "connectx")
TROUBLE = 125
SIZE = 100
WAIT_FOR_EVER = 7

LEAKING = """
import os
from pyverbs.addr import AH, AHAttr, GID, GlobalRoute
from pyverbs.cq import CQ, CompChannel
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPInitAttr
context = Context(name="mfhca0")
pd, cq = PD(context), CQ(context, 1)
CQ(context, 1).close()
mr, qp = MR(pd, 77, 0), QP(pd, QPInitAttr(qp_type=2, scq=cq, rcq=cq))
route = GlobalRoute(GID("fe80:0000:0000:0000:0000:0000:0000:0009"))
handles = [AH(pd, attr=AHAttr(dlid=7)), AH(pd, attr=AHAttr(dlid=8)),
           AH(pd, attr=AHAttr(is_global=1, gr=route))]
handles[1].close()
kept, channel = CompChannel(context), CompChannel(context)
print(hex(qp.qp_num), hex(mr.lkey), hex(mr.buf), flush=True)
if not os.fork():
    kept.close()
    os._exit(0)
os.wait()
channel.close()
os._exit(0)"""


def mfhca(*arguments):
    return subprocess.run([MFHCA, *arguments], text=True, capture_output=True)


def census(*arguments):
    return json.loads(mfhca("show", "--json", *arguments).stdout)


def own(all_of_it=None):
    [owner] = [owner for owner in (all_of_it or census())["owners"]
               if owner["pid"] == os.getpid()]
    return owner


class Show(unittest.TestCase):
    def setUp(self):
        self.context = Context(name="mfhca1")
        self.addCleanup(self.context.close)
        self.lid = self.context.query_port(1).lid
        self.pd, self.cq = PD(self.context), CQ(self.context, 31)
        self.mr = MR(self.pd, SIZE,
                     e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_READ)
        self.sges = [SGE(self.mr.buf, SIZE, self.mr.lkey)]

    def looped_qp(self, srq=None, **route):
        qp = QP(self.pd, QPInitAttr(
            qp_type=e.IBV_QPT_RC, scq=self.cq, rcq=self.cq, srq=srq,
            cap=QPCap(max_send_wr=8, max_recv_wr=8), sq_sig_all=1))
        attr = QPAttr()
        attr.ah_attr = AHAttr(dlid=self.lid, **route)
        attr.dest_qp_num = qp.qp_num
        attr.qp_access_flags = e.IBV_ACCESS_REMOTE_WRITE
        attr.rnr_retry, attr.min_rnr_timer = WAIT_FOR_EVER, 20
        qp.to_rts(attr)
        return qp

    def post(self, queue, count):
        for _ in range(count):
            queue.post_recv(RecvWR(num_sge=1, sg=self.sges))

    def send(self, qp, count, opcode=e.IBV_WR_SEND):
        for _ in range(count):
            qp.post_send(SendWR(opcode=opcode, num_sge=1, sg=self.sges))

    def check(self, row, **expected):
        self.assertEqual({key: row[key] for key in expected}, expected)

    def test_queues_show_their_depths_and_traffic(self):
        before = census()["cards"][1]["ports"][0]["received_bytes"]
        qp = self.looped_qp()
        self.post(qp, 5)
        self.send(qp, 2)
        now = census()
        [row], [cq] = own(now)["qps"], own(now)["cqs"]
        self.check(row, qpn=qp.qp_num, card=1, port=1, type="RC", state="RTS",
                   peer_lid=self.lid, peer_gid=None, peer_qpn=qp.qp_num,
                   sends=0, receives=3, sent_bytes=2 * SIZE,
                   received_packets=2, srq=None, last_error=None,
                   send_cq=cq["cqn"])
        self.check(cq, completions=4, capacity=31, work_queues=2, armed=None,
                   broken=False)
        self.check(now["cards"][1]["ports"][0], state="ACTIVE", lid=self.lid,
                   received_bytes=before + 2 * SIZE)

        self.send(qp, 6)
        self.assertEqual(self.cq.poll(7)[0], 7)
        self.cq.req_notify(solicited_only=True)
        self.check(own()["qps"][0], sends=3, receives=0)
        self.check(own()["cqs"][0], completions=3, armed="solicited")

    def test_an_srq_and_a_region(self):
        srq = SRQ(self.pd, SrqInitAttr(SrqAttr(max_wr=15)))
        qp = self.looped_qp(srq)
        self.post(srq, 9)
        srq.modify(SrqAttr(srq_limit=4), e.IBV_SRQ_LIMIT)
        self.send(qp, 2)
        owner = own()
        self.check(owner["srqs"][0], receives=7, limit=4, qp_count=1,
                   xrc=False)
        self.check(owner["qps"][0], srq=owner["srqs"][0]["srqn"],
                   receives=None)
        [row] = [row for row in owner["mrs"] if row["key"] == self.mr.lkey]
        self.check(row, kind="region", valid=True, length=SIZE,
                   address=hex(self.mr.buf),
                   access=["local_write", "remote_read"])

    def test_flushes_do_not_hide_the_error(self):
        qp = self.looped_qp()
        self.send(qp, 3, e.IBV_WR_RDMA_WRITE)
        wait_until(lambda: own()["cqs"][0]["completions"] == 3, "the flushes")
        self.check(own()["qps"][0], state="ERR", last_error="rem_access_err")
        self.assertIn(
            {"error": "rem_access_err", "as_requester": 1, "as_responder": 1},
            census()["cards"][1]["errors"])
        self.assertRegex(mfhca("show").stdout,
                         rf"\n  {qp.qp_num:#x} +1 +1 +RC +ERR +{self.lid} +- "
                         r".* rem_access_err +\d+ B +\d+ B\n")

    def test_icm_grows_by_table(self):
        def mapped():
            return {row["table"]: row["mapped_bytes"]
                    for row in census()["cards"][1]["icm"]}

        before = mapped()
        regions = [MR(self.pd, 1, 0) for _ in range(5000)]
        grown = {table for table, size in mapped().items()
                 if size > before[table]}
        self.assertEqual(grown, set() if CHIP == "tavor" else {"mpt", "mtt"})
        self.assertGreater(len(own()["mrs"]), len(regions))

    def test_a_global_path_shows_its_gid(self):
        gid = GID("fe80:0000:0000:0000:0000:0000:0000:0009")
        qp = self.looped_qp(is_global=1, gr=GlobalRoute(gid))
        self.check(own()["qps"][0], qpn=qp.qp_num, peer_lid=self.lid,
                   peer_gid="fe80::9")

    def test_a_name_stays_plain_text(self):
        comm = Path("/proc/self/comm")
        self.addCleanup(comm.write_text, comm.read_text().strip())
        comm.write_bytes(b"a\"b'\x1b[2J\n\\\xff")
        plain = "a\"b'\\x1b[2J\\x0a\\x5c\\xff"
        self.assertEqual(own()["name"], plain)
        self.assertIn(f"\nProcess {os.getpid()}: {plain}\n",
                      mfhca("show").stdout)

    def test_watching_gives_rates(self):
        qp = self.looped_qp()
        self.post(qp, 4)
        with subprocess.Popen([MFHCA, "show", "--json", "--watch=0.05"],
                              stdout=subprocess.PIPE) as watcher:
            try:
                rounds = map(json.loads, watcher.stdout)
                last = next(rounds)
                self.assertNotIn("sent_per_second", own(last)["qps"][0])
                self.send(qp, 4)
                while not (row := own(now := next(rounds))["qps"][0])[
                        "sent_bytes"]:
                    last = now
            finally:
                watcher.kill()
        self.assertAlmostEqual(
            row["sent_per_second"],
            row["sent_bytes"] / (now["seconds"] - last["seconds"]), delta=2)

    def test_a_pulled_cable_shows_here_and_in_sysfs(self):
        state = Path("/sys/class/infiniband/mfhca1/ports/2/state")
        for way, text in ("down", "1: DOWN\n"), ("up", "4: ACTIVE\n"):
            self.assertEqual(mfhca("link", way, "1:2").returncode, 0)
            wait_until(lambda: state.read_text() == text, "sysfs")
            self.check(census()["cards"][1]["ports"][1], state=text.split()[1])


class Ids(unittest.TestCase):
    def new_id(self):
        channel = CMEventChannel()
        self.addCleanup(channel.close)
        cm_id = CMID(creator=channel)
        self.addCleanup(cm_id.close)
        return channel, cm_id

    def test_a_listener_and_both_ends_of_a_request(self):
        (_, listener), (channel, client) = self.new_id(), self.new_id()
        self.assertEqual([(row["state"], row["local"], row["peer"])
                          for row in own()["cm_ids"]],
                         2 * [("IDLE", None, None)])
        listener.bind_addr(AddrInfo(
            src="127.0.0.1", src_service="7471", port_space=ce.RDMA_PS_TCP,
            flags=ce.RAI_PASSIVE))
        listener.listen()
        client.resolve_addr(AddrInfo(dst="127.0.0.1", dst_service="7471",
                                     port_space=ce.RDMA_PS_TCP))
        CMEvent(channel).ack_cm_event()
        client.resolve_route()
        CMEvent(channel).ack_cm_event()
        client.connect(ConnParam(qp_num=0x123))

        listening, calling, called = own()["cm_ids"]
        first, caller = listening["id"], calling["local"]
        self.assertRegex(caller, r"\A127\.0\.0\.1:\d{5}\Z")
        self.assertEqual(listening, dict(
            id=first, port_space="TCP", state="LISTEN", peer=None, events=1,
            local="127.0.0.1:7471", device="mfhca0", port=1, qpn=None,
            peer_qpn=None))
        self.assertEqual(calling, dict(
            id=first + 1, port_space="TCP", state="REQ_SENT", local=caller,
            peer="127.0.0.1:7471", device="mfhca0", port=1, qpn=0x123,
            peer_qpn=None, events=0))
        self.assertEqual(called, dict(
            calling, id=first + 2, state="REQ_RECEIVED", peer=caller,
            local="127.0.0.1:7471", qpn=None, peer_qpn=0x123))
        self.assertRegex(
            mfhca("show").stdout,
            rf"\n  {first} +TCP +LISTEN +127\.0\.0\.1:7471 +- +mfhca0 +1 +- "
            r"+- +1\n")


class Command(unittest.TestCase):
    def test_a_server_without_guests(self):
        with tempfile.TemporaryDirectory() as directory, subprocess.Popen(
                [MFHCA, "serve", "--card", CHIP, directory],
                stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                seen = census("--server", directory)
            finally:
                server.terminate()
        self.assertEqual(
            ([(card["chip"], card["running"]) for card in seen["cards"]],
             seen["owners"]), ([(CHIP, False)], []))

    def test_bad_input(self):
        for argument, complaint in (
                ("--watch=soon", "3600, or a time such as 500ms, not 'soon'"),
                ("--watch=0", "not '0'"), ("qps", "no operand"),
                ("--fabric=absent", "fabric 'absent' is not running")):
            done = mfhca("show", argument)
            self.assertEqual((done.returncode, done.stdout), (TROUBLE, ""))
            self.assertIn(complaint, done.stderr)

    def test_leaks_lists_what_the_program_left_and_no_more(self):
        done = mfhca("run", "--leaks", sys.executable, "-c", LEAKING)
        qp, key, address = done.stdout.split()
        lines = "".join(
            f"mfhca: leak: {name} on mfhca0 was never destroyed\n"
            for name in (r"CQ 0x\w+", rf"MR {key} \(77 bytes at {address}\)",
                         r"PD \d+", f"QP {qp}",
                         "address handle to GID fe80::9",
                         "address handle to LID 7",
                         r"completion channel with descriptor \d+"))
        self.assertRegex("".join(sorted(done.stderr.splitlines(True))),
                         rf"\A{lines}\Z")
        self.assertEqual(mfhca("run", sys.executable, "-c", LEAKING).stderr,
                         "")


if __name__ == "__main__":
    unittest.main()
