# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Stock programs that find the cards by walking /sys.

Run it inside a fabric of two cards.
"""
import ctypes
import os
import subprocess
import unittest
from xml.etree import ElementTree

SLOTS = ["6d66:00:01.0", "6d66:00:02.0"]


def lines_of(*command):
    done = subprocess.run(command, text=True, capture_output=True)
    if done.returncode or done.stderr:
        raise AssertionError(f"{command}: {done.returncode}: {done.stderr}")
    return done.stdout.splitlines()


def with_empty(directory, *command):
    """As on a machine that has nothing in that directory."""
    return lines_of("bwrap", "--dev-bind", "/", "/", "--tmpfs", directory,
                    *command)


class Witnesses(unittest.TestCase):
    def check_topology(self, lines):
        functions = {
            device.get("name"): function.get("pci_busid")
            for function in ElementTree.fromstringlist(lines).iter("object")
            for device in function.findall("object[@type='OSDev']")
            if device.get("name").startswith("mfhca")}
        self.assertEqual(functions, {"mfhca0": SLOTS[0], "mfhca1": SLOTS[1]})

    def test_hwloc_puts_each_adapter_below_its_function(self):
        self.check_topology(lines_of("lstopo-no-graphics", "--of", "xml"))

    def test_hwloc_on_a_machine_without_pci(self):
        self.check_topology(
            with_empty("/sys/bus", "lstopo-no-graphics", "--of", "xml"))
        self.assertEqual(with_empty("/sys/bus", "ls", "/sys/bus"), ["pci"])

    def test_lspci(self):
        lines = lines_of("lspci", "-nmm", "-s", "6d66::")
        self.assertEqual([line.split()[:4] for line in lines], [
            [slot, '"0280"', '"15b3"', '"1003"'] for slot in SLOTS])

    def test_libudev(self):
        udev = ctypes.CDLL("libudev.so.1")
        for name in ("new", "device_new_from_devnum", "device_get_parent"):
            getattr(udev, f"udev_{name}").restype = ctypes.c_void_p
        udev.udev_device_get_devnode.restype = ctypes.c_char_p
        udev.udev_device_get_driver.restype = ctypes.c_char_p
        node = ctypes.c_void_p(udev.udev_device_new_from_devnum(
            ctypes.c_void_p(udev.udev_new()), ord("c"), os.makedev(231, 193)))
        self.assertEqual(udev.udev_device_get_devnode(node),
                         b"/dev/infiniband/uverbs1")
        function = ctypes.c_void_p(udev.udev_device_get_parent(node))
        self.assertEqual(udev.udev_device_get_driver(function), b"ib_mfhca")

    def test_the_machines_own_devices_are_hidden(self):
        script = """
            cd /sys/class
            env MFHCA_FABRIC_DIR= mkdir -p infiniband/mlx5_0 infiniband_cm net
            ls . infiniband"""
        self.assertEqual(with_empty("/sys/class", "sh", "-ec", script), [
            ".:", "infiniband", "infiniband_mad", "infiniband_verbs", "net",
            "pci_bus", "", "infiniband:", "mfhca0", "mfhca1"])

    def test_find_comes_back_up_by_either_name(self):
        """Deep in a tree, it returns through "..", and checks where it is."""
        copy = os.environ["MFHCA_FABRIC_DIR"]
        found = lines_of("find", copy, "/sys/devices", copy, "-path",
                         "*/uverbs?/ibdev",
                         "-o", "-type", "d", "!", "-readable", "-prune",
                         "-false")
        self.assertEqual(sorted(found), sorted(
            f"{top}/sys/devices/pci6d66:00/{slot}/infiniband_verbs/"
            f"uverbs{card}/ibdev"
            for top in (copy, "", copy) for card, slot in enumerate(SLOTS)))

    def test_links_that_libraries_follow(self):
        for link, target in (
                ("class/infiniband/mfhca0/subsystem", "class/infiniband"),
                ("class/infiniband/mfhca0/device/subsystem", "bus/pci"),
                ("class/infiniband/mfhca0/device/driver",
                 "bus/pci/drivers/ib_mfhca"),
                ("class/misc/rdma_cm", "devices/virtual/misc/rdma_cm"),
                ("class/pci_bus/6d66:00/device", "devices/pci6d66:00"),
                ("dev/char/231:193/device", f"devices/pci6d66:00/{SLOTS[1]}")):
            self.assertEqual(os.path.realpath(f"/sys/{link}", strict=True),
                             f"/sys/{target}")


if __name__ == "__main__":
    unittest.main()
