# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""Lists a device's capability bits, and the pyverbs tests that pass on it.

Its arguments are the device, the suite's directory, and the tests to try, if
not all.
"""
import os
import sys
import tempfile
from pathlib import Path
from typing import Iterable

from pyverbs.device import Context

from run_pyverbs import load, run


def capabilities(device):
    with Context(name=device) as context:
        attributes = context.query_device_ex()
    paging = attributes.odp_caps
    for name, bits in (("device", attributes.device_cap_flags_ex),
                       ("odp", paging.general_caps),
                       ("rc_odp", paging.rc_odp_caps),
                       ("uc_odp", paging.uc_odp_caps),
                       ("ud_odp", paging.ud_odp_caps)):
        yield from (f"{name} bit {bit}" for bit in range(64)
                    if bits >> bit & 1)


def each_test(tests):
    for test in tests:
        yield from each_test(test) if isinstance(test, Iterable) else [test]


def passes(test):
    """pyverbs may crash in clearing up after a verb that the device lacks."""
    if not (child := os.fork()):
        result = run(test)
        os._exit(not result.wasSuccessful() or bool(result.skipped))
    return os.waitpid(child, 0)[1] == 0


def main(device, suite, *chosen):
    with tempfile.TemporaryDirectory() as directory:
        # First, or libibverbs would load the installed release's libmlx5.
        tests = load(Path(suite), Path(directory), device)
        for capability in capabilities(device):
            print("has", capability, flush=True)
        for test in each_test(tests):
            name = test.id().removeprefix("tests.")
            if name in chosen or not chosen:
                print("has" if passes(test) else "lacks", name, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
