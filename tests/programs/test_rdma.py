# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""iproute2's rdma and libibverbs over RDMA netlink, against known objects.

Run it unprivileged under tests/in-fabric, with two ports and with MFHCA
naming the command.
"""
import ctypes
import errno
import json
import os
import re
import select
import socket
import struct
import subprocess
import sys
import unittest
from pathlib import Path

import pyverbs.cm_enums as ce
from pyverbs.cmid import CMID, AddrInfo, CMEvent, CMEventChannel, ConnParam
from pyverbs.cq import CQ
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.srq import SRQ, SrqAttr, SrqInitAttr

from harness import PATIENCE, wait_until
from objects import CHIP, MFHCA, PSN, SIZE, Case, rdma, run

NETLINK_RDMA = 20
REQUEST, ACK, DUMP = 0x1, 0x4, 0x300
ERROR, DONE = 2, 3
GET, SET, PORT_GET, SYS_GET, MR_GET = (5 << 10 | op for op in (1, 2, 5, 6, 13))
DEV_INDEX, DEV_NAME, PORT_INDEX = 1, 2, 3
HEADER = struct.Struct("IHHII")
FORK_UNNEEDED = 2

LEAVING = """
import json, os, sys
from objects import Case, rdma
case = Case()
for _ in range(3):
    case.doCleanups()
    case.setUp()
qp = case.looped_qp()
case.request(qp)
case.request(qp, wrong_key=True)
json.dump({kind: [row for row in rdma(f"resource show {kind}")
                  if row.get("pid") == os.getpid()]
           for kind in ("qp", "cq", "mr", "pd")}, sys.stdout)
