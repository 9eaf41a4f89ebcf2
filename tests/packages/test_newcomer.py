# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""The README's first commands, on machines that have nothing yet."""
import re
import shutil
import subprocess
import unittest

import roots
from checks import FULL
from guest.host import TOP, Failure
from roots import USER
from trees import NAME, FromSource


def first_commands():
    return re.search(r"(^    .*\n)+", (TOP / "README.md").read_text(), re.M)[0]


class Newcomer(FromSource):
    def test_without_apt_it_says_what_to_install(self):
        path = self.work / "bin"
        path.mkdir()
        for program in "cat", "dirname", "tail":
            (path / program).symlink_to(shutil.which(program))
        done = subprocess.run([self.unpack_source() / "scripts/demo"],
                              env={"PATH": path}, text=True,
                              capture_output=True)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"(?s)no apt.* libibverbs-dev .*"
                         r"dnf install .* rdma-core-devel .*cmake.*not found")

    def try_commands(self, root, user):
        return root.run(f"tar -xf {root.receive(self.tarball)[0]}; cd {NAME}; "
                        + first_commands(), user)

    def check_commands(self, root, user):
        self.assertRegex(self.try_commands(root, user),
                         "(?s)Leaving the kernel module out.*1000 iters in"
                         ".*Now try your own.*PORT_ACTIVE")

    if FULL:
        def test_debian_12_through_sudo(self):
            with roots.minimal(12) as root:
                with self.assertRaisesRegex(Failure, "have root run: apt-get"):
                    self.try_commands(root, USER)
                root.apt("update")
                root.apt("install", "sudo")
                root.run(f"rm -r /var/lib/apt/lists; echo '{USER} ALL=(ALL) "
                         "NOPASSWD: ALL' >/etc/sudoers.d/newcomer")
                self.check_commands(root, USER)

        def test_debian_13_as_root(self):
            with roots.minimal(13) as root:
                self.check_commands(root, "root")


if __name__ == "__main__":
    unittest.main()
