# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# mypy: disable-error-code=import
"""Connects two QPs to each other, and makes an RDMA WRITE between them.

    mfhca run /usr/bin/python3 write.py
"""
import pyverbs.enums as e
from pyverbs.addr import AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context, get_device_list
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, SendWR

PORT = 1
MESSAGE = b"Hello, world"

context = Context(name=get_device_list()[0].name.decode())
pd = PD(context)
cq = CQ(context, 1)
writer, target = (QP(pd, QPInitAttr(e.IBV_QPT_RC, scq=cq, rcq=cq, cap=QPCap()))
                  for _ in range(2))

# With both a LID and a GID, the address suits InfiniBand and Ethernet.
for qp, peer in (writer, target), (target, writer):
    attr = QPAttr(port_num=PORT)
    attr.ah_attr = AHAttr(port_num=PORT, dlid=context.query_port(PORT).lid,
                          is_global=1,
                          gr=GlobalRoute(dgid=context.query_gid(PORT, 0)))
    attr.dest_qp_num = peer.qp_num
    attr.qp_access_flags = e.IBV_ACCESS_REMOTE_WRITE
    qp.to_rts(attr)

source = MR(pd, len(MESSAGE), 0)
sink = MR(pd, len(MESSAGE),
          e.IBV_ACCESS_LOCAL_WRITE | e.IBV_ACCESS_REMOTE_WRITE)
source.write(MESSAGE, len(MESSAGE))

request = SendWR(opcode=e.IBV_WR_RDMA_WRITE, num_sge=1,
                 sg=[SGE(source.buf, len(MESSAGE), source.lkey)])
request.set_wr_rdma(sink.rkey, sink.buf)
writer.post_send(request)
while not (completions := cq.poll()[1]):
    pass
if completions[0].status != e.IBV_WC_SUCCESS:
    raise SystemExit(completions[0])
print("written:", sink.read(len(MESSAGE), 0).decode())
