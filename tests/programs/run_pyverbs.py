# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Runs rdma-core's pyverbs suite, unmodified, on the first device.

Every test must pass, or be skipped and listed in pyverbs_skips.txt.
"""
import gzip
import importlib
import random
import sys
import tempfile
import unittest
from pathlib import Path

SUITE = Path("/usr/share/doc/rdma-core/tests")
OTHER_VENDORS = ("test_mlx5", "test_efa", "test_cuda")
FEWEST_PASSES = 77
# Some UD tests draw creation flags at random. This draws ones that all have.
SEED = 1


def unpack(target):
    """The package ships some files compressed."""
    for source in SUITE.glob("*.py*"):
        if source.name.startswith(OTHER_VENDORS):
            continue
        if source.suffix == ".gz":
            (target / source.stem).write_bytes(
                gzip.decompress(source.read_bytes()))
        else:
            (target / source.name).write_bytes(source.read_bytes())


def expected_skips():
    """Maps each name to whether the test may pass on some machines."""
    listed = Path(__file__).with_name("pyverbs_skips.txt").read_text()
    return {line.rstrip("?"): line.endswith("?") for line in listed.split("\n")
            if line and not line.startswith("#")}


class Seeded(unittest.TextTestResult):
    def startTest(self, test):
        random.seed(SEED)
        super().startTest(test)


def run(directory):
    package = directory / "tests"
    package.mkdir()
    unpack(package)
    sys.path[:0] = [str(directory), str(package)]
    tests = importlib.import_module("tests")
    sys.argv[1:] = ["--dev", sys.argv[1], "--port", "1"]
    tests.parser.parse_args()
    return unittest.TextTestRunner(resultclass=Seeded).run(
        unittest.defaultTestLoader.loadTestsFromModule(tests))


def main():
    with tempfile.TemporaryDirectory() as directory:
        result = run(Path(directory))
    skipped = {test.id().removeprefix("tests."): reason
               for test, reason in result.skipped}
    expected = expected_skips()
    failed = len(result.failures) + len(result.errors)
    passed = result.testsRun - failed - len(skipped)

    surprises = [f"skipped, but not listed: {name}: {reason}"
                 for name, reason in skipped.items() if name not in expected]
    surprises += [f"listed, but not skipped: {name}"
                  for name, may_pass in expected.items()
                  if name not in skipped and not may_pass]
    if passed < FEWEST_PASSES:
        surprises.append(f"fewer than {FEWEST_PASSES} passed")
    print(*surprises, f"pyverbs: {passed} passed, {failed} failed, "
          f"{len(skipped)} skipped", sep="\n")
    return 1 if surprises or not result.wasSuccessful() else 0


if __name__ == "__main__":
    sys.exit(main())
