# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Unpacking Debian packages, with an apt that leaves the host's own alone."""
import os
import re
from pathlib import Path

from .host import Failure, output_of

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"

# The host's other settings stay in force, for the sake of its proxy.
SETTINGS = """
#clear APT::Update;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::Contents-deb;
Dir::State "{work}";
Dir::State::lists "{work}/lists";
Dir::State::status "/dev/null";
Dir::Cache "{work}";
Dir::Cache::archives "{work}/archives";
Dir::Etc::sourcelist "{work}/sources.list";
Dir::Etc::sourceparts "{work}/empty";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "{work}/empty";
Debug::NoLocking "true";
Acquire::Languages "none";
Acquire::Retries "3";
APT::Install-Recommends "false";
APT::Architecture "{architecture}";
APT::Architectures "{architecture}";
"""


def mirror(suite: str) -> str:
    label = "Debian-Security" if suite.endswith("-security") else "Debian"
    found = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)",
                      f"Label: {label}").split()
    if not found:
        raise Failure(f"apt knows no {label} mirror to fetch a guest's parts "
                      "from; add one and run 'apt-get update'")
    return found[0]


class Archive:
    def __init__(self, work: Path, *suites: str,
                 architecture: str = "amd64", kind: str = "deb") -> None:
        self.downloads = work / "archives"
        for name in "lists/partial", "archives/partial", "empty":
            (work / name).mkdir(parents=True)
        (work / "sources.list").write_text("".join(
            f"{kind} [signed-by={KEYRING}] {mirror(suite)} {suite} main\n"
            for suite in suites))
        self.settings = work / "apt.conf"
        self.settings.write_text(
            SETTINGS.format(work=work, architecture=architecture))
        self.apt("apt-get", "update", "--error-on=any")

    def apt(self, program: str, *arguments: str) -> str:
        return output_of(program, "-q", "-c", self.settings, *arguments,
                         cwd=self.downloads, env={**os.environ, "LC_ALL": "C"})

    def dependencies(self, package: str, prefix: str) -> list[str]:
        return re.findall(rf"Depends: ({prefix}\S*)",
                          self.apt("apt-cache", "depends", package))

    def download(self, *packages: str) -> None:
        self.apt("apt-get", "download", *packages)

    def download_source(self, package: str) -> Path:
        """Needs the kind deb-src. Gives the authors' own tar file."""
        self.apt("apt-get", "source", "--download-only", package)
        [upstream] = self.downloads.glob(f"{package}_*.orig.tar.?z")
        return upstream

    def download_with_dependencies(self, suite: str, *packages: str) -> None:
        self.apt("apt-get", "install", "--yes", "--download-only",
                 "--target-release", suite, *packages)

    def unpack(self, root: Path) -> None:
        """Older packages have /lib and /bin; these lead to /usr, as now."""
        for name in "bin", "lib", "sbin":
            (root / "usr" / name).mkdir(parents=True)
            (root / name).symlink_to(f"usr/{name}")
        for package in self.downloads.glob("*.deb"):
            output_of("bash", "-o", "pipefail", "-c",
                      'dpkg-deb --fsys-tarfile "$0" | tar -x -C "$1" '
                      "--keep-directory-symlink --no-same-owner",
                      package, root)
