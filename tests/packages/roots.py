# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Minimal Debian roots, each new for the test that enters it."""
import contextlib
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from guest import cache
from guest.archive import KEYRING, mirror
from guest.host import output_of
from guest.machine import SYSTEM_PATH

SUITES = {12: cache.DEBIAN_12, 13: cache.DEBIAN_13}
USER = "newcomer"
HOME = "/srv"
RDMA_MODULES = "kernel/drivers/infiniband/core"

# Nothing that a root mounts or starts outlasts the command. Anybody but root
# needs a range in /etc/subuid, which stands for the root's users.
CONFINED = ["unshare", "--mount", "--pid", "--fork", "--kill-child",
            *(["--map-auto", "--map-root-user"] if os.geteuid() else [])]
ENTER = """
    mount --rbind "$0" "$0"
    mount --rbind /dev "$0/dev"
    mount -t proc proc "$0/proc"
    exec chroot "$0" "$@"
"""


def tarball(release):
    def fetch(work, root):
        root.mkdir()
        output_of("mmdebstrap", "--variant=minbase", f"--keyring={KEYRING}",
                  "--dpkgopt=force-unsafe-io", SUITES[release][0],
                  root / "root.tar",
                  *(f"deb {mirror(suite)} {suite} main"
                    for suite in SUITES[release]))

    return cache.entry(f"debian-{release}", fetch) / "root.tar"


class Root:
    def __init__(self, path, archive):
        self.path = path
        self.home = Path(f"{path}{HOME}")
        output_of(*CONFINED, "tar", "-xf", archive, "-C", path,
                  "--exclude=./dev/*")
        for name in "etc/hosts", "etc/resolv.conf":
            shutil.copyfile(f"/{name}", path / name)
        (path / "etc/apt/apt.conf.d/proxy").write_text(output_of(
            "apt-config", "dump", "--no-empty", "Acquire::http",
            "Acquire::https"))

    def run(self, script, user="root"):
        """Returns what it wrote to both streams, or fails with that."""
        proxies = {name: value for name, value in os.environ.items()
                   if name.lower().endswith("_proxy")}
        return output_of(
            *CONFINED, "sh", "-ec", ENTER, self.path, "setpriv",
            "--reuid", user, "--regid", user, "--init-groups",
            "bash", "-eo", "pipefail", "-c", f"exec 2>&1; cd {HOME}; {script}",
            env={"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "HOME": HOME,
                 "DEBIAN_FRONTEND": "noninteractive", **proxies})

    def apt(self, *words):
        return self.run("apt-get -qy --no-install-recommends "
                        + shlex.join(map(str, words)))

    def receive(self, *files):
        """Copies them to where scripts start, and gives their new names."""
        copies = [Path(shutil.copy(file, self.home)) for file in files]
        for copy in copies:
            copy.chmod(0o644)
        return [f"./{copy.name}" for copy in copies]

    def add_kernel(self, kernel):
        """Its headers and its RDMA core will do: the root is never booted."""
        modules = f"lib/modules/{kernel.release}"
        shutil.copytree(kernel.root / modules / RDMA_MODULES,
                        self.path / modules / RDMA_MODULES)
        self.run(f"depmod {kernel.release}")
        # Some headers bring their kernel, whose initrd would take a while.
        self.run("INITRD=No apt-get -qy --no-install-recommends install "
                 f"linux-headers-{kernel.release}")


@contextlib.contextmanager
def unpacked(archive):
    path = Path(tempfile.mkdtemp(prefix="mfhca-root-"))
    try:
        yield Root(path, archive)
    finally:
        output_of(*CONFINED, "rm", "-rf", path)


@contextlib.contextmanager
def minimal(release):
    """What it holds is the essential packages, apt, and one ordinary user."""
    with unpacked(tarball(release)) as root:
        root.run(f"useradd --home-dir {HOME} {USER}; chmod 1777 {HOME}")
        yield root


def prepared(name, release, prepare):
    """A minimal root as prepare() left it, the first time that it was used."""
    def fetch(work, entry):
        entry.mkdir()
        with minimal(release) as root:
            prepare(root)
            # This format keeps the fractions of times, which ninja compares.
            output_of(*CONFINED, "tar", "--format=posix", "-cf",
                      entry / "root.tar", "-C", root.path, ".")

    return unpacked(cache.entry(name, fetch) / "root.tar")
