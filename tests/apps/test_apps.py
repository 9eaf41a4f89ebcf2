# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Debian's RDMA applications, and the examples, on one fabric.

Every client runs under --require-traffic, as several of these would fall back
to TCP or shared memory without a word. The card must find no fault with any,
but that fio and qperf destroy objects that are still in use as they end.
"""
import json
import os
import re
import subprocess
import unittest

import caches
import mpi
from harness import free_port, is_listening, wait_until
from runs import (ADDRESS, ADDRESS6, CAPTURE, RUN, TOP, compiled, output_of,
                  pair, run, run_both, without_remarks)

BUSY_PD = "ibv_dealloc_pd: PD"
BUSY_CQ = "cannot be destroyed: a QP"


def mpi_command(test, ranks, options=""):
    return (f"{mpi.OPEN_MPIRUN} -n {ranks} {mpi.UCX_MESSAGES} {options} "
            + compiled(test, "mpicc", mpi.JOB))


class Librdmacm(unittest.TestCase):
    def test_rping(self):
        for address in ADDRESS, ADDRESS6, "127.0.0.1", "::1":
            with self.subTest(address):
                common = f"rping -V -v -C 20 -S 1000 -a {address}"
                text = pair(f"{common} -s", f"{common} -c", 20 * 2 * 999)
                self.assertEqual(text.count("ping data: rdma-ping-"), 40)

    def test_rping_with_its_own_qp(self):
        common = f"rping -q -V -v -C 5 -a {ADDRESS}"
        text = pair(f"{common} -s", f"{common} -c", 5 * 2 * 63)
        self.assertEqual(text.count("ping data: rdma-ping-"), 10)

    def test_ucmatose(self):
        common = "ucmatose -c 4 -C 10 -S 1000 -m"
        text = pair(common, f"{common} -s {ADDRESS}", 4 * 10 * 2 * 1000)
        self.assertEqual(text.count("return status 0"), 2, text)

    def test_the_connection_managers_packets_are_not_the_programs(self):
        def packets():
            """Those that the first port has had, and those of the driver."""
            seen = json.loads(run(f"{RUN[0]} show --json").stdout)
            [driver] = [row for row in seen["owners"] if not row["client"]]
            return (seen["cards"][0]["ports"][0]["received_packets"],
                    sum(qp["received_packets"] for qp in driver["qps"]))

        port, driver = packets()
        common = "--trace --fault drop ucmatose -C 0"
        status, server, client = run_both(
            common, f"--require-traffic {common} -s {ADDRESS}", None,
            lambda client: False)
        self.assertEqual((status, client.returncode), (0, 125))
        self.assertIn("return status 0", client.stdout)
        self.assertIn("nothing crossed the cards", client.stdout)
        self.assertNotRegex(server + client.stdout,
                            r"MLX|fires|completes|request \d")
        self.assertEqual(packets()[0], port)
        # REQ, REP, RTU, DREQ and DREP.
        self.assertGreaterEqual(packets()[1], driver + 5)

    def test_udaddy(self):
        common = "udaddy -C 10 -S 1000"
        text = pair(common, f"{common} -s {ADDRESS}", 10 * 2 * 1000)
        self.assertEqual(text.count("return status 0"), 2, text)

    def test_mckey(self):
        # The sender waits three seconds for the receiver to join.
        common = f"mckey -m 239.1.2.3 -b {ADDRESS} -C 10 -S 1000"
        text = pair(common, f"{common} -s", 10 * 1000)
        self.assertEqual(text.count("return status 0"), 2, text)

    def test_rdma_server(self):
        text = pair("rdma_server", "rdma_client", 32)
        self.assertEqual(text.count(": end 0"), 2, text)

    def test_rdma_xserver(self):
        text = pair("rdma_xserver -c x", "rdma_xclient -c x", 16)
        self.assertEqual(text.count(": end 0"), 2, text)

    def test_rstream(self):
        common = "rstream -T v -T b -S 65536 -C 4 -I 10"
        text = pair(common, f"{common} -s {ADDRESS}", 65536 * 4 * 10 * 2)
        self.assertEqual(text.count("custom"), 2, text)


class Benchmarks(unittest.TestCase):
    def test_qperf(self):
        port = free_port()
        for options, tests in (
                ("", "rc_bw rc_rdma_read_bw rc_rdma_write_bw uc_bw ud_lat "
                     "ver_rc_fetch_add"),
                ("-cm1", "rc_bw rc_lat")):
            with self.subTest(options):
                text = pair(f"qperf -lp {port}",
                            f"qperf -lp {port} {ADDRESS} {options} -n 50 "
                            f"-t 1 -m 1024 {tests}", 100 * 1024, port,
                            stays=True, deserved=[BUSY_PD])
                for test in tests.split():
                    self.assertRegex(text, rf"{test}:\n +\w+ += +\d")

    def test_fio(self):
        # fio allows no RNR retry, so the server posts for every block at once.
        common = "fio --name=j --ioengine=rdma --port=8998 --bs=64k --size=8m"
        for verb in "write", "read", "send":
            with self.subTest(verb):
                text = pair(f"{common} --rw=read --iodepth=128",
                            f"{common} --rw=write --hostname={ADDRESS} "
                            f"--verb={verb} --iodepth=4", 8 << 20,
                            deserved=[BUSY_PD, BUSY_CQ])
                self.assertIn("io=8192KiB", text)


class Ucx(unittest.TestCase):
    def check(self, transport):
        for test in "tag_bw", "ucp_put_bw", "ucp_get":
            port = free_port()
            common = f"env UCX_TLS={transport} ucx_perftest -p {port}"
            with self.subTest(test):
                text = pair(common, f"{common} {ADDRESS} -t {test} -s 16384 "
                            "-n 100 -w 10", 16384 * 100, port,
                            deserved=[mpi.LATE_DATAGRAM])
                self.assertRegex(text, r"Final: +100 ")

    def test_rc_verbs(self):
        # UCX sets its RC connections up over UD.
        self.check("rc_verbs,ud_verbs:aux")

    def test_ud_verbs(self):
        self.check("ud_verbs")

    def test_open_mpi(self):
        mpi.check(self, mpi_command(self, 8), 8, 8 * 7 * mpi.LARGEST_MESSAGE)

    def test_open_mpi_with_its_windows_on_the_card(self):
        mpi.check(self, mpi_command(self, 2, mpi.UCX_WINDOWS), 2,
                  mpi.payload(2), [mpi.FLUSH_AFTER_EXIT])


class Libfabric(unittest.TestCase):
    RESULT = re.compile(r"\n1k +20 +=20 ")

    def commands(self, endpoint, port):
        common = f"fi_pingpong -p verbs -e {endpoint} -c -I 20 -S 1024"
        return f"{common} -B {port}", f"{common} -P {port} {ADDRESS}"

    def test_msg_and_dgram(self):
        for endpoint in "msg", "dgram":
            port = free_port()
            with self.subTest(endpoint):
                text = pair(*self.commands(endpoint, port), 2 * 20 * 1024,
                            port)
                self.assertEqual(len(self.RESULT.findall(text)), 2, text)

    def test_rdm(self):
        """Both ends must report, but only the first to finish need exit.

        If libfabric's rxm is preempted between polling its CQ and its channel,
        it sees the peer disconnect first, drops the completion of the farewell
        message, and waits for it for ever.
        """
        def start(command):
            end = subprocess.Popen(
                RUN + [f"--require-traffic={2 * 20 * 1024}", "stdbuf", "-oL"]
                + command.split(), env=environment, **CAPTURE)
            ends.append(end)
            self.addCleanup(end.__exit__, None, None, None)
            self.addCleanup(end.terminate)

        environment = dict(os.environ)
        if os.environ.get("MFHCA_TEST_CARD", "connectx") != "connectx":
            environment["FI_UNIVERSE_SIZE"] = "16"
        ends, port = [], free_port()
        server, client = self.commands("rdm", port)
        start(server)
        wait_until(lambda: is_listening(port), "the server to listen")
        start(client)
        wait_until(lambda: any(end.poll() is not None for end in ends),
                   "either to finish")
        statuses = {end.returncode for end in ends} - {None}
        for end in ends:
            end.terminate()
        text = "".join(end.communicate()[0] for end in ends)
        self.assertEqual(statuses, {0}, text)
        self.assertEqual(len(self.RESULT.findall(text)), 2, text)
        without_remarks(text)


class Caches(unittest.TestCase):
    def test_ucx(self) -> None:
        caches.check_ucx(self)

    def test_libfabric(self) -> None:
        caches.check_libfabric(self)


class Ethernet(unittest.TestCase):
    """As written for Soft-RoCE. The fabric must have Ethernet ports."""
    test_rping = Librdmacm.test_rping
    test_udaddy = Librdmacm.test_udaddy
    test_rc_verbs = Ucx.test_rc_verbs
    test_ud_verbs = Ucx.test_ud_verbs
    check = Ucx.check

    def setUp(self):
        self.assertIn("Ethernet", subprocess.check_output(
            RUN + ["ibv_devinfo"], text=True))

    def by_tcp(self, command, traffic):
        port = free_port()
        return pair(f"{command} -p {port}", f"{command} -p {port} {ADDRESS}",
                    traffic, port)

    def test_the_gid_table_in_sysfs(self):
        def entry(index):
            return run("env -C /sys/class/infiniband/mfhca0/ports/1 cat "
                       f"gids/{index} gid_attrs/types/{index} "
                       f"gid_attrs/ndevs/{index}").stdout.splitlines()

        ip4 = "0000:" * 5 + "ffff:"
        for row, gid, interface in ((1, ip4 + "7f00:0001", "lo"),
                                    (2, ip4 + "c000:0201", "near"),
                                    (3, "0000:" * 7 + "0001", "lo")):
            self.assertEqual(entry(2 * row), [gid, "IB/RoCE v1", interface])
            self.assertEqual(entry(2 * row + 1), [gid, "RoCE v2", interface])

    def test_pingpongs(self):
        for kind in "rc", "uc", "ud", "srq":
            with self.subTest(kind):
                text = self.by_tcp(
                    f"ibv_{kind}_pingpong -g 1 -c -e -s 1024 -n 100",
                    2 * 100 * 1024)
                self.assertEqual(text.count("100 iters in"), 2, text)
                self.assertNotIn("invalid data", text)

    def test_perftest(self):
        for program in "ib_send_bw", "ib_write_bw", "ib_read_bw":
            with self.subTest(program):
                self.assertRegex(
                    self.by_tcp(f"{program} -x 1 -F -s 1024 -n 100",
                                100 * 1024), r"\n 1024 +100 ")


class Faults(unittest.TestCase):
    """Error paths, which must end in the program's own complaint."""

    def rping(self, rule):
        """Returns the server's output and the client's result."""
        common = f"rping -v -V -C 10 -a {ADDRESS}"
        return run_both(f"--fault {rule} {common} -s", f"{common} -c", None,
                        lambda client: False)[1:]

    def ucx(self, transport, rule):
        """This server has no way out if its client dies."""
        port = free_port()
        common = (f"env UCX_TLS={transport} UCX_HANDLE_ERRORS=none "
                  f"ucx_perftest -p {port}")
        return run_both(
            common, f"--fault {rule} {common} {ADDRESS} -t ucp_put_bw "
            "-s 16384 -n 100 -w 10", port, lambda client: client.returncode)[2]

    def test_rping_stops_at_a_failed_request(self):
        for operation, status, number in (("write", "rem_access_err", 10),
                                          ("read", "retry_exc_err", 12)):
            with self.subTest(status):
                server, client = self.rping(
                    f"op={operation},nth=3,status={status}")
                self.assertIn(f"cq completion failed status {number}", server)
                self.assertEqual(client.stdout.count("ping data:"), 2)

    def test_rping_outlasts_a_lost_request(self):
        server, client = self.rping("op=write,nth=3,drop")
        self.assertIn("fires on request", server)
        self.assertEqual(client.stdout.count("ping data:"), 10)
        self.assertEqual(client.returncode, 0)

    def test_ucx_reports_a_failed_request(self):
        client = self.ucx("rc_verbs,ud_verbs:aux",
                          "op=write,nth=20,status=retry_exc_err")
        self.assertIn("transport retry counter exceeded", client.stdout)
        self.assertNotEqual(client.returncode, 0)

    def test_an_mpi_job_ends_at_a_failed_request(self):
        job = run("--fault op=read,status=rem_access_err "
                  + mpi_command(self, 2))
        self.assertIn("fails with rem_access_err", job.stdout)
        self.assertNotIn("is right", job.stdout)
        self.assertNotEqual(job.returncode, 0)

    def test_ucx_sends_lost_datagrams_again(self):
        client = self.ucx("ud_verbs", "op=send,every=97,drop")
        self.assertIn("fires on request", client.stdout)
        self.assertRegex(client.stdout, r"Final: +100 ")
        self.assertEqual(client.returncode, 0)


class Examples(unittest.TestCase):
    def test_c(self):
        hello = compiled(self, "cc", "examples/hello.c", "-lrdmacm",
                         "-libverbs")
        self.assertEqual(pair(f"{hello} listen 127.0.0.1",
                              f"{hello} send 127.0.0.1 greetings", 9),
                         "received: greetings\n")

    def test_pyverbs(self):
        self.assertEqual(
            output_of(f"/usr/bin/python3 {TOP}/examples/write.py", 12),
            "written: Hello, world\n")


if __name__ == "__main__":
    unittest.main()
