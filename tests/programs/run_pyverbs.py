# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs rdma-core's pyverbs suite, unmodified, on the device that is named.

Every test must pass, or be skipped and listed in pyverbs_skips.txt. A second
argument names the tests/ of a source tree, to run in place of the packaged.
"""
import gzip
import importlib
import os
import random
import re
import sys
import tempfile
import unittest
from pathlib import Path

from pyverbs import enums
from pyverbs.device import Context

SUITE = Path("/usr/share/doc/rdma-core/tests")
OTHER_VENDORS = ("test_mlx5", "test_efa", "test_cuda")
NEUTRAL_TESTS = 170
CONNECTX = 0x1003
# Some UD tests draw creation flags at random. This draws ones that all have.
SEED = 1


def unpack(suite, target):
    """The package ships some files compressed."""
    for source in suite.glob("*.py*"):
        if source.name.startswith(OTHER_VENDORS):
            continue
        if source.suffix == ".gz":
            (target / source.stem).write_bytes(
                gzip.decompress(source.read_bytes()))
        else:
            (target / source.name).write_bytes(source.read_bytes())


def libraries():
    """The files of libibverbs and of our provider that this process uses."""
    return sorted(set(re.findall(r"/.*/lib(?:ibverbs\.so|mfhca-rdmav).*",
                                 Path("/proc/self/maps").read_text())))


def traits_of(device):
    with Context(name=device) as context:
        connectx = context.query_device().vendor_part_id == CONNECTX
        ethernet = (context.query_port(1).link_layer ==
                    enums.IBV_LINK_LAYER_ETHERNET)
    release = re.search(r"libibverbs\.so\.\d+\.\d+\.(\d+)",
                        " ".join(libraries()))[1]
    is_embedded = "MFHCA_FABRIC_DIR" in os.environ
    return {"all", f"rdma-core {release}",
            "paging" if connectx and is_embedded else "pinning",
            "connectx" if connectx else "infinihost",
            "ethernet" if ethernet else "infiniband"}


def expected_skips(traits):
    """Maps each name to whether the test may pass on some machines."""
    expected, applies = {}, False
    listed = Path(__file__).with_name("pyverbs_skips.txt").read_text()
    for line in listed.splitlines():
        if line.startswith("["):
            applies = set(line.strip("[]").split(", ")) <= traits
        elif applies and line and not line.startswith("#"):
            expected[line.rstrip("?")] = line.endswith("?")
    return expected


class Seeded(unittest.TextTestResult):
    def startTest(self, test):
        random.seed(SEED)
        super().startTest(test)


def load(suite, directory, device):
    package = directory / "tests"
    package.mkdir()
    unpack(suite, package)
    sys.path[:0] = [str(directory), str(package)]
    tests = importlib.import_module("tests")
    sys.argv[1:] = ["--dev", device, "--port", "1"]
    tests.parser.parse_args()
    return unittest.defaultTestLoader.loadTestsFromModule(tests)


def run(tests):
    return unittest.TextTestRunner(resultclass=Seeded).run(tests)


def main(device, suite=SUITE):
    with tempfile.TemporaryDirectory() as directory:
        result = run(load(Path(suite), Path(directory), device))
    skipped = {test.id().removeprefix("tests."): reason
               for test, reason in result.skipped}
    expected = expected_skips(traits_of(device))
    failed = len(result.failures) + len(result.errors)
    passed = result.testsRun - failed - len(skipped)

    surprises = [f"skipped, but not listed: {name}: {reason}"
                 for name, reason in skipped.items() if name not in expected]
    surprises += [f"listed, but not skipped: {name}"
                  for name, may_pass in expected.items()
                  if name not in skipped and not may_pass]
    if result.testsRun < NEUTRAL_TESTS:
        surprises.append(f"only {result.testsRun} tests were found")
    print("pyverbs ran on", *libraries())
    print(*surprises, f"pyverbs: {passed} passed, {failed} failed, "
          f"{len(skipped)} skipped", sep="\n")
    return 1 if surprises or not result.wasSuccessful() else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
