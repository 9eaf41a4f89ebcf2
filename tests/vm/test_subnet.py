# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Two guests on one switch, which a real opensm manages."""
import itertools
import re
import unittest

import ipoib
from checks import (CHIPS, FULL, KERNELS, PATIENT, Shared, booted_on,
                    check_kernel_log, check_pingpong, or_all, variants,
                    wait_until)
from guest.drivers import SIDES
from guest.machine import PATIENCE
from ipoib import CONNECTED_MTU, DATAGRAM_MTU

PINGS = 200 if FULL else 10
IP_AND_ICMP_HEADERS = 28
DISK_MIB = 64 if FULL else 8
NVME_NAME = "nqn.2014-08.org.example:disk"
# ib_core's QP0 receives before the agent that replies is there, and after it
# has gone. So any driver logs this if a manager asks while it comes or goes.
NO_AGENT = "Unable to find port agent"

hosts = itertools.count(2)


def port_attribute(guest, name):
    return guest.run(f"cat /sys/class/infiniband/{guest.devices[0]}"
                     f"/ports/1/{name}").strip()


def lid_of(guest):
    return int(port_attribute(guest, "lid"), 16)


def echo_replies(guest):
    """The number that the kernel has received with a right checksum."""
    names, values = (line.split() for line in guest.run(
        "grep ^Icmp: /proc/net/snmp").splitlines())
    return int(values[names.index("InEchoReps")])


def describe(guest, text):
    guest.run(f"printf {text} >/sys/class/infiniband/{guest.devices[0]}"
              "/node_desc")


