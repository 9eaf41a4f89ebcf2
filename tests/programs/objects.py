# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Verbs objects in a known state on mfhca1, for the tools to tell of."""
import json
import os
import subprocess
import unittest

import pyverbs.enums as e
from pyverbs.addr import AHAttr
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

from harness import PATIENCE, wait_until

MFHCA = os.environ["MFHCA"]
CHIP = os.environ.get("MFHCA_TEST_CARD", "connectx")
SIZE = 1000
PSN = 0x1234


def run(*command, check=True):
    return subprocess.run(command, text=True, capture_output=True, check=check,
                          timeout=PATIENCE)


def rdma(words, before=()):
    return json.loads(run(*before, "rdma", "-j", *words.split()).stdout)


class Case(unittest.TestCase):
    def setUp(self):
        self.context = Context(name="mfhca1")
        self.addCleanup(self.context.close)
        self.pd, self.cq = PD(self.context), CQ(self.context, 31)
        self.mr = MR(self.pd, SIZE,
                     e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE)

    def new_qp(self, srq=None):
        return QP(self.pd, QPInitAttr(
            qp_type=e.IBV_QPT_RC, scq=self.cq, rcq=self.cq, srq=srq,
            cap=QPCap(max_send_wr=8, max_recv_wr=8), sq_sig_all=1))

    def looped_qp(self, port=1, **changes):
        qp, attr = self.new_qp(), QPAttr(port_num=port)
        attr.ah_attr = AHAttr(dlid=self.context.query_port(port).lid,
                              port_num=port)
        attr.dest_qp_num = qp.qp_num
        attr.sq_psn = attr.rq_psn = PSN
        attr.qp_access_flags = e.IBV_ACCESS_REMOTE_WRITE
        for name, value in changes.items():
            setattr(attr, name, value)
        qp.to_rts(attr)
        return qp

    def request(self, qp, opcode=e.IBV_WR_RDMA_WRITE, wrong_key=False):
        """Returns the status of its completion."""
        wr = SendWR(opcode=opcode, num_sge=1,
                    sg=[SGE(self.mr.buf, SIZE, self.mr.lkey)])
        wr.set_wr_rdma(self.mr.rkey ^ wrong_key << 31, self.mr.buf)
        qp.post_send(wr)
        done = []
        wait_until(lambda: done.extend(self.cq.poll()[1]) or done, "the CQE")
        return done[0].status

    def check(self, row, **expected):
        """A key's underscore also stands for a hyphen."""
        row = {key.replace("-", "_"): value for key, value in row.items()}
        self.assertEqual({key: row.get(key) for key in expected}, expected)