sys.stdout.flush()
os._exit(0)"""


def own(kind, filters=""):
    return [row for row in rdma(f"resource show {kind} {filters}")
            if row.get("pid") == os.getpid()]


def shown():
    [owner] = [owner for owner
               in json.loads(run(MFHCA, "show", "--json").stdout)["owners"]
               if owner["pid"] == os.getpid()]
    return owner


def sysfs(path):
    return Path("/sys/class/infiniband", path).read_text().strip()


class Devices(Case):
    def test_dev_agrees_with_sysfs(self):
        rows = rdma("dev")
        self.assertEqual([(row["ifindex"], row["ifname"]) for row in rows],
                         [(0, "mfhca0"), (1, "mfhca1")])
        self.check(rows[1], node_type="ca", fw=sysfs("mfhca1/fw_ver"),
                   node_guid=sysfs("mfhca1/node_guid"),
                   sys_image_guid=sysfs("mfhca1/sys_image_guid"))
        self.assertEqual(rdma("dev show mfhca1"), rows[1:])

    def test_link_follows_the_cable(self):
        rows = rdma("link")
        self.assertEqual([(row["ifname"], row["port"]) for row in rows],
                         [(f"mfhca{card}", port)
                          for card in (0, 1) for port in (1, 2)])
        for way, states in (("down", ("DOWN", "POLLING")),
                            ("up", ("ACTIVE", "LINK_UP"))):
            run(MFHCA, "link", way, "1:2")
            [row] = rdma("link show mfhca1/2")
            self.check(row, state=states[0], physical_state=states[1],
                       lid=self.context.query_port(2).lid, netdev=None,
                       subnet_prefix="fe80:0000:0000:0000")

    def test_an_ethernet_port_has_an_interface_and_no_lid(self):
        [row] = rdma("link", [MFHCA, "run", "--fabric", "roce", "--link",
                              "ethernet", "--name", "rxe0"])
        self.check(row, ifname="rxe0", state="ACTIVE", netdev="lo", lid=None)

    def test_a_card_that_comes_back_is_a_new_device(self):
        script = ("$MFHCA card remove 0; rdma -j dev; "
                  "$MFHCA card add 0; rdma -j dev; "
                  "cat /sys/class/infiniband/mfhca0/ports/1/counters/link_do*")
        *lists, link_downed = run(MFHCA, "run", "--fabric", "hot", "--cards",
                                  "2", "sh", "-ec", script).stdout.splitlines()
        self.assertEqual([{row["ifname"]: row["ifindex"] for row in rows}
                          for rows in map(json.loads, lists)],
                         [{"mfhca1": 1}, {"mfhca0": 2, "mfhca1": 1}])
        self.assertEqual(link_downed, "1")

    def test_system(self):
        self.assertRegex(run("rdma", "system").stdout,
                         r"\Anetns shared .*copy-on-fork on\s*\Z")

    def test_libibverbs_has_its_answers_from_netlink(self):
        verbs = ctypes.CDLL("libibverbs.so.1")
        verbs.ibv_get_device_list.restype = ctypes.POINTER(ctypes.c_void_p)
        devices = verbs.ibv_get_device_list(None)
        self.assertEqual([verbs.ibv_get_device_index(ctypes.c_void_p(device))
                          for device in devices[:2]], [0, 1])
        self.assertEqual(verbs.ibv_is_fork_initialized(), FORK_UNNEEDED)

    def test_a_change_is_refused(self):
        for words in ("dev set mfhca0 name other", "link delete mfhca0",
                      "link add rxe0 type rxe netdev lo",
                      "system set netns exclusive"):
            done = run("rdma", *words.split(), check=False)
            self.assertIn("Operation not permitted", done.stderr)
        self.assertEqual(len(rdma("dev show mfhca0")), 1)


class Resources(Case):
    def test_objects_have_the_numbers_that_show_gives(self):
        srq = SRQ(self.pd, SrqInitAttr(SrqAttr(max_wr=15)))
        fresh, looped = self.new_qp(srq), self.looped_qp(port=2)
        show = shown()
        context, pd, cq, shown_srq = (show[key][-1] for key
                                      in ("contexts", "pds", "cqs", "srqs"))
        self.assertEqual({(qp["qpn"], qp["state"], qp["pd"], qp["send_cq"])
                          for qp in show["qps"]},
                         {(fresh.qp_num, "RESET", pd["pd"], cq["cqn"]),
                          (looped.qp_num, "RTS", pd["pd"], cq["cqn"])})
        self.assertEqual(*[set(qp) for qp in show["qps"]])

        first, second = own("qp")
        self.check(first, lqpn=fresh.qp_num, state="RESET", port=None)
        self.check(second, ifname="mfhca1", port=2, lqpn=looped.qp_num,
                   rqpn=looped.qp_num, type="RC", state="RTS", sq_psn=PSN,
                   rq_psn=PSN, pdn=pd["pd"], comm="python3")
        self.assertEqual(own("qp", "link mfhca1/2"), [second])
        self.assertEqual(own("qp", "link mfhca1/1"), [])
        self.assertEqual(own("qp", f"link mfhca1/2 lqpn {looped.qp_num}"),
                         [second])
        self.check(own("ctx")[-1], ctxn=context["ctxn"])
        self.check(*own("cq"), cqn=cq["cqn"], cqe=31, users=4,
                   ctxn=context["ctxn"])
        self.check(*own("srq"), srqn=shown_srq["srqn"], type="BASIC",
                   lqpn=[str(fresh.qp_num)], pdn=pd["pd"])
        self.check(own("pd")[-1], pdn=pd["pd"], users=pd["users"],
                   ctxn=context["ctxn"])
        self.assertEqual({row["mrn"] for row in own("mr")},
                         {row["key"] for row in show["mrs"]})
        self.check(*own("mr", f"dev mfhca1 mrn {self.mr.lkey}"), mrlen=SIZE,
                   rkey=f"{self.mr.rkey:x}", pdn=pd["pd"])

    def test_leaks_the_trace_and_explanations_give_those_numbers_too(self):
        done = run(MFHCA, "run", "--leaks", "--trace", "env", "-C",
                   Path(__file__).parent, sys.executable, "-c", LEAVING)
        rows = json.loads(done.stdout)
        [qp], [cq] = rows["qp"], rows["cq"]
        [mr] = [row for row in rows["mr"] if row["mrlen"] == SIZE]
        qpn, cqn, key = hex(qp["lqpn"]), hex(cq["cqn"]), hex(mr["mrn"])
        for line in (f"leak: QP {qpn} on", f"leak: CQ {cqn} on",
                     f"leak: MR {key} ", f"leak: PD {qp['pdn']} on",
                     f"SW2HW_CQ {cqn}:", f"key {key}, PD {mr['pdn']},",
                     f"INIT2RTR_QP {qpn}: .* PD {qp['pdn']}, CQs {cqn} and",
                     f"CQ {cqn}.* of QP {qpn} completes",
                     f"QP {qpn}: .* fails with rem_access_err"):
            self.assertTrue(re.search(line, done.stderr), line)

    def test_the_summary_counts_what_comes_and_goes(self):
        def counts():
            return rdma("resource show mfhca1")[0]

        before = counts()
        pd, cq = PD(self.context), CQ(self.context, 1)
        regions = [MR(pd, 1, 0) for _ in range(1000)]
        now = counts()
        self.assertEqual((now["pd"], now["cq"]),
                         (before["pd"] + 1, before["cq"] + 1))
        self.assertLessEqual({region.lkey for region in regions},
                             {row["mrn"] for row in own("mr")})
        for kind in "pd", "cq", "qp", "mr", "ctx", "srq", "cm_id":
            place = "link mfhca1" if kind in ("qp", "cm_id") else "dev mfhca1"
            self.assertEqual(len(rdma(f"resource show {kind} {place}")),
                             now[kind])
        pd.close()
        cq.close()
        self.assertEqual(counts(), before)

    def test_the_driver_has_qp1(self):
        self.assertEqual(
            [(row["port"], row["lqpn"], row["type"], row["comm"])
             for row in rdma("resource show qp link mfhca1")],
            [(port, 1, "GSI", "ib_core") for port in (1, 2)])

    def test_a_pid_of_another_namespace_is_left_out(self):
        rows = rdma("resource show ctx dev mfhca1",
                    ["unshare", "--map-current-user", "--pid", "--fork"])
        self.check(rows[-1], ctxn=own("ctx")[-1]["ctxn"], pid=None)

    def test_cm_ids(self):
        def new_id():
            channel = CMEventChannel()
            self.addCleanup(channel.close)
            cm_id = CMID(creator=channel)
            self.addCleanup(cm_id.close)
            return channel, cm_id

        def connect(client, channel):
            client.resolve_addr(AddrInfo(dst="127.0.0.1", dst_service="7471",
                                         port_space=ce.RDMA_PS_TCP))
            CMEvent(channel).ack_cm_event()
            client.resolve_route()
            CMEvent(channel).ack_cm_event()
            client.connect(ConnParam(qp_num=0x123))

        (_, listener), (channel, client) = new_id(), new_id()
        listener.bind_addr(AddrInfo(src="127.0.0.1", src_service="7471",
                                    port_space=ce.RDMA_PS_TCP,
                                    flags=ce.RAI_PASSIVE))
        listener.listen()
        connect(client, channel)
        numbers = [row["id"] for row in shown()["cm_ids"]]
        listening, calling, called = own("cm_id")
        self.check(listening, cm_idn=numbers[0], state="LISTEN", ps="TCP",
                   src_addr="127.0.0.1:7471", ifname="mfhca0")
        self.check(calling, cm_idn=numbers[1], state="CONNECT", lqpn=0x123,
                   qp_type="RC", port=1, dst_addr="127.0.0.1:7471")
        self.check(called, cm_idn=numbers[2], dst_addr=calling["src-addr"])

    def test_a_wildcard_listener_is_on_every_device(self):
        def listeners():
            return [(row["ifname"], row["state"], row["src-addr"], row["comm"])
                    for row in rdma(f"resource show cm_id pid {server.pid}")]

        with subprocess.Popen(["rping", "-s", "-a", "0.0.0.0"]) as server:
            try:
                wait_until(lambda: len(listeners()) == 2, "rping to listen")
                self.assertEqual(listeners(), [
                    (name, "LISTEN", "0.0.0.0:7174", "rping")
                    for name in ("mfhca0", "mfhca1")])
            finally:
                server.kill()


class Statistics(Case):
    def test_a_refused_write_is_counted_on_its_port(self):
        if CHIP != "connectx":
            done = run("rdma", "statistic", "show", "link", "mfhca1/1",
                       check=False)
            self.assertIn("Invalid argument", done.stderr)
            return
        before = rdma("statistic show")
        self.request(self.looped_qp(port=2), wrong_key=True)
        for name in "sq_num_rae", "rq_num_rae":
            before[-1][name] += 1
        self.assertEqual(rdma("statistic show"), before)

    def test_no_counter_is_bound_to_a_qp(self):
        self.assertEqual(rdma("statistic qp show"), [])
        self.assertIn("auto off",
                      run("rdma", "statistic", "qp", "mode").stdout)


def attribute(kind, value):
    return (struct.pack("HH", 4 + len(value), kind) + value +
            bytes(-len(value) % 4))


def number(kind, value):
    return attribute(kind, struct.pack("I", value))


def message(kind, flags, *attributes):
    body = b"".join(attributes)
    return HEADER.pack(HEADER.size + len(body), kind, flags, 7, 0) + body


class Sockets(unittest.TestCase):
    def open(self):
        netlink = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW,
                                NETLINK_RDMA)
        self.addCleanup(netlink.close)
        netlink.settimeout(PATIENCE)
        return netlink

    def test_addresses_are_those_of_netlink(self):
        first, second, third = self.open(), self.open(), self.open()
        first.bind((0, 0))
        second.connect((0, 0))
        self.assertEqual(first.getsockname(), (os.getpid(), 0))
        self.assertNotIn(second.getsockname()[0], (0, os.getpid()))
        with self.assertRaises(OSError) as caught:
            third.bind((os.getpid(), 0))
        self.assertEqual(caught.exception.errno, errno.EADDRINUSE)

        copy = socket.socket(fileno=os.dup(second.fileno()))
        self.addCleanup(copy.close)
        self.assertEqual((copy.family, copy.proto),
                         (socket.AF_NETLINK, NETLINK_RDMA))
        os.write(copy.fileno(), message(SYS_GET, REQUEST))
        answer, sender = second.recvfrom(4096)
        self.assertEqual(sender, (0, 0))
        self.assertEqual(HEADER.unpack_from(answer),
                         (len(answer), SYS_GET, 0, 7, second.getsockname()[0]))

    def test_a_malformed_message_gets_the_error_that_linux_gives(self):
        netlink, first = self.open(), number(DEV_INDEX, 0)
        for request, kind, error in (
                (message(GET, REQUEST), ERROR, errno.EINVAL),
                (message(GET, REQUEST, number(DEV_INDEX, 2)), ERROR,
                 errno.EINVAL),
                (message(GET, REQUEST, attribute(DEV_INDEX, b"\0")), ERROR,
                 errno.EINVAL),
                (message(GET, REQUEST, first, attribute(DEV_NAME, b"no end")),
                 ERROR, errno.EINVAL),
                (message(PORT_GET, REQUEST, first, number(PORT_INDEX, 3)),
                 ERROR, errno.EINVAL),
                (message(MR_GET, REQUEST | DUMP), DONE, errno.EINVAL),
                (message(SYS_GET, REQUEST | DUMP), ERROR, errno.EINVAL),
                (message(5 << 10 | 99, REQUEST), ERROR, errno.EINVAL),
                (message(SET, REQUEST, first), ERROR, errno.EPERM),
                (message(GET, ACK), ERROR, 0)):
            for ignored in b"", b"short", request[:-1]:
                netlink.send(ignored)
            netlink.send(request)
            answer = netlink.recv(4096)
            self.assertEqual(
                (HEADER.unpack_from(answer)[1],
                 -struct.unpack_from("i", answer, HEADER.size)[0]),
                (kind, error), request)

    def test_a_reader_that_stops_holds_up_nobody(self):
        netlink, case = self.open(), Case()
        case.setUp()
        self.addCleanup(case.doCleanups)
        regions = [MR(case.pd, 1, 0) for _ in range(2000)]
        netlink.send(message(MR_GET, REQUEST | DUMP, number(DEV_INDEX, 1)))
        self.assertTrue(select.select([netlink], [], [], PATIENCE)[0])
        case.context.close()
        wait_until(lambda: not rdma("resource show mr dev mfhca1 pid "
                                    f"{os.getpid()}"), "the regions to go")
        count = 0
        while HEADER.unpack_from(netlink.recv(4096))[1] != DONE:
            count += 1
        self.assertGreater(count, len(regions))


if __name__ == "__main__":
    unittest.main()