class Subnet(Shared):
    """The manager's guest stays, while the other goes from chip to chip."""
    kernel = KERNELS[-1]
    spare_chips = CHIPS[:1]
    expected_log = ipoib.MULTICAST_WARNING

    @classmethod
    def furnish(cls, enter):
        Subnet.manager = enter(booted_on(cls.guest.server, [len(CHIPS)],
                                         kernel=KERNELS[0], processors=1))
        describe(cls.manager, "guest0")
        ipoib.start_manager(cls.manager)
        ipoib.add_addresses(cls.manager, 1)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.other = cls.guest
        cls.guests = cls.manager, cls.other
        check_kernel_log(cls.other, NO_AGENT)
        describe(cls.other, "guest1")
        ipoib.add_addresses(cls.other, next(hosts))

    @classmethod
    def leave(cls):
        cls.expected_log += f"|{NO_AGENT}"
        super().leave()

    def tearDown(self):
        for guest in self.guests:
            check_kernel_log(guest, self.expected_log)

    def use_ipoib(self, mode, mtu):
        for guest in self.guests:
            if guest.run("cd /sys/class/net/ib0; cat mode mtu operstate"
                         ).split() != [mode, str(mtu), "up"]:
                ipoib.bring_up(guest, mode, mtu)
        # The first packets wait for a path, and for a connection.
        self.other.run(f"ping -c 1 -w {PATIENCE} {self.manager.address}")

    def check_ping(self, mtu):
        """Packets fill the MTU, and may not be fragmented."""
        for source, target in self.guests, reversed(self.guests):
            goal = echo_replies(source) + PINGS
            text = source.run(
                f"ping -A -c {PINGS} -W {PATIENCE} -M do -p a55a "
                f"-s {mtu - IP_AND_ICMP_HEADERS} {target.address}")
            self.assertIn(f"{PINGS} packets transmitted", text)
            # For its last reply, ping waits only twice the longest round trip.
            wait_until(lambda: echo_replies(source) >= goal, "each reply")
            self.assertNotIn("DUP!", text)
            self.assertNotIn("wrong data", text)

    def test_ipoib_datagram_mode(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        self.check_ping(DATAGRAM_MTU)

    def test_ipoib_connected_mode(self):
        self.use_ipoib("connected", CONNECTED_MTU)
        self.check_ping(CONNECTED_MTU)
        for guest in self.guests:
            self.assertRegex(guest.run("rdma resource show qp"),
                             r"type RC state RTS .*\[ib_ipoib\]")

    def test_rping(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        options = f"-a {self.manager.address} -C {PINGS} -S 4000 -V -v"
        server = self.manager.start(f"rping -s {options}")
        wait_until(lambda: "LISTEN" in self.manager.run(
            "rdma resource show cm_id"), "rping to listen")
        self.assertEqual(
            self.other.run(f"rping -c {options}").count("ping data: rdma-"),
            PINGS)
        self.assertEqual(server.wait(PATIENCE), 0, server.output)

    def test_pingpong(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        check_pingpong(self.manager, "ibv_rc_pingpong -e", client=self.other,
                       address=self.manager.address)


class Discovery(Subnet):
    def test_opensm_is_the_master(self):
        self.assertRegex(
            self.other.run(f"sminfo {PATIENT}"),
            rf"sm lid {lid_of(self.manager)} .* SMINFO_MASTER")
        self.assertEqual(
            self.other.run(f"saquery {PATIENT} -N").count("Channel Adapter"),
            4)

    def test_ibnetdiscover(self):
        text = self.other.run(f"ibnetdiscover {PATIENT}")
        self.assertEqual(len(re.findall(r"^Switch\s", text, re.M)), 1, text)
        self.assertCountEqual(re.findall(r'^Ca\s+2 .*# "(.*)"', text, re.M),
                              ["guest0", "guest1"], text)
        for number, guest in enumerate(self.guests):
            self.assertRegex(
                text, rf'\[1\]\S*\s+# "guest{number}" lid {lid_of(guest)} ')

    def test_perfquery_follows_the_traffic_to_a_remote_port(self):
        def received():
            text = self.other.run(
                f"perfquery {PATIENT} {lid_of(self.manager)} 1")
            return [int(re.search(rf"{name}:\.+(\d+)", text)[1])
                    for name in ("PortRcvPkts", "PortRcvData")]

        self.use_ipoib("datagram", DATAGRAM_MTU)
        packets, words = received()
        self.check_ping(DATAGRAM_MTU)
        more_packets, more_words = received()
        self.assertGreaterEqual(more_packets - packets, 2 * PINGS)
        self.assertGreaterEqual(4 * (more_words - words),
                                2 * PINGS * DATAGRAM_MTU)


class Storage(Discovery):
    """NVMe over Fabrics, whose host registers memory for each request."""
    expected_log = f"{ipoib.MULTICAST_WARNING}|nvme.*: (IO queues|rescanning)"

    def export_disk(self):
        self.manager.run(f"""
            modprobe brd rd_nr=1 rd_size={DISK_MIB * 1024}
            modprobe nvmet_rdma
            cd /sys/kernel/config
            [ -e nvmet ] || mount -t configfs none .
            cd $PWD/nvmet
            disk=$PWD/subsystems/{NVME_NAME}
            mkdir $disk $disk/namespaces/1 ports/1
            echo 1 >$disk/attr_allow_any_host
            printf /dev/ram0 >$disk/namespaces/1/device_path
            echo 1 >$disk/namespaces/1/enable
            cd ports/1
            echo rdma >addr_trtype
            echo ipv4 >addr_adrfam
            echo {self.manager.address} >addr_traddr
            echo 4420 >addr_trsvcid
            ln -s $disk subsystems""")
        self.addCleanup(self.manager.run, f"""
            cd /sys/kernel/config/nvmet
            rm ports/1/subsystems/*
            rmdir ports/1 subsystems/{NVME_NAME}{{/namespaces/1,}}
            rmmod brd""")

    def test_nvme_over_fabrics(self):
        self.use_ipoib("datagram", DATAGRAM_MTU)
        self.export_disk()
        # Small writes go inside the command, and large ones are fetched.
        written, *read = self.other.run(f"""
            modprobe nvme_rdma
            printf %s transport=rdma,traddr={self.manager.address},\
trsvcid=4420,nqn={NVME_NAME},keep_alive_tmo={PATIENCE} >/dev/nvme-fabrics
            until [ -b /dev/nvme0n1 ]; do sleep 0.05; done
            head -c {DISK_MIB}M /dev/urandom >/run/data
            copy="dd if=/run/data of=/dev/nvme0n1 oflag=direct status=none"
            $copy bs=4k count=256
            $copy bs=1M skip=1 seek=1
            md5sum </run/data
            for size in 1M 36k; do
                dd if=/dev/nvme0n1 iflag=direct bs=$size status=none | md5sum
            done
            echo 1 >/sys/class/nvme/nvme0/delete_controller""").splitlines()
        self.assertEqual(read, [written, written])
        self.assertEqual(self.manager.run("md5sum </dev/ram0").strip(),
                         written)


def load_tests(loader, tests, pattern):
    drivers = or_all(["mfhca"], SIDES)
    return unittest.TestSuite([
        variants(Storage, chip=["connectx"], driver=drivers),
        variants(Discovery, chip=or_all([], ["arbel", "tavor"]),
                 driver=drivers),
        variants(Subnet, chip=or_all(["tavor"], []))])


if __name__ == "__main__":
    unittest.main()
