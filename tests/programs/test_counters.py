# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""counters/ and hw_counters/ in sysfs, and node_exporter, against traffic.

Run it under tests/in-fabric with two ports, and MFHCA naming the command.
"""
import http.client
import os
import re
import subprocess
import time
import unittest
from pathlib import Path

import pyverbs.enums as e

from harness import PATIENCE, daemon_pid, free_port, is_listening, wait_until
from objects import CHIP, MFHCA, SIZE, Case, run

DEVICE = Path("/sys/class/infiniband/mfhca1")
# In words of four bytes, with a packet's LRH, BTH and ICRC.
WORDS = (SIZE + 8 + 12 + 4) // 4
EXPORTER = ("exec prometheus-node-exporter --collector.disable-defaults "
            "--collector.infiniband --web.listen-address=127.0.0.1:$0")


def read_all():
    return {str(path.relative_to(DEVICE)): int(path.read_text())
            for path in DEVICE.glob("**/*counters/*")}


class Counters(Case):
    def setUp(self):
        super().setUp()
        self.before = read_all()

    def changes(self, pattern=""):
        return {name: value - self.before[name]
                for name, value in read_all().items()
                if value != self.before[name] and re.search(pattern, name)}

    def assert_errors(self, **expected):
        """Of port 2, and so of the device. Only ConnectX has these."""
        self.assertEqual(self.changes("hw_counters"), {
            f"{place}hw_counters/{name}": count
            for name, count in expected.items() for place in ("", "ports/2/")
            if CHIP == "connectx"})

    def test_each_open_sees_all_that_came_before(self):
        qp = self.looped_qp(port=2)
        for count in range(1, 4):
            self.request(qp)
            self.assertEqual(self.changes(), {
                f"ports/2/counters/port_{way}_{what}": count * each
                for way in ("xmit", "rcv")
                for what, each in (("data", WORDS), ("packets", 1))})

    def test_a_file_that_stays_open_follows(self):
        fd = os.open(DEVICE / "ports/1/counters/port_xmit_packets",
                     os.O_RDONLY)
        self.addCleanup(os.close, fd)
        before = int(os.pread(fd, 32, 0))
        self.request(self.looped_qp())
        wait_until(lambda: int(os.pread(fd, 32, 0)) == before + 1, "the count")

    def test_a_search_that_must_not_block_reads_them(self):
        lines = run("grep", "-r", ".", DEVICE / "ports/1/counters").stdout
        self.assertEqual(
            dict(line.removeprefix(f"{DEVICE}/").split(":")
                 for line in lines.splitlines()),
            {name: str(value) for name, value in self.before.items()
             if name.startswith("ports/1/counters/")})

    def test_a_refused_write(self):
        self.assertEqual(self.request(self.looped_qp(port=2), wrong_key=True),
                         e.IBV_WC_REM_ACCESS_ERR)
        self.assert_errors(sq_num_rae=1, rq_num_rae=1)

    def test_a_send_that_finds_no_receive(self):
        qp = self.looped_qp(port=2, rnr_retry=2, min_rnr_timer=1)
        self.assertEqual(self.request(qp, e.IBV_WR_SEND),
                         e.IBV_WC_RNR_RETRY_EXC_ERR)
        self.assert_errors(sq_num_rnr=3, rq_num_rnr=3, sq_num_rree=1)

    def test_a_peer_that_is_silent(self):
        qp = self.looped_qp(port=2, dest_qp_num=0x7777, timeout=1, retry_cnt=2)
        self.assertEqual(self.request(qp), e.IBV_WC_RETRY_EXC_ERR)
        self.assert_errors(sq_num_to=3, sq_num_tree=1)

    def test_a_pulled_cable(self):
        for way in "down", "up", "down", "up":
            run(MFHCA, "link", way, "1:2")
        self.assertEqual(self.changes(), {"ports/2/counters/link_downed": 2})

    def test_once_they_are_closed_the_daemon_sleeps(self):
        tasks = Path(f"/proc/{daemon_pid('default')}/task")

        def switches():
            return {path: re.findall(r"ctxt_switches:\s*(\d+)",
                                     path.read_text())
                    for path in tasks.glob("*/status")}

        def stays_asleep():
            before = switches()
            time.sleep(0.2)
            return switches() == before

        time.sleep(0.1)
        wait_until(stays_asleep, "the daemon to sleep")

    def scrape_while_writing(self, script, *wrapper):
        port = free_port()

        def scrape():
            connection = http.client.HTTPConnection("127.0.0.1", port,
                                                    timeout=PATIENCE)
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode()
            connection.close()
            self.assertIn('node_scrape_collector_success{collector='
                          '"infiniband"} 1', text)
            return {name: float(value) for name, value in re.findall(
                r'^node_infiniband_(\w+){device="mfhca1",port="2"} (.*)', text,
                re.M)}

        with subprocess.Popen([*wrapper, "sh", "-c", script, str(port)],
                              stderr=subprocess.DEVNULL) as exporter:
            try:
                wait_until(lambda: is_listening(port) or exporter.poll(),
                           "node_exporter")
                before = scrape()
                self.request(self.looped_qp(port=2))
                for way in "down", "up":
                    run(MFHCA, "link", way, "1:2")
                after = scrape()
            finally:
                exporter.kill()
        self.assertEqual(
            {name: value - before[name] for name, value in after.items()
             if value != before[name] and name.endswith("_total")},
            {"port_data_transmitted_bytes_total": 4 * WORDS,
             "port_data_received_bytes_total": 4 * WORDS,
             "port_packets_transmitted_total": 1,
             "port_packets_received_total": 1, "link_downed_total": 1})

    def test_node_exporter_by_its_option(self):
        self.scrape_while_writing(
            EXPORTER + ' --path.sysfs="$MFHCA_FABRIC_DIR/sys"')

    def test_node_exporter_by_a_mount(self):
        self.scrape_while_writing(
            'mount --bind "$MFHCA_FABRIC_DIR/sys" /sys && ' + EXPORTER,
            "unshare", "--map-root-user", "--mount")


if __name__ == "__main__":
    unittest.main()
