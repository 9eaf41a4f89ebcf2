# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""IP over the first port of a guest, and the subnet manager that it needs."""
from checks import wait_until
from guest.machine import PATIENCE

DATAGRAM_MTU = 2044
CONNECTED_MTU = 65520
# IPoIB says this of any MTU that only connected mode can carry.
MULTICAST_WARNING = "will cause multicast packet drops"


def start_manager(guest):
    manager = guest.start("exec stdbuf -oL opensm")
    manager.wait_for_output("SUBNET UP", PATIENCE)
    return manager


def add_addresses(guest, host):
    guest.address = f"192.0.2.{host}"
    guest.address6 = f"2001:db8::{host}"
    guest.run(f"""
        modprobe ib_ipoib
        cd /proc/sys/net/ipv6/conf/ib0
        echo 1 >keep_addr_on_down
        echo 0 >accept_dad
        ip address add {guest.address}/24 dev ib0
        ip address add {guest.address6}/64 dev ib0 nodad""")


def bring_up(guest, mode="datagram", mtu=DATAGRAM_MTU):
    guest.run(f"""
        ip link set ib0 down
        echo {mode} >/sys/class/net/ib0/mode
        ip link set ib0 mtu {mtu} up""")
    wait_until(lambda: guest.run("cat /sys/class/net/ib0/carrier") == "1\n",
               "IPoIB to join its broadcast group")
